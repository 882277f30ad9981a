"""The 18 numbers by which NeuralFoil sees a shape.

They are a least-squares fit of Kulfan's class-shape form: eight Bernstein weights for the upper surface, eight for the
lower, one for the nose's camber, and the trailing-edge gap. At fixed stations that fit is a constant matrix.
"""

from functools import cache
from math import comb

import numpy as np
import torch
from torch import Tensor

from airfoilgen.geometry.measures import stations_like
from airfoilgen.geometry.stations import STATIONS

WEIGHTS_PER_SIDE = 8
KULFAN_SIZE = 2 * WEIGHTS_PER_SIDE + 2
# What the fit misses is measured along this many waves, in camber and again in thickness, from this order up.
DETAIL_MODES, _FIRST_DETAIL = 16, 5
_DETAIL_UNIT = 3e-4
_MOST_HIDDEN_DETAIL = 2e-3
_ROUGHNESS, _NOSE_JUMP = 0.03, 8.0


@cache
def _matrices(device: torch.device, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
    """The basis (18, 2N), its fit (2N, 18), and the change in the other weights per unit of gap taken away (18,)."""
    x, order = STATIONS, WEIGHTS_PER_SIDE - 1
    bernstein = np.array([comb(order, i) * x**i * (1 - x) ** (order - i) for i in range(WEIGHTS_PER_SIDE)])
    nose = x * (1 - x) ** (WEIGHTS_PER_SIDE + 0.5)
    basis = np.vstack([np.kron(np.eye(2), np.sqrt(x) * (1 - x) * bernstein), np.r_[nose, nose], np.r_[x, -x] / 2])
    refit = np.r_[basis[-1] @ np.linalg.pinv(basis[:-1]), -1]
    basis_t, fit_t, refit_t = (
        torch.tensor(a, device=device, dtype=dtype) for a in (basis, np.linalg.pinv(basis), refit)
    )
    return basis_t, fit_t, refit_t


def fit_kulfan(ordinates: Tensor) -> Tensor:
    """The weights (..., 18) of profiles (..., 2, N). As in NeuralFoil, a negative gap is refitted as zero."""
    _, fit, refit = _matrices(ordinates.device, ordinates.dtype)
    weights = ordinates.flatten(-2) @ fit
    return weights + weights[..., -1:].clamp_max(0) * refit


def kulfan_basis() -> Tensor:
    """The profile (18, 2, N) of each weight alone."""
    return _matrices(torch.device("cpu"), torch.float64)[0].unflatten(1, (2, -1))


def hidden_detail(ordinates: Tensor) -> Tensor:
    """What NeuralFoil cannot see of each profile: its ordinates less those of its Kulfan fit (..., 2, N)."""
    basis = _matrices(ordinates.device, ordinates.dtype)[0]
    return ordinates - (fit_kulfan(ordinates) @ basis).view_as(ordinates)


def irregularities(ordinates: Tensor) -> Tensor:
    """How the weights of profiles (B, 2, N) zigzag, which is how an optimum games a network, or jump at the nose."""
    weights = fit_kulfan(ordinates)[:, : 2 * WEIGHTS_PER_SIDE].unflatten(1, (2, -1))
    return torch.cat([_ROUGHNESS**0.5 * weights.diff(2).flatten(1), _NOSE_JUMP**0.5 * weights[:, :, :1].sum(1)], 1)


def roughness(ordinates: Tensor) -> Tensor:
    """A small cost (B,) on those, to add to an objective."""
    return irregularities(ordinates).square().sum(1)


def is_seen_whole(ordinates: Tensor) -> Tensor:
    """Whether each profile is so near its Kulfan fit that a network's figures are those of the profile."""
    return hidden_detail(ordinates).abs().amax((-2, -1)) < _MOST_HIDDEN_DETAIL


@cache
def _detail_matrix(device: torch.device, dtype: torch.dtype) -> Tensor:
    basis, fit, _ = (matrix.numpy() for matrix in _matrices(torch.device("cpu"), torch.float64))
    orders, angle = np.arange(DETAIL_MODES) + _FIRST_DETAIL, np.linspace(0, np.pi, len(STATIONS))
    waves = np.kron([[1, 1], [1, -1]], np.sin(angle[:, None] * orders)) / len(STATIONS)
    return torch.tensor((waves - fit @ (basis @ waves)) / _DETAIL_UNIT, device=device, dtype=dtype)


def fit_details(ordinates: Tensor) -> Tensor:
    """The hidden detail of profiles (..., 2, N) as amplitudes (..., 2 * DETAIL_MODES): of camber, then of thickness."""
    return ordinates.flatten(-2) @ _detail_matrix(ordinates.device, ordinates.dtype)


def flap_weights(hinge: Tensor) -> Tensor:
    """The change in the weights (..., 18) for each radian of a flap, as a shear that keeps both ends on the chord."""
    x, hinge = stations_like(hinge), hinge[..., None]
    rise = (1 - hinge) * x - (x - hinge).relu()
    return torch.cat([rise, rise], -1) @ _matrices(hinge.device, hinge.dtype)[1]
