"""The picture that `analyze` draws: sections, and their polars side by side."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from airfoilgen.aero.flows import Flows
from airfoilgen.files.safe_text import printable
from airfoilgen.files.sections import Sections
from airfoilgen.geometry.stations import selig_points

_DASHES, _MARKERS = ("-", "--", ":", "-."), "so^D"
MOST_SECTIONS = _COLOURS = 10
MOST_POLARS = _COLOURS * len(_DASHES)
# The bucket's panel shows drag up to this many times the least of the polar that has most.
_DRAG_SHOWN = 2.5
_LONGEST_LABEL = 40

_PANELS = {
    "bucket": ("cd", "cl"),
    "lift": ("alpha", "cl"),
    "glide": ("cl", "glide"),
    "moment": ("alpha", "cm"),
    "upper": ("transition_upper", "cl"),
    "lower": ("transition_lower", "cl"),
}
_AXIS_LABELS = {
    "alpha": "alpha, degrees",
    "glide": "L/D",
    "transition_upper": "upper transition, x/c",
    "transition_lower": "lower transition, x/c",
}


def analysis(sections: Sections, flows: Flows, table: pl.DataFrame, evaluator: str) -> Figure:
    """`table` has the rows that `analyze` gives for the sections that were read."""
    figure = Figure(figsize=(14, 10 + len(table) / len(flows.angles) / 14), layout="constrained")
    layout = [["shapes"] * 3, ["bucket", "lift", "glide"], ["upper", "lower", "moment"]]
    panels = figure.subplot_mosaic(layout, height_ratios=(2, 3, 3))  # type: ignore[arg-type]
    names, styles = _distinct_names(sections), _styles(len(sections.read), len(flows))
    for number, ordinates in enumerate(sections.placed.ordinates):
        colour, _ = styles[number * len(flows)]
        panels["shapes"].plot(*selig_points(ordinates).T, color=colour, linewidth=1.2)
    panels["shapes"].set(aspect="equal", adjustable="datalim")

    table = table.with_columns(glide=pl.col("cl") / pl.col("cd"))
    if "xfoil_cl" in table:
        table = table.with_columns(xfoil_alpha="alpha", xfoil_glide=pl.col("xfoil_cl") / pl.col("xfoil_cd"))
    polars, lines, labels = list(table.iter_slices(len(flows.angles))), [], []
    for number, (rows, style) in enumerate(zip(polars, styles, strict=True)):
        section, flow = divmod(number, len(flows))
        drawn = [_draw(panels[key], rows.sort("alpha"), *columns, *style) for key, columns in _PANELS.items()]
        lines.append(drawn[0])
        labels.append(", ".join(filter(None, (names[section], flows.describe(flow, flows.varied)))))
    panels["bucket"].set_xlim(0, _DRAG_SHOWN * max(rows["cd"].to_numpy().min() for rows in polars))
    for key in ("upper", "lower"):
        panels[key].set_xlim(-0.02, 1.02)

    # Labels may be users' names, which must not be read as formulas.
    legend = figure.legend(lines, labels, loc="outside lower center", ncols=3, handlelength=3, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    shared = flows.describe(0, [name for name in flows.notable if name not in flows.varied])
    title = [shared, f"lines by {evaluator}", "circles by XFoil" if "xfoil_cl" in table else ""]
    figure.suptitle("; ".join(filter(None, title)), fontsize=11)
    return figure


def _draw(axes: Axes, rows: pl.DataFrame, across: str, up: str, colour: str, dash: int) -> Line2D:
    (line,) = axes.plot(rows[across], rows[up], (_DASHES if len(rows) > 1 else _MARKERS)[dash], color=colour, lw=1.2)
    if f"xfoil_{across}" in rows:
        axes.plot(rows[f"xfoil_{across}"], rows[f"xfoil_{up}"], "o", color=colour, ms=4, mfc="none")
    axes.set(xlabel=_AXIS_LABELS.get(across, across.upper()), ylabel=_AXIS_LABELS.get(up, up.upper()))
    axes.grid(True, alpha=0.3)
    return line


def _styles(sections: int, flows: int) -> list[tuple[str, int]]:
    """A colour and a dash for each polar, no two alike: by section and by flow, where there are dashes enough."""
    polars = np.arange(sections * flows)
    if sections > 1 and flows <= len(_DASHES):
        colours, dashes = np.divmod(polars, flows)
    else:
        dashes, colours = np.divmod(polars, _COLOURS)
    return [(f"C{colour}", int(dash)) for colour, dash in zip(colours, dashes, strict=True)]


def _distinct_names(sections: Sections) -> Sequence[str]:
    """Sections of one name go by their files."""
    names = [printable(section.name, _LONGEST_LABEL) for section in sections.read]
    counts = Counter(names)
    return [
        name if counts[name] == 1 else printable(section.source, 1000)
        for name, section in zip(names, sections.read, strict=True)
    ]
