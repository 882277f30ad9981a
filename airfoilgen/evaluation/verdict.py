"""A model's whole report, and whether one model may replace another."""

from typing import Any

import polars as pl
import torch
from torch import Tensor

from airfoilgen.dataset.rows import accepted, as_tensor
from airfoilgen.dataset.sample import sample_real
from airfoilgen.evaluation.scores import (
    GridSamples,
    class_spread,
    exact_errors,
    exact_targets,
    reconstruction,
    sample_grid,
)
from airfoilgen.geometry.stations import STATION_COUNT
from airfoilgen.models.autoencoder import Autoencoder
from airfoilgen.models.generator import Generator
from airfoilgen.training.data import Shapes

_TARGETS_PER_SAMPLE = 8
LEAST_VALID = 0.99
# One score may fall by this much if the others gain as much.
_TRADE = 0.01
_COMPARED = ("class_accuracy_mean", "exact_near")


def sections_of(sampled: pl.DataFrame, *splits: str) -> Tensor:
    return as_tensor(accepted(sampled).filter(pl.col("split").is_in(splits))["ordinates"], 2, STATION_COUNT)


def real_sections(split: str) -> Tensor:
    """The database's sections in a split. It is the same in every dataset, so held-out ones are new to every model."""
    return sections_of(sample_real(0, 1), split)


@torch.no_grad()
def evaluate(
    generator: Generator, per_class: int, sections: Tensor, held_out: Shapes | None = None, seed: int = 0
) -> tuple[dict[str, Any], GridSamples]:
    """Scores on the benchmark grid, on exact targets taken from `sections`, and on a dataset's held-out shapes."""
    grid = sample_grid(generator, per_class, seed)
    scores: dict[str, Any] = {"samples_per_class": per_class, **grid.scores()}
    if generator.architecture.diffusion.condition == "ranges":
        scores |= exact_errors(
            generator, exact_targets(sections.to(generator.device), _TARGETS_PER_SAMPLE * per_class, seed), seed
        )
    if held_out:
        scores |= class_spread(grid, held_out)
        scores |= reconstruction(generator, held_out) if isinstance(generator.codec, Autoencoder) else {}
    return {**scores, "class_accuracy": grid.accuracy.tolist()}, grid


def objections(challenger: dict[str, Any], champion: dict[str, Any]) -> list[str]:
    """Why the challenger may not replace the champion, from their scores on the same requests."""
    found = []
    if challenger["valid"] < min(LEAST_VALID, champion["valid"]):
        found.append(f"{challenger['valid']:.1%} of its samples are valid, against {champion['valid']:.1%}")
    gains = {name: challenger.get(name, 0) - champion.get(name, 0) for name in _COMPARED}
    if sum(gains.values()) < 0 or min(gains.values()) < -_TRADE:
        found += [
            f"its {name} is {challenger.get(name, 0):.4f}, against {champion[name]:.4f}"
            for name in gains
            if gains[name] < 0
        ]
    return found
