"""The Sinkhorn divergence between two equal sets of points (Feydy et al., 2019), with distance as the cost."""

import torch
from torch import Tensor

_ITERATIONS = 20
# A cost counts for at most this many times the entropy's weight, which keeps the kernel within single precision.
_FARTHEST = 40.0


def _distances(first: Tensor, second: Tensor) -> Tensor:
    """(n, m), by one matrix product. The points are centred, or rounding would swamp a short distance."""
    centre = second.detach().mean(0)
    first, second = first - centre, second - centre
    squares = first.square().sum(1, keepdim=True) + second.square().sum(1)
    return torch.addmm(squares, first, second.T, alpha=-2).clamp_min(1e-6).sqrt()


def _transport(moved: Tensor, fixed: Tensor, entropy: float) -> Tensor:
    """The cost of entropic transport. At the best scalings their own gradient is zero, so it is not taken."""
    kernel = (_distances(moved, fixed) / -entropy).clamp_min(-_FARTHEST).exp()
    with torch.no_grad():
        of_moved = kernel.new_ones(len(moved))
        for _ in range(_ITERATIONS):
            of_fixed = len(moved) / (of_moved @ kernel)
            of_moved = len(fixed) / (kernel @ of_fixed)
    return entropy * ((len(fixed) / (kernel @ of_fixed)).log().mean() + of_fixed.log().mean())


def sinkhorn_divergence(drawn: Tensor, real: Tensor, entropy: float) -> Tensor:
    """Between points (n, D), less a term that only `real` decides. Without the second term, samples would shrink."""
    return _transport(drawn, real, entropy) - _transport(drawn, drawn, entropy) / 2
