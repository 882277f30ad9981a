"""The best design for a brief: where the search starts, and what is eased if the brief cannot be met."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from airfoilgen.aero.evaluator import PLAUSIBLE
from airfoilgen.design.finishing import Finished, finish
from airfoilgen.design.proposals import propose, reads_whole
from airfoilgen.design.search import Search
from airfoilgen.design.solvers import Solution
from airfoilgen.models.generator import Generator
from airfoilgen.spec.assessment import Candidate
from airfoilgen.spec.compiling import Compiled
from airfoilgen.spec.spec import Origin, Spec, Subject

# How many samples are drawn for a whole brief, and for its points one at a time.
_SAMPLES, _ROUGH_SAMPLES = 12, 48
_MOST_SAMPLES_TRIED = 4
_LEAST_MARGIN = 0.5
# No ordinary limit needs a deeper dent, and a freak lift that does is better refused.
_MOST_HOLLOW = 0.3
# A search that changes the objective by more than this may have left for a poor optimum.
_FAR_OFF = 0.04


class Best(NamedTuple):
    """A design, or the closest miss, with the search that it came from. That search's spec may be an eased one."""

    search: Search
    solution: Solution
    finished: Finished

    @property
    def is_met(self) -> bool:
        return bool(self.finished.assessment.met[0])


def sampled_starts(generator: Generator, search: Search, seed: int) -> list[Candidate]:
    """The generator's samples, most promising first."""
    count = _SAMPLES if reads_whole(generator, search.spec) else _ROUGH_SAMPLES
    _, ordinates, guesses = propose(generator, search.spec, count, seed)
    return search.guessed_starts(guesses) if guesses else search.starts(ordinates)


def first_design(search: Search, starts: Iterable[Candidate]) -> Best:
    """The best design from as many starts as it takes to trust one. Failing that, the closest miss.

    A search that gains much gets a second opinion. While the design is much worse than the first promised, the limits
    may only have driven the search astray, so every start is tried.
    """
    tried, best, promised = list[Solution](), None, math.inf
    for turn, start in enumerate(starts):
        if not turn:
            first, promised = start, search.cost_at(start)
        tried.append(search.descend(start))
        best = _better(search, tried[-1], best)
        loss = best.solution.cost - promised if best else math.inf
        if loss < _FAR_OFF and (turn or loss > -_FAR_OFF):
            break
    if best is None:
        # SLSQP can lose its way from far outside the limits, so a start is brought inside them first.
        inside = search.restore(first)
        tried.append(search.descend(inside.candidate) if inside.feasible else inside)
        best = _better(search, tried[-1], None)
    closest = min(tried, key=lambda solution: solution.violation)
    return best or Best(search, closest, finish(search, [closest]))


def _better(search: Search, solution: Solution, best: Best | None) -> Best | None:
    if not solution.feasible or (best and best.solution.cost <= solution.cost):
        return best
    found = Best(search, solution, finish(search, [solution]))
    return found if found.is_met else best


def _tries(search: Search, starts: Sequence[Candidate]) -> Iterator[Candidate]:
    """The most promising starts, and last a plain one."""
    yield from starts[:_MOST_SAMPLES_TRIED]
    yield search.plain_start()


def _without(spec: Spec, origin: Origin) -> Spec:
    return spec.with_limits([limit for limit in spec.limits if limit.subject.origin != origin])


def _easings(compiled: Compiled, xfoil: bool) -> list[Spec]:
    """The spec, and then what is tried if it cannot be met. Only what the brief did not state itself is eased."""
    stated, specs = compiled.brief.guards, [compiled.spec]
    if stated.confidence is None:
        specs.append(replace(specs[-1], least_confidence=PLAUSIBLE))
    dents = [limit for limit in specs[-1].limits if limit.subject == Subject("hollow", origin="default")]
    plain = _without(specs[-1], "default")
    specs.append(plain.with_limits([*plain.limits, *(k._replace(high=max(k.high, _MOST_HOLLOW)) for k in dents)]))
    if stated.margin is None:
        # XFoil needs no margin, since it has the last word.
        specs.append(replace(specs[-1], margin=0.0 if xfoil else _LEAST_MARGIN))
    if any(subject.origin == "sonic" for subject in compiled.spec.subjects):
        specs.append(_without(specs[-1], "sonic"))
    return specs


def best_design(search: Search, compiled: Compiled, starts: Sequence[Candidate], xfoil: bool = False) -> Best:
    """A design for the strictest easing of the brief that has one. Failing that, the closest to the easiest."""
    strict = first_design(search, _tries(search, starts))
    if strict.is_met:
        return strict
    *stricter, easiest = _easings(compiled, xfoil)
    eased = first_design(search.of(easiest), _tries(search, [strict.solution.candidate, *starts]))
    if eased.is_met:
        # From a design that meets the easiest spec, a stricter one may be within reach after all.
        for spec in stricter:
            if (best := first_design(search.of(spec), [eased.solution.candidate])).is_met:
                return best
    return eased
