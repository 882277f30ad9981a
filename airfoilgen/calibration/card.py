"""A calibrated evaluator's card: how it was made, and how far it is from XFoil. It is a plain dict."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, TypedDict

import polars as pl

from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.aero.neuralfoil import LARGEST_SIZE, neuralfoil
from airfoilgen.calibration.errors import Errors, held_out_errors
from airfoilgen.config.settings import Settings, digest
from airfoilgen.dataset.rows import accepted


class SimulatedData(TypedDict):
    digest: str
    sections: int
    # The accepted ones.
    points: int
    # Each shard's path in the store, without a suffix.
    shards: list[str]


class EvaluatorCard(TypedDict):
    # The key of the evaluator that it started from.
    parent: str
    versions: dict[str, str]
    settings: dict[str, Any]
    dataset: SimulatedData
    # On the validation split: its own under "calibrated", then those of "start" and of stock "xxxlarge".
    errors: dict[str, Errors]


def described_settings(settings: Settings, start: Surrogate) -> dict[str, Any]:
    """Those that calibration uses. A card travels, so it names the user's folders without their paths."""
    dataset = settings.dataset
    return {
        "preset": settings.preset,
        "calibrate": {**settings.calibrate.model_dump(mode="json"), "start": start.key},
        "dataset": {"real_stride": dataset.real_stride, "library": dataset.library and dataset.library.name},
    }


def evaluator_card(
    evaluator: Surrogate, start: Surrogate, rows: pl.DataFrame, settings: Settings, shards: Sequence[str]
) -> dict[str, Any]:
    """`rows` are all those of the simulate stage that it was calibrated on, and `shards` says where they are."""
    held_out, points = rows.filter(split="validation"), accepted(rows)
    rivals = {"calibrated": evaluator, "start": start, LARGEST_SIZE: neuralfoil(LARGEST_SIZE)}
    card: EvaluatorCard = {
        "parent": start.key,
        "versions": {package: version(package) for package in ("airfoilgen", "neuralfoil", "aerosandbox", "torch")},
        "settings": described_settings(settings, start),
        "dataset": {
            "digest": digest(shards),
            "sections": points["section"].n_unique(),
            "points": len(points),
            "shards": list(shards),
        },
        "errors": {name: held_out_errors(rival, held_out) for name, rival in rivals.items()},
    }
    return dict(card)
