"""All that a tab shows, as one value that is never changed. Undo, redo and a reload each just show another."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Event
from typing import Any, Literal, NamedTuple

import polars as pl

from airfoilgen.aero.point import FLOW_FIELDS, OperatingPoint
from airfoilgen.api.designs import Designs
from airfoilgen.api.editing import Shape
from airfoilgen.api.model import Model
from airfoilgen.files.reader import Section
from airfoilgen.report.curves import Polar
from airfoilgen.report.tables import middles
from airfoilgen.spec.results import Advice
from airfoilgen.ui.drafts import Draft, Table, value_at
from airfoilgen.ui.knobs import KNOBS
from airfoilgen.ui.rows import Row

MOST_UNDONE = 200
# Where the section that is shown came from.
Origin = Literal["raw", "finished", "closest", "edited", "repaired", "opened", "chosen", "kept"]
Kind = Literal["choices", "sweep", "family"]


def flow_of(points: Sequence[Mapping[str, Any]], index: int) -> OperatingPoint:
    """That of one of a brief's points, from the figures of each. It has no alpha, and is rounded as it is shown."""
    figures = points[min(index, len(points) - 1)]
    names = (FLOW_FIELDS.keys() & figures.keys()) - {"alpha"}
    return OperatingPoint(**{name: round(figures[name], FLOW_FIELDS[name].decimals) for name in names})


@dataclass(frozen=True, eq=False)
class Source:
    """A section by the name that a brief cites. It has the `content` of its file, unless it is found by that name."""

    section: Section
    shape: Shape
    content: bytes | None = None


@dataclass(frozen=True, eq=False)
class Verdict:
    """How a shape, which is a row of these designs, fares against a brief's table."""

    shape: Shape
    table: Table
    designs: Designs
    row: int = 0
    notes: tuple[str, ...] = ()
    advice: tuple[Advice, ...] = ()
    # Why no design meets the brief.
    conflict: str | None = None
    # The answer to something that the user asked for, where there is nothing else to show for it.
    reply: str | None = None

    @cached_property
    def summary(self) -> dict[str, Any]:
        return self.designs.table.row(self.row, named=True)

    @cached_property
    def points(self) -> pl.DataFrame:
        return self.designs.details["points"].filter(name=self.summary["name"])

    @cached_property
    def checks(self) -> list[dict[str, Any]]:
        return self.designs.details["checks"].filter(name=self.summary["name"]).to_dicts()

    @cached_property
    def middles(self) -> list[dict[str, Any]]:
        """For each of the brief's points, the figures in the middle of its band."""
        return [self.points.row(index, named=True) for index in middles(self.points["point"])]

    @property
    def is_by_xfoil(self) -> bool:
        return "xfoil_cl" in self.points

    def checks_of(self, row: Row) -> list[dict[str, Any]]:
        """A limit has one for each sample of its band."""
        name = row.name
        if name == "thickness_at":
            name = f"{name} {value_at(self.table, (*row.key[:3], 'x')) or 0:g}"
        elif name == "max_reversals":
            name = f"{row.key[2] if len(row.key) > 2 else '(upper|lower)'} reversals"
        elif isinstance(index := row.key[1], int):
            name = rf"point {index + 1}( at CL \S+)? {'cl' if name == 'cl_band' else name}"
        return [check for check in self.checks if re.fullmatch(name, check["requirement"])]

    def cited(self, row: Row) -> float | None:
        """The reference's value of a limit. Of a band's several, the first."""
        return next((check.get("reference") for check in self.checks_of(row)), None)


@dataclass(frozen=True, eq=False)
class Collection:
    """Designs that are shown together, and the brief that they were made for."""

    kind: Kind
    designs: Designs
    draft: Draft
    shapes: tuple[Shape, ...]
    # How many were asked for, and why there are fewer.
    asked: int
    shortfall: str | None


@dataclass(frozen=True, eq=False)
class Simulation:
    """XFoil's polar of a shape in a flow, as far as it has got."""

    shape: Shape
    flow: OperatingPoint
    polar: Polar


Change = Callable[["State"], "State"]


class Work(NamedTuple):
    """What a job is given, in a thread of its own."""

    model: Model
    state: State
    cancel: Event
    # Takes words on the progress, the share that is done if that is known, and any change that is ready.
    tell: Callable[[str, float | None, Change | None], None]

    @classmethod
    def unwatched(cls, model: Model, state: State) -> Work:
        return cls(model, state, Event(), lambda *_: None)


@dataclass(frozen=True, eq=False)
class Job:
    label: str
    run: Callable[[Work], Change]
    # A "preview" is shown even if another has been asked for since. A "check" is quick too, and has no Stop.
    kind: Literal["preview", "check", "search", "xfoil"] = "search"
    # Seconds of quiet to wait for, so that it takes no time from a hand that is still moving.
    pause: float = 0.0

    @property
    def is_slow(self) -> bool:
        return self.kind in ("search", "xfoil")


@dataclass(frozen=True)
class State:
    draft: Draft
    shape: Shape
    origin: Origin
    # The latest there is. While a job is pending, it may be of an earlier shape or brief.
    verdict: Verdict | None = None
    sources: Mapping[str, Source] = field(default_factory=dict)
    pinned: Shape | None = None
    collection: Collection | None = None
    simulation: Simulation | None = None
    # The plots' flow, which is that of one of the brief's points while it `follows` it.
    flow: OperatingPoint = field(default_factory=OperatingPoint)
    point: int = 0
    follows: bool = True
    # The cursor on the polars. Unset, it is at the point's lift.
    alpha: float | None = None
    # Whether the shape stays while the brief changes, and is only judged.
    is_kept: bool = False
    reach: float = KNOBS["reach"].usual
    # The work that is still owed, in order. Whenever this state is shown, that goes on.
    jobs: tuple[Job, ...] = ()
    problem: str | None = None

    @property
    def references(self) -> dict[str, Section]:
        return {name: source.section for name, source in self.sources.items()}

    @property
    def reference(self) -> Shape | None:
        """What stands on every plot: the pinned section, or else the brief's reference."""
        cited = self.sources.get(self.draft.table.get("reference", ""))
        return self.pinned or (cited.shape if cited else None)

    @property
    def chosen(self) -> int | None:
        """Which of the collection's designs is shown."""
        shapes = self.collection.shapes if self.collection else ()
        return shapes.index(self.shape) if self.shape in shapes else None

    @property
    def is_judged(self) -> bool:
        return self.verdict is not None and self.verdict.shape is self.shape and self.verdict.table == self.draft.table

    def in_flow_of(self, points: Sequence[Mapping[str, Any]]) -> State:
        """With the plots in the flow of the point that they follow, if they do."""
        return replace(self, flow=flow_of(points, self.point)) if self.follows else self

    @property
    def xfoil_polar(self) -> Polar | None:
        """Only while it is of the shape and the flow that are shown."""
        run = self.simulation
        return run.polar if run and run.shape is self.shape and run.flow == self.flow else None


@dataclass(frozen=True)
class History:
    present: State
    past: tuple[State, ...] = ()
    future: tuple[State, ...] = ()
    # What the last edit was part of. One drag or slide is one step, however many moves it has.
    gesture: Hashable = None

    def before(self, gesture: Hashable) -> State:
        """The state in which a gesture began, or begins."""
        return self.past[-1] if gesture is not None and gesture == self.gesture else self.present

    def edited(self, state: State, gesture: Hashable = None) -> History:
        if gesture is not None and gesture == self.gesture:
            return replace(self, present=state)
        return History(state, (*self.past, self.present)[-MOST_UNDONE:], (), gesture)

    def undone(self) -> History:
        return History(self.past[-1], self.past[:-1], (self.present, *self.future)) if self.past else self

    def redone(self) -> History:
        return History(self.future[0], (*self.past, self.present), self.future[1:]) if self.future else self
