"""Faults and other engines. Each must end in the rows of a clean build, with nothing finished redone."""

import json
import os
import resource
import shutil
import subprocess
from contextlib import suppress

import psutil
import pytest
from distributed import LocalCluster

import airfoilgen
from airfoilgen.storage.registry import Registry
from airfoilgen.storage.workspace import Workspace

from services import COMMAND, addresses, family, object_store, running, wait_for
from support import SMOKE, all_rows, shard_times, smoke_dataset

needs_s3 = pytest.mark.skipif(not shutil.which("weed") and not os.environ.get("CI"), reason="needs SeaweedFS")


@pytest.fixture(scope="module")
def clean(finished_run):
    return all_rows(smoke_dataset(finished_run))


@pytest.fixture
def start(prefect_api, tmp_path):
    def run(*arguments, workspace=tmp_path):
        return running(
            [*COMMAND, *arguments, *SMOKE, "--workspace", workspace], tmp_path / "log", PREFECT_API_URL=prefect_api
        )

    return run


def receipts(workspace):
    return list(workspace.glob("data/*/*.json"))


def test_a_killed_build_resumes(start, cli, tmp_path, clean):
    with start("dataset", "build"):
        wait_for(lambda: len(receipts(tmp_path)) >= 4, pause=0.002)
    finished = {path: time for path, time in shard_times(tmp_path).items() if path.with_suffix(".json").exists()}
    assert 4 <= len(finished) < 12
    assert cli("dataset", "build", *SMOKE, "--workspace", tmp_path)[0] == 0
    assert finished.items() < shard_times(tmp_path).items() and all_rows(smoke_dataset(tmp_path)).equals(clean)


def test_two_builds_at_once_do_the_work_once(start, tmp_path, clean):
    with start("dataset", "build") as first, start("dataset", "build") as second:
        assert (first.wait(), second.wait()) == (0, 0)
    log = (tmp_path / "log").read_text()
    assert "built 12 shards" in log and "built 0 shards" in log and all_rows(smoke_dataset(tmp_path)).equals(clean)


def test_a_failed_write_is_one_line_and_leaves_no_part(prefect_api, cli, tmp_path, clean):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    arguments = ["dataset", "build", *SMOKE, "--workspace", str(tmp_path)]
    done = subprocess.run(
        [*COMMAND, *arguments],
        env=os.environ | {"PREFECT_API_URL": prefect_api},
        preexec_fn=limit_file_size,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "File too large" in done.stderr and "Traceback" not in done.stderr
    assert not list(tmp_path.rglob("*.partial"))
    assert cli(*arguments)[0] == 0 and all_rows(smoke_dataset(tmp_path)).equals(clean)


def test_one_worker_gives_the_same_rows(prefect_api, cli, tmp_path, clean):
    assert cli("dataset", "build", *SMOKE, "--workspace", tmp_path, "--set", "workers=1")[0] == 0
    assert all_rows(smoke_dataset(tmp_path)).equals(clean)


def test_dask_survives_a_killed_worker_and_stays_on_loopback(start, tmp_path, clean):
    with start("dataset", "build", "--set", "dask=local", "--set", "workers=2") as build:
        wait_for(lambda: receipts(tmp_path), pause=0.002)
        workers = [member for member in family(build) if "spawn_main" in " ".join(member.cmdline())]
        with suppress(psutil.NoSuchProcess):
            workers[0].kill()
        assert len(workers) == 2 and len(receipts(tmp_path)) < 12 and addresses(build) == {"127.0.0.1"}
        assert build.wait() == 0, (tmp_path / "log").read_text()
    assert all_rows(smoke_dataset(tmp_path)).equals(clean)


@needs_s3
def test_one_worker_and_a_dask_cluster_give_the_same_rows_on_s3(prefect_api, cli, tmp_path, clean):
    loopback = dict.fromkeys(("dashboard_address", "worker_dashboard_address"), "127.0.0.1:0")
    with (
        object_store(tmp_path) as address,
        LocalCluster(host="127.0.0.1", n_workers=2, threads_per_worker=1, **loopback) as cluster,
    ):
        for folder, engine in (("one", "workers=1"), ("cluster", f"dask={cluster.scheduler_address}")):
            store = f"dataset.store={address.replace('/data?', f'/{folder}?')}"
            status, out, _ = cli("dataset", "build", *SMOKE, "--workspace", tmp_path, "--set", store, "--set", engine)
            assert status == 0 and "built 12 shards" in out and all_rows(smoke_dataset(tmp_path, store)).equals(clean)
        assert cluster.scheduler.n_tasks >= 12


@needs_s3
def test_s3_credentials_for_one_prefix_build_and_prune(prefect_api, cli, tmp_path, monkeypatch):
    def identity(name, actions):
        return {"name": name, "credentials": [{"accessKey": name, "secretKey": "not-a-secret"}], "actions": actions}

    scoped = identity("team", [f"{action}:shards/team/*" for action in ("Read", "Write", "List")])
    (config := tmp_path / "s3.json").write_text(json.dumps({"identities": [identity("owner", ["Admin"]), scoped]}))
    with object_store(tmp_path, f"-s3.config={config}") as address, monkeypatch.context() as team:
        team.setenv("AWS_ACCESS_KEY_ID", "team")
        store = address.replace("/data?", "/team?").removesuffix("&allow_bucket_creation=true")
        options = (*SMOKE, "--workspace", tmp_path / "w", "--set=dataset.real_stride=0", "--set=dataset.shards=1")
        status, out, error = cli("dataset", "build", *options, f"--set=dataset.store={store}")
        assert status == 0 and "built 4 shards" in out, error
        pruned = cli("dataset", "prune", *options, f"--set=dataset.store={store}", "--set=label.alpha=2", "--yes")
        assert "Removed 2 files" in pruned[1]
        assert cli("dataset", "build", *options, f"--set=dataset.store={store.replace('/team?', '/other?')}")[0] == 1


def test_credentials_in_a_store_address_are_refused_before_anything_is_recorded(cli, tmp_path):
    store = "dataset.store=s3://me:not/a-secret@shards?endpoint_override=127.0.0.1:1&region=us-east-1"
    status, out, error = cli("dataset", "build", *SMOKE, "--workspace", tmp_path / "w", "--set", store)
    assert status == 2 and "AWS_SECRET_ACCESS_KEY" in error and "a-secret" not in out + error
    assert not (tmp_path / "w").exists()


@needs_s3
def test_s3_holds_the_same_rows_and_trains(prefect_api, cli, tmp_path, clean, finished_run):
    with object_store(tmp_path) as address:
        status, out, error = cli("train", *SMOKE, "--workspace", tmp_path / "w", "--set", f"dataset.store={address}")
        assert status == 0 and all_rows(smoke_dataset(tmp_path / "w", f"dataset.store={address}")).equals(clean)
    assert not (tmp_path / "w/data").exists()
    assert "not-a-secret" not in out + error and b"not-a-secret" not in (tmp_path / "w/mlflow.db").read_bytes()
    cards = [airfoilgen.load("models:/airfoilgen/1", workspace=place).card for place in (tmp_path / "w", finished_run)]
    assert cards[0] == cards[1]


def test_killed_training_resumes_to_the_same_weights(start, cli, workspace):
    options = ("--set", "train.checkpoint_seconds=0", "--set", "train.denoiser.steps=300")
    with start("train", *options, workspace=workspace):
        wait_for(lambda: list(workspace.glob("checkpoints/*/denoiser.safetensors")), pause=0.01)
    assert not list(workspace.glob("checkpoints/*/denoiser/model.json"))
    status, _, progress = cli("train", *SMOKE, "--workspace", workspace, *options)
    assert status == 0 and "autoencoder" not in progress
    assert "autoencoder" in cli("train", *SMOKE, "--workspace", workspace, *options)[2]
    registry = Registry(Workspace.at(workspace))
    resumed, unbroken = (registry.pull(f"models:/airfoilgen/{version}").generator.state_dict() for version in (2, 3))
    assert all(resumed[name].equal(weights) for name, weights in unbroken.items())
