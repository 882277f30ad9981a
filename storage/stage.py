"""A stage, which makes rows, and a shard, which names one batch of them by all that decides their values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl
import pyarrow as pa

from airfoilgen.config.settings import digest
from airfoilgen.storage.schemas import REASON


@dataclass(frozen=True)
class Stage:
    """All that the store, the task, `rerun` and `prune` need to know of a stage."""

    # Also its folder in the store, and the name of its task.
    name: str
    # Raise it with any change of code that changes the rows.
    version: int
    # Every stage also has `reason`, which is null in a row that it accepts.
    columns: Sequence[pa.Field] = field(compare=False, repr=False)
    # Called with the shard, the settings, and then the rows of each upstream shard. Dask imports it by its name.
    make_rows: Callable[..., pl.DataFrame] = field(compare=False, repr=False)

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([*self.columns, REASON])

    def shard(self, number: int, inputs: Any, *upstream: Shard) -> Shard:
        """Plan a shard. `inputs` is whatever decides its rows besides the upstream ones: JSON values or settings."""
        key = digest(self.name, self.version, number, inputs, [source.key for source in upstream])
        return Shard(self, number, key, upstream, inputs)


@dataclass(frozen=True)
class Shard:
    """A reference to one stage's output for one shard number, from 0 to 99,999."""

    stage: Stage
    number: int
    key: str
    upstream: tuple[Shard, ...] = field(default=(), compare=False, repr=False)
    inputs: Any = field(default=None, compare=False, repr=False)

    @property
    def stem(self) -> str:
        """Its path in the store, without a suffix."""
        return f"{self.stage.name}/{self.number:05d}-{self.key}"

    def __str__(self) -> str:
        return f"{self.stage.name} {self.number}"
