"""scipy's optimisers on a Problem. The variables are steps along given directions of shape, free flaps and alphas."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import BFGS, least_squares, minimize
from torch import Tensor

from airfoilgen.aero.polars import FARTHEST_ALPHA
from airfoilgen.design.problem import INSET, Problem, Term
from airfoilgen.design.watch import Watch
from airfoilgen.spec.assessment import Candidate

# SLSQP has one accuracy for the cost and the constraints, so the constraints are scaled to suit the cost's.
ACCURACY = 6e-4
_PER_TOLERANCE = 0.01
_NUDGE = 1e-6
# The degrees in a variable's unit, such that the cost curves about as much as along a direction of shape.
_ALPHA_UNIT, _FLAP_UNIT = 1.5, 10.0
_LEAST_LIFT_SLOPE = 0.05
# Among feasible points, a miss of one tolerance costs this much.
_PRICE_OF_A_MISS = 2e-3
# While limits are restored, a step of one unit counts as a miss of this many tolerances.
_RELUCTANCE = 1e-2
_CURVATURE_SPAN = (0.03, 1e3)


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


class Arrays(NamedTuple):
    """A problem's values at one x or, with a last axis for x, their Jacobians."""

    cost: np.ndarray
    equalities: np.ndarray
    inequalities: np.ndarray
    lift: np.ndarray


class _Point:
    """The problem's values at one x, and their Jacobians.

    The evaluator's part of those comes from autograd. The geometry is all but linear, so differences in float64 serve.
    """

    def __init__(self, space: "Space", x: np.ndarray) -> None:
        self.space, self.x = space, torch.tensor(x)[None]
        candidates = space.place(self.x + space.nudges)
        self._values_at = space.problem.around(candidates.take(slice(1)), space.costs, space.margins)
        self.measure(candidates)
        self.misses = np.concatenate([self.values.equalities, self.values.inequalities.clip(max=0)])
        violation, step = float(np.linalg.norm(self.misses)), self.x[0, : len(space.directions)]
        self.solution = Solution(candidates.take(0), float(self.values.cost), violation, step, space.directions)

    def measure(self, candidates: Candidate) -> None:
        """The first candidate is at x, and each of the others is nudged along one variable."""
        parts = [part.nan_to_num(0, 1e6, -1e6).numpy() for part in self._values_at(candidates)]
        self.values = Arrays(*(part[0] for part in parts))
        self.jacobians = Arrays(*(np.ascontiguousarray((part[1:] - part[0]).T) / _NUDGE for part in parts))


class Space:
    """The neighbourhood of a start. A step in shape or flap also turns each free alpha so as to keep its lift.

    `directions` (M, 2, N) span the shapes. `costs` are added to the problem's, and `margins` to its inequalities.
    """

    def __init__(
        self,
        problem: Problem,
        start: Candidate,
        directions: Tensor,
        costs: Sequence[Term],
        margins: Sequence[Term],
        watch: Watch,
    ) -> None:
        self.problem, self.directions, self.costs, self.margins = problem, directions, costs, margins
        self.start, self._watch = Candidate(*(part.double() for part in start)), watch
        free_alphas = problem.spec.alpha[0].isnan().nonzero()[:, 0]
        first_alpha = len(directions) + len(problem.free_flaps)
        self.size = first_alpha + len(free_alphas)
        self.nudges = torch.nn.functional.pad(_NUDGE * torch.eye(self.size, dtype=torch.float64), (0, 0, 1, 0))
        # What a unit of each variable does to the shape, the flaps and the alphas.
        self.shapes = torch.nn.functional.pad(directions.flatten(1), (0, 0, 0, self.size - len(directions)))
        self.deflections, self.turns = self.shapes.new_zeros(2, self.size, len(start.alpha))
        self.deflections[torch.arange(len(directions), first_alpha), problem.free_flaps] = _FLAP_UNIT
        self.turns[torch.arange(first_alpha, self.size), free_alphas] = _ALPHA_UNIT
        self._visited: list[Solution] = []
        self._latest: tuple[bytes, _Point] | None = None

        origin = self.at(np.zeros(self.size))
        slopes = torch.from_numpy(origin.jacobians.lift)[free_alphas]
        per_degree = (slopes[:, first_alpha:].diagonal() / _ALPHA_UNIT).clamp_min(_LEAST_LIFT_SLOPE)
        self.turns[:first_alpha, free_alphas] = -slopes[:, :first_alpha].T / per_degree
        # The steps have a new meaning now, though the values at the origin stand.
        origin.measure(self.place(self.nudges))

    def place(self, x: Tensor) -> Candidate:
        ordinates = self.start.ordinates + (x @ self.shapes).view(-1, *self.start.ordinates.shape)
        alpha = (self.start.alpha + x @ self.turns).clamp(-FARTHEST_ALPHA, FARTHEST_ALPHA)
        return Candidate(ordinates, alpha, self.start.flap + x @ self.deflections)

    def at(self, x: np.ndarray) -> _Point:
        if self._latest is None or self._latest[0] != x.tobytes():
            self._latest = x.tobytes(), _Point(self, x)
            self._visited.append(self._latest[1].solution)
            self._watch.saw(self._visited[-1].candidate.ordinates)
        return self._latest[1]

    def _best(self) -> Solution:
        if feasible := [solution for solution in self._visited if solution.feasible]:
            return min(feasible, key=lambda solution: solution.cost + _PRICE_OF_A_MISS * solution.violation)
        return min(self._visited, key=lambda solution: solution.violation)

    def minimise(self, steps: int, accuracy: float = ACCURACY) -> Solution:
        """The best point that SLSQP visits."""
        origin, path = np.zeros(self.size), list[_Point]()

        def gradient(x: np.ndarray) -> np.ndarray:
            path.append(self.at(x))
            return path[-1].jacobians.cost

        constraints = [
            {
                "type": kind,
                "fun": lambda x, part=part: _PER_TOLERANCE * getattr(self.at(x).values, part),
                "jac": lambda x, part=part: _PER_TOLERANCE * getattr(self.at(x).jacobians, part),
            }
            for part, kind in (("equalities", "eq"), ("inequalities", "ineq"))
            if getattr(self.at(origin).values, part).size
        ]
        result = minimize(
            lambda x: self.at(x).values.cost,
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
        jacobians = [point.jacobians for point in path]
        slopes = [each.cost - multipliers @ np.vstack([each.equalities, each.inequalities]) for each in jacobians]
        for step, change in zip(np.diff([point.x[0] for point in path], axis=0), np.diff(slopes, axis=0), strict=True):
            if change.any():
                hessian.update(step, change)
        count = len(self.directions)
        curvatures, axes = np.linalg.eigh(np.nan_to_num(hessian.get_matrix()[:count, :count]))
        scaled_axes = torch.from_numpy((axes / curvatures.clip(*_CURVATURE_SPAN) ** 0.5).T)
        return torch.tensordot(scaled_axes, self.directions, 1)

    def restore(self, steps: int) -> Solution:
        """A near point that meets the limits or, failing that, the one that misses them least."""

        def misses(x: np.ndarray) -> np.ndarray:
            return np.concatenate([self.at(x).misses, _RELUCTANCE * x])

        def jacobian(x: np.ndarray) -> np.ndarray:
            point = self.at(x)
            missed = np.where(point.values.inequalities[:, None] < 0, point.jacobians.inequalities, 0)
            return np.vstack([point.jacobians.equalities, missed, _RELUCTANCE * np.eye(len(x))])

        def stop_when_met(x: np.ndarray) -> None:
            if self._best().violation < INSET / 4:
                raise StopIteration

        least_squares(misses, np.zeros(self.size), jacobian, max_nfev=steps, ftol=1e-3, callback=stop_when_met)
        return self._best()
