"""Reading a user's TOML file, and showing how to write a line that is not TOML."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from airfoilgen.base.decoding import decode
from airfoilgen.base.errors import InputError
from airfoilgen.base.typed_numbers import MULTIPLES, PERCENT, parse_number

MOST_BYTES = 1_000_000
MOST_DEPTH = 16
_LONGEST_QUOTE = 200

# The parser's time grows with the square of a key's parts, so those are counted before it runs.
_DEEP_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){%d}""" % MOST_DEPTH)  # noqa: UP031
_POSITION = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)")
_TYPED_NUMBER = re.compile(r"(?<![\w.])(?:\d++(?:[, ']\d++)*+\.?\d*+|\.\d++)(?: ?[km%])?(?![\w.])", re.IGNORECASE)
_RANGE = re.compile(r"(-?[\d._]+)? *(?::|to|\.\.|(?<=[\d ])-) *(-?[\d._]+)?")
_ASSIGNMENT = re.compile(r"([\w.-]+) *(>=?|<=?|[=: ]) *(.+)")
_TYPOGRAPHY = str.maketrans("\u201c\u201d\u201e\u2018\u2019\u2212\u2013\u00a0", '"""\'\'-- ')


def read_toml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path}: larger than the limit of {MOST_BYTES:,} bytes")
    return parse_toml(decode(path.read_bytes()), str(path))


def parse_toml(text: str, origin: str) -> dict[str, Any]:
    if len(text) > MOST_BYTES:
        raise InputError(f"{origin}: larger than the limit of {MOST_BYTES:,} bytes")
    too_deep = InputError(f"{origin}: keys or lists are nested deeper than the limit of {MOST_DEPTH}")
    too_long = InputError(f"{origin}: a whole number is over TOML's limit of 64 bits")
    if _DEEP_KEY.search(text):
        raise too_deep
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{origin}, {_explain(str(error), text)}") from None
    except RecursionError:
        raise too_deep from None
    except ValueError:
        raise too_long from None

    level: list[Any] = [table]
    for _ in range(MOST_DEPTH):
        level = [inner for outer in level for inner in _contents(outer)]
        if any(isinstance(value, int) and value.bit_length() > 64 for value in level):
            raise too_long
    if any(map(_contents, level)):
        raise too_deep
    return table


def toml_number(typed: str) -> str | None:
    """How TOML writes what was typed as 500k, 12%, .5 or 0,5; None if that is no number."""
    for text in (typed, typed.replace(",", ".")):
        with suppress(ValueError):
            value = parse_number(text, MULTIPLES | PERCENT)
            return f"{value:_.15g}"
    return None


def _contents(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else []


def _explain(message: str, text: str) -> str:
    """The line that the parser stopped at, and a way to write it."""
    position, lines = _POSITION.search(message), text.rstrip().split("\n")
    number = min(int(position[1]), len(lines)) if position and position[1] else len(lines)
    line, cause = lines[number - 1].strip()[:_LONGEST_QUOTE], _POSITION.sub("", message)[:_LONGEST_QUOTE]
    if not _is_toml(line):
        mended = next(filter(_is_toml, _rewritten(line)), None)
        advice = f"write `{mended}`" if mended else 'write key = 0.12, key = "text" or key = { min = 0.1, max = 0.2 }'
    elif re.match(r"\[[^[]", line):
        advice = f"give a table once, or head each of several entries `[{line.partition(']')[0]}]]`"
    elif "overwrite" in cause:
        advice = "give each key once under its heading"
    else:
        advice = "look for a bracket or a quote that is left open above it"
    return f"line {number}: `{line}` is not valid TOML ({cause}); {advice}"


def _is_toml(line: str) -> bool:
    try:
        tomllib.loads(line)
    except tomllib.TOMLDecodeError:
        return False
    return True


def _rewritten(line: str) -> Iterator[str]:
    """What a line may have been meant as, likeliest first."""
    line = re.split(r"\s#|\s//|;", line.translate(_TYPOGRAPHY))[0].strip(" ,")
    if not (assignment := _ASSIGNMENT.fullmatch(line)):
        return
    key, sign, typed = assignment.groups()
    value = _TYPED_NUMBER.sub(lambda number: toml_number(number[0]) or number[0], typed)
    if relation := re.fullmatch(r"=? *([<>])=? *(.+)", sign + value):
        yield f"{key} = {{ {'min' if relation[1] == '>' else 'max'} = {relation[2]} }}"
    if typed.startswith(("'", '"')):
        yield f"{key} = {typed}"
    else:
        yield f"{key} = {value.lower() if value.isalpha() else value.replace(':', ' =')}"
    if span := _RANGE.fullmatch(value):
        ends = [f"{name} = {end}" for name, end in zip(("min", "max"), span.groups(), strict=True) if end]
        yield f"{key} = {{ {', '.join(ends)} }}"
    if with_unit := re.fullmatch(r"(-?[\d._]+) *(?:°|deg\w*)", value):
        yield f"{key} = {with_unit[1]}"
    if not re.match(r"[-+.\d{[]", typed):
        text = typed.strip("'\"")
        # Only single quotes keep the backslashes of a Windows path.
        yield f"{key} = '{text}'" if "\\" in text else f'{key} = "{text}"'
