"""Telling designs apart."""

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

# Away from both ends a surface is flat enough that a difference of ordinates is at most this many true distances.
_OBLIQUITY = 1.25
_STATIONS = slice(22, 84, 5)


def distinct(ordinates: Tensor, apart: float, group: Tensor | None = None) -> Tensor:
    """Which profiles (B,) to keep, earlier ones first, so that those of one group are at least `apart`."""
    features = ordinates[..., _STATIONS].flatten(1).cpu().double().numpy()
    if group is not None:
        features = np.column_stack([features, group.cpu()])
    keep = np.ones(len(features), bool)
    # Pairs come with the earlier profile first. One that nothing earlier is close to stays, and removes those near it.
    pairs = KDTree(features).query_pairs(apart * _OBLIQUITY, p=np.inf, output_type="ndarray")
    while len(pairs):
        keep[pairs[~np.isin(pairs[:, 0], pairs[:, 1]), 1]] = False
        pairs = pairs[keep[pairs].all(1)]
    return torch.from_numpy(keep).to(ordinates.device)


def separation(first: Tensor, second: Tensor) -> Tensor:
    """The distance that `distinct` goes by, between profiles that broadcast."""
    return (first[..., _STATIONS] - second[..., _STATIONS]).abs().amax((-2, -1)) / _OBLIQUITY
