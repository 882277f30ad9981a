"""The report of a set of designs."""

from typing import Any

import torch

from airfoilgen.design.tables import checks_table
from airfoilgen.report import figures, plots
from airfoilgen.report.html import render
from airfoilgen.report.reference import best_real_section
from airfoilgen.spec.assessment import Candidate
from airfoilgen.spec.results import Result

_MOST_DETAILED = 8
_MOST_LISTED = 64


def _detail(designs: Result, row: int, reference: tuple[str, Candidate] | None) -> dict[str, Any]:
    name, ordinates = designs.table["name"][row], designs.ordinates[row]
    own = {key: rows.filter(name=name).drop("name") for key, rows in designs.details.items() if "name" in rows}
    others = {reference[0]: reference[1].ordinates[0].numpy()} if reference else {}
    points = own.get("points", designs.table[row])
    return {
        "name": name,
        "shape": figures.shape(ordinates, designs.csrep[row], others),
        "performance": figures.performance(designs.evaluator, ordinates, points, reference and reference[1]),
        "points": points.drop("xfoil_converged", strict=False) if "points" in own else None,
        "checks": own.get("checks"),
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
        details=[_detail(designs, row, reference) for row in range(min(len(designs), _MOST_DETAILED))],
        reference=reference and reference[0],
        real=real,
    )
