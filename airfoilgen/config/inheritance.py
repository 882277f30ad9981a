"""The settings that a run takes from a model it builds on. Whatever the user chooses wins over them."""

from collections.abc import Mapping
from typing import Any

from airfoilgen.base.errors import InputError
from airfoilgen.config.presets import Layer, resolve_settings, settings_from, shortened
from airfoilgen.config.settings import Architecture, Settings

# The settings of the model that trained weights do not fix.
_ADJUSTABLE = (
    "sampler",
    "steps",
    "guidance",
    "guidance_below",
    "null_share",
    "margin",
    "jolt",
    "level_power",
    "briefs",
)


def _changes(before: Mapping[str, Any], after: Mapping[str, Any], prefix: str) -> Layer:
    return {f"{prefix}.{key}": value for key, value in after.items() if value != before.get(key)}


def dataset_choices(trained_with: Mapping[str, Any]) -> Layer:
    """Where the data of a card's settings departs from their preset's."""
    preset = resolve_settings(trained_with["preset"], trained_with["recipe"]).model_dump(mode="json")
    dataset, label = (_changes(preset[table], trained_with[table], table) for table in ("dataset", "label"))
    return dataset | label


def fine_tuning_settings(
    chosen: Layer, trained_with: Mapping[str, Any], architecture: Architecture, data: Layer | None = None
) -> Settings:
    """The user's choices over a parent's recipe, preset and architecture, with a share of the preset's steps.

    `trained_with` is the settings in the parent's card, and `data` any settings of the dataset to inherit too.
    """
    recipe, parents = trained_with["recipe"], architecture.model_dump()
    if chosen.get("recipe", recipe) != recipe:
        raise InputError(f"the model to fine-tune has the recipe {recipe}, not {chosen['recipe']}")
    inherited = {"recipe": recipe, "preset": trained_with["preset"], "model": parents, **(data or {})}
    settings = settings_from(chosen, inherited)
    for part, values in settings.model.model_dump().items():
        for key, value in values.items():
            if value != parents[part][key] and not (part == "diffusion" and key in _ADJUSTABLE):
                raise InputError(
                    f"model.{part}.{key} is {parents[part][key]} in the model to fine-tune, whose weights depend on "
                    f"it; for {value}, train a new model"
                )
    return shortened(settings, ["denoiser", "tuning"], settings.train.fine_tune_share)
