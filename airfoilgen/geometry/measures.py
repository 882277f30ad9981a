"""Geometric measures of profiles (B, 2, N), in chord fractions, and the test of their validity."""

from functools import cache, lru_cache

import numpy as np
import torch
from torch import Tensor

from airfoilgen.geometry.stations import STATIONS

MOST_REVERSALS = 3
# Curvature reversals are counted over this part of the chord, where the curvature's size is above FLAT_CURVATURE.
REVERSAL_SPAN = (0.05, 0.95)
FLAT_CURVATURE = 0.1
_SHARPEST_TURN = np.radians(55)
_DEEPEST_WAIST = 5e-5
# Files hold eight decimals; the surfaces must stay apart in them.
_LEAST_THICKNESS = 1e-7


@cache
def _stations(device: torch.device, dtype: torch.dtype) -> Tensor:
    return torch.tensor(STATIONS, device=device, dtype=dtype)


def stations_like(ordinates: Tensor) -> Tensor:
    return _stations(ordinates.device, ordinates.dtype)


def thickness(ordinates: Tensor) -> Tensor:
    """Upper less lower ordinate at each station (B, N)."""
    return ordinates[..., 0, :] - ordinates[..., 1, :]


def max_thickness(ordinates: Tensor) -> Tensor:
    return thickness(ordinates).amax(-1)


def max_camber(ordinates: Tensor) -> Tensor:
    """The mean line's farthest departure from the chord, with its sign."""
    camber = ordinates.mean(-2)
    return camber.gather(-1, camber.abs().argmax(-1, keepdim=True))[..., 0]


def te_gap(ordinates: Tensor) -> Tensor:
    return thickness(ordinates)[..., -1]


@lru_cache(256)
def _between_stations(x: float) -> tuple[int, float]:
    after = int(np.searchsorted(STATIONS, x).clip(1, len(STATIONS) - 1))
    return after, float(np.interp(x**0.5, STATIONS[after - 1 : after + 1] ** 0.5, [0, 1]))


def thickness_at(ordinates: Tensor, x: float | Tensor) -> Tensor:
    """Thickness between the stations, linear in the root of x as it is at a round nose. `x` may be one a profile."""
    if isinstance(x, Tensor):
        roots, depth = stations_like(ordinates).sqrt(), thickness(ordinates)
        root = x.sqrt().expand(len(depth))[:, None].contiguous()
        later = torch.searchsorted(roots, root).clamp(1, len(roots) - 1)
        between = (root - roots[later - 1]) / (roots[later] - roots[later - 1])
        return depth.gather(1, later - 1).lerp(depth.gather(1, later), between)[:, 0]
    after, share = _between_stations(x)
    ahead, behind = thickness(ordinates[..., after - 1 : after + 1]).unbind(-1)
    return ahead.lerp(behind, share)


def thickness_position(ordinates: Tensor) -> Tensor:
    """Where the thickness peaks: the vertex of a parabola through the three stations there."""
    depth = thickness(ordinates)
    peak = depth.argmax(-1, keepdim=True).clamp(1, len(STATIONS) - 2)
    before, at, after = (depth.gather(-1, peak + offset) for offset in (-1, 0, 1))
    vertex = peak + ((after - before) / (2 * (2 * at - before - after).clamp_min(1e-9))).clamp(-1, 1)
    return (1 - (vertex[..., 0] * torch.pi / (len(STATIONS) - 1)).cos()) / 2


def te_angle(ordinates: Tensor) -> Tensor:
    """The wedge angle over the last 2% of the chord, in degrees."""
    return ((thickness_at(ordinates, 0.98) - te_gap(ordinates)) / 0.02).atan().rad2deg()


def area(ordinates: Tensor) -> Tensor:
    return torch.trapezoid(thickness(ordinates), stations_like(ordinates))


def nose_radius(ordinates: Tensor) -> Tensor:
    """The radius of the circle at the nose that has the profile's thickness at 0.1% of the chord."""
    x = float(STATIONS[2])
    return (thickness(ordinates)[..., 2].square() / 4 + x**2) / (2 * x)


MEASURES = {
    "thickness": max_thickness,
    "thickness_position": thickness_position,
    "camber": max_camber,
    "area": area,
    "nose_radius": nose_radius,
    "te_gap": te_gap,
    "te_angle": te_angle,
}


def describe(ordinates: Tensor) -> dict[str, Tensor]:
    return {name: measure(ordinates) for name, measure in MEASURES.items()}


def _headings(ordinates: Tensor) -> Tensor:
    return (ordinates.diff() / stations_like(ordinates).diff()).atan()


def curvature(ordinates: Tensor) -> Tensor:
    """Curvature (B, 2, N - 2) at the inner stations, positive where a surface bends upward."""
    length = ordinates.diff().hypot(stations_like(ordinates).diff())
    return 2 * _headings(ordinates).diff() / (length[..., 1:] + length[..., :-1])


REVERSAL_STATIONS = slice(*(int(i) for i in np.searchsorted(STATIONS[1:-1], REVERSAL_SPAN)))


def reversals(ordinates: Tensor) -> Tensor:
    """How often each surface's curvature changes sign (B, 2)."""
    bend = curvature(ordinates)[..., REVERSAL_STATIONS]
    sign = bend.sign() * (bend.abs() > FLAT_CURVATURE)
    last_bent = (sign.abs() * torch.arange(sign.shape[-1], device=sign.device)).cummax(-1).values.long()
    held = sign.gather(-1, last_bent)
    return (held[..., 1:] * held[..., :-1] < 0).sum(-1)


def is_wavy(ordinates: Tensor) -> Tensor:
    return reversals(ordinates).amax(-1) > MOST_REVERSALS


def ripple(ordinates: Tensor) -> Tensor:
    """A differentiable stand-in for reversals (B,): how much each surface's curvature swings beyond one or two."""
    sign = (curvature(ordinates)[..., REVERSAL_STATIONS] / (3 * FLAT_CURVATURE)).tanh()
    return (sign.diff().abs().sum(-1) / 2 - 1.5).relu().square().sum(-1)


def faults(ordinates: Tensor) -> dict[str, Tensor]:
    """For each breach of the paper's four geometric characteristics, which profiles have it (B,)."""
    x, depth, headings = stations_like(ordinates), thickness(ordinates), _headings(ordinates)
    one_peak = depth.cummax(-1).values.minimum(depth.flip(-1).cummax(-1).values.flip(-1))
    nose_turn = torch.pi - headings[:, 0, 0] + headings[:, 1, 0]
    holds = {
        "surfaces cross": (depth[:, 1:-1].amin(-1) > _LEAST_THICKNESS) & (depth[:, -1] >= 0),
        "second thickness peak": (one_peak - depth).amax(-1) < _DEEPEST_WAIST,
        "corner": headings.diff().abs().amax((1, 2)).maximum(nose_turn) < _SHARPEST_TURN,
        # The chord is defined by the point farthest from the tail, so no other point may be as far as the nose.
        "nose off the chord": (ordinates.square() - 0.99 * x * (2 - x))[..., 1:].amax((1, 2)) < 0,
    }
    return {name: ~held for name, held in holds.items()}


def is_sound(ordinates: Tensor) -> Tensor:
    """Whether each profile is free of `faults`. It may still be wavy."""
    return ~torch.stack(list(faults(ordinates).values())).any(0)
