"""AirfoilGen: aerodynamic requirements in, valid airfoils out.

Nothing heavy is imported until it is used, so that the command line answers at once.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airfoilgen.base.errors import InputError, NotMetWarning

if TYPE_CHECKING:
    from airfoilgen.api.analysis import analyze
    from airfoilgen.api.comparing import compare
    from airfoilgen.api.fitting import fit
    from airfoilgen.api.model import Model
    from airfoilgen.api.polar_files import save_polars

__all__ = ["InputError", "NotMetWarning", "analyze", "compare", "fit", "load", "save_polars"]
_LAZY = {
    "analyze": "airfoilgen.api.analysis",
    "compare": "airfoilgen.api.comparing",
    "fit": "airfoilgen.api.fitting",
    "save_polars": "airfoilgen.api.polar_files",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'airfoilgen' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)


def load(source: str | Path | None = None, *, workspace: str | Path | None = None, device: str = "auto") -> "Model":
    """The packaged model, the one in a folder, or one in the registry, such as "models:/airfoilgen@champion".

    The registry is the one that MLFLOW_TRACKING_URI names, or else that of `workspace`.
    """
    from airfoilgen.api.model import Model
    from airfoilgen.base.hardware import choose_device
    from airfoilgen.models.bundle import PACKAGED, Bundle

    if isinstance(source, str) and source.startswith("models:"):
        from airfoilgen.storage.registry import Registry
        from airfoilgen.storage.workspace import Workspace

        bundle = Registry.existing(Workspace.at(workspace)).pull(source)
    else:
        bundle = Bundle.load(PACKAGED if source in (None, "packaged") else Path(str(source)).expanduser())
    bundle.generator.to(choose_device(device))
    return Model(bundle)
