"""XFoil as an evaluator. It takes some 50 ms a point, has no gradients, and gives NaN where it does not converge."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from airfoilgen.aero.evaluator import Evaluator, Performance
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.aero.polars import FARTHEST_ALPHA
from airfoilgen.aero.pressure import SPEED_COUNT
from airfoilgen.aero.xfoil.cases import Case, run_cases
from airfoilgen.aero.xfoil.commands import Solution
from airfoilgen.aero.xfoil.sweeps import Sweep, run_sweeps
from airfoilgen.geometry.stations import selig_points

_APPROACH_STEPS = 4
_UNSOLVED = Solution._make([*[np.nan] * 7, np.full((2, SPEED_COUNT), np.nan), False])


class XFoil(Evaluator):
    name = "xfoil"
    polar_step = 0.25

    @property
    def key(self) -> str:
        return self.name

    def __call__(self, ordinates: Tensor, point: OperatingPoint) -> Performance:
        return self.at_lifts(ordinates, point, torch.tensor(torch.nan))[1]

    def at_lifts(
        self, ordinates: Tensor, point: OperatingPoint, lift: Tensor, rough: bool = False
    ) -> tuple[Tensor, Performance]:
        """Alpha and the performance at each lift, which is sought from the point's alpha. It must be a near guess."""
        outlines = selig_points(ordinates.detach().reshape(-1, *ordinates.shape[-2:]).cpu().numpy())
        numbers = torch.arange(ordinates.shape[:-2].numel()).view(ordinates.shape[:-2])
        flows = (torch.as_tensor(value, dtype=torch.float64).cpu() for value in point.as_dict().values())
        columns = torch.broadcast_tensors(numbers, lift.cpu(), *flows)
        cases = [
            Case(outlines[number], OperatingPoint(*flow), None if np.isnan(cl) else cl)
            for number, cl, *flow in zip(*(column.flatten().tolist() for column in columns), strict=True)
        ]
        # A lift that XFoil's own search cannot find is where its lift curve jumps, which is no place for a design.
        alpha, aero = _performance(run_cases(cases, by_alpha=False), columns[0].shape, point, ordinates)
        return alpha.where(alpha.isfinite(), point.alpha), aero

    def along(self, ordinates: Tensor, point: OperatingPoint) -> Performance:
        sweeps, angles = [], torch.as_tensor(point.alpha)
        flows = torch.broadcast_tensors(*(torch.as_tensor(value) for value in point.at(angles[0]).as_dict().values()))
        for profile, own, flow in zip(ordinates, angles.T.tolist(), torch.stack(flows, 1).tolist(), strict=True):
            approach = np.linspace(0, own[0], _APPROACH_STEPS, endpoint=False).tolist()
            kept = [angle for angle in own if abs(angle) <= FARTHEST_ALPHA]
            sweeps.append(Sweep(selig_points(profile.cpu().numpy()), OperatingPoint(*flow), [*approach, *kept]))
        found = [
            [None if swept.reason else swept.solution for swept in own[_APPROACH_STEPS:]] for own in run_sweeps(sweeps)
        ]
        solutions = [own[step] if step < len(own) else None for step in range(len(angles)) for own in found]
        return _performance(solutions, angles.shape, point, ordinates)[1]


def _performance(
    solutions: Sequence[Solution | None], batch: torch.Size, point: OperatingPoint, like: Tensor
) -> tuple[Tensor, Performance]:
    def column(name: str) -> Tensor:
        values = like.new_tensor(np.array([getattr(solution or _UNSOLVED, name) for solution in solutions]))
        return values.view((*batch, *values.shape[1:]))

    cl, cd, cm = map(column, ("cl", "cd", "cm"))
    transition = torch.stack([column("transition_upper"), column("transition_lower")], -1)
    return column("alpha"), Performance(cl, cd, cm, cd.isfinite().to(cd), transition, column("speed"), point.mach)
