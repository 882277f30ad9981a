"""Keep a section's name, which can be anything, plain text in file systems, XFoil and spreadsheets."""

import re
from collections.abc import Iterable
from pathlib import PurePath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

_LONGEST_STEM_BYTES = 100
_WINDOWS_DEVICE = re.compile(r"(?:con|prn|aux|nul|com[0-9¹²³]|lpt[0-9¹²³])(?:\.|$)", re.IGNORECASE)
# Fortran reads more as a number than Python does: 1d3, 1+3, 2*3, and anything before a slash.
_STARTS_WITH_A_WORD = re.compile(r"(?!nan\b|inf(?:inity)?\b)(?:[^\W\d]|\d[\d.-]*[^\W\ddeq])", re.IGNORECASE)
_STARTS_A_FORMULA = r"^(\s*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]|[\t\r])"


def printable(text: str, most: int = 120) -> str:
    """Text as one short line that is safe to show in a terminal."""
    text = text[: 4 * most]
    if not text.isprintable():
        text = "".join(character if character.isprintable() else " " for character in text)
    return " ".join(text.split())[:most].rstrip()


def as_utf8(path: object) -> str:
    """A path need not be valid UTF-8, and a table's text must be."""
    return str(path).encode(errors="replace").decode()


def file_stem(name: str) -> str:
    """A file name without its suffix that stays in its folder on any system. Two names can give the same stem."""
    stem = re.sub(r"[^\w.-]+|\.{2,}", "_", name)
    stem = stem.encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore").strip("._-") or "airfoil"
    return f"_{stem}" if _WINDOWS_DEVICE.match(stem) else stem


def distinct_stems(sources: Iterable[str], reserved: Iterable[str] = ()) -> list[str]:
    """A file's stem for each source that no other has, on any file system."""
    counts, stems = dict.fromkeys(reserved, 1), []
    for source in sources:
        first = stem = file_stem(PurePath(source).stem)
        while stem.casefold() in counts:
            counts[first.casefold()] += 1
            stem = f"{first}-{counts[first.casefold()]}"
        counts[stem.casefold()] = 1
        stems.append(stem)
    return stems


def name_line(name: str) -> str:
    """A first line for a .dat file that XFoil takes for a name, not for a point or a comment."""
    name = printable(name, 72)
    return name if _STARTS_WITH_A_WORD.match(name) else f"Airfoil {name}".rstrip()


def spreadsheet_text(column: "pl.Expr") -> "pl.Expr":
    """A string column with an apostrophe before each value that a spreadsheet would run as a formula."""
    return column.str.replace(_STARTS_A_FORMULA, "'${1}")


def csv_text(table: "pl.DataFrame", heading: bool = True) -> str:
    """A table as CSV in which every string stays text in a spreadsheet."""
    import polars as pl

    # Where the list separator is a semicolon, a spreadsheet would start a new cell after one.
    strings = spreadsheet_text(pl.col(pl.String)).str.replace_all(r"([;\t\r\n])(\s*[=+\-@])", "${1}'${2}")
    return table.with_columns(strings).write_csv(include_header=heading)
