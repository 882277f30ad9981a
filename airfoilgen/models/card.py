"""A model's card: how it was made, and what it scored. These are plain dicts, as they are in model.json."""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict


class GridScores(TypedDict):
    """Shares of the raw samples that are asked for each class of the benchmark grid."""

    class_accuracy_mean: float
    class_accuracy_worst: float
    valid: float


class ExactScores(TypedDict, total=False):
    """Median errors on exact targets, drag's relative. A model that takes only classes has none."""

    exact_cl_error: float
    exact_cd_error: float
    exact_cm_error: float
    exact_thickness_error: float
    # The share of samples within five tolerances in all four.
    exact_near: float


class SpreadScores(TypedDict, total=False):
    """Diversity within a class over that of reference shapes. There are none if those fill no class."""

    spread_mean: float
    spread_worst: float


class ReconstructionScores(TypedDict, total=False):
    """Mean distances from shapes to their decodings: point to curve, and between point sets as in the paper."""

    chamfer: float
    hausdorff: float
    point_set_chamfer: float
    point_set_hausdorff: float


class Scores(GridScores, ExactScores, SpreadScores, ReconstructionScores):
    # The reconstruction of the database's held-out sections alone. The dataset's shapes are mostly synthetic.
    real: NotRequired[ReconstructionScores]
    # Which held-out shapes were used. Where a card does not say, the test split's.
    split: NotRequired[str]
    samples_per_class: int
    class_accuracy: list[float]


class Lineage(TypedDict):
    digest: str
    base_sections: int
    shapes: int
    # Each shard's path in the store, without a suffix.
    shards: list[str]


class Card(TypedDict):
    # train, fine-tune, refresh or reproduce.
    origin: str
    # A digest of all that decides the weights, and that of the model they started from.
    training_key: str
    parent: str | None
    # The key of the evaluator that it was trained through. Where a card does not say, stock NeuralFoil.
    evaluator: NotRequired[str]
    # The least and greatest Re and alpha that it was trained for.
    range: dict[str, Sequence[float]]
    versions: dict[str, str]
    # As the release that trained it laid them out.
    settings: dict[str, Any]
    dataset: Lineage
    # Added when training ends.
    scores: NotRequired[Scores]
