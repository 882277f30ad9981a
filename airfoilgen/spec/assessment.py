"""How profiles fare against a spec. Every figure that a user sees of a design comes from here, and so does "met"."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from airfoilgen.aero.evaluator import UNCERTAIN, Evaluator, Performance
from airfoilgen.aero.flows import TRIP
from airfoilgen.aero.kulfan import is_seen_whole
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.aero.polars import pick, refine_peak
from airfoilgen.geometry.measures import thickness_at
from airfoilgen.geometry.usable import is_usable
from airfoilgen.spec.quantities import QUANTITIES
from airfoilgen.spec.spec import Spec
from airfoilgen.spec.stall import STALL_QUANTITIES, Held, fan, stall_figures

# A figure that XFoil does not give misses by this many tolerances.
_UNKNOWN_MISS = 1e3
_FREE_ANGLES = torch.arange(-10.0, 25.0)
_FLAP_TRIALS = 7
_NO_LIFT = 1e-4


class Candidate(NamedTuple):
    """Profiles (..., 2, N) with each point's free controls (..., P), in degrees. A search can resume from one."""

    ordinates: Tensor
    alpha: Tensor
    flap: Tensor

    @classmethod
    def stack(cls, candidates: "Sequence[Candidate]") -> "Candidate":
        return cls(*map(torch.stack, zip(*candidates, strict=True)))

    def take(self, rows: int | slice | Sequence[int] | Tensor | None) -> "Candidate":
        return Candidate(*(part[rows] for part in self))

    def point(self, spec: Spec) -> OperatingPoint:
        """The spec's points under these controls."""
        flap = spec.point.flap if spec.point.is_default("flap") else self.flap.float()
        return replace(spec.point, alpha=self.alpha.float(), flap=flap)


@dataclass(frozen=True)
class Assessment:
    """The spec has a row for each profile, or one for all."""

    spec: Spec
    candidate: Candidate
    # Each figure at each point (B, P), with its margin. Those of stall and tripping are there if the spec limits them.
    points: dict[str, Held]
    transition: Tensor

    @property
    def ordinates(self) -> Tensor:
        return self.candidate.ordinates

    @classmethod
    def join(cls, parts: "Sequence[Assessment]") -> "Assessment":
        """Assessments against one spec of one row."""
        candidate = Candidate(*map(torch.cat, zip(*(part.candidate for part in parts), strict=True)))
        points = {
            name: Held(*map(torch.cat, zip(*(part.points[name] for part in parts), strict=True)))
            for name in parts[0].points
        }
        return cls(parts[0].spec, candidate, points, torch.cat([part.transition for part in parts]))

    def at_points(self, name: str) -> Tensor:
        return self.points[name].value

    def take(self, rows: Sequence[int] | Tensor) -> "Assessment":
        spec = self.spec if len(self.spec) == 1 else self.spec[torch.as_tensor(rows)]
        points = {name: Held(value[rows], margin[rows]) for name, (value, margin) in self.points.items()}
        return Assessment(spec, self.candidate.take(rows), points, self.transition[rows])

    @cached_property
    def figure(self) -> Tensor:
        """The objective's figure (B,)."""
        return self.spec.objective.figure(self.at_points("cl"), self.at_points("cd"), self.spec.weight)

    @property
    def cost(self) -> Tensor:
        return self.spec.objective.cost(self.figure)

    @cached_property
    def confidence(self) -> Tensor:
        """The least at any point (B,)."""
        return self.at_points("confidence").amin(1)

    @cached_property
    def _limited(self) -> Held:
        columns, ordinates = [], self.ordinates.float()
        nothing = ordinates.new_zeros(len(ordinates))
        for number, (quantity, point, _) in enumerate(self.spec.subjects):
            if point is not None:
                columns.append(Held(*(part[:, point] for part in self.points[quantity])))
            elif measure := QUANTITIES[quantity].measure:
                columns.append(Held(measure(ordinates), nothing))
            else:
                columns.append(Held(thickness_at(ordinates, self.spec.station[:, number]), nothing))
        if not columns:
            return Held(*[ordinates.new_empty(len(ordinates), 0)] * 2)
        return Held(*(torch.stack(part, 1) for part in zip(*columns, strict=True)))

    @property
    def values(self) -> Tensor:
        """The value (B, L) of what each limit bounds."""
        return self._limited.value

    @property
    def margins(self) -> Tensor:
        """How far inside its bounds (B, L) each value must lie, for XFoil's to lie inside them too."""
        return self._limited.margin

    @cached_property
    def insets(self) -> Tensor:
        """The margins in tolerances."""
        return self.spec.in_tolerances(self.values + self.margins) - self.spec.in_tolerances(self.values)

    @cached_property
    def shortfalls(self) -> Tensor:
        """By how many tolerances each limit is missed (B, L), or 0."""
        return self.spec.shortfalls(self.values, self.insets.nan_to_num()).nan_to_num(_UNKNOWN_MISS)

    @cached_property
    def met(self) -> Tensor:
        """Whether each profile (B,) is usable, has figures that can be trusted, and meets every limit."""
        is_trusted = (self.confidence >= self.spec.least_confidence) & is_seen_whole(self.ordinates)
        return (self.shortfalls == 0).all(1) & is_trusted & is_usable(self.ordinates, self.spec.most_reversals)


def side_of(spec: Spec, cl: Tensor) -> Tensor:
    """1 where a point's stall is the positive one, and -1 where it is the negative one. No lift counts as positive."""
    return torch.where(spec.lift.where(spec.lift.isfinite(), cl + _NO_LIFT) >= 0, 1.0, -1.0)


def tripped(point: OperatingPoint) -> OperatingPoint:
    upper, lower = (
        side.clamp_max(TRIP) if isinstance(side, Tensor) else min(side, TRIP)
        for side in (point.xtr_upper, point.xtr_lower)
    )
    return replace(point, xtr_upper=upper, xtr_lower=lower)


def measure(candidate: Candidate, spec: Spec, evaluator: Evaluator, aero: Performance | None = None) -> Assessment:
    """At the candidate's controls as they are. Differentiable. `aero` is the performance there, if it is known."""
    ordinates, point = candidate.ordinates.float()[:, None], candidate.point(spec)
    aero = aero or evaluator(ordinates, point)
    asked = {subject.quantity for subject in spec.subjects}
    # A request never limits pressure, and has many rows.
    figures = UNCERTAIN if spec.aim or "cp_min" in asked else UNCERTAIN[:-1]
    points = {name: Held(getattr(aero, name), spec.margin * aero.uncertainty(name)) for name in figures}
    points["confidence"] = Held(aero.confidence, torch.zeros_like(aero.cl))
    if not asked.isdisjoint(STALL_QUANTITIES):
        points |= _stalls(candidate, spec, evaluator, side_of(spec, aero.cl))
    if "trip_loss" in asked:
        rough = evaluator(ordinates, tripped(point))
        doubt = spec.margin * (aero.uncertainty("cl") + rough.uncertainty("cl"))
        points["trip_loss"] = Held(side_of(spec, aero.cl) * (aero.cl - rough.cl), doubt)
    return Assessment(spec, candidate, points, aero.transition.clamp(0, 1))


def _stalls(candidate: Candidate, spec: Spec, evaluator: Evaluator, side: Tensor) -> dict[str, Held]:
    """A stall takes many angles, so it is found only at the points where it is limited. Elsewhere it is NaN."""
    is_limited = torch.zeros_like(side, dtype=torch.bool)
    for number, subject in enumerate(spec.subjects):
        if subject.quantity in STALL_QUANTITIES:
            is_limited[:, subject.point] |= spec.is_asked[:, number]
    point = candidate.point(spec).map(lambda values: values.expand_as(side)[is_limited])
    angles = point.alpha + side[is_limited] * fan(evaluator.polar_step).to(side)[:, None]
    polar = evaluator.along(candidate.ordinates.float()[is_limited.nonzero()[:, 0]], point.at(angles))
    doubt = spec.margin * polar.uncertainty("cl").detach()
    figures = stall_figures(angles, polar.cl, doubt, side[is_limited], evaluator.polar_step)
    unknown = torch.full_like(side, math.nan)
    return {name: Held(*(unknown.masked_scatter(is_limited, part) for part in held)) for name, held in figures.items()}


def assess(ordinates: Tensor, spec: Spec, evaluator: Evaluator, rough: bool = False) -> Assessment:
    """Give each point the flap, and any alpha that is free, that serve the objective best, and `reassess` there.

    `rough` leaves the flaps as the spec has them. It is several times faster, and good enough to rank by.
    """
    flap = torch.as_tensor(spec.point.flap, device=spec.device).expand(len(ordinates), spec.point_count)
    candidate = Candidate(ordinates, spec.alpha.expand_as(flap), flap)
    if spec.has_free_flap and not rough:
        candidate = candidate._replace(flap=_best_flaps(candidate, spec, evaluator))
    return reassess(_with_best_alphas(candidate, spec, evaluator, rough), spec, evaluator, rough)


def reassess(candidate: Candidate, spec: Spec, evaluator: Evaluator, rough: bool = False) -> Assessment:
    """Find each lift's alpha on the section's own polar, and measure there. The other controls stay as they are."""
    if spec.lift.isnan().all():
        return measure(candidate, spec, evaluator)
    with torch.no_grad():
        alpha, aero = evaluator.at_lifts(candidate.ordinates.float()[:, None], candidate.point(spec), spec.lift, rough)
        return measure(candidate._replace(alpha=alpha), spec, evaluator, aero)


@torch.no_grad()
def _with_best_alphas(candidate: Candidate, spec: Spec, evaluator: Evaluator, rough: bool) -> Candidate:
    is_free = spec.alpha.isnan() & spec.lift.isnan()
    if not is_free.any():
        return candidate
    # Lift counts as positive, unless the point's limits leave it no such value.
    side = torch.ones_like(spec.weight)
    for number, subject in enumerate(spec.subjects):
        if subject.quantity == "cl":
            side[spec.high[:, number] <= 0, subject.point] = -1

    def merit(alpha: Tensor) -> Tensor:
        aero = evaluator(candidate.ordinates.float()[:, None], candidate.point(spec).at(alpha))
        worth = -spec.objective.cost(spec.objective.merit(aero.cl, aero.cd))
        return worth.where(side * aero.cl >= 0, -1e3)

    angles = (_FREE_ANGLES.to(side)[:, None, None] * side).expand(-1, *candidate.alpha.shape)
    best = refine_peak(merit, pick(angles, merit(angles).argmax(0)), step=1, rounds=0 if rough else 3)
    return candidate._replace(alpha=best.where(is_free, candidate.alpha))


@torch.no_grad()
def _best_flaps(candidate: Candidate, spec: Spec, evaluator: Evaluator) -> Tensor:
    """Each point's angle (B, P) within its travel that misses the point's limits least, and then serves best."""
    least, most = spec.travel.expand(*candidate.flap.shape, 2).unbind(-1)
    low, high, shares = least, most, torch.linspace(0, 1, _FLAP_TRIALS).to(least)[:, None, None]
    rows = torch.arange(len(low), device=spec.device).repeat(_FLAP_TRIALS)
    tried = spec if len(spec) == 1 else spec[rows]
    of_point = least.new_tensor([[s.point == point for point in range(spec.point_count)] for s in spec.subjects])
    for _ in range(2):
        flaps = low.lerp(high, shares)
        trials = candidate.take(rows)._replace(flap=flaps.flatten(0, 1))
        found = reassess(_with_best_alphas(trials, tried, evaluator, rough=False), tried, evaluator)
        cost = spec.objective.cost(spec.objective.merit(found.at_points("cl"), found.at_points("cd")))
        best = pick(flaps, (cost + found.shortfalls.log1p() @ of_point).view_as(flaps).argmin(0))
        step = (high - low) / (_FLAP_TRIALS - 1)
        low, high = (best - step).maximum(least), (best + step).minimum(most)
    return best
