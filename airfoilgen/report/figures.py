"""The report's pictures."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
import torch
from matplotlib.figure import Figure

from airfoilgen.aero.kulfan import fit_kulfan
from airfoilgen.aero.neuralfoil import neuralfoil
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.aero.pressure import SPEED_STATIONS
from airfoilgen.geometry.measures import curvature
from airfoilgen.geometry.stations import STATIONS, selig_points
from airfoilgen.report.plots import ACCENT, INK, draw_polars, draw_sweep, legend

_ANGLES = torch.arange(-6, 18.1, 0.25)
_FLOW = ("re", "n_crit", "xtr_upper", "xtr_lower")
_OTHERS = ("0.45", ACCENT)


def shape(ordinates: np.ndarray, csrep: np.ndarray, others: Mapping[str, np.ndarray]) -> Figure:
    """A design with its spine and swept circles, over the sections it is compared with, and its curvature."""
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=(3, 2))
    draw_sweep(above, ordinates, csrep)
    for (name, other), colour in zip(others.items(), _OTHERS, strict=False):
        above.plot(*selig_points(other).T, "--", color=colour, linewidth=1, label=name)
    legend(above)
    # Signed so that a convex surface is positive on either side. The last stations are too close to show it well.
    for bend, name, colour in zip(
        curvature(torch.from_numpy(ordinates)) * torch.tensor([[-1], [1]]),
        ("upper", "lower"),
        (INK, ACCENT),
        strict=True,
    ):
        below.plot(STATIONS[1:-5], bend[:-4], color=colour, label=name, linewidth=1.2)
    legend(below)
    below.set(xlabel="x over chord", ylabel="curvature", ylim=(-3, 5))
    below.grid(alpha=0.3)
    return figure


def _flow(row: Mapping[str, float]) -> OperatingPoint:
    return OperatingPoint(**{name: row[name] for name in _FLOW if name in row})


def performance(ordinates: np.ndarray, points: pl.DataFrame, reference: np.ndarray | None) -> Figure:
    """Polars in each point's flow, with the points marked, and the pressure at each."""
    figure = Figure(figsize=(10, 7), layout="constrained")
    panels = figure.subplot_mosaic("AB;CP")
    polars, kulfan = [panels[key] for key in "ABC"], fit_kulfan(torch.from_numpy(ordinates))
    others: Sequence[tuple[torch.Tensor, str]] = (
        [] if reference is None else [(fit_kulfan(torch.from_numpy(reference)), ":")]
    )
    for number, point in enumerate(points.iter_slices(1)):
        row, colour = point.row(0, named=True), f"C{number}"
        for weights, style in [(kulfan, "-"), *others]:
            aero = neuralfoil().from_features(weights, _flow(row).at(_ANGLES))
            draw_polars(
                polars,
                pl.DataFrame({"alpha": _ANGLES.numpy(), **{n: getattr(aero, n).numpy() for n in ("cl", "cd", "cm")}}),
                colour,
                style,
            )
        draw_polars(polars, point, colour)
        upper, lower = neuralfoil().from_features(kulfan, _flow(row).at(row["alpha"])).cp
        label = f"Re {row['re']:,.0f}, CL {row['cl']:z.2f}"
        panels["P"].plot(
            np.r_[SPEED_STATIONS[::-1], np.nan, SPEED_STATIONS],
            np.r_[upper.flip(0), np.nan, lower],
            color=colour,
            label=label,
            linewidth=1.2,
        )
    panels["A"].set_xlim(0, 2.2 * points["cd"].to_numpy().max())
    panels["P"].set(xlabel="x over chord", ylabel="Cp", yinverted=True)
    panels["P"].grid(alpha=0.3)
    legend(panels["P"])
    return figure
