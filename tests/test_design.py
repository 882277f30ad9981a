import tomllib

import numpy as np
import polars as pl
import pytest
import torch

import airfoilgen
from airfoilgen.aero.polars import attached_range, pick
from airfoilgen.files.library import database_paths
from airfoilgen.files.sections import Sections
from airfoilgen.spec.assessment import assess
from airfoilgen.spec.brief import Brief
from airfoilgen.spec.compiling import compile_brief

import referee
from services import browser_page
from support import ROOT, SAMPLES, read_dat

EXAMPLES = sorted((ROOT / "examples").glob("*.toml"))
SIMPLE = {"geometry": {"thickness": {"min": 0.11}}, "point": [{"cl": 0.4, "re": 1e6}, {"cl": 0.9, "re": 6e5}]}
POINT = "[[point]]\ncl = 0.5\nre = 1e6\n"


def with_geometry(**limits):
    return {**SIMPLE, "geometry": SIMPLE["geometry"] | limits}


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_each_example_is_met_and_has_less_drag_than_its_reference(model, path):
    designs = model.design(path)
    assert designs.details["checks"]["met"].all() and referee.defects(designs.coordinates[0]) == []
    assert designs.details["changes"].filter(quantity="drag")["verdict"].to_list() == ["better"]


@pytest.mark.parametrize(
    "name", ["f3b_glider", "flying_wing", "general_aviation", "human_powered", "hydrofoil", "wind_turbine"]
)
def test_stock_figures_are_those_of_the_neuralfoil_package(stock, name):
    path = ROOT / "benchmarks" / "briefs" / f"{name}.toml"
    designs = stock.design(path)
    verdict = referee.verdict(tomllib.loads(path.read_text()), designs.coordinates[0])
    assert verdict["missed"] == []
    assert designs.table["drag"][0] == pytest.approx(verdict["drag"], rel=1e-3)


def test_several_designs_are_distinct_and_nearly_as_good(stock):
    designs = stock.design(SIMPLE, n=8)
    verdicts = [referee.verdict(SIMPLE, points) for points in designs.coordinates]
    assert [verdict["missed"] for verdict in verdicts] == [[]] * 8
    assert designs.table["drag"].is_sorted() and verdicts[-1]["drag"] < 1.05 * verdicts[0]["drag"]
    assert verdicts[0]["drag"] < 0.85 * referee.verdict(SIMPLE, airfoilgen.fit("naca4412").coordinates[0])["drag"]
    assert referee.closest_pair(designs.coordinates) >= 2e-3


@pytest.mark.parametrize(
    ("key", "limit"),
    [
        ("thickness", 0.14),
        ("thickness_position", {"max": 0.28}),
        ("thickness_position", 0.45),
        ("camber", {"max": 0.01}),
        ("camber", 0.05),
        ("area", {"min": 0.095}),
        ("nose_radius", {"min": 0.02}),
        ("te_gap", 0.015),
        ("te_gap", {"min": 0.004, "max": 0.01}),
        ("te_angle", {"min": 22, "max": 25}),
    ],
)
def test_each_geometric_limit_binds(model, tmp_path, key, limit):
    model.design(with_geometry(**{key: limit})).save(tmp_path)
    measured = airfoilgen.analyze(tmp_path / "design-01.dat").row(0, named=True)
    value = measured.get(key, measured.get(f"max_{key}"))
    if isinstance(limit, dict):
        assert limit.get("min", -1) <= value <= limit.get("max", 99)
    else:
        assert value == pytest.approx(limit, rel=0.012)


def test_symmetry_and_reversals(model):
    upper, lower = model.design(with_geometry(symmetric=True)).ordinates[0]
    np.testing.assert_allclose(upper, -lower, atol=1e-7)
    assert [
        referee.inflections(side) for side in referee.sides(model.design(with_geometry(max_reversals=0)).coordinates[0])
    ] == [0, 0]


def test_a_point_by_alpha_with_limits(stock):
    point = {"alpha": 3, "re": 8e5, "xtr_upper": 0.2, "cl": {"min": 0.8}, "cd": {"max": 0.012}, "cm": -0.07}
    points = stock.design({**SIMPLE, "point": [point]}).coordinates[0]
    aero = referee.neuralfoil.get_aero_from_coordinates(points, 3, 8e5, xtr_upper=0.2, model_size="xlarge")
    assert aero["CL"] >= 0.8 and aero["CD"] <= 0.012 and aero["CM"] == pytest.approx(-0.07, abs=5e-4)


def test_each_objective_wins_its_own_measure(stock):
    best = {}
    for objective in ("glide", "sink", "lift"):
        designs = stock.design({**SIMPLE, "objective": objective, "point": [{"re": 3e5}]})
        polar = referee.aero(designs.coordinates[0], np.arange(0, 20, 0.1), 3e5)
        best[objective] = {
            "glide": max(polar["CL"] / polar["CD"]),
            "sink": max(polar["CL"] ** 1.5 / polar["CD"]),
            "lift": max(polar["CL"]),
        }
        assert designs.table[objective][0] == pytest.approx(best[objective][objective], rel=0.04)
    assert all(best[name][name] >= 0.98 * max(scores[name] for scores in best.values()) for name in best)
    assert best["lift"]["lift"] > 1.05 * best["glide"]["lift"]


def test_improving_a_section_says_what_changed(cli, tmp_path):
    brief = tmp_path / "brief.toml"
    brief.write_text(f"[geometry]\nthickness = {{ min = 0.12 }}\n{POINT}")
    status, out, error = cli("design", brief, "--from", SAMPLES / "rotated_mm.dat", "--out", tmp_path)
    changes = {row[0]: row[1:3] for row in pl.read_csv(tmp_path / "changes.csv").rows()}
    assert status == 0 and "What changed" in out and "The original met every limit" in error
    assert changes["drag"][1] < 0.9 * changes["drag"][0]
    assert changes["te_gap"] == pytest.approx((0.00252, 0.00252), abs=1e-4)


def test_an_impossible_brief_names_only_the_limits_in_conflict(cli, tmp_path):
    brief = tmp_path / "brief.toml"
    brief.write_text(
        f"[geometry]\nthickness = {{ max = 0.08 }}\narea = {{ min = 0.1 }}\nte_angle = {{ min = 5 }}\n"
        f"{POINT}cm = {{ min = -0.1 }}\n"
    )
    status, _, error = cli("design", brief, "--out", tmp_path / "out", "--report")
    assert status == 3 and "together: thickness at most 0.08; area at least 0.1." in error
    assert not list(tmp_path.glob("out/*.dat")) and set(
        referee.defects(read_dat(tmp_path / "out/missed/design-01.dat"))
    ) <= {"wavy"}
    assert "Not met" in (tmp_path / "out/report.html").read_text()


def test_a_lift_is_found_on_the_kinked_polars_of_low_reynolds_numbers(model):
    points = [{"cl": cl, "re": re} for cl in (0.15, 0.35, 0.55) for re in (4e4, 1e5)]
    spec = compile_brief(Brief.read({"point": points}), model.evaluator).spec
    found = assess(Sections.of(database_paths()[::8]).ordinates, spec, model.evaluator)
    # A few thick sections stall short of these lifts, and regain them only in deep stall.
    angles = torch.arange(-20.0, 23.0)[:, None, None]
    polar = model.evaluator(found.ordinates[:, None], spec.point.at(angles))
    is_before_stall = pick(polar.cl, attached_range(polar.cl, polar.cd)[1]) > spec.lift
    assert is_before_stall.float().mean() > 0.95
    assert (found.at_points("cl") - spec.lift)[is_before_stall].abs().max() < 1e-4


def test_a_model_glider_is_not_refused_for_its_kinked_polar(stock):
    geometry = {"thickness_at": [{"x": 0.267, "min": 0.0951}], "area": {"min": 0.0574}}
    brief = {"geometry": geometry, "point": [{"cl": 0.1523, "re": 109_400}]}
    assert referee.verdict(brief, stock.design(brief).coordinates[0])["missed"] == []


def test_an_unreachable_lift_is_named(model):
    with pytest.warns(airfoilgen.NotMetWarning, match="point 2 cl 3.5"):
        assert not len(model.design({"point": [{"cl": 0.3, "re": 1e6}, {"cl": 3.5, "re": 1e6}]}))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"[geometry]\nthikness = 0.1\n{POINT}", "geometry: unknown key 'thikness'; did you mean 'thickness'"),
        (f"[geometry]\nthickness = {{ min = 0.2, max = 0.1 }}\n{POINT}", "geometry.thickness: is an empty range"),
        (f"[geometry]\nthickness = 12\n{POINT}", "thickness is 12, outside"),
        (f"[geometry]\nthickness = '12%'\n{POINT}", "geometry.thickness: should be a number"),
        (f"[geometry]\nthickness_at = [{{ x = 30, min = 0.1 }}]\n{POINT}", "thickness_at 1.x"),
        (f"{POINT}{POINT}xtr = -1", "point 2.xtr"),
        (f"{POINT}n_crit = 30", "point 1.n_crit"),
        (f"{POINT}cm = {{ min = nan }}", "point 1.cm.min"),
        (f"{POINT}weight = 0", "weight"),
        ("[[point]]\ncl = 0.5\nre = 500", "point 1.re"),
        ("[[point]]\nre = 1e6", "point 1 needs cl or alpha"),
        ("[point]\ncl = 0.5\nre = 1e6", "[[point]]"),
        ("[[point]]\ncl = 0,5\nre = 1e6", "line 2"),
        (f"objective = 'lift'\n{POINT}", "objective"),
        ("", "point"),
    ],
)
def test_a_bad_brief_is_refused_by_key(cli, tmp_path, text, words):
    (brief := tmp_path / "brief.toml").write_text(text)
    status, _, error = cli("design", brief, "--out", tmp_path / "out")
    assert status == 2 and words in error and error.count("\n") == 1 and not (tmp_path / "out").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_brief_as_windows_saves_it(tmp_path, encoding):
    text = EXAMPLES[0].read_text()
    (saved := tmp_path / "brief.toml").write_bytes(
        f"# Flügel, 3° Einstellwinkel\n{text}".replace("\n", "\r\n").encode(encoding)
    )
    assert Brief.read(saved) == Brief.read(EXAMPLES[0])


def test_xfoil_ranks_and_the_report_shows_it(model, tmp_path):
    name = "<script>document.title='run'</script> $x^$"
    designs = model.design({**with_geometry(te_angle={"min": 6}), "name": name}, n=2, xfoil=True)
    assert designs.table["xfoil_drag"].is_sorted() and designs.table["xfoil_drag"][0] == pytest.approx(
        designs.table["drag"][0], rel=0.08
    )
    assert designs.details["points"]["xfoil_cl"].to_list() == pytest.approx([0.4, 0.9] * 2, abs=1e-3)
    designs.save(tmp_path, report=True)
    with browser_page() as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert page.title() == page.inner_text("h1") == name
        assert [url for url in asked if not url.startswith("data:")] == [(tmp_path / "report.html").as_uri()]
        assert page.locator("details[open] .dots.xfoil circle").count() > 0
        assert f"{designs.table['xfoil_drag'][0]:.5f}" in page.inner_text("#designs")
        assert page.locator("details .missed").count() == 0 and "Best real section" in page.inner_text("#reference")
        second = page.locator("details").nth(1)
        assert not second.locator("table").first.is_visible()
        second.locator("summary").click()
        assert "at least 0.11" in second.locator("table").first.inner_text()


@pytest.mark.parametrize("command", [("generate",), ("design", EXAMPLES[0])])
def test_without_xfoil_the_error_says_how_to_get_it(cli, tmp_path, monkeypatch, command):
    monkeypatch.setenv("PATH", str(tmp_path))
    status, _, error = cli(*command, "--xfoil", "--out", tmp_path)
    assert status == 2 and "install xfoil" in error


@pytest.mark.parametrize("lift", [1.45, 1.6, 1.75])
def test_a_lift_that_only_has_to_be_reached_is_passed_through(stock, lift):
    brief = {**SIMPLE, "point": [{"cl": 0.2, "re": 5e6, "cm": {"min": -0.05}}, {"cl": lift, "re": 2e6, "weight": 0}]}
    points = stock.design(brief).coordinates[0]
    assert referee.verdict(brief, points)["missed"] == []
    assert referee.aero(points, np.arange(5, 24, 0.1), 2e6)["CL"].max() > lift + 0.003
