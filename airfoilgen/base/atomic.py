"""Writing so that a failure leaves the old files or the new ones, never a part."""

import os
import secrets
import shutil
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def replace_together(folder: Path, old: Iterable[Path], new: Mapping[str, str | bytes]) -> None:
    """Put the `new` files, by their paths in `folder`, in the place of the `old` ones.

    Nothing old is touched until all the new is on the disk, and a move that fails undoes those before it.
    """
    # Not a temporary directory of Python's, whose files would stay private to their owner on Windows.
    staging = folder / f".airfoilgen-{secrets.token_hex(4)}"
    staging.mkdir(parents=True)
    with ExitStack() as undo:
        undo.callback(staging.rmdir)
        moves = [(place, staging / f"old-{number}-{place.name}") for number, place in enumerate(old)]
        for number, (path, content) in enumerate(new.items()):
            staged = staging / f"new-{number}"
            undo.callback(staged.unlink, missing_ok=True)
            staged.write_bytes(content.encode() if isinstance(content, str) else content)
            moves.append((staged, folder / path))
        for parent in {target.parent for _, target in moves}:
            parent.mkdir(parents=True, exist_ok=True)
        for source, target in moves:
            source.replace(target)
            undo.callback(target.replace, source)
        undo.pop_all()
    shutil.rmtree(staging)
