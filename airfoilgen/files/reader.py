"""The one way in for a section: a coordinate file, a NACA designation or the name of a database section.

A file's text passes through `table` (which lines are points), `columns` (which numbers are x and y), `topology` (their
order round the outline) and `checks` (whether that is an airfoil).
"""

import re
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from airfoilgen.base.decoding import decode
from airfoilgen.base.errors import InputError
from airfoilgen.files.checks import check_loop
from airfoilgen.files.columns import is_symmetric, name_of, points_of
from airfoilgen.files.library import database_path, database_paths, section_files
from airfoilgen.files.refusal import Refusal
from airfoilgen.files.safe_text import printable
from airfoilgen.files.table import find_table
from airfoilgen.files.topology import second_outline, selig_loop
from airfoilgen.geometry.naca import from_designation

__all__ = ["SIZE_LIMIT", "Section", "database_paths", "read_section", "read_sections", "section_files"]

SIZE_LIMIT = 1_000_000
"""Bytes. Room for some 20,000 points at full precision, where real files have a few hundred."""

_DESIGNATION = re.compile(r"naca[ _-]?([0-9]+)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Section:
    name: str
    """From the file's header, or else its stem. One printable line, but otherwise anything: escape it for output."""
    source: str
    """The path or name that was asked for."""
    points: NDArray[np.float64]
    """(n, 2), from the upper trailing edge round the nose, in the file's own axes and units."""
    notes: tuple[str, ...] = ()
    """What was mended or looks doubtful, to be shown to the user."""


def read_section(source: str | Path) -> Section:
    """Read a file or, if there is none of that name, a designation such as `naca2412` or a name such as `clarky`."""
    label = str(source)
    try:
        return _read(source if isinstance(source, Path) else Path(source), label)
    except Refusal as refusal:
        where = f", line {refusal.line}" if refusal.line else ""
        raise InputError(f"{printable(label, 1000)}{where}: {refusal.cause}") from None
    except OSError as error:
        raise InputError(f"{printable(label, 1000)}: cannot be read: {error.strerror}") from None


def read_sections(sources: Iterable[str | Path]) -> list[Section | InputError]:
    """Read each source. One that cannot be read gives its error, and does not stop the rest."""
    results: list[Section | InputError] = []
    for source in sources:
        try:
            results.append(read_section(source))
        except InputError as error:
            results.append(error)
    return results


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
    path = database_path(name)
    if designation := _DESIGNATION.fullmatch(name):
        try:
            return Section(f"NACA {designation[1]}", name, from_designation(designation[1]))
        except InputError:
            # The database also has six-series and 16-series sections, whose names look like five digits.
            if path is None:
                raise
    if path is None:
        raise Refusal(otherwise)
    return _parse(path, name)


def _parse(path: Path, source: str) -> Section:
    with path.open("rb") as file:
        content = file.read(SIZE_LIMIT + 1)
    if len(content) > SIZE_LIMIT:
        raise Refusal(f"the file is over the limit of {SIZE_LIMIT:,} bytes for a coordinate file")
    table = find_table(decode(content))
    notes = list(table.notes)
    listed, lines = points_of(table)
    try:
        loop = check_loop(*selig_loop(listed, lines, is_symmetric(table), notes), notes)
    except Refusal as refusal:
        raise (second_outline(listed, lines) or refusal) from None
    points = np.ascontiguousarray(loop).view(np.float64).reshape(-1, 2)
    return Section(name_of(table) or printable(path.stem), source, points, tuple(notes))
