"""NeuralFoil, calibrated to XFoil. It is stored as differences from the installed package's weights.

Its folder has `evaluator.json` and `evaluator.safetensors`. Nothing in it is code or a pickle.
"""

import hashlib
import json
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from airfoilgen.aero.evaluator import UNCERTAIN
from airfoilgen.aero.kulfan import DETAIL_MODES, fit_details, fit_kulfan
from airfoilgen.aero.network import CONTROL_SIGNS, FIGURE_ROWS, Weights, stock_weights, weights_folder
from airfoilgen.aero.neuralfoil import NetworkEvaluator
from airfoilgen.aero.pressure import LAYER_POINTS, PEAK_STRETCHES, SPEED_STATIONS
from airfoilgen.base.atomic import write_atomically
from airfoilgen.base.errors import InputError, check_format

EVALUATOR_FORMAT = 1
PACKAGED = Path(__file__).parent / "packaged"
DESCRIPTION, DIFFERENCES = "evaluator.json", "evaluator.safetensors"
CREDIT = "NeuralFoil, by Peter Sharpe and R. John Hansman (MIT licence), fine-tuned on Mark Drela's XFoil"
_FIRST_LOG_UNCERTAINTY = -4.0


class DamagedEvaluator(InputError):
    """An evaluator's files are missing, or are not as they were written."""


def starting_weights(size: str) -> dict[str, Tensor]:
    """Stock NeuralFoil, extended by weights that do not yet change its answers."""
    weights = stock_weights(size)
    # Each peak starts as the speed at the nearest station.
    nearest = np.abs(np.mean(PEAK_STRETCHES, 1)[:, None] - SPEED_STATIONS).argmin(1)
    speeds = FIGURE_ROWS + np.concatenate([np.arange(LAYER_POINTS), nearest])
    rows = [*range(FIGURE_ROWS), *speeds, *(speeds + LAYER_POINTS)]
    head, bias = weights["head.weight"][rows], weights["head.bias"][rows]
    width, depth = head.shape[1], len(weights) // 2 - 1
    return weights | {
        "head.weight": torch.cat([head, head.new_zeros(len(UNCERTAIN), width)]),
        "head.bias": torch.cat([bias, bias.new_full([len(UNCERTAIN)], _FIRST_LOG_UNCERTAINTY)]),
        "detail.weight": head.new_zeros(width, 2 * DETAIL_MODES),
        "control.weight": head.new_zeros(depth * width, len(CONTROL_SIGNS)),
        "doubt.weight": head.new_zeros(len(UNCERTAIN), 1),
    }


def _stock_checksum(size: str) -> str:
    return hashlib.sha256((weights_folder() / f"nn-{size}.npz").read_bytes()).hexdigest()


def calibrated_features(ordinates: Tensor) -> Tensor:
    return torch.cat([fit_kulfan(ordinates), fit_details(ordinates)], -1)


class Calibrated(NetworkEvaluator):
    name = "calibrated"
    has_uncertainty = True

    def __init__(self, size: str, differences: bytes, card: dict[str, Any]) -> None:
        """`differences` is a safetensors file. The `card` says how the network was made and what it scored."""
        super().__init__()
        self.size, self.differences, self.card = size, differences, card

    @classmethod
    def of(cls, size: str, weights: Weights) -> "Calibrated":
        start = starting_weights(size)
        differences = {name: (value.detach().cpu() - start[name]).half() for name, value in weights.items()}
        return cls(size, safetensors.torch.save(differences), {})

    @cached_property
    def checksum(self) -> str:
        return hashlib.sha256(self.differences).hexdigest()

    @property
    def key(self) -> str:
        return f"calibrated-{self.checksum[:16]}"

    def weights(self) -> Weights:
        differences = safetensors.torch.load(self.differences)
        return {name: value + differences.get(name, 0) for name, value in starting_weights(self.size).items()}

    def features(self, ordinates: Tensor) -> Tensor:
        return calibrated_features(ordinates)

    def save(self, folder: Path) -> None:
        stock = {"neuralfoil": version("neuralfoil"), "size": self.size, "sha256": _stock_checksum(self.size)}
        description = {
            "format_version": EVALUATOR_FORMAT,
            "credit": CREDIT,
            "differences_from": stock,
            "differences_sha256": self.checksum,
            "card": self.card,
        }
        write_atomically(folder / DIFFERENCES, self.differences)
        write_atomically(folder / DESCRIPTION, (json.dumps(description, indent=2) + "\n").encode())

    @classmethod
    def load(cls, folder: Path) -> "Calibrated":
        try:
            description = json.loads((folder / DESCRIPTION).read_bytes())
            check_format(f"the evaluator in {folder}", description["format_version"], EVALUATOR_FORMAT)
            stock = description["differences_from"]
            loaded = cls(stock["size"], (folder / DIFFERENCES).read_bytes(), description["card"])
            intact = loaded.checksum == description["differences_sha256"]
            has_its_start = stock["sha256"] == _stock_checksum(stock["size"])
        except (FileNotFoundError, NotADirectoryError):
            raise DamagedEvaluator(f"{folder} is not an evaluator: it needs {DESCRIPTION} and {DIFFERENCES}") from None
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
            intact = False
        if not intact:
            raise DamagedEvaluator(f"the evaluator in {folder} is damaged; export or download it again")
        if not has_its_start:
            raise InputError(
                f"the evaluator in {folder} holds differences from other weights than the installed NeuralFoil's; "
                f"run `pip install neuralfoil=={stock.get('neuralfoil')}`"
            )
        return loaded


@cache
def packaged_evaluator() -> Calibrated:
    return Calibrated.load(PACKAGED)
