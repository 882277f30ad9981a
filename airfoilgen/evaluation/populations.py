"""Metrics of whole sets of shapes (paper, section 4.1), on outlines (B, n, 2) spaced by arc length."""

import torch
from scipy.spatial import KDTree
from torch import Tensor

from airfoilgen.geometry.distance import point_set_deviation
from airfoilgen.models.batched import in_batches
from airfoilgen.models.layers import principal_axes

NEAR_COPY = 1e-3
_COVERAGE_NEIGHBOUR = 5
_PAIRS = 20_000
_SHORTLIST = 12
_SEARCH_AXES = 12


def _hausdorff(first: Tensor, first_rows: Tensor, second: Tensor, second_rows: Tensor) -> Tensor:
    return in_batches(lambda i, j: point_set_deviation(first[i], second[j]).hausdorff, first_rows, second_rows)


def diversity(outlines: Tensor, most_pairs: int = _PAIRS) -> float:
    """The mean Hausdorff distance between pairs: all of them, or that many drawn at random."""
    count = len(outlines)
    if count * (count - 1) // 2 <= most_pairs:
        first, second = torch.triu_indices(count, count, 1)
    else:
        random = torch.Generator().manual_seed(0)
        first = torch.randint(count, (most_pairs,), generator=random)
        second = (first + torch.randint(1, count, (most_pairs,), generator=random)) % count
    return _hausdorff(outlines, first, outlines, second).mean().item()


def nearest(queries: Tensor, among: Tensor, rank: int = 1) -> Tensor:
    """The Hausdorff distance (B,) from each query to its `rank`-th nearest shape.

    A tree over the leading principal components makes a shortlist, and only that is measured, so the figure can be a
    little above the true one but never below it.
    """
    axes = principal_axes(among[:: 1 + len(among) // 8192].flatten(1), _SEARCH_AXES)[0].T
    count = min(_SHORTLIST, len(among))
    shortlist = KDTree((among.flatten(1) @ axes).cpu()).query(
        (queries.flatten(1) @ axes).cpu(), range(1, count + 1), workers=-1
    )[1]
    rows = torch.arange(len(queries)).repeat_interleave(count)
    distance = _hausdorff(queries, rows, among, torch.from_numpy(shortlist).flatten()).view(-1, count)
    return distance.kthvalue(min(rank, count), 1).values


def compare_populations(samples: Tensor, training: Tensor, held_out: Tensor) -> dict[str, float]:
    """Fidelity is zero for a model that copies, so the same figures for held-out shapes stand beside it."""
    held_out = held_out[torch.randperm(len(held_out), generator=torch.Generator().manual_seed(0))[: len(samples)]]
    to_training, held_out_to_training = nearest(samples, training), nearest(held_out, training)
    # Coverage as in Naeem et al. (2020). A shape's nearest neighbour in its own set is itself.
    neighbourhood = nearest(held_out, held_out, _COVERAGE_NEIGHBOUR + 1)
    return {
        "fidelity": to_training.mean().item(),
        "held_out_fidelity": held_out_to_training.mean().item(),
        "near_copies": (to_training < NEAR_COPY).float().mean().item(),
        "held_out_near_copies": (held_out_to_training < NEAR_COPY).float().mean().item(),
        "distance_to_held_out": nearest(samples, held_out).mean().item(),
        "coverage": (nearest(held_out, samples) <= neighbourhood).float().mean().item(),
        "diversity": diversity(samples),
        "dataset_diversity": diversity(training),
    }
