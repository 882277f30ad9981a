"""`Spec`: operating points, limits and an objective, as a batch. A request, a class and a brief each compile to one.

B counts the rows of the batch, P the points and L the limits. Rows share their points' count and their limits'
subjects; a row that does not limit a subject has infinite bounds on it.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from airfoilgen.aero.point import OperatingPoint, is_number
from airfoilgen.geometry.measures import MOST_REVERSALS
from airfoilgen.spec.objective import OBJECTIVES, Objective
from airfoilgen.spec.quantities import POINT_QUANTITIES, QUANTITIES

# Why a limit is there: a brief states it; it is a lift that sets alpha; a request to `generate` states it; it is a
# default on the shape; it keeps the flow subsonic; or it keeps the evaluator's figures trustworthy.
Origin = Literal["brief", "lift", "request", "default", "sonic", "trust"]

# In tolerances. A number is met within a little less than one, which leaves room for another program's rounding.
_NUMBER_ALLOWANCE, _RANGE_INSET = 0.98, 0.005
# A lift that sets alpha is either reached, to within the search for that alpha, or it is not.
_LIFT_ALLOWANCE = 0.15
# A section's area is about this share of its thickness.
_FULLNESS, _THICKNESS_SPAN = 0.65, (0.05, 0.42)
# The quantities that change their sign in a mirror.
_SIGNED = ("cl", "cm", "cl_max", "camber")


class Subject(NamedTuple):
    """What a limit bounds. `point` indexes the points, and is None for a figure of the shape."""

    quantity: str
    point: int | None = None
    origin: Origin = "brief"

    @property
    def tolerance(self) -> float:
        about = QUANTITIES[self.quantity]
        return about.request_tolerance if self.origin == "request" and about.request_tolerance else about.tolerance


class Limit(NamedTuple):
    """One limit of one row. `low` and `high` are equal for a single number, and `x` is a station along the chord."""

    subject: Subject
    low: float
    high: float
    x: float = 0.0

    @property
    def is_number(self) -> bool:
        return self.low == self.high


@lru_cache(256)
def _cells(subjects: tuple[Subject, ...], quantities: tuple[str, ...]) -> tuple[list[int], list[int]]:
    """The limits on these quantities, and the place of each in a flat table of points by quantities."""
    columns = [number for number, subject in enumerate(subjects) if subject.quantity in quantities]
    chosen = (subjects[number] for number in columns)
    return columns, [(each.point or 0) * len(quantities) + quantities.index(each.quantity) for each in chosen]


def describe_bounds(low: float, high: float) -> str:
    if low == high:
        return f"{low:g}"
    if math.isinf(low):
        return f"at most {high:g}"
    return f"at least {low:g}" if math.isinf(high) else f"{low:g} to {high:g}"


@dataclass(frozen=True)
class Spec:
    # Each field is a number or (B, P). Alpha is always a tensor, and NaN where the lift or the objective sets it.
    point: OperatingPoint
    subjects: tuple[Subject, ...]
    # (B, L): each limit's bounds, and the station of a `thickness_at`.
    low: Tensor
    high: Tensor
    station: Tensor
    # (B, P): each point's weight in the objective, and the lift that sets its alpha, or NaN.
    weight: Tensor
    lift: Tensor
    # (B, P, 2): the least and the greatest flap angle, and how much the drag just below and just above counts.
    travel: Tensor
    beside: Tensor
    # (B,), and (B, 2) for the surfaces.
    symmetric: Tensor
    most_reversals: Tensor
    # One of OBJECTIVES. A request has none.
    aim: str | None = None
    least_confidence: float = 0.0
    # Limits are held with this many of the evaluator's uncertainties to spare.
    margin: float = 1.0

    @classmethod
    def plain(cls, point: OperatingPoint, subjects: tuple[Subject, ...], low: Tensor, high: Tensor) -> "Spec":
        """Limits alone, at points whose alphas (B, P) are all given."""
        alpha = torch.as_tensor(point.alpha)
        nothing = alpha.new_zeros(*alpha.shape, 2)
        return cls(
            point,
            subjects,
            low,
            high,
            station=torch.zeros_like(low),
            weight=nothing[..., 0] + 1,
            lift=nothing[..., 0] + math.nan,
            travel=nothing + torch.as_tensor(point.flap, device=alpha.device)[..., None],
            beside=nothing,
            symmetric=nothing[:, 0, 0].bool(),
            most_reversals=nothing[:, 0].long() + MOST_REVERSALS,
        )

    def __len__(self) -> int:
        return len(self.low)

    def _map(self, function: Callable[[Tensor], Tensor]) -> "Spec":
        tensors: dict[str, Any] = {name: function(getattr(self, name)) for name in _TENSORS}
        return replace(self, point=self.point.map(function), **tensors)

    def __getitem__(self, rows: Tensor | slice) -> "Spec":
        return self._map(lambda values: values[rows])

    def repeat(self, count: int) -> "Spec":
        """Each row `count` times over."""
        return self._map(lambda values: values.repeat_interleave(count, 0))

    def to(self, device: torch.device) -> "Spec":
        return self._map(lambda values: values.to(device))

    @property
    def device(self) -> torch.device:
        return self.low.device

    @property
    def point_count(self) -> int:
        return self.weight.shape[1]

    @property
    def alpha(self) -> Tensor:
        return torch.as_tensor(self.point.alpha)

    @property
    def objective(self) -> Objective:
        return OBJECTIVES[self.aim or "drag"]

    @property
    def has_free_flap(self) -> bool:
        return bool((self.travel[..., 0] < self.travel[..., 1]).any())

    def bounds_of(self, quantities: tuple[str, ...]) -> tuple[Tensor, Tensor]:
        """The tightest bounds (B, P, Q) on these quantities at each point, or (B, 1, Q) on those of the shape."""
        columns, cells = _cells(self.subjects, quantities)
        count = self.point_count if quantities[0] in POINT_QUANTITIES else 1
        index = torch.tensor(cells, dtype=torch.long, device=self.device).expand(len(self), -1)
        nothing = self.low.new_full((len(self), count * len(quantities)), math.inf)
        low = (-nothing).scatter_reduce(1, index, self.low[:, columns], "amax")
        high = nothing.scatter_reduce(1, index, self.high[:, columns], "amin")
        return low.unflatten(1, (count, -1)), high.unflatten(1, (count, -1))

    @cached_property
    def has_point(self) -> Tensor:
        """(B, P): whether a point is the row's own, and not one that pads it."""
        least, most = self.bounds_of(("cl",))
        return (self.weight > 0) | least[..., 0].isfinite() | most[..., 0].isfinite()

    @property
    def implied_thickness(self) -> Tensor:
        """About the least thickness (B,) that the limits leave, which is where the least drag is."""
        (thickness, area), (ceiling, _) = (bound[:, 0].unbind(1) for bound in self.bounds_of(("thickness", "area")))
        columns, _ = _cells(self.subjects, ("thickness_at",))
        # A typical section's thickness at each station, over its greatest.
        taper = (math.pi * self.station[:, columns] ** 0.7).sin().clamp_min(0.3)
        floors = torch.cat([torch.stack([thickness, area / _FULLNESS], 1), self.low[:, columns] / taper], 1)
        return floors.amax(1).clamp(*_THICKNESS_SPAN).minimum(ceiling)

    def mirrored(self) -> "Spec":
        """What the same sections must meet when they are turned upside down."""
        is_signed = self.low.new_tensor([subject.quantity in _SIGNED for subject in self.subjects]).bool()
        point, flap = self.point, self.point.flap
        trips = {"xtr_upper": point.xtr_lower, "xtr_lower": point.xtr_upper}
        return replace(
            self,
            point=replace(point, alpha=-point.alpha, flap=-flap, hinge_y=1 - point.hinge_y, **trips),
            low=(-self.high).where(is_signed, self.low),
            high=(-self.low).where(is_signed, self.high),
            lift=-self.lift,
            travel=-self.travel.flip(-1),
            beside=self.beside.flip(-1),
            most_reversals=self.most_reversals.flip(-1),
        )

    def dropped(self, where: Tensor | bool = True) -> "Spec":
        """The same points with nothing asked, for all limits or those in `where` (B, L)."""
        where = torch.as_tensor(where, device=self.device)
        return replace(self, low=self.low.masked_fill(where, -math.inf), high=self.high.masked_fill(where, math.inf))

    @cached_property
    def limits(self) -> list[Limit]:
        """Those of the first row. The float32 bounds are rounded back to the numbers that were typed."""
        columns = (
            [float(f"{value:.7g}") for value in part[0].tolist()] for part in (self.low, self.high, self.station)
        )
        return [Limit(*parts) for parts in zip(self.subjects, *columns, strict=True)]

    def with_limits(self, limits: Sequence[Limit]) -> "Spec":
        """A spec of one row, with these limits in place of its own."""
        low, high, station = self.low.new_tensor([limit[1:] for limit in limits]).view(1, -1, 3).unbind(2)
        return replace(self, subjects=tuple(limit.subject for limit in limits), low=low, high=high, station=station)

    @cached_property
    def is_asked(self) -> Tensor:
        return self.low.isfinite() | self.high.isfinite()

    @property
    def exact(self) -> Tensor:
        return self.low == self.high

    def in_tolerances(self, values: Tensor) -> Tensor:
        """Values (..., L) in units of their tolerance. A request's drag is logarithmic, as its tolerance is a share."""
        tolerance, is_relative, _ = self._columns
        return values.where(is_relative, 1).clamp_min(0).log().where(is_relative, values) / tolerance

    @property
    def tolerances(self) -> Tensor:
        return self._columns[0]

    @cached_property
    def _columns(self) -> tuple[Tensor, Tensor, Tensor]:
        """For each limit: its tolerance, whether that is relative, and by how many of them a number may be missed."""
        rows = [
            (
                subject.tolerance,
                subject.quantity == "cd" and subject.origin == "request",
                _LIFT_ALLOWANCE if subject.origin == "lift" else _NUMBER_ALLOWANCE,
            )
            for subject in self.subjects
        ]
        tolerance, is_relative, allowance = self.low.new_tensor(rows).view(-1, 3).unbind(1)
        return tolerance, is_relative.bool(), allowance

    @cached_property
    def _scaled_bounds(self) -> tuple[Tensor, Tensor]:
        return self.in_tolerances(self.low), self.in_tolerances(self.high)

    @property
    def widths(self) -> Tensor:
        """Of each range, in tolerances."""
        low, high = self._scaled_bounds
        return high - low

    def miss(self, values: Tensor, inset: Tensor | float = 0.0) -> Tensor:
        """How far the values (B, L) lie above (+) or below (-) their bounds, in tolerances.

        `inset` narrows each range by that many tolerances at each end, down to its middle half.
        """
        (low, high), scaled = self._scaled_bounds, self.in_tolerances(values)
        margin = (self.widths / 4).minimum(torch.as_tensor(inset, device=self.device))
        return scaled - scaled.clamp(low + margin, high - margin)

    def shortfalls(self, values: Tensor, inset: Tensor) -> Tensor:
        """By how many tolerances each limit is missed (B, L). A range is met strictly, and a number within one."""
        missed = self.miss(values, inset.clamp_min(_RANGE_INSET)).abs() - self._columns[2] * self.exact
        return missed.relu().where(self.is_asked, 0)


_TENSORS = [each.name for each in fields(Spec) if each.type is Tensor]


def joined(specs: Sequence[Spec]) -> Spec:
    """Specs of one objective as one batch. A row with fewer points repeats its last, with no weight and no limits."""
    count, places = max(spec.point_count for spec in specs), dict[tuple[Subject, int], int]()
    columns = []
    for spec in specs:
        seen = Counter[Subject]()
        columns.append(own := list[int]())
        for subject in spec.subjects:
            own.append(places.setdefault((subject, seen[subject]), len(places)))
            seen[subject] += 1
    sizes = torch.tensor([len(spec) for spec in specs])
    held = torch.tensor([spec.point_count for spec in specs]).repeat_interleave(sizes)[:, None]
    # Where each row's points lie, once all rows' points are laid end to end.
    points = held.cumsum(0) - held + torch.arange(count).minimum(held - 1)
    is_own = torch.arange(count) < held
    rows = torch.arange(len(held)).repeat_interleave(torch.tensor(list(map(len, columns))).repeat_interleave(sizes))
    cells = rows, torch.tensor([place for spec, own in zip(specs, columns, strict=True) for place in own * len(spec)])

    def of_points(values: Sequence[Any]) -> Tensor:
        full = [torch.full_like(s.weight, v) if is_number(v) else v for s, v in zip(specs, values, strict=True)]
        return torch.cat([value.flatten(0, 1) for value in full])[points]

    def of_limits(name: str, otherwise: float) -> Tensor:
        given = torch.cat([getattr(spec, name).flatten() for spec in specs])
        return torch.full((len(held), len(places)), otherwise).index_put_(cells, given)

    return replace(
        specs[0],
        point=OperatingPoint.gather([spec.point for spec in specs], of_points),
        subjects=tuple(subject for subject, _ in places),
        low=of_limits("low", -math.inf),
        high=of_limits("high", math.inf),
        station=of_limits("station", 0.5),
        weight=of_points([spec.weight for spec in specs]) * is_own,
        lift=of_points([spec.lift for spec in specs]),
        travel=of_points([spec.travel for spec in specs]),
        beside=of_points([spec.beside for spec in specs]) * is_own[..., None],
        symmetric=torch.cat([spec.symmetric for spec in specs]),
        most_reversals=torch.cat([spec.most_reversals for spec in specs]),
    )
