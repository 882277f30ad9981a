"""NeuralFoil's figures at a brief's points, linearised with one pass forward and one back.

Each figure gets a row of its own in the batch, so the gradient of the rows' sum holds the whole Jacobian.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from airfoilgen.aero.neuralfoil import DEFAULT_SIZE, neuralfoil
from airfoilgen.config.settings import ModelSize
from airfoilgen.spec.brief import Brief

# A flat suction peak has several stations at the limit, so that many of the lowest pressures are each held to it.
CP_RANKS = 8
_FIGURES = ("cl", "cd", "cm", "confidence", "cp_min")

# From steps in the Kulfan weights (B, 18) and the alphas (B, P), the figures (B, R) to first order.
Tangent = Callable[[Tensor, Tensor], Tensor]


class Probe(NamedTuple):
    figure: str
    point: int
    # Degrees added to the point's alpha.
    shift: float = 0.0
    # For cp_min: 0 is the lowest pressure, 1 the next.
    rank: int = 0


class Probes:
    def __init__(self, brief: Brief, probes: Sequence[Probe], size: ModelSize = DEFAULT_SIZE) -> None:
        self._size, self._points = size, torch.tensor([probe.point for probe in probes])
        self._columns = torch.tensor([[_FIGURES.index(probe.figure) + probe.rank] for probe in probes])
        self._shifts = torch.tensor([probe.shift for probe in probes])
        self._flows = brief.flows(self._shifts, self._points)
        self._needs_pressure = any(probe.figure == "cp_min" for probe in probes)

    def __call__(self, kulfan: Tensor, alpha: Tensor) -> tuple[Tensor, Tangent]:
        """The figures (1, R) at weights (18,) and alphas (P,). The backward pass waits until the tangent is called."""
        weights, angles = kulfan.float().repeat(len(self._points), 1), alpha[self._points].float() + self._shifts
        with torch.enable_grad():
            aero = neuralfoil(self._size).from_features(
                weights.requires_grad_(), self._flows.at(angles.requires_grad_())
            )
            figures = torch.stack([aero.cl, aero.cd, aero.cm, aero.confidence], 1)
            if self._needs_pressure:
                figures = torch.cat([figures, aero.cp.flatten(1).topk(CP_RANKS, largest=False).values], 1)
            picked = figures.gather(1, self._columns)
            total = picked.sum()
        values = picked.detach().double().T

        gradients = cache(lambda: torch.autograd.grad(total, (weights, angles)))

        def tangent(weight_steps: Tensor, alpha_steps: Tensor) -> Tensor:
            by_weight, by_angle = gradients()
            return values + weight_steps @ by_weight.double().T + alpha_steps[:, self._points] * by_angle

        return values, tangent
