"""The folder that holds a user's shards, checkpoints and registry."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from airfoilgen.base.errors import InputError


@dataclass(frozen=True)
class Workspace:
    root: Path

    @staticmethod
    def named(folder: str | Path | None) -> Path:
        """The folder as the user or the environment gives it, which may be relative."""
        return Path(folder or os.environ.get("AIRFOILGEN_WORKSPACE") or "workspace").expanduser()

    @classmethod
    def at(cls, folder: str | Path | None = None) -> Workspace:
        root = cls.named(folder).resolve()
        if root.exists() and not root.is_dir():
            raise InputError(f"the workspace {root} is a file, not a folder")
        # The databases are opened by URL, and not every library on the way escapes these.
        if unsafe := set("?#%") & set(str(root)):
            raise InputError(f"the workspace's path {root} has a {min(unsafe)}; choose one without ?, # or %")
        return cls(root)

    @property
    def database(self) -> Path:
        return self.root / "mlflow.db"

    @property
    def artifacts(self) -> Path:
        return self.root / "mlartifacts"

    @property
    def checkpoints(self) -> Path:
        return self.root / "checkpoints"

    @property
    def rounds(self) -> Path:
        """The evaluators that rounds of calibration ended with."""
        return self.root / "rounds"

    @property
    def secret_file(self) -> Path:
        return self.root / "secret"

    def store_location(self, store: str | None) -> str:
        """Where the shards are, given the setting `dataset.store`. A relative folder lies in the workspace."""
        return store if store and "://" in store else str(self.root / Path(store or "data").expanduser())

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Wait for other processes that are at the same job. The system frees the lock of one that dies."""
        (self.root / "locks").mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.root / "locks" / name)
        try:
            lock.acquire(timeout=2)
        except Timeout:
            print(f"Waiting for another run's {name} in {self.root}", file=sys.stderr)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
