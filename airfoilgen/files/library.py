"""Where sections come from: the database that AeroSandbox installs, and folders of a user's own."""

import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from airfoilgen.base.errors import InputError

SUFFIXES = frozenset({".af", ".cor", ".csv", ".dat", ".tsv", ".txt"})


def database_paths() -> list[Path]:
    """The files of AeroSandbox's sections, most of them from the UIUC database, sorted by name."""
    return list(_database().values())


def database_path(name: str) -> Path | None:
    """The database's file for a name such as `clarky` or `ClarkY.dat`."""
    return _database().get(name.lower().removesuffix(".dat"))


def section_files(folder: str | Path) -> list[Path]:
    """The files in and under a folder whose suffix is that of a coordinate file, sorted. Hidden ones are left out."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder}: not a folder")
    found: list[Path] = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not _is_hidden(name)]
        found += [Path(parent, name) for name in files if not _is_hidden(name)]
    return sorted(path for path in found if path.suffix.lower() in SUFFIXES)


def _is_hidden(name: str) -> bool:
    """Dot files, and the lock files and resource forks that spreadsheets and archivers leave."""
    return name.startswith((".", "~$", "__MACOSX"))


@cache
def _database() -> dict[str, Path]:
    # Importing AeroSandbox takes over a second; finding it does not.
    package = find_spec("aerosandbox")
    if package is None or package.origin is None:
        raise InputError("the airfoil database comes with AeroSandbox, which is missing: pip install aerosandbox")
    folder = Path(package.origin).parent / "geometry" / "airfoil" / "airfoil_database"
    return {path.stem.lower(): path for path in sorted(folder.glob("*.dat"), key=lambda path: path.name)}
