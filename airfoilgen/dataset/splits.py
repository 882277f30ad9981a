"""Which of train, validation and test a base section belongs to.

The split follows from the shape alone, so neighbours mostly share it and it does not change as the dataset grows.
Named sections are often near-copies of each other; those are grouped, and a group always shares its split. Sampled and
bred shapes lie too densely for that, so scoring leaves out those that have a near-duplicate in an earlier split.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from airfoilgen.dataset.rows import SPLITS

NEAR_DUPLICATE = 2e-3
_SHARES = (0.8, 0.1, 0.1)
_CELL = 0.005
_CELL_SPLITS = np.random.default_rng(0).choice(len(SPLITS), (128, 64, 64), p=_SHARES).astype(np.int8)


def split_by_shape(ordinates: np.ndarray) -> np.ndarray:
    """An index into SPLITS for each profile, from its cell of thickness, fore camber and aft camber."""
    camber = ordinates.mean(1)
    features = (ordinates[:, 0] - ordinates[:, 1]).max(1), camber[:, 33], camber[:, 67]
    cell = (np.rint(f / _CELL).astype(int) % size for f, size in zip(features, _CELL_SPLITS.shape, strict=True))
    return _CELL_SPLITS[tuple(cell)]


def _compared(ordinates: np.ndarray) -> np.ndarray:
    """The first stations are left out: there, two tables of one section differ by how they are interpolated."""
    return np.hstack([ordinates[:, 0, 10::5], ordinates[:, 1, 10::5]])


def has_near_duplicate(ordinates: np.ndarray, among: np.ndarray) -> np.ndarray:
    """For each profile, whether one of the others is a near-duplicate of it."""
    tree = KDTree(_compared(among), balanced_tree=False)
    return np.isfinite(tree.query(_compared(ordinates), p=np.inf, distance_upper_bound=NEAR_DUPLICATE)[0])


def near_duplicate_groups(ordinates: np.ndarray) -> np.ndarray:
    """For each profile, the first one that a chain of near-duplicates links it to."""
    # Copies are merged first, or their pairs would grow with the square of their number.
    distinct, copy_of = np.unique(np.rint(_compared(ordinates) / 1e-4), axis=0, return_inverse=True)
    pairs = KDTree(distinct * 1e-4).query_pairs(NEAR_DUPLICATE, p=np.inf, output_type="ndarray")
    links = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(distinct),) * 2)
    group = connected_components(links, directed=False)[1][copy_of]
    return np.unique(group, return_index=True)[1][group]


def split_named(ordinates: np.ndarray, settled: int) -> tuple[np.ndarray, np.ndarray]:
    """The splits of named sections, of which the first `settled` keep the splits they have without the rest.

    Also returns which later sections link settled ones of different splits, and so can belong to none.
    """
    split = split_by_shape(ordinates)
    split[:settled] = split[near_duplicate_groups(ordinates[:settled])]
    group = near_duplicate_groups(ordinates)
    firsts: np.ndarray = group[:settled]
    split_of_first: np.ndarray = split[firsts]
    torn = np.isin(group, firsts[split[:settled] != split_of_first])
    split[settled:] = split[group[settled:]]
    torn[:settled] = False
    return split, torn
