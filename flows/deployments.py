"""The flows as deployments: served from one process, or, through prefect.yaml, from `cpu` and `gpu` work pools."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments import run_deployment
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner
from prefect.types.entrypoint import EntrypointType

from airfoilgen.flows.dataset import dataset_flow, rerun_flow
from airfoilgen.flows.refresh import refresh_flow
from airfoilgen.flows.training import training_flow


def serve_deployments(parameters: dict[str, Any], schedule: str | None, announce: Callable[[list[str]], None]) -> None:
    """Serve until interrupted. `parameters` choose the workspace and the settings."""
    common: dict[str, Any] = {"parameters": parameters, "entrypoint_type": EntrypointType.MODULE_PATH}
    # A refresh that falls due while one is running is dropped.
    one_at_a_time = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)
    deployments = [
        RunnerDeployment.from_flow(dataset_flow, "dataset", **common),
        RunnerDeployment.from_flow(rerun_flow, "rerun", **common),
        RunnerDeployment.from_flow(training_flow, "train", **common),
        RunnerDeployment.from_flow(refresh_flow, "refresh", cron=schedule, concurrency_limit=one_at_a_time, **common),
    ]

    async def run() -> None:
        runner = Runner("airfoilgen")
        for deployment in deployments:
            await runner.aadd_deployment(deployment)
        announce([deployment.full_name for deployment in deployments])
        await runner.start()

    asyncio.run(run())


@flow(name="airfoilgen-pipeline")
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
