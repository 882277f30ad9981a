"""Writing into a user's folder without losing anything that is there."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from airfoilgen.base.atomic import replace_together
from airfoilgen.base.errors import InputError


def check_free(
    folder: Path,
    paths: Iterable[str],
    overwrite: bool,
    *,
    earlier: Collection[Path] | None = None,
    inputs: Iterable[Path] = (),
) -> list[Path]:
    """The files that writing to `paths` in `folder` would replace. Refused unless `overwrite`.

    `earlier` is the result that the folder holds: all of it goes, and nothing else may. Without it, the user named
    the `paths` themselves. The `inputs` are never replaced.
    """
    blocker = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not blocker.is_dir():
        raise InputError(f"{blocker} is a file, not a folder")
    taken = {folder / path for path in paths if os.path.lexists(folder / path)}
    in_the_way = sorted(taken.union(earlier or ()))
    if not in_the_way:
        return []
    read = {_identity(path) for path in inputs if os.path.exists(path)}  # noqa: PTH110  # Path's can raise
    replaceable = taken if earlier is None else set(earlier)
    for place in in_the_way:
        if place.exists() and _identity(place) in read:
            raise InputError(f"{place} is an input, and would be replaced; write to another place")
        if place.is_dir() or place not in replaceable:
            raise InputError(f"{place} is in the way, and is no part of an earlier result; move it, or write elsewhere")
    if not overwrite:
        raise InputError(
            f"{in_the_way[0]} exists; choose another folder, or pass --force (overwrite=True) to replace it"
        )
    return in_the_way


def write_files(
    folder: Path,
    files: Mapping[str, str | bytes],
    overwrite: bool,
    *,
    earlier: Collection[Path] | None = None,
    inputs: Iterable[Path] = (),
) -> Path:
    """Write all the `files`, by their paths in `folder`, or none. The other arguments are those of `check_free`."""
    replace_together(folder, check_free(folder, files, overwrite, earlier=earlier, inputs=inputs), files)
    return folder


def _identity(path: Path) -> tuple[int, int]:
    """The same for every name of a file: through links, and in any case of letters."""
    status = path.stat()
    return status.st_dev, status.st_ino
