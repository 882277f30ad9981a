"""XFoil's figures as columns beside NeuralFoil's."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from airfoilgen.aero.xfoil import Case, run_xfoil
from airfoilgen.base.errors import InputError

MOST_CASES = 20_000
_FIGURES = ("cl", "cd", "cm")


def xfoil_columns(outlines: Sequence[np.ndarray], points: pl.DataFrame) -> pl.DataFrame:
    """One row for each outline, at the operating point in that row of `points`. Null if XFoil does not converge."""
    if len(outlines) > MOST_CASES:
        raise InputError(f"that is {len(outlines):,} XFoil runs; the limit is {MOST_CASES:,}")
    flows = points.select(pl.selectors.by_name("re", "alpha", "n_crit", "xtr_upper", "xtr_lower", require_all=False))
    results = run_xfoil([Case(outline, **flow) for outline, flow in zip(outlines, flows.to_dicts(), strict=True)])
    columns = {
        f"xfoil_{name}": pl.Series([r and getattr(r, name) for r in results], dtype=pl.Float64) for name in _FIGURES
    }
    return pl.DataFrame(columns).with_columns(xfoil_converged=pl.col("xfoil_cd").is_not_null())
