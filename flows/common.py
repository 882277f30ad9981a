"""What every flow has in common: a telling name, a deployment's settings, links to MLflow, and an end on record."""

import inspect
import os
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import wraps
from pathlib import Path

from prefect import Flow, flow, get_client, get_run_logger
from prefect.artifacts import create_link_artifact
from prefect.runtime import deployment, flow_run

from airfoilgen.base.errors import InputError
from airfoilgen.flows.abandoned import end_abandoned_runs, flow_liveness
from airfoilgen.flows.servers import MLFLOW_PORT, address
from airfoilgen.storage.network import without_credentials
from airfoilgen.storage.tracking import Run, observing_runs
from airfoilgen.storage.workspace import Workspace

# `serve` tells its runs where its MLflow pages are.
MLFLOW_PAGES = "AIRFOILGEN_MLFLOW_PAGES"


def _run_name() -> str:
    """Such as `refresh-20250131-020000`, in UTC."""
    return f"{flow_run.flow_name.removeprefix('airfoilgen-')}-{datetime.now(UTC):%Y%m%d-%H%M%S}"


def _link(run: Run) -> None:
    """Point an MLflow run and the flow run that began it at each other."""
    tags = {
        "prefect.flow_run_id": flow_run.id,
        "prefect.flow_run_name": flow_run.name,
        "mlflow.note.content": f"Prefect flow run [{flow_run.name}]({without_credentials(flow_run.ui_url)})",
    }
    for key, value in tags.items():
        run.tracking.client.set_tag(run.id, key, value)

    if run.tracking.uri.startswith("http"):
        pages = without_credentials(run.tracking.uri).rstrip("/")
    else:
        pages = os.environ.get(MLFLOW_PAGES, address(MLFLOW_PORT))
    info = run.tracking.client.get_run(run.id).info
    url = f"{pages}/#/experiments/{info.experiment_id}/runs/{run.id}"
    create_link_artifact(url, f"MLflow run {info.run_name}", key="mlflow-run")
    get_run_logger().info("MLflow run %s: %s", info.run_name, url)


def _check_lasts(folder: Path | None) -> None:
    """A deployment's run may start in a temporary folder, which would take a relative workspace with it."""
    if not Workspace.named(folder).is_absolute():
        raise InputError(
            f"a deployment needs an absolute path as its workspace, not {Workspace.named(folder)}: a worker's folder "
            "is temporary; give one, or run `prefect deploy --all` again"
        )


def _after_the_deployments(overrides: Sequence[str]) -> list[str]:
    """A run's overrides, laid over those of its deployment. Prefect would have them replace the whole list."""
    with get_client(sync_client=True) as client:
        standing = client.read_deployment(deployment.id).parameters.get("overrides") or []
    return [*(override for override in standing if override not in overrides), *overrides]


def workflow[**Parameters, Outcome](name: str) -> Callable[[Callable[Parameters, Outcome]], Flow[Parameters, Outcome]]:
    """Prefect's `flow`, for a function that has the parameters `workspace` and `overrides`."""

    def decorate(function: Callable[Parameters, Outcome]) -> Flow[Parameters, Outcome]:
        @wraps(function)
        def run(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Outcome:
            call = inspect.signature(function).bind(*arguments, **keywords)
            call.apply_defaults()
            if deployment.id:
                _check_lasts(call.arguments["workspace"])
                call.arguments["overrides"] = _after_the_deployments(call.arguments["overrides"])
            workspace = Workspace.at(call.arguments["workspace"])
            end_abandoned_runs(workspace)
            with flow_liveness(workspace).alive(flow_run.id), observing_runs(_link):
                return function(*call.args, **call.kwargs)

        return flow(name=name, flow_run_name=_run_name)(run)

    return decorate
