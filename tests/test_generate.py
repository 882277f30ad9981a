import io
import shlex

import numpy as np
import polars as pl
import pytest
import torch

import airfoilgen
from airfoilgen.evaluation.scores import sample_grid
from airfoilgen.files.reader import read_section
from airfoilgen.models.batched import sample_profiles
from airfoilgen.models.bundle import PACKAGED
from airfoilgen.spec.requests import parse_request

import referee
from support import on_target, read_dat


@pytest.mark.parametrize(
    ("section", "alpha", "re"), [("e387", 3, 2e5), ("naca23015", 7, 6e6), ("fx61184", -1, 2e6), ("mh60", 5, 4e5)]
)
@pytest.mark.parametrize(("evaluator", "is_met"), [("calibrated", on_target), ("neuralfoil", referee.on_target)])
def test_exact_targets_are_met_by_distinct_designs(evaluator, is_met, section, alpha, re):
    model = airfoilgen.load(evaluator=evaluator)
    row = airfoilgen.analyze(section, alpha=alpha, re=re, evaluator=evaluator).row(0, named=True)
    wanted = {"cl": row["cl"], "cd": row["cd"], "cm": row["cm"], "thickness": row["max_thickness"]}
    designs = model.generate(**wanted, re=re, alpha=alpha, n=8)
    assert len(designs) == 8 and designs.shortfall is None
    assert all(is_met(points, wanted, alpha, re) for points in designs.coordinates)
    assert referee.closest_pair(designs.coordinates) >= 1e-3


def test_the_table_has_the_figures_of_the_files(cli, tmp_path):
    status, out, _ = cli(
        "generate",
        "--cl",
        "0.5:0.75",
        "--cd",
        ":0.007",
        "--cm",
        "-0.08:",
        "--thickness",
        "0.12",
        "--alpha",
        2,
        "-n",
        12,
        "--evaluator=neuralfoil",
        "--out",
        tmp_path,
    )
    table = pl.read_csv(tmp_path / "designs.csv")
    assert status == 0 and "Next:" in out
    assert table["file"].to_list() == sorted(path.name for path in tmp_path.glob("*.dat")) and len(table) == 12
    assert table.filter(pl.col("confidence") >= 0.9)["cd"].is_sorted()
    for row in table.to_dicts():
        points = read_dat(tmp_path / row["file"])
        assert referee.on_target(
            points, {"cl": (0.5, 0.75), "cd": (None, 0.007), "cm": (-0.08, None), "thickness": 0.12}, 2
        )
        assert referee.figures(points, 2) == pytest.approx(
            {name: row[name] for name in ("cl", "cd", "cm", "thickness")}, rel=2e-4, abs=1e-5
        )


def test_raw_samples_are_the_networks_own(model):
    designs = model.generate(cl=0.6, cd=0.002, n=20, seed=5, raw=True)
    sampled = sample_profiles(model.generator, parse_request(0.6, 0.002).repeat(20), 5)
    np.testing.assert_array_equal(designs.ordinates, sampled)
    assert designs.table["raw"].all() and not designs.table["met"].any()


def test_a_seed_fixes_the_designs(model):
    first, again, other = (model.generate(cl=0.4, n=4, seed=seed).ordinates for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.allclose(first, other, atol=1e-3)


def test_an_impossible_request_exits_3_with_the_closest(cli, tmp_path):
    status, _, error = cli("generate", "--cd", ":0.001", "--thickness", 0.2, "--out", tmp_path)
    assert status == 3 and "0 of 16" in error and "misses at most 0.001 by" in error
    assert not list(tmp_path.glob("*.dat"))
    assert [referee.defects(read_dat(path)) in ([], ["wavy"]) for path in tmp_path.glob("missed/*.dat")] == [True] * 4


def test_the_api_warns_of_a_shortfall(model):
    with pytest.warns(airfoilgen.NotMetWarning, match="cl is"):
        assert len(model.generate(cl=3.9, n=2)) == 0


def test_nothing_is_overwritten_unasked(cli, tmp_path):
    (tmp_path / "mine.dat").write_text("mine")
    assert cli("generate", "-n", 5, "--out", tmp_path, "--format", "dxf")[0] == 0
    before = (tmp_path / "design-01.dat").read_text()
    status, _, error = cli("generate", "-n", 2, "--seed", 1, "--out", tmp_path)
    assert status == 2 and "--force" in error and (tmp_path / "design-01.dat").read_text() == before
    assert cli("generate", "-n", 2, "--seed", 1, "--out", tmp_path, "--force")[0] == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "design-01.dat",
        "design-02.dat",
        "designs.csv",
        "mine.dat",
    ]


def test_every_format_holds_the_same_shape(model, tmp_path):
    import ezdxf

    designs = model.generate(cl=0.5, n=1)
    designs.save(tmp_path, ["lednicer", "csv", "dxf"], chord=240)
    for path, chord in (("design-01.dat", 1), ("lednicer/design-01.dat", 1), ("design-01.csv", 240)):
        np.testing.assert_allclose(read_section(tmp_path / path).points, chord * designs.coordinates[0], atol=1e-6)
    (outline,) = ezdxf.readfile(tmp_path / "design-01.dxf").modelspace()
    np.testing.assert_allclose(outline.get_points("xy")[:200], 240 * designs.coordinates[0, :200], atol=1e-5)


def test_xfoil_stands_beside_the_evaluator(model):
    table = model.generate(cl=0.6, thickness=0.12, re=1e6, alpha=2, n=4, xfoil=True).table.filter("xfoil_converged")
    assert len(table) >= 3
    assert (table["xfoil_cl"] - 0.6).abs().median() < 0.02 and (
        table["xfoil_cd"] / table["cd"] - 1
    ).abs().median() < 0.08


def test_a_class_of_low_drag_does_not_collapse_onto_thin_sections(model):
    # A tenth of the training shapes in this class are over 0.11 thick.
    samples = model.generate(cl=(1, 1.25), cd=(0.004, 0.0054), n=1024, raw=True)
    assert samples.table["thickness"].quantile(0.9) > 0.095


def test_the_packaged_model_is_small_and_scores_as_its_card_says(model):
    assert sum(path.stat().st_size for path in PACKAGED.iterdir()) < 8e6
    with torch.no_grad():
        scores = sample_grid(model.generator, 128, seed=11).scores()
    assert scores["class_accuracy_mean"] == pytest.approx(model.card["scores"]["class_accuracy_mean"], abs=0.006)
    assert scores["class_accuracy_mean"] > 0.985 and scores["valid"] > 0.997


def test_figures_that_are_guesses_meet_nothing(model, stock):
    for each in (model, stock):
        with pytest.warns(airfoilgen.NotMetWarning, match="0 of 4"):
            assert len(each.generate(cd=0.3, n=4)) == 0
    deep_stall = stock.generate(
        thickness=(0.03, 0.07), re=5e4, alpha=12, n_crit=18, xtr=1, flap=25, n=64, raw=True
    ).table
    guesses = deep_stall.filter(pl.col("confidence") < 0.5, pl.col("thickness").is_between(0.035, 0.065))
    assert len(guesses) and not guesses["met"].any()


def test_the_flow_is_shown_and_the_next_command_keeps_it(cli, tmp_path):
    flow = "--re", "500k", "--mach", 0.3, "--n-crit", 5, "--flap", 4, "--xtr-upper", 0.4
    status, out, _ = cli("generate", "--cl", 0.8, "--alpha", 2, *flow, "-n", 2, "--out", tmp_path)
    assert status == 0 and "At Re 500,000, n_crit 5, xtr_upper 0.4, mach 0.3, flap 4, alpha 2" in out
    _, *command = shlex.split(out.partition("Next: ")[2])
    polar = pl.read_csv(io.StringIO(cli(*command, "--csv")[1]))
    assert polar.filter(alpha=2)["cl"][0] == pytest.approx(0.8, abs=0.004)


def test_a_compact_model_is_smaller_and_samples_alike(tmp_path):
    model = airfoilgen.load()
    with torch.no_grad():
        for weights in model.generator.denoiser.parameters():
            weights *= 1 + 1e-3 * torch.rand_like(weights)
    model.save(tmp_path / "whole"), model.save(tmp_path / "compact", compact=True)
    whole, compact = (tmp_path / name / "weights.safetensors" for name in ("whole", "compact"))
    assert compact.stat().st_size < 0.65 * whole.stat().st_size
    first, second = (airfoilgen.load(path.parent).generate(cl=0.6, raw=True).ordinates for path in (whole, compact))
    assert 0 < np.abs(first - second).max() < 1e-4
