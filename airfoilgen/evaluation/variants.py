"""The models that the paper's own is set against: its ablations, and a baseline with no autoencoder."""

from collections.abc import Sequence
from typing import TypedDict

from airfoilgen.config.presets import Layer, adjust, shortened
from airfoilgen.config.settings import Settings
from airfoilgen.evaluation.scores import sample_grid
from airfoilgen.models.generator import Generator

_ABLATIONS: dict[str, Layer] = {
    "whole": {},
    "without the quantiser": {"model.autoencoder.quantiser": False},
    "without the auxiliary loss": {"model.autoencoder.auxiliary_weight": 0},
}
# The same denoiser on the ordinates of 32 stations a side. Its tuning may give it the coordinates that ours has.
_BASELINE: Layer = {"model.autoencoder": {"kind": "none", "latent_size": 64}}
_BASELINE_COORDINATES: dict[str, Layer] = {
    "ordinates, spread 1": {"model.diffusion": {"latent_power": None, "latent_scale": 1}},
    "ordinates, spread 5": {"model.diffusion": {"latent_power": None, "latent_scale": 5}},
    "principal components": {},
}
_GUIDANCES = (1.0, 3.0)
# Other noise than the tables use.
_TRIAL_SEED = 1


class Trial(TypedDict):
    coordinates: str
    guidance: float
    accuracy: float


def ablations(settings: Settings) -> dict[str, Settings]:
    """Table 1's autoencoders, each with the same steps."""
    short = shortened(settings, ["autoencoder"], settings.reproduce.ablation_share)
    return {name: adjust(short, layer) for name, layer in _ABLATIONS.items()}


def baseline(settings: Settings, coordinates: str) -> Settings:
    return adjust(adjust(settings, _BASELINE), _BASELINE_COORDINATES[coordinates])


def baseline_trials(settings: Settings) -> dict[str, Settings]:
    """A short run of the baseline in each choice of coordinates."""
    short = shortened(settings, ["denoiser"], settings.reproduce.trial_share)
    return {coordinates: baseline(short, coordinates) for coordinates in _BASELINE_COORDINATES}


def accuracy_by_guidance(generator: Generator, per_class: int) -> dict[float, float]:
    return {omega: sample_grid(generator, per_class, _TRIAL_SEED, omega).accuracy.mean().item() for omega in _GUIDANCES}


def best_trial(trials: Sequence[Trial]) -> Trial:
    return max(trials, key=lambda trial: trial["accuracy"])
