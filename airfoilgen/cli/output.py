"""What commands print, and their exit statuses."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from airfoilgen.files.safe_text import printable

if TYPE_CHECKING:
    import polars as pl

FAILED, BAD_INPUT, NOT_MET = 1, 2, 3
_DECIMALS = {"cd": 5, "xfoil_cd": 5, "drag": 5, "xfoil_drag": 5, "alpha": 2, "confidence": 2, "te_angle": 1, "re": 0}


def note(message: str) -> None:
    print(printable(message, 2000), file=sys.stderr)


def complain(message: str, status: int) -> int:
    note(f"{'not met' if status == NOT_MET else 'error'}: {message}")
    return status


def _cell(column: str, value: Any) -> str:
    if value is None:
        return "not converged" if column.startswith("xfoil") else "-"
    if isinstance(value, float):
        return f"{value:.1e}" if column.endswith("error") else f"{value:z.{_DECIMALS.get(column, 4)}f}"
    return f"{value:,}" if type(value) is int and column != "shard" else printable(str(value), 200)


def show_table(table: "pl.DataFrame", columns: Sequence[str] = (), most: int | None = None) -> None:
    """Print those of the columns that the table has. Lines are never wrapped or cut, so they can be piped."""
    from rich.console import Console
    from rich.table import Column, Table

    shown = table.select(name for name in columns or table.columns if name in table.columns).slice(0, most)
    headings = (Column(name, justify="right" if kind.is_numeric() else "left") for name, kind in shown.schema.items())
    grid = Table(*headings, box=None, pad_edge=False)
    for row in shown.iter_rows():
        grid.add_row(*map(_cell, shown.columns, row))
    Console(markup=False, emoji=False, highlight=False, width=10_000).print(grid)
    if len(shown) < len(table):
        print(f"... and {len(table) - len(shown):,} more")
