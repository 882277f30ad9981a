"""A design brief: operating points, limits and an objective, as TOML or a dict states them."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor

from airfoilgen.aero.point import FLOW_FIELDS, OperatingPoint
from airfoilgen.base.validation import Checked, read_toml
from airfoilgen.geometry.measures import MOST_REVERSALS
from airfoilgen.spec.requirements import describe_bounds

MOST_POINTS = 32
Number = Annotated[float, Field(strict=True)]


class Quantity(NamedTuple):
    # How closely a single number is met. Misses are compared in this unit.
    tolerance: float
    # Limits beyond this are slips of unit.
    possible: tuple[float, float]


QUANTITIES = {
    "cl": Quantity(2e-3, (-3, 4)),
    "cd": Quantity(3e-5, (0, 1)),
    "cm": Quantity(5e-4, (-1, 1)),
    "cp_min": Quantity(5e-3, (-50, 1)),
    "stall_margin": Quantity(0.2, (0, 30)),
    "confidence": Quantity(5e-3, (0, 1)),
    "thickness": Quantity(2e-4, (0, 0.6)),
    "thickness_at": Quantity(2e-4, (0, 0.6)),
    "thickness_position": Quantity(5e-3, (0, 1)),
    "camber": Quantity(2e-4, (-0.25, 0.25)),
    "area": Quantity(2e-4, (0, 0.5)),
    "nose_radius": Quantity(2e-4, (0, 0.25)),
    "te_gap": Quantity(5e-5, (0, 0.25)),
    "te_angle": Quantity(0.2, (0, 90)),
}


class Bounds(Checked):
    """A table with `min`, `max` or both. A single number stands for both."""

    min: Number | None = None
    max: Number | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_number(cls, given: Any) -> Any:
        if isinstance(given, Mapping | Bounds):
            return given
        if isinstance(given, bool) or not isinstance(given, int | float):
            raise ValueError(f"should be a number or a table such as {{ min = 0.1, max = 0.2 }}, not {given!r}")
        return {"min": given, "max": given}

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("needs min, max or both")
        if self.span[0] > self.span[1]:
            raise ValueError(f"is an empty range: min {self.min:g} is above max {self.max:g}")
        return self

    @property
    def span(self) -> tuple[float, float]:
        return -math.inf if self.min is None else self.min, math.inf if self.max is None else self.max


class Station(Bounds):
    x: Annotated[Number, Field(gt=0, le=1)]


class _Limited(Checked):
    def bounds(self) -> list[tuple[str, Bounds]]:
        given = ((name, getattr(self, name)) for name in QUANTITIES if hasattr(self, name))
        return [
            (name, each) for name, value in given if value for each in (value if isinstance(value, tuple) else [value])
        ]

    @model_validator(mode="after")
    def _possible(self) -> Self:
        for name, bounds in self.bounds():
            low, high = QUANTITIES[name].possible
            for end in (bounds.min, bounds.max):
                if end is not None and not low <= end <= high:
                    raise ValueError(f"{name} is {end:g}, outside the possible range of {low:g} to {high:g}")
        return self


class Point(_Limited):
    cl: Bounds | None = None
    alpha: Annotated[Number, Field(ge=FLOW_FIELDS["alpha"].span[0], le=FLOW_FIELDS["alpha"].span[1])] | None = None
    re: Annotated[Number, Field(ge=FLOW_FIELDS["re"].span[0], le=FLOW_FIELDS["re"].span[1])]
    n_crit: Annotated[Number, Field(ge=FLOW_FIELDS["n_crit"].span[0], le=FLOW_FIELDS["n_crit"].span[1])] = 9.0
    xtr: Annotated[Number, Field(ge=0, le=1)] = 1.0
    xtr_upper: Annotated[Number, Field(ge=0, le=1)] | None = None
    xtr_lower: Annotated[Number, Field(ge=0, le=1)] | None = None
    weight: Annotated[Number, Field(ge=0)] = 1.0
    cd: Bounds | None = None
    cm: Bounds | None = None
    cp_min: Bounds | None = None
    stall_margin: Bounds | None = None

    @property
    def lift(self) -> float | None:
        """The lift coefficient that sets this point's alpha, if one does."""
        return self.cl.min if self.alpha is None and self.cl and self.cl.min == self.cl.max else None

    @property
    def flow(self) -> dict[str, float]:
        upper, lower = (self.xtr if side is None else side for side in (self.xtr_upper, self.xtr_lower))
        return {"re": self.re, "n_crit": self.n_crit, "xtr_upper": upper, "xtr_lower": lower}


class Geometry(_Limited):
    thickness: Bounds | None = None
    thickness_position: Bounds | None = None
    thickness_at: Annotated[tuple[Station, ...], Field(max_length=64)] = ()
    camber: Bounds | None = None
    area: Bounds | None = None
    nose_radius: Bounds | None = None
    te_gap: Bounds | None = None
    te_angle: Bounds | None = None
    symmetric: Annotated[bool, Field(strict=True)] = False
    max_reversals: Annotated[int, Field(ge=0, strict=True)] = MOST_REVERSALS


class Guards(Checked):
    # The least confidence of NeuralFoil at any point. Unset, it is 0.9, or 0.5 where no design reaches that.
    confidence: Annotated[Number, Field(ge=0, lt=1)] | None = None


class Limit(NamedTuple):
    """One requirement. `point` indexes the brief's points, and `x` is a station along the chord."""

    quantity: str
    low: float
    high: float
    point: int | None = None
    x: float | None = None

    @property
    def is_number(self) -> bool:
        """A range narrower than the tolerance counts as a number too."""
        return self.high - self.low < QUANTITIES[self.quantity].tolerance

    @property
    def subject(self) -> str:
        if self.x is not None:
            return f"thickness_at {self.x:g}"
        return self.quantity if self.point is None else f"point {self.point + 1} {self.quantity}"

    def __str__(self) -> str:
        return f"{self.subject} {describe_bounds(self.low, self.high)}"


class Brief(Checked):
    name: Annotated[str, Field(max_length=200)] = "Brief"
    objective: Literal["drag", "glide", "sink", "lift"] = "drag"
    geometry: Geometry = Geometry()
    point: Annotated[tuple[Point, ...], Field(min_length=1, max_length=MOST_POINTS)]
    guards: Guards = Guards()

    @model_validator(mode="after")
    def _has_an_aim(self) -> Self:
        if not any(point.weight for point in self.point):
            raise ValueError("every point's weight is 0, which leaves nothing to improve")
        for number, point in enumerate(self.point, 1):
            if self.objective == "drag" and point.alpha is None and point.cl is None:
                raise ValueError(f"point {number} needs cl or alpha")
        if self.objective == "lift" and all(point.lift is not None for point in self.point if point.weight):
            raise ValueError("objective is lift, but every weighted point fixes cl; give one alpha, or neither")
        return self

    @classmethod
    def read(cls, source: "str | Path | Mapping[str, Any] | Brief") -> "Brief":
        if isinstance(source, str | Path):
            return cls.parse({"name": Path(source).stem[:200], **read_toml(Path(source))}, str(source))
        return cls.parse(source, "brief")

    def limits(self) -> list[Limit]:
        shape = [Limit(name, *b.span, x=b.x if isinstance(b, Station) else None) for name, b in self.geometry.bounds()]
        shape = [k._replace(low=max(k.low, 0)) if k.quantity == "te_gap" else k for k in shape]
        return shape + [Limit(name, *b.span, i) for i, point in enumerate(self.point) for name, b in point.bounds()]

    def flows(self, alpha: Tensor, points: Tensor | slice = slice(None)) -> OperatingPoint:
        """The operating points, or those that `points` indexes, along the last axis of `alpha`."""
        columns = torch.tensor([list(point.flow.values()) for point in self.point])[points].T
        return OperatingPoint(alpha=alpha, **dict(zip(self.point[0].flow, columns, strict=True)))

    def merits(self, cl: Tensor, cd: Tensor) -> Tensor:
        """The objective's figure at each point. More is better, except of drag."""
        if self.objective == "sink":
            return cl * cl.abs().sqrt() / cd
        return cd if self.objective == "drag" else cl if self.objective == "lift" else cl / cd

    def figure(self, cl: Tensor, cd: Tensor) -> Tensor:
        """The objective: the weighted mean of the merits (..., P)."""
        weights = cl.new_tensor([point.weight for point in self.point])
        return self.merits(cl, cd).where(weights > 0, 0) @ (weights / weights.sum())

    def cost(self, figure: Tensor) -> Tensor:
        """The objective as something to minimise, on a scale where 0.01 is about 1%."""
        return figure.log() if self.objective == "drag" else -(10 * figure).asinh()
