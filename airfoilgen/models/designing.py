"""One pass of the generator for whole briefs, and a quick measure of what it gives. Both are differentiable."""

from dataclasses import fields, replace
from typing import NamedTuple

import torch
from torch import Tensor

from airfoilgen.aero import LIFT_SLOPE
from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.geometry.csrep import sweep, with_tail
from airfoilgen.models.briefs import Reading
from airfoilgen.models.generator import Generator
from airfoilgen.spec.assessment import Assessment, Candidate, measure
from airfoilgen.spec.objective import CAUTION_DEGREES
from airfoilgen.spec.spec import Spec

# In degrees: how far a guess of alpha is corrected, and how far figures are then carried along their slope.
_MOST_CORRECTION, _MOST_CARRIED = 2.0, 0.6
_LEAST_SLOPE = 0.02
_LAST_RADIUS_PER_GAP = 0.45


class Samples(NamedTuple):
    """`count` for each row of a spec in turn. Their spec has a row for each."""

    spec: Spec
    csrep: Tensor
    # The alphas are the network's guesses.
    candidate: Candidate


def sample_briefs(generator: Generator, spec: Spec, count: int, noise: Tensor) -> Samples:
    """The spec's symmetry, and a trailing edge that it gives as a number, are built into each sample."""
    assert generator.reader is not None
    reading = Reading(*(part.repeat_interleave(count, 0) for part in generator.reader(spec, generator.embedding)))
    spec, latent = spec.repeat(count), generator.denoise(reading.condition, noise=noise)
    alpha, flap = generator.reader.controls(reading, latent, spec)
    with torch.autocast(spec.device.type, enabled=False):
        least, most = (bound[:, 0, 0] for bound in spec.bounds_of(("te_gap",)))
        gap, controls = least.where(least == most, torch.nan), generator.decode(latent).clone()
        # `with_tail` would make up for any last radius, so the network's own would drift in tuning.
        controls[:, 1, -1] = (_LAST_RADIUS_PER_GAP * gap).where(gap.isfinite(), controls[:, 1, -1])
        csrep, ordinates, _ = sweep(with_tail(controls, gap, spec.symmetric))
    return Samples(spec, csrep, Candidate(ordinates, alpha, flap))


def measure_near(candidate: Candidate, spec: Spec, evaluator: Surrogate) -> Assessment:
    """At each point's lift, from guesses of alpha that are within a degree or so, with no search along a polar.

    The figures are interpolated between two angles, so their gradients are those at a constant lift.
    """
    is_own = spec.has_point.expand_as(candidate.alpha)
    features, lift = (
        evaluator.features(candidate.ordinates)[is_own.nonzero()[:, 0]],
        spec.lift.expand_as(is_own)[is_own],
    )
    point = candidate.point(spec).map(lambda values: values.expand_as(is_own)[is_own])
    with torch.no_grad():
        shortfall = lift - evaluator.from_features(features, point).cl
        centre = point.alpha + (shortfall / LIFT_SLOPE).clamp(-_MOST_CORRECTION, _MOST_CORRECTION)
    pair = evaluator.from_features(features, point.at(centre + centre.new_tensor([[-1], [1]]) * CAUTION_DEGREES))
    slope = (pair.cl.diff(dim=0)[0] / (2 * CAUTION_DEGREES)).detach().clamp_min(_LEAST_SLOPE)
    carried = ((lift - pair.cl.mean(0)) / slope).clamp(-_MOST_CARRIED, _MOST_CARRIED)
    # A point that pads a row takes the figures of the one before it.
    rows = is_own.flatten().cumsum(0).view_as(is_own) - 1

    def at_lift(values: Tensor) -> Tensor:
        share = (0.5 + carried / (2 * CAUTION_DEGREES)).view(-1, *[1] * (values.dim() - 2))
        return values[0].lerp(values[1], share)[rows]

    figures = {each.name: getattr(pair, each.name) for each in fields(pair) if each.name not in ("cd", "mach")}
    aero = replace(
        pair,
        **{name: at_lift(values) for name, values in figures.items() if values is not None},
        cd=at_lift(pair.cd.log()).exp(),
        mach=spec.point.mach,
    )
    return measure(candidate._replace(alpha=(centre + carried)[rows]), spec, evaluator, aero)
