"""A table's values as people read them."""

from collections.abc import Mapping
from typing import Any

from airfoilgen.aero.point import FLOW_FIELDS, FlowField
from airfoilgen.files.safe_text import printable
from airfoilgen.spec.objective import OBJECTIVES, Objective
from airfoilgen.spec.quantities import QUANTITIES, Quantity

# Tables' columns that are neither a flow field, a quantity nor an objective. Any other has four decimals.
_OTHER_DECIMALS = {
    **dict.fromkeys(("best_glide", "alpha_stall"), 1),
    **dict.fromkeys(("weight", "share", "bucket_low", "bucket_high", "cl_best_glide", "cl_cd_min"), 2),
    **dict.fromkeys(("transition_upper", "transition_lower", "tripped_cl_max"), 2),
    **dict.fromkeys(("cd_min", "tripped_drag", "cd_uncertainty"), 5),
    **dict.fromkeys(("value", "margin", "estimate", "reference", "before", "after", "change"), 5),
}
_TABLES: tuple[Mapping[str, FlowField | Quantity | Objective], ...] = FLOW_FIELDS, QUANTITIES, OBJECTIVES
DECIMALS = {name: about.decimals for table in _TABLES for name, about in table.items()} | _OTHER_DECIMALS


def cell(column: str, value: Any) -> str:
    if value is None:
        return "not converged" if column.startswith("xfoil") else "-"
    if isinstance(value, bool):
        words = ("missed", "met") if column == "met" else ("no", "yes")
        return words[1] if value else words[0]
    if not isinstance(value, float):
        return f"{value:,}" if isinstance(value, int) and column != "shard" else printable(str(value), 1000)
    if column.endswith("error"):
        return f"{value:.1e}"
    if column.startswith("cd_at_"):
        column = "cd"
    return f"{value:z,.{DECIMALS.get(column.removeprefix('xfoil_').removeprefix('reference_'), 4)}f}"
