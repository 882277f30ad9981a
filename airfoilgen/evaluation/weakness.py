"""Which classes a model needs more shapes of."""

from collections.abc import Sequence

# A class is weak when a smaller share of its raw samples than this land in it.
WEAK = 0.965
_CLASSES_PER_SHARD = 3
_MOST_NEW_SHARDS = 2


def weakest_classes(accuracy: Sequence[float]) -> list[list[int]]:
    """The focus of each shard to add, weakest first, from the accuracy in each class."""
    weak = [number for number, share in enumerate(accuracy) if share < WEAK]
    weak.sort(key=lambda number: accuracy[number])
    groups = [weak[start : start + _CLASSES_PER_SHARD] for start in range(0, len(weak), _CLASSES_PER_SHARD)]
    return groups[:_MOST_NEW_SHARDS]
