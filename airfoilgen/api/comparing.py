"""`compare`: users' sections side by side at equal lift."""

from typing import Any

import polars as pl
import torch
from torch import Tensor

from airfoilgen.aero.evaluator import PLAUSIBLE, Surrogate
from airfoilgen.aero.flows import Flows, Values, parse_values
from airfoilgen.aero.polars import FARTHEST_ALPHA, PolarFigures, alpha_at_lift, polar_figures
from airfoilgen.api.analysis import Analysis, Polars, series
from airfoilgen.api.evaluators import load_evaluator
from airfoilgen.base.errors import InputError
from airfoilgen.files.sections import Sections, Sources

USUAL_LIFTS = (0.2, 0.6, 1.0)
MOST_LIFTS = 20

_LIFT_SPAN = (-3, 4)
# From the chord, a quarter of a degree apart.
# A lift that the search leaves this far off is out of reach.
_LIFT_MISSED = 2e-3
_ANGLES = torch.linspace(-FARTHEST_ALPHA, FARTHEST_ALPHA, int(8 * FARTHEST_ALPHA) + 1)[:, None]


@torch.no_grad()
def comparison(analysis: Analysis, cl: Values | None = None) -> pl.DataFrame:
    """One row for each polar. Its own angles are used, so that the figures do not depend on those asked for."""
    lifts = list(dict.fromkeys(parse_values("cl", USUAL_LIFTS if cl is None else cl, _LIFT_SPAN)))
    if len(lifts) > MOST_LIFTS:
        raise InputError(f"cl has {len(lifts):,} values; the limit is {MOST_LIFTS}")
    parts = [_figures_of(polars, lifts) for polars in analysis.batches(len(_ANGLES))]
    confidence, *figures = torch.cat(parts, 1).numpy()
    names = [*PolarFigures._fields, *(f"cd_at_{lift:.12g}" for lift in lifts)]
    columns = series(analysis.flow_columns(1) | dict(zip(names, figures, strict=True)))
    unsure = f"the confidence is under {PLAUSIBLE} at stall or at the best glide, so those figures are guesses"
    doubts = analysis.shape_doubts(1) | {unsure: confidence < PLAUSIBLE}
    return analysis.sections.table([column.fill_nan(None) for column in columns], len(analysis.flows), doubts)


def _figures_of(polars: Polars, lifts: list[float]) -> Tensor:
    """(figures, polars): the lower confidence of those at stall and at the best glide, PolarFigures, and each drag."""
    aero = polars.from_chord(_ANGLES)
    figures = polar_figures(_ANGLES, aero.cl, aero.cd)
    at_best = aero.confidence.gather(0, (aero.cl - figures.cl_best_glide).abs().argmin(0, keepdim=True))[0]
    confidence = at_best.minimum(polars.from_chord(figures.alpha_stall).confidence)
    wanted = torch.tensor(lifts)[:, None].expand(-1, aero.cl.shape[1])
    lift, drag = (curve[:, None].expand(-1, *wanted.shape) for curve in (aero.cl, aero.cd))
    there = polars.from_chord(alpha_at_lift(lambda a: polars.from_chord(a).cl, _ANGLES[:, None], lift, drag, wanted))
    drags = there.cd.where((there.cl - wanted).abs() < _LIFT_MISSED, torch.nan)
    figures = figures._replace(alpha_stall=figures.alpha_stall - polars.incidence)
    return torch.stack([confidence, *figures, *drags])


def compare(
    sources: Sources,
    *,
    cl: Values | None = None,
    tripped: bool = False,
    evaluator: str | Surrogate | None = None,
    **flow: Any,
) -> pl.DataFrame:
    """One row for each section and flow: its stall, best glide, least drag and drag bucket, and its drag at each `cl`.

    The other arguments are those of `analyze`, without `alpha`.
    """
    if "alpha" in flow:
        raise InputError("sections are compared at equal lift, over their whole polars; give cl, not alpha")
    flows = Flows.parse(flow, tripped)
    return comparison(Analysis(Sections.for_caller(sources), flows, load_evaluator(evaluator)), cl)
