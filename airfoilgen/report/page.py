"""The report of a set of designs."""

from typing import Any

import numpy as np
import polars as pl
import torch

from airfoilgen.design.tables import checks_table
from airfoilgen.report import figures, plots
from airfoilgen.report.html import render
from airfoilgen.report.reference import best_real_section
from airfoilgen.spec.results import Result

_MOST_DETAILED = 8
_MOST_LISTED = 64


def _detail(designs: Result, row: int, others: dict[str, np.ndarray], reference: np.ndarray | None) -> dict[str, Any]:
    name, ordinates = designs.table["name"][row], designs.ordinates[row]
    own = {key: rows.filter(name=name).drop("name") for key, rows in designs.details.items() if "name" in rows}
    return {
        "name": name,
        "shape": figures.shape(ordinates, designs.csrep[row], others),
        "performance": figures.performance(ordinates, own.get("points", designs.table[row]), reference),
        "points": own["points"].drop("xtr_upper", "xtr_lower", "xfoil_converged", strict=False)
        if "points" in own
        else None,
        "checks": own.get("checks"),
    }


@torch.no_grad()
def render_report(result: Result) -> str:
    """If no design meets the request, the report is of the closest misses."""
    designs = result if len(result) or not result.missed else result.missed
    brief, others, reference, profile = designs.brief, {}, None, None
    if brief:
        name, seen = best_real_section(brief)
        others[name] = profile = seen.ordinates[0].numpy()
        checks = checks_table(pl.Series("name", [name]), seen, brief, brief.limits(), brief.geometry.max_reversals)
        reference = {"name": name, "figure": float(seen.figure[0]), "checks": checks.drop("name")}
    if designs.original is not None:
        others["original"] = designs.original
    listed = designs.table.head(_MOST_LISTED)
    return render(
        "designs.html",
        title=brief.name if brief else "Generated airfoils",
        objective=brief and brief.objective,
        result=result,
        designs=designs,
        listed=listed.drop("xfoil_converged", "raw", strict=False),
        gallery=plots.gallery(designs.ordinates[: len(listed)], listed["name"].to_list(), "")
        if len(listed) > 1
        else None,
        details=[_detail(designs, row, others, profile) for row in range(min(len(designs), _MOST_DETAILED))],
        reference=reference,
    )
