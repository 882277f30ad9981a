"""The flows as deployments: served from one process, or, through prefect.yaml, from `cpu` and `gpu` work pools."""

import asyncio
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments import run_deployment
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner
from prefect.types.entrypoint import EntrypointType

from airfoilgen.flows.calibration import calibration_flow
from airfoilgen.flows.common import workflow
from airfoilgen.flows.dataset import dataset_flow, rerun_flow
from airfoilgen.flows.refresh import refresh_flow
from airfoilgen.flows.training import training_flow
from airfoilgen.storage.workspace import Workspace


def serve_deployments(parameters: dict[str, Any], schedule: str | None) -> None:
    """Serve until interrupted. `parameters` choose the workspace and the settings."""
    common: dict[str, Any] = {"parameters": parameters, "entrypoint_type": EntrypointType.MODULE_PATH}
    # A refresh that falls due while one is running is dropped.
    one_at_a_time = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)
    deployments = [
        RunnerDeployment.from_flow(dataset_flow, "dataset", **common),
        RunnerDeployment.from_flow(rerun_flow, "rerun", **common),
        RunnerDeployment.from_flow(training_flow, "train", **common),
        RunnerDeployment.from_flow(calibration_flow, "calibrate", **common),
        RunnerDeployment.from_flow(refresh_flow, "refresh", cron=schedule, concurrency_limit=one_at_a_time, **common),
    ]

    async def run() -> None:
        runner = Runner("airfoilgen")
        for deployment in deployments:
            await runner.aadd_deployment(deployment)
        print(f"Deployments  {', '.join(deployment.full_name for deployment in deployments)}")
        print(f"Refresh      {f'{schedule} (UTC)' if schedule else 'not scheduled'}")
        print("Stop with Ctrl-C.", flush=True)
        await runner.start()

    asyncio.run(run())


def locate_workspace() -> dict[str, str]:
    """A step of prefect.yaml: the workspace that a command would use here, as an absolute path."""
    return {"root": str(Workspace.at().root)}


@workflow(name="airfoilgen-pipeline")
def pipeline_flow(
    workspace: Path | None = None,
    preset: str | None = None,
    recipe: str | None = None,
    config: Path | None = None,
    overrides: Sequence[str] = (),
    then: str = "airfoilgen-train/gpu",
) -> None:
    """Build the dataset here, then hand training to the deployment `then` without waiting for it."""
    dataset_flow(workspace, preset, recipe, config, overrides)
    parameters = {"workspace": workspace, "preset": preset, "recipe": recipe, "config": config, "overrides": overrides}
    run_deployment(then, parameters=parameters, timeout=0, as_subflow=False)


if __name__ == "__main__":
    # `serve` starts its runner so.
    serve_deployments(**json.loads(sys.argv[1]))
