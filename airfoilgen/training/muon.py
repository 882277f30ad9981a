"""The Muon optimiser (Jordan et al., 2024) in single precision.

Torch's own computes in bf16, which is very slow on a processor that has no instructions for it.
"""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.95
# An odd polynomial that drives every singular value toward 1, and how often it is applied.
_LINEAR, _CUBIC, _QUINTIC = 3.4445, -4.7750, 2.0315
_ROUNDS = 5
# The root mean square of an update, which is about AdamW's, so that one rate serves both.
_UPDATE_SIZE = 0.2


def _orthogonalised(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp_min(1e-7)
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=_CUBIC, alpha=_QUINTIC), matrix, beta=_LINEAR)
    return matrix


class SingleMuon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in group["params"]:
            if matrix.grad is None:
                continue
            momentum = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
            update = _orthogonalised(matrix.grad.lerp(momentum, _MOMENTUM))
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.sub_(update, alpha=group["lr"] * _UPDATE_SIZE * math.sqrt(max(matrix.shape)))
