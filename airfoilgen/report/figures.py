"""The picture that is saved beside a sweep."""

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.figure import Figure

from airfoilgen.geometry.stations import selig_points
from airfoilgen.report.plots import legend

_MOST_OVERLAID = 5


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
