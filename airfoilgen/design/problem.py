"""A brief as smooth functions of a profile and its points' alphas: a cost, equalities and inequalities."""

import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from airfoilgen.aero.kulfan import fit_kulfan
from airfoilgen.config.settings import ModelSize
from airfoilgen.design.probes import CP_RANKS, Probe, Probes
from airfoilgen.geometry.measures import thickness
from airfoilgen.spec.assessment import geometric
from airfoilgen.spec.brief import QUANTITIES, Brief, Limit

# A term maps profiles (B, 2, N) to a cost (B,), or to margins (B, n) that must not be negative.
Term = Callable[[Tensor], Tensor]

# In tolerances: how far inside its range a limit is aimed at.
INSET = 0.2
_SLOPE_STEP = 0.25
_HIGH_LIFT, _LIFT_RESERVE = 0.8, 0.005
# An optimum sits on the edge of the drag bucket, and where the network errs in its favour. So the drag to minimise is
# the mean at these angles either side of each point, by NeuralFoil's default network and by its largest.
# XFoil leaves the bucket sooner than NeuralFoil does at its upper edge, so there is more room on that side.
_ASIDE = (-0.25, 0.35)
_SECOND_OPINION: ModelSize = "xxxlarge"


class Values(NamedTuple):
    cost: Tensor
    # Both (B, n), in tolerances.
    equalities: Tensor
    inequalities: Tensor
    # (B, P)
    lift: Tensor


class _Side(NamedTuple):
    """One side of a limit: gain * value + offset is its margin in tolerances."""

    gain: float
    offset: float
    equal: bool


def _sides(limit: Limit) -> list[_Side]:
    tolerance = QUANTITIES[limit.quantity].tolerance
    if limit.is_number:
        return [_Side(1 / tolerance, -(limit.low + limit.high) / 2 / tolerance, True)]
    ends = ((1, limit.low), (-1, limit.high))
    return [_Side(sign / tolerance, -sign * end / tolerance - INSET, False) for sign, end in ends if math.isfinite(end)]


def _sums(limit: Limit, point: int, side: _Side) -> list[tuple[dict[Probe, float], float, bool]]:
    """An aerodynamic limit as weighted sums of probes, each with its offset and whether it is an equality."""
    gain, offset, equal = side
    if limit.quantity != "stall_margin":
        ranks = CP_RANKS if limit.quantity == "cp_min" and gain > 0 and not equal else 1
        return [({Probe(limit.quantity, point, rank=rank): gain}, offset, equal) for rank in range(ranks)]
    # Stall lies beyond an angle if lift still rises there, and has not been higher on the way.
    margin, scale = -offset / gain, math.copysign(500, gain)
    beyond, before, halfway = (
        Probe("cl", point, at) for at in (margin + _SLOPE_STEP, margin - _SLOPE_STEP, margin / 2 - _SLOPE_STEP)
    )
    return [({beyond: scale, before: -scale}, 0.0, equal), ({beyond: scale, halfway: -scale}, 0.0, False)][
        : 1 + (gain > 0)
    ]


def _may_stall(brief: Brief, limit: Limit, number: int) -> bool:
    """Whether the limit is a lift that could end up as the section's greatest. At a low one, drag prevents that."""
    point = brief.point[number]
    return limit.quantity == "cl" and point.lift is not None and (point.lift > _HIGH_LIFT or not point.weight)


def _reserve(point: int) -> tuple[dict[Probe, float], float, bool]:
    """A degree further on there is more lift, so the polar passes through the point and does not just touch it."""
    gain = 1 / QUANTITIES["cl"].tolerance
    return {Probe("cl", point, 1.0): gain, Probe("cl", point): -gain}, -gain * _LIFT_RESERVE, False


class Problem:
    """`opinions` is how many networks give the drag. With none, only the limits are evaluated, and the cost is 0."""

    def __init__(self, brief: Brief, limits: Sequence[Limit], opinions: Literal[0, 1, 2]) -> None:
        self.brief, self._count, self._has_objective = brief, len(brief.point), opinions > 0
        # A trailing edge of one given size is kept by the directions of search.
        self._shape = [
            (k, _sides(k)) for k in limits if k.point is None and not (k.quantity == "te_gap" and k.is_number)
        ]
        sums = [row for k in limits if k.point is not None for side in _sides(k) for row in _sums(k, k.point, side)]
        sums += [_reserve(k.point) for k in limits if k.point is not None and _may_stall(brief, k, k.point)]
        lift = [Probe("cl", point) for point in range(self._count)]
        drag = [Probe("cd", point, shift) for shift in _ASIDE for point in range(self._count)] * self._has_objective
        probes = list(dict.fromkeys([*lift, *drag, *(probe for weights, _, _ in sums for probe in weights)]))
        self._probes = [Probes(brief, probes), *([Probes(brief, drag, _SECOND_OPINION)] if opinions == 2 else [])]
        self._rows = [
            (
                torch.tensor([offset for _, offset, kind in sums if kind == equal], dtype=torch.float64),
                torch.tensor(
                    [[w.get(probe, 0.0) for w, _, kind in sums if kind == equal] for probe in probes],
                    dtype=torch.float64,
                ),
            )
            for equal in (True, False)
        ]

    def _values(
        self, ordinates: Tensor, figures: Sequence[Tensor], costs: Sequence[Term], margins: Sequence[Term]
    ) -> Values:
        own, lift = figures[0], figures[0][:, : self._count]
        cost = sum((term(ordinates) for term in costs), ordinates.new_zeros(len(ordinates)))
        if self._has_objective:
            drags = torch.cat([own[:, self._count : self._count * (1 + len(_ASIDE))], *figures[1:]], 1)
            cost = cost + self.brief.cost(self.brief.figure(lift, drags.view(len(own), -1, self._count).mean(1)))
        equal, unequal = ([torch.addmm(offsets, own, weights)] for offsets, weights in self._rows)
        for limit, sides in self._shape:
            value = geometric(limit, ordinates)[:, None]
            for gain, offset, is_equal in sides:
                # The peak hops between stations, so those beside it are held under a ceiling too.
                bounded = thickness(ordinates).topk(3).values if limit.quantity == "thickness" and gain < 0 else value
                (equal if is_equal else unequal).append(gain * bounded + offset)
        unequal += [margin(ordinates) for margin in margins]
        return Values(cost, torch.cat(equal, 1), torch.cat(unequal, 1), lift)

    def at(
        self, ordinates: Tensor, alpha: Tensor, costs: Sequence[Term], margins: Sequence[Term]
    ) -> tuple[Values, Callable[[Tensor, Tensor], Values]]:
        """The values at one profile (1, 2, N) and its alphas (1, P), and a function for them at a batch close by."""
        kulfan = fit_kulfan(ordinates)
        figures, tangents = zip(*(probes(kulfan[0], alpha[0]) for probes in self._probes), strict=True)

        def close_by(profiles: Tensor, alphas: Tensor) -> Values:
            steps = fit_kulfan(profiles) - kulfan, alphas - alpha
            return self._values(profiles, [tangent(*steps) for tangent in tangents], costs, margins)

        return self._values(ordinates, figures, costs, margins), close_by
