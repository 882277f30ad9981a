"""The `simulate` stage, whose rows are XFoil's points."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl
import pyarrow as pa

from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.aero.point import FLOW_FIELDS
from airfoilgen.aero.pressure import SPEED_COUNT
from airfoilgen.calibration.rounds import simulate_shard
from airfoilgen.calibration.simulate import FIGURES
from airfoilgen.config.settings import Settings, Simulation
from airfoilgen.geometry.stations import STATION_COUNT
from airfoilgen.models.bundle import PACKAGED, Bundle
from airfoilgen.storage.schemas import ID, column, figure, floats
from airfoilgen.storage.stage import Shard, Stage

_MEANINGS = {
    "cl": "XFoil's lift coefficient; null, like the other figures, where it found no solution",
    "cd": "Drag coefficient",
    "cm": "Moment coefficient about the quarter chord",
    "cp_min": "The least pressure coefficient",
    "transition_upper": "Where the upper boundary layer turns turbulent",
    "transition_lower": "Where the lower boundary layer turns turbulent",
}


def _simulate(shard: Shard, settings: Settings, *named: pl.DataFrame) -> pl.DataFrame:
    seed, evaluator = shard.inputs
    generator = Bundle.load(PACKAGED).generator
    generator.evaluator = evaluator
    return simulate_shard(shard.number, settings.calibrate.simulation, seed, generator, named)


SIMULATE = Stage(
    "simulate",
    version=1,
    make_rows=_simulate,
    columns=[
        ID,
        column("section", pa.int64(), "Shared by the points of one section"),
        column("sweep", pa.int64(), "Shared by the points of one sweep, which are in the order that XFoil took them"),
        column("name", pa.string(), "The brief's or the section's name; null for a generator's sample", nullable=True),
        column("family", pa.string(), "design, variation, sample, wide, real or library"),
        column("split", pa.string(), "train or validation"),
        column("ordinates", floats(2 * STATION_COUNT), "The undeflected section, as in the sample stage"),
        *(figure(name, about.meaning) for name, about in FLOW_FIELDS.items()),
        *(column(name, pa.float32(), _MEANINGS[name], nullable=True) for name in FIGURES),
        column("speed", floats(2 * SPEED_COUNT), "Upper, then lower surface: speeds at stations, then peaks; or NaN"),
    ],
)


def simulate_shards(
    numbers: range, simulation: Simulation, seed: int, evaluator: Surrogate, generator_key: str, named: Sequence[Shard]
) -> list[Shard]:
    """Plan shards whose designs are optimised on this evaluator. `named` are the sample shards that they draw from."""
    inputs = simulation, seed, evaluator.key, generator_key
    # The evaluator itself goes with each task, since a cluster's workers cannot reach the workspace.
    return [replace(SIMULATE.shard(number, inputs, *named), inputs=(seed, evaluator)) for number in numbers]
