"""The plots of sections, which the report and the page share."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
import torch

from airfoilgen.aero.evaluator import PLAUSIBLE
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.aero.pressure import pressure_curve
from airfoilgen.geometry.envelope import circles
from airfoilgen.geometry.flap import deflected
from airfoilgen.geometry.stations import STATIONS, selig_points
from airfoilgen.geometry.usable import convexity
from airfoilgen.report.charts import Axis, Chart, Dots, Line, Mark, Rings, Text, signed
from airfoilgen.report.curves import Polar

MAIN, REFERENCE, XFOIL, FAILED = "#1f4e79", "#9aa3ad", "#111827", "#c0392b"
_PALETTE = ("#2f8fdd", "#d6457f", "#2a9d5c", "#9b59b6", "#d9a00d", "#0f9aa8", "#8c6d31", "#7a8b12", "#5b5fc7")

PLOTS = ("shape", "nose", "tail", "polar", "lift", "moment", "pressure", "glide", "transition", "curvature")
# Each plot of a polar: its title, the columns that run across, and the column that runs up.
POLAR_PLOTS = {
    "polar": ("Drag polar", ("cd",), "cl"),
    "lift": ("Lift", ("alpha",), "cl"),
    "moment": ("Moment", ("alpha",), "cm"),
    "glide": ("Glide", ("cl",), "glide"),
    "transition": ("Transition", ("transition_upper", "transition_lower"), "cl"),
}
_LABELS = {"alpha": "\N{GREEK SMALL LETTER ALPHA}", "glide": "L/D", "transition_upper": "x/c"}
# The drag polar runs to this many times the least drag or, if a point lies beyond that, to at most that many.
_DRAG_SHOWN, _MOST_DRAG_SHOWN = 3.2, 8.0
# In chords: the least height of the section's plot, and the least width of a zoom.
_LEAST_HEIGHT, _LEAST_ZOOM = 0.26, 0.05
_SAME_PRESSURE = 0.02
_SPINE = np.linspace(0, 1, 65) ** 0.7
# The last stations are too close to show curvature well.
_BENT = slice(0, -4)


class Outline(NamedTuple):
    ordinates: np.ndarray
    colour: str
    # "main" for the section that a plot is about, which is drawn last and most strongly.
    kind: str = ""


class Trace(NamedTuple):
    """A section in one flow: its polar, and the one row of figures whose pressure is shown."""

    polar: Polar
    at: Polar
    colour: str
    kind: str = ""


def colour(number: int) -> str:
    return _PALETTE[number % len(_PALETTE)]


def overlaid(count: int) -> dict[int, str]:
    """Which of so many designs are laid over each other, evenly chosen, and the colour of each."""
    rows = np.unique(np.linspace(0, count - 1, min(count, len(_PALETTE))).round().astype(int))
    return dict(zip(rows.tolist(), _PALETTE, strict=False))


def shape_charts(outlines: Sequence[Outline], csrep: np.ndarray | None = None) -> dict[str, Chart]:
    """The whole section with the spine of a CS-Rep, its nose, its tail and its curvature."""
    every = np.stack([outline.ordinates for outline in outlines])
    loops = zip(outlines, selig_points(every), strict=True)
    lines = [Line(loop[:, 0], loop[:, 1], outline.colour, f"outline {outline.kind}") for outline, loop in loops]
    middle, half = (every.max() + every.min()) / 2, max(np.ptp(every) / 2 + 0.025, _LEAST_HEIGHT / 2)
    across = Axis("", -0.02, 1.02, intervals=11)
    whole = Chart("Section", across, Axis.around("", middle - half, middle + half, intervals=4), lines, True)
    if csrep is not None:
        x, y, radius = circles(torch.from_numpy(csrep)[None], _SPINE)[0].numpy().T
        whole = whole.plus(Line(x, y, MAIN, "spine"), Rings(x[::3], y[::3], radius[::3], MAIN, "swept"))

    bends = []
    for outline, both in zip(outlines, convexity(torch.from_numpy(every)).numpy()[..., _BENT], strict=True):
        for bend, side in zip(both, ("", "lower"), strict=True):
            bends.append(Line(STATIONS[1:-1][_BENT], bend, outline.colour, f"{outline.kind} {side}"))
    return {
        "shape": whole,
        "nose": _zoom("Nose", lines, every[..., STATIONS < _LEAST_ZOOM / 2], is_tail=False),
        "tail": _zoom("Tail", lines, every[..., STATIONS > 1 - _LEAST_ZOOM / 2], is_tail=True),
        "curvature": Chart("Curvature", Axis("x/c", 0, 1), Axis("c/r", -2, 4), bends),
    }


def _zoom(title: str, lines: Sequence[Line], near: np.ndarray, is_tail: bool) -> Chart:
    """A square round the ordinates that are `near` the nose or the tail."""
    half = Axis.around("", 0, max(1.1 * np.abs(near).max(), _LEAST_ZOOM / 2)).end
    start = 1 - 1.75 * half if is_tail else -0.25 * half
    return Chart(title, Axis("", start, start + 2 * half, intervals=4), Axis("", -half, half, intervals=0), lines, True)


def with_flap(chart: Chart, ordinates: np.ndarray, flow: OperatingPoint) -> Chart:
    """The section's plot with its flap deflected too, if it is."""
    if not flow.flap:
        return chart
    points = deflected(ordinates, float(flow.flap), float(flow.hinge), float(flow.hinge_y))
    return chart.plus(Line(points[:, 0], points[:, 1], MAIN, "flapped"))


def tallest(ordinates: np.ndarray) -> float:
    """The greatest height of any profile (B, 2, N)."""
    return float(np.ptp(ordinates, axis=(1, 2)).max(initial=0))


def thumbnail(ordinates: np.ndarray, colour: str, height: float) -> str:
    """An outline for a list. Those of one list share the `height` of the tallest."""
    middle = (ordinates.max() + ordinates.min()) / 2
    points = " ".join(f"{x:.3f},{middle - y:.4f}" for x, y in selig_points(ordinates)[::2].tolist())
    box = f"-0.01 {-height / 2 - 0.01:.3f} 1.02 {height + 0.02:.3f}"
    return (
        f'<svg class="thumbnail" viewBox="{box}" color="{colour}" aria-hidden="true"><polygon points="{points}"/></svg>'
    )


def polar_charts(traces: Sequence[Trace], drags: Sequence[float] = (), lifts: Sequence[float] = ()) -> dict[str, Chart]:
    """POLAR_PLOTS and the pressure. Their axes reach beyond the `drags` and the `lifts`."""
    axes = {}
    for name in ("alpha", "cm", "glide"):
        axes[name] = Axis.around(_LABELS.get(name, name.upper()), *(trace.polar[name] for trace in traces))
    axes["cl"] = Axis.around("CL", *(1.04 * trace.polar["cl"] for trace in traces), 1.04 * np.array(lifts))
    least = max(float(trace.polar["cd"].min()) for trace in traces)
    axes["cd"] = Axis.around(
        "CD", 0, _DRAG_SHOWN * least, np.minimum(1.25 * np.array(drags), _MOST_DRAG_SHOWN * least), intervals=5
    )
    axes["transition_upper"] = Axis("x/c", 0, 1)

    charts = {}
    for key, (title, across, up) in POLAR_PLOTS.items():
        marks = [line for trace in traces for line in _lines(trace, across, up)]
        charts[key] = Chart(title, axes[across[0]], axes[up], marks)
    return charts | {"pressure": _pressure_chart(traces)}


def _lines(trace: Trace, across: Sequence[str], up: str) -> list[Line]:
    """Where the evaluator only guesses, the line is faint. The main one has its drag's uncertainty round it."""
    polar, lines = trace.polar, []
    is_guess = polar["confidence"] < PLAUSIBLE
    for column, side in zip(across, ("", "lower"), strict=False):
        x, y = polar[column], polar[up]
        if column == "cd" and trace.kind == "main" and (doubt := polar["cd_uncertainty"]).any():
            rows = polar.attached()
            edges = np.concatenate([(x - doubt)[rows], (x + doubt)[rows][::-1]])
            lines.append(Line(edges, np.concatenate([y[rows], y[rows][::-1]]), trace.colour, "doubt"))
        if is_guess.any():
            lines.append(Line(x, y, trace.colour, "guess"))
        lines.append(Line(x, np.where(is_guess, np.nan, y), trace.colour, f"{trace.kind} {side}"))
    return lines


def _pressure_chart(traces: Sequence[Trace]) -> Chart:
    curves = [pressure_curve(trace.at["cp"][0]) for trace in traces]
    marks: list[Mark] = []
    for trace, (x, cp) in zip(traces, curves, strict=True):
        marks.append(Line(x, cp, trace.colour, trace.kind))
        if trace.kind == "main":
            marks += _peak(x[cp.argmin()], cp.min(), trace)
    span = Axis.around("Cp", 1.0, -0.5, *(1.1 * trace.at["cp_min"] for trace in traces))
    return Chart("Pressure", Axis("x/c", -0.02, 1), Axis("Cp", span.end, span.start), marks)


def _peak(x: float, on_curve: float, trace: Trace) -> list[Mark]:
    """The lowest pressure. A narrow peak, as over a hinge, lies between the curve's points, so it gets a level line."""
    lowest = float(trace.at["cp_min"][0])
    mark = (
        Dots(x, lowest, trace.colour)
        if lowest > on_curve - _SAME_PRESSURE
        else Line([0, 1], lowest, trace.colour, "guess")
    )
    return [mark, Text(x, lowest, signed(f"{lowest:z.2f}"), trace.colour)]


def with_figures(
    charts: Mapping[str, Chart], figures: Polar, colour: str, kind: str, text: str = ""
) -> dict[str, Chart]:
    """The charts with a dot, or else the `text`, for each row of figures on every plot of a polar."""
    marked = dict(charts)
    for key, (_, across, up) in POLAR_PLOTS.items():
        for column in across:
            x, y = figures[column], figures[up]
            marked[key] = marked[key].plus(Text(x, y, text, colour, kind) if text else Dots(x, y, colour, kind))
    return marked


def with_pressure(charts: Mapping[str, Chart], cp: np.ndarray, colour: str, kind: str) -> dict[str, Chart]:
    """The charts with a dot for each of both surfaces' pressures (2, S)."""
    return {**charts, "pressure": charts["pressure"].plus(Dots(*pressure_curve(cp), colour, kind))}


def figures_of(points: pl.DataFrame, prefix: str = "") -> Polar:
    """The rows of a result's table, or with a `prefix` such as "xfoil_" another's. What it lacks is NaN."""
    columns = {}
    for name in ("alpha", "cl", "cd", "cm", "transition_upper", "transition_lower"):
        # XFoil keeps the angle of a request.
        column = prefix + name if prefix + name in points or name != "alpha" else name
        columns[name] = points[column].to_numpy() if column in points else np.full(len(points), np.nan)
    return Polar(columns | {"glide": columns["cl"] / columns["cd"]})


def sweep_chart(key: str, curve: pl.DataFrame) -> Chart:
    """A sweep's objective against its value."""
    values, objective = curve["value"].to_numpy(), curve.to_series(1)
    axes = Axis.around(key, values, intervals=4), Axis.around(objective.name, objective.to_numpy(), intervals=5)
    marks = Line(values, objective.to_numpy(), MAIN), Dots(values, objective.to_numpy(), MAIN)
    return Chart("Sweep", *axes, marks)
