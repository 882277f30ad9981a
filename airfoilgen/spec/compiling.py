"""From a brief to a Spec: bands become points, defaults become limits, and "reference" becomes a number."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from airfoilgen.aero.evaluator import TRUSTED, Surrogate
from airfoilgen.aero.point import FLOW_FIELDS, OperatingPoint
from airfoilgen.aero.pressure import sonic_pressure
from airfoilgen.base.errors import InputError, check_within
from airfoilgen.geometry.measures import MOST_REVERSALS, te_gap
from airfoilgen.spec.assessment import assess
from airfoilgen.spec.brief import POINT_FLOW, REFERENCE, Bounds, Brief, Point, Station
from airfoilgen.spec.quantities import QUANTITIES
from airfoilgen.spec.spec import Limit, Spec, Subject, describe_bounds
from airfoilgen.spec.stall import STALL_QUANTITIES

MOST_BAND_POINTS = 96
# A band is sampled at steps of at most this much lift.
_BAND_STEP = 0.125
# Unless the brief has its own limit: no dent behind the nose, no hooked tail, and no plate-thin rear.
_MOST_HOLLOW, _LEAST_REAR_THICKNESS = 0.1, 0.8
# A thin tail is harder to mould, so a thicker section's may bend more: this many times its thickness, or that at least.
_TAIL_CURVATURE_PER_THICKNESS, _STRAIGHT_TAIL = 12.0, 0.8
# Lifts this near the brief's least or greatest are at its end too.
_SAME_LIFT = 0.02


class _Sample(NamedTuple):
    """One of a spec's points. `number` counts the brief's points from 1."""

    number: int
    source: Point
    lift: float
    weight: float
    # Whether the point's limits on stall apply: a band has them at its outer ends only.
    faces_stall: bool = True


@dataclass(frozen=True)
class Compiled:
    brief: Brief
    spec: Spec
    # For each of the spec's points, the number of the brief's point that it comes from.
    numbers: tuple[int, ...]

    def point_name(self, point: int) -> str:
        number = self.numbers[point]
        is_band = self.numbers.count(number) > 1
        return f"point {number} at CL {self.spec.lift[0, point]:z.2f}" if is_band else f"point {number}"

    def name_of(self, limit: Limit) -> str:
        quantity, point, origin = limit.subject
        if point is not None:
            return f"{self.point_name(point)} {'cp_min for subsonic flow' if origin == 'sonic' else quantity}"
        return f"thickness_at {limit.x:g}" if quantity == "thickness_at" else quantity

    def describe(self, limit: Limit) -> str:
        return f"{self.name_of(limit)} {describe_bounds(limit.low, limit.high)}"


def _samples(brief: Brief) -> list[_Sample]:
    samples = []
    for number, point in enumerate(brief.point, 1):
        if not point.cl_band:
            samples.append(_Sample(number, point, point.lifts[0] if point.lifts else math.nan, point.weight))
            continue
        low, high = point.cl_band
        steps = max(2, math.ceil((high - low) / _BAND_STEP - 1e-9))
        for step, lift in enumerate(np.linspace(low, high, steps + 1).tolist()):
            # The trapezoid rule.
            share = 0.5 if step in (0, steps) else 1.0
            is_outermost = step == (steps if high >= -low else 0)
            samples.append(_Sample(number, point, lift, point.weight * share / steps, is_outermost))
    if len(samples) > MOST_BAND_POINTS:
        raise InputError(f"the brief's bands take {len(samples)} points to follow; the limit is {MOST_BAND_POINTS}")
    return samples


def _travel(point: Point) -> tuple[float, float]:
    return point.flap.span() if point.flap else (0.0, 0.0)


def _flow(sample: _Sample, brief: Brief) -> OperatingPoint:
    point, (least, most) = sample.source, _travel(sample.source)
    flow = {"alpha": math.nan} | (brief.flap.model_dump() if brief.flap else {})
    if point.xtr is not None:
        flow |= {"xtr_upper": point.xtr, "xtr_lower": point.xtr}
    if point.re_sqrt_cl:
        re = point.re_sqrt_cl / math.sqrt(abs(sample.lift))
        flow["re"] = check_within(f"point {sample.number}'s re", re, FLOW_FIELDS["re"].span)
    flow |= {name: value for name in POINT_FLOW if (value := getattr(point, name)) is not None}
    # A free flap starts near neutral.
    return OperatingPoint(**flow, flap=min(max((least + most) / 4, least), most))


def _beside(samples: list[_Sample], weight: float) -> list[tuple[float, float]]:
    """For each point, the weight of the drag below and above it. Only the points at the brief's ends have any."""
    lifts = np.array([sample.lift for sample in samples])
    counts = np.array([sample.weight > 0 for sample in samples])
    if np.isnan(lifts[counts]).all():
        ends = np.stack([counts, counts], 1)
    else:
        least, most = np.nanmin(lifts[counts]), np.nanmax(lifts[counts])
        ends = counts[:, None] & (np.abs(lifts[:, None] - [least, most]) <= _SAME_LIFT)
    return (weight * ends / ends.sum(0)).tolist()


def _stated(brief: Brief, samples: list[_Sample]) -> list[tuple[Subject, Bounds]]:
    stated = [(Subject(name), bounds) for name, bounds in brief.geometry.bounds()]
    for index, sample in enumerate(samples):
        if not math.isnan(sample.lift):
            stated.append((Subject("cl", index, "lift"), Bounds.model_construct(min=sample.lift, max=sample.lift)))
        for name, bounds in sample.source.bounds():
            is_the_lift = name == "cl" and not math.isnan(sample.lift)
            if not is_the_lift and (sample.faces_stall or name not in STALL_QUANTITIES):
                stated.append((Subject(name, index), bounds))
    return stated


def _limit(subject: Subject, bounds: Bounds, reference: float | None = None) -> Limit:
    low, high = bounds.span(reference)
    if low > high:
        raise InputError(f"{subject.quantity} is an empty range, since the reference's is {reference:g}")
    if high - low < subject.tolerance:
        low = high = (low + high) / 2
    elif low <= 0 and subject.quantity in ("te_gap", "hollow"):
        low = -math.inf
    elif high < subject.tolerance and subject.quantity in ("hollow", "tail_curvature"):
        # A surface this straight counts as flat.
        high = subject.tolerance
    return Limit(subject, low, high, bounds.x if isinstance(bounds, Station) else 0.0)


def _unstated(brief: Brief, flows: list[OperatingPoint], thickness: float, original: Tensor | None) -> list[Limit]:
    """The tail is sharp and the shape plain, or as the original has them. The flow is subsonic."""
    limits = []
    if not brief.geometry.te_gap:
        gap = 0.0 if original is None else float(te_gap(original))
        gap = gap if gap >= QUANTITIES["te_gap"].tolerance else 0.0
        limits.append(Limit(Subject("te_gap"), gap, gap))
    defaults = {
        "hollow": (-math.inf, _MOST_HOLLOW),
        "tail_curvature": (-math.inf, round(max(_STRAIGHT_TAIL, _TAIL_CURVATURE_PER_THICKNESS * thickness), 1)),
        "rear_thickness": (_LEAST_REAR_THICKNESS, math.inf),
    }
    for name, (low, high) in defaults.items():
        if getattr(brief.geometry, name) is None:
            if original is not None and (measure := QUANTITIES[name].measure):
                own = float(measure(original))
                low, high = min(low, own), max(high, own)
            limits.append(Limit(Subject(name, origin="default"), low, high))
    for index, flow in enumerate(flows):
        if (sonic := sonic_pressure(flow.mach)) > QUANTITIES["cp_min"].possible[0] / 4:
            limits.append(Limit(Subject("cp_min", index, "sonic"), round(sonic, 3), math.inf))
    return limits


def compile_brief(
    brief: Brief, evaluator: Surrogate, reference: Tensor | None = None, original: Tensor | None = None
) -> Compiled:
    """`reference` and `original` are the profiles (2, N) of the sections to compare with and to improve."""
    samples, guards, shape = _samples(brief), brief.guards, brief.geometry
    flows, stated = [_flow(sample, brief) for sample in samples], _stated(brief, samples)
    weights = np.array([sample.weight for sample in samples])

    def row(values: object) -> Tensor:
        return torch.tensor([values], dtype=torch.float32)

    point = OperatingPoint.gather(flows, row)
    if any(_travel(sample.source) != (0, 0) for sample in samples):
        point = replace(point, flap=row([flow.flap for flow in flows]))
    spec = Spec(
        point.at(row([flow.alpha for flow in flows])),
        subjects=(),
        low=row([]),
        high=row([]),
        station=row([]),
        weight=row((weights / weights.max()).tolist()),
        lift=row([sample.lift for sample in samples]),
        travel=row([_travel(sample.source) for sample in samples]),
        beside=row(_beside(samples, guards.beside if brief.objective != "lift" else 0)),
        symmetric=torch.tensor([shape.symmetric]),
        most_reversals=torch.tensor(
            [[min(most, MOST_REVERSALS) for most in shape.max_reversals.model_dump().values()]]
        ),
        aim=brief.objective,
        least_confidence=TRUSTED if guards.confidence is None else guards.confidence,
        margin=1.0 if guards.margin is None else guards.margin,
    )
    limits = [_limit(*pair) for pair in stated]
    if any(bounds.cites_reference for _, bounds in stated):
        values = _values_of(reference, spec, limits, evaluator)
        limits = [_limit(*pair, value) for pair, value in zip(stated, values, strict=True)]
    thickness = float(spec.with_limits(limits).implied_thickness)
    spec = spec.with_limits([*limits, *_unstated(brief, flows, thickness, original)])
    return Compiled(brief, spec, tuple(sample.number for sample in samples))


def _values_of(reference: Tensor | None, spec: Spec, limits: list[Limit], evaluator: Surrogate) -> list[float]:
    """The reference's value of what each limit bounds, with its own best flap angles."""
    if reference is None:
        raise InputError(f'a limit is "{REFERENCE}", but the brief names none; add a line such as reference = "e387"')
    # A limit with no bounds would not be measured.
    bounded = [limit._replace(low=max(limit.low, -1e3)) for limit in limits]
    return [float(f"{v:.4g}") for v in assess(reference[None], spec.with_limits(bounded), evaluator).values[0].tolist()]
