"""The flows that a user asks about: every combination of the values given for each field of an operating point."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from airfoilgen.aero.point import FLOW_FIELDS, OperatingPoint
from airfoilgen.base.errors import InputError, check_within
from airfoilgen.base.typed_numbers import MULTIPLES, PERCENT, parse_numbers

# A number, text such as "500k", "0,2,4" or "-4:12:0.5", or a list of those.
Values = float | str | Sequence[float | str] | np.ndarray

# Of one field, and of sections times flows times angles.
MOST_VALUES, MOST_ROWS = 1_000, 5_000_000
# Where a tripped boundary layer turns turbulent, on both surfaces.
TRIP = 0.05
# Past stall a network is still worth a look a little beyond its training, and its confidence says how much.
_SPANS = {name: about.span for name, about in FLOW_FIELDS.items()} | {"alpha": (-25, 25), "xtr": (0, 1)}
_SUFFIXES = {"re": MULTIPLES, "share": PERCENT} | {
    name: PERCENT for name, span in _SPANS.items() if 0 <= span[0] < span[1] <= 1
}
_SURFACES = ("xtr_upper", "xtr_lower")


@dataclass(frozen=True)
class Flows:
    """Each polar has the same `angles`, and one value of each other field."""

    angles: np.ndarray
    # For each field but alpha, its value in each polar.
    fields: dict[str, np.ndarray]

    @classmethod
    def parse(cls, given: Mapping[str, Values | None], tripped: bool = False) -> "Flows":
        """`given` has fields of an operating point, and `xtr` for each surface that has no value of its own.

        `tripped` adds each polar again, with transition forced at TRIP.
        """
        values = {name: parse_values(name, value) for name, value in given.items() if value is not None}
        angles = np.array(values.pop("alpha", [FLOW_FIELDS["alpha"].default]))
        if all(surface in values for surface in _SURFACES):
            values.pop("xtr", None)
        count = math.prod(map(len, values.values()))
        if count * len(angles) > MOST_ROWS:
            raise InputError(f"that is {count * len(angles):,} operating points; the limit is {MOST_ROWS:,}")
        # The first field changes slowest.
        names = [name for name in _SPANS if name in values]
        columns = {
            name: np.array([about.default]).repeat(count) for name, about in FLOW_FIELDS.items() if name != "alpha"
        }
        inner = count
        for name in names:
            inner //= len(values[name])
            column = np.array(values[name])[np.arange(count) // inner % len(values[name])]
            for field in [side for side in _SURFACES if side not in values] if name == "xtr" else [name]:
                columns[field] = column
        if tripped:
            columns = {name: column.repeat(2) for name, column in columns.items()}
            for surface in _SURFACES:
                columns[surface][1::2] = np.minimum(columns[surface][1::2], TRIP)
        return cls(angles, columns)

    def __len__(self) -> int:
        return len(self.fields["re"])

    def __getitem__(self, polar: int) -> dict[str, float]:
        return {name: float(column[polar]) for name, column in self.fields.items()}

    @property
    def varied(self) -> list[str]:
        """The fields that tell the polars apart."""
        return [name for name, column in self.fields.items() if len(set(column.tolist())) > 1]

    @property
    def notable(self) -> list[str]:
        """The fields that a reader needs: Re, and any that is not at its default."""
        return [
            name for name, column in self.fields.items() if name == "re" or (column != FLOW_FIELDS[name].default).any()
        ]

    def settings(self, polar: int, names: Sequence[str]) -> dict[str, float]:
        """A polar's values of these fields, in short: one transition point for both surfaces is `xtr`."""
        values = {name: float(self.fields[name][polar]) for name in names}
        if all(surface in values for surface in _SURFACES) and values["xtr_upper"] == values["xtr_lower"]:
            values["xtr"], _ = map(values.pop, _SURFACES)
        return values

    def describe(self, polar: int, names: Sequence[str]) -> str:
        """Such as "Re 500,000, flap 5, tripped at 0.05"."""
        return ", ".join(_in_words(*setting) for setting in self.settings(polar, names).items())


def describe_flow(point: OperatingPoint) -> str:
    """One point's flow in words, without its alpha."""
    fields = {name: np.array([round(value, FLOW_FIELDS[name].decimals)]) for name, value in point.as_dict().items()}
    flows = Flows(fields.pop("alpha"), fields)
    return flows.describe(0, [name for name in flows.notable if not name.startswith("hinge")])


def _in_words(name: str, value: float) -> str:
    if name == "re":
        return f"Re {value:,.0f}"
    if name == "xtr":
        return "clean" if value == 1 else f"tripped at {value:g}"
    return f"{name} {value:g}"


def parse_values(name: str, given: Values, span: tuple[float, float] | None = None) -> list[float]:
    """The values of a flow field, or of another quantity that has this `span`."""
    if span is None and name not in _SPANS:
        raise InputError(f"unknown flow field {name!r}; the fields are {', '.join(_SPANS)}")
    values: list[Any] = []
    for item in [given] if isinstance(given, str) or not np.iterable(given) else given:
        values += _parse_text(name, item) if isinstance(item, str) else [_plain(item)]
        if len(values) > MOST_VALUES:
            raise InputError(f"{name} has over {MOST_VALUES:,} values")
    if not values:
        raise InputError(f"{name} has no {'angles' if name == 'alpha' else 'values'}")
    return [check_within(name, value, span or _SPANS[name]) for value in values]


def _plain(number: Any) -> Any:
    """Arrays and tensors hold numbers of their own types."""
    return number.item() if hasattr(number, "item") and not np.ndim(number) else number


def _parse_text(name: str, text: str) -> list[float]:
    """Numbers with commas between them, or "start:stop[:step]" with both ends included and a step of 1."""
    try:
        parts = [parse_numbers(part, _SUFFIXES.get(name, {})) for part in text.split(":")]
        # A list such as 1,5M was meant as one number with a decimal comma.
        if name == "re" and len(parts[0]) > 1 and min(parts[0]) < _SPANS[name][0]:
            raise ValueError(text)
        if len(parts) == 1:
            return parts[0]
        (start,), (stop,), (step,) = parts if len(parts) > 2 else [*parts, [1.0]]
        count = min(math.floor((stop - start) / step + 1e-9) + 1, MOST_VALUES + 1)
    except (ValueError, ZeroDivisionError, OverflowError):
        examples = (
            "500k, or several, such as 200k,1e6"
            if name == "re"
            else "0.5, a list, such as 0,2,4, or a range, such as -4:12 or -4:12:0.5"
        )
        raise InputError(f"{name} is {text!r}; give a number, such as {examples}") from None
    return (start + step * np.arange(count)).round(10).tolist()
