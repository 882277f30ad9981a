"""Find the table of coordinates in a file's text, among its names, headings, counts and notes."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from airfoilgen.files.fields import Field, split_fields
from airfoilgen.files.refusal import Refusal
from airfoilgen.files.safe_text import printable

LINE_LIMIT = 50_000
# Fewer rows of numbers than this, standing apart, are taken for part of a header or a note.
_SHORTEST_BLOCK = 4
# Lines that may stand between the table and a stray row that continues it.
_LOOKAHEAD = 3
# Programs write numbers this large for a missing value.
INFINITE = 1e30
_MSES_SEPARATOR = [999.0, 999.0]
_OTHER_CURVE = re.compile(r"\W*+(?:(?:mean\s)?camber|chord|mean)[\s_-]?line(?:\W*+$|\W?[,;\t])", re.IGNORECASE)
_NUM_COORDS = re.compile(r"[^!a-z@]*+(?:@\S+\s+)?NumCoords", re.IGNORECASE)
_NEXT_KEYWORD = re.compile(r"[^!]*\b(?:BL_file|NumTabs)", re.IGNORECASE)
_BLANK_CELL = re.compile(r"\.{2,}|-{2,}")
_BRACKETED = re.compile(r"\(\s*[\d.,]+\s*\)")


@dataclass(frozen=True)
class Table:
    values: NDArray[np.float64]
    """(rows, columns), all finite."""
    lines: NDArray[np.intp]
    """The line of each row, counted from 1."""
    header: list[str]
    """The lines above the table that are not blank."""
    first_row: str
    """The first line of the table, as it is written."""
    notes: list[str]


@dataclass
class _Block:
    """Rows of equally many numbers with no text between them, or one line that has words in it."""

    rows: list[list[float]]
    lines: list[int]
    words: list[Field] = field(default_factory=list)

    @property
    def width(self) -> int:
        return len(self.rows[0])

    @property
    def numbers_lead(self) -> bool:
        """Whether any words come after the numbers, as in a point with a remark."""
        return not any(isinstance(word, str) for word in self.words[: self.width])


def find_table(text: str) -> Table:
    lines = text.replace("\f", " ").splitlines()
    if len(lines) > LINE_LIMIT:
        raise Refusal(f"the file is over the limit of {LINE_LIMIT:,} lines for a coordinate file")
    if "numcoords" in text.lower():
        lines = _aerodyn_outline(lines)
    blocks = _scan(lines)
    body = [i for i, block in enumerate(blocks) if _is_body(block) and not _is_other_curve(blocks, i, lines)]
    if not body:
        raise _no_table(blocks, text)
    width = max((blocks[i] for i in body), key=lambda block: len(block.rows)).width
    dropped = [head for i in body if (head := _drop_false_point(blocks[i]))]
    body = [i for i in body if blocks[i].width == width or _adjoins_body(blocks, i)]
    start, stop = _extend(blocks, body[0], -1, lines), _extend(blocks, body[-1], +1, lines)

    kept = [blocks[i] for i in range(start, stop + 1) if _holds_points(blocks, i, width, lines)]
    numbers = list(chain.from_iterable(block.lines for block in kept))
    values = np.array(list(chain.from_iterable(chain.from_iterable(block.rows for block in kept)))).reshape(-1, width)
    usable = np.abs(values) < INFINITE
    if not usable.all():
        line = numbers[usable.all(axis=1).argmin()]
        raise Refusal(f"a coordinate is NaN or infinite in {_quote(lines, line)}", line)
    if "(" in text:
        _check_brackets(values, numbers, lines)
    notes = [
        f"line {line} was taken for a {'name' if line == 1 else 'count'}, not for one of the {len(values)} points"
        if line == 1 or line > numbers[0]
        else f"line {line} counts {row[0]:g} and {row[1]:g} points, but {len(values)} follow; the points were used"
        for line, row in dropped
        if sum(row) != len(values)
    ]
    header = [line for line in lines[: numbers[0] - 1] if line.strip(" \t,;")]
    return Table(values, np.array(numbers), header, lines[numbers[0] - 1], notes)


def _aerodyn_outline(lines: list[str]) -> list[str]:
    """The lines with all but the outline left blank. After NumCoords come a reference point, then the outline."""
    start = next((i for i, line in enumerate(lines) if _NUM_COORDS.match(line)), None)
    if start is None:
        return lines
    rows = {}
    for index in range(start + 1, len(lines)):
        if _NEXT_KEYWORD.match(lines[index]):
            break
        if fields := split_fields(lines[index]):
            rows[index] = fields
    if len(rows) < _SHORTEST_BLOCK:
        named = re.search(r'@"*([^"\s]+)', lines[start])
        where = f"its outline is in {printable(named[1])}" if named else "it holds no outline"
        raise Refusal(f"this is an AeroDyn polar; {where}", start + 1)
    (first, reference), (_, point) = list(rows.items())[:2]
    # Some programs leave the reference point out. The chord is 1.
    if isinstance(reference[0], float) and isinstance(point[0], float) and abs(reference[0] - point[0]) > 0.1:
        del rows[first]
    return [line if index in rows else "" for index, line in enumerate(lines)]


def _scan(lines: list[str]) -> list[_Block]:
    blocks: list[_Block] = []
    block, width = _Block([], []), 0
    for number, line in enumerate(lines, 1):
        try:
            # Nearly every line is two plain numbers, and this is ten times as fast as splitting it with care.
            x, y = line.split()
            row = [float(x), float(y)]
        except ValueError:
            fields = split_fields(line) if line else []
            if not fields:
                continue
            row = [value for value in fields if isinstance(value, float)]
            if len(row) < len(fields):
                blocks.append(_Block([row], [number], fields))
                width = 0
                continue
        if len(row) != width:
            block, width = _Block([], []), len(row)
            blocks.append(block)
        block.rows.append(row)
        block.lines.append(number)
    return _join_labelled_rows(blocks)


def _join_labelled_rows(blocks: list[_Block]) -> list[_Block]:
    """Where no rows are bare numbers, rows that each carry a label, such as `upper,0.5,0.06`, make the table."""
    if any(map(_is_body, blocks)):
        return blocks
    joined: list[_Block] = []
    for block in blocks:
        if block.width < 2 or len(block.words) > block.width + 2:
            joined.append(block)
        elif joined and not joined[-1].words and joined[-1].width == block.width:
            joined[-1].rows += block.rows
            joined[-1].lines += block.lines
        else:
            joined.append(_Block(block.rows, block.lines))
    return joined


def _is_body(block: _Block) -> bool:
    return len(block.rows) >= _SHORTEST_BLOCK and block.width >= 2


def _is_other_curve(blocks: list[_Block], index: int, lines: list[str]) -> bool:
    """Whether a heading calls the block a camber line or a chord line, as airfoiltools' CSV does."""
    for block in reversed(blocks[max(index - 2, 0) : index]):
        if not block.words:
            break
        if _heads_other_curve(block, lines):
            return True
    return False


def _heads_other_curve(block: _Block, lines: list[str]) -> bool:
    return bool(block.words and _OTHER_CURVE.match(lines[block.lines[0] - 1]))


def _adjoins_body(blocks: list[_Block], index: int) -> bool:
    """Whether a block of another width runs straight on from the table, and so cannot be passed over as a note."""
    return any(0 <= i < len(blocks) and _is_body(blocks[i]) for i in (index - 1, index + 1))


def _no_table(blocks: list[_Block], text: str) -> Refusal:
    if not text or text.isspace():
        return Refusal("the file is empty")
    if "\0" in text:
        return Refusal("not a text file, or UTF-16 without a byte order mark; save it as CSV or UTF-8 text")
    if re.search(r"^\s*0\s*\n\s*SECTION\s*$", text[:2000], re.MULTILINE):
        return Refusal("no coordinates: DXF is written but not read; use the section's .dat or CSV file")
    rows = sum(len(block.rows) for block in blocks if block.width >= 2 and not block.words)
    if rows:
        return Refusal(f"no table of coordinates: only {rows} scattered or too few rows hold an x and a y")
    return Refusal("no coordinates: expected one point on each line, as x and y")


def _drop_false_point(block: _Block) -> tuple[int, list[float]] | None:
    """Remove a first row that lies off the path of the next ones: Lednicer's counts, or a name that is two numbers."""
    head, a, b, c = block.rows[:4]
    if block.width != 2 or head in (block.rows[-1], _MSES_SEPARATOR):
        return None
    lead = math.dist(head, a)
    if all(value.is_integer() and value >= 2 for value in head):
        turns_back = math.hypot(lead, math.dist(a, b)) > math.dist(head, b)
        stands_out = lead > math.dist(a, b) or not any(a)
        is_false = (turns_back and stands_out) or lead > 3 * max(math.dist(a, b), math.dist(b, c)) > 0
    else:
        is_false = block.lines[0] == 1 and lead > 0.5 * max(math.dist(a, row) for row in block.rows[1:])
        # A flat lower surface can be one long step, but that ends beside other points.
        is_false = is_false and lead < 4 * min(math.dist(head, row) for row in block.rows[1:])
    return (block.lines.pop(0), block.rows.pop(0)) if is_false else None


def _extend(blocks: list[_Block], edge: int, way: int, lines: list[str]) -> int:
    """Move the table's first or last block outwards over rows that continue it, so that none is lost to a remark."""
    rows = blocks[edge].rows[::-way][:3]
    tip, width = rows[0], len(rows[0])
    stride = 3 * max(math.dist(*pair) for pair in pairwise(rows))
    # Points crowd at the ends of an outline, so there the last strides say little about the next.
    stride = max(stride, 0.02 * math.dist(tip, blocks[edge].rows[len(blocks[edge].rows) // 2]))
    index = edge + way
    while 0 <= index < len(blocks) and abs(index - edge) <= _LOOKAHEAD:
        block = blocks[index]
        if _heads_other_curve(block, lines):
            break
        row = block.rows[0 if way > 0 else -1]
        if block.width == width and block.numbers_lead:
            if not any(abs(a - b) > stride for a, b in zip(row, tip, strict=True)):
                edge, tip = index, block.rows[-1 if way > 0 else 0]
        elif index == edge + way and block.lines[0] > 1 and _is_damaged_row(block.words or row, tip, stride):
            edge = index
        index += way
    return edge


def _is_damaged_row(fields: Sequence[Field], tip: list[float], stride: float) -> bool:
    """Whether a line beside the table has too much in common with its neighbour to be passed over as a note."""
    numbers = [value for value in fields if isinstance(value, float)]
    if len(fields) > len(tip) + 1 or all(value.is_integer() for value in numbers):
        return False
    if fields[0] == numbers[0] and abs(numbers[0] - tip[0]) <= stride:
        return len(fields) <= len(tip) or len(numbers) == len(fields)
    all_alike = all(any(abs(value - other) <= stride for other in tip) for value in numbers)
    return all_alike and min(len(fields), 2) <= len(numbers) <= len(tip)


def _holds_points(blocks: list[_Block], index: int, width: int, lines: list[str]) -> bool:
    """Whether a block inside the table is points. Headings and blank cells are not; anything else is refused."""
    block = blocks[index]
    if _MSES_SEPARATOR in block.rows:
        line = block.lines[block.rows.index(_MSES_SEPARATOR)]
        raise Refusal("several elements: 999 999 starts another; save each element in its own file", line)
    words = [word for word in block.words if isinstance(word, str)]
    if block.width == width and (not words or _is_remark(block, blocks[index - 1], blocks[(index + 1) % len(blocks)])):
        return not _is_other_curve(blocks, index, lines)
    if words and all(_BLANK_CELL.fullmatch(word) for word in words):
        return False
    numbers = block.rows[0]
    is_count = len(block.rows) == 1 and all(value.is_integer() and value >= _SHORTEST_BLOCK for value in numbers)
    if words and (isinstance(block.words[0], str) or is_count) and not re.match(r"[-+.]*\d", words[0]):
        if len(block.words) != width or all(value.is_integer() for value in numbers):
            return False
    elif is_count and not words and index + 1 < len(blocks) and numbers == [len(blocks[index + 1].rows)]:
        return False
    line = block.lines[0]
    raise Refusal(f"expected {width} numbers like the rows around it, found {_quote(lines, line)}", line)


def _is_remark(block: _Block, before: _Block, after: _Block) -> bool:
    """Whether a line with words and the right count of numbers is a point with a remark, not a title with numbers."""
    return block.numbers_lead or any(
        other.width == block.width and other.lines[0] != block.lines[0] and _is_near(block.rows[0], rows)
        for other, rows in ((before, before.rows[::-1]), (after, after.rows))
    )


def _is_near(row: list[float], rows: list[list[float]]) -> bool:
    return len(rows) > 2 and math.dist(row, rows[0]) <= 3 * math.dist(rows[0], rows[2])


def _check_brackets(values: NDArray[np.float64], numbers: list[int], lines: list[str]) -> None:
    """Reports bracket a few estimated ordinates; a spreadsheet's accounting format brackets every negative one."""
    bracketed = [number for number in numbers if _BRACKETED.search(lines[number - 1])]
    if _SHORTEST_BLOCK < len(bracketed) < len(numbers) and values.min() >= 0:
        raise Refusal(
            f"the brackets in {_quote(lines, bracketed[0])} may mean a negative number; "
            "write minus signs, or remove the brackets",
            bracketed[0],
        )


def _quote(lines: list[str], number: int) -> str:
    return f"'{printable(lines[number - 1], 60)}'"
