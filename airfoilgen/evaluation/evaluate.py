"""All of a model's scores."""

from collections.abc import Sequence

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
from airfoilgen.models.card import Scores
from airfoilgen.models.generator import Generator
from airfoilgen.training.data import Shapes, TrainingData

_TARGETS_PER_SAMPLE = 8


def _sections_of(sampled: pl.DataFrame, split: str) -> Tensor:
    return as_tensor(accepted(sampled).filter(split=split)["ordinates"], 2, STATION_COUNT)


def real_sections(split: str) -> Tensor:
    """The database's sections in a split. It is the same in every dataset, so held-out ones are new to every model."""
    return _sections_of(sample_real(0, 1), split)


def validation_sections(libraries: Sequence[pl.DataFrame]) -> Tensor:
    """Those of the database, and of these rows of the sample stage."""
    return torch.cat([real_sections("validation"), *(_sections_of(rows, "validation") for rows in libraries)])


@torch.no_grad()
def evaluate(
    generator: Generator, per_class: int, sections: Tensor, held_out: Shapes | None = None, seed: int = 0
) -> tuple[Scores, GridSamples]:
    """Scores on the benchmark grid, on exact targets taken from `sections`, and on a dataset's held-out shapes."""
    grid = sample_grid(generator, per_class, seed)
    scores: Scores = {"samples_per_class": per_class, **grid.scores(), "class_accuracy": grid.accuracy.tolist()}
    if generator.architecture.diffusion.condition == "ranges":
        targets = exact_targets(
            sections.to(generator.device), generator.evaluator, _TARGETS_PER_SAMPLE * per_class, seed
        )
        scores = {**scores, **exact_errors(generator, targets, seed)}
    if held_out:
        scores = {**scores, **class_spread(grid, held_out)}
        if isinstance(generator.codec, Autoencoder):
            scores = {**scores, **reconstruction(generator, held_out)}
    return scores, grid


def evaluate_on_split(
    generator: Generator, per_class: int, split: str, data: TrainingData | None
) -> tuple[Scores, GridSamples]:
    """The same on one split of the database and, if there is one, of a dataset."""
    scores, grid = evaluate(generator, per_class, real_sections(split), data.split(split) if data else None)
    return {"split": split, **scores}, grid
