"""`load_evaluator`: an evaluator by its name, or from a folder or the registry."""

from pathlib import Path
from typing import cast, get_args

from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.aero.evaluators import choose_evaluator
from airfoilgen.aero.neuralfoil import NetworkEvaluator, neuralfoil
from airfoilgen.config.settings import ModelSize
lazy from airfoilgen.storage.registry import Registry
lazy from airfoilgen.storage.workspace import Workspace


def load_evaluator(source: str | Path | Surrogate | None = None, *, workspace: str | Path | None = None) -> Surrogate:
    """The one named "calibrated" or "neuralfoil", a folder's, or one such as "models:/airfoilgen-evaluator@champion".

    The registry is the one that MLFLOW_TRACKING_URI names, or else that of `workspace`.
    """
    if isinstance(source, str) and source.startswith("models:"):
        return Registry.existing(Workspace.at(workspace)).pull_evaluator(source)
    return choose_evaluator(source)


def load_start(source: str, workspace: Path) -> NetworkEvaluator:
    """The network that the setting `calibrate.start` names: any evaluator, or a size of stock NeuralFoil."""
    if source in get_args(ModelSize):
        return neuralfoil(cast(ModelSize, source))
    return cast(NetworkEvaluator, load_evaluator(source, workspace=workspace))
