"""The report's pictures."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl
import torch
from matplotlib import colormaps
from matplotlib.figure import Figure
from torch import Tensor

from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.aero.flows import describe_flow
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.aero.pressure import pressure_curve
from airfoilgen.geometry.stations import STATIONS, selig_points
from airfoilgen.geometry.usable import convexity
from airfoilgen.report.plots import ACCENT, INK, draw_polars, draw_sweep, legend
from airfoilgen.spec.assessment import Candidate

_ANGLES = torch.arange(-6, 18.1, 0.25)
_MOST_OVERLAID = 5
_OTHERS = ("0.45", ACCENT)


def shape(ordinates: np.ndarray, csrep: np.ndarray, others: Mapping[str, np.ndarray]) -> Figure:
    """A design with its spine and swept circles, over the sections it is compared with, and its curvature."""
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=(3, 2))
    draw_sweep(above, ordinates, csrep)
    for (name, other), colour in zip(others.items(), _OTHERS, strict=False):
        above.plot(*selig_points(other).T, "--", color=colour, linewidth=1, label=name)
    legend(above)
    # The last stations are too close to show it well.
    for bend, name, colour in zip(
        convexity(torch.from_numpy(ordinates)),
        ("upper", "lower"),
        (INK, ACCENT),
        strict=True,
    ):
        below.plot(STATIONS[1:-5], bend[:-4], color=colour, label=name, linewidth=1.2)
    legend(below)
    for other, colour in zip(others.values(), _OTHERS, strict=False):
        bends = convexity(torch.from_numpy(other))
        below.plot(STATIONS[1:-5], bends[:, :-4].T, "--", color=colour, linewidth=0.8)
    below.set(xlabel="x over chord", ylabel="curvature", ylim=(-3, 5))
    below.grid(alpha=0.3)
    return figure


def _polar(evaluator: Surrogate, ordinates: Tensor, point: OperatingPoint, side: float) -> pl.DataFrame:
    aero = evaluator(ordinates, point.at(side * _ANGLES))
    figures = {name: getattr(aero, name).numpy() for name in ("cl", "cd", "cm")}
    return pl.DataFrame({"alpha": side * _ANGLES.numpy(), **figures})


def performance(
    evaluator: Surrogate, ordinates: np.ndarray, points: pl.DataFrame, reference: Candidate | None
) -> Figure:
    """Polars in each point's flow, with the points marked, and the pressure at each. The reference's are dotted."""
    figure = Figure(figsize=(10, 7), layout="constrained")
    panels = figure.subplot_mosaic("AB;CP")
    polars, profile = [panels[key] for key in "ABC"], torch.from_numpy(ordinates)
    for number, point in enumerate(points.iter_slices(1)):
        row, colour = point.row(0, named=True), f"C{number}"
        flow, side = OperatingPoint.from_row(row), -1 if row["cl"] < 0 else 1
        draw_polars(polars, _polar(evaluator, profile, flow, side), colour)
        draw_polars(polars, point, colour)
        label = f"CL {row['cl']:z.2f}, {describe_flow(flow)}"
        panels["P"].plot(*pressure_curve(evaluator(profile, flow).cp.numpy()), color=colour, label=label, linewidth=1.2)
        if reference:
            theirs = replace(flow, alpha=float(reference.alpha[0, number]), flap=float(reference.flap[0, number]))
            draw_polars(polars, _polar(evaluator, reference.ordinates[0], theirs, side), colour, ":")
            pressure = pressure_curve(evaluator(reference.ordinates[0], theirs).cp.numpy())
            panels["P"].plot(*pressure, ":", color=colour, linewidth=0.9, label="_reference")
    panels["A"].set_xlim(0, 2.2 * points["cd"].to_numpy().max())
    panels["P"].set(xlabel="x over chord", ylabel="Cp", yinverted=True)
    panels["P"].grid(alpha=0.3)
    panels["P"].legend(fontsize=8, frameon=False)
    return figure


def trade_off(key: str, curve: pl.DataFrame, ordinates: np.ndarray) -> Figure:
    """A sweep's objective against its value, and a few of its sections in the colours of their values."""
    figure = Figure(figsize=(9, 6.5), layout="constrained")
    above, below = figure.subplots(2, height_ratios=(3, 2))
    values, objective = curve["value"], curve.to_series(1)
    colours = colormaps["viridis"](np.linspace(0, 0.9, len(curve)))
    above.plot(values, objective, color="0.6", linewidth=1, zorder=1)
    above.scatter(values, objective, s=18, c=colours, zorder=2)
    above.set_xlabel(key, parse_math=False)
    above.set_ylabel(objective.name)
    above.grid(alpha=0.3)
    for row in sorted(set(np.linspace(0, len(curve) - 1, _MOST_OVERLAID).round().astype(int).tolist())):
        below.plot(*selig_points(ordinates[row]).T, color=colours[row], linewidth=1, label=f"{values[row]:.4g}")
    below.set(aspect="equal", adjustable="datalim", xlabel="x over chord")
    legend(below)
    return figure
