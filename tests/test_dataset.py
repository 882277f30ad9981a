import json
import shutil

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
import torch

from airfoilgen.config.presets import resolve_settings
from airfoilgen.dataset.augment import augment_rows
from airfoilgen.dataset.label import label_rows
from airfoilgen.dataset.library import list_library
from airfoilgen.dataset.rows import as_tensor
from airfoilgen.dataset.sample import sample_library, sample_real
from airfoilgen.dataset.splits import split_by_shape, split_named
from airfoilgen.files.library import database_path
from airfoilgen.geometry.csrep import sweep
from airfoilgen.geometry.naca import naca4
from airfoilgen.geometry.outline import place
from airfoilgen.geometry.stations import selig_points

import referee
from support import SAMPLES, SMOKE, STAGES, all_rows, shard_times, smoke_dataset


@pytest.fixture(scope="module")
def dataset(finished_run):
    return smoke_dataset(finished_run)


@pytest.fixture
def rebuilt(cli, workspace):
    """Run a dataset command, and give the shards that it wrote."""

    def run(*arguments):
        before = shard_times(workspace)
        assert cli("dataset", *arguments, *SMOKE, "--workspace", workspace)[0] == 0
        return {
            f"{path.parent.name} {int(path.name[:5])}" for path, _ in shard_times(workspace).items() - before.items()
        }

    return run


def test_shards_have_their_declared_schemas(finished_run):
    for stage in STAGES:
        paths = list(finished_run.glob(f"data/{stage}/*.parquet"))
        assert len(paths) == 3 and all(pq.read_schema(path).equals(STAGES[stage].schema) for path in paths)


def test_no_row_is_lost_between_stages(dataset):
    ids = {
        (stage, rejected): set(dataset.read(stage, rejected)["id"]) for stage in STAGES for rejected in (False, True)
    }
    assert ids["extract", True] == ids["sample", False]
    assert ids["label", True] == ids["extract", False] | ids["augment", False]
    assert len(ids["augment", True]) == 3 * 512 > len(ids["augment", False])
    assert set(dataset.read("sample")["family"]) == {"naca4", "naca5", "real"}


def test_children_stay_in_their_parents_split(dataset):
    children = dataset.read("augment")
    split_of = dict(dataset.read("label", rejected=True).select("id", "split").rows())
    assert set(children["split"]) == {"train", "validation", "test"}
    assert all(
        split_of[first] == split_of[second] == split
        for first, second, split in children.select("parent_id", "second_parent_id", "split").rows()
    )


def test_labels_are_neuralfoils(dataset):
    rows = dataset.read().sample(20, seed=0)
    for row, points in zip(
        rows.to_dicts(), selig_points(sweep(as_tensor(rows["csrep"], 2, 14)).ordinates.numpy()), strict=True
    ):
        assert referee.figures(points) == pytest.approx(
            {name: row[name] for name in ("cl", "cd", "cm", "thickness")}, rel=2e-4, abs=2e-5
        )


def test_augmentation_fills_thin_classes_and_follows_a_focus(dataset):
    base, settings = dataset.read("extract"), resolve_settings("smoke", overrides=["dataset.augmented_per_shard=4000"])

    def counts(*focus):
        labels = label_rows(base.clear(), augment_rows(base, 0, settings.dataset, focus), settings.label)
        return np.bincount(labels["grid_class"].drop_nulls(), minlength=25)

    assert np.bincount(dataset.read().drop_nulls("name")["grid_class"].drop_nulls(), minlength=25).min() == 0
    assert counts().min() >= 10 and counts(19)[19] > 3 * counts()[19]


def test_copies_of_a_section_share_its_split(tmp_path):
    for name in ("selig.dat", "percent.dat", "rotated_mm.dat", "report_table.dat", "xyz.csv", "nan.dat"):
        shutil.copy(SAMPLES / name, tmp_path)
    held_out = sample_real(0, 1).filter(split="test")["name"][5]
    shutil.copy(database_path(held_out), tmp_path / "borrowed.dat")
    rows = {row["name"]: row for row in sample_library(1, tmp_path, list_library(tmp_path)).to_dicts()}
    assert rows.pop("borrowed.dat")["split"] == "test" and "line" in rows.pop("nan.dat")["reason"]
    assert len({row["split"] for row in rows.values()}) == 1 and len(rows) == 5


def test_near_duplicates_never_straddle_splits():
    chain = place(naca4([0.02] * 200, [0.4] * 200, np.linspace(0.08, 0.2, 200))).ordinates
    alone = split_by_shape(chain)
    assert len(set(alone)) > 1 and len(set(split_named(chain, 0)[0])) == 1
    other = int(np.flatnonzero(alone != alone[0])[-1])
    split, torn = split_named(np.concatenate([chain[[0, other]], chain]), 2)
    assert split[:2].tolist() == alone[[0, other]].tolist() and torn.tolist() == [False] * 2 + [True] * 200


def test_a_second_build_skips_everything(rebuilt):
    assert rebuilt("build") == set()


def test_a_labelling_setting_redoes_only_labels(rebuilt, cli, workspace):
    status = json.loads(
        cli("dataset", "status", *SMOKE, "--workspace", workspace, "--set", "label.re=1e6", "--json")[1]
    )
    assert [stage["stale"] for stage in status["stages"]] == [0, 0, 0, 3]
    assert rebuilt("build", "--set", "label.re=1e6") == {"label 0", "label 1", "label 10000"}
    assert (
        smoke_dataset(workspace, "label.re=1e6").read()["cd"].median() > smoke_dataset(workspace).read()["cd"].median()
    )


def test_growing_keeps_the_shards_there_are(rebuilt):
    assert rebuilt("build", "--set", "dataset.shards=3") == {f"{stage} 2" for stage in STAGES}


def test_a_rerun_redoes_that_work_and_what_it_makes_stale(rebuilt, workspace, dataset):
    assert rebuilt("rerun", "extract", "--shard", 1) == {"extract 1"}
    copy = smoke_dataset(workspace)
    shard = next(shard for shard in copy.of_stage("extract") if shard.number == 1)
    copy.store.write(shard, copy.store.read(shard).head(60))
    assert rebuilt("build") == {"augment 1", "label 1"}
    assert rebuilt("rerun", "extract", "--shard", 1) == {"extract 1", "augment 1", "label 1"}
    assert all_rows(copy).equals(all_rows(dataset))


def test_damage_and_loss_are_found_and_mended(rebuilt, cli, workspace, dataset):
    def flip(pattern, place):
        content = bytearray((path := next(workspace.glob(pattern))).read_bytes())
        content[place] ^= 1
        path.write_bytes(content)

    flip("data/augment/00000-*.parquet", 5000)
    flip("data/label/10000-*.json", 60)
    next(workspace.glob("data/sample/00001-*.parquet")).unlink()
    status = json.loads(cli("dataset", "status", *SMOKE, "--workspace", workspace, "--json")[1])
    assert {(entry["stage"], entry["shard"], entry["state"]) for entry in status["to_build"]} == {
        ("augment", 0, "damaged"),
        ("label", 10000, "damaged"),
        ("sample", 1, "missing"),
    }
    with pytest.raises(ValueError, match="dataset build"):
        smoke_dataset(workspace).read("augment")
    assert rebuilt("build") == {"augment 0", "label 10000", "sample 1"}
    assert all_rows(smoke_dataset(workspace)).equals(all_rows(dataset))


def test_a_library_with_no_usable_file_builds_and_says_why(prefect_api, cli, tmp_path):
    (library := tmp_path / "mine").mkdir()
    shutil.copy(SAMPLES / "upper_only.dat", library)
    options = (
        *SMOKE,
        "--workspace",
        tmp_path,
        "--set",
        f"dataset.library={library}",
        "--set",
        "dataset.shards=0",
        "--set",
        "dataset.real_stride=0",
    )
    status, out, _ = cli("dataset", "build", *options)
    assert status == 0 and "upper_only.dat" in out and "one surface" in out
    status, _, error = cli("train", *options)
    assert status == 2 and "training split is empty" in error


def test_streaming_reaches_every_shard_and_holds_one_window(finished_run):
    data = smoke_dataset(finished_run, "train.rows_in_memory=700").training_data()
    windows = [data.window(done).csrep for done in (0, 0.1, 0.2)]
    whole = smoke_dataset(finished_run).read().filter(pl.col("split") == "train")
    assert max(map(len, windows)) < 700 and len(torch.cat(windows).unique(dim=0)) == len(whole)
