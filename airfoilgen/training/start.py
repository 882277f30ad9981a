"""The bundle that training starts from, with the card that says how it is made."""

from importlib.metadata import version
from typing import Any

import torch

from airfoilgen.base.errors import InputError
from airfoilgen.config.presets import adjust, shortened
from airfoilgen.config.settings import Settings, digest
from airfoilgen.models.bundle import Bundle
from airfoilgen.models.generator import Generator
from airfoilgen.spec.requirements import ALPHA_RANGE, RE_RANGE

# Settings that decide where and how fast a model is trained, but not its weights.
_INCIDENTAL: dict[str, Any] = {
    "workers": True,
    "dask": True,
    "schedule": True,
    "reproduce": True,
    "dataset": {"store"},
    "train": {"checkpoint_seconds", "device"},
}


def fine_tuning_settings(settings: Settings, parent: Bundle) -> Settings:
    """The parent's architecture, and a share of the preset's steps."""
    if (recipe := parent.card["settings"]["recipe"]) != settings.recipe:
        raise InputError(f"the model to fine-tune has the recipe {recipe}, not {settings.recipe}")
    inherited = adjust(settings, {"model": parent.generator.architecture.model_dump()})
    return shortened(inherited, ["denoiser", "tuning"], settings.train.fine_tune_share)


def starting_bundle(settings: Settings, lineage: dict[str, Any], parent: Bundle | None, origin: str) -> Bundle:
    described = settings.model_dump(mode="json", exclude=_INCIDENTAL)
    # A card travels with its model, so it names the user's folder without its path.
    described["dataset"]["library"] = settings.dataset.library and settings.dataset.library.name
    parent_key = parent and parent.card["training_key"]
    any_point = settings.model.diffusion.condition == "ranges"
    card = {
        "origin": origin,
        "parent": parent_key,
        "training_key": digest(
            settings.model, settings.train.model_dump(exclude=_INCIDENTAL["train"]), lineage["digest"], parent_key
        ),
        "range": {"re": RE_RANGE, "alpha": ALPHA_RANGE} if any_point else {"re": (2e6, 2e6), "alpha": (0, 0)},
        "versions": {package: version(package) for package in ("airfoilgen", "neuralfoil", "aerosandbox", "torch")},
        "settings": described,
        "dataset": lineage,
    }
    if parent:
        return Bundle(parent.generator, card)
    with torch.random.fork_rng():
        torch.manual_seed(settings.train.seed)
        return Bundle(Generator(settings.model).eval(), card)
