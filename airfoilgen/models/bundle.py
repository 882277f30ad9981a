"""A stored model: a folder with `model.json` and `weights.safetensors`. Nothing in it is code or a pickle."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
from pydantic import TypeAdapter, ValidationError

from airfoilgen.base.atomic import write_atomically
from airfoilgen.base.errors import InputError, check_format
from airfoilgen.config.settings import Architecture
from airfoilgen.models.card import Card
from airfoilgen.models.generator import Generator

MODEL_FORMAT = 1
PACKAGED = Path(__file__).parent / "packaged"
DESCRIPTION, WEIGHTS = "model.json", "weights.safetensors"


class DamagedModel(InputError):
    """A model's files are missing, or are not as they were written."""


@dataclass
class Bundle:
    generator: Generator
    card: Card

    def save(self, folder: Path) -> None:
        state = {name: tensor.detach().cpu().contiguous() for name, tensor in self.generator.state_dict().items()}
        weights = safetensors.torch.save(state)
        description = {
            "format_version": MODEL_FORMAT,
            "weights_sha256": hashlib.sha256(weights).hexdigest(),
            "architecture": self.generator.architecture.model_dump(mode="json"),
            "card": self.card,
        }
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
        # The checksum covers only the weights, so the description is tried against them and against its types.
        try:
            TypeAdapter(Card).validate_python(description["card"])
            generator = Generator(Architecture.model_validate(description["architecture"]))
            generator.load_state_dict(safetensors.torch.load(weights))
        except (ValidationError, KeyError, RuntimeError, safetensors.SafetensorError):
            raise damaged from None
        return cls(generator.eval(), description["card"])
