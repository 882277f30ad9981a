"""The columns of each stage's shards. Each field carries its own description."""

import pyarrow as pa

from airfoilgen.aero.kulfan import KULFAN_SIZE
from airfoilgen.geometry.distance import OUTLINE_POINTS
from airfoilgen.geometry.envelope import CONTROL_COUNT
from airfoilgen.geometry.stations import STATION_COUNT

SHARD_FORMAT = 1


def _field(name: str, kind: pa.DataType, meaning: str, nullable: bool = False) -> pa.Field:
    return pa.field(name, kind, nullable, metadata={"description": meaning})


def _floats(size: int) -> pa.DataType:
    return pa.list_(pa.float32(), size)


def _figure(name: str, meaning: str) -> pa.Field:
    return _field(name, pa.float32(), meaning)


_ID = _field("id", pa.int64(), "Unique in the dataset: 1,000,000 times the shard, plus the row")
_NAME = _field("name", pa.string(), "Designation or file name; null for an augmented shape", nullable=True)
_FAMILY = _field("family", pa.string(), "naca4, naca5, real, library or augmented")
_SPLIT = _field("split", pa.string(), "train, validation or test")
_CSREP = _field("csrep", _floats(2 * CONTROL_COUNT), "Control values of the spine's height, then of the radius")
_REASON = _field("reason", pa.string(), "Why this stage rejected the shape; null if it was accepted", nullable=True)
_PARENTS = [
    _field("parent_id", pa.int64(), "The shape this one was bred from; null for a base section", nullable=True),
    _field("second_parent_id", pa.int64(), "The shape it was blended with, from the same split", nullable=True),
]

_FIELDS = {
    "sample": [
        *(_ID, _NAME, _FAMILY, _SPLIT),
        _field("ordinates", _floats(2 * STATION_COUNT), "Upper, then lower surface at the cosine stations"),
        _field("outline", _floats(2 * OUTLINE_POINTS), "x, y pairs evenly spaced by arc length, for the encoder"),
    ],
    "extract": [
        _ID,
        _NAME,
        _FAMILY,
        _SPLIT,
        _CSREP,
        _figure("fit_error", "Hausdorff distance from the sampled profile"),
    ],
    "augment": [_ID, _SPLIT, *_PARENTS, _CSREP],
    "label": [
        *(_ID, _NAME, _FAMILY, _SPLIT, *_PARENTS, _CSREP),
        _field("kulfan", _floats(KULFAN_SIZE), "NeuralFoil's input: upper, lower and nose weights, and the gap"),
        _figure("cl", "Lift coefficient at the labelling point"),
        _figure("cd", "Drag coefficient"),
        _figure("cm", "Moment coefficient about the quarter chord"),
        _figure("confidence", "NeuralFoil's confidence, 0 to 1"),
        _field("grid_class", pa.int8(), "Class on the benchmark grid, 0 to 24; null off the grid", nullable=True),
        _figure("thickness", "Greatest thickness"),
        _figure("thickness_position", "Where along the chord that is"),
        _figure("camber", "The mean line's greatest height, with its sign"),
        _figure("area", "Area of the section"),
        _figure("nose_radius", "Radius at the nose"),
        _figure("te_gap", "Thickness of the trailing edge"),
        _figure("te_angle", "Wedge angle over the last 2% of the chord, in degrees"),
    ],
}

SCHEMAS = {stage: pa.schema([*fields, _REASON]) for stage, fields in _FIELDS.items()}
