"""From the rows of the simulate stage to a calibrated evaluator."""

import polars as pl
import torch

from airfoilgen.aero.calibrated import Calibrated, starting_weights
from airfoilgen.aero.neuralfoil import NetworkEvaluator
from airfoilgen.base.errors import InputError
from airfoilgen.calibration.examples import Examples, simulated
from airfoilgen.calibration.fitting import fine_tune, with_true_uncertainty
from airfoilgen.config.settings import CalibrationSettings
from airfoilgen.dataset.rows import accepted
from airfoilgen.training.loop import Checkpoints

# Raise it with any change of code that changes the weights.
TRAINING_VERSION = 1


def share_of_steps(settings: CalibrationSettings, round_number: int) -> float:
    """An interim evaluator only has to lead the next round's searches to its faults."""
    return 1.0 if round_number == settings.rounds - 1 else settings.interim_share


def _examples(rows: pl.DataFrame, split: str) -> Examples:
    own = rows.filter(split=split)
    if accepted(own).is_empty():
        raise InputError(f"XFoil solved no point in the {split} split; raise calibrate.first_shards")
    return simulated(own)


def train_evaluator(
    start: NetworkEvaluator,
    rows: pl.DataFrame,
    settings: CalibrationSettings,
    share: float,
    checkpoints: Checkpoints,
    device: torch.device,
) -> Calibrated:
    """Fine-tune `start` on the train split for a share of the steps. The validation split sets its uncertainty."""
    training, held_out = _examples(rows, "train"), _examples(rows, "validation")
    steps = round(share * settings.training.step_count(len(training.features)))
    optimisation = settings.training.model_copy(update={"steps": steps, "epochs": None})
    training = Examples(*(part.to(device) for part in training))
    if isinstance(start, Calibrated):
        weights = fine_tune(start.weights(), training, optimisation, settings.seed, checkpoints, teacher=start)
    else:
        weights = fine_tune(starting_weights(start.size), training, optimisation, settings.seed, checkpoints)
    return with_true_uncertainty(start.size, weights, held_out)
