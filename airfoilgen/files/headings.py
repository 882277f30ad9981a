"""What the lines above a table say: the section's name, and the meaning of each column."""

import re
from typing import NamedTuple

from airfoilgen.files.fields import split_fields
from airfoilgen.files.refusal import Refusal
from airfoilgen.files.safe_text import printable
from airfoilgen.files.table import Table

_LONGEST_HEADING = 400
# A heading may have a line of units and a rule under it.
_HEADING_LINES = 3
_UNIT = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|/ ?c(?:hord)?\b|%c?|(?<![^\s_/-])(?:in )?(?:mm|cm|m|in|inch)\b")
# A cell is a word with the units that follow it.
_WORD = re.compile(r"[^\s(\[]+(?:\s*(?:\([^()]*\)|\[[^\[\]]*\]))*")
_UPPER, _LOWER = (
    r"(?:u|up|upper|top|suction)(?:surface|side)?",
    r"(?:l|lo|low|lower|bot|bottom|pressure)(?:surface|side)?",
)
# Matched in order against a cell without its unit, spaces and punctuation.
_MEANINGS = {
    "x upper": rf"x{_UPPER}|{_UPPER}x",
    "x lower": rf"x{_LOWER}|{_LOWER}x",
    "upper": rf"[yz]{_UPPER}|{_UPPER}[yz]?",
    "lower": rf"[yz]{_LOWER}|{_LOWER}[yz]?",
    "camber": r"[yz]c|[yz]?(?:mean|camber|meancamber)(?:line)?[yz]?",
    "half thickness": r"[yz]t|(?:half|semi)thick(?:ness)?|t(?:hickness)?/2",
    "thickness": r"t|[yz]?thick(?:ness)?",
    "x": r"xc?|station|x(?:coord|pos)\w*|(?:pos|position|point)x",
    "y": r"y|ordinate|y(?:coord|pos)\w*|(?:pos|position|point)y",
    "z": r"z|z(?:coord|pos)\w*|(?:pos|position|point)z",
    "polar": r"alpha|alfa|aoa|\N{GREEK SMALL LETTER ALPHA}|c[ldm]",
}
_QUALIFIED_AXIS = re.compile(r"([xyz])[_-]\w+")
_SYMMETRY_FLAG = re.compile(r"\s*([01])\s+sym", re.IGNORECASE)
_NOT_A_NAME = re.compile(r"sep=.?|.*AIRFOIL FILE|[\d\s.]+(?:\.\d*)\s[\d\s.]+|\W*")
_NAME_LABEL = re.compile(r"^name\s*[,;:=\t]\s*", re.IGNORECASE)


class Heading(NamedTuple):
    meaning: str
    """A key of _MEANINGS, or empty."""
    unit: str = ""


def column_headings(table: Table) -> list[Heading]:
    """A heading for each column; empty ones if no line above the table fits it."""
    width = table.values.shape[1]
    for line in reversed(table.header[-_HEADING_LINES:]):
        for headings in _readings(line):
            meanings = [heading.meaning for heading in headings]
            if meanings.count("polar") > 1 and "x" not in meanings and not _has_numbers(line):
                raise Refusal(f"this is a polar, headed '{printable(line, 40)}', and not a section's outline")
            if len(headings) > width:
                headings = _over_numbers(headings, table.first_row)
            if len(headings) == width and _is_heading(headings):
                return headings
    return [Heading("")] * width


def name_of(table: Table) -> str:
    """The first line of the header that is not a column heading or a format's own marker; empty if there is none."""
    for line in table.header:
        name = printable(_NAME_LABEL.sub("", line.replace('"', "").strip(" \t,;#")))
        if not (_NOT_A_NAME.fullmatch(name) or any(map(_is_heading, _readings(line)))):
            return name
    return ""


def is_symmetric(table: Table) -> bool:
    """Whether OpenVSP's flag says that the file lists only the upper surface of a symmetric section."""
    return any((flag := _SYMMETRY_FLAG.match(line)) and flag[1] == "1" for line in table.header)


def _over_numbers(headings: list[Heading], row: str) -> list[Heading]:
    """Leave out the headings of labels, which are no part of the table."""
    fields = split_fields(row)
    if len(fields) == len(headings):
        return [heading for heading, field in zip(headings, fields, strict=True) if isinstance(field, float)]
    return [heading for heading in headings if heading.meaning]


def _readings(line: str) -> list[list[Heading]]:
    """The line as headings, parted by its delimiters and by its spaces. None if it cannot name x or a polar."""
    line = line[:_LONGEST_HEADING].lower().replace('"', "").lstrip("#%!/ ").rstrip(" \t,;")
    if not re.search(r"x|station|c_?[ld]\b", line):
        return []
    delimited = re.split(r"[,;\t|]", line)
    words = _WORD.findall(re.sub(r"[,;|]", " ", line))
    return [[_heading(cell) for cell in cells] for cells in (delimited, words)]


def _heading(cell: str) -> Heading:
    unit = re.sub(r"[^\w%]", "", "".join(_UNIT.findall(cell)))
    bare = _UNIT.sub("", cell).strip()
    word = re.sub(r"[\s_.'-]", "", bare).rstrip("/")
    for meaning, pattern in _MEANINGS.items():
        if re.fullmatch(pattern, word):
            return Heading(meaning, unit)
    axis = _QUALIFIED_AXIS.fullmatch(bare)
    return Heading(axis[1], bare[2:]) if axis else Heading("")


def _is_heading(headings: list[Heading]) -> bool:
    meanings = {heading.meaning for heading in headings} - {"", "polar"}
    return len(meanings) > 1 and bool(meanings & {"x", "x upper"})


def _has_numbers(line: str) -> bool:
    return any(isinstance(field, float) for field in split_fields(line.lstrip("#%!/ ")))
