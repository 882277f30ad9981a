"""The dataset flows: sample, extract, augment and label, fanned out over shards."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact

from airfoilgen.config.presets import resolve_settings
from airfoilgen.files.safe_text import printable
from airfoilgen.flows.calibration import simulate_again
from airfoilgen.flows.common import workflow
from airfoilgen.flows.fan_out import build_stages
from airfoilgen.storage.dataset import Dataset
from airfoilgen.storage.dataset_stages import AUGMENT, EXTRACT, LABEL, SAMPLE
from airfoilgen.storage.simulate_stage import SIMULATE
from airfoilgen.storage.stage import Shard
from airfoilgen.storage.summary import markdown_summary
from airfoilgen.storage.workspace import Workspace

_MOST_NAME_LENGTH = 1000


def build(dataset: Dataset, again: Collection[Shard] = ()) -> dict[str, Any]:
    """Make every shard that is not done, and those in `again`. Returns the status, with what was `built`."""
    built = build_stages(dataset, [SAMPLE, EXTRACT, AUGMENT, LABEL], again)
    status = {**dataset.status(), "built": [str(shard) for shard in built]}
    log = get_run_logger()
    log.info("Dataset %s: built %d of its %d shards", dataset.digest, len(built), len(dataset.shards))
    for file in status["unused_files"]:
        log.warning("The library's %s is not used: %s", printable(file["name"], _MOST_NAME_LENGTH), file["reason"])
    create_markdown_artifact(markdown_summary(status), key="dataset", description="Counts and class coverage")
    return status


@workflow(name="airfoilgen-dataset")
def dataset_flow(
    workspace: Path | None = None,
    preset: str | None = None,
    recipe: str | None = None,
    config: Path | None = None,
    overrides: Sequence[str] = (),
) -> dict[str, Any]:
    """Build the shards that are missing, stale or damaged."""
    place = Workspace.at(workspace)
    return build(Dataset(place, resolve_settings(preset, recipe, config, overrides)))


@workflow(name="airfoilgen-rerun")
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
    place, settings = Workspace.at(workspace), resolve_settings(preset, recipe, config, overrides)
    if stage == SIMULATE.name:
        return simulate_again(place, settings, shard)
    dataset = Dataset(place, settings)
    return build(dataset, dataset.select(stage, shard))
