"""Optimising one brief: among the shapes that NeuralFoil sees whole, and then as CS-Reps."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from airfoilgen.aero.kulfan import fit_kulfan, kulfan_basis
from airfoilgen.design import guards
from airfoilgen.design.problem import Problem, Term
from airfoilgen.design.solvers import Candidate, Solution, Space
from airfoilgen.geometry.csrep import circle_fronts, sweep
from airfoilgen.geometry.envelope import CONTROL_COUNT, ordinate_jacobian
from airfoilgen.geometry.extract import extract
from airfoilgen.geometry.measures import MOST_REVERSALS, faults, reversals, te_gap
from airfoilgen.spec.assessment import Assessment, assess
from airfoilgen.spec.brief import Brief, Limit

APART = 2e-3
NEARLY_AS_GOOD = 0.015
_STEPS, _VARIANT_STEPS, _RESTORING_STEPS, _SETTLING_ROUNDS = 60, 4, 40, 4
_ROUGH_ACCURACY = 1e-3


class Finished(NamedTuple):
    csrep: Tensor
    assessment: Assessment
    met: Tensor


class Search:
    """`limits` are the brief's and the guards'. `costs` are added to the objective."""

    def __init__(self, brief: Brief, limits: Sequence[Limit], costs: Sequence[Term] = ()) -> None:
        self.brief, self.costs = brief, [guards.roughness, *costs]
        self.most_reversals = min(brief.geometry.max_reversals, MOST_REVERSALS)
        self.gap = next((limit for limit in limits if limit.quantity == "te_gap"), Limit("te_gap", 0, 0.25))
        self.limits = list(dict.fromkeys([*limits, self.gap]))
        self.directions = guards.smooth_directions(brief.geometry.symmetric, not self.gap.is_number)

    @cached_property
    def _problem(self) -> Problem:
        return Problem(self.brief, self.limits, opinions=2)

    @cached_property
    def _limits_alone(self) -> Problem:
        return Problem(self.brief, self.limits, opinions=0)

    def admit(self, ordinates: Tensor) -> Tensor:
        """The nearest shapes in the family that is searched, with the brief's symmetry and trailing edge."""
        ordinates = ordinates.double()
        weights = fit_kulfan((ordinates - ordinates.flip(1)) / 2 if self.brief.geometry.symmetric else ordinates)
        weights[:, -1] = weights[:, -1].clamp(self.gap.low, self.gap.high)
        return torch.einsum("bk,ksn->bsn", weights, kulfan_basis())

    def starts(self, ordinates: Tensor) -> list[Candidate]:
        """The shapes as starting points, most promising first."""
        seen = assess(self.admit(ordinates), self.brief, rough=True)
        promise = self.brief.cost(seen.figure) + 0.03 * seen.misses(self.limits).log1p().sum(1)
        return [Candidate(seen.ordinates[row], seen.points["alpha"][row]) for row in promise.argsort()]

    def _guarded(self, start: Candidate, solve: Callable[[Candidate, list[Term]], Solution]) -> Solution:
        """Constraints on where the peak and the reversals lie hinder the search, so they come in only if needed."""
        peak, bends = guards.one_peak(), list[Term]()
        for _ in range(3):
            solution = solve(start, [guards.soundness, peak, *bends])
            start, shape = solution.candidate, solution.candidate.ordinates
            two_peaks, wavy = faults(shape[None])["second thickness peak"], reversals(shape).max() > self.most_reversals
            if not (two_peaks or wavy):
                return solution
            peak = guards.one_peak(shape) if two_peaks else peak
            bends = [guards.few_reversals(shape, self.most_reversals)] if wavy else bends
        return solution._replace(violation=max(solution.violation, 1.0))

    def optimise(
        self,
        start: Candidate,
        margins: Sequence[Term] = (),
        costs: Sequence[Term] = (),
        steps: int = _STEPS,
        directions: Tensor | None = None,
    ) -> Solution:
        def solve(start: Candidate, guarding: list[Term]) -> Solution:
            space = Space(
                self._problem,
                start,
                self.directions if directions is None else directions,
                [*self.costs, *costs],
                [*guarding, *margins],
            )
            solution = space.minimise(steps)
            if solution.feasible:
                return solution
            return Space(self._problem, solution.candidate, solution.directions, space.costs, space.margins).restore(
                _RESTORING_STEPS // 4
            )

        return self._guarded(start, solve)

    def descend(self, start: Candidate) -> Solution:
        """From a start that may be far off. Most of the way needs no second opinion, which costs half of each step."""
        problem, margins = Problem(self.brief, self.limits, opinions=1), [guards.soundness, guards.one_peak()]
        near = Space(problem, start, self.directions, self.costs, margins).minimise(_STEPS, _ROUGH_ACCURACY)
        return self.optimise(near.candidate, directions=near.directions)

    def restore(self, start: Candidate) -> Solution:
        """Any shape that meets the limits, or the one that misses them least."""
        return self._guarded(
            start,
            lambda at, margins: Space(self._limits_alone, at, self.directions, (), margins).restore(_RESTORING_STEPS),
        )

    def variant(self, best: Solution, others: Sequence[Solution], random: torch.Generator) -> Solution:
        """The best design that is apart from all the others, sought from a random step off the best one."""
        taken = torch.stack([other.candidate.ordinates for other in others])
        margin = guards.apart_from(taken, 1.1 * APART)
        pushes = torch.randn(16, len(self.directions), generator=random).double() @ best.directions.flatten(1)
        pushes = pushes.view(-1, *taken.shape[1:])
        shapes = best.candidate.ordinates + pushes * (1.5 * APART / pushes.abs().amax((1, 2), keepdim=True))
        start = best.candidate._replace(ordinates=shapes[margin(shapes).amin(1).argmax()])
        found = self.optimise(start, [margin], steps=_VARIANT_STEPS, directions=best.directions)
        if not found.feasible or found.cost > best.cost + NEARLY_AS_GOOD:
            return self.optimise(found.candidate, [margin], steps=4 * _VARIANT_STEPS, directions=found.directions)
        return found

    def _settle(self, csrep: Tensor, alpha: Tensor) -> Tensor:
        """The least change to a CS-Rep that brings it back within the limits."""
        csrep, ordinates, contacts = sweep(csrep[None].double())
        moves = guards.smooth_moves(self.brief.geometry.symmetric)
        directions = torch.einsum("mk,ksn->msn", moves, ordinate_jacobian(csrep, contacts)[0])
        wavy = reversals(ordinates).max() > self.most_reversals
        bends = [guards.few_reversals(ordinates[0], self.most_reversals)] if wavy else []
        step = Space(self._limits_alone, Candidate(ordinates[0], alpha), directions, (), bends).restore(8).step
        return (csrep[0] + (step @ moves).view(2, CONTROL_COUNT)).float()

    def _measure(self, csrep: Tensor, gap: Tensor, alpha: Tensor) -> Finished:
        """Make exact what a fit has only nearly, which is symmetry and the trailing edge's gap, and measure afresh."""
        csrep[:, 0] *= not self.brief.geometry.symmetric
        csrep[:, 1, -1] *= gap > 0
        for _ in range(2 * bool(gap.any())):
            # The whole taper moves, since the last radius may not exceed the one before it.
            csrep[:, 1] += (gap - te_gap(sweep(csrep).ordinates))[:, None] / 2 * circle_fronts(csrep) ** 4
        csrep, ordinates, _ = sweep(csrep)
        seen = assess(ordinates, self.brief, alpha)
        return Finished(
            csrep, seen, ~seen.misses(self.limits).any(1) & (reversals(ordinates).amax(1) <= self.most_reversals)
        )

    def finish(self, solutions: Sequence[Solution]) -> Finished:
        """The solutions as valid CS-Reps."""
        shapes, alpha = (
            torch.stack(part) for part in zip(*(solution.candidate for solution in solutions), strict=True)
        )
        gap = te_gap(shapes).float()
        gap = gap.where(gap > 1e-6, 0)
        finished = self._measure(extract(shapes).csrep, gap, alpha)
        for _ in range(_SETTLING_ROUNDS):
            rows = [row for row, solution in enumerate(solutions) if solution.feasible and not finished.met[row]]
            if not rows:
                break
            csrep, alpha = finished.csrep, finished.assessment.points["alpha"]
            csrep[rows] = torch.stack([self._settle(csrep[row], alpha[row]) for row in rows])
            finished = self._measure(csrep, gap, alpha)
        return finished
