"""The copy of this package that a pyfunc model carries, since the package is on no index."""

import shutil
import sys
from importlib.resources import files
from pathlib import Path

# A checkout keeps these beside the package, and an installation inside it.
_WORKFLOW_FOLDERS = ("flows", "storage", "tasks")


def copy_package(folder: Path) -> Path:
    """Copy the package as it is laid out when installed.

    It goes whole, with the packaged model: once MLflow has loaded it, it is what `import airfoilgen` finds.
    """
    caches = shutil.ignore_patterns("__pycache__")
    copy = Path(shutil.copytree(str(files("airfoilgen")), folder / "airfoilgen", ignore=caches))
    for name in _WORKFLOW_FOLDERS:
        shutil.copytree(Path(__file__).parents[1] / name, copy / name, ignore=caches, dirs_exist_ok=True)
    return copy


def withdraw_if_unused(code: Path) -> None:
    """Take a model's code off the import path, where MLflow put it first, if another copy was already imported.

    Python passes that path on to the processes that it spawns, which would then run the model's older code.
    """
    if not Path(__file__).is_relative_to(code) and str(code) in sys.path:
        sys.path.remove(str(code))
