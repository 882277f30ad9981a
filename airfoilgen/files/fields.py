"""Split one line of a coordinate file into numbers and words, however it is punctuated."""

import math
import re
import unicodedata

Field = float | str

_COMMENT = re.compile(r"(?:^|(?<=[\s,;]))[\"']?(?:#(?!N/A|[A-Z/0]{3,5}[!?]|NAME\?|##)|!|//)|^\s*%")
_QUOTED = re.compile(r'"([^"]*)"')
_BRACKETS = re.compile(r"[()\[\]{}]")
_NUMBER = re.compile(r"([-+]?(?:\d++\.?\d*+|\.\d++)(?:[ed][-+]?\d++)?)(%)?", re.IGNORECASE)
_NOT_A_NUMBER = re.compile(r"[-+]?(?:nan|inf|infinity)|#?N/A|NA|null|#[A-Z/0]{3,5}[!?]|\*{3,}", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:([,.'])\d{3})+(?!\1)[.,]\d+")
# Fixed-width output leaves no space before a minus sign.
_RUN_TOGETHER = re.compile(r"(\.\d++(?:[eEdD][-+]\d\d)?)(-\d*+\.\d)")
# CAD programs write a unit after each number, or its axis before.
_LENGTH_UNIT = re.compile(r"(?<=[\d.]) ?([mc]?m|in|inch|ft)\b", re.IGNORECASE)
_AXIS_LABEL = re.compile(r"\b[xyz] ?= *(?=[-+.\d])", re.IGNORECASE)
# Typeset minus signs, and invisible marks: a byte order mark, a zero-width space and the end mark of DOS.
_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--", "\ufeff\u200b\x1a")
# No row of coordinates is this long, and a bound keeps the time per line bounded too.
_LONGEST_ROW = 1000


def split_fields(line: str) -> list[Field]:
    """The line's numbers, as floats, and its words. Comments and empty cells are left out."""
    if len(line) > _LONGEST_ROW:
        line = line.strip(" \t,;")[:_LONGEST_ROW]
    line = _COMMENT.split(unicodedata.normalize("NFKC", line).translate(_TYPOGRAPHY), maxsplit=1)[0]
    # With two units on a line, they stay as words, and the line is refused.
    if len(set(_LENGTH_UNIT.findall(line))) == 1:
        line = _LENGTH_UNIT.sub("", line)
    line = _AXIS_LABEL.sub("", line)
    line = _QUOTED.sub(_unquote, line)
    line = _RUN_TOGETHER.sub(r"\1 \2", _BRACKETS.sub(" ", line))
    delimited = any(mark in line.strip(" \t;") for mark in ";\t|")
    cells = [cell for part in re.split(r"[\s;|]+", line) if (cell := part.strip(",'"))]
    if delimited:
        cells = [_ungroup(cell) for cell in cells]
    # Commas are decimal marks only where something else already separates the numbers.
    if len(cells) > 1 and all(_is_number(cell.replace(",", ".")) for cell in cells if "," in cell):
        return [_field(cell.replace(",", ".")) for cell in cells]
    return [_field(part) for cell in cells for part in cell.split(",") if part]


def _unquote(match: re.Match[str]) -> str:
    """A quoted cell is one number if it can be; a spreadsheet also quotes a whole line that it took for one cell."""
    number = _ungroup(match[1].strip()).replace(",", ".")
    return f" {number if _is_number(number) else match[1]} "


def _ungroup(cell: str) -> str:
    """Take the thousands separators out of 1,234.5 and 1.234,5."""
    grouped = _GROUPED.fullmatch(cell)
    return cell.replace(grouped[1], "") if grouped else cell


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _field(cell: str) -> Field:
    if number := _NUMBER.fullmatch(cell):
        return float(number[1].lower().replace("d", "e")) / (100 if number[2] == "%" else 1)
    return math.nan if _NOT_A_NUMBER.fullmatch(cell) else cell
