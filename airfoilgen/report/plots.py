"""Pictures of shapes and of a model's scores. They use no pyplot, so no display and no global state."""

import io
from collections.abc import Sequence

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from airfoilgen.geometry.envelope import circles
from airfoilgen.geometry.stations import selig_points
from airfoilgen.spec.grid import CD_EDGES, CL_EDGES, STEPS

INK, ACCENT, FAINT = "#1f4e79", "#c0392b", "#dbe7f3"


def image(figure: Figure, format: str = "png") -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=format, dpi=110)
    return buffer.getvalue()


def draw_profile(axes: Axes, ordinates: np.ndarray, colour: str = INK, fill: str = FAINT) -> None:
    axes.fill(*selig_points(ordinates).T, facecolor=fill, edgecolor=colour, linewidth=1)
    axes.set_aspect("equal")
    axes.set_axis_off()


def draw_sweep(axes: Axes, ordinates: np.ndarray, csrep: np.ndarray) -> None:
    """A profile with its spine and some of its circles."""
    draw_profile(axes, ordinates)
    axes.set(adjustable="datalim")
    axes.margins(0.02)
    swept = circles(torch.from_numpy(csrep)[None], np.linspace(0, 1, 101) ** 0.7)[0]
    for x, y, radius in swept[:-1:4].tolist():
        axes.add_patch(Circle((x, y), radius, fill=False, edgecolor=INK, linewidth=0.35))
    axes.plot(*swept[:, :2].T, color=INK, linewidth=0.8, label="spine")


def sweeps(ordinates: np.ndarray, csrep: np.ndarray) -> Figure:
    figure = Figure(figsize=(7, 2.1 * len(ordinates)), layout="constrained")
    for axes, *shape in zip(figure.subplots(len(ordinates), squeeze=False)[:, 0], ordinates, csrep, strict=True):
        draw_sweep(axes, *shape)
    return figure


def gallery(
    ordinates: np.ndarray, captions: Sequence[str], title: str, columns: int = 4, truths: np.ndarray | None = None
) -> Figure:
    """Profiles in a grid at one scale, over their originals if `truths` has them."""
    rows, low, high = -(-len(ordinates) // columns), ordinates.min() - 0.01, ordinates.max() + 0.01
    figure = Figure(figsize=(2.7 * columns, rows * (2.5 * (high - low) + 0.3) + 0.45), layout="constrained")
    figure.suptitle(title, fontsize=11, parse_math=False)
    for number, (profile, caption) in enumerate(zip(ordinates, captions, strict=True)):
        axes = figure.add_subplot(rows, columns, number + 1, xlim=(-0.02, 1.02), ylim=(low, high))
        if truths is not None:
            draw_profile(axes, truths[number], ACCENT, "none")
        draw_profile(axes, profile, fill=FAINT if truths is None else "none")
        axes.set_title(caption, fontsize=8, pad=2, parse_math=False)
    return figure


def performance_captions(values: np.ndarray) -> list[str]:
    """For rows of CL, CD, CM and thickness."""
    return [f"CL {cl:z.3f}   CD {cd:.5f}   t {thickness:.1%}" for cl, cd, _, thickness in values]


def class_scatter(values: np.ndarray, accuracy: np.ndarray) -> Figure:
    """Raw samples (class, sample, 4) by lift and drag, coloured by the class asked for, with each class's accuracy."""
    figure = Figure(figsize=(7.5, 6), layout="constrained")
    axes = figure.add_subplot(
        xlabel="CL", ylabel="CD", xticks=CL_EDGES, yticks=CD_EDGES, xlim=(-0.1, 1.35), ylim=(0.0034, 0.0116)
    )
    for number, samples in enumerate(values):
        lift, drag = divmod(number, STEPS)
        axes.scatter(samples[:, 0], samples[:, 1], s=3, linewidths=0, color=f"C{(lift + 2 * drag) % STEPS}")
        centre = CL_EDGES[lift : lift + 2].mean(), CD_EDGES[drag : drag + 2].mean()
        axes.annotate(
            f"{accuracy[number]:.1%}",
            centre,
            ha="center",
            va="center",
            bbox={"fc": "white", "ec": "none", "alpha": 0.8},
        )
    axes.grid(color="0.3", linewidth=0.5)
    axes.set_title("Raw samples at Re 2e6 and alpha 0, and the share in each class asked for", fontsize=11)
    return figure


def legend(axes: Axes) -> None:
    """Labels may be users' names, which must not be read as formulas."""
    for text in axes.legend(
        axes.lines, [str(line.get_label()) for line in axes.lines], fontsize=8, frameon=False
    ).get_texts():
        text.set_parse_math(False)
