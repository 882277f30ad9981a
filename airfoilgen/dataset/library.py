"""A user's library as it was when a dataset was planned, which is what the key of its shard stands for."""

import hashlib
import shutil
import stat
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from airfoilgen.files.library import section_files
from airfoilgen.files.reader import SIZE_LIMIT

# Each file's path in the folder, and its fingerprint.
Listing = Sequence[tuple[str, str]]


def _fingerprint(path: Path) -> str:
    """The SHA-256 of the content, or else why there is none. Once such a file can be read, the key changes."""
    try:
        # Opening a pipe would wait for a writer, and a device may never end.
        if not stat.S_ISREG(path.stat().st_mode):
            return "not a regular file"
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        return type(error).__name__


def list_library(folder: Path) -> Listing:
    return [(path.relative_to(folder).as_posix(), _fingerprint(path)) for path in section_files(folder)]


def _copy(path: Path, copy: Path) -> Path:
    """The copy, or the path itself if the reader is sure to refuse what is there."""
    try:
        if path.is_file() and path.stat().st_size <= SIZE_LIMIT:
            return shutil.copyfile(path, copy)
    except (FileNotFoundError, PermissionError):
        pass
    return path


@contextmanager
def snapshot(folder: Path, listing: Listing) -> Iterator[dict[str, Path]]:
    """Where to read each listed file, safe from changes to the folder. An OSError if one has changed already."""
    with tempfile.TemporaryDirectory() as scratch:
        files = {}
        for number, (name, fingerprint) in enumerate(listing):
            files[name] = _copy(folder / name, Path(scratch, f"{number}{Path(name).suffix}"))
            if _fingerprint(files[name]) != fingerprint:
                raise OSError(f"{folder / name} has changed or gone since this run began; run it again")
        yield files
