"""Optimising one spec among the shapes that a network sees whole."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import torch
from torch import Tensor

from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.aero.kulfan import fit_kulfan, kulfan_basis, roughness
from airfoilgen.aero.neuralfoil import LARGEST_SIZE, neuralfoil
from airfoilgen.design import guards
from airfoilgen.design.probes import Probe
from airfoilgen.design.problem import Problem, Term
from airfoilgen.design.solvers import Solution, Space
from airfoilgen.design.watch import Watch
from airfoilgen.geometry.csrep import sweep
from airfoilgen.geometry.envelope import CONTROL_COUNT
from airfoilgen.geometry.measures import faults, reversals
from airfoilgen.geometry.naca import from_designation
from airfoilgen.geometry.outline import place
from airfoilgen.models.designing import measure_near
from airfoilgen.spec.assessment import Assessment, Candidate, assess, reassess
from airfoilgen.spec.quantities import QUANTITIES
from airfoilgen.spec.spec import Limit, Spec, Subject

_STEPS, _RESTORING_STEPS, _SETTLING_STEPS = 60, 40, 8
_GUARDING_ROUNDS = 3
_ROUGH_ACCURACY = 1e-3
# A share of one of the moves that settle a CS-Rep.
_NUDGE = 0.05
# In ranking starts: the cost of a miss, on a logarithmic scale of tolerances, for rough shapes and for near ones.
_ROUGH_MISS_PRICE, _NEAR_MISS_PRICE = 0.03, 0.005
# In hundredths of the chord.
_CAMBER_PER_LIFT = 5


def trust_limits(spec: Spec) -> list[Limit]:
    """A spec's least confidence, as a limit at each point."""
    points = range(spec.point_count) if spec.least_confidence else ()
    return [Limit(Subject("confidence", point, "trust"), spec.least_confidence, math.inf) for point in points]


def _ranked(found: Assessment, price: float) -> list[Candidate]:
    promise = found.cost + price * found.shortfalls.log1p().sum(1)
    return [found.candidate.take(row) for row in promise.argsort().tolist()]


class Search:
    """For a spec of one row. `costs` are added to its objective."""

    def __init__(self, spec: Spec, evaluator: Surrogate, watch: Watch, costs: Sequence[Term] = ()) -> None:
        self.spec, self.evaluator, self.watch, self.costs = spec, evaluator, watch, tuple(costs)
        self.prices: Mapping[Probe, float] = {}
        self.is_symmetric, self.most_reversals = bool(spec.symmetric[0]), spec.most_reversals[0]
        any_gap = Limit(Subject("te_gap"), *QUANTITIES["te_gap"].possible)
        gap = next((limit for limit in spec.limits if limit.subject.quantity == "te_gap"), any_gap)
        self.gap = gap._replace(low=max(gap.low, 0))
        self.directions = guards.smooth_directions(self.is_symmetric, not self.gap.is_number)
        self._guarded_spec = spec.with_limits([*(k for k in spec.limits if k != gap), self.gap, *trust_limits(spec)])

    def of(self, spec: Spec) -> "Search":
        """The same search for another spec."""
        return Search(spec, self.evaluator, self.watch, self.costs)

    def paying(self, prices: Mapping[Probe, float]) -> "Search":
        """The same search, with a price on further figures."""
        search = self.of(self.spec)
        search.prices = prices
        return search

    @cached_property
    def problem(self) -> Problem:
        """An evaluator that does not know its uncertainty gets a second opinion of the drag."""
        others = [] if self.evaluator.has_uncertainty else [neuralfoil(LARGEST_SIZE)]
        return Problem(self._guarded_spec, self.evaluator, drag_by=[self.evaluator, *others], prices=self.prices)

    @cached_property
    def _limits_alone(self) -> Problem:
        return Problem(self._guarded_spec, self.evaluator, drag_by=[])

    def admit(self, ordinates: Tensor) -> Tensor:
        """The nearest shapes in the family that is searched, with the spec's symmetry and trailing edge."""
        ordinates = ordinates.double()
        weights = fit_kulfan((ordinates - ordinates.flip(1)) / 2 if self.is_symmetric else ordinates)
        weights[:, -1] = weights[:, -1].clamp(self.gap.low, self.gap.high)
        return torch.einsum("bk,ksn->bsn", weights, kulfan_basis())

    def starts(self, ordinates: Tensor) -> list[Candidate]:
        """The shapes as starting points, most promising first. Stock NeuralFoil is quicker, and enough for this."""
        return _ranked(assess(self.admit(ordinates), self._guarded_spec, neuralfoil(), rough=True), _ROUGH_MISS_PRICE)

    def plain_start(self) -> Candidate:
        """A NACA section, for a brief so unusual that the generator's samples lead nowhere."""
        lift = float(self.spec.lift.nanmean().nan_to_num())
        # With no camber at all, a limit on camber would have no gradient.
        camber = max(round(min(abs(lift), 1) * _CAMBER_PER_LIFT), 1)
        digits = f"{camber}4{max(round(100 * float(self.spec.implied_thickness)), 1):02}"
        ordinates = torch.from_numpy(place([from_designation(digits)]).ordinates)
        return self.starts(ordinates if lift >= 0 else -ordinates.flip(1))[0]

    def guessed_starts(self, guesses: Candidate) -> list[Candidate]:
        """The same for shapes that come with near guesses of their controls."""
        admitted = guesses._replace(ordinates=self.admit(guesses.ordinates).float())
        return _ranked(
            measure_near(admitted, self.spec.repeat(len(guesses.ordinates)), self.evaluator), _NEAR_MISS_PRICE
        )

    def resumed(self, earlier: Candidate) -> Candidate:
        """An earlier design as a start. It keeps its controls if its brief had as many points."""
        if len(earlier.alpha) != self.spec.point_count:
            return self.starts(earlier.ordinates[None])[0]
        alpha = self.spec.alpha[0].to(earlier.alpha).where(self.spec.alpha[0].isfinite(), earlier.alpha)
        flap = earlier.flap.clamp(*self.spec.travel[0].unbind(-1))
        return Candidate(self.admit(earlier.ordinates[None])[0], alpha, flap)

    def _is_wavy(self, ordinates: Tensor) -> bool:
        return bool((reversals(ordinates) > self.most_reversals).any())

    def _guarded(self, start: Candidate, solve: Callable[[Candidate, list[Term]], Solution]) -> Solution:
        """Constraints on where the peak and the reversals lie hinder the search, so they come in only if needed."""
        peak, bends = guards.one_peak(), list[Term]()
        for _ in range(_GUARDING_ROUNDS):
            solution = solve(start, [guards.soundness, peak, *bends])
            start, shape = solution.candidate, solution.candidate.ordinates
            has_two_peaks, is_wavy = faults(shape[None])["second thickness peak"], self._is_wavy(shape)
            if not (has_two_peaks or is_wavy):
                return solution
            if has_two_peaks:
                peak = guards.one_peak(shape)
            if is_wavy:
                bends = [guards.few_reversals(shape, self.most_reversals)]
        return solution._replace(violation=max(solution.violation, 1.0))

    def optimise(
        self,
        start: Candidate,
        margins: Sequence[Term] = (),
        costs: Sequence[Term] = (),
        steps: int = _STEPS,
        directions: Tensor | None = None,
    ) -> Solution:
        """The best shape near `start` within the limits or, failing that, the one that misses them least.

        `margins` and `costs` hold for this solve only. `steps` is the most that SLSQP may take. `directions` are those
        of an earlier solution nearby, in which it needs fewer.
        """
        all_costs = [roughness, *self.costs, *costs]

        def solve(start: Candidate, guarding: list[Term]) -> Solution:
            along, all_margins = self.directions if directions is None else directions, [*guarding, *margins]
            solution = Space(self.problem, start, along, all_costs, all_margins, self.watch).minimise(steps)
            if solution.feasible:
                return solution
            space = Space(self.problem, solution.candidate, solution.directions, all_costs, all_margins, self.watch)
            return space.restore(_RESTORING_STEPS // 4)

        return self._guarded(start, solve)

    def cost_at(self, candidate: Candidate) -> float:
        """What `optimise` minimises."""
        batch = Candidate(*(part.double() for part in candidate.take(None)))
        return float(self.problem.around(batch, [roughness, *self.costs], ())(batch).cost)

    def descend(self, start: Candidate) -> Solution:
        """From a start that may be far off. Most of the way needs no second opinion, which costs half of each step."""
        if self.evaluator.has_uncertainty:
            return self.optimise(start)
        problem = Problem(self._guarded_spec, self.evaluator, drag_by=[self.evaluator])
        costs, margins = [roughness, *self.costs], [guards.soundness, guards.one_peak()]
        near = Space(problem, start, self.directions, costs, margins, self.watch).minimise(_STEPS, _ROUGH_ACCURACY)
        return self.optimise(near.candidate, directions=near.directions)

    def restore(self, start: Candidate) -> Solution:
        """Any shape that meets the limits, or the one that misses them least."""

        def solve(start: Candidate, guarding: list[Term]) -> Solution:
            return Space(self._limits_alone, start, self.directions, (), guarding, self.watch).restore(_RESTORING_STEPS)

        return self._guarded(start, solve)

    def is_before_stall(self, solution: Solution) -> bool:
        """The optimiser sees only the neighbourhood of each point, and can find a lift in deep stall."""
        found = reassess(solution.candidate.take(None), self.spec, self.evaluator)
        is_lift = torch.tensor([subject.origin == "lift" for subject in self.spec.subjects], dtype=torch.bool)
        return not (found.shortfalls[0, is_lift] > 1).any()

    def settle(self, csrep: Tensor, controls: Candidate) -> tuple[Tensor, Tensor]:
        """The least change to a CS-Rep, and to its flaps, that brings it back within the limits."""
        csrep, ordinates, _ = sweep(csrep[None].double())
        moves = guards.smooth_moves(self.is_symmetric)
        # The envelope's own Jacobian is taken at tabulated circles, which leaves it too coarse for curvature.
        nudged = sweep(csrep + _NUDGE * moves.view(-1, 2, CONTROL_COUNT)).ordinates
        directions = (nudged - ordinates) / _NUDGE
        bends = [guards.few_reversals(ordinates[0], self.most_reversals)] if self._is_wavy(ordinates) else []
        space = Space(self._limits_alone, controls._replace(ordinates=ordinates[0]), directions, (), bends, self.watch)
        settled = space.restore(_SETTLING_STEPS)
        return (csrep[0] + (settled.step @ moves).view(2, CONTROL_COUNT)).float(), settled.candidate.flap.float()
