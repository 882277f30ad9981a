"""The Prefect and MLflow servers that `airfoilgen serve` starts, on the loopback address only."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from airfoilgen.base.errors import InputError
from airfoilgen.flows.runtime import LOOPBACK, configure_prefect
from airfoilgen.storage.tracking import Tracking
from airfoilgen.storage.workspace import Workspace

_STARTUP_SECONDS, _SHUTDOWN_SECONDS = 240, 15


def _check_free(port: int, option: str) -> None:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        raise InputError(f"port {port} cannot be used ({error.strerror}); choose another with {option}") from None


@contextmanager
def _process(arguments: Sequence[str], environment: Mapping[str, str], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    """A server in its own process group, so that it outlives Ctrl-C until the runner is done, then goes whole."""
    with log.open("ab") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env={**os.environ, **environment},
            cwd=log.parent,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        for number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, number)
                process.wait(_SHUTDOWN_SECONDS)


def _await(process: subprocess.Popen[bytes], health: str, log: Path) -> None:
    deadline = time.monotonic() + _STARTUP_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), build_opener(ProxyHandler({})).open(health, timeout=2):
            return
        time.sleep(0.3)
    raise OSError(f"a server did not start; see {log}")


@contextmanager
def servers(workspace: Workspace, prefect_port: int, mlflow_port: int) -> Iterator[dict[str, str]]:
    """Start each server that the environment does not name, and yield both addresses."""
    named_prefect, named_mlflow = os.environ.get("PREFECT_API_URL"), os.environ.get("MLFLOW_TRACKING_URI", "")
    # Commands keep Prefect quiet, but an unattended run needs its log.
    os.environ.setdefault("PREFECT_LOGGING_LEVEL", "INFO")
    configure_prefect(workspace)
    prefect, mlflow, logs = (
        f"http://{LOOPBACK}:{prefect_port}",
        f"http://{LOOPBACK}:{mlflow_port}",
        workspace.root / "logs",
    )
    wanted: dict[str, tuple[list[str], dict[str, str], str]] = {}
    if not named_prefect:
        _check_free(prefect_port, "--port")
        os.environ["PREFECT_API_URL"] = f"{prefect}/api"
        # Any web page could otherwise have the browser start runs on this machine.
        environment = {"PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": prefect, "PREFECT_SERVER_UI_API_URL": "/api"}
        environment["PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT"] = "false"
        arguments = ["prefect", "server", "start", "--host", LOOPBACK, "--port", str(prefect_port)]
        wanted["prefect"] = arguments, environment, f"{prefect}/api/health"
    if not named_mlflow.startswith("http"):
        _check_free(mlflow_port, "--mlflow-port")
        tracking = Tracking(workspace)
        tracking.experiment_id()
        arguments = ["mlflow", "server", "--host", LOOPBACK, "--port", str(mlflow_port), "--workers", "1"]
        arguments += ["--backend-store-uri", tracking.uri, "--artifacts-destination", str(workspace.artifacts)]
        wanted["mlflow"] = arguments, {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}, f"{mlflow}/health"

    logs.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        started = {
            name: stack.enter_context(_process(*plan[:2], logs / f"{name}.log")) for name, plan in wanted.items()
        }
        for name, process in started.items():
            _await(process, wanted[name][2], logs / f"{name}.log")
        yield {
            "Prefect": os.environ["PREFECT_API_URL"].removesuffix("/api"),
            "MLflow": mlflow if "mlflow" in wanted else named_mlflow,
        }
