"""XFoil as an evaluator. It takes some 50 ms a point, has no gradients, and gives NaN where it does not converge."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from airfoilgen.aero.evaluator import Evaluator, Performance
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.aero.pressure import SPEED_COUNT
from airfoilgen.aero.xfoil.cases import Case, run_cases
from airfoilgen.aero.xfoil.commands import Solution
from airfoilgen.geometry.stations import selig_points

_UNSOLVED = Solution(*[np.nan] * 7, speed=np.full((2, SPEED_COUNT), np.nan), is_false=False)  # type: ignore[misc]


class XFoil(Evaluator):
    name = "xfoil"

    @property
    def key(self) -> str:
        return self.name

    def __call__(self, ordinates: Tensor, point: OperatingPoint) -> Performance:
        return self.at_lifts(ordinates, point, torch.tensor(torch.nan))[1]

    def at_lifts(
        self, ordinates: Tensor, point: OperatingPoint, lift: Tensor, by_alpha: bool = True
    ) -> tuple[Tensor, Performance]:
        """Alpha and the performance at each lift, which is sought from the point's alpha. NaN keeps that alpha."""
        outlines = selig_points(ordinates.detach().reshape(-1, *ordinates.shape[-2:]).cpu().numpy())
        numbers = torch.arange(ordinates.shape[:-2].numel()).view(ordinates.shape[:-2])
        flows = (torch.as_tensor(value, dtype=torch.float64).cpu() for value in point.as_dict().values())
        columns = torch.broadcast_tensors(numbers, lift.cpu(), *flows)
        cases = [
            Case(outlines[number], OperatingPoint(*flow), None if np.isnan(cl) else cl)
            for number, cl, *flow in zip(*(column.flatten().tolist() for column in columns), strict=True)
        ]
        return _performance(run_cases(cases, by_alpha=by_alpha), columns[0].shape, point, ordinates)


def _performance(
    solutions: Sequence[Solution | None], batch: torch.Size, point: OperatingPoint, like: Tensor
) -> tuple[Tensor, Performance]:
    def column(name: str) -> Tensor:
        values = like.new_tensor(np.array([getattr(solution or _UNSOLVED, name) for solution in solutions]))
        return values.view((*batch, *values.shape[1:]))

    cl, cd, cm = map(column, ("cl", "cd", "cm"))
    transition = torch.stack([column("transition_upper"), column("transition_lower")], -1)
    return column("alpha"), Performance(cl, cd, cm, cd.isfinite().to(cd), transition, column("speed"), point.mach)
