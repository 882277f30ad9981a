"""What makes a shape usable, and the measures of one that is awkward to build. All take profiles (B, 2, N)."""

import numpy as np
from torch import Tensor

from airfoilgen.geometry.measures import (
    MOST_REVERSALS,
    curvature,
    is_sound,
    max_thickness,
    reversals,
    stations_like,
    thickness,
)
from airfoilgen.geometry.stations import STATIONS

# A hollow lies in the first stretch, and the surface turns convex again before the second ends.
_HOLLOW_SPAN, _CONVEX_UNTIL = (0.01, 0.4), 0.75
_TAIL_SPAN = (0.94, 0.99)
_REAR_SPAN = (0.65, 0.96)


def is_usable(ordinates: Tensor, most_reversals: Tensor | int = MOST_REVERSALS) -> Tensor:
    """Whether each profile is free of faults, and neither surface has more than so many reversals of curvature."""
    return is_sound(ordinates) & (reversals(ordinates) <= most_reversals).all(-1)


def _inner(span: tuple[float, float], stride: int) -> slice:
    """Every so many of the inner stations, at which curvature is known, within a span."""
    start, stop = np.searchsorted(STATIONS[1:-1], span).tolist()
    return slice(start, stop, stride)


def convexity(ordinates: Tensor) -> Tensor:
    """Curvature (B, 2, N - 2) at the inner stations, positive where a surface bulges outward."""
    return curvature(ordinates) * ordinates.new_tensor([[-1], [1]])


def hollows(ordinates: Tensor) -> Tensor:
    """At stations behind the nose (B, K), the lesser of the concavity there and the greatest convexity further aft.

    So a dent counts, and undercamber that runs on toward the tail does not.
    """
    bulge = convexity(ordinates)[..., : _inner((0, _CONVEX_UNTIL), 1).stop]
    further_aft = bulge.flip(-1).cummax(-1).values.flip(-1)
    return (-bulge).minimum(further_aft)[..., _inner(_HOLLOW_SPAN, 3)].flatten(-2)


def tail_bends(ordinates: Tensor) -> Tensor:
    """Both surfaces' curvature near the tail (B, K), with each sign, so that the greatest is the greatest size."""
    bend = curvature(ordinates)[..., _inner(_TAIL_SPAN, 4)].flatten(-2)
    return (bend[..., None, :] * bend.new_tensor([[1], [-1]])).flatten(-2)


def rear_thicknesses(ordinates: Tensor) -> Tensor:
    """Thickness at rear stations (B, K), over that of a wedge that is as thick at the nose as the section's peak."""
    rear = _inner(_REAR_SPAN, 4)
    wedge = max_thickness(ordinates)[..., None] * (1 - stations_like(ordinates)[1:-1][rear])
    return thickness(ordinates)[..., 1:-1][..., rear] / wedge
