"""A stored model: a folder with `model.json` and `weights.safetensors`. Nothing in it is code or a pickle.

A model that was tuned through a calibrated evaluator has that evaluator's two files beside them.
"""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
from pydantic import TypeAdapter, ValidationError

from airfoilgen.aero.calibrated import Calibrated, DamagedEvaluator
from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.aero.neuralfoil import neuralfoil
from airfoilgen.base.atomic import write_atomically
from airfoilgen.base.errors import InputError, check_format
from airfoilgen.config.settings import Architecture
from airfoilgen.models.card import Card
from airfoilgen.models.generator import Generator

MODEL_FORMAT = 2
PACKAGED = Path(__file__).parent / "packaged"
DESCRIPTION, WEIGHTS = "model.json", "weights.safetensors"
_LARGE_MATRIX = 2**15


class DamagedModel(InputError):
    """A model's files are missing, or are not as they were written."""


@dataclass
class Bundle:
    generator: Generator
    card: Card

    def save(self, folder: Path, compact: bool = False) -> None:
        """`compact` rounds the largest matrices of the denoiser and of its reader of briefs to half precision."""
        state = {name: tensor.detach().cpu().contiguous() for name, tensor in self.generator.state_dict().items()}
        for name, tensor in state.items():
            if compact and name.startswith(("denoiser.", "reader.")) and tensor.numel() >= _LARGE_MATRIX:
                state[name] = tensor.half()
        weights, evaluator = safetensors.torch.save(state), self.generator.evaluator
        description = {
            "format_version": MODEL_FORMAT,
            "weights_sha256": hashlib.sha256(weights).hexdigest(),
            "architecture": self.generator.architecture.model_dump(mode="json"),
            "evaluator": evaluator.key,
            "card": self.card,
        }
        if isinstance(evaluator, Calibrated):
            evaluator.save(folder)
        write_atomically(folder / WEIGHTS, weights)
        write_atomically(folder / DESCRIPTION, (json.dumps(description, indent=2) + "\n").encode())

    @classmethod
    def load(cls, folder: Path, name: str | None = None) -> "Bundle":
        """`name` is what an error calls the model, if not by its folder."""
        try:
            text, weights = (folder / DESCRIPTION).read_bytes(), (folder / WEIGHTS).read_bytes()
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            raise DamagedModel(f"{name or folder} is not a model: it needs {DESCRIPTION} and {WEIGHTS}") from None
        name = name or f"the model in {folder}"
        damaged = DamagedModel(f"{name} is damaged; export or download it again, or use another version")
        try:
            description = json.loads(text)
            version = int(description["format_version"])
        except (ValueError, KeyError, TypeError, RecursionError):
            raise damaged from None
        check_format(name, version, MODEL_FORMAT)
        if hashlib.sha256(weights).hexdigest() != description.get("weights_sha256"):
            raise damaged
        evaluator = _evaluator_in(folder, description, damaged)
        # The checksum covers only the weights, so the description is tried against them and against its types.
        try:
            TypeAdapter(Card).validate_python(description["card"])
            generator = Generator(Architecture.model_validate(description["architecture"]), evaluator)
            generator.load_state_dict(safetensors.torch.load(weights))
        except (ValidationError, KeyError, RuntimeError, safetensors.SafetensorError):
            raise damaged from None
        return cls(generator.eval(), description["card"])


def _evaluator_in(folder: Path, description: dict[str, Any], damaged: DamagedModel) -> Surrogate:
    """Format 1 names no evaluator, and was always tuned through stock NeuralFoil."""
    key = str(description.get("evaluator", ""))
    if not key.startswith(Calibrated.name):
        return neuralfoil()
    try:
        evaluator = Calibrated.load(folder)
    except DamagedEvaluator:
        raise damaged from None
    if evaluator.key != key:
        raise damaged
    return evaluator
