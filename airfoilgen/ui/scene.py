"""A state's plots: the report's, with the cursor, XFoil's figures and all that can be dragged."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.api.editing import GRIPS, Shape
from airfoilgen.report import panels
from airfoilgen.report.charts import Axis, Chart, Dots, Handle, Line, Mark, Rings, Text
from airfoilgen.report.curves import Polar, figures_at, polar_of
from airfoilgen.report.panels import FAILED, MAIN, REFERENCE, XFOIL, Outline, Trace
from airfoilgen.ui.drafts import Table, lifts_of
from airfoilgen.ui.state import State, Verdict, flow_of

BRIEF, CIRCLE = "#d9730d", "#0f8a96"
# The brief's points stand side by side at the left of the drag polar, at these shares of its width.
_LANES = (0.05, 0.115, 0.18, 0.245)
# An axis stays as it is while it is no more than this many times as long as it need be.
_SLACK = 1.35
# XFoil's pressure is shown if it has an angle this near the cursor.
_SAME_ANGLE = 0.01


class Member(NamedTuple):
    shape: Shape
    colour: str
    kind: str = ""


def members(state: State) -> list[Member]:
    """The sections on the plots, in the order in which they are drawn."""
    found = [Member(state.reference, REFERENCE)] if state.reference else []
    shapes = state.collection.shapes if state.collection else ()
    found += [Member(shapes[row], colour) for row, colour in panels.overlaid(len(shapes)).items()]
    return [*(member for member in found if member.shape is not state.shape), Member(state.shape, MAIN, "main")]


class Scene:
    """It keeps the last polars, so that only new ones are computed, and the last axes, so that they stay still."""

    def __init__(self, evaluator: Surrogate) -> None:
        self._evaluator = evaluator
        self._polars: dict[tuple[Shape, OperatingPoint, tuple[float, ...]], Polar] = {}
        self.charts: dict[str, Chart] = {}
        self.traces: list[Trace] = []

    def update(self, state: State, held: str | None) -> None:
        """The chart that is `held` by the pointer keeps its axes, whatever leaves them."""
        shown, lifts = members(state), state.draft.lifts
        keys = [(member.shape, state.flow, lifts) for member in shown]
        self._polars = {
            key: self._polars.get(key) or polar_of(self._evaluator, key[0].ordinates, *key[1:]) for key in keys
        }
        self.traces = self._traces(state, shown, [self._polars[key] for key in keys])

        charts = panels.shape_charts([Outline(shape.ordinates, *style) for shape, *style in shown], state.shape.csrep)
        charts["shape"] = panels.with_flap(charts["shape"], state.shape.ordinates, state.flow)
        drags = [middle["cd"] for middle in state.verdict.middles] if state.verdict else []
        charts |= panels.polar_charts(self.traces, drags, lifts)
        charts = self._with_figures(charts, state)
        if state.collection and state.collection.kind == "sweep":
            charts["sweep"] = _sweep_chart(state)
        charts = {key: self._steadied(key, chart, key == held) for key, chart in charts.items()}

        charts["polar"] = charts["polar"].plus(*_brief_marks(state.draft.table, charts["polar"].x))
        for key, marks in _grip_marks(state.shape):
            charts[key] = charts[key].plus(*marks)
        self.charts = charts

    def _traces(self, state: State, shown: list[Member], polars: list[Polar]) -> list[Trace]:
        """The pressures are at the cursor's lift, as sections are compared at equal lift."""
        alpha = _usual_alpha(state, polars[-1]) if state.alpha is None else state.alpha
        own = figures_at(self._evaluator, state.shape.ordinates, state.flow, alpha)
        others = [
            figures_at(self._evaluator, member.shape.ordinates, state.flow, polar.alpha_at(own["cl"][0]))
            for member, polar in zip(shown[:-1], polars, strict=False)
        ]
        rows = zip(polars, [*others, own], shown, strict=True)
        return [Trace(polar, at, member.colour, member.kind) for polar, at, member in rows]

    def _with_figures(self, charts: dict[str, Chart], state: State) -> dict[str, Chart]:
        main = self.traces[-1]
        if theirs := state.xfoil_polar:
            charts = panels.with_figures(charts, theirs, XFOIL, "xfoil")
            # A failure has no figures of its own, so it is marked on our curve.
            failed = theirs["alpha"][np.isnan(theirs["cl"])]
            at_failures = main.polar.take(np.isin(main.polar["alpha"], failed))
            charts = panels.with_figures(charts, at_failures, FAILED, "centred", "\N{MULTIPLICATION SIGN}")
            for cp in theirs["cp"][np.abs(theirs["alpha"] - main.at["alpha"][0]) < _SAME_ANGLE]:
                charts = panels.with_pressure(charts, cp, XFOIL, "xfoil")
        if state.verdict and state.verdict.shape is state.shape:
            charts["polar"] = charts["polar"].plus(*_point_marks(state.verdict, state.flow))
        limit = state.draft.table["point"][state.point].get("cp_min") if state.follows else None
        if isinstance(limit, dict) and isinstance(limit.get("min"), int | float):
            charts["pressure"] = charts["pressure"].plus(Line([-1, 2], limit["min"], BRIEF, "limit"))
        return panels.with_figures(charts, main.at, MAIN, "cursor")

    def _steadied(self, key: str, chart: Chart, is_held: bool) -> Chart:
        if (last := self.charts.get(key)) is None or (key == "sweep" and not is_held):
            return chart
        pairs = (last.x, chart.x), (last.y, chart.y)
        if is_held or all(old.holds(new) and old.length <= _SLACK * new.length for old, new in pairs):
            return replace(chart, x=last.x, y=last.y)
        return chart

    def alpha_near(self, key: str, x: float, y: float, angles: Polar | None) -> float:
        """The angle on the main polar, or among other `angles` of it, that is drawn nearest to a place on a chart."""
        chart, polar, (_, across, up) = self.charts[key], self.traces[-1].polar, panels.POLAR_PLOTS[key]
        if angles:
            polar = polar.take(np.isin(polar["alpha"], angles["alpha"]))
        rise = (polar[up] - y) / chart.y.length
        distances = np.min([np.hypot((polar[column] - x) / chart.x.length, rise) for column in across], axis=0)
        return float(polar["alpha"][distances.argmin()])


def _usual_alpha(state: State, polar: Polar) -> float:
    """That of the point that was last followed, or of the middle of its band."""
    point = state.draft.table["point"][state.point]
    if lifts := lifts_of(point):
        return polar.alpha_at(sum(lifts) / len(lifts))
    measured = state.verdict.middles[state.point :] if state.verdict else []
    return point.get("alpha", measured[0]["alpha"] if measured else 0.0)


def _point_marks(verdict: Verdict, flow: OperatingPoint) -> Iterator[Mark]:
    """The section's figures at the brief's points. One in another flow is off the curve, so it is pale and numbered."""
    points = verdict.points
    numbers, cd, cl = (points[name].to_numpy() for name in ("point", "cd", "cl"))
    for index, middle in enumerate(verdict.middles):
        own, is_elsewhere = numbers == index + 1, flow_of(verdict.middles, index) != flow
        yield Dots(cd[own], cl[own], BRIEF, "point elsewhere" if is_elsewhere else "point")
        if is_elsewhere:
            yield Text(middle["cd"], middle["cl"], str(index + 1), BRIEF)


def _sweep_chart(state: State) -> Chart:
    assert state.collection
    designs = state.collection.designs
    curve = designs.details["sweep"]
    chosen = curve.clear() if state.chosen is None else curve[state.chosen]
    chart = panels.sweep_chart(designs.swept or "", curve)
    return chart.plus(Dots(chosen["value"].to_numpy(), chosen.to_series(1).to_numpy(), BRIEF, "cursor"))


def _brief_marks(table: Table, drag: Axis) -> Iterator[Mark]:
    for index, point in enumerate(table["point"]):
        lifts = lifts_of(point)
        if not lifts:
            continue
        x, name, title = _LANES[index % len(_LANES)] * drag.end, f"lift {index}", f"Point {index + 1}"
        yield from (Line([x, drag.end], lift, BRIEF, "guide") for lift in lifts)
        middle = sum(lifts) / len(lifts)
        if len(lifts) > 1:
            yield Line(x, lifts, BRIEF, "band")
            for end, word in enumerate(("from", "to")):
                yield Handle(x, lifts[end], f"{name} {end}", f"{title}: CL {word} {lifts[end]:g}", BRIEF, "end")
        yield Handle(x, middle, name, f"{title}: CL {' to '.join(f'{lift:g}' for lift in lifts)}", BRIEF, "numbered")
        yield Text(x, middle, str(index + 1), "#fff", "numeral")


def _grip_marks(shape: Shape) -> Iterator[tuple[str, list[Mark]]]:
    """Each with its chart. Circles at the nose are too small to hold anywhere but in its zoom."""
    for number, (grip, (x, y, radius)) in enumerate(zip(GRIPS, shape.grips().tolist(), strict=True)):
        name, place = f"grip {number}", f"at {x:.0%} of the chord"
        if grip.part == "spine":
            yield "shape", [Handle(x, y, name, f"Spine {place}", MAIN)]
        else:
            handle = Handle(x, y + radius, name, f"Circle {place}", CIRCLE, "end")
            yield "shape" if grip.t else "nose", [Rings(x, y, radius, CIRCLE), handle]
