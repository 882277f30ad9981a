"""Planned shards in their store, whatever their stages."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl

from airfoilgen.base.errors import InputError
from airfoilgen.config.settings import Settings, digest
from airfoilgen.dataset.rows import accepted
from airfoilgen.storage.claims import Claims
from airfoilgen.storage.shards import STATES, Receipt, ShardStore, State
from airfoilgen.storage.stage import Shard
from airfoilgen.storage.workspace import Workspace

_MOST_NUMBERS_LISTED = 16


class ShardSet:
    """Holds references only, so it can be passed to tasks."""

    def __init__(self, workspace: Workspace, settings: Settings, shards: Sequence[Shard]) -> None:
        self.workspace, self.settings, self.shards = workspace, settings, list(shards)
        self.store = ShardStore(workspace.store_location(settings.dataset.store))
        self.digest = digest([shard.key for shard in shards])
        self.stage_names = list(dict.fromkeys(shard.stage.name for shard in shards))

    def of_stage(self, stage: str) -> list[Shard]:
        if stage not in self.stage_names:
            raise InputError(f"there is no stage {stage!r}; choose {', '.join(self.stage_names)}")
        return [shard for shard in self.shards if shard.stage.name == stage]

    def select(self, stage: str, number: int | None) -> list[Shard]:
        """One stage's shards, or one of them."""
        if chosen := [shard for shard in self.of_stage(stage) if number in (None, shard.number)]:
            return chosen
        numbers = [str(known) for known in sorted(shard.number for shard in self.of_stage(stage))]
        if len(numbers) > _MOST_NUMBERS_LISTED:
            half = _MOST_NUMBERS_LISTED // 2
            numbers = [*numbers[:half], "...", *numbers[-half:]]
        raise InputError(f"there is no shard {number}; this dataset has {', '.join(numbers)}")

    def read(self, stage: str, rejected: bool = False) -> pl.DataFrame:
        """A stage's rows, checked against their checksums. `rejected` adds the rows that have a `reason`."""
        rows = pl.concat(map(self.store.read, self.of_stage(stage)))
        return rows if rejected else accepted(rows)

    def receipts(self, shards: Sequence[Shard]) -> list[Receipt]:
        """Of those of the shards that have one."""
        return list(filter(None, map(self.store.receipt, shards)))

    def is_built(self) -> bool:
        return all(map(self.store.is_done, self.shards))

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep the shards from this workspace's `prune` while the block runs, and from any other's for good."""
        claims, stems = Claims(self.workspace, self.store), {shard.stem for shard in self.shards}
        with claims.live(stems):
            try:
                with claims.lock():
                    if not stems <= (ours := claims.ours()):
                        claims.set_ours(ours | stems)
            except OSError:
                # Finished shards can be used from a store that is read-only.
                if not self.is_built():
                    raise
            yield

    def status(self) -> dict[str, Any]:
        """Each stage's shards by state and rows by verdict, and what is still to build."""
        return self._status(self.store.states(self.shards))

    def _status(self, states: dict[Shard, State]) -> dict[str, Any]:
        return {
            "digest": self.digest,
            "stages": [self._stage_status(stage, states) for stage in self.stage_names],
            "to_build": [
                {"stage": shard.stage.name, "shard": shard.number, "state": state}
                for shard, state in states.items()
                if state != "done"
            ],
        }

    def _stage_status(self, stage: str, states: dict[Shard, State]) -> dict[str, Any]:
        tally = Counter(states[shard] for shard in self.of_stage(stage))
        done = self.receipts([shard for shard in self.of_stage(stage) if states[shard] == "done"])
        reasons = sum((Counter(receipt.rejected) for receipt in done), Counter[str]())
        return {
            "stage": stage,
            **{str(state): tally[state] for state in STATES},
            "accepted": sum(receipt.accepted for receipt in done),
            "rejected": reasons.total(),
            "reasons": dict(reasons),
        }
