"""Work out what a table's columns mean, and what its header says."""

import re

import numpy as np
from numpy.typing import NDArray

from airfoilgen.files.fields import split_fields
from airfoilgen.files.refusal import Refusal
from airfoilgen.files.safe_text import printable
from airfoilgen.files.table import Table

_UNITS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_AXIS = re.compile(r"([xyz])(?:/c|c|_\w+|-\w+)?", re.IGNORECASE)
_SYMMETRY_FLAG = re.compile(r"\s*([01])\s+sym", re.IGNORECASE)
_NOT_A_NAME = re.compile(r"sep=.?|.*AIRFOIL FILE|[\d\s.]+(?:\.\d*)\s[\d\s.]+|\W*")
_NAME_LABEL = re.compile(r"^name\s*[,;:=\t]\s*", re.IGNORECASE)


def points_of(table: Table) -> tuple[NDArray[np.complex128], NDArray[np.intp]]:
    """The table's points as x + iy in the order of the file, and the line of each."""
    values, lines = table.values, table.lines
    axes = _column_axes(table.header[-1]) if table.header else []
    if len(axes) != values.shape[1]:
        axes = [""] * values.shape[1]
    columns = list(range(values.shape[1])) if values.shape[1] == 2 else _coordinate_columns(table, axes)
    if len(columns) == 2:
        x, y = columns[::-1] if axes[columns[1]] == "x" != axes[columns[0]] else columns
        return values[:, x] + 1j * values[:, y], lines

    # Printed tables set the two surfaces side by side, with shared stations or each with its own.
    if len(columns) in (3, 4):
        x, y, other_x, other_y = values.T[columns if len(columns) == 4 else [columns[0], columns[1], *columns[::2]]]
        if _runs_one_way(x) and _runs_one_way(other_x):
            return np.concatenate([x + 1j * y, other_x + 1j * other_y]), np.tile(lines, 2)
    raise Refusal(
        f"cannot tell which of {values.shape[1]} columns are x and y; head them x and y, or keep only those two "
        "(with decimal commas, separate columns by semicolons)",
        int(lines[0]),
    )


def name_of(table: Table) -> str:
    """The first line of the header that is not a column heading or a format's own marker; empty if there is none."""
    for line in table.header:
        name = printable(_NAME_LABEL.sub("", line.replace('"', "").strip(" \t,;#")))
        axes = _column_axes(line)
        if not (_NOT_A_NAME.fullmatch(name) or ("x" in axes and ("y" in axes or "z" in axes))):
            return name
    return ""


def is_symmetric(table: Table) -> bool:
    """Whether OpenVSP's flag says that the file lists only the upper surface of a symmetric section."""
    return any((flag := _SYMMETRY_FLAG.match(line)) and flag[1] == "1" for line in table.header)


def _column_axes(heading: str) -> list[str]:
    """For each word of a heading, the axis that it names, or an empty string."""
    heading = heading[:200]
    if "x" not in heading.lower():
        return []
    words = split_fields(_UNITS.sub(" ", heading).lstrip("#% "))
    axes = [axis[1].lower() if (axis := _AXIS.fullmatch(str(word))) else "" for word in words]
    # A data frame leaves the heading of its row numbers empty.
    return ["", *axes] if re.match(r'(?:"")?[,;\t]"?\w', heading) and len(axes) == 2 else axes


def _coordinate_columns(table: Table, axes: list[str]) -> list[int]:
    """Leave out constant columns, such as z = 0, row numbers, and whatever stands beside columns headed x and y."""
    values = table.values
    if values.shape[1] > 3 and (values == values.round()).all():
        # Decimal commas between commas: each number has been cut in two.
        return []
    spans = np.ptp(values, axis=0)
    columns = [int(i) for i in np.flatnonzero(spans > 1e-9 * spans.max())]
    named = [i for i in columns if axes[i]]
    if sorted(axes[i] for i in named) in (["x", "y"], ["x", "z"]):
        return named
    if len(columns) > 2 and not axes[columns[0]] and _counts_rows(values[:, columns[0]]):
        return columns[1:]
    return columns


def _counts_rows(column: NDArray[np.float64]) -> bool:
    """Whether a column counts from 0 or 1, perhaps once for each surface. Stations at every percent do not count."""
    breaks = int(np.count_nonzero(np.diff(column) != 1))
    return column[0] in (0, 1) and breaks <= 1 and (column[0], column[-1], breaks) != (0, 100, 0)


def _runs_one_way(x: NDArray[np.float64]) -> bool:
    """Whether x covers its range once. A cambered nose may step back a little."""
    return bool(np.abs(np.diff(x)).sum() < 1.05 * np.ptp(x))
