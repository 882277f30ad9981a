"""All of a model's scores."""

from collections.abc import Sequence
from functools import cache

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
from airfoilgen.models.card import ReconstructionScores, Scores
from airfoilgen.models.generator import Generator
from airfoilgen.training.data import TrainingData

_TARGETS_PER_SAMPLE = 8


def _sections_of(sampled: pl.DataFrame, split: str) -> Tensor:
    return as_tensor(accepted(sampled).filter(split=split)["ordinates"], 2, STATION_COUNT)


@cache
def real_sections(split: str) -> Tensor:
    """The database's sections in a split. It is the same in every dataset, so held-out ones are new to every model."""
    return _sections_of(sample_real(0, 1), split)


def validation_sections(libraries: Sequence[pl.DataFrame]) -> Tensor:
    """Those of the database, and of these rows of the sample stage."""
    return torch.cat([real_sections("validation"), *(_sections_of(rows, "validation") for rows in libraries)])


@torch.no_grad()
def evaluate(generator: Generator, per_class: int, sections: Tensor, seed: int = 0) -> tuple[Scores, GridSamples]:
    """Scores on the benchmark grid, and on exact targets taken from `sections`."""
    grid = sample_grid(generator, per_class, seed)
    scores: Scores = {"samples_per_class": per_class, **grid.scores(), "class_accuracy": grid.accuracy.tolist()}
    if generator.architecture.diffusion.condition == "ranges":
        targets = exact_targets(
            sections.to(generator.device), generator.evaluator, _TARGETS_PER_SAMPLE * per_class, seed
        )
        scores = {**scores, **exact_errors(generator, targets, seed)}
    return scores, grid


def real_reconstruction(generator: Generator, data: TrainingData, split: str) -> ReconstructionScores:
    """The database has NACA sections too, so it has near-duplicates of training shapes to leave out."""
    sections = real_sections(split)
    return reconstruction(generator, sections[data.is_new(sections, split)].to(generator.device))


def evaluate_on_split(
    generator: Generator, per_class: int, split: str, data: TrainingData | None
) -> tuple[Scores, GridSamples]:
    """The same on one split of the database. With a dataset, spread and reconstruction on that split too."""
    scores, grid = evaluate(generator, per_class, real_sections(split))
    scores["split"] = split
    if data and (held_out := data.held_out(split)):
        scores = {**scores, **class_spread(grid, held_out)}
        if isinstance(generator.codec, Autoencoder):
            scores = {**scores, **reconstruction(generator, held_out.ordinates)}
            scores["real"] = real_reconstruction(generator, data, split)
    return scores, grid
