"""Writing a result into a user's folder without losing anything that is there."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from airfoilgen.base.errors import InputError
from airfoilgen.files.writers import FORMATS, render


def check_formats(formats: Sequence[str], chord: float) -> None:
    """Raise now what writing would raise after the work is done."""
    for format in ("selig", *formats):
        render("selig" if format in FORMATS else format, "", np.zeros((1, 2)), chord)


def section_files_text(
    stems: Sequence[str], names: Sequence[str], outlines: np.ndarray, formats: Sequence[str], chord: float
) -> dict[str, str]:
    """Each outline as Selig and in the further formats. Lednicer shares Selig's suffix, so it gets its own folder."""
    check_formats(formats, chord)
    return {
        f"{'lednicer/' * (format == 'lednicer')}{stem}{FORMATS[format].suffix}": render(format, name, points, chord)
        for format in dict.fromkeys(("selig", *formats))
        for stem, name, points in zip(stems, names, outlines, strict=True)
    }


def check_free(folder: Path, paths: Iterable[str], overwrite: bool, earlier: str = "") -> list[Path]:
    """The files in the way: those at `paths`, and those whose path matches `earlier`. Refused unless `overwrite`."""
    blocker = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not blocker.is_dir():
        raise InputError(f"{blocker} is a file, not a folder")
    found = {place for path in paths if (place := folder / path).exists() or place.is_symlink()}
    for inner in ("", "lednicer/", "missed/", "missed/lednicer/") if earlier else ():
        found |= {place for place in (folder / inner).glob("*") if re.fullmatch(earlier, inner + place.name)}
    if found and not overwrite:
        raise InputError(f"{min(found)} exists; choose another folder, or pass --force (overwrite=True) to replace it")
    return sorted(found)


def write_files(folder: Path, files: Mapping[str, str | bytes], overwrite: bool, earlier: str = "") -> Path:
    in_the_way = check_free(folder, files, overwrite, earlier)
    for parent in {(folder / path).parent for path in files}:
        parent.mkdir(parents=True, exist_ok=True)
    for place in in_the_way:
        place.unlink()
    for path, content in files.items():
        (folder / path).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
