"""A spec as smooth functions of a candidate: a cost, equalities and inequalities."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.design.probes import CP_RANKS, Linearised, Probe, Probes
from airfoilgen.geometry.measures import thickness_at
from airfoilgen.spec.assessment import Candidate
from airfoilgen.spec.objective import BESIDE_DEGREES, CAUTION_DEGREES, PESSIMISM, beside_cost
from airfoilgen.spec.quantities import QUANTITIES
from airfoilgen.spec.spec import Limit, Spec
from airfoilgen.spec.stall import STALL_QUANTITIES, fan, stall_figures

# A term maps profiles (B, 2, N) to a cost (B,), or to margins (B, n) that must not be negative.
Term = Callable[[Tensor], Tensor]

# In tolerances: how far inside its range a limit is aimed at.
INSET = 0.2
_FLAP_TOLERANCE = 0.02
_FREE: Mapping[Probe, float] = {}
# Above this lift, a point could end up at the section's greatest. It must then have that much more in reserve.
_HIGH_LIFT, _LIFT_RESERVE = 0.8, 0.008


class Caution(NamedTuple):
    # The drag to minimise is the mean at these degrees from each point, toward its stall.
    shifts: tuple[float, ...]
    # It counts with this many of its uncertainties added.
    pessimism: float
    # The degrees beyond a high lift at which its reserve is measured.
    reserve_shift: float
    # More reserve for each unit of the spec's margin, since XFoil cannot settle on a lift where the polar is flat.
    reserve: float


# XFoil leaves the bucket sooner than stock NeuralFoil does at its upper edge, so there is more room on that side.
_STOCK = Caution((-0.25, 0.35), pessimism=0.0, reserve_shift=1.0, reserve=0.0)
_CALIBRATED = Caution((-CAUTION_DEGREES, CAUTION_DEGREES), PESSIMISM, reserve_shift=2.0, reserve=0.027)


class Values(NamedTuple):
    """For a batch of candidates. A Jacobian has the same fields."""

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
    is_equality: bool


class _Row(NamedTuple):
    """A constraint that is a weighted sum of probes."""

    gains: dict[Probe, float]
    offset: float
    is_equality: bool


def _sides(limit: Limit) -> list[_Side]:
    tolerance = limit.subject.tolerance
    if limit.is_number:
        return [_Side(1 / tolerance, -limit.low / tolerance, True)]
    ends = ((1, limit.low), (-1, limit.high))
    return [_Side(sign / tolerance, -sign * end / tolerance - INSET, False) for sign, end in ends if math.isfinite(end)]


class Problem:
    """Each of `drag_by` gives an opinion of the drag. With none, only the limits are evaluated, and the cost is 0.

    `prices` add further figures to the cost. A drag counts by its logarithm.
    """

    def __init__(
        self, spec: Spec, evaluator: Surrogate, drag_by: Sequence[Surrogate], prices: Mapping[Probe, float] = _FREE
    ) -> None:
        self.spec, self._has_objective = spec, bool(drag_by)
        self._caution = _CALIBRATED if evaluator.has_uncertainty else _STOCK
        self._lifts, points = spec.lift[0].tolist(), range(spec.point_count)
        self._shape_limits: list[tuple[Limit, list[_Side]]] = []
        self._stall_limits: dict[int, list[tuple[Limit, _Side]]] = {}
        rows = []
        for limit in spec.limits:
            quantity, point, _ = limit.subject
            if point is None:
                # A trailing edge of one given size is kept by the directions of search.
                if not (quantity == "te_gap" and limit.is_number):
                    self._shape_limits.append((limit, _sides(limit)))
            elif quantity in STALL_QUANTITIES:
                self._stall_limits.setdefault(point, []).extend((limit, side) for side in _sides(limit))
            else:
                rows += [row for side in _sides(limit) for row in self._rows(limit, point, side)]
        rows += [
            self._reserve(k.subject.point) for k in spec.limits if k.subject.point is not None and self._may_stall(k)
        ]

        # The probes that are read as blocks come first, in this order.
        drag, beside = [], []
        if drag_by:
            lean = self._caution.pessimism
            drag = [Probe("cd", p, self._side(p) * shift, lean=lean) for shift in self._caution.shifts for p in points]
            self._ends, upward = spec.beside[0].nonzero().unbind(1)
            self._end_weights = spec.beside[0][self._ends, upward].double()
            shifts = torch.where(upward > 0, BESIDE_DEGREES, -BESIDE_DEGREES)
            beside = [Probe("cd", p, s, lean=lean) for p, s in zip(self._ends.tolist(), shifts.tolist(), strict=True)]
        probes = [*(Probe("cl", point) for point in points), *drag, *beside]
        self._drag = slice(len(points), len(points) + len(drag))
        self._beside = slice(self._drag.stop, len(probes))
        self._priced = [(len(probes) + number, *pair) for number, pair in enumerate(prices.items())]
        probes += prices
        self._fan, self._fans = fan(evaluator.polar_step).double(), dict[tuple[int, int], slice]()
        for point in self._stall_limits:
            for side in (1, -1) if math.isnan(self._lifts[point]) else (self._side(point),):
                self._fans[point, side] = slice(len(probes), len(probes) + len(self._fan))
                probes += [Probe("cl", point, side * degrees) for degrees in self._fan.tolist()]
        probes += dict.fromkeys(probe for row in rows for probe in row.gains if probe not in probes)

        self._probes = [Probes(spec, probes, evaluator), *(Probes(spec, drag, other) for other in drag_by[1:])]
        self._equalities = _matrix([row for row in rows if row.is_equality], probes)
        self._inequalities = _matrix([row for row in rows if not row.is_equality], probes)
        self._step = evaluator.polar_step
        self.free_flaps = (spec.travel[0, :, 0] < spec.travel[0, :, 1]).nonzero()[:, 0]

    def _side(self, point: int) -> int:
        return -1 if self._lifts[point] < 0 else 1

    def _rows(self, limit: Limit, point: int, side: _Side) -> list[_Row]:
        quantity, (gain, offset, is_equality) = limit.subject.quantity, side
        # The figure is leaned toward the bound that it must keep to.
        lean = 0.0 if is_equality else -math.copysign(self.spec.margin, gain)
        probe = Probe(quantity, point, lean=lean, most_lean=math.inf if is_equality else (limit.high - limit.low) / 4)
        if quantity == "trip_loss":
            up, clean = self._side(point), probe._replace(figure="cl", lean=self._side(point) * lean)
            rough = clean._replace(lean=-clean.lean, is_tripped=True)
            return [_Row({clean: up * gain, rough: -up * gain}, offset, is_equality)]
        ranks = CP_RANKS if quantity == "cp_min" and gain > 0 and not is_equality else 1
        return [_Row({probe._replace(rank=rank): gain}, offset, is_equality) for rank in range(ranks)]

    def _may_stall(self, limit: Limit) -> bool:
        """Whether the limit is a lift that could end up at a peak of the polar.

        At a low one, drag prevents a true stall. But the brief's outermost lift can sit at a drag bucket's edge, where
        a calibrated evaluator sees lift fall.
        """
        if limit.subject.origin != "lift":
            return False
        side, is_weightless = math.copysign(1, limit.low), not self.spec.weight[0, limit.subject.point]
        is_outermost = not any(side * (lift - limit.low) > QUANTITIES["cl"].tolerance for lift in self._lifts)
        return abs(limit.low) > _HIGH_LIFT or is_weightless or (is_outermost and self._caution.reserve > 0)

    def _reserve(self, point: int) -> _Row:
        """Further on there is more lift, so the polar passes through the point and does not just touch it."""
        side, gain = self._side(point), 1 / QUANTITIES["cl"].tolerance
        beyond = Probe("cl", point, side * self._caution.reserve_shift, lean=-side * self.spec.margin)
        reserve = _LIFT_RESERVE + self._caution.reserve * self.spec.margin
        return _Row({beyond: side * gain, Probe("cl", point): -side * gain}, -gain * reserve, False)

    def _cost(self, figures: Sequence[Tensor]) -> Tensor:
        own, count = figures[0], self.spec.point_count
        drag = torch.cat([own[:, self._drag], *figures[1:]], 1).view(len(own), -1, count).mean(1)
        cost = self.spec.objective.cost(self.spec.objective.figure(own[:, :count], drag, self.spec.weight.double()))
        if len(self._ends):
            cost = cost + beside_cost(own[:, self._beside], drag[:, self._ends], self._end_weights).sum(1)
        for column, probe, price in self._priced:
            cost = cost + price * (own[:, column].log() if probe.figure == "cd" else own[:, column])
        return cost

    def _stall_margins(self, at: Candidate, figures: Tensor, uncertainty: Tensor) -> list[tuple[Tensor, _Side]]:
        """What each side of a limit on stall bounds (B, 1)."""
        bounded = []
        for point, limits in self._stall_limits.items():
            side = 1 if (point, -1) not in self._fans or ((point, 1) in self._fans and figures[0, point] >= 0) else -1
            rows = self._fans[point, side]
            lift, angles = figures[:, rows].T, at.alpha[:, point] + side * self._fan[:, None]
            doubt = (self.spec.margin * uncertainty[rows, None]).expand_as(lift)
            held = stall_figures(angles, lift, doubt, lift.new_tensor(side), self._step)
            for limit, edge in limits:
                value, margin = held[limit.subject.quantity]
                margin = margin.clamp_max((limit.high - limit.low) / 4)
                bounded.append(((value - math.copysign(1, edge.gain) * margin)[:, None], edge))
        return bounded

    def _values(
        self, at: Candidate, figures: Sequence[Tensor], doubts: Tensor, costs: Sequence[Term], margins: Sequence[Term]
    ) -> Values:
        ordinates, own = at.ordinates, figures[0]
        cost = sum((term(ordinates) for term in costs), ordinates.new_zeros(len(ordinates)))
        if self._has_objective:
            cost = cost + self._cost(figures)
        equal, unequal = (
            [torch.addmm(offsets, own, gains)] for offsets, gains in (self._equalities, self._inequalities)
        )
        bounded = [(_of_shape(k, side, ordinates), side) for k, sides in self._shape_limits for side in sides]
        for values, (gain, offset, is_equality) in (*bounded, *self._stall_margins(at, own, doubts)):
            (equal if is_equality else unequal).append(gain * values + offset)
        if len(self.free_flaps):
            flap, travel = at.flap[:, self.free_flaps], self.spec.travel[0, self.free_flaps]
            unequal += [(flap - travel[:, 0]) / _FLAP_TOLERANCE, (travel[:, 1] - flap) / _FLAP_TOLERANCE]
        unequal += [margin(ordinates) for margin in margins]
        return Values(cost, torch.cat(equal, 1), torch.cat(unequal, 1), own[:, : self.spec.point_count])

    def around(
        self, origin: Candidate, costs: Sequence[Term], margins: Sequence[Term]
    ) -> Callable[[Candidate], Values]:
        """A function for the values at a batch of candidates, which is exact at `origin` and linear close by.

        `origin` has one row. `costs` are added to the objective, and `margins` to the inequalities.
        """
        linear = [Linearised(probes, origin) for probes in self._probes]

        def values(candidates: Candidate) -> Values:
            figures = [each.near(candidates) for each in linear]
            return self._values(candidates, figures, linear[0].uncertainty, costs, margins)

        return values


def _matrix(rows: Sequence[_Row], probes: Sequence[Probe]) -> tuple[Tensor, Tensor]:
    """The rows' offsets (n,) and their gains (R, n)."""
    gains = torch.zeros(len(probes), len(rows), dtype=torch.float64).numpy()
    for column, row in enumerate(rows):
        for probe, gain in row.gains.items():
            gains[probes.index(probe), column] = gain
    return torch.tensor([row.offset for row in rows], dtype=torch.float64), torch.from_numpy(gains)


def _of_shape(limit: Limit, side: _Side, ordinates: Tensor) -> Tensor:
    """What one side of a limit on the shape bounds (B, n)."""
    about = QUANTITIES[limit.subject.quantity]
    parts = about.least_of if side.gain > 0 else about.greatest_of
    if parts and not side.is_equality:
        return parts(ordinates)
    return (about.measure(ordinates) if about.measure else thickness_at(ordinates, limit.x))[:, None]
