"""Numbers as people type them: 500k, 1,000,000 and 12%."""

import re
from collections.abc import Mapping

# Suffixes, and the power of ten that each stands for.
MULTIPLES = {"k": 3, "m": 6}
PERCENT = {"%": -2}

_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([, '])\d{3}(?:\1\d{3})*(?:\.\d+)?")


def parse_number(text: str, suffixes: Mapping[str, int]) -> float:
    """Raises ValueError, as `float` does. A comma only ever parts thousands, so 0,5 is refused and not guessed."""
    digits, power = text.strip().replace("\N{MINUS SIGN}", "-"), ""
    if (suffix := digits[-1:].lower()) in suffixes:
        # As an exponent, so that 12% is 0.12 to the last bit.
        digits, power = digits[:-1].rstrip(), f"e{suffixes[suffix]}"
    if grouped := _GROUPED.fullmatch(digits):
        digits = digits.replace(grouped[1], "")
    return float(digits + power)


def parse_numbers(text: str, suffixes: Mapping[str, int]) -> list[float]:
    """One number, or several with commas between them."""
    try:
        return [parse_number(text, suffixes)]
    except ValueError:
        return [parse_number(part, suffixes) for part in text.split(",")]
