"""A stored model: a folder with `model.json` and `weights.safetensors`. Nothing in it is code or a pickle."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch

from airfoilgen.base.atomic import write_atomically
from airfoilgen.base.errors import InputError, check_format
from airfoilgen.config.settings import Architecture
from airfoilgen.models.generator import Generator

MODEL_FORMAT = 1
PACKAGED = Path(__file__).parent / "packaged"
DESCRIPTION, WEIGHTS = "model.json", "weights.safetensors"


@dataclass
class Bundle:
    generator: Generator
    # How the model was made and what it scored.
    card: dict[str, Any] = field(default_factory=dict)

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
    def load(cls, folder: Path) -> "Bundle":
        try:
            description, weights = json.loads((folder / DESCRIPTION).read_bytes()), (folder / WEIGHTS).read_bytes()
            check_format(f"the model in {folder}", description["format_version"], MODEL_FORMAT)
            intact = hashlib.sha256(weights).hexdigest() == description["weights_sha256"]
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(f"{folder} is not a model: it needs {DESCRIPTION} and {WEIGHTS}") from None
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
            intact = False
        if not intact:
            raise InputError(f"the model in {folder} is damaged; export or download it again")
        generator = Generator(Architecture.parse(description["architecture"], str(folder / DESCRIPTION)))
        generator.load_state_dict(safetensors.torch.load(weights))
        return cls(generator.eval(), description["card"])
