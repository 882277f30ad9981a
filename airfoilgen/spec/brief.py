"""A design brief as TOML or a dict states it. `compiling` turns one into a Spec."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, create_model, model_validator

from airfoilgen.aero.point import FLOW_FIELDS
from airfoilgen.base.errors import InputError, check_within
from airfoilgen.base.toml import read_toml, toml_number
from airfoilgen.base.validation import Checked
from airfoilgen.geometry.measures import MOST_REVERSALS
from airfoilgen.spec.family import station_tables
from airfoilgen.spec.quantities import QUANTITIES

MOST_POINTS = 32
# In place of a number, this stands for the reference section's own value.
REFERENCE = "reference"
Number = Annotated[float, Field(strict=True)]
Share = Annotated[Number, Field(ge=0, le=1)]
_HEAVIEST = 1e9


def _flow_number(name: str) -> Any:
    low, high = FLOW_FIELDS[name].span
    return Annotated[Number, Field(ge=low, le=high)]


def _check_end(given: Any) -> Any:
    if given == REFERENCE or (isinstance(given, int | float) and not isinstance(given, bool) and math.isfinite(given)):
        return given
    if isinstance(given, str) and toml_number(given):
        raise ValueError(f"should be a number, not {given!r}")
    raise ValueError(f'should be a number, not {given!r}; write a number, "{REFERENCE}" or {{ min = 0.1, max = 0.2 }}')


End = Annotated[float | Literal["reference"], BeforeValidator(_check_end)]


class Bounds(Checked):
    """A table with `min`, `max` or both. A single value stands for both."""

    min: End | None = None
    max: End | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_number(cls, given: Any) -> Any:
        return given if isinstance(given, Mapping | Bounds) else dict.fromkeys(("min", "max"), _check_end(given))

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("needs min, max or both")
        if self.span()[0] > self.span()[1]:
            raise ValueError(f"is an empty range: min {self.min:g} is above max {self.max:g}")
        return self

    @property
    def cites_reference(self) -> bool:
        return REFERENCE in (self.min, self.max)

    def span(self, reference: float | None = None) -> tuple[float, float]:
        """The bounds, given the reference's value. An end that is not known is infinite."""
        low, high = (reference if isinstance(end, str) else end for end in (self.min, self.max))
        return -math.inf if low is None else low, math.inf if high is None else high


class Station(Bounds):
    x: Annotated[Number, Field(gt=0, le=1)]


class _Limited(Checked):
    def bounds(self) -> list[tuple[str, Bounds]]:
        """Each limit that is stated, with its quantity."""
        found = []
        for name in QUANTITIES:
            if stated := vars(self).get(name):
                found += [(name, each) for each in (stated if isinstance(stated, tuple) else [stated])]
        return found

    @model_validator(mode="after")
    def _possible(self) -> Self:
        for name, bounds in self.bounds():
            for end in filter(math.isfinite, bounds.span()):
                check_within(name, int(end) if end == int(end) else end, QUANTITIES[name].possible, "the possible")
        return self


class Flap(Checked):
    hinge: _flow_number("hinge") = FLOW_FIELDS["hinge"].default  # type: ignore[valid-type]
    hinge_y: _flow_number("hinge_y") = FLOW_FIELDS["hinge_y"].default  # type: ignore[valid-type]


# Every other flow field is a key of a point.
POINT_FLOW = [name for name in FLOW_FIELDS if name not in ("flap", *Flap.model_fields)]
if TYPE_CHECKING:

    class _Flow(_Limited):
        re: float | None
        alpha: float | None

else:
    _Flow = create_model("_Flow", __base__=_Limited, **{n: (_flow_number(n) | None, None) for n in POINT_FLOW})


class Point(_Flow):
    cl: Bounds | None = None
    cl_band: Annotated[tuple[Number, ...], Field(min_length=2, max_length=2)] | None = None
    re_sqrt_cl: _flow_number("re") | None = None  # type: ignore[valid-type]
    xtr: Share | None = None
    flap: Bounds | None = None
    weight: Annotated[Number, Field(ge=0, le=_HEAVIEST)] = 1.0
    cd: Bounds | None = None
    cm: Bounds | None = None
    cp_min: Bounds | None = None
    stall_margin: Bounds | None = None
    cl_max: Bounds | None = None
    stall_drop: Bounds | None = None
    trip_loss: Bounds | None = None

    @property
    def lifts(self) -> tuple[float, ...]:
        """The lift that sets this point's alpha, both ends of its band, or nothing."""
        if self.alpha is None and self.cl and self.cl.span()[0] == self.cl.span()[1]:
            return self.cl.span()[:1]
        return self.cl_band or ()

    @model_validator(mode="after")
    def _is_one_flow(self) -> Self:
        if (self.re is None) == (self.re_sqrt_cl is None):
            raise ValueError("needs re or re_sqrt_cl, and not both")
        if self.cl_band:
            if self.cl or self.alpha is not None:
                raise ValueError("has cl_band, which leaves no room for cl or alpha")
            low, high = (
                check_within("cl_band", end, QUANTITIES["cl"].possible, "the possible") for end in self.cl_band
            )
            if low >= high:
                raise ValueError(f"cl_band should run from a lower lift to a higher one, not {low:g} to {high:g}")
        if self.re_sqrt_cl and (not self.lifts or min(self.lifts) * max(self.lifts) <= 0):
            raise ValueError("has re_sqrt_cl, which needs a number for cl or a cl_band, and no lift of 0")
        if self.alpha is None and self.cl and self.cl.cites_reference:
            raise ValueError(f'cl can be "{REFERENCE}" only at a given alpha')
        for end in self.flap.span() if self.flap else ():
            if math.isinf(end):
                raise ValueError("flap should be a number of degrees, or have numbers for both min and max")
            check_within("flap", end, FLOW_FIELDS["flap"].span)
        if self.cl_max and self.lifts and max(self.lifts) < 0 < self.cl_max.span()[0]:
            raise ValueError("at a negative lift cl_max is the negative peak; write cl_max = { max = -1.2 }")
        return self


class Reversals(Checked):
    """A single number stands for both surfaces."""

    upper: Annotated[int, Field(ge=0, strict=True)] = MOST_REVERSALS
    lower: Annotated[int, Field(ge=0, strict=True)] = MOST_REVERSALS

    @model_validator(mode="before")
    @classmethod
    def _from_number(cls, given: Any) -> Any:
        return given if isinstance(given, Mapping | Reversals) else {"upper": given, "lower": given}


class Geometry(_Limited):
    thickness: Bounds | None = None
    thickness_position: Bounds | None = None
    thickness_at: Annotated[tuple[Station, ...], Field(max_length=64)] = ()
    camber: Bounds | None = None
    area: Bounds | None = None
    nose_radius: Bounds | None = None
    te_gap: Bounds | None = None
    te_angle: Bounds | None = None
    hollow: Bounds | None = None
    tail_curvature: Bounds | None = None
    rear_thickness: Bounds | None = None
    symmetric: Annotated[bool, Field(strict=True)] = False
    max_reversals: Reversals = Reversals()


class Guards(Checked):
    # The least confidence at any point. Unset, it is 0.9, or 0.5 where no design reaches that.
    confidence: Annotated[Number, Field(ge=0, lt=1)] | None = None
    # How many of the evaluator's uncertainties limits are held by. Unset, it is 1, or 0.5 where no design has that.
    margin: Annotated[Number, Field(ge=0, le=10)] | None = None
    # How much the drag just outside the brief's lifts counts.
    beside: Share = 0.03
    # With a section to improve: how far its surfaces may move before that counts heavily against a design.
    max_move: Annotated[Number, Field(gt=0, le=1)] = 0.004


class Brief(Checked):
    name: Annotated[str, Field(max_length=200)] = "Brief"
    objective: Literal["drag", "glide", "sink", "lift"] = "drag"
    # A section's name or file.
    reference: Annotated[str, Field(max_length=4096)] | None = None
    geometry: Geometry = Geometry()
    flap: Flap | None = None
    point: Annotated[tuple[Point, ...], Field(min_length=1, max_length=MOST_POINTS)]
    guards: Guards = Guards()

    @model_validator(mode="after")
    def _has_an_aim(self) -> Self:
        if not any(point.weight for point in self.point):
            raise ValueError("every point's weight is 0, which leaves nothing to improve")
        for number, point in enumerate(self.point, 1):
            if self.objective == "drag" and point.alpha is None and not (point.cl or point.cl_band):
                raise ValueError(f"point {number} needs cl or alpha")
            if point.flap and point.flap.span() != (0, 0) and not self.flap:
                raise ValueError(f"point {number} has a flap; say where it is hinged, as in [flap] hinge = 0.75")
        if self.objective == "lift" and all(point.lifts for point in self.point if point.weight):
            raise ValueError("objective is lift, but every weighted point fixes cl; give one alpha, or neither")
        return self

    @classmethod
    def read(cls, source: "BriefSource") -> "Brief":
        briefs = read_briefs(source)
        if len(briefs) > 1:
            raise InputError("this takes a brief for one section, not a family of stations")
        return briefs[0]


BriefSource = str | Path | Mapping[str, Any] | Brief


def read_briefs(source: BriefSource) -> list[Brief]:
    """A brief, or one for each station of a family. A file's `reference` is looked for beside the file first."""
    if not isinstance(source, str | Path):
        return _parsed(source, "brief")
    briefs = _parsed({"name": Path(source).stem[:200], **read_toml(Path(source))}, str(source))
    for number, brief in enumerate(briefs):
        # Path's own test can raise.
        if brief.reference and os.path.isfile(beside := Path(source).parent / brief.reference):  # noqa: PTH113
            briefs[number] = brief.model_copy(update={"reference": str(beside)})
    return briefs


def _parsed(given: Any, origin: str) -> list[Brief]:
    if not isinstance(given, Mapping) or "station" not in given:
        return [Brief.parse(given, origin)]
    return [Brief.parse(table, f"{origin}: station {n}") for n, table in enumerate(station_tables(given, origin), 1)]
