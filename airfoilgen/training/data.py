"""Labelled shapes as tensors, streamed through a window of shards when the dataset is too large to hold."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import polars as pl
import torch
from torch import Tensor

from airfoilgen.base.errors import InputError
from airfoilgen.base.hardware import batch_on
from airfoilgen.dataset.rows import BATCH, SPLITS, accepted, as_tensor, shard_of
from airfoilgen.dataset.splits import has_near_duplicate
from airfoilgen.geometry.csrep import sweep
from airfoilgen.geometry.distance import OUTLINE_POINTS, by_arc_length
from airfoilgen.geometry.envelope import CONTROL_COUNT
from airfoilgen.geometry.stations import STATION_COUNT
from airfoilgen.spec.grid import OFF_GRID

# However few a user's own sections are, they and their children make up at least this share of the draws.
_LIBRARY_SHARE = 0.4
# A streamed dataset is passed through this many times in a stage, so that no part of it comes only early or late.
_PASSES = 4


class Source(NamedTuple):
    """One shard: its size, and a function that reads its label rows and its sample rows."""

    rows: int
    read: Callable[[], tuple[pl.DataFrame, pl.DataFrame]]
    is_library: bool = False


def drawing_by(odds: Tensor) -> Callable[[int], Tensor]:
    """A function that draws so many indices at these odds (B,). Unlike `multinomial`, it sums them only once."""
    cumulative = odds.double().cumsum(0)
    return lambda count: torch.searchsorted(cumulative, torch.rand(count, dtype=torch.float64) * cumulative[-1])


class Shapes:
    """The accepted shapes of one split of some shards."""

    def __init__(self, labels: pl.DataFrame, samples: pl.DataFrame, device: torch.device) -> None:
        self.device, self._labels, self._samples = device, labels, samples
        self.csrep = as_tensor(labels["csrep"], 2, CONTROL_COUNT).to(device)
        self.kulfan, self.thickness = (as_tensor(labels[name]).to(device) for name in ("kulfan", "thickness"))
        self.grid_class = as_tensor(labels["grid_class"].fill_null(OFF_GRID)).long().to(device)
        self._base = labels.select("id").with_row_index().join(samples, "id", maintain_order="left")
        own = as_tensor(labels.select((pl.col("family") == "library").any().over(shard_of(pl.col("id")))).to_series())
        self.library_rows = int(own.sum())
        others_per_own = (len(own) - self.library_rows) / max(self.library_rows, 1)
        boost = max(1.0, _LIBRARY_SHARE / (1 - _LIBRARY_SHARE) * others_per_own)
        self.odds = torch.where(own, boost, 1.0).double()
        # Gives so many random row numbers, on the CPU.
        self.draw = drawing_by(self.odds)

    def __len__(self) -> int:
        return len(self.csrep)

    def only(self, kept: Tensor) -> "Shapes":
        """Those that a mask (B,) marks."""
        return Shapes(self._labels.filter(kept.numpy()), self._samples, self.device)

    @torch.no_grad()
    def _swept_or_sampled(self, column: str, convert: Callable[[Tensor], Tensor], *shape: int) -> Tensor:
        values = self.csrep.new_empty(len(self), *shape)
        size = batch_on(self.device, BATCH)
        for part, csrep in zip(values.split(size), self.csrep.split(size), strict=True):
            if len(part):
                part.copy_(convert(sweep(csrep).ordinates))
        values[as_tensor(self._base["index"].cast(pl.Int64))] = as_tensor(self._base[column], *shape).to(self.device)
        return values

    @cached_property
    def ordinates(self) -> Tensor:
        """Profiles (B, 2, N). A base section's is the one sampled, not its CS-Rep's."""
        return self._swept_or_sampled("ordinates", lambda ordinates: ordinates, 2, STATION_COUNT)

    @cached_property
    def outline(self) -> Tensor:
        """The same by arc length, as the encoder reads them."""
        return self._swept_or_sampled("outline", lambda o: by_arc_length(o, OUTLINE_POINTS), OUTLINE_POINTS, 2)


@dataclass
class TrainingData:
    sources: Sequence[Source]
    rows_in_memory: int
    device: torch.device

    def __post_init__(self) -> None:
        # The library is in every window, or it could not have its share of the draws. The other shards take turns.
        self._streamed = [source for source in self.sources if not source.is_library]
        streamed_rows = sum(source.rows for source in self._streamed)
        room = max(self.rows_in_memory - (self.rows - streamed_rows), 1)
        self._window_count = min(len(self._streamed), math.ceil(streamed_rows / room)) or 1
        self._held: dict[int, Shapes] = {}
        # Only the last two, so that a streamed dataset is never held whole.
        self._profiles = lru_cache(2)(lambda split, window: self.split(split, window).ordinates.cpu().numpy())

    @property
    def rows(self) -> int:
        return sum(source.rows for source in self.sources)

    @property
    def training_rows(self) -> int:
        """Exact for a dataset that fits in memory, and an estimate for one that is streamed."""
        shapes = self.window()
        return (len(shapes) - shapes.library_rows) * self._window_count + shapes.library_rows

    def split(self, name: str, window: int = 0) -> Shapes:
        """One split of one window of shards. The first window is a fair sample of the dataset."""
        in_turn = self._streamed[window :: self._window_count]
        labels, samples = [], []
        for source in (source for source in self.sources if source.is_library or source in in_turn):
            label_rows, sample_rows = source.read()
            labels.append(accepted(label_rows).filter(split=name))
            samples.append(sample_rows.filter(split=name).select("id", "ordinates", "outline"))
        return Shapes(pl.concat(labels), pl.concat(samples), self.device)

    def is_new(self, ordinates: Tensor, split: str) -> Tensor:
        """Which of a split's profiles (B, 2, N) have no near-duplicate in an earlier split of any window."""
        profiles, is_new = ordinates.cpu().numpy(), torch.ones(len(ordinates), dtype=torch.bool)
        for earlier, window in product(SPLITS[: SPLITS.index(split)], range(self._window_count)):
            is_new &= ~torch.from_numpy(has_near_duplicate(profiles, self._profiles(earlier, window)))
        return is_new

    def held_out(self, split: str) -> Shapes:
        """A split's shapes in the first window, without the near-duplicates of those in earlier splits."""
        shapes = self.split(split)
        return shapes.only(self.is_new(shapes.ordinates, split))

    def window(self, progress: float = 0.0) -> Shapes:
        """The training shapes in memory when a stage has come this far, from 0 to 1."""
        number = int(progress * _PASSES * self._window_count) % self._window_count
        if number not in self._held:
            self._held.clear()
            self._held[number] = self.split("train", number)
        if not len(self._held[number]):
            raise InputError("the training split is empty; add sections or shards, and see `airfoilgen dataset status`")
        return self._held[number]
