"""What a user can do, each as a function from one state to the next. One that raises InputError changes nothing."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from airfoilgen.aero.flows import parse_values
from airfoilgen.aero.xfoil.process import require_xfoil
from airfoilgen.api.editing import GRIPS, Shape
from airfoilgen.api.fluids import Conditions
from airfoilgen.base.errors import InputError, check_within
from airfoilgen.spec.brief import MOST_POINTS, REFERENCE, Brief
from airfoilgen.spec.quantities import QUANTITIES
from airfoilgen.ui import jobs
from airfoilgen.ui.drafts import Draft, Key, Table, changed
from airfoilgen.ui.knobs import KNOBS, tidy
from airfoilgen.ui.sources import with_references
from airfoilgen.ui.state import Job, State, flow_of

_NARROWEST_BAND = 0.02


def starter(reference: str | None = None, shape: Shape | None = None) -> Draft:
    """A brief to begin with. Given a reference and its shape, it asks for a better one as thick, and with its tail."""
    table: Table = {"name": "New brief", "geometry": {"thickness": {"min": KNOBS["thickness"].usual}}}
    if reference and shape:
        thickness = math.floor(1000 * shape.measures()["thickness"]) / 1000
        table |= {"reference": reference, "geometry": {"thickness": {"min": thickness}, "te_gap": REFERENCE}}
    return Draft(({**table, "point": [{"cl_band": [0.2, 0.8], "re": 1_000_000}]},))


def designed(state: State) -> State:
    """With the raw sample and then the finished design on their way."""
    collection = state.collection if state.draft.is_family else None
    owed = jobs.sampling(), jobs.finishing()
    return replace(state, collection=collection, is_kept=False, jobs=owed, problem=None)


def with_draft(state: State, draft: Draft) -> State:
    if draft == state.draft:
        return state
    Brief.parse(draft.table, "")
    sources, draft = with_references(state.sources, draft)
    state = replace(state, draft=draft, sources=sources, point=min(state.point, len(draft.table["point"]) - 1))
    return replace(state, origin="kept", jobs=(jobs.judging(),), problem=None) if state.is_kept else designed(state)


def with_table(state: State, table: Table) -> State:
    return with_draft(state, state.draft.with_table(table))


def with_value(state: State, key: Key, value: Any) -> State:
    """None removes what is at the key."""
    table = changed(state.draft.table, key, value) or {}
    if "point" not in table:
        raise InputError("a brief needs at least one point")
    return with_table(state, table)


def with_point(state: State, point: Mapping[str, Any]) -> State:
    count = len(state.draft.table["point"])
    if count == MOST_POINTS:
        raise InputError(f"a brief has at most {MOST_POINTS} points")
    return with_value(state, ("point", count), _tidied(point))


def _tidied(table: Mapping[str, Any]) -> Table:
    return {key: _tidied(value) if isinstance(value, dict) else tidy(value) for key, value in table.items()}


def with_lift_moved(state: State, before: State, index: int, end: int | None, distance: float) -> State:
    """A point's lift, an `end` of its band or else all of it, that far from where it was `before`."""
    point = before.draft.table["point"][index]
    if "cl_band" not in point:
        return with_value(state, ("point", index, "cl"), tidy(round(point["cl"] + distance, 2)))
    low, high = point["cl_band"]
    if end is None:
        low, high = low + round(distance, 2), high + round(distance, 2)
    elif end == 0:
        low = min(round(low + distance, 2), high - _NARROWEST_BAND)
    else:
        high = max(round(high + distance, 2), low + _NARROWEST_BAND)
    return with_value(state, ("point", index, "cl_band"), [tidy(low), tidy(high)])


def with_conditions(state: State, index: int | None, conditions: Conditions) -> State:
    """The Re, Mach and cavitation limit of a point, or with no `index`, the flow of the plots."""
    flow = {"re": tidy(float(f"{conditions.re:.3g}")), "mach": tidy(round(conditions.mach, 2))}
    if index is None:
        return with_flow(state, **flow)
    table = state.draft.table
    changes: dict[Key, float | None] = {("re",): flow["re"], ("re_sqrt_cl",): None, ("mach",): flow["mach"] or None}
    if conditions.least_cp is not None:
        changes["cp_min", "min"] = tidy(round(max(conditions.least_cp, QUANTITIES["cp_min"].possible[0]), 2))
    for key, value in changes.items():
        table = changed(table, ("point", index, *key), value)
    return with_table(state, table)


def with_brief_opened(state: State, draft: Draft) -> State:
    sources, draft = with_references(state.sources, draft)
    fresh = replace(state, draft=draft, sources=sources, verdict=None, collection=None)
    fresh = replace(fresh, point=0, follows=True, alpha=None)
    return designed(fresh)


def with_station(state: State, number: int) -> State:
    family = state.collection
    if family and family.kind == "family" and family.draft.stations == state.draft.stations and not state.is_kept:
        return jobs.choosing(state, number)
    return with_draft(state, replace(state.draft, current=number))


def with_shape_opened(state: State, shape: Shape) -> State:
    return replace(state, shape=shape, origin="opened", collection=None, jobs=(jobs.judging(),), problem=None)


def with_grip_pulled(state: State, before: State, grip: int, distance: float) -> State:
    shape = replace(before.shape.pulled(GRIPS[grip], distance, state.reach), name="edited")
    return replace(state, shape=shape, origin="edited", jobs=(jobs.judging(),), problem=None)


def _without(owed: Sequence[Job], *kinds: str) -> tuple[Job, ...]:
    return tuple(job for job in owed if job.kind not in kinds)


def with_flow(state: State, **fields: Any) -> State:
    flow = replace(state.flow, **{name: parse_values(name, value)[0] for name, value in fields.items()})
    return replace(state, flow=flow, follows=False, jobs=_without(state.jobs, "xfoil"))


def following(state: State, point: int) -> State:
    """With the plots in the flow of one of the brief's points, and the cursor at its lift."""
    point = min(point, len(state.draft.table["point"]) - 1)
    flow = flow_of(state.verdict.middles, point) if state.verdict else state.flow
    owed = state.jobs if flow == state.flow else _without(state.jobs, "xfoil")
    return replace(state, flow=flow, point=point, follows=True, alpha=None, jobs=owed)


def with_cursor(state: State, alpha: Any) -> State:
    return replace(state, alpha=round(parse_values("alpha", alpha)[0], 2))


def with_reach(state: State, reach: Any) -> State:
    return replace(state, reach=check_within("reach", reach, (KNOBS["reach"].low, KNOBS["reach"].high)))


def with_pin(state: State, shape: Shape | None) -> State:
    return replace(state, pinned=shape)


def with_pin_toggled(state: State) -> State:
    """A copy is pinned, so that it is drawn at once and not only after the next edit."""
    return with_pin(state, None if state.pinned else replace(state.shape))


def with_search(state: State, job: Job) -> State:
    """The job in place of any slow ones that are owed."""
    return replace(state, jobs=(*_without(state.jobs, "search", "xfoil"), job), problem=None)


def with_repair(state: State) -> State:
    return with_search(state, jobs.repairing())


def with_xfoil(state: State) -> State:
    """XFoil runs once the section is there."""
    require_xfoil()
    owed = (*_without(state.jobs, "xfoil"), jobs.simulating(), jobs.confirming())
    return replace(state, simulation=None, jobs=owed, problem=None)


def stopped(state: State) -> State:
    owed = _without(state.jobs, "search", "xfoil")
    return replace(state, jobs=owed if state.is_judged else (*owed, jobs.judging()))
