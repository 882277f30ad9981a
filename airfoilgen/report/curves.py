"""The numbers behind the plots: a section's polar in one flow, and its pressure at one angle."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from airfoilgen.aero.evaluator import PLAUSIBLE, Performance, Surrogate
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.aero.polars import FARTHEST_ALPHA, STALL_AFTERMATH, attached_range

_ANGLES = torch.arange(-FARTHEST_ALPHA + 4, FARTHEST_ALPHA + 0.1, 0.25)
# Away from the side that a section works on, its polar is followed only this far past zero, and while it is no guess.
_FAR_SIDE_LIFT, _FAR_SIDE_DEGREES = 0.5, 8.0


@dataclass(frozen=True, eq=False)
class Polar:
    """Columns by rising alpha: alpha, cl, cd, cm, glide, confidence, cp_min, both transitions, and cd_uncertainty.

    `cp` is (angles, 2, S), as `aero.pressure` defines it.
    """

    columns: dict[str, np.ndarray]

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[name]

    @classmethod
    def of(cls, alpha: Tensor, aero: Performance) -> "Polar":
        """From a performance of any batch shape, which `alpha` has too."""
        upper, lower = aero.transition.clamp(0, 1).unbind(-1)
        figures = {"alpha": alpha, "cl": aero.cl, "cd": aero.cd, "cm": aero.cm, "glide": aero.cl / aero.cd}
        figures |= {"transition_upper": upper, "transition_lower": lower, "confidence": aero.confidence}
        figures["cd_uncertainty"] = aero.uncertainty("cd")
        cp = aero.cp.flatten(0, -3).numpy()
        columns = {name: values.flatten().numpy() for name, values in figures.items()}
        return cls(columns | {"cp": cp, "cp_min": cp.min((1, 2))})

    @classmethod
    def join(cls, parts: "Sequence[Polar]") -> "Polar":
        whole = cls({name: np.concatenate([part[name] for part in parts]) for name in parts[0].columns})
        return whole.take(whole["alpha"].argsort())

    def take(self, rows: np.ndarray | slice) -> "Polar":
        return Polar({name: values[rows] for name, values in self.columns.items()})

    def attached(self) -> slice:
        """The rows between the stalls."""
        lowest, highest = attached_range(torch.from_numpy(self["cl"]), torch.from_numpy(self["cd"]))
        return slice(int(lowest), int(highest) + 1)

    def alpha_at(self, lift: float) -> float:
        """Read off the curve. For a lift that is out of reach, the angle of the nearer stall."""
        rows = self.attached()
        return float(np.interp(lift, np.maximum.accumulate(self["cl"][rows]), self["alpha"][rows]))


@torch.no_grad()
def figures_at(evaluator: Surrogate, ordinates: np.ndarray, flow: OperatingPoint, alpha: Tensor | float) -> Polar:
    """Of a profile (2, N) at one angle or several."""
    angles = torch.as_tensor(alpha, dtype=torch.float32).reshape(-1)
    return Polar.of(angles, evaluator(torch.from_numpy(ordinates).float(), flow.at(angles)))


def polar_of(evaluator: Surrogate, ordinates: np.ndarray, flow: OperatingPoint, lifts: Sequence[float] = ()) -> Polar:
    """From a little past one stall to a little past the other, less a far side that none of the `lifts` is on."""
    polar = figures_at(evaluator, ordinates, flow, _ANGLES)
    alpha, attached = polar["alpha"], polar.attached()
    low, high = alpha[attached][0] - STALL_AFTERMATH, alpha[attached][-1] + STALL_AFTERMATH
    least, most = min(lifts, default=0.0), max(lifts, default=0.0)
    first, last = polar.alpha_at(least), polar.alpha_at(most)
    known = alpha[polar["confidence"] >= PLAUSIBLE]
    if most >= -least:
        low = max(
            polar.alpha_at(min(least, 0) - _FAR_SIDE_LIFT), known.min(initial=first), min(first, 0) - _FAR_SIDE_DEGREES
        )
    else:
        high = min(
            polar.alpha_at(max(most, 0) + _FAR_SIDE_LIFT), known.max(initial=last), max(last, 0) + _FAR_SIDE_DEGREES
        )
    return polar.take((alpha >= low - 1) & (alpha <= high + 1))
