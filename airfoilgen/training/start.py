"""The bundle that training starts from, with the card that says how it is made."""

from importlib.metadata import version
from typing import Any

import torch

from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.aero.evaluators import choose_evaluator
from airfoilgen.aero.neuralfoil import neuralfoil
from airfoilgen.config.settings import Settings, digest
from airfoilgen.models.bundle import Bundle
from airfoilgen.models.card import Card, Lineage
from airfoilgen.models.generator import Generator
from airfoilgen.spec.requests import ALPHA_RANGE, RE_RANGE

# Settings that decide where and how fast a model is trained, but not its weights.
_INCIDENTAL: dict[str, Any] = {
    "workers": True,
    "dask": True,
    "schedule": True,
    "reproduce": True,
    "calibrate": True,
    # The card has its key instead, which is no path.
    "evaluator": True,
    "dataset": {"store"},
    "train": {"checkpoint_seconds", "device"},
}


def _usual_evaluator(settings: Settings, parent: Bundle | None) -> Surrogate:
    if parent:
        return parent.generator.evaluator
    return neuralfoil() if settings.recipe == "paper" else choose_evaluator()


def starting_bundle(
    settings: Settings, lineage: Lineage, parent: Bundle | None, origin: str, chosen: Surrogate | None = None
) -> Bundle:
    """`chosen` is the evaluator that the settings name, if they name one."""
    evaluator = chosen or _usual_evaluator(settings, parent)
    described = settings.model_dump(mode="json", exclude=_INCIDENTAL)
    # A card travels with its model, so it names the user's folder without its path.
    described["dataset"]["library"] = settings.dataset.library and settings.dataset.library.name
    described["train"]["tuning"]["teacher"] = settings.train.tuning.teacher and settings.train.tuning.teacher.name
    parent_key = parent.card["training_key"] if parent else None
    any_point = settings.model.diffusion.condition == "ranges"
    training = settings.train.model_dump(mode="json", exclude=_INCIDENTAL["train"])
    card: Card = {
        "origin": origin,
        "parent": parent_key,
        "training_key": digest(settings.model, training, lineage["digest"], parent_key, evaluator.key),
        "evaluator": evaluator.key,
        "range": {"re": RE_RANGE, "alpha": ALPHA_RANGE} if any_point else {"re": (2e6, 2e6), "alpha": (0, 0)},
        "versions": {package: version(package) for package in ("airfoilgen", "neuralfoil", "aerosandbox", "torch")},
        "settings": described,
        "dataset": lineage,
    }
    with torch.random.fork_rng():
        torch.manual_seed(settings.train.seed)
        generator = Generator(settings.model, evaluator)
    if parent:
        # It differs from the parent only in what the weights do not fix, and in whether it reads briefs.
        generator.load_state_dict(parent.generator.state_dict(), strict=False)
    return Bundle(generator.eval(), card)
