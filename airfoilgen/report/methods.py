"""Pictures that set the paper's methods side by side, in the manner of its Figs 12 to 14."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from airfoilgen.geometry.stations import STATIONS, selig_points
from airfoilgen.report.plots import ACCENT, INK, draw_profile
from airfoilgen.spec.grid import CD_EDGES, CL_EDGES, STEPS

# The five classes of Table 6.
DIAGONAL = slice(None, None, STEPS + 1)
_FIRST_SHOWN = 3
_MOST_SCATTERED = 256
_PROFILE_FRAME = {"xlim": (-0.02, 1.02), "ylim": (-0.17, 0.25)}
# Half the width and half the height of the close-up of a crossing, in chords.
_CLOSE_UP = (0.04, 0.012)


class Exhibit(NamedTuple):
    """One method's raw samples. None is picked for its looks."""

    # The first profiles that were asked for nothing, and by fault the first of them all that has it.
    first: np.ndarray
    first_flawed: dict[str, np.ndarray]
    # In each class of the diagonal: the first profile, and every sample's CL and CD, and whether it is a valid hit.
    first_in_class: np.ndarray
    values: np.ndarray
    hit: np.ndarray


def _draw_flaw(whole: Axes, close_up: Axes, first_flawed: Mapping[str, np.ndarray]) -> None:
    close_up.set_axis_off()
    if not first_flawed:
        whole.set_axis_off()
        whole.text(0.5, 0.04, "No sample has a fault", ha="center", fontsize=9)
        return
    fault, profile = next(iter(first_flawed.items()))
    draw_profile(whole, profile, ACCENT)
    whole.set_title(f"First fault: {fault}", fontsize=9)
    depth = (profile[0] - profile[1])[1:-1]
    if depth.min() <= 0:
        station = 1 + depth.argmin()
        x, y, (across, up) = STATIONS[station], profile[:, station].mean(), _CLOSE_UP
        upper, lower = np.split(selig_points(profile), [len(STATIONS)])
        close_up.plot(*upper.T, color=ACCENT, linewidth=0.8)
        close_up.plot(*lower.T, color=INK, linewidth=0.8)
        close_up.set(xlim=(x - across, x + across), ylim=(y - up, y + up))
        close_up.set_title(f"Upper in red, {-depth.min():.0e} below the lower", fontsize=9)


def shapes(exhibits: Mapping[str, Exhibit]) -> Figure:
    """Fig. 12."""
    figure = Figure(figsize=(13, 1.4 * len(exhibits)), layout="constrained")
    rows = figure.subplots(len(exhibits), _FIRST_SHOWN + 2, squeeze=False, subplot_kw=_PROFILE_FRAME)
    for (*firsts, whole, close_up), (name, exhibit) in zip(rows, exhibits.items(), strict=True):
        for axes, profile in zip(firsts, exhibit.first, strict=False):
            draw_profile(axes, profile)
        firsts[0].set_title(name, fontsize=10, loc="left", fontweight="bold")
        _draw_flaw(whole, close_up, exhibit.first_flawed)
    return figure


def distributions(exhibits: Mapping[str, Exhibit]) -> Figure:
    """Fig. 13."""
    columns = 3
    rows = -(-len(exhibits) // columns)
    figure = Figure(figsize=(4 * columns, 3.4 * rows), layout="constrained")
    figure.suptitle("Samples in the colour of the class asked for. A cross is outside it, or not valid.", fontsize=11)
    for number, (name, exhibit) in enumerate(exhibits.items(), 1):
        axes = figure.add_subplot(rows, columns, number, xlabel="CL", ylabel="CD", title=name)
        axes.set(xlim=(-0.3, 1.6), ylim=(0.003, 0.014))
        for step in range(STEPS):
            corner, size = (CL_EDGES[step], CD_EDGES[step]), (np.diff(CL_EDGES)[step], np.diff(CD_EDGES)[step])
            axes.add_patch(Rectangle(corner, *size, fill=False, edgecolor=f"C{step}"))
            values, hit = exhibit.values[step, :_MOST_SCATTERED, :2], exhibit.hit[step, :_MOST_SCATTERED]
            axes.scatter(values[hit, 0], values[hit, 1], s=4, linewidths=0, color=f"C{step}")
            axes.scatter(values[~hit, 0], values[~hit, 1], s=10, linewidths=0.6, marker="x", color=f"C{step}")
    return figure


def performance(exhibits: Mapping[str, Exhibit]) -> Figure:
    """Fig. 14."""
    figure = Figure(figsize=(2.3 * (len(exhibits) + 1), 1.3 * STEPS), layout="constrained")
    figure.suptitle("The first sample for each class. A red one is outside it, or not valid.", fontsize=11)
    for step, (target, *row) in enumerate(figure.subplots(STEPS, len(exhibits) + 1, subplot_kw=_PROFILE_FRAME)):
        ranges = f"CL {CL_EDGES[step]:g} to {CL_EDGES[step + 1]:g}\nCD {CD_EDGES[step]:g} to {CD_EDGES[step + 1]:g}"
        target.text(0, 0, ranges, fontsize=10)
        target.set_axis_off()
        for axes, (name, exhibit) in zip(row, exhibits.items(), strict=True):
            draw_profile(axes, exhibit.first_in_class[step], INK if exhibit.hit[step, 0] else ACCENT)
            cl, cd = exhibit.values[step, 0, :2]
            heading = f"{name}\n" if step == 0 else ""
            axes.set_title(f"{heading}CL {cl:z.3f}   CD {cd:.5f}", fontsize=9)
    return figure
