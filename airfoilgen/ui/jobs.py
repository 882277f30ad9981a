"""The work that takes time. Each job reads the state in which it starts, and returns a change to a later one."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from airfoilgen.api.confirming import xfoil_polar
from airfoilgen.api.designs import Designs
from airfoilgen.api.editing import Shape, judge, repair, sample
from airfoilgen.base.errors import InputError
from airfoilgen.design.watch import Progress, Watch
from airfoilgen.report.curves import polar_of
from airfoilgen.report.tables import label_of
from airfoilgen.spec.brief import REFERENCE
from airfoilgen.ui.drafts import Table, changed, undotted, value_at
from airfoilgen.ui.knobs import tidy
from airfoilgen.ui.rows import groups_of
from airfoilgen.ui.state import Change, Collection, Job, Kind, Origin, Simulation, State, Verdict, Work

_STAGES = {"explaining": "Naming the conflict", "varying": "Varying the best design"}
# In seconds.
_BETWEEN_REPORTS, _AFTER_A_SLIDE, _AFTER_A_DRAG = 0.25, 0.04, 0.06


def _verdict(shape: Shape, table: Table, designs: Designs, conflict: str | None = None) -> Verdict:
    advised = set(map(str, designs.advice))
    notes = tuple(note for note in designs.notes if note not in advised)
    return Verdict(shape, table, designs, 0, notes, designs.advice, conflict)


def with_verdict(state: State, verdict: Verdict) -> State:
    return replace(state, shape=verdict.shape, verdict=verdict).in_flow_of(verdict.middles)


def _showing(result: Designs, name: str, origin: Origin, table: Table) -> Change:
    """The result's first design, or else its closest miss."""
    designs = result if len(result) or result.missed is None else result.missed
    if designs is not result:
        name, origin = "closest miss", "closest"
    verdict = _verdict(Shape.of_design(name, designs), table, designs, result.shortfall)
    return lambda state: replace(with_verdict(state, verdict), origin=origin)


def _reporting(work: Work, label: str) -> Callable[[Progress], None]:
    last = time.monotonic()

    def report(progress: Progress) -> None:
        nonlocal last
        if time.monotonic() - last > _BETWEEN_REPORTS:
            last = time.monotonic()
            work.tell(f"{_STAGES.get(progress.stage, label)}: {progress.tried:,} shapes tried", None, None)

    return report


def _design(work: Work, label: str, n: int = 1) -> Designs:
    document, references = work.state.draft.document(), work.state.references
    return work.model.design(document, n, references=references, progress=_reporting(work, label), cancel=work.cancel)


def _with_known_numbers(table: Table, last: Verdict | None) -> Table:
    """With the reference's values as they were last measured, since measuring it takes longer than a sample does."""
    groups = groups_of(table)
    if last is None or last.table.get("reference") != table.get("reference") or groups_of(last.table) != groups:
        return table
    for row in (row for group in groups for row in group.rows):
        if value_at(table, row.key) == REFERENCE and (number := last.cited(row)) is not None:
            table = changed(table, row.key, number)
    return table


def sampling() -> Job:
    def run(work: Work) -> Change:
        state = work.state
        try:
            shape, flows = sample(work.model, _with_known_numbers(state.draft.table, state.verdict), state.references)
        except InputError:
            # A number that is out of date may be what is wrong.
            shape, flows = sample(work.model, state.draft.table, state.references)
        return lambda later: replace(later, shape=shape, origin="raw").in_flow_of(flows)

    return Job("Sampling", run, "preview")


def finishing() -> Job:
    """Each design starts afresh, as on the command line, so that the brief alone decides it."""

    def run(work: Work) -> Change:
        result, draft = _design(work, "Finishing"), work.state.draft
        if draft.is_family:
            return _collecting("family", result, work.state, len(draft.stations), draft.current)
        return _showing(result, "design", "finished", draft.table)

    return Job("Finishing", run, pause=_AFTER_A_SLIDE)


def judged(work: Work, flaps: Sequence[float] | None = None, xfoil: bool = False) -> Verdict:
    """Of the shape that is shown. Unless others are given, the last verdict's flap angles are tried first."""
    state = work.state
    if flaps is None:
        flaps = state.verdict.points["flap"].to_list() if state.verdict else []
    table = state.draft.table
    designs = judge(work.model, table, state.shape, flaps=flaps, xfoil=xfoil, references=state.references)
    return _verdict(state.shape, table, designs)


def judging(flaps: Sequence[float] | None = None) -> Job:
    def run(work: Work) -> Change:
        verdict = judged(work, flaps)
        return lambda state: with_verdict(state, verdict)

    return Job("Checking", run, "check", _AFTER_A_DRAG)


def _advising(verdict: Verdict) -> Job:
    """Designs that are made together have advice on the first at most."""

    def run(work: Work) -> Change:
        own = judged(work)
        return lambda state: replace(state, verdict=replace(verdict, notes=own.notes, advice=own.advice))

    return Job("Checking", run, "check")


def repairing() -> Job:
    def run(work: Work) -> Change:
        before = judged(work)
        if before.summary["met"]:
            before = replace(before, reply="It meets the brief, and needs no repair.")
            return lambda state: with_verdict(state, before)
        table, shape = work.state.draft.table, work.state.shape
        watch = Watch(_reporting(work, "Repairing"), work.cancel)
        result = repair(work.model, table, shape, references=work.state.references, watch=watch)
        if not len(result):
            # The hand's work is worth more than a shape that misses too.
            return lambda state: with_verdict(state, replace(before, conflict=result.shortfall))
        return _showing(result, "repaired", "repaired", table)

    return Job("Repairing", run)


def _collecting(kind: Kind, result: Designs, made_in: State, asked: int, first: int) -> Change:
    designs = result if len(result) or result.missed is None else result.missed
    shapes = tuple(Shape.of_design(label_of(designs.table, row), designs, row) for row in range(len(designs)))
    collection = Collection(kind, designs, made_in.draft, shapes, asked, result.shortfall)

    def change(state: State) -> State:
        chosen = choosing(replace(state, collection=collection), first)
        return replace(chosen, jobs=(*chosen.jobs, *state.jobs))

    return change


def choosing(state: State, row: int) -> State:
    """With a design of the collection shown, and the brief that it was made for."""
    collection = state.collection
    if collection is None or not 0 <= row < len(collection.shapes):
        return state
    designs, draft, shape = collection.designs, collection.draft, collection.shapes[row]
    state = replace(state, shape=shape, origin="chosen", problem=None)
    if collection.kind == "family":
        draft = replace(draft, current=row)
    state = replace(state, point=min(state.point, len(draft.table["point"]) - 1))
    if collection.kind == "sweep":
        value = tidy(designs.table["value"][row])
        flaps = designs.details["points"].filter(name=designs.table["name"][row])["flap"].to_list()
        draft = draft.with_table(changed(draft.table, undotted(designs.swept or ""), value))
        return replace(state, draft=draft, jobs=(judging(flaps),))
    verdict = Verdict(shape, draft.table, designs, row, conflict=collection.shortfall)
    return replace(with_verdict(state, verdict), draft=draft, jobs=(_advising(verdict),))


def varying(count: int) -> Job:
    def run(work: Work) -> Change:
        return _collecting("choices", _design(work, "Designing", count), work.state, count, 0)

    return Job("Designing", run)


def sweeping(key: str, values: Sequence[float]) -> Job:
    def run(work: Work) -> Change:
        table, references, progress = work.state.draft.table, work.state.references, _reporting(work, "Sweeping")
        result = work.model.sweep(table, key, values, references=references, progress=progress, cancel=work.cancel)
        if not len(result):
            raise InputError(result.shortfall)
        return _collecting("sweep", result, work.state, len(values), len(result) // 2)

    return Job("Sweeping", run)


def simulating() -> Job:
    def run(work: Work) -> Change:
        shape, flow = work.state.shape, work.state.flow
        angles = polar_of(work.model.evaluator, shape.ordinates, flow, work.state.draft.lifts)["alpha"]
        work.tell("XFoil", 0, None)
        for polar, share in xfoil_polar(shape.ordinates, flow, float(angles[0]), float(angles[-1])):
            work.tell(f"XFoil: {len(polar['alpha'])} angles", share, _with_simulation(Simulation(shape, flow, polar)))
            if work.cancel.is_set():
                break
        return lambda state: state

    return Job("XFoil", run, "xfoil")


def _with_simulation(simulation: Simulation) -> Change:
    return lambda state: replace(state, simulation=simulation)


def confirming() -> Job:
    def run(work: Work) -> Change:
        verdict = judged(work, xfoil=True)
        return lambda state: replace(state, verdict=verdict)

    return Job("XFoil: the brief's limits", run, "xfoil")
