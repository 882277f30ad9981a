"""Starting shapes for a brief, from a generator that knows only requests at one point."""

import math

import torch
from torch import Tensor

from airfoilgen.aero import LIFT_SLOPE
from airfoilgen.aero.neuralfoil import neuralfoil
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.models.batched import sample_profiles
from airfoilgen.models.generator import Generator
from airfoilgen.spec.assessment import assess
from airfoilgen.spec.grid import CLASS_COUNT, class_requests
from airfoilgen.spec.requests import ALPHA_RANGE, RE_RANGE, REQUESTED, requests
from airfoilgen.spec.spec import Spec

# The lift of a typical section at an alpha of 0, and a typical alpha, for points that give no lift.
_TYPICAL_LIFT, _TYPICAL_ALPHA = 0.4, 4.0
# Up to this share of the lift comes from camber. Above 1 the section flies nose down, as aft-loaded ones do.
_MOST_FROM_CAMBER = 1.6
_THICKNESS_WIDTH = 0.01
_CL, _CD, _CM, _THICKNESS = range(len(REQUESTED))


def _lifts(spec: Spec) -> Tensor:
    """Each point's lift (P,), or a guess of it."""
    lifts = spec.lift[0].where(
        spec.lift[0].isfinite(), _TYPICAL_LIFT + LIFT_SLOPE * spec.alpha[0].nan_to_num(_TYPICAL_ALPHA)
    )
    for (quantity, point, _), low, high, _ in spec.limits:
        if quantity == "cl":
            lifts[point] = lifts[point].clamp(low, high)
    return lifts


def propose(generator: Generator, spec: Spec, count: int, seed: int) -> Tensor:
    """Profiles (count, 2, N), each asked for low drag at one of the spec's points and for its thickness and moment."""
    lifts, weights = _lifts(spec), spec.weight[0]
    mean_lift = lifts @ weights / weights.sum()
    moments = [limit for limit in spec.limits if limit.subject.quantity == "cm"]
    if mean_lift >= 0:
        return _upright(generator, spec, lifts, max((k.low for k in moments), default=-math.inf), count, seed)
    # The generator knows sections that lift upward, so downforce is designed upside down.
    return -_upright(generator, spec, -lifts, max((-k.high for k in moments), default=-math.inf), count, seed).flip(1)


def _upright(generator: Generator, spec: Spec, lifts: Tensor, least_cm: float, count: int, seed: int) -> Tensor:
    if generator.architecture.diffusion.condition == "classes":
        return sample_profiles(generator, class_requests(torch.arange(count) % CLASS_COUNT), seed).cpu()
    random, weights = torch.Generator().manual_seed(seed), spec.weight[0]
    chosen = weights.multinomial(count, replacement=True, generator=random)
    # The brief leaves open how much of the lift comes from camber, so the proposals try many shares.
    from_camber = lifts @ weights / weights.sum() * (_MOST_FROM_CAMBER * torch.rand(count, generator=random))
    if spec.symmetric[0]:
        from_camber = torch.zeros(count)
    alpha = ((lifts[chosen] - from_camber) / LIFT_SLOPE).clamp(*ALPHA_RANGE)
    point = OperatingPoint(torch.as_tensor(spec.point.re).expand(1, len(lifts))[0, chosen].clamp(*RE_RANGE), alpha)

    bounds = torch.tensor([-math.inf, math.inf]).repeat(count, len(REQUESTED), 1)
    bounds[:, _CL] = (from_camber + LIFT_SLOPE * alpha)[:, None] + torch.tensor([-0.03, 0.03])
    bounds[:, _CM, 0] = least_cm
    bounds[:, _THICKNESS] = spec.implied_thickness + torch.tensor([0, _THICKNESS_WIDTH])
    bounds[:, _THICKNESS].clamp_max_(spec.bounds_of(("thickness",))[1].item())
    wanted = requests(point, *bounds.unbind(-1))
    # How low drag can be is not known beforehand: ask for less than a first draw has.
    first = assess(sample_profiles(generator, wanted, seed).cpu(), wanted, neuralfoil())
    bounds[:, _CD, 1] = 0.8 * first.values[:, _CD]
    return sample_profiles(generator, requests(point, *bounds.unbind(-1)), seed).cpu()
