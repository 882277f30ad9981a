"""The scheduled refresh: learn from new files, and from more shapes where the champion is weakest."""

from collections.abc import Sequence
from pathlib import Path

from prefect import get_run_logger

from airfoilgen.aero.neuralfoil import neuralfoil
from airfoilgen.base.errors import InputError
from airfoilgen.config.inheritance import dataset_choices, fine_tuning_settings
from airfoilgen.config.presets import Layer, adjust, chosen_settings, settings_from
from airfoilgen.evaluation.weakness import weakest_classes
from airfoilgen.flows.common import workflow
from airfoilgen.flows.dataset import build
from airfoilgen.flows.training import Parent, Trained, chosen_evaluator, judge_challengers, train_and_register
from airfoilgen.models.card import Card
from airfoilgen.storage.dataset import Dataset
from airfoilgen.storage.registry import CHAMPION, ModelVersion, Registry
from airfoilgen.storage.workspace import Workspace


def _last_attempt(registry: Registry, name: str, champion: int) -> tuple[str, Card]:
    """The address and card of the champion, or of a later refresh, so that one that lost is not repeated."""
    for version in reversed(registry.versions(name)):
        uri = f"models:/{name}/{version.version}"
        is_later_refresh = int(version.version) > champion and version.tags.get("origin") == "refresh"
        if is_later_refresh and (card := registry.card(uri)):
            return uri, card
    uri = f"models:/{name}/{champion}"
    return uri, registry.pull(uri).card


def _inherited_data(registry: Registry, uri: str, card: Card, chosen: Layer) -> Layer:
    """The settings of a version's dataset, its library's folder among them."""
    data = dataset_choices(card["settings"])
    library = data.pop("dataset.library", None)
    if library and "library" not in chosen.get("dataset", {}):
        folder = registry.resolve(uri).tags.get("library")
        if not folder or not Path(folder).is_dir():
            raise InputError(
                f"{uri} learnt from the library {folder or library}, which cannot be found; "
                "give its folder with --set dataset.library=FOLDER, or do without it with dataset.library=none"
            )
        data["dataset.library"] = folder
    return data


def _refresh_champion(registry: Registry, name: str, chosen: Layer) -> Trained | None:
    version, log = registry.aliases(name)[CHAMPION], get_run_logger()
    champion = registry.pull(source := f"models:/{name}/{version}")
    uri, last = _last_attempt(registry, name, version)
    data = _inherited_data(registry, uri, last, chosen)
    settings = fine_tuning_settings(chosen, champion.card["settings"], champion.generator.architecture, data)
    focus = last["settings"]["dataset"]["focus"] or settings.dataset.focus
    weak = weakest_classes(champion.card["scores"]["class_accuracy"])

    as_before = Dataset(registry.workspace, adjust(settings, {"dataset.focus": focus}))
    evaluator = chosen_evaluator(as_before)
    if as_before.digest != last["dataset"]["digest"]:
        log.info("The library or the dataset's settings have changed since %s", uri)
    elif evaluator and evaluator.key != last.get("evaluator", neuralfoil().key):
        log.info("The evaluator has changed since %s", uri)
    elif last["origin"] == "refresh" or not weak:
        log.info("Nothing new to learn from since %s; no model was registered", uri)
        return None
    log.info("Fine-tuning the champion, version %d, with shards for its weak classes: %s", version, weak or "none")
    dataset = Dataset(registry.workspace, adjust(settings, {"dataset.focus": [*focus, *weak]}))
    return train_and_register(dataset, Parent(champion, source), "refresh")


def _dataset_like(registry: Registry, versions: Sequence[ModelVersion], chosen: Layer) -> Dataset:
    """The user's choices over the preset and the data of the newest of these versions, if there is one."""
    inherited = Layer()
    if versions and (card := registry.card(uri := f"models:/{versions[-1].name}/{versions[-1].version}")):
        inherited = {"preset": card["settings"]["preset"], **_inherited_data(registry, uri, card, chosen)}
    return Dataset(registry.workspace, settings_from(chosen, inherited))


@workflow(name="airfoilgen-refresh")
def refresh_flow(
    workspace: Path | None = None,
    preset: str | None = None,
    recipe: str | None = None,
    config: Path | None = None,
    overrides: Sequence[str] = (),
) -> Trained | None:
    """Fine-tune the champion if there is anything new to learn from, or train the first one. None if there is not."""
    place, chosen = Workspace.at(workspace), chosen_settings(preset, recipe, config, overrides)
    name = settings_from(chosen).model_name
    with place.lock("refresh"):
        registry = Registry(place)
        # A killed run may have left a version that is better than the champion.
        if waiting := registry.awaiting_verdict(name):
            dataset = _dataset_like(registry, waiting, chosen)
            with dataset.in_use():
                build(dataset)
                judge_challengers(dataset, registry)
        if CHAMPION in registry.aliases(name):
            return _refresh_champion(registry, name, chosen)
        get_run_logger().info("There is no champion, so one is trained")
        return train_and_register(_dataset_like(registry, registry.versions(name), chosen), None, "refresh")
