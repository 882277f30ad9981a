"""What the stages' columns are made of. Each column carries its own description."""

import pyarrow as pa

from airfoilgen.geometry.envelope import CONTROL_COUNT

SHARD_FORMAT = 1


def column(name: str, kind: pa.DataType, meaning: str, nullable: bool = False) -> pa.Field:
    return pa.field(name, kind, nullable, metadata={"description": meaning})


def floats(size: int) -> pa.DataType:
    return pa.list_(pa.float32(), size)


def figure(name: str, meaning: str) -> pa.Field:
    return column(name, pa.float32(), meaning)


ID = column("id", pa.int64(), "Unique in the dataset: 1,000,000 times the shard, plus the row")
NAME = column("name", pa.string(), "Designation or file name; null for an augmented shape", nullable=True)
FAMILY = column("family", pa.string(), "naca4, naca5, real, library or augmented")
SPLIT = column("split", pa.string(), "train, validation or test")
CSREP = column("csrep", floats(2 * CONTROL_COUNT), "Control values of the spine's height, then of the radius")
REASON = column("reason", pa.string(), "Why this stage rejected the shape; null if it was accepted", nullable=True)
PARENTS = [
    column("parent_id", pa.int64(), "The shape this one was bred from; null for a base section", nullable=True),
    column("second_parent_id", pa.int64(), "The shape it was blended with, from the same split", nullable=True),
]
