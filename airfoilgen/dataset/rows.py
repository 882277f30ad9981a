"""What the stages share: row ids, rejection reasons, and columns as tensors."""

from collections.abc import Mapping

import numpy as np
import polars as pl
import torch
from torch import Tensor

SPLITS = ("train", "validation", "test")
# Tensor work is cut into batches of this size, which stay in the processor's cache.
BATCH = 512
_IDS_PER_SHARD = 1_000_000
_FIRST_AUGMENTED = 100_000


def row_ids(shard: int, count: int, augmented: bool = False) -> np.ndarray:
    first = _FIRST_AUGMENTED if augmented else 0
    return shard * _IDS_PER_SHARD + first + np.arange(count)


def shard_of(ids: pl.Expr) -> pl.Expr:
    return ids // _IDS_PER_SHARD


def first_reason(failures: Mapping[str, Tensor]) -> pl.Series:
    """The `reason` column: for each row the name of its first failure, or null."""
    failed = torch.stack(list(failures.values()))
    first = failed.byte().argmax(0).where(failed.any(0), len(failures))
    return pl.Series("reason", [*failures, None], pl.String).gather(first.numpy())


def accepted(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter(pl.col("reason").is_null())


def as_column(name: str, values: Tensor) -> pl.Series:
    """A tensor (B, ...) as a column of flat arrays."""
    flat = values.flatten(1).numpy()
    return pl.Series(name, flat, pl.Array(pl.Float32, flat.shape[1]))


def as_tensor(column: pl.Series, *shape: int) -> Tensor:
    """A column of numbers or flat arrays as a tensor (B, *shape)."""
    values = torch.from_numpy(column.to_numpy(writable=True))
    return values.unflatten(1, shape) if shape else values
