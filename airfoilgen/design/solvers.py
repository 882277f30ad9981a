"""scipy's optimisers on a Problem. The variables are steps along given directions of shape, and the free alphas."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import BFGS, least_squares, minimize
from torch import Tensor

from airfoilgen.design.problem import INSET, Problem, Term, Values
from airfoilgen.spec.assessment import POLAR_SPAN

# SLSQP has one accuracy for the cost and the constraints, so the constraints are scaled to suit the cost's.
_ACCURACY = 2e-4
_PER_TOLERANCE = 0.01
_NUDGE = 1e-6
_DEGREES_PER_UNIT = 1.5


class Candidate(NamedTuple):
    ordinates: Tensor
    alpha: Tensor


class Solution(NamedTuple):
    candidate: Candidate
    cost: float
    # The size of the misses, in tolerances.
    violation: float
    # From the start, along each direction.
    step: Tensor
    # Directions in which the cost curves equally, as far as the search learned. A search nearby is quicker in them.
    directions: Tensor

    @property
    def feasible(self) -> bool:
        return self.violation < 0.75 * INSET


class _Point:
    """The problem's values at one x. Their Jacobians are worked out only if they are asked for."""

    def __init__(self, space: "Space", x: np.ndarray) -> None:
        self.space, self.x = space, torch.tensor(x)[None]
        ordinates, alpha = space.place(self.x)
        values, self._close_by = space.problem.at(ordinates, alpha, space.costs, space.margins)
        self.values = [part[0].nan_to_num(0, 1e6, -1e6).numpy() for part in values]
        self.misses = np.concatenate([self.values[1], self.values[2].clip(max=0)])
        candidate, step = Candidate(ordinates[0], alpha[0]), self.x[0, : space.direction_count]
        self.solution = Solution(
            candidate, float(self.values[0]), float(np.linalg.norm(self.misses)), step, space.directions
        )

    @cached_property
    def jacobians(self) -> list[np.ndarray]:
        """NeuralFoil's part comes from autograd. The geometry is all but linear, so differences in float64 serve."""
        nudged: Values = self._close_by(*self.space.place(self.x + self.space.nudges))
        return [
            np.ascontiguousarray(np.nan_to_num(part.numpy() - value).T) / _NUDGE
            for part, value in zip(nudged, self.values, strict=True)
        ]


class Space:
    """The neighbourhood of a start. A step in shape also turns each free alpha so as to keep its lift."""

    def __init__(
        self, problem: Problem, start: Candidate, directions: Tensor, costs: Sequence[Term], margins: Sequence[Term]
    ) -> None:
        self.problem, self.costs, self.margins = problem, costs, margins
        self.start, self.direction_count = Candidate(start.ordinates.double(), start.alpha.double()), len(directions)
        self.directions = directions
        free = [i for i, point in enumerate(problem.brief.point) if point.alpha is None]
        self.size = len(directions) + len(free)
        self.nudges = _NUDGE * torch.eye(self.size, dtype=torch.float64)
        self.shapes = torch.cat([directions, directions.new_zeros(len(free), *directions.shape[1:])]).flatten(1)
        self.turns = self.shapes.new_zeros(self.size, len(start.alpha))
        self.turns[range(len(directions), self.size), free] = _DEGREES_PER_UNIT
        self._visited: list[Solution] = []
        self._latest: tuple[bytes, _Point] | None = None

        origin = self._at(np.zeros(self.size))
        slopes = torch.from_numpy(origin.jacobians[3][free])
        per_degree = (slopes[:, len(directions) :].diagonal() / _DEGREES_PER_UNIT).clamp_min(0.05)
        self.turns[: len(directions), free] = -slopes[:, : len(directions)].T / per_degree
        # The steps have a new meaning now, though the values at the origin stand.
        del origin.jacobians

    def place(self, x: Tensor) -> tuple[Tensor, Tensor]:
        ordinates = self.start.ordinates + (x @ self.shapes).view(-1, *self.start.ordinates.shape)
        return ordinates, (self.start.alpha + x @ self.turns).clamp(-POLAR_SPAN[1], POLAR_SPAN[1])

    def _at(self, x: np.ndarray) -> _Point:
        if self._latest is None or self._latest[0] != x.tobytes():
            self._latest = x.tobytes(), _Point(self, x)
            self._visited.append(self._latest[1].solution)
        return self._latest[1]

    def _best(self) -> Solution:
        return min(self._visited, key=lambda s: (0, s.cost + 2e-3 * s.violation) if s.feasible else (1, s.violation))

    def minimise(self, steps: int, accuracy: float = _ACCURACY) -> Solution:
        """The best point that SLSQP visits."""
        origin, path = np.zeros(self.size), list[_Point]()

        def gradient(x: np.ndarray) -> np.ndarray:
            path.append(self._at(x))
            return path[-1].jacobians[0]

        constraints = [
            {
                "type": kind,
                "fun": lambda x, part=part: _PER_TOLERANCE * self._at(x).values[part],
                "jac": lambda x, part=part: _PER_TOLERANCE * self._at(x).jacobians[part],
            }
            for part, kind in ((1, "eq"), (2, "ineq"))
            if self._at(origin).values[part].size
        ]
        result = minimize(
            lambda x: self._at(x).values[0],
            origin,
            jac=gradient,
            method="SLSQP",
            constraints=constraints,
            options={"maxiter": steps, "ftol": accuracy},
        )
        return self._best()._replace(directions=self._rescaled(path, _PER_TOLERANCE * result.multipliers))

    def _rescaled(self, path: Sequence[_Point], multipliers: np.ndarray) -> Tensor:
        """SLSQP keeps its estimate of the Lagrangian's Hessian to itself, so it is made again from the same steps."""
        hessian = BFGS("damp_update", init_scale=1.0)
        hessian.initialize(self.size, "hess")
        slopes = [point.jacobians[0] - multipliers @ np.vstack(point.jacobians[1:3]) for point in path]
        for step, change in zip(np.diff([point.x[0] for point in path], axis=0), np.diff(slopes, axis=0), strict=True):
            if change.any():
                hessian.update(step, change)
        count = len(self.directions)
        curvatures, axes = np.linalg.eigh(np.nan_to_num(hessian.get_matrix()[:count, :count]))
        return torch.tensordot(torch.from_numpy((axes / curvatures.clip(0.03, 1e3) ** 0.5).T), self.directions, 1)

    def restore(self, steps: int) -> Solution:
        """A near point that meets the limits or, failing that, the one that misses them least."""

        def misses(x: np.ndarray) -> np.ndarray:
            return np.concatenate([self._at(x).misses, 1e-2 * x])

        def jacobian(x: np.ndarray) -> np.ndarray:
            point = self._at(x)
            return np.vstack(
                [point.jacobians[1], point.jacobians[2] * (point.values[2] < 0)[:, None], 1e-2 * np.eye(len(x))]
            )

        def stop_when_met(x: np.ndarray) -> None:
            if self._best().violation < INSET / 4:
                raise StopIteration

        least_squares(misses, np.zeros(self.size), jacobian, max_nfev=steps, ftol=1e-3, callback=stop_when_met)
        return self._best()
