"""The four stages of the training dataset."""

import polars as pl
import pyarrow as pa

from airfoilgen.aero.kulfan import KULFAN_SIZE
from airfoilgen.config.settings import Settings
from airfoilgen.dataset.augment import augment_rows
from airfoilgen.dataset.extract import extract_rows
from airfoilgen.dataset.label import label_rows
from airfoilgen.dataset.sample import sample_library, sample_naca, sample_real
from airfoilgen.geometry.distance import OUTLINE_POINTS
from airfoilgen.geometry.stations import STATION_COUNT
from airfoilgen.storage.schemas import CSREP, FAMILY, ID, NAME, PARENTS, SPLIT, column, figure, floats
from airfoilgen.storage.stage import Shard, Stage

# NACA shards count from 0. The others have fixed numbers, so that growing a dataset renumbers nothing.
REAL_SHARD = 10_000
LIBRARY_SHARD = 10_001
FIRST_FOCUS_SHARD = 20_000


def focus_of(settings: Settings, number: int) -> tuple[int, ...]:
    """The classes that a shard's augmentation is aimed at; none means all thin ones."""
    return settings.dataset.focus[number - FIRST_FOCUS_SHARD] if number >= FIRST_FOCUS_SHARD else ()


def _sample(shard: Shard, settings: Settings) -> pl.DataFrame:
    dataset = settings.dataset
    if shard.number == REAL_SHARD:
        return sample_real(shard.number, dataset.real_stride)
    if shard.number == LIBRARY_SHARD and dataset.library:
        listing, _ = shard.inputs
        return sample_library(shard.number, dataset.library, listing)
    return sample_naca(shard.number, dataset.base_per_shard, dataset.seed)


SAMPLE = Stage(
    "sample",
    version=1,
    make_rows=_sample,
    columns=[
        *(ID, NAME, FAMILY, SPLIT),
        column("ordinates", floats(2 * STATION_COUNT), "Upper, then lower surface at the cosine stations"),
        column("outline", floats(2 * OUTLINE_POINTS), "x, y pairs evenly spaced by arc length, for the encoder"),
    ],
)


def _extract(shard: Shard, settings: Settings, sampled: pl.DataFrame) -> pl.DataFrame:
    return extract_rows(sampled)


EXTRACT = Stage(
    "extract",
    version=1,
    make_rows=_extract,
    columns=[ID, NAME, FAMILY, SPLIT, CSREP, figure("fit_error", "Hausdorff distance from the sampled profile")],
)


def _augment(shard: Shard, settings: Settings, *extracted: pl.DataFrame) -> pl.DataFrame:
    return augment_rows(pl.concat(extracted), shard.number, settings.dataset, focus_of(settings, shard.number))


AUGMENT = Stage("augment", version=1, make_rows=_augment, columns=[ID, SPLIT, *PARENTS, CSREP])


def _label(shard: Shard, settings: Settings, extracted: pl.DataFrame, augmented: pl.DataFrame) -> pl.DataFrame:
    return label_rows(extracted, augmented, settings.label)


LABEL = Stage(
    "label",
    version=1,
    make_rows=_label,
    columns=[
        *(ID, NAME, FAMILY, SPLIT, *PARENTS, CSREP),
        column("kulfan", floats(KULFAN_SIZE), "NeuralFoil's input: upper, lower and nose weights, and the gap"),
        figure("cl", "Lift coefficient at the labelling point"),
        figure("cd", "Drag coefficient"),
        figure("cm", "Moment coefficient about the quarter chord"),
        figure("confidence", "NeuralFoil's confidence, 0 to 1"),
        column("grid_class", pa.int8(), "Class on the benchmark grid, 0 to 24; null off the grid", nullable=True),
        figure("thickness", "Greatest thickness"),
        figure("thickness_position", "Where along the chord that is"),
        figure("camber", "The mean line's greatest height, with its sign"),
        figure("area", "Area of the section"),
        figure("nose_radius", "Radius at the nose"),
        figure("te_gap", "Thickness of the trailing edge"),
        figure("te_angle", "Wedge angle over the last 2% of the chord, in degrees"),
    ],
)
