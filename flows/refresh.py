"""The scheduled refresh: learn from new files, and from more shapes where the champion is weakest."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from airfoilgen.config.presets import adjust, resolve_settings
from airfoilgen.flows.common import workflow
from airfoilgen.flows.training import train_and_register
from airfoilgen.storage.dataset import Dataset
from airfoilgen.storage.registry import CHAMPION, Registry
from airfoilgen.storage.workspace import Workspace

# A class is weak when fewer of its raw samples than this land in it.
WEAK = 0.965
_CLASSES_PER_SHARD = 3
_MOST_NEW_SHARDS = 2


def weakest_classes(accuracy: Sequence[float]) -> list[list[int]]:
    """The focus of each shard to add."""
    weak = [number for number in sorted(range(len(accuracy)), key=accuracy.__getitem__) if accuracy[number] < WEAK]
    return [weak[i : i + _CLASSES_PER_SHARD] for i in range(0, len(weak), _CLASSES_PER_SHARD)][:_MOST_NEW_SHARDS]


@workflow(name="airfoilgen-refresh")
def refresh_flow(
    workspace: Path | None = None,
    preset: str | None = None,
    recipe: str | None = None,
    config: Path | None = None,
    overrides: Sequence[str] = (),
) -> dict[str, Any] | None:
    """Fine-tune the champion if there is anything new to learn from, or train the first one. None if there is not."""
    place, settings = Workspace.at(workspace), resolve_settings(preset, recipe, config, overrides)
    name = settings.model_name
    with place.lock("refresh"):
        registry = Registry(place)
        if CHAMPION not in registry.aliases(name):
            return train_and_register(place, settings, None, "refresh")
        # The latest version records the last attempt, promoted or not, so a refresh that lost is not repeated.
        latest, champion = registry.pull(f"models:/{name}/latest").card, registry.pull(f"models:/{name}@{CHAMPION}")
        focus = latest["settings"]["dataset"]["focus"] or settings.dataset.focus
        weak = weakest_classes(champion.card["scores"]["class_accuracy"])
        unchanged = Dataset(place, adjust(settings, {"dataset.focus": focus})).digest == latest["dataset"]["digest"]
        if unchanged and (latest["origin"] == "refresh" or not weak):
            return None
        return train_and_register(place, adjust(settings, {"dataset.focus": [*focus, *weak]}), champion, "refresh")
