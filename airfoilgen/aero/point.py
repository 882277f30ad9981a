"""The flow round a section. This is the only list of flow fields: columns, options and a brief's keys derive from it.

It imports no torch, so that the command line can list its options at once.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from torch import Tensor

type Value = Tensor | float


class FlowField(NamedTuple):
    default: float
    # What the evaluators were trained on. They answer outside it too, with no warning.
    span: tuple[float, float]
    # How many decimals a table shows.
    decimals: int
    meaning: str


def _flow_field(default: float, span: tuple[float, float], decimals: int, meaning: str) -> Any:
    return field(default=default, metadata={"about": FlowField(default, span, decimals, meaning)})


@dataclass(frozen=True)
class OperatingPoint:
    """Each field is a number, or a tensor that broadcasts with the batch of sections."""

    re: Value = _flow_field(2e6, (2e3, 2.6e8), 0, "Reynolds number on the chord")
    alpha: Value = _flow_field(0.0, (-17, 18), 2, "Angle of attack in degrees")
    n_crit: Value = _flow_field(9.0, (0, 18), 1, "Amplification factor at which transition occurs")
    xtr_upper: Value = _flow_field(1.0, (0, 1), 2, "Where transition is forced on the upper surface")
    xtr_lower: Value = _flow_field(1.0, (0, 1), 2, "Where transition is forced on the lower surface")
    mach: Value = _flow_field(0.0, (0, 0.7), 2, "Mach number of the free stream")
    flap: Value = _flow_field(0.0, (-25, 25), 1, "Flap angle in degrees, down positive")
    hinge: Value = _flow_field(0.75, (0.6, 0.9), 2, "Where along the chord the flap is hinged")
    hinge_y: Value = _flow_field(0.5, (0, 1), 2, "The hinge's height, as a share of the thickness there from below")

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> "OperatingPoint":
        """From the flow fields that a table's row has. The others take their defaults."""
        return cls(**{name: row[name] for name in FLOW_FIELDS if name in row})

    @classmethod
    def gather(cls, points: "Sequence[OperatingPoint]", join: "Callable[[list[Any]], Tensor]") -> "OperatingPoint":
        """Several points as one, by `join`ing each field's values. A field left at its default stays a number."""
        columns = {name: [getattr(point, name) for point in points] for name in FLOW_FIELDS}
        return cls(**{name: join(values) for name, values in columns.items() if not _all_default(name, values)})

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in FLOW_FIELDS}

    def at(self, alpha: Value) -> "OperatingPoint":
        return replace(self, alpha=alpha)

    def map(self, function: "Callable[[Tensor], Tensor]") -> "OperatingPoint":
        """The same point with `function` applied to each field that is a tensor, such as to index or move it."""
        return OperatingPoint(*(value if is_number(value) else function(value) for value in self.as_dict().values()))

    def is_default(self, name: str) -> bool:
        """Whether a field is a plain number at its default, so that work on it can be skipped."""
        return _all_default(name, [getattr(self, name)])


FLOW_FIELDS: dict[str, FlowField] = {each.name: each.metadata["about"] for each in fields(OperatingPoint)}


def is_number(value: object) -> bool:
    return isinstance(value, int | float)


def _all_default(name: str, values: Sequence[Any]) -> bool:
    return all(is_number(value) and value == FLOW_FIELDS[name].default for value in values)
