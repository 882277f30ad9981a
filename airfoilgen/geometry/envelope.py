"""The envelope of circles swept along a spine (paper, Eqs 1 to 4).

A CS-Rep is a tensor (B, 2, CONTROL_COUNT): the control values of two cubic B-splines, the spine's height Y(t) and the
radius R(t), for t from 0 to 1. Circle t has its leftmost point at x = t^2, so its centre is (t^2 + R, Y). Thus

- the first circle touches x = 0 at the nose and no later one overhangs it;
- Eq. 3 has a real root wherever R' > -t, which is a linear condition on the control values;
- a parabolic nose has R linear in t, so few control values are needed.

The last circle lies just behind x = 1, where the profile is cut. Its radius makes the trailing edge sharp or blunt.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from scipy.interpolate import BSpline
from torch import Tensor

from airfoilgen.geometry.stations import STATIONS, cosine_spacing

CONTROL_COUNT = 14
_DEGREE = 3
# The splines are tabulated at this many circles. Every _STRIDE-th one serves to find which touches each station.
_CIRCLES = 1025
_STRIDE = 16


def knots() -> np.ndarray:
    """The knot vector in t. It tightens toward the tail, where even steps in t would be long steps in x."""
    even = np.linspace(0, 1, CONTROL_COUNT - _DEGREE + 1)
    return np.pad(0.5 * even + 0.5 * np.sin(even * np.pi / 2), _DEGREE, mode="edge")


def spline_basis(t: np.ndarray, derivative: int = 0) -> np.ndarray:
    """The weight (..., K) of each control value at t."""
    return BSpline(knots(), np.eye(CONTROL_COUNT), _DEGREE)(t, derivative)


class _Tables(NamedTuple):
    t: Tensor
    basis: Tensor
    slope_basis: Tensor
    stations: Tensor
    side: Tensor


@cache
def _tables(device: torch.device, dtype: torch.dtype) -> _Tables:
    t = cosine_spacing(_CIRCLES)
    arrays = t, spline_basis(t).T, spline_basis(t, 1).T, STATIONS[1:], [[1.0], [-1.0]]
    return _Tables(*(torch.tensor(np.ascontiguousarray(a), device=device, dtype=dtype) for a in arrays))


class Contacts(NamedTuple):
    """Which circle touches each station after the nose, and the outward normal there. All (B, 2, N - 1)."""

    circle: Tensor
    normal_x: Tensor
    normal_y: Tensor
    # (B,): whether the point of contact ever runs backward, which is a fold in the envelope.
    folded: Tensor


def _direction(t: Tensor, height_slope: Tensor, radius_slope: Tensor, side: Tensor) -> tuple[Tensor, Tensor]:
    """Eq. 3: the unit vector from a circle's centre to the point where it touches the envelope."""
    x_slope = 2 * t + radius_slope
    speed_squared = x_slope.square() + height_slope.square()
    root = side * (4 * t * (t + radius_slope) + height_slope.square()).clamp_min(0).sqrt()
    return (
        (-radius_slope * x_slope - root * height_slope) / speed_squared,
        (-radius_slope * height_slope + root * x_slope) / speed_squared,
    )


@torch.no_grad()
def find_contacts(csrep: Tensor) -> Contacts:
    """Solve Eq. 2 for the circle that touches each surface at each station."""
    tables = _tables(csrep.device, csrep.dtype)
    slopes = csrep @ tables.slope_basis
    t, few = tables.t[::_STRIDE], slopes[..., ::_STRIDE].contiguous()
    radius = csrep[:, 1:] @ tables.basis[:, ::_STRIDE]
    # In the root of x, the point of contact moves almost linearly from one circle to the next.
    reach = (t.square() + radius * (1 + _direction(t, few[:, :1], few[:, 1:], tables.side)[0])).clamp_min(0).sqrt()
    folded = (reach.diff().amin((1, 2)) > 0).logical_not()

    wanted = tables.stations.sqrt().expand(len(csrep), 2, -1).contiguous()
    after = torch.searchsorted(reach, wanted).clamp(1, len(t) - 1)
    low, high = reach.gather(2, after - 1), reach.gather(2, after)
    share = ((wanted - low) / (high - low)).nan_to_num().clamp(0, 1)
    on_nose_arc = wanted <= reach[..., :1]
    circle = ((after - 1 + share) * _STRIDE).round().long().clamp_min(1).masked_fill(on_nose_arc, 0)

    normal_x, normal_y = _direction(tables.t[circle], *_pick(slopes, circle), tables.side)
    arc_x = tables.stations / radius[..., :1] - 1
    arc_y = tables.side * (1 - arc_x.square()).clamp_min(0).sqrt()
    return Contacts(circle, arc_x.where(on_nose_arc, normal_x), arc_y.where(on_nose_arc, normal_y), folded)


def _pick(curves: Tensor, circle: Tensor) -> tuple[Tensor, Tensor]:
    """Both tabulated curves (B, 2, circles) at the given circles (B, 2, N)."""
    picked = curves.gather(2, circle.flatten(1)[:, None].expand(-1, 2, -1))
    return picked[:, 0].view_as(circle), picked[:, 1].view_as(circle)


def _onto_chord(ordinates: Tensor, stations: Tensor) -> Tensor:
    """Put the middle of a blunt, sloping trailing edge on the chord, and add the nose. Linear in (..., 2, N - 1)."""
    return torch.nn.functional.pad(ordinates - stations * ordinates[..., -1:].mean(-2, keepdim=True), (1, 0))


def ordinates_at(csrep: Tensor, contacts: Contacts) -> Tensor:
    """Eq. 1: the profiles (B, 2, N), read off each touching circle's tangent.

    By the envelope theorem the ordinate is stationary in the choice of circle, so gradients need not pass through it.
    """
    tables = _tables(csrep.device, csrep.dtype)
    height, radius = _pick(csrep @ tables.basis, contacts.circle)
    behind = tables.stations - tables.t[contacts.circle].square()
    ordinates = height + (radius + contacts.normal_x * (radius - behind)) / contacts.normal_y
    return _onto_chord(ordinates, tables.stations)


def ordinate_jacobian(csrep: Tensor, contacts: Contacts) -> Tensor:
    """The derivative (B, 2K, 2, N) of `ordinates_at` by each control value, heights first."""
    tables = _tables(csrep.device, csrep.dtype)
    by_height = tables.basis[:, contacts.circle.flatten()].unflatten(1, contacts.circle.shape).transpose(0, 1)
    by_radius = by_height * ((1 + contacts.normal_x) / contacts.normal_y)[:, None]
    return _onto_chord(torch.cat([by_height, by_radius], 1), tables.stations)


def circles(csrep: Tensor, t: np.ndarray) -> Tensor:
    """The centre's x, its y and the radius (B, len(t), 3) of the circles at t."""
    height, radius = (csrep @ csrep.new_tensor(spline_basis(t).T)).unbind(1)
    return torch.stack([csrep.new_tensor(t**2) + radius, height, radius], -1)


def control_places() -> np.ndarray:
    """The t (K,) that each control value stands for: its Greville abscissa."""
    return np.convolve(knots()[1:-1], np.ones(_DEGREE) / _DEGREE, "valid")
