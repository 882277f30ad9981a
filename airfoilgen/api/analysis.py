"""`analyze`: the geometry and performance of users' sections."""

from collections.abc import Sequence

import numpy as np
import polars as pl
import torch
from torch import Tensor

from airfoilgen.aero.kulfan import fit_kulfan, hidden_detail
from airfoilgen.aero.neuralfoil import neuralfoil
from airfoilgen.aero.point import FLOW_FIELDS, OperatingPoint
from airfoilgen.aero.xfoil.table import xfoil_columns
from airfoilgen.base.errors import InputError, check_within
from airfoilgen.files.sections import Sections, Sources
from airfoilgen.geometry.measures import describe

MOST_ROWS = 5_000_000
_MOST_ANGLES = 1_000
# Past stall NeuralFoil is still worth a look a little beyond its training, and its confidence says how much.
_ALPHA_SPAN = (FLOW_FIELDS["alpha"].span[0] - 8, FLOW_FIELDS["alpha"].span[1] + 7)
_UNSEEN = 4e-3
_BATCH = 2048
_RENAMED = {"thickness": "max_thickness", "camber": "max_camber"}


def parse_angles(alpha: float | str | Sequence[float]) -> list[float]:
    """A number, a list, or "start:stop[:step]" with both ends included and a step of 1."""
    try:
        if isinstance(alpha, str) and ":" in alpha:
            start, stop, step = (*map(float, alpha.split(":")), *[1.0] * (alpha.count(":") == 1))
            count = min(int((stop - start) / step + 1e-9) + 1, _MOST_ANGLES + 1) if (stop - start) / step >= 0 else 0
            angles = (start + step * np.arange(count)).round(10).tolist()
        else:
            angles = [float(angle) for angle in np.atleast_1d(alpha)]
    except (ValueError, TypeError, ZeroDivisionError, OverflowError):
        raise InputError(
            f"alpha is {alpha!r}; give degrees, such as 2.5, or a polar, such as -4:12 or -4:12:0.5"
        ) from None
    if not 1 <= len(angles) <= _MOST_ANGLES:
        raise InputError(f"alpha {'has no angles' if not angles else f'has over {_MOST_ANGLES:,} angles'}")
    return [check_within("alpha", angle, _ALPHA_SPAN, "NeuralFoil's") for angle in angles]


def _performance(ordinates: Tensor, alpha: Tensor, point: OperatingPoint) -> dict[str, np.ndarray]:
    """The figures of each profile at each of its angles (B, A), flat."""
    kulfan, rows, parts = fit_kulfan(ordinates), torch.arange(len(alpha)).repeat_interleave(alpha.shape[1]), []
    for section, angle in zip(rows.split(_BATCH), alpha.flatten().split(_BATCH), strict=True):
        aero = neuralfoil().from_features(kulfan[section], point.at(angle))
        parts.append(torch.stack([aero.cl, aero.cd, aero.cm, aero.confidence, aero.cp.amin((1, 2))]))
    return dict(zip(("cl", "cd", "cm", "confidence", "cp_min"), torch.cat(parts, 1).numpy(), strict=True))


@torch.no_grad()
def analyze_sections(
    sections: Sections, alpha: float | str | Sequence[float], re: float, n_crit: float, xtr: float, xfoil: bool
) -> pl.DataFrame:
    angles = np.array(parse_angles(alpha))
    spans = ("re", re, FLOW_FIELDS["re"].span), ("n_crit", n_crit, FLOW_FIELDS["n_crit"].span), ("xtr", xtr, (0, 1))
    re, n_crit, xtr = (check_within(name, value, span, "NeuralFoil's") for name, value, span in spans)
    if len(angles) * len(sections.read) > MOST_ROWS:
        raise InputError(
            f"that is {len(angles) * len(sections.read):,} sections times angles; the limit is {MOST_ROWS:,}"
        )

    ordinates, placed = sections.ordinates, sections.placed
    from_chord = torch.from_numpy(angles + placed.incidence[:, None]).float()
    performance = _performance(ordinates, from_chord, OperatingPoint(re, 0, n_crit, xtr, xtr))
    geometry = {_RENAMED.get(name, name): values.numpy() for name, values in describe(ordinates).items()}
    geometry |= {"te_gap": placed.te_gap, "incidence": placed.incidence}
    figures = pl.DataFrame(geometry)[np.arange(len(ordinates)).repeat(len(angles))]
    points = pl.DataFrame({"alpha": np.tile(angles, len(ordinates))}).with_columns(
        re=re, n_crit=n_crit, xtr_upper=xtr, xtr_lower=xtr
    )
    figures = figures.hstack(points.select("re", "alpha")).hstack(pl.DataFrame(performance))
    if xfoil:
        figures = figures.hstack(xfoil_columns([section.points for section in sections.read for _ in angles], points))

    # NeuralFoil answers for anything, so say when the question was not one it can answer.
    unseen = hidden_detail(ordinates).abs().amax((1, 2)).numpy()
    doubts = {
        f"NeuralFoil sees a smoothed shape, over {_UNSEEN:.1%} of the chord from this one": unseen > _UNSEEN,
        "the chord is turned beyond NeuralFoil's range of alpha from the file's x axis": (from_chord.abs() > 30)
        .any(1)
        .numpy(),
    }
    return sections.table(figures, len(angles), doubts)


def analyze(
    sources: Sources,
    *,
    re: float = 2e6,
    alpha: float | str | Sequence[float] = 0.0,
    n_crit: float = 9.0,
    xtr: float = 1.0,
    xfoil: bool = False,
) -> pl.DataFrame:
    """One row for each section and angle. A source that cannot be read has one row, with its `error`.

    Sources are files, folders, or names such as "naca2412". As in XFoil, `alpha` is in degrees from the file's x axis,
    and `re` is on the section's own chord. `xtr` forces transition on both surfaces.
    """
    return analyze_sections(Sections.of(sources), alpha, re, n_crit, xtr, xfoil)
