"""Which version becomes the champion, after ordinary runs, kills and damage."""

import copy
import json
import shutil

import pytest

import airfoilgen
from airfoilgen.evaluation.evaluate import real_sections
from airfoilgen.evaluation.promotion import compare, objections
from airfoilgen.storage.registry import Registry

from support import BARELY_TRAINED, ROOT, SMOKE, UNCHANGED_PACKAGED, listed, smoke_dataset, versions

GOOD = {
    "valid": 0.999,
    "class_accuracy_mean": 0.97,
    "class_accuracy_worst": 0.9,
    "exact_near": 0.5,
    "spread_mean": 1.0,
    "spread_worst": 0.85,
}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("valid", 0.95),
        ("class_accuracy_mean", 0.95),
        ("class_accuracy_worst", 0.5),
        ("spread_mean", 0.01),
        ("spread_mean", float("nan")),
        ("spread_worst", 0.01),
    ],
)
def test_a_gain_on_exact_targets_excuses_no_collapse(name, value):
    assert objections(GOOD, GOOD) == []
    assert [found.split()[1] for found in objections(GOOD | {"exact_near": 0.9, name: value}, GOOD)] == [name]


def test_a_small_loss_is_allowed_against_a_parent_only():
    worse = GOOD | {"class_accuracy_mean": 0.965}
    assert objections(worse, GOOD) and not objections(worse, GOOD, must_gain=False)


def test_a_model_that_ignores_its_noise_loses_even_on_a_small_dataset(model, finished_run):
    collapsed = copy.deepcopy(model.generator)
    collapsed.noise = lambda *arguments: 0.01 * model.generator.noise(*arguments)
    validation = smoke_dataset(finished_run).training_data().split("validation")
    ours, theirs = compare(collapsed, model.generator, 8, real_sections("validation"), validation)
    assert ours["class_accuracy_mean"] > 0.99 and ours["spread_mean"] < 0.1 < 0.8 < theirs["spread_mean"]
    assert any("spread_mean" in found for found in objections(ours, theirs))


def test_fine_tuning_takes_its_parents_preset_and_the_users_sampler_and_must_match_its_parent(
    prefect_api, cli, tmp_path
):
    small = "dataset.shards=0", "dataset.real_stride=20", "dataset.augmented_per_shard=64", "train.samples_per_class=8"
    ruinous = "train.denoiser.steps=8", "train.denoiser.rate=0.05", "train.tuning.steps=0"
    sampler = "model.diffusion.steps=3", "model.diffusion.guidance=0.5"
    train = "train", "--from=packaged", "--workspace", tmp_path, *(f"--set={s}" for s in (*small, *ruinous, *sampler))
    status, out, _ = cli(*train)
    version = versions(cli, tmp_path)[1]
    diffusion = airfoilgen.load("models:/airfoilgen/1", workspace=tmp_path).generator.architecture.diffusion
    assert (version["preset"], version["aliases"], diffusion.steps, diffusion.guidance) == (
        "full",
        "challenger",
        3,
        0.5,
    )
    assert (version["parent"], version["verdict"]) == ("packaged", "rejected")
    assert status == 0 and "for its parent, packaged" in out and version["reason"] in out and "--preset full" in out

    status, _, error = cli(*train, "--set=model.diffusion.width=64")
    assert status == 2 and "model.diffusion.width is 256" in error


def test_run_writes_the_airfoils_of_the_version_that_names_the_folder(cli, workspace):
    status, out, _ = cli("run", *SMOKE, "--workspace", workspace, *BARELY_TRAINED)
    first, second = ((workspace / f"airfoils/airfoilgen-{version}/designs.csv").read_text() for version in (1, 2))
    assert status == 0 and first != second and "stays the challenger" in out and "@champion" not in out


@pytest.mark.parametrize("then", [("refresh",), ("train", *UNCHANGED_PACKAGED)])
def test_a_challenger_whose_run_died_before_its_verdict_is_judged_by_the_next(cli, workspace, monkeypatch, then):
    def die(*arguments):
        raise SystemError

    with monkeypatch.context() as dying, pytest.raises(SystemError):
        dying.setattr(Registry, "promote", die)
        cli("train", *SMOKE, "--workspace", workspace, *UNCHANGED_PACKAGED)
    assert listed(cli, workspace) == {1: "champion", 2: "challenger"}
    assert cli(*then, *SMOKE, "--workspace", workspace)[0] == 0
    assert listed(cli, workspace) == {1: "", 2: "champion"}


@pytest.mark.parametrize(
    "damage",
    [
        lambda description: description.pop("card"),
        lambda description: description["card"].pop("dataset"),
        lambda description: description.pop("architecture"),
        lambda description: description["architecture"]["diffusion"].update(width=64),
    ],
)
def test_a_damaged_description_is_refused_in_one_line(tmp_path, damage):
    path = shutil.copytree(ROOT / "tests/formats/model-1-fast", tmp_path / "model") / "model.json"
    damage(description := json.loads(path.read_text()))
    path.write_text(json.dumps(description))
    with pytest.raises(airfoilgen.InputError, match="is damaged"):
        airfoilgen.load(path.parent)


@pytest.mark.parametrize("damage", [lambda bundle: (bundle / "weights.safetensors").write_text(""), shutil.rmtree])
def test_a_damaged_version_is_named_is_not_promoted_and_keeps_its_shards(cli, workspace, damage):
    place = "--workspace", workspace
    damage(next(workspace.glob("mlartifacts/**/data/bundle")))
    for command in (("models", "promote", 1), ("refresh", *SMOKE), ("evaluate", "--model=models:/airfoilgen/1")):
        status, _, error = cli(*command, *place)
        assert status == 2 and error.startswith("error: models:/airfoilgen/1 ") and error.count("\n") == 1
    assert cli("dataset", "prune", *place, "--dry-run")[:2] == (0, "Would remove 0 files, 0.0 MB.\n")
