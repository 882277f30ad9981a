"""The Sinkhorn divergence between two equal sets of points (Feydy et al., 2019), with distance as the cost."""

import math

import torch
from torch import Tensor

_ITERATIONS = 8
# The entropy's weight starts this many times as large, which takes fewer iterations.
_ANNEALING = 30.0


def _distances(first: Tensor, second: Tensor) -> Tensor:
    """(n, m), by one matrix product. The points are centred, or rounding would swamp a short distance."""
    centre = second.detach().mean(0)
    first, second = first - centre, second - centre
    squares = first.square().sum(1, keepdim=True) + second.square().sum(1)
    return torch.addmm(squares, first, second.T, alpha=-2).clamp_min(1e-6).sqrt()


def _soft_minimum(cost: Tensor, potential: Tensor, entropy: float) -> Tensor:
    """The potential (n,) that best answers the other set's (m,), at a cost (n, m)."""
    return -entropy * (((potential - cost) / entropy).logsumexp(1) - math.log(len(potential)))


def _transport(moved: Tensor, fixed: Tensor, entropy: float) -> Tensor:
    """The cost of entropic transport. At the best potentials their own gradient is zero, so it is not taken."""
    cost = _distances(moved, fixed)
    with torch.no_grad():
        of_moved = cost.new_zeros(len(moved))
        for left in reversed(range(_ITERATIONS)):
            annealed = entropy * _ANNEALING ** max(2 * left / _ITERATIONS - 1, 0)
            of_fixed = _soft_minimum(cost.T, of_moved, annealed)
            of_moved = _soft_minimum(cost, of_fixed, annealed)
    return _soft_minimum(cost, of_fixed, entropy).mean() + of_fixed.mean()


def sinkhorn_divergence(drawn: Tensor, real: Tensor, entropy: float) -> Tensor:
    """Between points (n, D), less a term that only `real` decides. Without the second term, samples would shrink."""
    return _transport(drawn, real, entropy) - _transport(drawn, drawn, entropy) / 2
