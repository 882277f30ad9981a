"""A calibration in a workspace: the shards of its rounds, and the evaluator that each round ends with.

A round's shards are keyed by the evaluator of the round before, so the plan is known only as far as rounds are trained.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from airfoilgen.aero.calibrated import Calibrated, DamagedEvaluator
from airfoilgen.aero.neuralfoil import NetworkEvaluator
from airfoilgen.base.atomic import write_atomically
from airfoilgen.calibration.rounds import simulation_seed
from airfoilgen.calibration.training import TRAINING_VERSION, share_of_steps
from airfoilgen.config.settings import Settings, digest
from airfoilgen.models.bundle import PACKAGED, Bundle
from airfoilgen.storage.dataset_stages import LIBRARY_SHARD, REAL_SHARD, SAMPLE
from airfoilgen.storage.plan import plan
from airfoilgen.storage.shard_set import ShardSet
from airfoilgen.storage.simulate_stage import SIMULATE, simulate_shards
from airfoilgen.storage.stage import Shard
from airfoilgen.storage.workspace import Workspace

# Above the training dataset's numbers, so that a row's id stays unique.
FIRST_SIMULATED_SHARD, _SHARDS_PER_ROUND = 30_000, 1000
_UNFINISHED = "calibration-shards.json"


class Round(ShardSet):
    """All that a round trains on: the named sections, and its own shards after those of the rounds before."""

    def __init__(
        self, workspace: Workspace, settings: Settings, shards: Sequence[Shard], number: int, start: NetworkEvaluator
    ) -> None:
        super().__init__(workspace, settings, shards)
        self.number, self.start = number, start
        self.stages = list(dict.fromkeys(shard.stage for shard in shards))
        self.share = share_of_steps(settings.calibrate, number)

    def rows(self) -> pl.DataFrame:
        return self.read(SIMULATE.name, rejected=True)

    def training_key(self) -> str:
        """By the shards' checksums, so that a rerun which changes a row is trained on again."""
        checksums = [receipt.sha256 for receipt in self.receipts(self.of_stage(SIMULATE.name))]
        calibrate = self.settings.calibrate
        return digest(TRAINING_VERSION, self.start.key, checksums, calibrate.training, self.share, calibrate.seed)

    @property
    def folder(self) -> Path:
        """Where its evaluator is kept."""
        return self.workspace.rounds / self.training_key()

    def evaluator(self) -> Calibrated | None:
        """None until the round is trained."""
        try:
            return Calibrated.load(self.folder)
        except DamagedEvaluator:
            return None

    def unused_files(self) -> list[dict[str, str]]:
        """The `name` and `reason` of each of the library's files that is not drawn from."""
        for shard in self.shards:
            if shard.number == LIBRARY_SHARD and self.store.is_done(shard):
                held_back = pl.when(pl.col("split") == "test").then(pl.lit("kept for the test split"))
                reason = pl.col("reason").fill_null(held_back)
                return self.store.read(shard).select("name", reason).drop_nulls().to_dicts()
        return []

    def simulated_status(self) -> dict[str, Any]:
        """The status of the simulate stage, and how many rounds are trained."""
        status = ShardSet(self.workspace, self.settings, self.of_stage(SIMULATE.name)).status()
        trained = self.number if self.evaluator() is None else self.number + 1
        rounds = {"rounds": self.settings.calibrate.rounds, "rounds_trained": trained}
        return {**status, **rounds, "unused_files": self.unused_files()}


@dataclass
class Calibration:
    workspace: Workspace
    settings: Settings
    start: NetworkEvaluator

    def first_round(self) -> Round:
        named = [s for s in plan(self.settings) if s.stage == SAMPLE and s.number in (REAL_SHARD, LIBRARY_SHARD)]
        return self._round(0, named, self.start)

    def round_after(self, last: Round) -> Round | None:
        """None after the final round, and while `last` is not trained."""
        if last.number + 1 == self.settings.calibrate.rounds or (evaluator := last.evaluator()) is None:
            return None
        return self._round(last.number + 1, last.shards, evaluator)

    def latest_round(self) -> Round:
        """The last one whose shards are known."""
        latest = self.first_round()
        while following := self.round_after(latest):
            latest = following
        return latest

    def _round(self, number: int, earlier: Sequence[Shard], evaluator: NetworkEvaluator) -> Round:
        calibrate = self.settings.calibrate
        first = FIRST_SIMULATED_SHARD + number * _SHARDS_PER_ROUND
        own = simulate_shards(
            range(first, first + (calibrate.shards if number else calibrate.first_shards)),
            calibrate.simulation,
            simulation_seed(calibrate.seed, self.start),
            evaluator,
            Bundle.load(PACKAGED).card["training_key"],
            [shard for shard in earlier if shard.stage == SAMPLE],
        )
        return Round(self.workspace, self.settings, [*earlier, *own], number, self.start)


def keep_while_unfinished(planned: Round, checkpoints: Path) -> None:
    """Keep the round's shards from `prune` for as long as this folder of the workspace's checkpoints is there."""
    write_atomically(checkpoints / _UNFINISHED, json.dumps([shard.stem for shard in planned.shards]).encode())


def unfinished_shards(workspace: Workspace) -> list[str]:
    """The stems of the shards of calibrations that can be resumed."""
    stems = []
    for record in workspace.checkpoints.glob(f"*/{_UNFINISHED}"):
        # Its run may end meanwhile.
        with suppress(FileNotFoundError):
            stems += json.loads(record.read_bytes())
    return stems
