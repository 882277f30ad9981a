"""AirfoilGen: aerodynamic requirements in, valid airfoils out.

Nothing heavy is imported until it is used, so that the command line answers at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from airfoilgen.base.errors import Cancelled, InputError, NotMetWarning

if TYPE_CHECKING:
    from airfoilgen.api.analysis import analyze
    from airfoilgen.api.blending import blend
    from airfoilgen.api.comparing import compare
    from airfoilgen.api.evaluators import load_evaluator
    from airfoilgen.api.fitting import fit
    from airfoilgen.api.loading import load
    from airfoilgen.api.polar_files import save_polars

__all__ = [
    "Cancelled",
    "InputError",
    "NotMetWarning",
    "analyze",
    "blend",
    "compare",
    "fit",
    "load",
    "load_evaluator",
    "save_polars",
]
_LAZY = {
    "analyze": "airfoilgen.api.analysis",
    "blend": "airfoilgen.api.blending",
    "compare": "airfoilgen.api.comparing",
    "fit": "airfoilgen.api.fitting",
    "load": "airfoilgen.api.loading",
    "load_evaluator": "airfoilgen.api.evaluators",
    "save_polars": "airfoilgen.api.polar_files",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'airfoilgen' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
