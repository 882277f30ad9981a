"""The training dataset as a whole."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from airfoilgen.base.hardware import choose_device
from airfoilgen.config.presets import resolve_settings
from airfoilgen.config.settings import Settings
from airfoilgen.models.card import Lineage
from airfoilgen.spec.grid import CLASS_COUNT
from airfoilgen.storage.dataset_stages import LIBRARY_SHARD
from airfoilgen.storage.plan import plan
from airfoilgen.storage.shard_set import ShardSet
from airfoilgen.storage.shards import State
from airfoilgen.storage.stage import Shard
from airfoilgen.storage.workspace import Workspace
from airfoilgen.training.data import Source, TrainingData


class Dataset(ShardSet):
    def __init__(self, workspace: Workspace, settings: Settings) -> None:
        super().__init__(workspace, settings, plan(settings))

    @classmethod
    def open(cls, workspace: str | Path | None = None, **options: Any) -> Dataset:
        """The dataset of a `preset`, `recipe`, `config` and `overrides`, as the command line takes them."""
        return cls(Workspace.at(workspace), resolve_settings(**options))

    def read(self, stage: str = "label", rejected: bool = False) -> pl.DataFrame:
        return super().read(stage, rejected)

    def training_data(self) -> TrainingData:
        def read(label: Shard, sample: Shard) -> tuple[pl.DataFrame, pl.DataFrame]:
            return self.store.read(label), self.store.read(sample)

        sources = []
        for label, sample in zip(self.of_stage("label"), self.of_stage("sample"), strict=True):
            receipt = self.store.receipt(label)
            rows = receipt.accepted if receipt else 0
            sources.append(Source(rows, partial(read, label, sample), is_library=label.number == LIBRARY_SHARD))
        return TrainingData(sources, self.settings.train.rows_in_memory, choose_device(self.settings.train.device))

    def library_samples(self) -> list[pl.DataFrame]:
        """The rows that the sample stage made of the library, if there is one."""
        return [self.store.read(shard) for shard in self.of_stage("sample") if shard.number == LIBRARY_SHARD]

    def lineage(self) -> Lineage:
        """What a model's card says of its data."""
        return {
            "digest": self.digest,
            "base_sections": sum(receipt.accepted for receipt in self.receipts(self.of_stage("extract"))),
            "shapes": sum(receipt.accepted for receipt in self.receipts(self.of_stage("label"))),
            "shards": [shard.stem for shard in self.shards],
        }

    def _status(self, states: dict[Shard, State]) -> dict[str, Any]:
        """Adds the shapes in each class, and the library's files that are not used."""
        labelled = self.receipts([shard for shard in self.of_stage("label") if states[shard] == "done"])
        classes = sum((Counter(receipt.classes) for receipt in labelled), Counter[str]())
        unused_files = []
        for shard in self.shards:
            if shard.number == LIBRARY_SHARD and states[shard] == "done" and "name" in shard.stage.schema.names:
                unused_files += self.store.read(shard).select("name", "reason").drop_nulls().to_dicts()
        return {
            **super()._status(states),
            "classes": [classes[str(number)] for number in range(CLASS_COUNT)],
            "unused_files": unused_files,
        }
