"""Who needs which shards: the workspaces that share a store, and the runs that are under way in one workspace."""

import json
import uuid
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from airfoilgen.base.atomic import write_atomically
from airfoilgen.config.settings import digest
from airfoilgen.storage.liveness import Liveness
from airfoilgen.storage.shards import ShardStore
from airfoilgen.storage.workspace import Workspace

# The claimant's name for the workspace that the store lies in. It stays right when both are moved or copied.
_HOST = "host"


class Claims:
    """Shards are named by their stems. Hold `lock` round anything else here but `live`."""

    def __init__(self, workspace: Workspace, store: ShardStore) -> None:
        self.workspace, self.store = workspace, store
        self.is_host = Path(store.location).is_relative_to(workspace.root)
        self._runs = Liveness(workspace, "shard")

    def lock(self) -> AbstractContextManager[None]:
        return self.workspace.lock("pruning")

    def _claimant(self) -> str:
        if self.is_host:
            return _HOST
        token = self.workspace.root / "identity"
        if not token.exists():
            write_atomically(token, uuid.uuid4().hex.encode())
        # The token tells machines apart, and the path tells a workspace from its copy.
        return digest(token.read_text(), str(self.workspace.root))

    def ours(self) -> set[str]:
        """The shards that this workspace has built or used."""
        return self.store.claims().get(self._claimant(), set())

    def set_ours(self, stems: Collection[str]) -> None:
        self.store.write_claim(self._claimant(), stems)

    def theirs(self) -> set[str]:
        """The shards that other workspaces have built or used."""
        claims = self.store.claims()
        claims.pop(self._claimant(), None)
        return set().union(*claims.values())

    def _record(self, run_id: str) -> Path:
        return self._runs.folder / f"{run_id}.json"

    @contextmanager
    def live(self, stems: Collection[str]) -> Iterator[None]:
        """Mark the shards as in use until the block ends, or its process does."""
        run_id = uuid.uuid4().hex
        with self._runs.alive(run_id):
            with self.lock():
                write_atomically(self._record(run_id), json.dumps(list(stems)).encode())
            yield
        with self.lock():
            self._record(run_id).unlink(missing_ok=True)

    def in_use(self) -> set[str]:
        """The shards of this workspace's runs that are under way."""
        stems: set[str] = set()
        for record in self._runs.folder.glob("*.json"):
            if self._runs.is_alive(record.stem):
                stems.update(json.loads(record.read_bytes()))
            else:
                record.unlink()
                self._runs.forget(record.stem)
        return stems
