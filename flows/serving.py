"""What `airfoilgen serve` runs: the servers that the user has not named, and the runner of the deployments."""

import json
import os
import subprocess
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

from httpx import HTTPError

from airfoilgen.base.errors import InputError
from airfoilgen.flows.runtime import configure_prefect, connected, named_server_login
from airfoilgen.flows.servers import Server, address, free_port, start_mlflow, start_prefect
from airfoilgen.flows.tether import tethered
from airfoilgen.storage.faults import MLFLOW_FAULTS
from airfoilgen.storage.login import USER, secret_of
from airfoilgen.storage.tracking import Tracking
from airfoilgen.storage.workspace import Workspace

# How often the servers are looked at, and runs that lost their process are ended.
_WATCH_SECONDS = 15


@dataclass(frozen=True)
class Page:
    """Where a tool is served, and whether by us, behind the workspace's login."""

    url: str
    is_ours: bool


def _check_free(port: int, option: str) -> None:
    try:
        free_port(port)
    except OSError as error:
        raise InputError(f"port {port} cannot be used ({error.strerror}); choose another with {option}") from None


def _end_dead_runs(tracking: Tracking, no_runner: bool) -> None:
    """`no_runner` says that nothing can be running the deployments. A server that fails is asked again next time."""
    from airfoilgen.flows.abandoned import end_abandoned_runs, end_runs_of_stopped_runner

    with suppress(HTTPError, *MLFLOW_FAULTS):
        tracking.end_abandoned_runs()
        end_abandoned_runs(tracking.workspace)
        if no_runner:
            end_runs_of_stopped_runner(tracking.workspace)


def serve(
    workspace: Workspace,
    parameters: dict[str, Any],
    schedule: str | None,
    ports: tuple[int, int],
    announce: Callable[[Page, Page], None],
) -> None:
    """Serve until interrupted.

    Args:
        parameters: Those of the deployments, which choose the workspace and the settings.
        schedule: The refresh's cron line.
        ports: Prefect's and MLflow's.
        announce: Called with Prefect's page and MLflow's, once both answer.
    """
    prefect_port, mlflow_port = ports
    named_prefect, named_mlflow = os.environ.get("PREFECT_API_URL"), os.environ.get("MLFLOW_TRACKING_URI", "")
    if named_prefect:
        prefect = Page(named_prefect.removesuffix("/api"), is_ours=False)
    else:
        _check_free(prefect_port, "--port")
        prefect = Page(address(prefect_port), is_ours=True)
    if named_mlflow.startswith("http"):
        mlflow = Page(named_mlflow, is_ours=False)
    else:
        _check_free(mlflow_port, "--mlflow-port")
        mlflow = Page(address(mlflow_port), is_ours=True)

    # Commands keep Prefect off the terminal, but an unattended run needs its log there.
    os.environ.setdefault("PREFECT_LOGGING_LEVEL", "INFO")
    configure_prefect(workspace)
    from airfoilgen.flows.common import MLFLOW_PAGES

    tracking, servers = Tracking(workspace), list[Server]()
    tracking.experiment_id()

    with ExitStack() as stack:
        if mlflow.is_ours:
            mlflow_server = start_mlflow(workspace, mlflow_port, secret_of(workspace), tracking.uri)
            servers.append(stack.enter_context(mlflow_server))
        if named_prefect:
            api, login = named_prefect, named_server_login(named_prefect, workspace)
        else:
            secret = secret_of(workspace)
            servers.append(stack.enter_context(start_prefect(workspace, prefect_port, secret)))
            api, login = f"{prefect.url}/api", f"{USER}:{secret}"
        stack.enter_context(connected(api, login))
        for server in servers:
            server.wait_until_ready()
        # Before the runner starts, and again once it has stopped.
        _end_dead_runs(tracking, no_runner=prefect.is_ours)
        stack.callback(_end_dead_runs, tracking, no_runner=prefect.is_ours)
        announce(prefect, mlflow)

        environment = {"PREFECT_API_URL": api, MLFLOW_PAGES: mlflow.url}
        if named_mlflow:
            environment["MLFLOW_TRACKING_URI"] = tracking.uri
        if login:
            environment["PREFECT_API_AUTH_STRING"] = login
        module = ["airfoilgen.flows.deployments", json.dumps({"parameters": parameters, "schedule": schedule})]
        runner = stack.enter_context(tethered(module, environment))
        while runner.poll() is None:
            for server in servers:
                server.check_running()
            _end_dead_runs(tracking, no_runner=False)
            with suppress(subprocess.TimeoutExpired):
                runner.wait(_WATCH_SECONDS)
        raise OSError("the runner of the deployments has stopped; its last words are above")
