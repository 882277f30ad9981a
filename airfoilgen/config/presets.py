"""The table of recipes and presets, and how a user's file and overrides are laid over it."""

import os
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Any, get_args

from airfoilgen.base.errors import InputError
from airfoilgen.base.validation import read_toml
from airfoilgen.config.settings import ModelSize, Settings

Layer = dict[str, Any]

# These win over a folder of the same name.
_EVALUATOR_NAMES = ("calibrated", "neuralfoil", *get_args(ModelSize))

_RECIPES: dict[str, Layer] = {
    "fast": {
        "dataset": {"real_stride": 1},
        "model.autoencoder": {"kind": "mlp", "latent_size": 20, "width": 128, "depth": 2},
        "model.diffusion": {"network": "mlp", "condition": "ranges", "width": 256, "depth": 4},
        "model.diffusion.briefs": True,
        "model.diffusion.schedule": "geometric",
        "model.diffusion.predicts": "residual",
        "model.diffusion.sampler": "deterministic",
        "model.diffusion.steps": 2,
        "model.diffusion.guidance": 0.0,
        "train.autoencoder": {"batch": 512, "rate": 2e-3, "bf16": False, "optimiser": "adamw"},
        "train.denoiser": {"batch": 1024, "rate": 3e-3},
        "train.tuning": {"batch": 512, "rate": 2e-3},
    },
    "paper": {
        "dataset": {"real_stride": 0, "border": 1},
        "model.autoencoder": {"kind": "transformer", "latent_size": 16, "width": 64, "depth": 2, "stride": 4},
        "model.diffusion": {"network": "unet", "condition": "classes", "width": 32, "depth": 1},
        "model.diffusion.schedule": "linear",
        "model.diffusion.predicts": "noise",
        "model.diffusion.sampler": "ancestral",
        "model.diffusion.steps": 1000,
        "model.diffusion.guidance": 3.0,
        "model.diffusion.latent_scale": 5.0,
        "train.quantiser": {"batch": 32, "rate": 2e-3, "optimiser": "adam", "bf16": False},
        "train.autoencoder": {"batch": 128, "rate": 2e-3},
        "train.denoiser": {"batch": 512, "rate": 3e-3},
    },
}

_DATASET: Layer = {"shards": 10, "base_per_shard": 2_800, "augmented_per_shard": 18_500}
_SMOKE: Layer = {
    "dataset": {"shards": 2, "base_per_shard": 128, "augmented_per_shard": 512},
    "model.autoencoder": {"width": 32, "depth": 1, "codebook_size": 32, "meta_bins": 16},
    "model.diffusion": {"width": 32, "depth": 1},
    "train.autoencoder": {"steps": 40, "batch": 64},
    "train.denoiser": {"steps": 60, "batch": 128},
    "train.samples_per_class": 8,
    "reproduce": {
        "samples_per_class": 4,
        "baseline_samples_per_class": 4,
        "trial_samples_per_class": 2,
        "unconditional": 64,
    },
}

_PRESETS: dict[tuple[str, str], list[Layer]] = {
    ("fast", "smoke"): [_SMOKE, {"dataset.real_stride": 20, "train.tuning": {"steps": 10, "batch": 64, "briefs": 4}}],
    ("fast", "quick"): [
        {"dataset": _DATASET, "model.diffusion.width": 192, "train.tuning": {"briefs": 24, "brief_weight": 50}},
        {"train.autoencoder.steps": 2_500, "train.denoiser.steps": 2_000, "train.tuning.steps": 3_000},
        {"train.tuning.teacher_steps": 5},
    ],
    ("fast", "full"): [
        {"dataset": _DATASET, "train.samples_per_class": 1024, "train.tuning.rate": 1.5e-3},
        {"train.autoencoder.steps": 6_000, "train.denoiser.steps": 8_000, "train.tuning.steps": 12_000},
    ],
    ("paper", "smoke"): [_SMOKE, {"train.quantiser.steps": 10, "model.diffusion": {"width": 16, "steps": 20}}],
    ("paper", "quick"): [
        {
            "dataset": _DATASET,
            "model.diffusion": {"margin": 0.2, "guidance_below": 2.0, "jolt": 0.02, "level_power": 2},
            "train.samples_per_class": 64,
        },
        {"train.quantiser.steps": 500, "train.autoencoder.steps": 5_000, "train.denoiser.steps": 12_000},
        {"reproduce": {"ablation_share": 0.25, "trial_share": 0.08, "half_class_share": 0.25}},
        {"reproduce": {"samples_per_class": 512, "baseline_samples_per_class": 128, "unconditional": 2048}},
    ],
    # The paper's optimisers, rates, batch sizes and epochs (section 4.1). It gives no layer sizes.
    ("paper", "full"): [
        {
            "dataset": _DATASET,
            "model.autoencoder": {"latent_size": 32, "width": 256, "depth": 4, "stride": 1},
            "model.autoencoder.codebook_size": 4096,
            "model.autoencoder.meta_bins": 256,
            "model.diffusion": {"width": 128, "depth": 2, "margin": 0.0},
            "train.quantiser": {"optimiser": "adam", "rate": 1e-4, "batch": 1024, "epochs": 200},
            "train.autoencoder": {"optimiser": "adamw", "rate": 3e-5, "batch": 128, "epochs": 1500},
            "train.denoiser": {"optimiser": "adamw", "rate": 8e-4, "batch": 1024, "epochs": 2000},
            "train.samples_per_class": 1024,
        }
    ],
}

_CALIBRATIONS: dict[str, Layer] = {
    "smoke": {
        "start": "xxsmall",
        "rounds": 2,
        "first_shards": 2,
        "shards": 1,
        "simulation": {"briefs": 1, "variations": 2, "named": 12, "samples": 2, "wide": 2},
        "training": {"steps": 40, "batch": 64, "rate": 1e-4},
    },
    # A network that is already calibrated needs only a nudge.
    "quick": {
        "start": "calibrated",
        "rounds": 2,
        "first_shards": 8,
        "shards": 4,
        "training": {"steps": 3_000, "rate": 1e-4},
    },
    "full": {"start": "xxlarge", "rounds": 4, "first_shards": 32, "shards": 16, "training.steps": 24_000},
}


def overlay(base: Layer, layer: Layer) -> Layer:
    """`base` with the layer's values laid over it. A dotted key reaches into nested tables."""
    merged = dict(base)
    for dotted, value in layer.items():
        key, _, rest = dotted.partition(".")
        value = {rest: value} if rest else value
        below = merged.get(key)
        merged[key] = overlay(below if isinstance(below, dict) else {}, value) if isinstance(value, dict) else value
    return merged


def _parse_override(text: str) -> Layer:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not key or not equals:
        raise InputError(f"--set takes KEY=VALUE, such as dataset.shards=20, not {text!r}")
    return {key: None if value.lower() in ("", "none") else value}


def evaluator_folders(layer: Layer, base: Path) -> Layer:
    """Those of the layer's evaluators that are folders, as absolute paths. Relative ones are taken from `base`."""
    sources = {"evaluator": layer.get("evaluator")}
    if isinstance(calibrate := layer.get("calibrate"), dict):
        sources["calibrate.start"] = calibrate.get("start")
    folders = Layer()
    for key, source in sources.items():
        if isinstance(source, str) and source and source not in _EVALUATOR_NAMES:
            folder = base / os.path.expanduser(source)  # noqa: PTH111  # Path's can raise
            if os.path.isdir(folder):  # noqa: PTH112
                folders[key] = str(folder.resolve())
    return folders


def chosen_settings(preset: str | None, recipe: str | None, config: Path | None, overrides: Sequence[str]) -> Layer:
    """Only what the user has set: the file, then the recipe and preset, then `KEY=VALUE` overrides."""
    from_file = overlay({}, read_toml(config)) if config else {}
    if config and isinstance(dataset := from_file.get("dataset"), dict) and isinstance(dataset.get("library"), str):
        dataset["library"] = config.parent / Path(dataset["library"]).expanduser()
    if config:
        from_file = overlay(from_file, evaluator_folders(from_file, config.parent))
    named = {key: value for key, value in (("preset", preset), ("recipe", recipe)) if value is not None}
    chosen = reduce(overlay, [from_file, named, *map(_parse_override, overrides)], Layer())
    if isinstance(train := chosen.get("train"), dict):
        for stage in train.values():
            # Epochs replace steps, but a preset's epochs must not replace the user's steps.
            if isinstance(stage, dict) and "steps" in stage:
                stage.setdefault("epochs", None)
    return chosen


def resolve_settings(
    preset: str | None = None, recipe: str | None = None, config: Path | None = None, overrides: Sequence[str] = ()
) -> Settings:
    """Recipe, then preset, then the file, then `KEY=VALUE` overrides. Later layers win."""
    return settings_from(chosen_settings(preset, recipe, config, overrides))


def settings_from(chosen: Layer, inherited: Layer | None = None) -> Settings:
    """Recipe, then preset, then what is inherited from a model, then what the user has chosen."""
    user = reduce(overlay, [inherited or {}, chosen], {"recipe": "fast", "preset": "quick"})
    for key, known in (("recipe", list(_RECIPES)), ("preset", ["smoke", "quick", "full"])):
        if user[key] not in known:
            raise InputError(f"{key} is {user[key]!r}; choose {', '.join(known)}")
    recipe, preset = user["recipe"], user["preset"]
    layers = [_RECIPES[recipe], *_PRESETS[recipe, preset], {"calibrate": _CALIBRATIONS[preset]}, user]
    settings = Settings.parse(reduce(overlay, layers, Layer()), "settings")
    if (library := settings.dataset.library) is None:
        return settings
    if not library.expanduser().is_dir():
        raise InputError(f"settings: dataset.library: {library} is not a folder")
    return adjust(settings, {"dataset.library": library.expanduser().resolve()})


def adjust(settings: Settings, layer: Layer) -> Settings:
    return Settings.parse(overlay(settings.model_dump(), layer), "settings")


def shortened(settings: Settings, stages: Sequence[str], share: float) -> Settings:
    """The same settings with a share of these stages' steps or epochs."""
    layer = Layer()
    for stage in stages:
        for unit in ("steps", "epochs"):
            if count := getattr(getattr(settings.train, stage), unit):
                layer[f"train.{stage}.{unit}"] = max(1, round(count * share))
    return adjust(settings, layer)
