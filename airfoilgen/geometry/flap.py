"""A section with its plain flap deflected, as a builder would cut it."""

import numpy as np
from numpy.typing import NDArray

from airfoilgen.geometry.stations import STATIONS

# Points this near a corner are left out, and an arc has a point in each stretch of this length.
_SPACING = 1.5e-3


def deflected(ordinates: NDArray[np.floating], flap: float, hinge: float, hinge_y: float) -> NDArray[np.float64]:
    """The Selig loop (n, 2) of a profile (2, N) whose rear is turned `flap` degrees down about the hinge.

    The nose stays at the origin. An arc closes the surface that opens, and the other is trimmed where it overlaps.
    """
    top, bottom = (np.interp(hinge, STATIONS, side) for side in ordinates)
    pivot = hinge + 1j * (bottom + hinge_y * (top - bottom))
    upper, lower = (_surface(STATIONS + 1j * side - pivot, np.radians(flap)) + pivot for side in ordinates)
    loop = np.concatenate([upper[::-1], lower[1:]])
    return np.stack([loop.real, loop.imag], -1)


def _surface(points: NDArray[np.complex128], angle: float) -> NDArray[np.complex128]:
    """One surface from nose to tail, with the hinge at the origin."""

    def height(x: float) -> complex:
        return x + 1j * np.interp(x, points.real, points.imag)

    turn, radius = np.exp(-1j * angle), height(0).imag
    if radius * angle > 0:
        cut = 0.0
        joint = height(0) * np.exp(-1j * np.linspace(0, angle, int(abs(radius * angle) / _SPACING) + 1))
    else:
        # Both parts end on the line that halves the angle between them.
        cut = abs(radius * np.tan(angle / 2))
        joint = np.array([(height(-cut) + height(cut) * turn) / 2])
    ahead, behind = points[points.real < -cut - _SPACING], points[points.real > cut + _SPACING]
    return np.concatenate([ahead, joint, behind * turn])
