"""Which flows and angles to simulate a section in."""

from dataclasses import replace

import numpy as np

from airfoilgen.aero.point import FLOW_FIELDS, OperatingPoint

_FLAP_SHARE, _MACH_SHARE, _TRIP_SHARE = 0.33, 0.2, 0.2
_FLAP_SPAN = (-15, 25)
_ANGLES = 6
# A sweep toward stall starts this many degrees before it, and ends that many beyond.
_BEFORE_STALL, _BEYOND_STALL = (5, 9), 3.5
MOST_ALPHA = 24


def ordinary_flow(thickness: float, random: np.random.Generator) -> OperatingPoint:
    """A flow that a designer might try a section of this thickness in."""
    least_log_re = np.interp(thickness, [0.08, 0.3], [4.6, 5.7])
    n_crit = 9.0 if random.random() < 0.45 else random.uniform(1, 13)
    return with_controls(OperatingPoint(re=10 ** random.uniform(least_log_re, 7.2), n_crit=n_crit), random)


def any_flow(random: np.random.Generator) -> OperatingPoint:
    """From NeuralFoil's whole range."""
    re = np.exp(random.uniform(*np.log(FLOW_FIELDS["re"].span)))
    upper, lower = np.where(random.random(2) < 0.3, random.random(2), 1.0)
    return OperatingPoint(re=re, n_crit=random.uniform(*FLOW_FIELDS["n_crit"].span), xtr_upper=upper, xtr_lower=lower)


def with_controls(point: OperatingPoint, random: np.random.Generator) -> OperatingPoint:
    """The same flow, by chance with another flap, Mach number or trip."""
    if random.random() < _FLAP_SHARE:
        # Cruise flaps are the commonest.
        flap = random.uniform(*_FLAP_SPAN) if random.random() < 0.45 else random.normal(2, 4)
        hinge_y = 0.5 if random.random() < 0.6 else random.choice([0.0, 1.0, random.random()])
        point = replace(point, flap=flap, hinge=random.uniform(*FLOW_FIELDS["hinge"].span), hinge_y=hinge_y)
    if random.random() < _MACH_SHARE:
        point = replace(point, mach=random.uniform(0.05, FLOW_FIELDS["mach"].span[1]))
    if random.random() < _TRIP_SHARE:
        point = tripped(point, random)
    return point


def tripped(point: OperatingPoint, random: np.random.Generator) -> OperatingPoint:
    if random.random() < 0.6:
        upper = lower = random.uniform(0.01, 0.12)
    else:
        upper, lower = np.where(random.random(2) < 0.7, random.random(2), 1.0)
    return replace(point, xtr_upper=upper, xtr_lower=lower)


def nearby_flow(point: OperatingPoint, random: np.random.Generator) -> OperatingPoint:
    n_crit = float(np.clip(point.n_crit + random.normal(0, 1), *FLOW_FIELDS["n_crit"].span))
    flap = point.flap + random.normal(0, 1.5) if point.flap else 0.0
    return replace(point, re=point.re * np.exp(random.normal(0, 0.25)), n_crit=n_crit, flap=flap)


def angles_through(alpha: float, easiest: float, step: float, random: np.random.Generator) -> np.ndarray:
    """Angles on both sides of `alpha` and at it, running away from the easiest one."""
    before = random.integers(1, _ANGLES - 1)
    return alpha + np.copysign(step, alpha - easiest) * (np.arange(_ANGLES) - before)


def angles_to_stall(stall: float, easiest: float, random: np.random.Generator) -> np.ndarray:
    side, span = np.sign(stall - easiest) or 1, min(random.uniform(*_BEFORE_STALL), abs(stall - easiest) + 1)
    angles = stall + side * np.arange(-span, _BEYOND_STALL, random.uniform(0.8, 1.3))
    return angles[np.abs(angles) <= MOST_ALPHA]
