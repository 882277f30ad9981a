"""Which of an impossible brief's requirements cannot be met together."""

from collections.abc import Callable, Sequence

from airfoilgen.design.search import Search
from airfoilgen.design.solvers import Candidate
from airfoilgen.geometry.measures import MOST_REVERSALS
from airfoilgen.spec.brief import Brief, Limit

# A requirement is a limit, or the name of a key of the geometry that is not one.
Requirement = Limit | str
_RELAXED = {"symmetric": False, "max_reversals": MOST_REVERSALS}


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


def conflict(brief: Brief, limits: Sequence[Limit], starts: Sequence[Candidate]) -> list[str]:
    """Requirements that the search cannot meet together, though it can if any one of them goes."""

    def possible(kept: list[Requirement]) -> bool:
        geometry = brief.geometry.model_copy(update={key: value for key, value in _RELAXED.items() if key not in kept})
        search = Search(brief.model_copy(update={"geometry": geometry}), [k for k in kept if isinstance(k, Limit)])
        return any(search.restore(s._replace(ordinates=search.admit(s.ordinates[None])[0])).feasible for s in starts)

    switches = [key for key, value in _RELAXED.items() if getattr(brief.geometry, key) != value]
    found = _least_conflict(possible, [], [*switches, *limits])
    return [str(k) if isinstance(k, Limit) else f"{k} = {str(getattr(brief.geometry, k)).lower()}" for k in found]
