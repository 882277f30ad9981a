"""Which of an impossible brief's requirements cannot be met together."""

from collections.abc import Callable
from dataclasses import replace

import torch

from airfoilgen.aero.evaluator import PLAUSIBLE
from airfoilgen.design.search import Search
from airfoilgen.geometry.measures import MOST_REVERSALS
from airfoilgen.spec.assessment import Candidate
from airfoilgen.spec.compiling import Compiled
from airfoilgen.spec.spec import Limit, Spec

# A requirement is a limit, or the line of the brief that sets one of a spec's other fields.
Requirement = Limit | str


def _least_conflict(
    possible: Callable[[list[Requirement]], bool], kept: list[Requirement], open_: list[Requirement]
) -> list[Requirement]:
    """A part of `open_` that is impossible beside `kept`, and has nothing to spare (Junker's QuickXplain, 2004)."""
    if kept and not possible(kept):
        return []
    if len(open_) == 1:
        return open_
    first, second = open_[: len(open_) // 2], open_[len(open_) // 2 :]
    from_second = _least_conflict(possible, kept + first, second)
    return _least_conflict(possible, kept + from_second, first) + from_second


def _switches(spec: Spec) -> dict[str, dict[str, object]]:
    """What the brief asks beyond its limits, each with the fields that would waive it.

    Our own guards are never waived: without them any lift is possible, on figures that mean nothing.
    """
    switches: dict[str, dict[str, object]] = {}
    if spec.symmetric[0]:
        switches["symmetric = true"] = {"symmetric": torch.tensor([False])}
    upper, lower = spec.most_reversals[0].tolist()
    if min(upper, lower) < MOST_REVERSALS:
        stated = upper if upper == lower else f"{{ upper = {upper}, lower = {lower} }}"
        switches[f"max_reversals = {stated}"] = {"most_reversals": torch.full((1, 2), MOST_REVERSALS)}
    if spec.least_confidence > PLAUSIBLE:
        switches[f"confidence at least {spec.least_confidence:g}"] = {"least_confidence": PLAUSIBLE}
    return switches


def conflict(search: Search, compiled: Compiled, closest: Candidate) -> list[str]:
    """Requirements that the search cannot meet together, though it can if any one of them goes."""
    switches = _switches(search.spec)

    def possible(kept: list[Requirement]) -> bool:
        spec = search.spec.with_limits([each for each in kept if isinstance(each, Limit)])
        for line in switches.keys() - set(kept):
            spec = replace(spec, **switches[line])  # type: ignore[arg-type]
        eased = search.of(spec)
        starts = eased.plain_start(), closest._replace(ordinates=eased.admit(closest.ordinates[None])[0])
        found = map(eased.restore, starts)
        return any(solution.feasible and eased.is_before_stall(solution) for solution in found)

    # QuickXplain blames what comes first, and a lift is likelier to be the cause than a limit on the shape.
    limits = sorted(search.spec.limits, key=lambda limit: limit.subject.origin != "lift")
    found = _least_conflict(possible, [], [*limits, *switches])
    return [compiled.describe(each) if isinstance(each, Limit) else each for each in found]
