"""XFoil as the judge of a brief's designs, and as a correction to the surrogate that made them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch

from airfoilgen.aero.evaluator import PLAUSIBLE
from airfoilgen.aero.xfoil.evaluator import XFoil
from airfoilgen.design import guards
from airfoilgen.design.best import Best
from airfoilgen.design.choices import APART, variant
from airfoilgen.design.finishing import Finished, finish
from airfoilgen.design.problem import Term
from airfoilgen.design.search import Search
from airfoilgen.design.solvers import Solution
from airfoilgen.geometry.distinct import separation
from airfoilgen.spec.assessment import Assessment, Candidate, reassess
from airfoilgen.spec.spec import Spec

# Rounds of correction, and the most if no design has passed by then.
_ROUNDS, _MOST_ROUNDS = 3, 8
# How far each round lets its tries move for a gain of 1%.
_REACHES = (1e-3, 3e-3)
_RIDGE = 0.3
# In tolerances: a corrected spec that is missed by this much is out of reach.
_HOPELESS = 20.0
# Near neighbours of the best design, from which the correction learns.
_NEIGHBOURS = 4
# How many of the starts are searched for other optima.
_STARTS = 3
# One wild result from XFoil must not set the slope of the correction.
_WIDEST_GAP = 0.05
# A corrected limit is aimed this many of its margins inside XFoil's bound, and as many more each time that all fail.
_SAFETY = 0.25


class Judged(NamedTuple):
    """One design, as the surrogate and as XFoil find it."""

    solution: Solution
    finished: Finished
    by_xfoil: Assessment

    @property
    def rank(self) -> tuple[float, float]:
        """Those that pass come first, by XFoil's objective. The others go by how far they miss, in shape last."""
        if self.by_xfoil.met[0]:
            return 0.0, float(self.by_xfoil.cost)
        shortfalls, subjects = self.by_xfoil.shortfalls[0], self.by_xfoil.spec.subjects
        misses_shape = any(miss and subject.point is None for miss, subject in zip(shortfalls, subjects, strict=True))
        distance = float(shortfalls.log1p().sum() + (self.by_xfoil.confidence < PLAUSIBLE))
        return 2.0 if misses_shape else 1.0, distance


def judge(found: Assessment, spec: Spec) -> Assessment:
    """The same designs and controls in XFoil, against the spec's bare limits. Each point must converge."""
    return reassess(found.candidate, replace(spec, margin=0.0, least_confidence=PLAUSIBLE), XFoil())


def _judge_each(search: Search, spec: Spec, solutions: Sequence[Solution]) -> list[Judged]:
    finished = finish(search, solutions)
    search.watch.saw(finished.assessment.ordinates[0])
    by_xfoil = judge(finished.assessment, spec)
    return [Judged(solution, finished.take([row]), by_xfoil.take([row])) for row, solution in enumerate(solutions)]


def _discrepancy(pool: Sequence[Judged]) -> Term:
    """A linear model of how XFoil's cost departs from the surrogate's, by ridge regression on the shapes tried."""
    shapes = torch.stack([each.solution.candidate.ordinates for each in pool])
    gaps = torch.cat([each.by_xfoil.cost - each.finished.assessment.cost for each in pool])
    centre = shapes.mean(0)
    offsets = (shapes - centre).flatten(1)
    gaps = (gaps - gaps.nanmedian()).nan_to_num().clamp(-_WIDEST_GAP, _WIDEST_GAP).double()
    gram = offsets @ offsets.T
    ridge = (_RIDGE * gram.diagonal().mean() + 1e-12) * torch.eye(len(gram))
    slope = torch.linalg.solve(gram + ridge, gaps - gaps.mean()) @ offsets
    return lambda ordinates: (ordinates - centre).flatten(1) @ slope


def _corrected(spec: Spec, near: Judged, failures: int) -> Spec:
    """The spec with each bound moved by the surrogate's error at a design, so that it stands for XFoil's bound."""
    ours, theirs = near.finished.assessment, near.by_xfoil
    error = (ours.values - theirs.values).nan_to_num()
    is_of_flow = torch.tensor([subject.point is not None and subject.origin != "lift" for subject in spec.subjects])
    safety = (failures + 1) * (_SAFETY * ours.margins).maximum(spec.tolerances)
    # The search still adds its own margin, which XFoil's figure now takes the place of.
    inward = (safety - ours.margins).minimum((spec.high - spec.low) / 4).where(~spec.exact, 0)
    low, high = spec.low + error + inward, spec.high + error - inward
    return replace(spec, low=low.where(is_of_flow, spec.low), high=high.where(is_of_flow, spec.high))


def _refined(search: Search, solutions: Sequence[Solution], rounds: int) -> list[Judged]:
    """The solutions and further ones found under XFoil's correction, best by XFoil first."""
    spec, failures = search.spec, 0
    pool = sorted(_judge_each(search, spec, solutions), key=lambda each: each.rank)
    for turn in range(_MOST_ROUNDS):
        has_passed = bool(pool[0].by_xfoil.met[0])
        if has_passed and turn >= rounds:
            break
        # While none passes, later rounds start from other designs, since XFoil may just not converge on one.
        best = pool[0] if has_passed or turn < _ROUNDS else pool[(turn - _ROUNDS + 1) % len(pool)]
        corrected, correction = search.of(_corrected(spec, best, failures)), _discrepancy(pool)
        start = best.solution.candidate
        tries = [corrected.optimise(start, costs=[correction, guards.close_to(start.ordinates, r)]) for r in _REACHES]
        if turn and min(found.violation for found in tries) > _HOPELESS:
            break
        judged = _judge_each(corrected, spec, tries)
        if not any(each.by_xfoil.met[0] for each in judged):
            failures += 1
        pool = sorted([*pool, *judged], key=lambda each: each.rank)
    return pool


def confirmed(
    best: Best, choices: Sequence[Solution], starts: Sequence[Candidate], seed: int
) -> tuple[Finished, Assessment]:
    """As many distinct designs as there are choices, and XFoil's figures of them. If it passes none, the closest.

    The first choice is the best design, which XFoil's figures improve. Any other is only corrected until it passes.
    """
    search, random = best.search, torch.Generator().manual_seed(seed)
    # Other starts can end in other optima. Beside XFoil's time they cost little.
    near = [best.solution, *(found for start in starts[1:_STARTS] if (found := search.descend(start)).feasible)]
    for _ in range(_NEIGHBOURS):
        taken = torch.stack([solution.candidate.ordinates for solution in near])
        if (found := variant(search, best.solution, taken, APART, random)).feasible:
            near.append(found)
    search.watch.stage = "confirming"
    first, *spares = _refined(search, near, _ROUNDS)
    kept = [first]
    for other in (*(_refined(search, [choice], rounds=0)[0] for choice in choices[1:]), *spares):
        shapes = torch.cat([each.by_xfoil.ordinates for each in kept])
        is_apart = (separation(other.by_xfoil.ordinates, shapes) >= APART).all()
        if len(kept) < len(choices) and other.by_xfoil.met[0] and is_apart:
            kept.append(other)
    kept.sort(key=lambda each: each.rank)
    if kept[0].by_xfoil.met[0]:
        kept = [each for each in kept if each.by_xfoil.met[0]]
    ours = Candidate.stack([each.finished.assessment.candidate.take(0) for each in kept])
    finished = Finished(
        torch.cat([each.finished.csrep for each in kept]), reassess(ours, search.spec, search.evaluator)
    )
    return finished, Assessment.join([each.by_xfoil for each in kept])
