"""Work out which of a table's columns make the outline. What the headings say outranks what the numbers suggest."""

import numpy as np
from numpy.typing import NDArray

from airfoilgen.files.headings import Heading, column_headings
from airfoilgen.files.refusal import Refusal
from airfoilgen.files.table import Table

Floats = NDArray[np.float64]
Points = NDArray[np.complex128]

# As shares of the outline's size: how far from its plane a point may lie, and a span that is none at all.
_OFF_PLANE, _CONSTANT = 1e-3, 1e-9
# A chord lies along an axis if it is within this slope of it: about 15 degrees.
_ALONG = 0.27
# A table of thickness has a row for the nose if it starts under this share of its greatest.
_BLUNTEST_NOSE = 0.1


def points_of(table: Table, notes: list[str]) -> tuple[Points, NDArray[np.intp]]:
    """The table's points as x + iy in the order of the file, and the line of each. Adds to `notes` what it assumed."""
    headings = column_headings(table)
    curves = _as_headed(table.values, headings, notes) or _from_numbers(table.values, headings, notes)
    if not curves:
        raise Refusal(_ambiguity(table.values, headings), int(table.lines[0]))
    return np.concatenate(curves), np.tile(table.lines, len(curves))


def _as_headed(values: Floats, headings: list[Heading], notes: list[str]) -> list[Points]:
    """The outline or its two surfaces, if the headings say which columns hold them."""
    x = next((heading for heading in headings if heading.meaning in ("x", "x upper")), None)
    if x is None:
        return []
    # Of the same columns in two units, those in the unit of the first x are taken.
    chosen = {}
    for meaning in {heading.meaning for heading in headings} - {""}:
        same = [i for i, heading in enumerate(headings) if heading.meaning == meaning]
        if len(same) > 1:
            same = [i for i in same if headings[i].unit == x.unit]
        if len(same) != 1:
            return []
        chosen[meaning] = same[0]
    column = {meaning: values[:, i] for meaning, i in chosen.items()}
    if x.unit == "c":
        column |= {meaning: column[meaning] / 100 for meaning, i in chosen.items() if "%" in headings[i].unit}

    stations = column[x.meaning]
    if not _runs_one_way(stations) or column.keys() in ({"x", "y"}, {"x", "z"}):
        # Beside x alone, yc is y over the chord.
        across = [column[meaning] for meaning in ("y", "z", "camber") if meaning in column]
        return [stations + 1j * across[0]] if len(across) == 1 and np.ptp(stations) and np.ptp(across[0]) else []
    if {"upper", "lower"} <= column.keys():
        return [column.get(f"x {side}", stations) + 1j * column[side] for side in ("upper", "lower")]
    half = column["thickness"] / 2 if "thickness" in column else column.get("half thickness")
    if half is not None and ("camber" in column or len(headings) == 2):
        notes.append("the thickness was laid off at right angles to the camber line, as NACA does")
        return _clothed(stations + 1j * column.get("camber", np.zeros(len(values))), half)
    return []


def _clothed(camber_line: Points, half_thickness: Floats) -> list[Points]:
    if half_thickness[camber_line.real.argmin()] > _BLUNTEST_NOSE * half_thickness.max():
        raise Refusal("the thickness is not 0 at the first station; add or correct the row for the nose")
    length = np.append(0, np.abs(np.diff(camber_line)).cumsum())
    # A row may be repeated.
    length, first, each = np.unique(length, return_index=True, return_inverse=True)
    tangent = np.gradient(camber_line[first], length)[each]
    offset = 1j * half_thickness * tangent / np.abs(tangent)
    return [camber_line + offset, camber_line - offset]


def _from_numbers(values: Floats, headings: list[Heading], notes: list[str]) -> list[Points]:
    if values.shape[1] == 2:
        return [values[:, 0] + 1j * values[:, 1]]
    if values.shape[1] > 3 and (values == values.round()).all():
        # Decimal commas between commas: each number has been cut in two.
        return []
    kept = _coordinate_columns(values, headings)
    columns = values.T[kept]
    if len(kept) == 2:
        return [_chord_along_x(columns[0] + 1j * columns[1], notes)]
    if any(headings[i].meaning in ("camber", "thickness") for i in kept):
        return []

    # Printed tables set the two surfaces side by side, with shared stations or each with its own.
    if len(kept) in (3, 4):
        x, y, other_x, other_y = columns if len(kept) == 4 else columns[[0, 1, 0, 2]]
        if _runs_one_way(x) and _runs_one_way(other_x):
            return [x + 1j * y, other_x + 1j * other_y]
    return _in_their_plane(columns.T, notes) if len(kept) == 3 else []


def _coordinate_columns(values: Floats, headings: list[Heading]) -> list[int]:
    """Leave out group and row numbers, and a coordinate that is constant but for noise."""
    spans = np.ptp(values, axis=0)
    kept = [int(i) for i in np.flatnonzero(spans > _CONSTANT * spans.max())]
    axes = [i for i in kept if headings[i].meaning in ("x", "y", "z")]
    if len(axes) > 1 and sum(heading.meaning in ("x", "y", "z") for heading in headings) == 3:
        kept = sorted(axes, key=lambda i: headings[i].meaning)
    while len(kept) > 2 and not headings[kept[0]].meaning and _is_numbering(values[:, kept[0]]):
        del kept[0]
    if len(kept) > 2 and _is_group(values[:, kept[-1]]):
        del kept[-1]
    # A lower surface beside stations may be as flat as a plane's noise.
    if len(kept) == 3 and not _runs_one_way(values[:, kept[spans[kept].argmax()]]):
        kept = [i for i in kept if spans[i] > _OFF_PLANE * spans[kept].max()]
    return kept


def _is_numbering(column: Floats) -> bool:
    """Whether a column counts from 0 or 1, perhaps once for each surface. Stations at every percent do not count."""
    breaks = int(np.count_nonzero(np.diff(column) != 1))
    counts_rows = column[0] in (0, 1) and breaks <= 1 and (column[0], column[-1], breaks) != (0, 100, 0)
    return counts_rows or _is_group(column)


def _is_group(column: Floats) -> bool:
    """Whether a column is a whole number that changes only for another surface, or for the base."""
    return bool((column == column.round()).all() and 0 < np.count_nonzero(np.diff(column)) <= 2)


def _chord_along_x(points: Points, notes: list[str]) -> Points:
    """A CAD program's chord may lie along any axis. The plane's other axis is up."""
    end = points[np.abs(points - points.mean()).argmax()]
    chord = points[np.abs(points - end).argmax()] - end
    if abs(chord.real) > _ALONG * abs(chord.imag):
        return points
    notes.append("the chord lies along the later of the plane's two axes, so that was taken for x")
    return points.imag + 1j * points.real


def _in_their_plane(points: Floats, notes: list[str]) -> list[Points]:
    """Points (n, 3) in an oblique plane. x follows the axis that they spread most along, and y the next."""
    normal = np.linalg.svd(points - points.mean(0), full_matrices=False).Vh[-1]
    spans = np.ptp(points, axis=0)
    if np.ptp(points @ normal) > _OFF_PLANE * spans.max():
        return []
    chordwise = int(spans.argmax())
    upward = min({0, 1, 2} - {chordwise}, key=lambda axis: abs(normal[axis]))
    x = np.eye(3)[chordwise] - normal[chordwise] * normal
    x /= np.linalg.norm(x)
    y = np.cross(normal, x)
    notes.append(f"the points lie in an oblique plane; {'xyz'[chordwise]} was taken as aft and {'xyz'[upward]} as up")
    return [points @ x + 1j * np.sign(y[upward]) * (points @ y)]


def _runs_one_way(x: Floats) -> bool:
    """Whether x covers its range once. A cambered nose may step back a little."""
    return bool(np.abs(np.diff(x)).sum() < 1.05 * np.ptp(x))


def _ambiguity(values: Floats, headings: list[Heading]) -> str:
    meanings = [heading.meaning for heading in headings]
    if "camber" in meanings or "thickness" in meanings:
        return "a table of camber and thickness needs both, headed so, beside stations that pass along the chord once"
    if meanings.count("x") > 1:
        return "several columns are headed x, with no units to tell them apart; keep one x and one y"
    if {"x", "y", "z"} <= set(meanings):
        return "the points x, y, z do not lie in one plane; export one flat section"
    return (
        f"cannot tell which of {values.shape[1]} columns are x and y; head them x and y, or keep only those two "
        "(with decimal commas, separate columns by semicolons)"
    )
