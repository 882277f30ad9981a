"""The page's edits, history and jobs, without a browser."""

import asyncio
import gc
import tomllib
import weakref
from dataclasses import replace
from threading import Event

import pytest

from airfoilgen import InputError
from airfoilgen.api.examples import example_paths
from airfoilgen.api.fluids import conditions
from airfoilgen.spec.brief import Brief, Geometry, Guards, Point, read_briefs
from airfoilgen.ui import edits, exports, opening
from airfoilgen.ui.drafts import Draft, value_at
from airfoilgen.ui.knobs import KNOBS, parse
from airfoilgen.ui.rows import additions, groups_of
from airfoilgen.ui.session import Session
from airfoilgen.ui.sources import MOST_FILES
from airfoilgen.ui.state import MOST_UNDONE, History, Job

from support import ROOT, SAMPLES

BRIEFS = [*example_paths(), *sorted(ROOT.glob("benchmarks/briefs/*.toml"))]
SECTION = (SAMPLES / "selig.dat").read_bytes()
THICKNESS = ("geometry", "thickness", "min")


@pytest.fixture(scope="module")
def first(model):
    return opening.first_state(model, "e387")


def run(model, state, script):
    """The session, once the script has run beside its jobs and none is owed."""

    async def both():
        session = Session(model, History(state), lambda: None)
        work = asyncio.create_task(session.work())
        await script(session)
        await until(lambda: not session.state.jobs)
        work.cancel()
        return session

    return asyncio.run(asyncio.wait_for(both(), 300))


async def until(condition):
    while not condition():
        await asyncio.sleep(0.005)


def numbers_in(node):
    if isinstance(node, dict | list):
        return sum(map(numbers_in, node.values() if isinstance(node, dict) else node))
    return not isinstance(node, bool)


def test_the_form_has_every_key_of_a_brief():
    assert {*Point.model_fields, *Geometry.model_fields, *Guards.model_fields} - KNOBS.keys() == {"symmetric"}


@pytest.mark.parametrize("path", BRIEFS, ids=lambda path: path.stem)
def test_a_brief_has_a_row_for_each_number_and_comes_back_as_it_was(path):
    draft = Draft.of({"name": path.stem, **tomllib.loads(path.read_text())})
    assert read_briefs(tomllib.loads(draft.toml())) == read_briefs(path)
    rows = [row for group in groups_of(draft.table) for row in group.rows]
    assert len(rows) == numbers_in([part for part in draft.table.values() if not isinstance(part, str)])
    assert all(isinstance(value_at(draft.table, row.key), int | float | str) for row in rows)


def test_all_that_can_be_added_makes_another_brief():
    table = tomllib.loads((ROOT / "examples/hand_launch.toml").read_text())
    table["point"].append({"cl": 0.5, "re": 1e5})
    added = [add(table) for group in groups_of(table) for add in additions(table, group.key, {}).values()]
    assert len({Brief.read(each) for each in added}) > 60 and table not in added


@pytest.mark.parametrize(
    ("text", "value"), [("12%", 0.12), ("500k", 500_000), ("1,200,000", 1.2e6), ("0,5", 0.5), ("ref", "reference")]
)
def test_numbers_are_read_as_people_type_them(text, value):
    assert parse(text, may_cite=True) == value


@pytest.mark.parametrize("text", ["", "nan", "1e999", "reference", "1 2 x", "9" * 400 + "e999"])
def test_other_text_is_refused(text):
    with pytest.raises(InputError, match="is not a number"):
        parse(text)


def test_a_station_is_added_edited_alone_and_removed(first):
    family = edits.with_value(edits.with_draft(first, first.draft.with_station()), THICKNESS, 0.08).draft
    inner, outer = read_briefs(tomllib.loads(family.toml()))
    assert (inner.geometry.thickness.min, outer.geometry.thickness.min) == (0.09, 0.08)
    assert inner.point == outer.point and family.without_station() == first.draft


def test_a_key_that_is_added_last_stays_out_of_the_tables_before_it():
    single = Draft(({**edits.starter().table, "objective": "glide", "flap": {"hinge": 0.8}, "reference": "e387"},))
    family = single.with_station().with_table({**single.table, "reference": "rg15", "guards": {"margin": 2}})
    for draft in (single, family):
        assert tomllib.loads(draft.toml()) == draft.document()


def test_speed_chord_and_water_set_a_point(first):
    state = edits.with_conditions(first, 0, conditions("fresh water", speed=10, chord=0.1139))
    assert state.draft.table["point"][0] == {"cl_band": [0.2, 0.8], "re": 1_000_000, "cp_min": {"min": -1.99}}


@pytest.mark.parametrize("reference", [str(SAMPLES / "selig.dat"), "selig.dat", "../samples/selig.dat", "~/selig.dat"])
def test_a_reference_is_never_a_path(first, reference, monkeypatch):
    monkeypatch.chdir(SAMPLES)
    brief = f"reference = '{reference}'\n[[point]]\ncl = 0.5\nre = 1e6\n".encode()
    with pytest.raises(InputError, match="only files that it is given"):
        edits.with_value(first, ("reference",), reference)
    with pytest.raises(InputError, match="only files that it is given"):
        opening.with_uploads(first, [("brief.toml", brief)], is_pinned=False)
    given = opening.with_uploads(first, [("brief.toml", brief), ("selig.dat", SECTION)], is_pinned=False)
    assert given.draft.table["reference"] == "selig.dat" and exports.cited_files(given) == {"selig.dat": SECTION}


def test_the_command_reads_the_reference_beside_its_brief(model, tmp_path):
    (tmp_path / "my wing.dat").write_bytes(SECTION)
    (tmp_path / "wing.toml").write_text('reference = "my wing.dat"\n[[point]]\ncl = 0.5\nre = 1e6\n')
    state = opening.first_state(model, str(tmp_path / "wing.toml"))
    assert state.draft.name == "wing" and exports.cited_files(state) == {"my_wing.dat": SECTION}


def test_a_tab_holds_only_so_many_files(first):
    state = opening.with_uploads(first, [("0.dat", SECTION)], is_pinned=True)
    state = replace(state, sources={f"{number}.dat": state.sources["0.dat"] for number in range(MOST_FILES)})
    with pytest.raises(InputError, match="at most 32 files"):
        opening.with_uploads(state, [("more.dat", SECTION)], is_pinned=True)


def test_a_slide_shows_the_raw_sample_and_then_the_design_and_is_one_step(model, first):
    origins = []

    async def script(session):
        for thickness in (0.1, 0.11, 0.12):
            session.edit(lambda state, to=thickness: edits.with_value(state, THICKNESS, to), "slide")
        await until(lambda: origins.append(session.state.origin) or not session.state.jobs)

    session = run(model, first, script)
    assert list(dict.fromkeys(origins)) == ["opened", "raw", "finished"]
    assert session.state.is_judged and session.state.shape.measures()["thickness"] >= 0.12
    assert session.history.past == (first,) and session.history.undone().redone().present is session.state


def test_fast_input_starts_only_the_latest_work(model, first):
    started, release = [], Event()

    def job(number, kind):
        return Job("", lambda work: started.append((number, work)) or (release.wait() and (lambda state: state)), kind)

    async def script(session):
        for number in range(100):
            session.edit(lambda state, n=number: replace(state, jobs=(job(n, "preview"), job(-n, "search"))))
            await until(lambda: started)
        release.set()

    run(model, first, script)
    assert [number for number, _ in started] == [0, 99, -99]


def test_an_edit_cancels_a_search_and_an_error_leaves_the_tab_working(model, first):
    searching, cancelled = Event(), Event()

    def endless(work):
        searching.set()
        work.cancel.wait()
        cancelled.set()
        return lambda state: replace(state, reach=0.5)

    async def script(session):
        session.edit(lambda state: edits.with_search(state, Job("", endless)))
        await until(searching.is_set)
        session.edit(lambda state: edits.with_search(state, Job("", lambda work: 1 / 0)))
        await until(lambda: session.state.problem and cancelled.is_set())
        assert "ZeroDivisionError" in session.state.problem
        session.edit(lambda state: edits.with_grip_pulled(state, state, 2, 0.01))

    state = run(model, first, script).state
    assert state.is_judged and state.problem is None and state.reach == first.reach


def test_a_kept_shape_is_only_judged_and_no_command_is_claimed_for_it(model, first):
    async def script(session):
        session.edit(lambda state: edits.with_value(replace(state, is_kept=True), THICKNESS, 0.15))

    state = run(model, replace(first, origin="finished"), script).state
    assert state.shape is first.shape and state.is_judged and not state.verdict.summary["met"]
    assert exports.command_for(state, "") is None


def test_1000_edits_keep_only_the_steps_that_can_be_undone(model, first):
    session, shapes = Session(model, History(first), lambda: None), weakref.WeakSet()
    for number in range(1000):
        session.edit(lambda state, n=number: edits.with_grip_pulled(state, first, 2, 1e-6 * n))
        shapes.add(session.state.shape)
    gc.collect()
    assert len(shapes) == MOST_UNDONE + 1
