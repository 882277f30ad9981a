"""A stage is declared once, and one outside the training dataset gets the same store, tasks and reruns."""

import polars as pl
import pyarrow as pa
from prefect import flow

from airfoilgen.config.presets import resolve_settings
from airfoilgen.flows.fan_out import build_stages
from airfoilgen.storage.pruning import unneeded_files
from airfoilgen.storage.schemas import column
from airfoilgen.storage.shard_set import ShardSet
from airfoilgen.storage.stage import Stage
from airfoilgen.storage.workspace import Workspace


def count_up(shard, settings):
    return pl.DataFrame({"n": range(shard.inputs), "reason": ["zero"] + [None] * (shard.inputs - 1)})


def square(shard, settings, counted):
    return counted.with_columns(n=pl.col("n") ** 2)


COUNT = Stage("count", 1, [column("n", pa.int64(), "A number")], count_up)
SQUARE = Stage("square", 1, [column("n", pa.int64(), "Its square")], square)


def test_stages_of_another_plan_are_built_skipped_rerun_and_found_by_prune(prefect_api, tmp_path):
    counted = [COUNT.shard(number, 3 + number) for number in range(2)]
    squared = [SQUARE.shard(shard.number, None, shard) for shard in counted]
    planned = ShardSet(Workspace.at(tmp_path), resolve_settings("smoke"), counted + squared)

    @flow
    def build(*again):
        chosen = planned.select(*again) if again else []
        return [str(shard) for shard in build_stages(planned, [COUNT, SQUARE], chosen)]

    assert build() == ["count 0", "count 1", "square 0", "square 1"]
    assert planned.read("square")["n"].to_list() == [1, 4, 1, 4, 9]
    assert planned.status()["stages"][0]["reasons"] == {"zero": 2}
    assert build("count", 1) == ["count 1"]
    assert unneeded_files(planned) == []
    without_squares = ShardSet(planned.workspace, planned.settings, counted)
    assert {file.stem for file in unneeded_files(without_squares)} == {shard.stem for shard in squared}
