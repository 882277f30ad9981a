"""Which runs still have a process. One that is killed cannot say so itself, but the system frees its lock."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from airfoilgen.storage.workspace import Workspace


class Liveness:
    """A marker and a lock for each run that this workspace began in `tool`, and that is not known to have ended."""

    def __init__(self, workspace: Workspace, tool: str) -> None:
        self.folder = workspace.root / "locks" / f"{tool} runs"

    def _marker(self, run_id: str) -> Path:
        return self.folder / f"{run_id}.begun"

    def _lock(self, run_id: str) -> Path:
        return self.folder / f"{run_id}.lock"

    @contextmanager
    def alive(self, run_id: str) -> Iterator[None]:
        """Hold the run's lock. After an error the marker stays, since the run's end may not have been recorded."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._lock(run_id)):
            self._marker(run_id).touch()
            yield
            self._marker(run_id).unlink()
        self.forget(run_id)

    def is_alive(self, run_id: str) -> bool:
        if not self._marker(run_id).exists():
            return False
        try:
            with FileLock(self._lock(run_id), timeout=0):
                return False
        except Timeout, PermissionError:  # The second is another user's run, in a shared workspace.
            return True

    def abandoned(self) -> list[str]:
        """The runs whose process is gone. The caller records their end, then forgets them."""
        markers = self.folder.glob("*.begun")
        return [marker.stem for marker in markers if not self.is_alive(marker.stem) and marker.exists()]

    def forget(self, run_id: str) -> None:
        self._marker(run_id).unlink(missing_ok=True)
        self._lock(run_id).unlink(missing_ok=True)
