"""Several designs for one brief: different shapes, each giving a little of the objective for another strength."""

from collections.abc import Sequence

import torch
from torch import Tensor

from airfoilgen.design import guards
from airfoilgen.design.best import Best
from airfoilgen.design.finishing import Finished, finish
from airfoilgen.design.probes import Probe
from airfoilgen.design.search import Search
from airfoilgen.design.solvers import Solution
from airfoilgen.geometry.distinct import separation
from airfoilgen.spec.assessment import Assessment

# Designs are at least this far apart. A few are sought much further apart, and many a little less.
APART, _WELL_APART, _FEW = 2e-3, 7.5e-3, 4
# The most of the objective that a choice may give up.
_MOST_GIVEN_UP = 0.045
_STEPS, _PUSHES, _TRIES = 12, 16, 3
# How far from the points, in degrees, the wider polar and the higher lift are sought.
_WIDER, _HIGHER = 2.2, 5.0


def _strengths(found: Assessment) -> list[dict[Probe, float]]:
    """Prices, on the objective's scale, of: tripped drag; drag well outside the points; and lift toward stall."""
    lifts, weight = found.at_points("cl")[0], found.spec.weight[0]
    shares, top = (weight / weight.sum()).tolist(), int(lifts.abs().argmax())
    side = 1 if lifts[top] >= 0 else -1
    return [
        {Probe("cd", point, is_tripped=True): 0.6 * share for point, share in enumerate(shares) if share},
        {Probe("cd", int(lifts.argmin()), -_WIDER): 0.1, Probe("cd", int(lifts.argmax()), _WIDER): 0.1},
        {Probe("cl", top, side * _HIGHER): -0.2 * side, Probe("cl", top, 2 * side * _HIGHER): -0.1 * side},
    ]


def variant(search: Search, best: Solution, taken: Tensor, apart: float, random: torch.Generator) -> Solution:
    """The best design that is `apart` from the profiles that are `taken`, sought from a random step off the best."""
    margin = guards.apart_from(taken, 1.05 * apart)
    pushes = torch.randn(_PUSHES, len(best.directions), generator=random).double() @ best.directions.flatten(1)
    pushes = pushes.view(-1, *taken.shape[1:])
    shapes = best.candidate.ordinates + pushes * (1.5 * apart / pushes.abs().amax((1, 2), keepdim=True))
    start = best.candidate._replace(ordinates=shapes[margin(shapes).amin(1).argmax()])
    return search.optimise(start, [margin], steps=_STEPS, directions=best.directions)


def _choice(
    best: Best, taken: Tensor, apart: float, prices: dict[Probe, float], random: torch.Generator
) -> tuple[Solution, Finished] | None:
    """One more design. While it gives up too much, it is sought with less of its strength, and then nearer."""
    search, first = best.search, best.solution
    attempts = [(apart, 1.0), (apart, 0.3)] if prices else []
    attempts += [(max(apart / 1.5**turn, APART), 0.0) for turn in range(_TRIES)] + [(APART, 0.0)]
    for distance, share in attempts:
        if share:
            biased = search.paying({probe: share * price for probe, price in prices.items()})
            # The strength says which way to go, and then the design is held apart on that side.
            start = biased.optimise(first.candidate, steps=_STEPS // 3, directions=first.directions).candidate
            found = biased.optimise(start, [guards.apart_from(taken, 1.05 * distance)], directions=first.directions)
        else:
            found = variant(search, first, taken, distance, random)
        if not found.feasible:
            continue
        finished = finish(search, [found])
        given_up = finished.assessment.cost - best.finished.assessment.cost
        is_apart = (separation(finished.assessment.ordinates, taken) >= APART).all()
        if finished.assessment.met[0] and is_apart and (given_up <= _MOST_GIVEN_UP or distance == APART):
            return found, finished
    return None


def choices(best: Best, count: int, seed: int) -> list[tuple[Solution, Finished]]:
    """The best design and up to `count - 1` others, in the order in which they were found."""
    found, random = [(best.solution, best.finished)], torch.Generator().manual_seed(seed)
    apart = max(_WELL_APART * min(_FEW / count, 1) ** 0.75, APART)
    strengths = _strengths(best.finished.assessment)
    for turn in range(2 * count):
        if len(found) == count:
            break
        taken = torch.stack([solution.candidate.ordinates for solution, _ in found])
        if choice := _choice(best, taken, apart, strengths[turn] if turn < len(strengths) else {}, random):
            found.append(choice)
    return found


def best_first(found: Sequence[Finished]) -> Finished:
    whole = Finished(torch.cat([each.csrep for each in found]), Assessment.join([each.assessment for each in found]))
    return whole.take(whole.assessment.cost.argsort().tolist())
