"""Raw samples for whole briefs, several designs, sweeps, families and blends."""

import tomllib

import numpy as np
import polars as pl
import pytest
import torch

import airfoilgen
from airfoilgen.design.proposals import propose
from airfoilgen.spec.assessment import assess

import referee
from random_briefs import limited_brief
from support import ROOT, read_dat

DRONE = {
    "geometry": {"thickness": {"min": 0.11}, "te_gap": 0.002},
    "point": [{"cl": 0.4, "re": 8e5, "cm": {"min": -0.08}}, {"cl": 0.9, "re": 5e5}],
}
FAMILY = ROOT / "examples" / "families" / "blade.toml"


def test_raw_samples_are_the_generators_own(model):
    raw = model.design(DRONE, n=16, seed=3, raw=True)
    np.testing.assert_array_equal(raw.ordinates, propose(model.generator, raw.compiled.spec, 16, 3).ordinates.detach())
    assert (
        raw.table["met"].to_list()
        == assess(torch.from_numpy(raw.ordinates), raw.compiled.spec, model.evaluator).met.tolist()
    )
    assert raw.table["raw"].all() and referee.closest_pair(raw.coordinates) > 1e-4


def test_many_raw_samples_meet_briefs_of_every_kind_and_are_nearly_finished(model):
    met, ratios = [], []
    for brief in map(limited_brief, range(24)):
        raw = model.design(brief, n=8, raw=True).table
        met.append(raw["met"].mean())
        ratios.append((raw.filter("met")["drag"].min() or np.inf) / model.design(brief).table["drag"][0])
    assert np.mean(met) > 0.4 and np.median(ratios) < 1.04


def test_four_designs_are_real_choices(model):
    designs = model.design(DRONE, n=4)
    drag, strengths = designs.table["drag"], designs.table["strength"].to_list()
    assert designs.table["met"].all() and drag.is_sorted() and drag[-1] < 1.05 * drag[0]
    assert referee.closest_pair(designs.coordinates) > 0.005 and len(set(strengths)) > 2


def test_a_sweep_has_a_section_at_each_value_that_is_as_good_as_a_design(model, cli, tmp_path):
    (brief := tmp_path / "brief.toml").write_text(
        "[geometry]\nthickness = { min = 0.1 }\n[[point]]\ncl = 0.6\nre = 4e5"
    )
    command = "design", brief, "--sweep", "geometry.thickness.min=10%:16%:25", "--out", tmp_path / "out"
    assert cli(*command)[0] == 0 and cli(*command, "--force")[0] == 0
    curve = pl.read_csv(tmp_path / "out/sweep.csv")
    assert curve["value"].to_list() == pytest.approx(np.linspace(0.1, 0.16, 25)) and curve["drag"].is_sorted()
    assert (tmp_path / "out/sweep.png").read_bytes().startswith(b"\x89PNG")
    for value, _, name in curve.rows():
        assert referee.depth(read_dat(tmp_path / f"out/{name}.dat")).max() == pytest.approx(value, abs=5e-4)
    alone = model.design({"geometry": {"thickness": {"min": curve["value"][13]}}, "point": [{"cl": 0.6, "re": 4e5}]})
    assert curve["drag"][13] < 1.01 * alone.table["drag"][0]


def test_a_sweep_tells_of_values_that_cannot_be_met(model):
    with pytest.warns(airfoilgen.NotMetWarning, match=r"point\.2\.cl = 3\.5"):
        curve = model.sweep(DRONE, "point.2.cl", [0.8, 1.0, 3.5])
    assert curve.details["points"].filter(point=2)["cl"].to_list() == pytest.approx([0.8, 1.0], abs=1e-3)


@pytest.mark.parametrize(
    ("key", "words"),
    [("geometry.thikness.min", "did you mean"), ("point.3.cl", "no entry 3"), ("point.1.re.min", "not the path")],
)
def test_a_key_that_is_not_in_a_brief_is_refused(model, key, words):
    with pytest.raises(airfoilgen.InputError, match=words):
        model.sweep(DRONE, key, [0.1, 0.2])


def test_a_family_lofts(model, tmp_path):
    family = model.design(FAMILY)
    assert family.table["station"].to_list() == ["mid-span", "outboard", "tip"] and family.table["met"].all()
    assert family.table["thickness"].to_list() == pytest.approx([0.25, 0.21, 0.17], abs=2e-4)
    # The middle station lies between its neighbours in every number of its brief, or nearly.
    between = airfoilgen.blend(family.coordinates[0], family.coordinates[2])
    given = tomllib.loads(FAMILY.read_text())
    alone = model.design({key: given["station"][1][key] for key in ("geometry", "point")})
    blended = assess(torch.from_numpy(between.ordinates), alone.compiled.spec, model.evaluator)
    assert referee.defects(between.coordinates[0]) == [] and blended.figure < 1.05 * alone.table["drag"][0]
    assert "outboard" in (family.save(tmp_path, report=True) / "report.html").read_text()


def test_a_station_that_cannot_be_met_is_named(model):
    stations = [{"name": "root", "point": [{"cl": 3.5, "re": 1e6}]}, {"point": [{"cl": 0.5, "re": 1e6}]}]
    with pytest.warns(airfoilgen.NotMetWarning, match="root: no design meets"):
        assert not len(model.design({"geometry": {"thickness": 0.12}, "station": stations}))
    with pytest.raises(airfoilgen.InputError, match=r"station 2: point 1\.re"):
        model.design({"station": [stations[1], {"point": [{"cl": 0.5, "re": 1}]}]})


def test_a_blend_is_valid_and_lies_between_its_ends(cli, tmp_path):
    assert cli("blend", "naca0008", "s1223", "--share", "0:1:0.25", "--out", tmp_path)[0] == 0
    first, _, middle, _, last = sections = [read_dat(path) for path in sorted(tmp_path.glob("*.dat"))]
    assert not any(map(referee.defects, sections)) and np.abs(middle - (first + last) / 2).max() < 2e-3
    assert referee.depth(first).max() == pytest.approx(0.08, abs=1e-3)
    assert cli("blend", "e387", "clarky", "--share", 2, "--out", tmp_path / "other")[0] == 2
