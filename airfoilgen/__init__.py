"""AirfoilGen: aerodynamic requirements in, valid airfoils out.

Nothing heavy is imported until it is used, so that the command line answers at once.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from airfoilgen.errors import InputError, NotMetWarning

if TYPE_CHECKING:
    from airfoilgen.model import Model

__all__ = ["InputError", "NotMetWarning", "load"]


def load(source: str | Path | None = None, *, workspace: str | Path | None = None, device: str = "auto") -> "Model":
    """The packaged model, the one in a folder, or one in the registry, such as "models:/airfoilgen@champion".

    The registry is the one that MLFLOW_TRACKING_URI names, or else that of `workspace`.
    """
    from airfoilgen.hardware import choose_device
    from airfoilgen.model import Model
    from airfoilgen.models.bundle import PACKAGED, Bundle

    if isinstance(source, str) and source.startswith("models:"):
        from airfoilgen.storage.registry import Registry
        from airfoilgen.storage.workspace import Workspace

        bundle = Registry.existing(Workspace.at(workspace)).pull(source)
    else:
        bundle = Bundle.load(PACKAGED if source is None else Path(source).expanduser())
    bundle.generator.to(choose_device(device))
    return Model(bundle)
