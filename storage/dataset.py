"""A dataset as a whole: the planned shards in their store."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from airfoilgen.base.hardware import choose_device
from airfoilgen.config.presets import resolve_settings
from airfoilgen.config.settings import Settings
from airfoilgen.dataset.rows import accepted
from airfoilgen.spec.grid import CLASS_COUNT
from airfoilgen.storage.plan import LIBRARY_SHARD, STAGES, Shard, dataset_digest, plan
from airfoilgen.storage.shards import STATES, Receipt, ShardStore
from airfoilgen.storage.workspace import Workspace
from airfoilgen.training.data import Source, TrainingData


class Dataset:
    """Holds references only, so it can be passed to tasks."""

    def __init__(self, workspace: Workspace, settings: Settings) -> None:
        self.settings, self.shards = settings, plan(settings)
        self.store = ShardStore(workspace.store_location(settings.dataset.store))
        self.digest = dataset_digest(self.shards)

    @classmethod
    def open(cls, workspace: str | Path | None = None, **options: Any) -> "Dataset":
        """The dataset of a `preset`, `recipe`, `config` and `overrides`, as the command line takes them."""
        return cls(Workspace.at(workspace), resolve_settings(**options))

    def of_stage(self, stage: str) -> list[Shard]:
        return [shard for shard in self.shards if shard.stage == stage]

    def read(self, stage: str = "label", rejected: bool = False) -> pl.DataFrame:
        """A stage's rows, checked against their checksums. `rejected` adds the rows that have a `reason`."""
        rows = pl.concat(map(self.store.read, self.of_stage(stage)))
        return rows if rejected else accepted(rows)

    def _receipts(self, stage: str) -> list[Receipt]:
        return list(filter(None, map(self.store.receipt, self.of_stage(stage))))

    def is_built(self) -> bool:
        return all(map(self.store.is_done, self.shards))

    def training_data(self) -> TrainingData:
        def read(label: Shard, sample: Shard) -> tuple[pl.DataFrame, pl.DataFrame]:
            return self.store.read(label), self.store.read(sample)

        sources = [
            Source(receipt.accepted if (receipt := self.store.receipt(label)) else 0, partial(read, label, sample))
            for label, sample in zip(self.of_stage("label"), self.of_stage("sample"), strict=True)
        ]
        return TrainingData(sources, self.settings.train.rows_in_memory, choose_device(self.settings.train.device))

    def lineage(self) -> dict[str, Any]:
        """What a model's card says of its data."""
        return {
            "digest": self.digest,
            "base_sections": sum(receipt.accepted for receipt in self._receipts("extract")),
            "shapes": sum(receipt.accepted for receipt in self._receipts("label")),
            "shards": [shard.stem for shard in self.shards],
        }

    def status(self) -> dict[str, Any]:
        """Each stage's shards by state and rows by verdict, the shapes in each class, and what needs attention."""
        states, stages, classes = self.store.states(self.shards), [], Counter[str]()
        for stage in STAGES:
            tally = Counter(states[shard] for shard in self.of_stage(stage))
            done = list(filter(None, (self.store.receipt(s) for s in self.of_stage(stage) if states[s] == "done")))
            rejected = sum((Counter(receipt.rejected) for receipt in done), Counter[str]())
            classes = sum((Counter(receipt.classes) for receipt in done), classes)
            rows = {"accepted": sum(receipt.accepted for receipt in done), "rejected": rejected.total()}
            stages.append(
                {"stage": stage, **{str(state): tally[state] for state in STATES}, **rows, "reasons": dict(rejected)}
            )
        library = [self.store.read(s) for s in self.shards if s.number == LIBRARY_SHARD and states[s] == "done"]
        unused = [rows.drop_nulls(["name", "reason"]).select("name", "reason") for rows in library if "name" in rows]
        return {
            "digest": self.digest,
            "stages": stages,
            "classes": [classes[str(number)] for number in range(CLASS_COUNT)],
            "to_build": [
                {"stage": s.stage, "shard": s.number, "state": state} for s, state in states.items() if state != "done"
            ],
            "unused_files": [row for rows in unused for row in rows.to_dicts()],
        }
