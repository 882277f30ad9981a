"""One tiny calibration with real XFoil, Prefect and MLflow, and what is done with its evaluator."""

import json
import shutil
from dataclasses import replace

import mlflow
import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch

import airfoilgen
from airfoilgen.aero.calibrated import Calibrated, starting_weights
from airfoilgen.aero.evaluators import choose_evaluator
from airfoilgen.aero.neuralfoil import neuralfoil
from airfoilgen.aero.point import FLOW_FIELDS
from airfoilgen.calibration.examples import replayed, simulated
from airfoilgen.calibration.fitting import fine_tune
from airfoilgen.calibration.training import train_evaluator
from airfoilgen.cli import main
from airfoilgen.cli.invocation import EvaluatorInvocation, Invocation
from airfoilgen.config.presets import resolve_settings
from airfoilgen.config.settings import Optimisation
from airfoilgen.dataset.rows import accepted, as_tensor
from airfoilgen.evaluation.promotion import compare
from airfoilgen.geometry.stations import selig_points
from airfoilgen.storage.registry import EVALUATOR_NAME, Registry
from airfoilgen.storage.simulate_stage import SIMULATE
from airfoilgen.storage.workspace import Workspace
from airfoilgen.training.loop import Checkpoints
from airfoilgen.training.start import starting_bundle

import referee
from support import ROOT, SMOKE, UNCHANGED_PACKAGED, naca, python, shard_times, smoke_dataset

TINY = ROOT / "tests" / "formats" / "evaluator-1"
FIRST = f"models:/{EVALUATOR_NAME}/1"
# Round 0 alone, whose shards the shared calibration has made.
ONE_ROUND = "--set=calibrate.rounds=1"
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    for number in range(12):
        points = selig_points(naca(f"{number % 4 + 1}4{10 + number}")[0].numpy())
        np.savetxt(folder / f"mine-{number}.dat", points, header=f"mine {number}", comments="")
    (folder / "broken.dat").write_text("no points\n")
    return folder


@pytest.fixture(scope="module")
def overrides(library):
    return [f"dataset.library={library}", "calibrate.simulation.named=8"]


@pytest.fixture(scope="module")
def flags(overrides):
    return [*SMOKE, *(f"--set={override}" for override in overrides)]


@pytest.fixture(scope="module")
def calibrated(prefect_api, flags, tmp_path_factory):
    workspace = tmp_path_factory.mktemp("calibrated")
    assert main(["calibrate", *flags, "--workspace", str(workspace)]) == 0
    return workspace


@pytest.fixture(scope="module")
def calibration(calibrated, overrides):
    return Invocation("smoke", folder=calibrated, overrides=overrides).calibration


@pytest.fixture(scope="module")
def rows(calibration):
    return calibration.latest_round().rows()


@pytest.fixture
def copy(calibrated, tmp_path):
    return shutil.copytree(calibrated, tmp_path / "copy")


@pytest.fixture
def run(cli, flags, copy):
    """Run a command on the copy with the calibration's settings, and give its output."""

    def command(*arguments):
        status, output, errors = cli(*arguments, *flags, "--workspace", copy)
        assert status == 0, errors
        return output

    return command


def evaluators(cli, workspace):
    listed = json.loads(cli("models", "list", "--json", "--workspace", workspace)[1])
    return {row["version"]: row for row in listed if row["name"] == EVALUATOR_NAME}


def test_rows_are_xfoils_points_on_every_family(rows):
    assert set(rows["family"]) == {"design", "variation", "sample", "wide", "real", "library"}
    assert rows["id"].is_unique().all() and (rows["flap"] != 0).any() and (rows["mach"] != 0).any()
    failed = rows.filter(reason="did not converge")
    assert len(failed) and failed["cl"].is_null().all()

    # NeuralFoil was trained on XFoil, so it shows whether a row's shape, flow and figures belong together.
    plain = accepted(rows).filter(flap=0, mach=0).filter(pl.col("xtr_upper") == pl.col("xtr_lower")).gather_every(5)
    errors = []
    for row, ordinates in zip(plain.iter_rows(named=True), as_tensor(plain["ordinates"], 2, 101), strict=True):
        aero = referee.aero(selig_points(ordinates.numpy()), row["alpha"], row["re"], row["n_crit"], row["xtr_upper"])
        errors.append([aero["CL"][0] - row["cl"], aero["CD"][0] / row["cd"] - 1])
    assert (np.median(np.abs(errors), 0) < [0.03, 0.06]).all()


def test_named_sections_keep_the_sample_stages_split(calibration, rows):
    sampled = calibration.first_round().read("sample")
    named = rows.filter(pl.col("family").is_in(["real", "library"])).join(sampled, on=["name", "family"], how="left")
    assert (named["split"] == named["split_right"]).all() and set(rows["split"]) == {"train", "validation"}
    unused = {file["name"] for file in calibration.first_round().unused_files()}
    assert unused == {"broken.dat", *sampled.filter(family="library", split="test")["name"]}


def test_a_later_round_is_keyed_by_the_evaluator_before(copy, overrides):
    calibration = Invocation("smoke", folder=copy, overrides=overrides).calibration
    first = calibration.first_round()
    (shard,) = set(calibration.latest_round().shards) - set(first.shards)
    assert shard.inputs[1].key == first.evaluator().key
    Calibrated.load(TINY).save(first.folder)
    assert shard not in calibration.latest_round().shards
    shutil.rmtree(first.folder)
    assert calibration.latest_round().shards == first.shards


def test_mlflow_and_the_card_have_settings_curves_and_errors(calibrated, rows, library):
    registry, card = Registry(Workspace.at(calibrated)), airfoilgen.load_evaluator(FIRST, workspace=calibrated).card
    version = registry.resolve(FIRST)
    logged = registry.client.get_run(version.run_id)
    assert logged.info.status == "FINISHED" and logged.data.params["calibrate.training.steps"] == "40"
    curves = [registry.client.get_metric_history(version.run_id, f"round-{number}/loss") for number in (0, 1)]
    assert [len(curve) for curve in curves] == [6, 40]
    for name in ("calibrated", "start", "xxxlarge"):
        assert logged.data.metrics[f"errors.{name}.all.cd_median"] == card["errors"][name]["all"]["cd_median"]
    own = card["errors"]["calibrated"]["all"]
    assert own["points"] == len(accepted(rows).filter(split="validation"))
    assert own["cd_within"] == pytest.approx(0.9, abs=0.06)
    assert version.tags["parent"] == "xxsmall" and version.tags["verdict"] != "pending"
    assert card["parent"] == neuralfoil("xxsmall").key and str(library) not in json.dumps(card)
    assert not list((calibrated / "checkpoints").iterdir())


def test_a_damaged_shard_is_shown_and_redone_on_dask_and_nothing_else_is(cli, run, copy):
    (path,) = copy.glob("data/simulate/31000-*.parquet")
    whole = path.read_bytes()
    path.write_bytes(whole[:-1])
    status = json.loads(run("dataset", "status", "--json"))["calibration"]
    assert status["to_build"] == [{"stage": "simulate", "shard": 31000, "state": "damaged"}]
    output = run("dataset", "rerun", "simulate", "--shard=31000", "--set=dask=local", "--set=workers=1")
    assert "Built: simulate 31000\n" in output and path.read_bytes() == whole

    before = shard_times(copy), {path: path.stat().st_mtime_ns for path in copy.glob("rounds/*/*")}
    assert "Nothing new" in run("calibrate")
    assert before == (shard_times(copy), {path: path.stat().st_mtime_ns for path in copy.glob("rounds/*/*")})
    assert list(evaluators(cli, copy)) == [1]


def test_prune_keeps_the_shards_of_a_plan_a_registered_evaluator_and_an_unfinished_run(cli, run, copy, flags):
    def listed():
        return run("dataset", "prune", "--dry-run", "--set=calibrate.seed=1").count(".parquet")

    assert listed() == 0
    Registry(Workspace.at(copy)).client.delete_model_version(EVALUATOR_NAME, "1")
    assert listed() == 3 and ".parquet" not in run("dataset", "prune", "--dry-run")

    def interrupt(*arguments):
        raise airfoilgen.InputError("interrupted")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("airfoilgen.tasks.calibration.train_evaluator", interrupt)
        assert cli("calibrate", *flags, ONE_ROUND, "--workspace", copy)[0] == 2
    assert listed() == 1


def test_promotion_goes_by_held_out_error(cli, run, copy):
    registry, ruinous = Registry(Workspace.at(copy)), "--set=calibrate.training.rate=0.03"
    registry.client.delete_model_version(EVALUATOR_NAME, "1")
    assert "for its parent, xxsmall" in run("calibrate", ONE_ROUND, ruinous)
    assert "champion" not in registry.aliases(EVALUATOR_NAME)

    weights = starting_weights("xxsmall")
    wrong_in_everything = Calibrated.of("xxsmall", weights | {"head.weight": 5 * weights["head.weight"]})
    with registry.run("by hand", {}) as by_hand:
        registry.register_evaluator(by_hand, wrong_in_everything, {})
    assert cli("models", "promote", 3, "--name", EVALUATOR_NAME, "--workspace", copy)[0] == 0
    assert "version 4, which is the champion" in run("calibrate", ONE_ROUND)
    run("calibrate", ONE_ROUND, ruinous, "--set=calibrate.training.steps=30")
    listed = evaluators(cli, copy)
    assert [listed[version]["aliases"] for version in (3, 4, 5)] == ["", "champion", "challenger"]
    assert listed[5]["verdict"] == "rejected" and "for the champion, version 4" in listed[5]["reason"]


def test_an_address_and_an_exported_folder_give_the_same_figures(cli, calibrated, tmp_path, monkeypatch):
    def drag(*options):
        status, output, errors = cli("analyze", "naca2412", "--json", *options)
        assert status == 0, errors
        return json.loads(output)[0]["cd"]

    out, where = tmp_path / "exported", ("--workspace", calibrated)
    assert cli("models", "export", 1, "--name", EVALUATOR_NAME, "--out", out, *where)[0] == 0
    assert drag("--evaluator", FIRST, *where) == drag("--evaluator", out) != drag("--evaluator", "neuralfoil")
    assert airfoilgen.load(evaluator=FIRST, workspace=calibrated).evaluator.key == Calibrated.load(out).key
    monkeypatch.setenv("AIRFOILGEN_WORKSPACE", str(calibrated))
    assert airfoilgen.compare("naca2412", evaluator=FIRST).equals(airfoilgen.compare("naca2412", evaluator=out))
    with pytest.raises(airfoilgen.InputError, match="is an evaluator, not a generator"):
        airfoilgen.load(FIRST)


def test_a_damaged_evaluator_is_not_promoted(cli, copy):
    next(copy.glob("mlartifacts/**/evaluator.safetensors")).write_bytes(b"")
    status, _, errors = cli("models", "promote", 1, "--name", EVALUATOR_NAME, "--workspace", copy)
    assert status == 2 and f"{FIRST} is damaged" in errors


def test_a_model_carries_its_evaluator_into_the_registry_and_a_refresh_takes_a_new_one(cli, copy):
    few = (*SMOKE, "--set=dataset.shards=0", "--workspace", copy)
    status, _, errors = cli("train", *UNCHANGED_PACKAGED, "--evaluator", FIRST, *few)
    assert status == 0, errors
    model = airfoilgen.load("models:/airfoilgen/1", workspace=copy)
    evaluator = airfoilgen.load_evaluator(FIRST, workspace=copy)
    assert model.evaluator.key == model.card["evaluator"] == evaluator.key

    served = mlflow.pyfunc.load_model(str(next(copy.glob("mlartifacts/**/python_env.yaml")).parent))
    reply = served.predict(pd.DataFrame({"cl": [0.5]}), params={"raw": True})
    assert reply["cd"][0] == pytest.approx(model.generate(cl=0.5, n=1, raw=True).table["cd"][0], rel=1e-4)

    assert cli("models", "promote", 1, "--workspace", copy)[0] == 0
    assert cli("refresh", *UNCHANGED_PACKAGED[1:], "--evaluator", TINY, *few)[0] == 0
    assert airfoilgen.load("models:/airfoilgen/2", workspace=copy).card["evaluator"] == Calibrated.load(TINY).key


def test_which_evaluator_training_takes(tmp_path):
    lineage, tiny = smoke_dataset(tmp_path).lineage(), Calibrated.load(TINY)

    def start(recipe="fast", parent=None, chosen=None):
        return starting_bundle(resolve_settings("smoke", recipe), lineage, parent, "train", chosen)

    assert start().generator.evaluator is choose_evaluator() and start("paper").generator.evaluator is neuralfoil()
    parent = start(chosen=tiny)
    assert parent.card["training_key"] != start().card["training_key"]
    assert start(parent=parent).generator.evaluator is tiny
    assert start(parent=parent, chosen=neuralfoil()).generator.evaluator is neuralfoil()
    assert smoke_dataset(tmp_path, f"evaluator={TINY}").digest == lineage["digest"]


def test_rivals_are_graded_by_the_challengers_evaluator(finished_run):
    stored = ROOT / "tests" / "formats"
    challenger, rival = (airfoilgen.load(stored / name).generator for name in ("model-2", "model-1-fast"))
    validation = smoke_dataset(finished_run).training_data().split("validation")
    ours, theirs = compare(challenger, rival, 2, naca("2412", "4415"), validation)
    # The two have the same weights.
    assert ours == theirs and rival.evaluator is neuralfoil()


def test_folders_are_made_absolute_for_a_deployment_and_taken_from_a_config_files_folder(tmp_path, monkeypatch):
    for name in ("mine", "neuralfoil"):
        shutil.copytree(TINY, tmp_path / name)
    (config := tmp_path / "run.toml").write_text('evaluator = "neuralfoil"\ncalibrate.start = "mine"\n')
    settings = resolve_settings(config=config)
    assert (settings.evaluator, settings.calibrate.start) == ("neuralfoil", str(tmp_path / "mine"))
    monkeypatch.chdir(tmp_path)
    overrides = EvaluatorInvocation(evaluator="mine").parameters["overrides"]
    assert resolve_settings(overrides=overrides).evaluator == str(tmp_path / "mine")


def test_an_interrupted_training_resumes_to_the_same_weights(rows, tmp_path):
    settings, steps = resolve_settings("smoke").calibrate, []

    def train(name, log):
        return train_evaluator(neuralfoil("xxsmall"), rows, settings, 0.25, Checkpoints(tmp_path / name, 0, log), CPU)

    def interrupt(curve):
        if curve and curve[-1]["step"] == 6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train("broken", interrupt)
    assert train("broken", lambda curve: steps.append(len(curve))).key == train("whole", lambda curve: None).key
    assert steps == [6, 1, 1, 1, 1]


def test_a_calibrated_start_is_replayed_whole(rows, tmp_path):
    """A network learns a teacher's effect of Mach and its uncertainty from replayed answers alone."""
    weights = starting_weights("xxsmall")
    weights["control.weight"][:, -2] = 0.5
    weights["head.bias"][-4:] += 0.5
    teacher, examples = Calibrated.of("xxsmall", weights), simulated(rows)
    answers = replayed(examples, 600, teacher)
    assert (answers.point.flap != 0).any() and answers.features[:, 18:].any() and answers.speed.isfinite().all()
    torch.testing.assert_close(answers.figure("cp_min"), teacher.from_features(answers.features, answers.point).cp_min)

    # These points teach only that XFoil fails.
    unsolved = examples._replace(
        flow=examples.flow.index_fill(1, torch.tensor([list(FLOW_FIELDS).index("mach")]), 0.5),
        figures=examples.figures * torch.nan,
        speed=examples.speed * torch.nan,
        confidence=torch.zeros_like(examples.confidence),
    )
    settings, checkpoints = Optimisation(steps=400, batch=256, rate=3e-3), Checkpoints(tmp_path / "saved", 60, len)
    start = teacher.weights() | {"control.weight": torch.zeros_like(weights["control.weight"])}
    start["head.bias"][-4:] -= 0.2
    learnt = fine_tune(start, unsolved, settings, 0, checkpoints, teacher)

    point = replace(unsolved.point, alpha=2.0)
    wanted, before, after = (
        each.from_features(unsolved.features, point)
        for each in (teacher, Calibrated.of("xxsmall", start), Calibrated.of("xxsmall", learnt))
    )
    for name in ("cl", "log_uncertainty"):
        was, now = ((getattr(aero, name) - getattr(wanted, name)).abs().median() for aero in (before, after))
        assert now < 0.5 * was, name


def test_calibrating_from_an_evaluator_simulates_other_sections(cli, run, copy, rows):
    options = ONE_ROUND, f"--set=calibrate.start={FIRST}"
    before = set(shard_times(copy))
    run("calibrate", *options)
    new = pl.read_parquet(sorted(set(shard_times(copy)) - before))
    assert set(new.filter(family="real")["name"]) - set(rows["name"])
    assert evaluators(cli, copy)[2]["parent"] == FIRST


@pytest.mark.parametrize("command", [["calibrate"], ["dataset", "rerun", "simulate"]])
def test_without_xfoil_it_says_what_to_install_before_a_server_starts(cli, tmp_path, monkeypatch, command):
    monkeypatch.setenv("PATH", str(tmp_path))
    status, _, errors = cli(*command, *SMOKE, "--workspace", tmp_path / "workspace")
    assert status == 2 and "apt install xfoil" in errors and not (tmp_path / "workspace").exists()


@pytest.mark.parametrize("command", ["run", "train", "refresh", "evaluate", "serve"])
def test_an_unknown_evaluator_is_refused_before_a_server_starts(cli, tmp_path, command):
    status, _, errors = cli(command, *SMOKE, "--evaluator", "nonsense", "--workspace", tmp_path / "workspace")
    assert status == 2 and "choose calibrated, neuralfoil" in errors and not (tmp_path / "workspace").exists()


def test_calibration_imports_without_prefect_or_mlflow(tmp_path):
    code = "import sys, airfoilgen.calibration.card, airfoilgen.storage.calibration; print(*sys.modules)"
    assert not {"prefect", "mlflow"} & set(python(code, tmp_path).split())


def test_every_simulated_column_is_in_the_manual():
    manual = (ROOT / "docs/dataset.md").read_text().partition("## Simulated columns")[2].splitlines()
    described = {line.split("`")[1]: line for line in manual if line.startswith("| `")}
    for field in SIMULATE.columns:
        assert field.metadata[b"description"].decode() in described[field.name]
