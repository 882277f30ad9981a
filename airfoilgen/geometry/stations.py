"""The chordwise stations that every profile shares.

A batch of profiles is an array of ordinates, shaped (B, 2, STATION_COUNT): the upper surface, then the lower, each from
the nose to the tail. The chord runs from the nose at (0, 0) to the middle of the trailing edge at (1, 0).
"""

import numpy as np
from numpy.typing import NDArray

STATION_COUNT = 101


def cosine_spacing(count: int) -> NDArray[np.float64]:
    """Values from 0 to 1 that cluster at both ends."""
    return (1 - np.cos(np.linspace(0, np.pi, count))) / 2


STATIONS = cosine_spacing(STATION_COUNT)


def selig_points(ordinates: NDArray[np.floating]) -> NDArray[np.float64]:
    """Ordinates (..., 2, N) as points (..., 2N - 1, 2), from the upper trailing edge round the nose."""
    x = np.concatenate([STATIONS[::-1], STATIONS[1:]])
    y = np.concatenate([ordinates[..., 0, ::-1], ordinates[..., 1, 1:]], axis=-1)
    return np.stack(np.broadcast_arrays(x, y), axis=-1)
