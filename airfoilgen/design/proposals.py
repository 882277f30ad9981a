"""The generator's samples for a brief. One that cannot read the brief is asked for a point of it at a time."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from airfoilgen.aero import LIFT_SLOPE
from airfoilgen.aero.neuralfoil import neuralfoil
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.geometry.csrep import sweep
from airfoilgen.models.batched import sample_latents, sample_profiles
from airfoilgen.models.briefs import can_read
from airfoilgen.models.designing import sample_briefs
from airfoilgen.models.generator import Generator
from airfoilgen.spec.assessment import Candidate, assess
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


class Proposals(NamedTuple):
    """Raw samples: valid CS-Reps (B, 2, K) and their profiles."""

    csrep: Tensor
    ordinates: Tensor
    # The same with guesses of their controls, if the generator read the whole brief.
    candidate: Candidate | None = None

    def mirrored(self) -> "Proposals":
        csrep, ordinates = self.csrep * self.csrep.new_tensor([[-1], [1]]), -self.ordinates.flip(1)
        if self.candidate is None:
            return Proposals(csrep, ordinates)
        return Proposals(csrep, ordinates, Candidate(ordinates, -self.candidate.alpha, -self.candidate.flap))


def reads_whole(generator: Generator, spec: Spec) -> bool:
    return generator.reader is not None and can_read(spec)


def propose(generator: Generator, spec: Spec, count: int, seed: int) -> Proposals:
    """For a spec of one row, in one pass of the generator."""
    if _lifts(spec) @ spec.weight[0] < 0:
        # The generator knows sections that lift upward, so downforce is designed upside down.
        return _upright(generator, spec.mirrored(), -_lifts(spec), count, seed).mirrored()
    return _upright(generator, spec, _lifts(spec), count, seed)


def _upright(generator: Generator, spec: Spec, lifts: Tensor, count: int, seed: int) -> Proposals:
    random = torch.Generator().manual_seed(seed)
    if reads_whole(generator, spec):
        _, csrep, candidate = sample_briefs(generator, spec.to(generator.device), count, generator.noise(count, random))
        candidate = Candidate(*(part.cpu() for part in candidate))
        return Proposals(csrep.cpu(), candidate.ordinates, candidate)
    if generator.architecture.diffusion.condition == "classes":
        wanted = class_requests(torch.arange(count) % CLASS_COUNT)
    else:
        wanted = _as_requests(generator, spec, lifts, count, seed)
    csrep, ordinates, _ = sweep(generator.decode(sample_latents(generator, wanted, random)))
    return Proposals(csrep.cpu(), ordinates.cpu())


def _as_requests(generator: Generator, spec: Spec, lifts: Tensor, count: int, seed: int) -> Spec:
    """Each asks for low drag at one of the spec's points, and for its thickness and moment."""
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
    bounds[:, _CM, 0] = spec.bounds_of(("cm",))[0].max()
    bounds[:, _THICKNESS] = spec.implied_thickness + torch.tensor([0, _THICKNESS_WIDTH])
    bounds[:, _THICKNESS].clamp_max_(spec.bounds_of(("thickness",))[1].item())
    wanted = requests(point, *bounds.unbind(-1))
    # How low drag can be is not known beforehand: ask for less than a first draw has.
    first = assess(sample_profiles(generator, wanted, seed).cpu(), wanted, neuralfoil())
    bounds[:, _CD, 1] = 0.8 * first.values[:, _CD]
    return requests(point, *bounds.unbind(-1))
