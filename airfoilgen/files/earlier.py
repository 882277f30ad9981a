"""Telling an earlier result from a user's own files, which may have the same names.

A file is ours if the result's table stands beside it, and it still begins as we write it.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from airfoilgen.files.writers import FORMATS

DESIGNS_TABLE, FITS_TABLE, MISSED, FLAPPED = "designs.csv", "fits.csv", "missed", "flaps"

_HEAD_BYTES = 16_384
# What each file that goes with a result's sections has near its start.
_MARKS = {
    DESIGNS_TABLE: rb"\Aname,file,",
    "points.csv": rb"\Aname,point,",
    "checks.csv": rb"\Aname,requirement,",
    "changes.csv": rb"\Aquantity,before,after,",
    "sweep.csv": rb"\Avalue,(drag|glide|sink|lift),name",
    "sweep.png": rb"Software\0Matplotlib",
    "report.html": rb'<section id="designs">',
    "designs.png": rb"Software\0Matplotlib",
}
_FITS_MARK = rb"\Afile,name,output,"
_FLAPPED_STEM = re.compile(r"(design-\d+)-(?:up|down)-\d+\.\d")
_LISTED_DESIGN = re.compile(r"^(design-\d+),", re.MULTILINE)


def flapped_stem(stem: str, flap: float) -> str:
    return f"{stem}-{'down' if flap > 0 else 'up'}-{abs(flap):.1f}"


def earlier_designs(folder: Path) -> list[Path]:
    """The files of the designs that were saved in a folder, with those of their closest misses."""
    return _designs_in(folder) + _designs_in(folder / MISSED)


def earlier_fits(folder: Path, stems: Iterable[str]) -> list[Path]:
    """The table of the fits that were saved in a folder, and the files of those that have these stems."""
    if not has_mark(folder / FITS_TABLE, _FITS_MARK):
        return []
    return [folder / FITS_TABLE, *_section_files(folder, stems)]


def is_result_table(path: Path) -> bool:
    """Whether a file is one of the tables that stand beside a result's sections."""
    mark = _FITS_MARK if path.name == FITS_TABLE else _MARKS.get(path.name)
    return mark is not None and has_mark(path, mark)


def has_mark(path: Path, mark: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return re.search(mark, file.read(_HEAD_BYTES)) is not None


def _designs_in(folder: Path) -> list[Path]:
    table = folder / DESIGNS_TABLE
    if not is_result_table(table):
        return []
    stems = _LISTED_DESIGN.findall(table.read_text("utf-8", errors="replace"))
    named = (_FLAPPED_STEM.fullmatch(path.stem) for path in (folder / FLAPPED).glob("*.dat"))
    flapped = [match[0] for match in named if match and match[1] in stems]
    tables = [folder / name for name, mark in _MARKS.items() if has_mark(folder / name, mark)]
    return [*tables, *_section_files(folder, stems), *_section_files(folder / FLAPPED, flapped)]


def _section_files(folder: Path, stems: Iterable[str]) -> list[Path]:
    candidates = ((folder / form.path(stem), form.mark) for stem in stems for form in FORMATS.values())
    return [path for path, mark in candidates if has_mark(path, mark)]
