"""`airfoilgen serve` and the registry's other doors, against real servers."""

import json
import signal
import socket
import stat
import subprocess
import sys
from base64 import b64encode
from contextlib import contextmanager
from urllib.request import Request

import numpy as np

import airfoilgen
from airfoilgen.storage.login import login_for, secret_of
from airfoilgen.storage.tracking import Tracking
from airfoilgen.storage.workspace import Workspace

from services import (
    COMMAND,
    addresses,
    browser_page,
    family,
    fetch,
    free_ports,
    running,
    status_of,
    survivors,
    wait_for,
)
from support import SMOKE, on_target


def post(url, body, **headers):
    return json.load(fetch(Request(url, json.dumps(body).encode(), {"Content-Type": "application/json", **headers})))


@contextmanager
def serving(folder, ports, *settings):
    """`airfoilgen serve` once it is ready, behind a proxy that is down."""
    log = folder / "log"
    log.unlink(missing_ok=True)
    arguments = [*COMMAND, "serve", *SMOKE, "--workspace", folder / "w", "--port", ports[0], "--mlflow-port", ports[1]]
    arguments += [f"--set={setting}" for setting in settings]
    environment = {"PREFECT_HOME": str(folder / "home"), "http_proxy": f"http://127.0.0.1:{free_ports(1)[0]}"}
    with running(arguments, log, PREFECT_RUNNER_POLL_FREQUENCY="1", **environment) as serve:
        wait_for(lambda: serve.poll() is not None or "Ctrl-C" in log.read_text())
        assert serve.poll() is None, log.read_text()
        yield serve


def check_strangers_are_refused(prefect, mlflow):
    wrong = {"Authorization": f"Basic {b64encode(b'airfoilgen:a-wrong-guess').decode()}"}
    for headers in ({}, wrong, {"Origin": "http://localhost:1"}):
        statuses = [
            status_of(f"{prefect}/api/flow_runs/filter", {}, **headers),
            status_of(f"{prefect}/api/variables/", {"name": "planted", "value": 1}, **headers),
            status_of(f"{mlflow}/api/2.0/mlflow/registered-models/search", **headers),
            status_of(f"{mlflow}/api/2.0/mlflow/experiments/create", {"name": "planted"}, **headers),
            status_of(f"{mlflow}/api/2.0/mlflow-artifacts/artifacts/planted.py", {}, "PUT", **headers),
        ]
        assert set(statuses) <= {401, 403}, statuses


def check_the_printed_clients_work(log):
    exports = [line.partition("clients")[2] for line in log.splitlines() if "export " in line]
    clients = [f"{sys.executable} -m {client}" for client in ("prefect deployment ls", "mlflow experiments search")]
    script = "\n".join(["set -e", *exports, *clients])
    done = subprocess.run(["sh", "-c", script], capture_output=True, text=True)
    assert done.returncode == 0 and "mlartifacts" in done.stdout, done.stderr


def check_the_pages_open(prefect, mlflow, secret, folder):
    with browser_page(http_credentials={"username": "airfoilgen", "password": secret, "origin": mlflow}) as page:
        page.goto(f"{prefect}/deployments")
        page.locator("input[type=password]").fill(f"airfoilgen:{secret}")
        page.keyboard.press("Enter")
        page.get_by_text("airfoilgen-refresh").first.wait_for()
        page.screenshot(path=folder / "prefect.png")
        page.goto(f"{mlflow}/#/models/airfoilgen")
        page.get_by_text("champion").first.wait_for()
        page.screenshot(path=folder / "mlflow.png")


def test_serve_keeps_strangers_out_survives_a_kill_and_refreshes_on_schedule(tmp_path, monkeypatch):
    ports, workspace, seen = free_ports(2), Workspace.at(tmp_path / "w"), set()
    prefect, mlflow = (f"http://127.0.0.1:{port}" for port in ports)
    monkeypatch.delenv("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL")  # This process's own default.

    def runs_in(*states):
        found = post(f"{prefect}/api/flow_runs/filter", {}, **login)
        return [run for run in found if run["state_type"] in states]

    with serving(tmp_path, ports, "schedule=none", "train.denoiser.steps=10000000") as serve:
        check_strangers_are_refused(prefect, mlflow)
        secret = workspace.secret_file.read_text()
        login = {"Authorization": f"Basic {b64encode(f'airfoilgen:{secret}'.encode()).decode()}"}
        assert stat.S_IMODE(workspace.secret_file.stat().st_mode) == 0o600
        deployments = {found["name"]: found["id"] for found in post(f"{prefect}/api/deployments/filter", {}, **login)}
        assert set(deployments) == {"dataset", "rerun", "train", "calibrate", "refresh"}
        killed = post(f"{prefect}/api/deployments/{deployments['refresh']}/create_flow_run", {}, **login)["id"]
        check_the_printed_clients_work((tmp_path / "log").read_text())
        wait_for(lambda: "autoencoder  40/40" in (tmp_path / "log").read_text())
        members = family(serve)
        assert not [member for member in members if secret in " ".join(member.cmdline())]
        serve.kill()
        assert survivors(members, 30) == []

    with serving(tmp_path, ports, "schedule=* * * * *") as serve:
        assert [run["id"] for run in runs_in("CRASHED")] == [killed]

        def ended():
            seen.update(addresses(serve))
            return runs_in("COMPLETED", "FAILED")

        run = wait_for(ended, 400, 1)[0]
        assert run["state_type"] == "COMPLETED" and run["auto_scheduled"] and seen == {"127.0.0.1"}

        # Our own commands find the workspace's secret by themselves.
        monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow)
        assert airfoilgen.load("models:/airfoilgen@champion", workspace=workspace.root).card["origin"] == "refresh"
        tracking = Tracking(workspace)
        first, *_, last = tracking.client.search_runs([tracking.experiment_id()], order_by=["start_time"])
        assert (first.info.status, last.info.status) == ("KILLED", "FINISHED")
        build = [*COMMAND, "dataset", "build", *SMOKE, "--workspace", workspace.root]
        with running(build, tmp_path / "build", PREFECT_API_URL=f"{prefect}/api") as command:
            assert command.wait() == 0, (tmp_path / "build").read_text()
        check_the_pages_open(prefect, mlflow, secret, tmp_path)

        members = family(serve)
        serve.send_signal(signal.SIGTERM)
        assert serve.wait(90) == 0 and survivors(members, 10) == []
    log = (tmp_path / "log").read_text()
    assert f"{mlflow}/#/experiments/" in log and "Traceback" not in log and secret not in log


def test_a_secret_that_others_could_read_is_replaced_and_none_leaves_the_machine(tmp_path):
    workspace = Workspace.at(tmp_path)
    first = secret_of(workspace)
    assert secret_of(workspace) == first and login_for("http://127.0.0.1:5000", workspace).endswith(first)
    assert login_for("https://mlflow.example", workspace) is None
    workspace.secret_file.chmod(0o644)
    assert secret_of(workspace) != first and stat.S_IMODE(workspace.secret_file.stat().st_mode) == 0o600


def test_a_taken_port_is_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        arguments = ["serve", "--workspace", str(tmp_path), "--port", str(taken.getsockname()[1])]
        done = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True)
    assert done.returncode == 2 and "--port" in done.stderr


def test_training_against_a_tracking_server_and_serving_from_it(prefect_api, cli, tmp_path, monkeypatch):
    tracking, scoring = free_ports(2)
    server = [
        "server",
        "--host",
        "127.0.0.1",
        "--port",
        tracking,
        "--workers",
        1,
        "--backend-store-uri",
        f"sqlite:///{tmp_path}/server.db",
    ]
    with running(
        [sys.executable, "-m", "mlflow", *server], tmp_path / "log", MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"
    ):
        wait_for(lambda: fetch(f"http://127.0.0.1:{tracking}/health"))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{tracking}")
        assert cli("run", *SMOKE, "--workspace", tmp_path / "w")[0] == 0 and not (tmp_path / "w/mlflow.db").exists()

        serve = [
            "models",
            "serve",
            "-m",
            "models:/airfoilgen/1",
            "--env-manager",
            "local",
            "--host",
            "127.0.0.1",
            "--port",
            scoring,
        ]
        with running([sys.executable, "-m", "mlflow", *serve], tmp_path / "log"):
            wait_for(lambda: fetch(f"http://127.0.0.1:{scoring}/ping"))
            body = {"dataframe_records": [{"cl": 0.5, "thickness": "0.1:0.14", "re": 1_000_000}], "params": {"n": 2}}
            rows = post(f"http://127.0.0.1:{scoring}/invocations", body)["predictions"]
    assert [on_target(np.c_[row["x"], row["y"]], {"cl": 0.5, "thickness": (0.1, 0.14)}, re=1e6) for row in rows] == [
        True
    ] * 2


def test_a_tracking_server_that_is_down_gets_one_line(cli, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@127.0.0.1:{free_ports(1)[0]}")
    status, _, error = cli("models", "list")
    assert status == 2 and "MLFLOW_TRACKING_URI" in error and "secret" not in error and error.count("\n") == 1
