"""The generator that both GANs have: a network, and then a rational Bezier curve.

It follows Chen, Chiu and Fuge (arXiv 2006.12496). A curve is (B, POINTS, 2), from the upper trailing edge round the
nose.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from airfoilgen.geometry.measures import stations_like
from airfoilgen.geometry.outline import place
from airfoilgen.geometry.stations import STATION_COUNT
from airfoilgen.models.autoencoder import with_tidy_tail
from airfoilgen.models.layers import residual_mlp

# Every second station of both surfaces.
POINTS = STATION_COUNT
_CONTROLS = 32
# Kumaraswamy distributions in the mixture that spaces the points along the curve.
_SPACINGS = 4
_WIDTH, _DEPTH = 128, 3
# The size of a unit of the network's output: in chords for x and y, and in logarithms for weights and spacings.
_X_UNIT, _Y_UNIT, _LOG_UNIT = 0.005, 0.05, 0.02
_OFF_THE_ENDS = 1e-6
# Keeps the starting control polygon near its curve.
_POLYGON_STIFFNESS = 1e-4
_CROSSED_TAIL_PRICE = 10.0


def curves_of(ordinates: Tensor) -> Tensor:
    """Profiles (B, 2, N) as the curves that the GANs learn."""
    x, y = stations_like(ordinates)[::2], ordinates[..., ::2]
    x, y = torch.cat([x.flip(0), x[1:]]), torch.cat([y[:, 0].flip(1), y[:, 1, 1:]], 1)
    return torch.stack([x.expand_as(y), y], 2)


def profiles_of(curves: Tensor) -> Tensor:
    """Curves on their own chords, with the same help at the tail as the coordinate diffusion has."""
    return with_tidy_tail(torch.from_numpy(place(curves.cpu().numpy(), uncross=False).ordinates).to(curves))


def kumaraswamy_mixture(uniform: Tensor, a: Tensor, b: Tensor, shares: Tensor) -> Tensor:
    """Rising curve parameters (B, P), from evenly spaced ones (P,) and each distribution's numbers (B, M)."""
    rest = -(a[..., None] * uniform.log()).expm1()
    return (shares[..., None] * (1 - (b[..., None] * rest.log()).exp())).sum(1)


def rational_bezier(controls: Tensor, log_weights: Tensor, parameters: Tensor) -> Tensor:
    """Points (B, P, 2) of curves with control points (B, K, 2) and their weights (B, K), at parameters (B, P)."""
    order = torch.arange(controls.shape[1], device=controls.device)
    log_binomial = -(order + 1).lgamma() - (controls.shape[1] - order).lgamma()
    # The factors that all Bernstein polynomials share cancel in the ratio.
    odds = parameters.logit(_OFF_THE_ENDS)
    slopes_and_offsets = torch.stack([order.expand_as(log_weights), log_binomial + log_weights], 2)
    shares = (slopes_and_offsets @ torch.stack([odds, torch.ones_like(odds)], 1)).softmax(1)
    return (controls.mT @ shares).mT


class Drawn(NamedTuple):
    curves: Tensor
    # What the control points are charged for scattering, uneven weights, an open tail and a crossed one.
    irregularity: Tensor


class BezierGenerator(nn.Module):
    start: Tensor
    unit: Tensor
    uniform: Tensor

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.network = residual_mlp(inputs, _WIDTH, _DEPTH, 3 * _CONTROLS + 3 * _SPACINGS)
        self.register_buffer("start", torch.zeros(_CONTROLS, 2))
        self.register_buffer("unit", torch.tensor([_X_UNIT, _Y_UNIT]))
        self.register_buffer("uniform", torch.linspace(0, 1, POINTS).clamp(_OFF_THE_ENDS, 1 - _OFF_THE_ENDS))

    def prepare(self, curves: Tensor) -> None:
        """Start from the mean of these curves."""
        identity = torch.eye(_CONTROLS).to(curves)
        basis = rational_bezier(identity[None], identity.new_zeros(1, _CONTROLS), self.uniform[None])[0]
        bends = math.sqrt(_POLYGON_STIFFNESS) * identity.diff(n=2, dim=0)
        wanted = nn.functional.pad(curves.mean(0), (0, 0, 0, len(bends)))
        self.start.copy_(torch.linalg.lstsq(torch.cat([basis, bends]), wanted).solution)

    def forward(self, inputs: Tensor) -> Drawn:
        offsets, logarithms = self.network(inputs).tensor_split([2 * _CONTROLS], 1)
        controls = self.start + self.unit * offsets.unflatten(1, (_CONTROLS, 2))
        log_weights, log_a, log_b, log_shares = (_LOG_UNIT * logarithms).split([_CONTROLS, *[_SPACINGS] * 3], 1)
        parameters = kumaraswamy_mixture(self.uniform, log_a.exp(), log_b.exp(), log_shares.softmax(1))

        tail = controls[:, 0] - controls[:, -1]
        scatter, unevenness = controls.diff(dim=1).norm(dim=2).mean(1), log_weights.square().mean(1)
        irregularity = scatter + unevenness + tail.norm(dim=1) + _CROSSED_TAIL_PRICE * (-tail[:, 1]).relu()
        return Drawn(rational_bezier(controls, log_weights, parameters), irregularity.mean())
