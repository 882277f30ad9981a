"""`airfoilgen serve` and the registry's other doors, against real servers."""

import json
import signal
import socket
import subprocess
import sys
from urllib.request import Request

import numpy as np
import psutil

import airfoilgen

import referee
from services import COMMAND, addresses, browser_page, family, fetch, free_ports, running, wait_for
from support import SMOKE


def post(url, body):
    return json.load(fetch(Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})))


def test_a_scheduled_refresh_registers_a_champion(tmp_path, monkeypatch):
    prefect, mlflow = (f"http://127.0.0.1:{port}" for port in free_ports(2))
    ports = "--port", prefect.rpartition(":")[2], "--mlflow-port", mlflow.rpartition(":")[2]
    arguments = [*COMMAND, "serve", *SMOKE, "--workspace", tmp_path / "w", *ports, "--set", "schedule=* * * * *"]
    with running(arguments, tmp_path / "log", PREFECT_HOME=str(tmp_path / "home")) as serve:
        wait_for(lambda: serve.poll() is not None or "Ctrl-C" in (tmp_path / "log").read_text())
        log, seen = (tmp_path / "log").read_text(), set()
        assert prefect in log and mlflow in log, log
        assert {d["name"] for d in post(f"{prefect}/api/deployments/filter", {})} == {
            "dataset",
            "rerun",
            "train",
            "refresh",
        }

        def ended():
            seen.update(addresses(serve))
            return [
                run
                for run in post(f"{prefect}/api/flow_runs/filter", {})
                if run["state_type"] in ("COMPLETED", "FAILED", "CRASHED")
            ]

        run = wait_for(ended, 400, 1)[0]
        assert run["state_type"] == "COMPLETED" and run["auto_scheduled"] and seen == {"127.0.0.1"}

        monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow)
        assert airfoilgen.load("models:/airfoilgen@champion").card["origin"] == "refresh"
        with browser_page() as page:
            page.goto(f"{prefect}/deployments")
            page.get_by_text("airfoilgen-refresh").first.wait_for()
            page.screenshot(path=tmp_path / "prefect.png")
            page.goto(f"{mlflow}/#/models/airfoilgen")
            page.get_by_text("champion").first.wait_for()
            page.screenshot(path=tmp_path / "mlflow.png")

        members = family(serve)
        serve.send_signal(signal.SIGTERM)
        assert serve.wait(90) == 0
        assert [m for m in psutil.wait_procs(members, 10)[1] if m.status() != psutil.STATUS_ZOMBIE] == []
    assert "Traceback" not in (tmp_path / "log").read_text()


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
    assert [
        referee.on_target(np.c_[row["x"], row["y"]], {"cl": 0.5, "thickness": (0.1, 0.14)}, re=1e6) for row in rows
    ] == [True] * 2


def test_a_tracking_server_that_is_down_gets_one_line(cli, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@127.0.0.1:{free_ports(1)[0]}")
    status, _, error = cli("models", "list")
    assert status == 2 and "MLFLOW_TRACKING_URI" in error and "secret" not in error and error.count("\n") == 1
