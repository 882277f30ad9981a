"""The dataset flows: sample, extract, augment and label, fanned out over shards."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.futures import PrefectFuture

from airfoilgen.base.hardware import torch_threads
from airfoilgen.base.progress import progress_bar
from airfoilgen.config.presets import resolve_settings
from airfoilgen.flows.runners import task_runner
from airfoilgen.storage.dataset import Dataset
from airfoilgen.storage.plan import STAGES, Shard, select
from airfoilgen.storage.summary import markdown_summary
from airfoilgen.storage.workspace import Workspace
from airfoilgen.tasks.dataset import STAGE_TASKS


def build(workspace: Workspace, dataset: Dataset, again: Collection[Shard] = ()) -> dict[str, Any]:
    """Make every shard that is not done, and those in `again`. Returns the status, with what was `built`."""
    with workspace.lock("dataset build"):
        pending: list[Shard] = []
        for shard in (shard for stage in STAGES for shard in dataset.of_stage(stage)):
            if (
                shard in again
                or any(source in pending for source in shard.upstream)
                or not dataset.store.is_done(shard)
            ):
                pending.append(shard)
        built = _fan_out(pending, dataset, again) if pending else []
        status = {**dataset.status(), "built": [str(shard) for shard in built]}
    create_markdown_artifact(markdown_summary(status), key="dataset", description="Counts and class coverage")
    return status


def _fan_out(pending: list[Shard], dataset: Dataset, again: Collection[Shard]) -> list[Shard]:
    futures: dict[Shard, PrefectFuture[bool]] = {}
    # Part of torch's thread count is global, so tasks that overlap could leave it at one for the training that follows.
    with torch_threads(1), task_runner(dataset.settings) as runner, progress_bar("dataset", len(pending)) as advance:
        for shard in pending:
            arguments = {
                "shard": shard,
                "settings": dataset.settings,
                "location": dataset.store.location,
                "force": shard in again,
            }
            sources = [futures[source] for source in shard.upstream if source in futures]
            futures[shard] = runner.submit(STAGE_TASKS[shard.stage], arguments, wait_for=sources)
        built = []
        for shard, future in futures.items():
            built += [shard] * future.result()
            advance(1, shard.stage)
    return built


@flow(name="airfoilgen-dataset")
def dataset_flow(
    workspace: Path | None = None,
    preset: str | None = None,
    recipe: str | None = None,
    config: Path | None = None,
    overrides: Sequence[str] = (),
) -> dict[str, Any]:
    """Build the shards that are missing, stale or damaged."""
    place = Workspace.at(workspace)
    return build(place, Dataset(place, resolve_settings(preset, recipe, config, overrides)))


@flow(name="airfoilgen-rerun")
def rerun_flow(
    stage: str,
    shard: int | None = None,
    workspace: Path | None = None,
    preset: str | None = None,
    recipe: str | None = None,
    config: Path | None = None,
    overrides: Sequence[str] = (),
) -> dict[str, Any]:
    """Redo one stage, for one shard or all, and whatever its new rows make stale."""
    place = Workspace.at(workspace)
    dataset = Dataset(place, resolve_settings(preset, recipe, config, overrides))
    return build(place, dataset, select(dataset.shards, stage, shard))
