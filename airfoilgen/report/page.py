"""The report of a set of designs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import torch
from markupsafe import Markup

from airfoilgen.aero.flows import describe_flow
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.design.tables import checks_table
from airfoilgen.report import panels
from airfoilgen.report.charts import Chart
from airfoilgen.report.curves import figures_at, polar_of
from airfoilgen.report.html import render
from airfoilgen.report.panels import Outline, Trace
from airfoilgen.report.reference import best_real_section
from airfoilgen.report.tables import label_of, middles, narrowed
from airfoilgen.spec.assessment import Candidate
from airfoilgen.spec.results import Result

_MOST_LISTED = 128
Reference = tuple[str, Candidate] | None


class Plots(NamedTuple):
    charts: Mapping[str, Chart]
    # A label, a colour and a kind of mark for each entry.
    legend: list[tuple[str, str, str]]


def _points_of(designs: Result, row: int) -> pl.DataFrame:
    """A design's operating points. A request has one, which is in the main table."""
    if "points" not in designs.details:
        return designs.table[row].with_columns(point=1)
    return designs.details["points"].filter(name=designs.table["name"][row]).drop("name")


def _trace(designs: Result, ordinates: np.ndarray, flow: OperatingPoint, lifts: pl.Series, *style: str) -> Trace:
    polar = polar_of(designs.evaluator, ordinates, flow, lifts.to_list())
    return Trace(polar, figures_at(designs.evaluator, ordinates, flow, flow.alpha), *style)


def _reference_trace(designs: Result, theirs: Candidate, points: pl.DataFrame, index: int, *style: str) -> Trace:
    """The reference at one of a design's points, with its own alpha and flap."""
    flow = OperatingPoint.from_row(points.row(index, named=True))
    flow = replace(flow, alpha=float(theirs.alpha[0, index]), flap=float(theirs.flap[0, index]))
    return _trace(designs, theirs.ordinates[0].numpy(), flow, points["cl"], *style)


def _design_plots(designs: Result, row: int, reference: Reference) -> Plots:
    """A polar in the flow of each of the brief's points."""
    ordinates, points, traces, legend = designs.ordinates[row], _points_of(designs, row), [], []
    by_number = {points["point"][index]: index for index in middles(points["point"])}
    for number, index in by_number.items():
        colour, flow = panels.colour(number - 1), OperatingPoint.from_row(points.row(index, named=True))
        if reference:
            traces.append(_reference_trace(designs, reference[1], points, index, colour, "reference"))
        traces.append(_trace(designs, ordinates, flow, points["cl"], colour, "main"))
        legend.append((f"point {number}: CL {points['cl'][index]:z.2f}, {describe_flow(flow)}", colour, "line"))
    charts = panels.polar_charts(traces, points["cd"].to_list())
    for number in by_number:
        own = points.filter(point=number)
        charts = panels.with_figures(charts, panels.figures_of(own), panels.colour(number - 1), "point")
    if "xfoil_cl" in points:
        charts = panels.with_figures(charts, panels.figures_of(points, "xfoil_"), panels.XFOIL, "xfoil")
        legend.append(("XFoil", panels.XFOIL, "ring"))
    outlines = [*_reference_outline(reference), Outline(ordinates, panels.MAIN, "main")]
    return Plots(panels.shape_charts(outlines, designs.csrep[row]) | charts, legend)


def _reference_outline(reference: Reference) -> list[Outline]:
    return [Outline(reference[1].ordinates[0].numpy(), panels.REFERENCE)] if reference else []


def _overlay(designs: Result, reference: Reference) -> Plots:
    """The designs over each other, each in the flow of its first point. Of many, an even choice is shown."""
    outlines, traces, legend = _reference_outline(reference), [], []
    first = _points_of(designs, 0)
    if reference:
        traces.append(_reference_trace(designs, reference[1], first, middles(first["point"])[0], panels.REFERENCE))
        legend.append((reference[0], panels.REFERENCE, "line"))
    for row, colour in panels.overlaid(min(len(designs), _MOST_LISTED)).items():
        points = _points_of(designs, row)
        flow = OperatingPoint.from_row(points.row(middles(points["point"])[0], named=True))
        outlines.append(Outline(designs.ordinates[row], colour))
        traces.append(_trace(designs, designs.ordinates[row], flow, points["cl"], colour))
        legend.append((label_of(designs.table, row), colour, "line"))
    return Plots(panels.shape_charts(outlines) | panels.polar_charts(traces), legend)


def _detail(designs: Result, row: int, reference: Reference, height: float) -> dict[str, Any]:
    checks, points = designs.details.get("checks"), _points_of(designs, row).drop("xfoil_converged", strict=False)
    return {
        "label": label_of(designs.table, row),
        "thumbnail": Markup(panels.thumbnail(designs.ordinates[row], panels.MAIN, height)),
        "plots": _design_plots(designs, row, reference),
        "points": narrowed(points, ("point", "cl")) if "points" in designs.details else [],
        "checks": None if checks is None else checks.filter(name=designs.table["name"][row]).drop("name"),
    }


@torch.no_grad()
def render_report(result: Result) -> str:
    """If no design meets the request, the report is of the closest misses."""
    designs = result if len(result) or not result.missed else result.missed
    brief, compiled, reference, real = designs.brief, designs.compiled, designs.reference, None
    if compiled and not reference:
        best = best_real_section(compiled.spec, torch.from_numpy(designs.ordinates[0]), designs.evaluator)
        if best:
            reference, checks = (
                (best.name, best.assessment.candidate),
                checks_table([best.name], compiled, best.assessment),
            )
            real = {"figure": float(best.assessment.figure[0]), "checks": checks.drop("name")}
    listed, height = designs.table.head(_MOST_LISTED), panels.tallest(designs.ordinates)
    return render(
        "designs.html",
        title=brief.name if brief else "Generated airfoils",
        objective=brief and brief.objective,
        order=panels.PLOTS,
        result=result,
        designs=designs,
        listed=narrowed(listed.drop("xfoil_converged", "raw", strict=False), ("name", "station", "value")),
        curve=panels.sweep_chart(result.swept, designs.details["sweep"]) if result.swept and len(designs) else None,
        overlay=_overlay(designs, reference) if len(listed) > 1 else None,
        details=[_detail(designs, row, reference, height) for row in range(len(listed))],
        reference=reference and reference[0],
        real=real,
    )
