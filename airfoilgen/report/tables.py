"""A result's tables, as the report and the page read and show them."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

_MOST_COLUMNS = 10


def middles(numbers: ArrayLike) -> list[int]:
    """For each of a brief's points, the index of the middle of its band, given the number of each sample's point."""
    _, firsts, counts = np.unique(numbers, return_index=True, return_counts=True)
    return (firsts + counts // 2).tolist()


def label_of(designs: pl.DataFrame, row: int) -> str:
    """A design's name, and what tells it from the others."""
    about = designs.row(row, named=True)
    remark = f"{about['value']:g}" if "value" in about else about.get("station") or about.get("strength")
    return f"{about['name']}: {remark}" if remark else about["name"]


def narrowed(table: pl.DataFrame, keys: Sequence[str]) -> list[pl.DataFrame]:
    """The table in parts of like width, each of which starts with those of the `keys` that it has.

    Columns with no values are left out. XFoil's stay, since there that means a failure.
    """
    keys = [key for key in keys if key in table]
    others = [
        column.name
        for column in table.drop(keys)
        if column.null_count() < len(table) or column.name in ("xfoil_cl", "xfoil_cd")
    ]
    count = max(-(-len(others) // (_MOST_COLUMNS - len(keys))), 1)
    width = max(-(-len(others) // count), 1)
    return [table.select(*keys, *others[start : start + width]) for start in range(0, max(len(others), 1), width)]
