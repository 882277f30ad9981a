"""The evaluators that users can name. A new one needs a line here and nothing else."""

from collections.abc import Callable

from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.aero.neuralfoil import neuralfoil
from airfoilgen.base.errors import InputError

_NAMED: dict[str, Callable[[], Surrogate]] = {"neuralfoil": neuralfoil}
DEFAULT_EVALUATOR = "neuralfoil"


def choose_evaluator(name: str | Surrogate | None = None) -> Surrogate:
    """The evaluator of that name, or the default one."""
    if isinstance(name, Surrogate):
        return name
    name = name or DEFAULT_EVALUATOR
    if name not in _NAMED:
        raise InputError(f"evaluator is {name!r}; choose {' or '.join(_NAMED)}")
    return _NAMED[name]()
