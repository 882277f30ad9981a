"""The picture that `analyze` draws."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from airfoilgen.geometry.stations import selig_points
from airfoilgen.report.plots import draw_polars, legend


def analysis(ordinates: np.ndarray, table: pl.DataFrame) -> Figure:
    """Sections and their polars, from the rows that `analyze` gives for them."""
    figure = Figure(figsize=(11, 6.5), layout="constrained")
    panels = figure.subplot_mosaic("SSS;ABC", height_ratios=(2, 3))
    for number, rows in enumerate(table.iter_slices(len(table) // len(ordinates))):
        panels["S"].plot(*selig_points(ordinates[number]).T, color=f"C{number}", label=rows["name"][0], linewidth=1.2)
        draw_polars([panels[key] for key in "ABC"], rows, f"C{number}")
    panels["S"].set(aspect="equal", adjustable="datalim")
    legend(panels["S"])
    figure.suptitle(
        f"Re {table['re'][0]:,.0f}, by NeuralFoil" + "; circles by XFoil" * ("xfoil_cl" in table), fontsize=11
    )
    return figure
