"""`design`: the generator proposes, and a constrained optimiser finishes."""

import math
from collections.abc import Sequence

import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from airfoilgen.base.hardware import torch_threads
from airfoilgen.design import guards
from airfoilgen.design.confirmation import refine
from airfoilgen.design.conflict import conflict
from airfoilgen.design.proposals import propose
from airfoilgen.design.search import APART, Finished, Search
from airfoilgen.design.solvers import Candidate, Solution
from airfoilgen.design.tables import brief_designs, with_changes
from airfoilgen.generate.targets import check_count
from airfoilgen.geometry.distinct import separation
from airfoilgen.geometry.measures import te_gap
from airfoilgen.models.generator import Generator
from airfoilgen.spec.brief import QUANTITIES, Brief, Limit
from airfoilgen.spec.results import Result

MOST_DESIGNS = 64
_PROPOSALS = 48
_TRIES = 3
_CONFIDENCE = (0.9, 0.5)
_XFOIL_POOL = 8
# With a section to improve, moving its surfaces this far has to gain 1%.
_LOYALTY = 0.01


def _limits(brief: Brief, confidence: float, original: Tensor | None) -> list[Limit]:
    """Unless the brief says otherwise, the trailing edge is sharp, or stays as the original has it."""
    gap = 0.0 if original is None or te_gap(original) < QUANTITIES["te_gap"].tolerance else float(te_gap(original))
    trailing_edge = [] if brief.geometry.te_gap else [Limit("te_gap", gap, gap)]
    trust = [Limit("confidence", confidence, math.inf, point) for point in range(len(brief.point)) if confidence]
    return [*brief.limits(), *trailing_edge, *trust]


def _first_design(search: Search, starts: Sequence[Candidate]) -> tuple[Solution, Finished]:
    """From the first start that leads to one. Failing that, the closest miss."""
    tried = []
    for turn, start in enumerate(starts):
        # SLSQP can lose its way from far outside the limits, so later tries are brought inside first.
        solution = search.restore(start) if turn else None
        if solution is None or solution.feasible:
            solution = search.descend(solution.candidate if solution else start)
        if solution.feasible and (finished := search.finish([solution])).met[0]:
            return solution, finished
        tried.append(solution)
    closest = min(tried, key=lambda solution: solution.violation)
    return closest, search.finish([closest])


def _add_variants(search: Search, solutions: list[Solution], count: int, random: torch.Generator) -> None:
    for _ in range(2 * (count - len(solutions)) + 2):
        if (
            len(solutions) < count
            and (variant := search.variant(min(solutions, key=lambda s: s.cost), solutions, random)).feasible
        ):
            solutions.append(variant)


def _distinct_rows(finished: Finished, order: Sequence[int], n: int) -> list[int]:
    ordinates, kept = finished.assessment.ordinates, list[int]()
    for row in order:
        if len(kept) < n and finished.met[row] and (separation(ordinates[row], ordinates[kept]) >= APART).all():
            kept.append(row)
    return kept


def _several(
    search: Search, first: Solution, starts: Sequence[Candidate], n: int, seed: int, xfoil: bool
) -> tuple[Finished, list[int]]:
    """More designs round the first, and the rows of the best `n` that are distinct."""
    solutions, random, wanted = [first], torch.Generator().manual_seed(seed), n + (_XFOIL_POOL - 1) * xfoil
    # Other starts can end in other optima. Beside XFoil's time they cost little.
    solutions += [found for start in starts[1:] if xfoil and (found := search.descend(start)).feasible]
    for _ in range(_TRIES):
        _add_variants(search, solutions, wanted, random)
        ranked = refine(search, solutions) if xfoil else solutions
        finished = search.finish(ranked)
        order = range(len(ranked)) if xfoil else search.brief.cost(finished.assessment.figure).argsort().tolist()
        rows = _distinct_rows(finished, order, n)
        if len(rows) == n:
            break
        wanted = len(solutions) + n - len(rows)
    return finished, rows


@torch.no_grad()
@torch_threads(1)
@threadpool_limits.wrap(1, "blas")
def design(generator: Generator, brief: Brief, n: int, seed: int, original: Tensor | None, xfoil: bool) -> Result:
    """`original` is a profile (2, N) to improve. The arrays here are so small that more threads only slow them."""
    check_count(n, seed, MOST_DESIGNS)
    costs = [] if original is None else [guards.close_to(original, _LOYALTY)]
    proposals, levels = (
        propose(generator, brief, _PROPOSALS, seed),
        _CONFIDENCE if brief.guards.confidence is None else [brief.guards.confidence],
    )
    for confidence in levels:
        search = Search(brief, _limits(brief, confidence, original), costs)
        starts = [*([] if original is None else search.starts(original[None])), *search.starts(proposals)][:_TRIES]
        solution, finished = _first_design(search, starts)
        if finished.met[0]:
            break
    else:
        limits = conflict(brief, search.limits, [starts[0], solution.candidate])
        closest = brief_designs(search, finished, [0], xfoil)
        cause = (
            f"these cannot be met together: {'; '.join(limits)}" if len(limits) > 1 else f"{limits[0]} cannot be met"
        )
        if solution.feasible:
            cause = "the best shape within the limits leaves them when it is made a valid section"
        return brief_designs(search, finished, [], False).short_of(
            f"no design meets the brief; {cause}. {closest.misses()}", closest
        )

    finished, rows = _several(search, solution, starts, n, seed, xfoil) if n > 1 or xfoil else (finished, [0])
    designs = brief_designs(search, finished, rows, xfoil)
    if confidence != levels[0]:
        designs = designs.noting(
            f"No design has a NeuralFoil confidence of {levels[0]} at every point; check these with XFoil."
        )
    if original is not None:
        designs = with_changes(designs, original, search)
    return (
        designs
        if len(rows) == n
        else designs.short_of(f"only {len(rows)} of {n} designs are {APART:g} of the chord apart", None)
    )
