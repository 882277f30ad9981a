"""A trade-off curve: the best design at each value of one number in a brief.

A few values are searched, each from its neighbours. The others start between two of those, which is near enough to
their optimum that they only need to be brought within their limits.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
import torch

from airfoilgen.base.errors import InputError
from airfoilgen.base.hardware import unshared_steps
from airfoilgen.design.best import best_design, sampled_starts
from airfoilgen.design.finishing import Finished, finish_each
from airfoilgen.design.search import Search
from airfoilgen.design.solve import Options, search_for, starts_for
from airfoilgen.design.solvers import Solution
from airfoilgen.design.tables import points_table
from airfoilgen.geometry.envelope import CONTROL_COUNT
from airfoilgen.geometry.measures import describe
from airfoilgen.geometry.stations import STATION_COUNT
from airfoilgen.models.generator import Generator
from airfoilgen.spec.assessment import Candidate
from airfoilgen.spec.brief import Brief
from airfoilgen.spec.compiling import Compiled
from airfoilgen.spec.results import Result, design_names

MOST_VALUES = 500
_SEARCHED = 9
_MOST_LISTED, _MOST_DOTS = 5, 4
# A gain, or a bump in the curve, under this share of the objective is not worth another search.
_NOTICEABLE = 0.002


def with_value(brief: Brief, key: str, value: float) -> Brief:
    """The brief with the number at a dotted path replaced. Entries of a list count from 1; with none, all change."""

    def changed(node: Any, path: Sequence[str]) -> Any:
        if not path:
            return value
        step, *rest = path
        if node == ():
            raise InputError(f"{key}: the brief has no such entries")
        if isinstance(node, tuple | list):
            if not step.isdigit():
                return [changed(entry, path) for entry in node]
            if not 1 <= int(step) <= len(node):
                raise InputError(f"{key}: there is no entry {step}; they count from 1 to {len(node)}")
            return [changed(entry, rest) if number == int(step) else entry for number, entry in enumerate(node, 1)]
        if not isinstance(node, dict):
            raise InputError(f"{key} is not the path of a number in the brief, such as geometry.thickness.min")
        return {**node, step: changed(node.get(step, {}), rest)}

    if key.count(".") > _MOST_DOTS:
        raise InputError(f"{key[:80]} is not the path of a number in the brief, such as geometry.thickness.min")
    given = changed(brief.model_dump(exclude_unset=True, exclude_none=True), key.split("."))
    return Brief.parse(given, f"the brief with {key} = {value:g}")


def _is_better(solution: Solution, than: Solution) -> bool:
    return solution.feasible and (not than.feasible or solution.cost < than.cost - _NOTICEABLE)


def _follow(search: Search, neighbour: Solution) -> Solution:
    return search.optimise(search.resumed(neighbour.candidate), directions=neighbour.directions)


def _searched(generator: Generator, searches: Sequence[Search], options: Options) -> list[Solution]:
    """Each from the one before. Fresh starts may find a better kind of shape, which is then followed back."""
    solutions = [searches[0].descend(starts_for(generator, searches[0], options)[0])]
    for number, search in enumerate(searches[1:], 1):
        solutions.append(_follow(search, solutions[-1]))
        if solutions[-1].feasible and number not in (len(searches) // 2, len(searches) - 1):
            continue
        found = search.descend(sampled_starts(generator, search, options.seed)[0])
        for back in range(number, -1, -1):
            if not _is_better(found, solutions[back]):
                break
            solutions[back] = found
            found = _follow(searches[max(back - 1, 0)], found)
    return solutions


def _interpolated(generator: Generator, searches: Sequence[Search], options: Options) -> list[Finished]:
    anchors = sorted(set(np.linspace(0, len(searches) - 1, _SEARCHED).round().astype(int).tolist()))
    solved = dict(zip(anchors, _searched(generator, [searches[row] for row in anchors], options), strict=True))
    # Two anchors of different kinds have no good shape between them. That stretch is halved until they are neighbours.
    stretches = list(pairwise(anchors))
    while stretches:
        first, last = stretches.pop()
        if last - first > 1 and not _blends_well(searches, solved, first, last):
            middle = (first + last) // 2
            from_first, from_last = (_follow(searches[middle], solved[end]) for end in (first, last))
            solved[middle] = from_last if _is_better(from_last, from_first) else from_first
            stretches += [(first, middle), (middle, last)]

    anchors, candidates = sorted(solved), []
    for first, last in pairwise(anchors):
        candidates += [_between(solved, first, last, row) for row in range(first, last)]
    candidates.append(solved[anchors[-1]].candidate)
    may_settle = [solved[row].feasible if row in solved else True for row in range(len(searches))]
    finished = finish_each(searches, Candidate.stack(candidates), may_settle)
    return [finished.take([row]) for row in range(len(searches))]


def _between(solved: dict[int, Solution], first: int, last: int, row: int) -> Candidate:
    ends = zip(solved[first].candidate, solved[last].candidate, strict=True)
    return Candidate(*(low.lerp(high, (row - first) / (last - first)) for low, high in ends))


def _blends_well(searches: Sequence[Search], solved: dict[int, Solution], first: int, last: int) -> bool:
    if not (solved[first].feasible and solved[last].feasible):
        return not (solved[first].feasible or solved[last].feasible)
    middle = (first + last) // 2
    expected = float(np.interp(middle, [first, last], [solved[first].cost, solved[last].cost]))
    return searches[middle].cost_at(_between(solved, first, last, middle)) < expected + _NOTICEABLE


def _differ_only_in_numbers(compiled: Sequence[Compiled]) -> bool:
    layouts = {(each.spec.subjects, each.spec.margin, each.spec.least_confidence) for each in compiled}
    return len(layouts) == 1 and len(compiled) > 1


@torch.no_grad()
@unshared_steps()
def sweep_brief(generator: Generator, brief: Brief, key: str, values: Sequence[float], options: Options) -> Result:
    """A design for each value at which the brief can be met, in the order of the values."""
    if not 2 <= len(values) <= MOST_VALUES:
        raise InputError(f"a sweep takes 2 to {MOST_VALUES} values, not {len(values):,}")
    values = sorted(values)
    compiled, searches = zip(*(search_for(generator, with_value(brief, key, v), options) for v in values), strict=True)
    quick = _interpolated(generator, searches, options) if _differ_only_in_numbers(compiled) else [None] * len(values)
    found, missed, eased = list[tuple[float, Compiled, Finished]](), [], []
    for value, own, search, finished in zip(values, compiled, searches, quick, strict=True):
        if finished is None or not finished.assessment.met[0]:
            resume = found[-1][2].assessment.candidate.take(0) if found else None
            best = best_design(search, own, starts_for(generator, search, replace(options, resume=resume)))
            finished = best.finished
            if best.is_met and best.search.spec is not own.spec:
                eased.append(value)
        if finished.assessment.met[0]:
            found.append((value, own, finished))
        else:
            missed.append(value)

    result = _tabulated(found, brief, generator)
    if eased:
        result = result.noting(f"A default or a margin was eased at {_listed(eased)}; design one alone to see which.")
    return result.short_of(f"no design meets the brief at {key} = {_listed(missed)}", None) if missed else result


def _listed(values: Sequence[float]) -> str:
    if len(values) > _MOST_LISTED:
        return f"{len(values)} values from {values[0]:g} to {values[-1]:g}"
    return ", ".join(f"{value:g}" for value in values)


def _tabulated(found: Sequence[tuple[float, Compiled, Finished]], brief: Brief, generator: Generator) -> Result:
    names, assessments = design_names(len(found)), [finished.assessment for _, _, finished in found]
    table = pl.DataFrame(
        {"name": names, "value": [value for value, _, _ in found]}, {"name": pl.String, "value": pl.Float64}
    )
    if not found:
        return Result(table, np.empty((0, 2, STATION_COUNT)), np.empty((0, 2, CONTROL_COUNT)), generator.evaluator)
    ordinates = torch.cat([each.ordinates for each in assessments])
    figures = {
        str(brief.objective): torch.cat([each.figure for each in assessments]),
        "confidence": torch.cat([each.confidence for each in assessments]),
        **describe(ordinates),
    }
    table = table.with_columns(**{name: column.numpy() for name, column in figures.items()}, met=True)
    points = [
        points_table([name], own, finished.assessment) for name, (_, own, finished) in zip(names, found, strict=True)
    ]
    details = {
        "sweep": table.select("value", brief.objective, "name"),
        "points": pl.concat(points, how="diagonal_relaxed"),
    }
    csrep = torch.cat([finished.csrep for _, _, finished in found])
    return Result(table, ordinates.numpy(), csrep.numpy(), generator.evaluator, details=details)
