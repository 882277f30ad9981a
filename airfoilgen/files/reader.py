"""The one way in for a section: a coordinate file, a NACA designation, the name of a database section, or an array.

A file's text passes through `table` (which lines are points), `headings` and `columns` (which numbers are x and y),
`topology` (their order round the outline) and `checks` (whether that is an airfoil).
"""

import os
import re
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from airfoilgen.base.decoding import decode
from airfoilgen.base.errors import InputError
from airfoilgen.files.checks import check_loop
from airfoilgen.files.columns import points_of
from airfoilgen.files.headings import is_symmetric, name_of
from airfoilgen.files.library import database_path, database_paths, plain_name, section_files, similar_names
from airfoilgen.files.refusal import Refusal
from airfoilgen.files.safe_text import printable
from airfoilgen.files.table import INFINITE, LINE_LIMIT, find_table
from airfoilgen.files.topology import Indices, Points, second_outline, selig_loop, stray_point
from airfoilgen.geometry.naca import from_designation

__all__ = ["SIZE_LIMIT", "Section", "Source", "database_paths", "read_section", "read_sections", "section_files"]

SIZE_LIMIT = 1_000_000
"""Bytes. Room for some 20,000 points at full precision, where real files have a few hundred."""

_DESIGNATION = re.compile(r"naca([0-9]+)")

Source = str | Path | ArrayLike


@dataclass(frozen=True, eq=False)
class Section:
    name: str
    """From the file's header, or else its stem. One printable line, but otherwise anything: escape it for output."""
    source: str
    """The path or name that was asked for, or an array's label."""
    points: NDArray[np.float64]
    """(n, 2), from the upper trailing edge round the nose, in the file's own axes and units."""
    notes: tuple[str, ...] = ()
    """What was mended or looks doubtful, to be shown to the user."""


def read_section(source: Source, array_label: str = "array") -> Section:
    """Read a file or, if there is none of that name, a designation such as `naca2412` or a name such as `clarky`.

    An array holds points (n, 2), in any order and frame that a file may have.
    """
    label = label_of(source, array_label)
    try:
        return _read(Path(source), label) if isinstance(source, str | os.PathLike) else _from_array(source, label)
    except Refusal as refusal:
        raise _refused(label, refusal) from None
    except OSError as error:
        raise InputError(f"{printable(label, 1000)}: cannot be read: {error.strerror}") from None


def named_section(name: str) -> Section:
    """A NACA designation or a section of the database. No other file is ever read, whatever the name."""
    try:
        return _look_up(name, "no such NACA designation or database section")
    except Refusal as refusal:
        raise _refused(name, refusal) from None


def section_from(content: bytes, file_name: str) -> Section:
    """A coordinate file that is not on this disk, such as an upload."""
    try:
        return _from_content(content, Path(file_name).stem, file_name)
    except Refusal as refusal:
        raise _refused(file_name, refusal) from None


def _refused(label: str, refusal: Refusal) -> InputError:
    where = f", line {refusal.line}" if refusal.line else ""
    return InputError(f"{printable(label, 1000)}{where}: {refusal.cause}")


def read_sections(sources: Iterable[Source]) -> list[Section | InputError]:
    """Read each source. One that cannot be read gives its error, and does not stop the rest."""
    results: list[Section | InputError] = []
    for number, source in enumerate(sources, 1):
        try:
            results.append(read_section(source, f"array {number}"))
        except InputError as error:
            results.append(error)
    return results


def label_of(source: Source, array_label: str) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else array_label


def _from_array(source: ArrayLike, label: str) -> Section:
    try:
        values = np.asarray(source, dtype=np.float64)
    except (TypeError, ValueError):
        raise Refusal("not a path, a name or an array of numbers") from None
    if values.ndim != 2 or values.shape[1] != 2 or not 0 < len(values) <= LINE_LIMIT:
        raise Refusal(f"the shape is {values.shape}; give points as (n, 2), with n up to {LINE_LIMIT:,}")
    usable = np.abs(values) < INFINITE
    if not usable.all():
        raise Refusal("a coordinate is NaN or infinite", int(usable.all(axis=1).argmin()) + 1)
    notes: list[str] = []
    points = _outline(values[:, 0] + 1j * values[:, 1], np.arange(1, len(values) + 1), False, notes)
    return Section(label, label, points, tuple(notes))


def _read(path: Path, label: str) -> Section:
    try:
        mode = path.stat().st_mode
    except (FileNotFoundError, ValueError):
        return _look_up(label, "no such file, NACA designation or database section")
    if stat.S_ISDIR(mode):
        return _look_up(label, "this is a folder; name the files in it")
    if not stat.S_ISREG(mode):
        raise Refusal("not a regular file; save the coordinates to one")
    return _parse(path, label)


def _look_up(name: str, otherwise: str) -> Section:
    """The formula wins over the database's coarser table of the same NACA section."""
    if designation := _DESIGNATION.fullmatch(plain_name(name)):
        try:
            return Section(f"NACA {designation[1]}", name, from_designation(designation[1]))
        except InputError as error:
            # The database also has six-series and 16-series sections, whose names look like five digits.
            otherwise = f"{error}, and the database has no table of it"
    if path := database_path(name):
        return _parse(path, name)
    similar = similar_names(name)
    raise Refusal(f"{otherwise}; did you mean {', '.join(similar)}?" if similar else otherwise)


def _parse(path: Path, source: str) -> Section:
    with path.open("rb") as file:
        return _from_content(file.read(SIZE_LIMIT + 1), path.stem, source)


def _from_content(content: bytes, stem: str, source: str) -> Section:
    if len(content) > SIZE_LIMIT:
        raise Refusal(f"the file is over the limit of {SIZE_LIMIT:,} bytes for a coordinate file")
    table = find_table(decode(content))
    notes = list(table.notes)
    points = _outline(*points_of(table, notes), is_symmetric(table), notes)
    return Section(name_of(table) or printable(stem), source, points, tuple(notes))


def _outline(listed: Points, lines: Indices, symmetric: bool, notes: list[str]) -> NDArray[np.float64]:
    try:
        loop = check_loop(*selig_loop(listed, lines, symmetric, notes), notes)
    except Refusal as refusal:
        raise (stray_point(listed, lines) or second_outline(listed, lines) or refusal) from None
    return np.ascontiguousarray(loop).view(np.float64).reshape(-1, 2)
