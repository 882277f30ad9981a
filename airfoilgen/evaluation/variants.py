"""The models that the paper's own is set against: its ablations, diffusion on coordinates, and two GANs.

Each rival is trained with the steps and the batch of the paper model's denoiser, after six trials of a share of them.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple, TypedDict

import torch
from torch import nn

from airfoilgen.aero.neuralfoil import neuralfoil
from airfoilgen.config.presets import Layer, adjust, shortened
from airfoilgen.config.settings import Settings
from airfoilgen.evaluation.populations import nearest
from airfoilgen.evaluation.scores import Sampler, evenly, graded_grid, sample_grid
from airfoilgen.geometry.distance import OUTLINE_POINTS, by_arc_length
from airfoilgen.models.generator import Generator
from airfoilgen.rivals.gans import BezierGan, Cebgan, Gan
from airfoilgen.spec.grid import CLASS_COUNT, OFF_GRID
from airfoilgen.training.data import TrainingData

# Eq. 21 as the paper has it. The recipe measures the tokens in their deviations.
_PAPERS_SCALE: Layer = {"model.autoencoder.token_unit": "chord"}
_ABLATIONS: dict[str, Layer] = {
    "whole": _PAPERS_SCALE,
    "without the quantiser": {**_PAPERS_SCALE, "model.autoencoder.quantiser": False},
    "without the auxiliary loss": {**_PAPERS_SCALE, "model.autoencoder.auxiliary_weight": 0},
}
# The same denoiser on the ordinates of 32 stations a side. Its tuning may give it the coordinates that ours has.
_BASELINE: Layer = {"model.autoencoder": {"kind": "none", "latent_size": 64}}
_BASELINE_COORDINATES: dict[str, Layer] = {
    "ordinates, spread 1": {"model.diffusion": {"latent_power": None, "latent_scale": 1}},
    "ordinates, spread 5": {"model.diffusion": {"latent_power": None, "latent_scale": 5}},
    "principal components": {},
}
BASELINE_CONDITIONS = {"baseline": "classes", "baseline_lift": "lift", "baseline_drag": "drag"}
_GUIDANCES = (1.0, 3.0)
# Other noise than the tables use.
_TRIAL_SEED = 1


class Trial(TypedDict):
    coordinates: str
    guidance: float
    accuracy: float


class Budget(TypedDict):
    weights: int
    steps: int
    batch: int


class GanChoice(NamedTuple):
    """One way to train a GAN."""

    # Takes the value of the GAN's one setting of its own.
    kind: Callable[[float], Gan]
    setting: str
    value: float
    # Of the denoiser's settings.
    optimisation: Layer

    def __str__(self) -> str:
        return f"{self.setting} {self.value:g}, rate {self.optimisation['rate']:g}"

    def settings(self, settings: Settings) -> Settings:
        return adjust(settings, {"train.denoiser": self.optimisation})


GAN_CHOICES = {
    "beziergan": [
        GanChoice(BezierGan, "blur", blur, {"optimiser": "adam", "momentum": 0.5, "rate": rate})
        for blur, rate in product((3e-4, 1e-3, 3e-3), (4e-4, 2e-3))
    ],
    "cebgan": [
        GanChoice(Cebgan, "condition weight", weight, {"rate": rate})
        for weight, rate in product((0.1, 0.3, 1.0), (1e-3, 3e-3))
    ],
}


def ablations(settings: Settings) -> dict[str, Settings]:
    """Table 1's autoencoders, each with the same steps. Another seed shows how large a difference is chance."""
    short = shortened(settings, ["autoencoder"], settings.reproduce.ablation_share)
    reseeded = {**_PAPERS_SCALE, "train.seed": settings.train.seed + 1}
    layers = {**_ABLATIONS, "whole, another seed": reseeded, "whole, tokens in deviations": {}}
    return {name: adjust(short, layer) for name, layer in layers.items()}


def for_trial(settings: Settings) -> Settings:
    return shortened(settings, ["denoiser"], settings.reproduce.trial_share)


def baseline(settings: Settings, coordinates: str, condition: str = "classes") -> Settings:
    layer = {**_BASELINE_COORDINATES[coordinates], "model.diffusion.condition": condition}
    if condition != "classes":
        settings = shortened(settings, ["denoiser"], settings.reproduce.half_class_share)
    return adjust(adjust(settings, _BASELINE), layer)


def baseline_trials(settings: Settings) -> dict[str, Settings]:
    """A short run of the baseline in each choice of coordinates."""
    return {coordinates: baseline(for_trial(settings), coordinates) for coordinates in _BASELINE_COORDINATES}


def accuracy_by_guidance(generator: Generator, per_class: int) -> dict[float, float]:
    return {omega: sample_grid(generator, per_class, _TRIAL_SEED, omega).accuracy.mean().item() for omega in _GUIDANCES}


def best_trial(trials: Sequence[Trial]) -> Trial:
    return max(trials, key=lambda trial: trial["accuracy"])


@torch.no_grad()
def gan_fault(gan: Gan, sampler: Sampler, data: TrainingData, per_class: int) -> float:
    """What a GAN's trials are ranked by: the share of samples that miss their class, if it can be asked for one.

    Otherwise, the mean distance from its samples to the validation shapes and back, which charges for collapse too.
    """
    if gan.is_conditional:
        return 1 - graded_grid(sampler, neuralfoil(), per_class, _TRIAL_SEED).accuracy.mean().item()
    count, known = CLASS_COUNT * per_class, data.split("validation").outline
    samples = by_arc_length(sampler(torch.full([count], OFF_GRID), _TRIAL_SEED), OUTLINE_POINTS)
    return (nearest(samples, known).mean() + nearest(known[evenly(len(known), count)], samples).mean()).item() / 2


def budget(trained: nn.Module, settings: Settings, data: TrainingData) -> Budget:
    """Of a diffusion model's denoiser, or of a GAN."""
    if isinstance(trained, Generator):
        trained = nn.ModuleList([trained.denoiser, trained.embedding])
    optimisation = settings.train.denoiser
    return {
        "weights": sum(weight.numel() for weight in trained.parameters()),
        "steps": optimisation.step_count(data.training_rows),
        "batch": optimisation.batch,
    }
