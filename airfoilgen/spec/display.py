"""A table's values as people read them."""

from typing import Any

from airfoilgen.files.safe_text import printable

_DECIMALS = {"cd": 5, "drag": 5, "alpha": 2, "confidence": 2, "te_angle": 1, "re": 0, "glide": 1, "sink": 1}
_DECIMALS |= {"n_crit": 1, "weight": 2, "stall_margin": 1, "cp_min": 2, "xtr_upper": 2, "xtr_lower": 2}
_DECIMALS |= {"mach": 2, "flap": 1, "hinge": 2, "hinge_y": 2, "alpha_stall": 1, "best_glide": 1, "cd_min": 5}
_DECIMALS |= dict.fromkeys(("cl_max", "cl_best_glide", "cl_cd_min", "bucket_low", "bucket_high"), 2)


def cell(column: str, value: Any) -> str:
    if value is None:
        return "not converged" if column.startswith("xfoil") else "-"
    if isinstance(value, bool):
        return ("met" if value else "missed") if column == "met" else "yes" if value else "no"
    if not isinstance(value, float):
        return f"{value:,}" if isinstance(value, int) and column != "shard" else printable(str(value), 1000)
    if column.endswith("error"):
        return f"{value:.1e}"
    if column in ("value", "before", "after", "change") or column.startswith("cd_at_"):
        return f"{value:z.5f}"
    return f"{value:z,.{_DECIMALS.get(column.removeprefix('xfoil_'), 4)}f}"
