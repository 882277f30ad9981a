"""The training flow: dataset, stages of training, evaluation, registration and promotion."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from prefect import get_run_logger

from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.api.evaluators import load_evaluator
from airfoilgen.api.loading import load
from airfoilgen.config.inheritance import fine_tuning_settings
from airfoilgen.config.presets import chosen_settings, settings_from
from airfoilgen.flows.common import workflow
from airfoilgen.flows.dataset import build
from airfoilgen.models.bundle import Bundle
from airfoilgen.models.card import Scores
from airfoilgen.storage.dataset import Dataset
from airfoilgen.storage.registry import CHAMPION, Registry
from airfoilgen.storage.tracking import Run
from airfoilgen.storage.workspace import Workspace
from airfoilgen.tasks.promotion import WORSE_THAN_PARENT, compare_with_parent, promote_if_better
from airfoilgen.tasks.training import register, score, train
from airfoilgen.training.stages import stages_of
from airfoilgen.training.start import starting_bundle


class Parent(NamedTuple):
    """The model to fine-tune."""

    bundle: Bundle
    # `packaged`, a folder's name, or models:/NAME/VERSION.
    name: str


class Trained(TypedDict):
    # The dataset's status.
    dataset: dict[str, Any]
    name: str
    version: int
    preset: str
    scores: Scores
    # Why it was not promoted. There are none if it was.
    objections: list[str]


def fit(dataset: Dataset, run: Run, start: Bundle, stages: Sequence[str]) -> Path:
    """Train the stages in turn, resuming any that was interrupted. Returns the folder of the trained bundle."""
    model = dataset.workspace.checkpoints / start.card["training_key"] / "start"
    start.save(model)
    run.log_dataset(start.card["dataset"], dataset.store.location)
    for stage in stages:
        model = train(stage, model, dataset, run, fresh=start.card["parent"] is None)
    return model


def _new_version(dataset: Dataset, registry: Registry, start: Bundle, parent: Parent | None) -> int:
    settings, name = dataset.settings, dataset.settings.model_name
    with registry.run(f"{settings.recipe}-{settings.preset}-{start.card['origin']}", start.card["settings"]) as run:
        model = fit(dataset, run, start, stages_of(settings, fresh=parent is None))
        scores = score(model, dataset, run)
        tags = {"parent": parent.name if parent else "none"}
        # A parent that is the champion is compared at promotion.
        if parent and parent.name != f"models:/{name}/{registry.aliases(name).get(CHAMPION)}":
            parent.bundle.save(model.parent / "parent")
            if found := compare_with_parent(model, model.parent / "parent", dataset, run):
                tags[WORSE_THAN_PARENT] = "\n".join(f"{one} for its parent, {parent.name}" for one in found)
        version = register(model, dataset, run, registry, tags)
    shutil.rmtree(model.parent)
    accuracy, valid = scores["class_accuracy_mean"], scores["valid"]
    get_run_logger().info(f"Registered {name} version {version}: class accuracy {accuracy:.2%}, valid {valid:.2%}")
    return version


def judge_challengers(dataset: Dataset, registry: Registry) -> None:
    """Give a verdict on each version that has none, such as one whose run was killed."""
    for version in registry.awaiting_verdict(dataset.settings.model_name):
        promote_if_better(int(version.version), dataset, registry)


def chosen_evaluator(dataset: Dataset) -> Surrogate | None:
    source = dataset.settings.evaluator
    return load_evaluator(source, workspace=dataset.workspace.root) if source else None


def train_and_register(dataset: Dataset, parent: Parent | None, origin: str) -> Trained:
    registry, name, evaluator = Registry(dataset.workspace), dataset.settings.model_name, chosen_evaluator(dataset)
    with dataset.in_use():
        status = build(dataset)
        start = starting_bundle(
            dataset.settings, dataset.lineage(), parent.bundle if parent else None, origin, evaluator
        )
        key = start.card["training_key"]
        with dataset.workspace.lock(f"training {key}"):
            # The same run may have been killed after it had registered its model.
            left = [version for version in registry.awaiting_verdict(name) if version.tags.get("training_key") == key]
            version = int(left[-1].version) if left else _new_version(dataset, registry, start, parent)
            judge_challengers(dataset, registry)
    uri = f"models:/{name}/{version}"
    return {
        "dataset": status,
        "name": name,
        "version": version,
        "preset": dataset.settings.preset,
        "scores": registry.pull(uri).card["scores"],
        "objections": registry.objections(uri),
    }


def _parent(source: str, workspace: Workspace) -> Parent:
    source, name = Registry(workspace).pinned(source)
    return Parent(load(source, workspace=workspace.root, device="cpu").bundle, name)


@workflow(name="airfoilgen-train")
def training_flow(
    workspace: Path | None = None,
    preset: str | None = None,
    recipe: str | None = None,
    config: Path | None = None,
    overrides: Sequence[str] = (),
    start_from: str | None = None,
) -> Trained:
    """Complete the dataset, train on it, and register the model. `start_from` names a model to fine-tune."""
    place, chosen = Workspace.at(workspace), chosen_settings(preset, recipe, config, overrides)
    if not start_from:
        return train_and_register(Dataset(place, settings_from(chosen)), None, "train")
    parent = _parent(start_from, place)
    settings = fine_tuning_settings(chosen, parent.bundle.card["settings"], parent.bundle.generator.architecture)
    return train_and_register(Dataset(place, settings), parent, "fine-tune")
