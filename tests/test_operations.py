"""What an operator relies on round a flow: a closed server, kills, proxies, links, deployments and MLflow's faults."""

import asyncio
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime

import psutil
import pytest
from mlflow.exceptions import MlflowException

import airfoilgen
from airfoilgen.config.presets import resolve_settings
from airfoilgen.storage.tracking import Tracking
from airfoilgen.storage.workspace import Workspace
from airfoilgen.tasks.retries import RETRIES

from services import COMMAND, family, free_ports, running, status_of, survivors, wait_for
from support import ROOT, SMOKE, smoke_dataset


def query(database, sql):
    with closing(sqlite3.connect(database, timeout=30)) as connection:
        return connection.execute(sql).fetchall()


def test_a_killed_training_leaves_no_open_server_and_no_run_running(workspace, tmp_path):
    """With the command's own temporary server, and behind a proxy that is down."""
    history, registry = workspace / "prefect/prefect.db", workspace / "mlflow.db"
    environment = {"PREFECT_HOME": str(history.parent), "http_proxy": f"http://127.0.0.1:{free_ports(1)[0]}"}
    endless = [*COMMAND, "train", *SMOKE, "--workspace", workspace, "--set", "train.denoiser.steps=10000000"]
    with running(endless, tmp_path / "log", **environment) as train:
        wait_for(lambda: train.poll() is not None or "autoencoder  40/40" in (tmp_path / "log").read_text(), 120)
        members = family(train)
        (port,) = {
            link.laddr.port
            for member in members
            for link in member.net_connections("inet")
            if link.status == psutil.CONN_LISTEN
        }
        assert status_of(f"http://127.0.0.1:{port}/api/flow_runs/filter", {}) == 401
        wait_for(lambda: query(history, "SELECT 1 FROM task_run WHERE name = 'train denoiser'"), 30)
        train.kill()
        assert survivors(members, 30) == []
    assert query(history, "SELECT state_type FROM flow_run") == [("RUNNING",)]

    with running([*COMMAND, "train", *SMOKE, "--workspace", workspace], tmp_path / "again", **environment) as train:
        assert train.wait() == 0
    assert "Traceback" not in (tmp_path / "again").read_text()
    assert query(history, "SELECT state_type FROM flow_run ORDER BY created") == [("CRASHED",), ("COMPLETED",)]
    assert query(history, "SELECT name FROM task_run WHERE state_type = 'RUNNING'") == []
    assert query(registry, "SELECT status FROM runs ORDER BY start_time") == [("FINISHED",), ("KILLED",), ("FINISHED",)]
    assert query(history, "SELECT 1 FROM log WHERE message LIKE 'Finished in state Completed%' AND task_run_id IS NULL")


def test_a_run_that_is_alive_is_left_running(tmp_path):
    tracking = Tracking(Workspace.at(tmp_path))
    with tracking.run("slow", {}) as run:
        assert Tracking(Workspace.at(tmp_path)).client.get_run(run.id).info.status == "RUNNING"
    assert tracking.client.get_run(run.id).info.status == "FINISHED"


def test_the_runs_of_prefect_and_mlflow_name_each_other(finished_run):
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.filters import ArtifactFilter, LogFilter

    client = Tracking(Workspace.at(finished_run)).client
    run = client.get_run(client.get_model_version("airfoilgen", "1").run_id)
    flow_run_id = run.data.tags["prefect.flow_run_id"]
    assert f"/{flow_run_id})" in run.data.tags["mlflow.note.content"]
    its_own = {"flow_run_id": {"any_": [flow_run_id]}}
    with get_client(sync_client=True) as prefect:
        assert prefect.read_flow_run(flow_run_id).name.startswith("train-20")
        links = prefect.read_artifacts(artifact_filter=ArtifactFilter(**its_own))
        assert any(f"/runs/{run.info.run_id}" in link.data for link in links)
        assert wait_for(
            lambda: any(run.info.run_id in log.message for log in prefect.read_logs(LogFilter(**its_own))), 30
        )


@pytest.mark.parametrize("variable", [None, "elsewhere"])
def test_prefect_yaml_deploys_an_absolute_workspace(prefect_api, tmp_path, variable):
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.actions import WorkPoolCreate

    shutil.copy(ROOT / "prefect.yaml", tmp_path)
    environment = {"PREFECT_API_URL": prefect_api} | ({"AIRFOILGEN_WORKSPACE": variable} if variable else {})
    deploy = [sys.executable, "-m", "prefect", "--no-prompt", "deploy", "--all"]
    with get_client(sync_client=True) as client:
        for pool in ("cpu", "gpu"):
            client.create_work_pool(WorkPoolCreate(name=pool, type="process"), overwrite=True)
        with running(deploy, tmp_path / "log", **environment) as process:
            assert process.wait() == 0, (tmp_path / "log").read_text()
        for name in ("pipeline/cpu", "rerun/cpu", "calibrate/cpu", "train/gpu", "refresh/gpu"):
            deployment = client.read_deployment_by_name(f"airfoilgen-{name}")
            client.delete_deployment(deployment.id)
            assert deployment.parameters["workspace"] == str(tmp_path / (variable or "workspace"))


def run_deployed(standing, given):
    """Deploy the dataset flow with the parameters `standing`, and run it here as a worker would, with `given`."""
    from prefect.client.orchestration import get_client
    from prefect.flow_engine import run_flow

    from airfoilgen.flows.dataset import dataset_flow

    with get_client(sync_client=True) as client:
        deployment = client.create_deployment(client.create_flow(dataset_flow), "test", parameters=standing)
        try:
            return run_flow(dataset_flow, client.create_flow_run_from_deployment(deployment, parameters=given))
        finally:
            client.delete_deployment(deployment)


def test_a_runs_overrides_keep_the_deployments_library(workspace, tmp_path):
    (library := tmp_path / "mine").mkdir()
    shutil.copy(ROOT / "tests/files/samples/selig.dat", library)
    overrides = [f"dataset.library={library}", "dataset.shards=2"]
    standing = {"workspace": str(workspace), "preset": "smoke", "overrides": overrides}
    built = run_deployed(standing, {"overrides": ["dataset.shards=1"]})["built"]
    assert "sample 10001" in built
    assert smoke_dataset(workspace, f"dataset.library={library}", "dataset.shards=1").is_built()


@pytest.mark.parametrize("folder", ["", "workspace", None])
def test_a_deployment_refuses_a_workspace_in_the_workers_folder(prefect_api, tmp_path, monkeypatch, folder):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(airfoilgen.InputError, match="absolute path"):
        run_deployed({"workspace": folder, "preset": "smoke"}, {})
    assert not list(tmp_path.iterdir())


@pytest.fixture
def postgresql(tmp_path):
    """The address of a real PostgreSQL server."""
    if not shutil.which("initdb") and not os.environ.get("CI"):
        pytest.skip("needs PostgreSQL")
    # It will not run as root, and another user cannot enter pytest's folders.
    user, port = "nobody" if os.getuid() == 0 else None, str(free_ports(1)[0])
    with tempfile.TemporaryDirectory() as data, (tmp_path / "postgres.log").open("w") as log:
        if user:
            shutil.chown(data, user)
        common = {"user": user, "cwd": data, "stdout": log, "stderr": log}
        subprocess.run(["initdb", "--no-sync", "--username", "me", data], check=True, **common)
        with subprocess.Popen(
            ["postgres", "-F", "-D", data, "-k", data, "-h", "127.0.0.1", "-p", port], **common
        ) as server:
            try:
                wait_for(
                    lambda: subprocess.run(["pg_isready", "-q", "-h", "127.0.0.1", "-p", port]).returncode == 0, 60
                )
                yield f"postgresql+psycopg2://me@127.0.0.1:{port}/postgres"
            finally:
                server.send_signal(signal.SIGINT)


def test_models_stay_in_the_workspace_with_a_postgresql_store(postgresql, cli, workspace, tmp_path, monkeypatch):
    (current := tmp_path / "temporary").mkdir()
    monkeypatch.chdir(current)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", postgresql)
    assert cli("train", *SMOKE, "--workspace", workspace)[0] == 0
    assert not list(current.iterdir())
    assert airfoilgen.load("models:/airfoilgen/1", workspace=workspace).card["origin"] == "train"


@pytest.mark.parametrize("scheme", ["postgresql+psycopg2", "mysql"], ids=["down", "no driver"])
def test_a_database_that_cannot_be_reached_gets_one_line(cli, monkeypatch, scheme):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"{scheme}://me:secret@127.0.0.1:{free_ports(1)[0]}/runs")
    status, _, error = cli("models", "list")
    assert status == 2 and "MLFLOW_TRACKING_URI" in error and "secret" not in error and error.count("\n") == 1


def test_a_damaged_registry_gets_one_line(cli, tmp_path):
    (tmp_path / "mlflow.db").write_text("not a database, " * 1000)
    status, _, error = cli("models", "list", "--workspace", tmp_path)
    assert status == 1 and "mlflow.db cannot be used" in error and error.count("\n") == 1


def test_an_error_of_mlflow_in_a_flow_gets_one_line(cli, workspace):
    client = Tracking(Workspace.at(workspace)).client
    client.delete_experiment(client.get_experiment_by_name("airfoilgen").experiment_id)
    status, _, error = cli("train", *SMOKE, "--workspace", workspace)
    assert status == 1 and error.startswith("error: MLflow failed") and error.count("\n") == 1


def test_a_task_is_retried_when_mlflows_database_fails_but_not_when_it_refuses(prefect_api, tmp_path):
    from prefect import task

    tracking, attempts = Tracking(Workspace.at(tmp_path)), []

    @task(**RETRIES)
    def log(key, sql_before_each_attempt):
        attempts.append(key)
        query(tracking.workspace.database, sql_before_each_attempt[attempts.count(key) - 1])
        tracking.client.set_tag(run.id, key, "value")

    with tracking.run("retries", {}) as run:
        log("passes", ["ALTER TABLE tags RENAME TO away", "ALTER TABLE away RENAME TO tags"])
        with pytest.raises(MlflowException):
            log("../refused", ["SELECT 1"] * 3)
    assert attempts == ["passes", "passes", "../refused"]


@pytest.mark.parametrize(
    ("line", "hours"), [("@daily", [0, 0]), ("30 3 * * mon", [3, 3]), ("0 */12 * * *", [12, 0]), ("0 2 L * *", [2, 2])]
)
def test_a_schedule_that_we_accept_means_the_same_to_prefect(line, hours):
    from prefect.server.schemas.schedules import CronSchedule

    schedule = CronSchedule(cron=resolve_settings(overrides=[f"schedule={line}"]).schedule)
    dates = asyncio.run(schedule.get_dates(2, start=datetime(2030, 1, 1, 1, tzinfo=UTC)))
    assert [date.hour for date in dates] == hours


@pytest.mark.parametrize("line", ["0 0 2 * * *", "0 2 * *", "0 25 * * *", "0 0 31 2 *", "R 2 * * *", "@nightly"])
def test_a_schedule_that_prefect_would_misread_or_never_run_is_refused(line):
    with pytest.raises(airfoilgen.InputError, match="not a cron line"):
        resolve_settings(overrides=[f"schedule={line}"])
