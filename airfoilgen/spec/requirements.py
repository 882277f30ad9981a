"""What is asked of a section: an operating point, and a value, a range or nothing for each quantity."""

import math
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import torch
from torch import Tensor

from airfoilgen.aero.neuralfoil import neuralfoil
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.base.errors import InputError, check_within
from airfoilgen.base.typed_numbers import PERCENT, parse_number
from airfoilgen.geometry.measures import max_thickness

QUANTITIES = ("cl", "cd", "cm", "thickness")
# How far a single number may be missed. CD's is a share of the number.
TOLERANCE = {"cl": 2e-3, "cd": 0.01, "cm": 2e-3, "thickness": 1e-3}
RE_RANGE = (5e4, 2e7)
ALPHA_RANGE = (-4.0, 12.0)
# Values beyond these are slips of unit, not hard requests.
_CONCEIVABLE = {"cl": (-3.0, 4.0), "cd": (0.0, 1.0), "cm": (-1.0, 1.0), "thickness": (0.0, 0.6)}

Wanted = float | str | tuple[float | None, float | None] | None


def parse_bounds(name: str, wanted: Wanted) -> tuple[float, float]:
    """The bounds of `0.6`, `"0.5:0.75"`, `":0.007"`, `(0.12, None)` or None. An open end is infinite."""
    if wanted is None:
        return -math.inf, math.inf
    try:
        parts = wanted.split(":") if isinstance(wanted, str) else np.atleast_1d(np.array(wanted, object))
        ends = [None if end is None or str(end).strip() == "" else parse_number(str(end), PERCENT) for end in parts]
        low, high = ends * 2 if len(ends) == 1 else ends
    except (TypeError, ValueError):
        raise InputError(f"{name} is {wanted!r}; give a number or a range, such as 0.6, 0.5:0.75 or :0.007") from None
    for end in (low, high):
        if end is not None:
            hint = "the possible" if name != "thickness" else "the chord fractions'"
            check_within(name, end, _CONCEIVABLE[name], hint)
    bounds = -math.inf if low is None else low, math.inf if high is None else high
    if bounds[0] > bounds[1]:
        raise InputError(f"{name} is an empty range: {low:g} is above {high:g}")
    if name in ("cd", "thickness"):
        if bounds[1] == 0:
            raise InputError(f"{name} must be above 0")
        if bounds[0] == 0:
            return -math.inf, bounds[1]
    return bounds


def describe_bounds(low: float, high: float) -> str:
    if low == high:
        return f"{low:g}"
    if math.isinf(low):
        return f"at most {high:g}"
    return f"at least {low:g}" if math.isinf(high) else f"{low:g} to {high:g}"


def to_scale(values: Tensor) -> Tensor:
    """QUANTITIES (..., 4) in units of their tolerance. Drag is logarithmic, since its tolerance is relative."""
    cl, cd, cm, thickness = values.unbind(-1)
    return torch.stack([cl, cd.clamp_min(0).log(), cm, thickness], -1) / values.new_tensor(list(TOLERANCE.values()))


def measure(ordinates: Tensor, point: OperatingPoint) -> tuple[Tensor, Tensor]:
    """The QUANTITIES (B, 4) of profiles, and NeuralFoil's confidence (B,) in them."""
    aero = neuralfoil()(ordinates, point)
    return torch.stack([aero.cl, aero.cd, aero.cm, max_thickness(ordinates)], -1), aero.confidence


@dataclass(frozen=True)
class Requirements:
    """A batch of requests. `low` and `high` (B, 4) bound QUANTITIES; they are equal for a single number."""

    re: Tensor
    alpha: Tensor
    low: Tensor
    high: Tensor

    @classmethod
    def parse(
        cls,
        cl: Wanted = None,
        cd: Wanted = None,
        cm: Wanted = None,
        thickness: Wanted = None,
        re: float = 2e6,
        alpha: float = 0.0,
    ) -> Self:
        """One request, checked."""
        re = check_within("re", re, RE_RANGE, "the generator's")
        alpha = check_within("alpha", alpha, ALPHA_RANGE, "the generator's")
        bounds = torch.tensor([list(map(parse_bounds, QUANTITIES, (cl, cd, cm, thickness)))])
        return cls(torch.tensor([re]), torch.tensor([alpha]), bounds[..., 0], bounds[..., 1])

    @classmethod
    def join(cls, batches: "list[Requirements]") -> Self:
        return cls(*(torch.cat([getattr(batch, field.name) for batch in batches]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.re)

    def __getitem__(self, rows: Tensor | slice) -> "Requirements":
        return Requirements(self.re[rows], self.alpha[rows], self.low[rows], self.high[rows])

    def repeat(self, count: int) -> "Requirements":
        """Each request `count` times in a row."""
        return self[torch.arange(len(self)).repeat_interleave(count)]

    def to(self, device: torch.device) -> "Requirements":
        return Requirements(*(getattr(self, field.name).to(device) for field in fields(self)))

    def dropped(self, where: Tensor | bool = True) -> "Requirements":
        """The same operating points with nothing asked, for all quantities or those in `where` (B, 4)."""
        where = torch.as_tensor(where, device=self.re.device)
        return Requirements(
            self.re, self.alpha, self.low.masked_fill(where, -math.inf), self.high.masked_fill(where, math.inf)
        )

    @property
    def point(self) -> OperatingPoint:
        return OperatingPoint(self.re, self.alpha)

    @property
    def exact(self) -> Tensor:
        return self.low == self.high

    @property
    def widths(self) -> Tensor:
        """Of each range, in tolerances."""
        return to_scale(self.high) - to_scale(self.low)

    def miss(self, values: Tensor, inset: Tensor | float = 0.0) -> Tensor:
        """How far the values (B, 4) lie above (+) or below (-) their bounds, in tolerances.

        `inset` narrows each range by that many tolerances at each end, down to its middle half.
        """
        low, high, scaled = to_scale(self.low), to_scale(self.high), to_scale(values)
        margin = (self.widths / 4).minimum(torch.as_tensor(inset))
        return scaled - scaled.clamp(low + margin, high - margin)

    def met(self, values: Tensor) -> Tensor:
        """Which quantities (B, 4) are met, with room for the rounding between us and any other NeuralFoil."""
        return self.miss(values, inset=0.005).abs() <= 0.98 * self.exact
