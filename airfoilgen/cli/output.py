"""What commands print, and their exit statuses."""

import sys
from collections.abc import Sequence

lazy import polars as pl

from airfoilgen.files.safe_text import csv_text, printable
lazy from airfoilgen.files.writers import FORMATS
lazy from airfoilgen.spec.display import cell

FAILED, BAD_INPUT, NOT_MET = 1, 2, 3
# A long table is printed so many rows at a time, and is never held as text.
_ROWS_AT_ONCE = 10_000


def note(message: str) -> None:
    print(printable(message, 2000), file=sys.stderr)


def note_unit_chord(formats: Sequence[str], chord: float) -> None:
    """CAD programs take the default chord of 1 as 1 mm, and show a speck."""
    scaled = [format for format in dict.fromkeys(formats) if FORMATS[format].scaled]
    if scaled and chord == 1:
        note(f"note: the {' and '.join(scaled)} files have a chord of 1 mm; --chord MM gives their true size")


def complain(message: str, status: int) -> int:
    note(f"{'not met' if status == NOT_MET else 'error'}: {message}")
    return status


def print_csv(table: pl.DataFrame) -> None:
    for number, rows in enumerate(table.iter_slices(_ROWS_AT_ONCE)):
        print(csv_text(rows, heading=number == 0), end="")


def print_json(table: pl.DataFrame) -> None:
    """An object a line. A row with an `error` has only that and its `file`, and the others have no such key."""
    figures, failure = (
        pl.struct(pl.exclude("error")).struct.json_encode(),
        pl.struct("file", "error").struct.json_encode(),
    )
    line = pl.when(pl.col("error").is_null()).then(figures).otherwise(failure)
    for number, rows in enumerate(table.iter_slices(_ROWS_AT_ONCE)):
        print(",\n" if number else "[\n", rows.select(line.str.join(",\n")).item(), sep="", end="")
    print("\n]")


def show_table(table: pl.DataFrame, columns: Sequence[str] = (), most: int | None = None) -> None:
    """Print those of the columns that the table has. Lines are never wrapped or cut, so they can be piped."""
    shown = table.select(name for name in columns or table.columns if name in table.columns).slice(0, most)
    # Laid out by hand: Rich's tables take seconds over the thousands of rows that `analyze` can print.
    aligned = []
    for column in shown:
        cells = [column.name, *(cell(column.name, value) for value in column.to_list())]
        width, align = max(map(len, cells)), str.rjust if column.dtype.is_numeric() else str.ljust
        aligned.append([align(text, width) for text in cells])
    print("\n".join("  ".join(row).rstrip() for row in zip(*aligned, strict=True)))
    if len(shown) < len(table):
        print(f"... and {len(table) - len(shown):,} more")
