"""XFoil's figures as columns beside a surrogate's."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from airfoilgen.aero.point import OperatingPoint
from airfoilgen.aero.xfoil.cases import Case, run_cases
from airfoilgen.base.errors import InputError

MOST_CASES = 20_000
_FIGURES = ("cl", "cd", "cm", "cp_min")


def xfoil_columns(outlines: Sequence[np.ndarray], points: pl.DataFrame) -> pl.DataFrame:
    """One row for each outline, at the operating point in that row of `points`. Null if XFoil does not converge."""
    if len(outlines) > MOST_CASES:
        raise InputError(f"that is {len(outlines):,} XFoil runs; the limit is {MOST_CASES:,}")
    flows = map(OperatingPoint.from_row, points.iter_rows(named=True))
    results = run_cases([Case(outline, flow) for outline, flow in zip(outlines, flows, strict=True)])
    columns = {
        f"xfoil_{name}": pl.Series([r and getattr(r, name) for r in results], dtype=pl.Float64) for name in _FIGURES
    }
    return pl.DataFrame(columns).with_columns(xfoil_converged=pl.col("xfoil_cd").is_not_null())
