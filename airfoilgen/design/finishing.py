"""From the optimiser's shapes to valid CS-Reps that still meet their limits."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from airfoilgen.design.search import Search
from airfoilgen.design.solvers import Solution
from airfoilgen.geometry.csrep import sweep, with_tail
from airfoilgen.geometry.extract import extract
from airfoilgen.geometry.measures import te_gap
from airfoilgen.spec.assessment import Assessment, Candidate, reassess
from airfoilgen.spec.spec import joined

_SETTLING_ROUNDS = 4
# A gap under this is a sharp tail.
_SHARP = 1e-6


class Finished(NamedTuple):
    """Valid CS-Reps (B, 2, K), and how their profiles fare."""

    csrep: Tensor
    assessment: Assessment

    def take(self, rows: Sequence[int]) -> "Finished":
        return Finished(self.csrep[list(rows)], self.assessment.take(list(rows)))


def finish(search: Search, solutions: Sequence[Solution]) -> Finished:
    found = Candidate.stack([solution.candidate for solution in solutions])
    return finish_each([search] * len(solutions), found, [solution.feasible for solution in solutions])


def finish_each(searches: Sequence[Search], found: Candidate, may_settle: Sequence[bool]) -> Finished:
    """Each candidate has its own search, and their specs differ only in their numbers.

    A fit moves a shape a little. One that `may_settle` is moved back within its limits if that took it out.
    """
    first = searches[0]
    spec = first.spec if all(search is first for search in searches) else joined([each.spec for each in searches])
    gap = te_gap(found.ordinates).float()
    gap = gap.where(gap > _SHARP, 0)

    def measured(csrep: Tensor, controls: Candidate) -> Finished:
        # A fit has symmetry and the trailing edge's gap only nearly.
        csrep, ordinates, _ = sweep(with_tail(csrep, gap, spec.symmetric))
        flap = controls.flap.float().clamp(*spec.travel.unbind(-1))
        return Finished(csrep, reassess(Candidate(ordinates, controls.alpha.float(), flap), spec, first.evaluator))

    finished = measured(extract(found.ordinates).csrep, found)
    for _ in range(_SETTLING_ROUNDS):
        csrep, controls = finished.csrep, finished.assessment.candidate
        unsettled = (torch.tensor(may_settle) & ~finished.assessment.met).nonzero()[:, 0].tolist()
        if not unsettled:
            break
        for row in unsettled:
            csrep[row], controls.flap[row] = searches[row].settle(csrep[row], controls.take(row))
        finished = measured(csrep, controls)
    return finished
