"""Starting shapes for a brief, from the generator."""

import math

import torch
from torch import Tensor

from airfoilgen.aero import LIFT_SLOPE
from airfoilgen.models.batched import sample_profiles
from airfoilgen.models.generator import Generator
from airfoilgen.spec.brief import Brief
from airfoilgen.spec.grid import CLASS_COUNT, class_requirements
from airfoilgen.spec.requirements import ALPHA_RANGE, RE_RANGE, Requirements, measure


def _thickness_range(brief: Brief) -> tuple[float, float]:
    """A little above the least thickness that the limits imply, since thin sections have the least drag."""
    floors, ceiling = [0.05], math.inf
    for limit in brief.limits():
        if limit.x is not None and limit.low > 0:
            floors.append(limit.low / max(0.3, math.sin(math.pi * limit.x**0.7)))
        floors += [limit.low / 0.65] * (limit.quantity == "area") + [limit.low] * (limit.quantity == "thickness")
        ceiling = limit.high if limit.quantity == "thickness" else ceiling
    low = min(*[max(floors), 0.42, ceiling])
    return low, min(low + 0.01, ceiling)


def propose(generator: Generator, brief: Brief, count: int, seed: int) -> Tensor:
    """Profiles (count, 2, N), each asked for low drag at one of the brief's points and for its thickness and moment."""
    if generator.architecture.diffusion.condition == "classes":
        return sample_profiles(generator, class_requirements(torch.arange(count) % CLASS_COUNT), seed).cpu()
    random = torch.Generator().manual_seed(seed)
    weights = torch.tensor([point.weight for point in brief.point])
    chosen = weights.multinomial(count, replacement=True, generator=random)
    lifts = torch.tensor(
        [point.lift if point.lift is not None else 0.4 + LIFT_SLOPE * (point.alpha or 4) for point in brief.point]
    )
    # The brief leaves open how much of the lift comes from camber, so the proposals try many shares.
    # Above 1 the section flies nose down, as aft-loaded ones do.
    from_camber = (
        (lifts @ weights / weights.sum()) * (1.6 * torch.rand(count, generator=random)) * (not brief.geometry.symmetric)
    )
    alpha = ((lifts[chosen] - from_camber) / LIFT_SLOPE).clamp(*ALPHA_RANGE)
    re = torch.tensor([point.re for point in brief.point])[chosen].clamp(*RE_RANGE)

    bounds = torch.tensor([-math.inf, math.inf]).repeat(count, 4, 1)
    bounds[:, 0] = (from_camber + LIFT_SLOPE * alpha)[:, None] + torch.tensor([-0.03, 0.03])
    bounds[:, 2, 0] = max((limit.low for limit in brief.limits() if limit.quantity == "cm"), default=-math.inf)
    bounds[:, 3] = torch.tensor(_thickness_range(brief))
    wanted = Requirements(re, alpha, *bounds.unbind(-1))
    # How low drag can be is not known beforehand: ask for less than a first draw has.
    wanted.high[:, 1] = 0.8 * measure(sample_profiles(generator, wanted, seed).cpu(), wanted.point)[0][:, 1]
    return sample_profiles(generator, wanted, seed).cpu()
