"""A brief's designs as tables: one row for each design, for each of its points, and for each requirement."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl
import torch
from torch import Tensor

from airfoilgen.design.confirmation import xfoil_figures
from airfoilgen.design.search import Finished, Search
from airfoilgen.geometry.measures import describe, reversals
from airfoilgen.spec.assessment import Assessment, assess
from airfoilgen.spec.brief import Brief, Limit
from airfoilgen.spec.requirements import describe_bounds
from airfoilgen.spec.results import Result


def _frame(columns: Mapping[str, Tensor]) -> pl.DataFrame:
    return pl.DataFrame({name: values.flatten().numpy() for name, values in columns.items()}).fill_nan(None)


def _each(names: pl.Series, rows: pl.DataFrame) -> pl.DataFrame:
    return names.to_frame().join(rows, how="cross", maintain_order="left_right")


def checks_table(
    names: pl.Series, seen: Assessment, brief: Brief, limits: Sequence[Limit], most_reversals: int
) -> pl.DataFrame:
    asymmetry, turns = (
        seen.ordinates.sum(1).abs().amax(1, keepdim=True),
        reversals(seen.ordinates).amax(1, keepdim=True),
    )
    wanted = [
        *((k.subject, describe_bounds(k.low, k.high)) for k in limits),
        ("max_reversals", f"at most {most_reversals}"),
    ]
    values, met = [seen.values(limits), turns], [seen.misses(limits) == 0, turns <= most_reversals]
    if brief.geometry.symmetric:
        wanted, values, met = [*wanted, ("asymmetry", "0")], [*values, asymmetry], [*met, asymmetry < 1e-5]
    rows = _each(names, pl.DataFrame(wanted, ["requirement", "wanted"], orient="row"))
    return rows.hstack(_frame({"value": torch.cat(values, 1), "met": torch.cat(met, 1)}))


def brief_designs(search: Search, finished: Finished, rows: Sequence[int], xfoil: bool) -> Result:
    brief, seen = search.brief, finished.assessment.take(rows)
    summary: dict[str, Tensor] = {brief.objective: seen.figure}
    points = dict(seen.points)
    if xfoil:
        figures = xfoil_figures(seen, brief)
        summary[f"xfoil_{brief.objective}"] = brief.figure(figures["cl"], figures["cd"])
        points |= {f"xfoil_{name}": values for name, values in figures.items()}
        points["xfoil_converged"] = figures["cd"].isfinite()
    summary |= {
        "confidence": seen.points["confidence"].amin(1),
        **describe(seen.ordinates),
        "met": finished.met[list(rows)],
    }
    designs = Result.named(_frame(summary), seen.ordinates.numpy(), finished.csrep[list(rows)].numpy())
    names, flows = (
        designs.table["name"],
        [{"point": i, "weight": p.weight, **p.flow} for i, p in enumerate(brief.point, 1)],
    )
    details = {
        "points": _each(names, pl.DataFrame(flows)).hstack(_frame(points)),
        "checks": checks_table(names, seen, brief, search.limits, search.most_reversals),
    }
    return replace(designs, details=details, brief=brief)


def with_changes(designs: Result, original: Tensor, search: Search) -> Result:
    """Add how the best design differs from the section it started from."""
    brief, limits = search.brief, search.brief.limits()
    seen = assess(original[None], brief)
    before = {brief.objective: seen.figure, **describe(seen.ordinates)}
    rows = [(name, float(values[0]), designs.table[name][0]) for name, values in before.items()]
    for i in range(len(brief.point)):
        rows += [
            (f"point {i + 1} {name}", float(seen.points[name][0, i]), designs.details["points"][name][i])
            for name in ("alpha", "cl", "cd", "cm")
        ]
    changes = pl.DataFrame(rows, ["quantity", "before", "after"], orient="row").with_columns(
        change=pl.col("after") - pl.col("before")
    )
    designs = replace(designs, details={**designs.details, "changes": changes}, original=original.numpy())
    missed = [str(limit) for limit, miss in zip(limits, seen.misses(limits)[0], strict=True) if miss]
    verdict = f"missed {'; '.join(missed)}" if missed else "met every limit"
    moved = abs(designs.ordinates[0] - original.numpy()).max()
    gain = f"{brief.objective} by {rows[0][2] / rows[0][1] - 1:+.1%}"
    return designs.noting(f"The original {verdict}. The surfaces moved by up to {moved:.2%} of the chord, and {gain}.")
