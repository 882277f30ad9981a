"""The training flow: dataset, stages of training, evaluation, registration and promotion."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import airfoilgen
from airfoilgen.config.presets import resolve_settings
from airfoilgen.config.settings import Settings
from airfoilgen.flows.common import workflow
from airfoilgen.flows.dataset import build
from airfoilgen.models.bundle import Bundle
from airfoilgen.storage.dataset import Dataset
from airfoilgen.storage.registry import Registry
from airfoilgen.storage.tracking import Run
from airfoilgen.storage.workspace import Workspace
from airfoilgen.tasks.training import contest, register, score, train
from airfoilgen.training.stages import stages_of
from airfoilgen.training.start import fine_tuning_settings, starting_bundle


def fit(workspace: Workspace, dataset: Dataset, run: Run, start: Bundle, stages: Sequence[str]) -> Path:
    """Train the stages in turn, resuming any that was interrupted. Returns the folder of the trained bundle."""
    model = workspace.checkpoints / start.card["training_key"] / "start"
    start.save(model)
    run.log_dataset(start.card["dataset"], dataset.store.location)
    for stage in stages:
        model = train(stage, model, dataset, run, fresh=start.card["parent"] is None)
    return model


def train_and_register(workspace: Workspace, settings: Settings, parent: Bundle | None, origin: str) -> dict[str, Any]:
    settings = fine_tuning_settings(settings, parent) if parent else settings
    dataset, registry = Dataset(workspace, settings), Registry(workspace)
    status = build(dataset)
    start = starting_bundle(settings, dataset.lineage(), parent, origin)
    name = f"{settings.recipe}-{settings.preset}-{origin}"
    with workspace.lock(f"training {start.card['training_key']}"), registry.run(name, start.card["settings"]) as run:
        model = fit(workspace, dataset, run, start, stages_of(settings, fresh=parent is None))
        scores = score(model, dataset, run)
        version = register(model, dataset, run, registry)
        objections = contest(version, dataset, run, registry)
        shutil.rmtree(model.parent)
    return {
        "dataset": status,
        "name": settings.model_name,
        "version": version,
        "scores": scores,
        "objections": objections,
    }


@workflow(name="airfoilgen-train")
def training_flow(
    workspace: Path | None = None,
    preset: str | None = None,
    recipe: str | None = None,
    config: Path | None = None,
    overrides: Sequence[str] = (),
    start_from: str | None = None,
) -> dict[str, Any]:
    """Complete the dataset, train on it, and register the model. `start_from` names a model to fine-tune."""
    place = Workspace.at(workspace)
    parent = airfoilgen.load(start_from, workspace=place.root, device="cpu").bundle if start_from else None
    settings = resolve_settings(
        preset, recipe or (parent.card["settings"]["recipe"] if parent else None), config, overrides
    )
    return train_and_register(place, settings, parent, "fine-tune" if parent else "train")
