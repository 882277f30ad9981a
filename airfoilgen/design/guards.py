"""What keeps an optimiser's shapes sound, smooth and apart. Each guard maps profiles to a cost or to margins."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from airfoilgen.aero.kulfan import WEIGHTS_PER_SIDE, irregularities, kulfan_basis
from airfoilgen.design.problem import Term
from airfoilgen.geometry.csrep import LEAST_NOSE_RADIUS
from airfoilgen.geometry.distinct import separation
from airfoilgen.geometry.envelope import control_places
from airfoilgen.geometry.measures import FLAT_CURVATURE, REVERSAL_STATIONS, curvature, stations_like, thickness
from airfoilgen.geometry.stations import STATIONS


def _stations_near(*places: float) -> list[int]:
    return np.abs(STATIONS[:, None] - places).argmin(0).tolist()


_FLOOR_STATIONS = _stations_near(0.1, 0.5, 0.8, 0.9, 0.96, 0.984, 0.996, 0.9998)
# Thickness rises up to the first of these stations and falls after the second, on any airfoil.
_PEAK_WITHIN = _stations_near(0.078, 0.768)
# It is checked at every few stations from the first of these to the second, and at the third.
_FIRST_RISING, _LAST_FALLING, _AT_TAIL = _stations_near(0.004, 0.996, 0.999)
# How far the nose radii of the two surfaces may differ. Kulfan's form allows a jump there, and a swept circle does not.
_MOST_LOPSIDED = 0.015
# In improving a section, a move of this size must gain 1%, and twice the allowed move all over costs about that much.
_FREE_REACH, _EXCESS_PRICE = 0.01, 1.0
# How much a cost curves along a shape's size, its slope, its bend and its bend on the front of the upper surface.
# They only scale the search's first steps, which then learns better ones.
_SIZE_GAIN, _SLOPE_GAIN, _BEND_GAIN, _SUCTION_BEND_GAIN = 45, 5, 50, 150


def soundness(ordinates: Tensor) -> Tensor:
    """Margins for a nose that is round and much the same on both sides, and for a little thickness everywhere."""
    x = stations_like(ordinates)
    roots = ordinates[:, :, 1] * ordinates.new_tensor([1, -1]) / (2 * x[1]).sqrt()
    lopsided = roots.square().diff() / _MOST_LOPSIDED
    floor = 0.02 * x[_FLOOR_STATIONS].sqrt() * (1 - x[_FLOOR_STATIONS])
    depth = thickness(ordinates)[:, _FLOOR_STATIONS] / floor
    return 10 * torch.cat([roots / (1.25 * LEAST_NOSE_RADIUS) ** 0.5 - 1, 1 - lopsided, 1 + lopsided, depth - 1], 1)


def one_peak(near: Tensor | None = None) -> Term:
    """Margins for thickness that rises and then falls, about the peak of the profile `near` if there is one."""
    peak = None if near is None else int(thickness(near).argmax())
    rise, fall = _PEAK_WITHIN if peak is None else (peak - 3, peak + 3)
    rising, falling = list(range(rise, _FIRST_RISING, -6)), [*range(fall, _LAST_FALLING, 4), _AT_TAIL]

    def margins(ordinates: Tensor) -> Tensor:
        slope = thickness(ordinates).diff() / stations_like(ordinates).diff()
        return 200 * (torch.cat([slope[:, rising], -slope[:, falling]], 1) - 0.005)

    return margins


def _bends(bend: np.ndarray, most: int) -> np.ndarray:
    """The signs, changing at most so often, that a surface's curvature is nearest to having."""
    against = np.stack([bend.clip(0), (-bend).clip(0)], 1) ** 2
    # For each count of changes and each sign: the least cost so far, and the signs that have it.
    paths: dict[tuple[int, int], tuple[float, list[int]]] = {(0, side): (0.0, []) for side in (0, 1)}
    for costs in against:
        following: dict[tuple[int, int], tuple[float, list[int]]] = {}
        for (changes, side), (cost, signs) in paths.items():
            states = [(changes, side)]
            if changes < most:
                states.append((changes + 1, 1 - side))
            for state in states:
                option = cost + costs[state[1]], [*signs, 2 * state[1] - 1]
                following[state] = min(option, following.get(state, option))
        paths = following
    return np.array(min(paths.values())[1])


def few_reversals(near: Tensor, most: Tensor) -> Term:
    """Margins that keep each surface bending as `near` does, less its smallest reversals beyond `most` (2,)."""
    sides = zip(curvature(near)[:, REVERSAL_STATIONS].numpy(), most.tolist(), strict=True)
    signs = torch.from_numpy(np.stack([_bends(bend, allowed) for bend, allowed in sides]))
    kept = torch.linspace(0, signs.shape[1] - 1, 28).round().long()
    return lambda ordinates: (
        20 * (signs * curvature(ordinates)[..., REVERSAL_STATIONS] + 0.3 * FLAT_CURVATURE)[..., kept].flatten(1)
    )


def apart_from(others: Tensor, distance: float) -> Term:
    return lambda ordinates: 10 * (separation(ordinates[:, None], others) / distance - 1)


def close_to(original: Tensor, reach: float) -> Term:
    """A cost of 1% for moving the surfaces by `reach`, in the root mean square."""
    return lambda ordinates: 0.01 * ((ordinates - original) / reach).square().mean((1, 2))


def stay_near(original: Tensor, most: float) -> Term:
    """A slight cost for any move of the surfaces, and a steep one for what goes beyond `most`."""
    slight = close_to(original, _FREE_REACH)

    def cost(ordinates: Tensor) -> Tensor:
        excess = ((ordinates - original).abs() / most - 1).relu().square().mean((1, 2))
        # It grows like a distance rather than its square, or a move that the limits force would swamp the objective.
        return slight(ordinates) + _EXCESS_PRICE * ((1 + 100 * excess).sqrt() - 1) / 10

    return cost


@cache
def smooth_directions(symmetric: bool, free_gap: bool) -> Tensor:
    """The shapes that a network sees whole, as directions (M, 2, N) in which a brief's cost curves about equally.

    Roughness's share of that curvature is exact. The rest was fitted to what the search learns on random briefs.
    """
    basis = kulfan_basis()
    upper = basis[:WEIGHTS_PER_SIDE]
    shapes = upper - upper.flip(1) if symmetric else basis[:-1]
    if free_gap:
        shapes = torch.cat([shapes, basis[-1:]])
    x = stations_like(shapes)
    slopes = shapes.diff() / x.sqrt().diff()
    suction_bends = slopes.diff()[:, :1] * (1 - x[1:-1]) ** 2
    parts = _SIZE_GAIN * shapes, _SLOPE_GAIN * slopes, _BEND_GAIN * slopes.diff(), _SUCTION_BEND_GAIN * suction_bends
    features = torch.cat([part.flatten(1) for part in parts], 1)
    rough = irregularities(shapes)
    form = features @ features.T / len(x) + 2 * rough @ rough.T
    return torch.linalg.solve_triangular(torch.linalg.cholesky(form), shapes.flatten(1), upper=False).view_as(shapes)


@cache
def smooth_moves(symmetric: bool) -> Tensor:
    """Gentle changes (M, 2K) to a CS-Rep's control values, which leave its ends' height and its gap alone."""
    t, order = torch.from_numpy(control_places()), torch.arange(1, 9)[:, None]
    heights, radii = (order * torch.pi * t**1.5).sin(), ((order - 0.5) * torch.pi * t).cos()
    moves = torch.block_diag(heights / order, radii / order) * 1e-2
    return moves[len(order) :] if symmetric else moves
