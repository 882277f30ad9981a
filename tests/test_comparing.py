"""`analyze` over several flows, its notes, its comparison at equal lift, and its plot."""

import contextlib
import io
import json
import os
import shutil
import tracemalloc
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch

import airfoilgen
from airfoilgen.aero.evaluators import choose_evaluator
from airfoilgen.aero.flows import Flows
from airfoilgen.aero.neuralfoil import NeuralFoil
from airfoilgen.aero.point import FLOW_FIELDS
from airfoilgen.aero.polars import polar_figures
from airfoilgen.api.analysis import Analysis
from airfoilgen.cli import main
from airfoilgen.files.sections import Sections
from airfoilgen.geometry.naca import from_designation
from airfoilgen.report import comparison

from support import ROOT, SAMPLES

FAULTS = ROOT / "tests" / "faults"
TEXTS = ("file", "name", "notes", "error")


def one(source, **flow):
    return airfoilgen.analyze(source, **{"re": 1e6, "alpha": 2, "evaluator": "neuralfoil"} | flow).row(0, named=True)


@pytest.mark.parametrize(
    "name", ["aerodyn_coords.txt", "camber_thickness.csv", "cad_yz_plane.txt", "cad_plane_noise.csv", "unit_and_mm.csv"]
)
def test_each_form_gives_the_reference_figures(name):
    row = one(FAULTS / name)
    assert row["max_thickness"] == pytest.approx(0.120, abs=5e-4) and row["cl"] == pytest.approx(0.461, abs=3e-3)


def test_a_tail_closed_at_its_middle_is_the_open_one():
    assert one(FAULTS / "tail_closed_at_midpoint.txt")["cl"] == one(FAULTS / "tail_reference.dat")["cl"]


def test_a_six_series_name_has_no_five_digit_camber():
    assert abs(one("naca64012")["max_camber"]) < 1e-4


def test_fit_tells_of_levelling(cli, tmp_path):
    status, _, error = cli("fit", FAULTS / "tilted_2deg.dat", "naca0012", "--out", tmp_path)
    # The chord of NACA 2412 itself lies 0.09 degrees nose up.
    assert status == 0 and error.count("note:") == 1 and "2.1 degrees nose up" in error


def test_guesses_and_shocks_are_noted_on_their_own_rows(cli):
    assert "the figures are guesses" in cli("analyze", FAULTS / "biconvex.dat", "--re", "1e6", "--alpha", 2)[2]
    notes = airfoilgen.analyze("naca0012", alpha=[0, 6], mach=[0, 0.6])["notes"].fill_null("")
    assert notes.str.contains("supersonic").to_list() == [False, False, False, True]


def test_the_table_shows_the_flow_that_was_used(cli):
    heading, row = cli("analyze", "naca2412")[1].splitlines()
    assert dict(zip(heading.split(), row.split(), strict=True)).items() >= {("re", "2,000,000"), ("alpha", "0.00")}


def test_every_value_of_a_repeated_option_is_analysed(cli):
    out = cli("analyze", "MH 60", "--re", "500k", "--re", "1,000,000", "--alpha", "0,2,4", "--tripped", "--csv")[1]
    rows = pl.read_csv(io.StringIO(out)).select("re", "xtr_upper", "alpha").rows()
    assert rows == [(re, xtr, alpha) for re in (5e5, 1e6) for xtr in (1, 0.05) for alpha in (0, 2, 4)]


def test_each_row_of_a_batch_is_that_point_alone():
    rng = np.random.default_rng(0)
    flow = {name: rng.uniform(*about.span, 2) for name, about in FLOW_FIELDS.items()} | {"alpha": [-2, 1, 5]}
    table = airfoilgen.analyze(["naca4412", "nowhere", SAMPLES / "rotated_mm.dat"], **flow)
    assert len(table) == 2 * 3 * 2 ** (len(FLOW_FIELDS) - 1) + 1 and table["error"][len(table) // 2]
    for row in table.filter(pl.col("error").is_null()).sample(12, seed=0).to_dicts():
        alone = airfoilgen.analyze(row["file"], **{name: row[name] for name in FLOW_FIELDS}).row(0, named=True)
        assert [alone.pop(text) for text in TEXTS] == [row.pop(text) for text in TEXTS]
        assert alone == pytest.approx(row, rel=1e-3, abs=1e-4)


def test_an_evaluators_uncertainty_is_shown_in_each_figures_unit():
    class Unsure(NeuralFoil):
        def from_features(self, features, point):
            aero = super().from_features(features, point)
            return replace(aero, log_uncertainty=torch.tensor([0.02, 0.05, 0.003, 0.1]).log().expand(*aero.cl.shape, 4))

    row = one("naca2412", evaluator=Unsure("xlarge"))
    assert (row["cl_uncertainty"], row["cd_uncertainty"]) == pytest.approx((0.02, 0.05 * row["cd"]), rel=1e-5)
    assert "cl_uncertainty" not in one("naca2412")


def test_flap_and_trip_act_as_they_should():
    assert one("naca2412", flap=5)["cl"] - one("naca2412")["cl"] == pytest.approx(0.3, abs=0.06)
    tripped = one("naca2412", xtr="20%", xtr_lower=0.1)
    assert (tripped["transition_upper"], tripped["transition_lower"]) == pytest.approx((0.2, 0.1), abs=0.015)


@pytest.mark.parametrize(
    ("flow", "words"),
    [
        ({"reynolds": 1e6}, "unknown flow field 'reynolds'"),
        ({"mach": True}, "mach is True"),
        ({"re": "1,5M"}, "re is '1,5M'; give a number"),
        ({"re": "1e4:1e6"}, "over 1,000"),
        ({"alpha": "0:9:0.01", "flap": "0:9:0.01", "n_crit": "0:9:0.01"}, "limit is 5,000,000"),
    ],
)
def test_a_bad_flow_is_refused(flow, words):
    with pytest.raises(airfoilgen.InputError, match=words):
        airfoilgen.analyze("naca0012", **flow)


def test_a_section_may_be_an_array(model):
    points, lift = from_designation("2412"), one("naca2412")["cl"]
    for given in (points, points.tolist(), [points], points[None], 240 * points[::-1], pl.DataFrame(points)):
        assert one(given)["cl"] == pytest.approx(lift, abs=1e-5)
    mixed = airfoilgen.analyze([points, "clarky", points[:50]])
    assert mixed["file"].to_list() == ["array 1", "clarky", "array 3"] and "one surface" in mixed["error"][2]
    np.testing.assert_array_equal(airfoilgen.fit(points).ordinates, airfoilgen.fit("naca2412").ordinates)
    by_array, by_name = (model.design({"point": [{"cl": 0.5, "re": 1e6}]}, start=s) for s in (points, "naca2412"))
    np.testing.assert_array_equal(by_array.ordinates, by_name.ordinates)


def test_wildcards_are_expanded_and_skipped_files_are_counted(cli, tmp_path):
    folder = shutil.copytree(FAULTS / "qblade_folder", tmp_path / "foils")
    assert [row["name"] for row in json.loads(cli("analyze", folder / "?.*", "--json")[1])] == ["a", "b"]
    (folder / "c.foil").touch()
    status, out, error = cli("analyze", folder, "--json")
    assert (status, len(json.loads(out))) == (0, 2) and "skipped 1 file" in error and "c.foil" in error
    with pytest.warns(UserWarning, match="skipped 1 file"):
        airfoilgen.fit(folder)


def test_json_is_never_held_whole():
    main(["analyze", "naca0012", "--json"])
    tracemalloc.start()
    with open(os.devnull, "w") as sink, contextlib.redirect_stdout(sink):  # noqa: PTH123
        assert main(["analyze", *["naca0012"] * 100, "--alpha", "0:9.99:0.01", "--json"]) == 0
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak / 100_000 < 500


def test_the_figures_of_a_polar_known_in_closed_form():
    alpha = torch.arange(-20, 24.1, 0.25, dtype=torch.float64)[:, None]
    # A rounded stall at 15.1 degrees, and then more lift than ever in deep stall.
    lift = torch.where(alpha < 10.1, 0.1 * alpha, 1.26 - 0.01 * (alpha - 15.1) ** 2) + 2.0 * (alpha > 21)
    drag = 0.006 + 0.01 * (0.1 * alpha - 0.3) ** 2
    figures = {name: float(value) for name, value in polar_figures(alpha, lift, drag)._asdict().items()}
    best, half_width = 0.69**0.5, 0.15**0.5
    assert figures.pop("cl_best_glide") == pytest.approx(best, abs=0.013)
    assert figures == pytest.approx(
        {
            "cl_max": 1.26,
            "alpha_stall": 15.1,
            "best_glide": best / (0.006 + 0.01 * (best - 0.3) ** 2),
            "cd_min": 0.006,
            "cl_cd_min": 0.3,
            "bucket_low": 0.3 - half_width,
            "bucket_high": 0.3 + half_width,
        },
        rel=3e-3,
    )


def test_a_comparison_agrees_with_a_fine_polar():
    sources, flow = ["clarky", SAMPLES / "rotated_mm.dat"], {"re": [3e5, 1e6], "flap": [0, 4]}
    compared = airfoilgen.compare(sources, cl=[0.5, 0.9, 2.5], **flow)
    polars = airfoilgen.analyze(sources, alpha="-8:17:0.05", **flow).iter_slices(501)
    for row, polar in zip(compared.to_dicts(), polars, strict=True):
        rising = polar.filter(pl.col("alpha") <= row["alpha_stall"])
        assert row["cl_max"] == pytest.approx(rising["cl"][-1], abs=0.01)
        assert row["best_glide"] == pytest.approx((polar["cl"] / polar["cd"]).max(), rel=0.01)
        assert row["cd_at_0.9"] == pytest.approx(np.interp(0.9, rising["cl"], rising["cd"]), rel=2e-3)
        assert row["cd_at_2.5"] is None


def test_several_sections_are_compared_unasked(cli):
    out = cli("analyze", "clarky", "nowhere", "e387")[1]
    assert "best_glide" in out.splitlines()[-3] and out.splitlines()[-1].startswith("e387")
    rows = json.loads(cli("analyze", "clarky", "nowhere", "--cl", 0.5, "--json")[1])
    assert rows[0]["cd_at_0.5"] > 0 and rows[1].keys() == {"file", "error"}


@pytest.mark.parametrize("flow", [{"re": [2e5, 1e6]}, {"flap": "0:5"}])
def test_no_two_curves_look_alike_or_share_a_label(flow):
    sections = Sections.of([SAMPLES / "selig.dat", SAMPLES / "clockwise.dat"])
    analysis = Analysis(sections, Flows.parse({"alpha": "0:4"} | flow, tripped=True), choose_evaluator())
    figure = comparison.analysis(sections, analysis.flows, analysis.table(), "an evaluator")
    (legend,) = figure.legends
    assert len({text.get_text() for text in legend.get_texts()}) == len(analysis)
    assert len({(line.get_color(), line.get_linestyle()) for line in legend.get_lines()}) == len(analysis)
    assert {"L/D", "CD", "upper transition, x/c"} <= {
        label for a in figure.axes for label in (a.get_xlabel(), a.get_ylabel())
    }
