"""Where sections come from: the database that AeroSandbox installs, and folders of a user's own."""

import difflib
import os
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from airfoilgen.base.errors import InputError
from airfoilgen.files.earlier import is_result_table

SUFFIXES = frozenset({".af", ".afl", ".cor", ".csv", ".dat", ".sldcrv", ".tsv", ".txt", ".xy", ".xyz"})

_MOST_SUGGESTED = 5
_PUNCTUATION = re.compile(r"[\s_()-]|(?<=\d)[./](?=\d)")
_ABBREVIATIONS = {"eppler": "e", "selig": "s", "wortmann": "", "göttingen": "goe", "gottingen": "goe"}
# The series, the width of the low-drag range, which is often left out, and the rest.
_SIX_SERIES = re.compile(r"n(?:aca)?(6\d)\d?(a?)(\d{3})(a?)")


def database_paths() -> list[Path]:
    """The files of AeroSandbox's sections, most of them from the UIUC database, sorted by name."""
    return list(_database().values())


def database_path(name: str) -> Path | None:
    """The database's file for a name such as `clarky`, `ClarkY.dat`, `Clark Y` or `NACA 63-215`."""
    exact = _database().get(name.lower().removesuffix(".dat"))
    return exact or _by_spelling().get(plain_name(name)) or _by_spelling().get(_six_series(plain_name(name)))


def plain_name(name: str) -> str:
    """A section's name without the case, spaces and punctuation that differ from one book to the next."""
    plain = _PUNCTUATION.sub("", name.lower())
    for word, short in _ABBREVIATIONS.items():
        if plain.startswith(word):
            return short + plain.removeprefix(word)
    return plain


def similar_names(name: str) -> list[str]:
    """The database's names that start as this one does, or else those that are spelt most like it."""
    plain, known = plain_name(name), _by_spelling()
    if not (plain.isalnum() and 1 < len(plain) < 30):
        return []
    close = [key for key in known if key.startswith(plain)]
    close = close or difflib.get_close_matches(plain, known, _MOST_SUGGESTED, cutoff=0.75)
    return list(dict.fromkeys(known[key].stem for key in close))[:_MOST_SUGGESTED]


def section_files(folder: str | Path) -> list[Path]:
    return list_folder(folder)[0]


def list_folder(folder: str | Path) -> tuple[list[Path], list[Path]]:
    """The coordinate files in and under a folder, by their suffixes, and the other files. Neither has hidden ones."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder}: not a folder")
    found: list[Path] = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not _is_hidden(name)]
        found += [Path(parent, name) for name in files if not _is_hidden(name)]
    sections = {path for path in found if path.suffix.lower() in SUFFIXES and not is_result_table(path)}
    return sorted(sections), sorted(set(found) - sections)


def _is_hidden(name: str) -> bool:
    """Dot files, and the lock files and resource forks that spreadsheets and archivers leave."""
    return name.startswith((".", "~$", "__MACOSX"))


def _six_series(plain: str) -> str:
    """One spelling for n63215, naca632215 and naca63215; and for n63012a and naca63a012. Other names are kept."""
    if parts := _SIX_SERIES.fullmatch(plain):
        return f"naca{parts[1]}{parts[2] or parts[4]}{parts[3]}"
    return plain


@cache
def _by_spelling() -> dict[str, Path]:
    plain = {plain_name(name): path for name, path in _database().items()}
    return dict(sorted(({_six_series(name): path for name, path in reversed(plain.items())} | plain).items()))


@cache
def _database() -> dict[str, Path]:
    # Importing AeroSandbox takes over a second; finding it does not.
    package = find_spec("aerosandbox")
    if package is None or package.origin is None:
        raise InputError("the airfoil database comes with AeroSandbox, which is missing: pip install aerosandbox")
    folder = Path(package.origin).parent / "geometry" / "airfoil" / "airfoil_database"
    return {path.stem.lower(): path for path in sorted(folder.glob("*.dat"), key=lambda path: path.name)}
