"""The evaluators that users can name. A new one needs a line here and nothing else."""

import os
from collections.abc import Callable
from pathlib import Path

from airfoilgen.aero.calibrated import Calibrated, packaged_evaluator
from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.aero.neuralfoil import neuralfoil
from airfoilgen.base.errors import InputError

_NAMED: dict[str, Callable[[], Surrogate]] = {"calibrated": packaged_evaluator, "neuralfoil": neuralfoil}
DEFAULT_EVALUATOR = "calibrated"


def choose_evaluator(name: str | Path | Surrogate | None = None) -> Surrogate:
    """The evaluator of that name, the calibrated one in that folder, or the default one."""
    if isinstance(name, Surrogate):
        return name
    name = name or DEFAULT_EVALUATOR
    if name in _NAMED:
        return _NAMED[str(name)]()
    if os.path.isdir(folder := os.path.expanduser(name)):  # noqa: PTH111, PTH112  # Path's can raise
        return Calibrated.load(Path(folder))
    raise InputError(f"evaluator is {str(name)!r}; choose {', '.join(_NAMED)}, or a calibrated evaluator's folder")
