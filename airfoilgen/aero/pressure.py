"""Surface speed and pressure.

A speed here is that at the boundary layer's edge over the free stream's, as an incompressible flow would have it, and
is negative where the lower surface's flow runs aft. The Karman-Tsien rule turns it into a pressure, as in XFoil.
"""

from typing import Any

import numpy as np

LAYER_POINTS = 32
# Where NeuralFoil gives the speed on each surface, as chord fractions.
SPEED_STATIONS = (np.arange(LAYER_POINTS) + 0.5) / LAYER_POINTS
# A suction peak at the nose or over a hinge can lie between those stations, so these stretches' peaks come after them.
NOSE_STRETCHES = ((0, 0.001), (0.001, 0.004), (0.004, 0.012), (0.012, 0.03), (0.03, 0.06))
PEAK_STRETCHES = (*NOSE_STRETCHES, (0.55, 0.95))
SPEED_COUNT = LAYER_POINTS + len(PEAK_STRETCHES)

_HEAT_RATIO = 1.4


def pressure_of(speed: Any, mach: Any) -> Any:
    """The pressure coefficient. Both arguments are numbers, arrays or tensors that broadcast."""
    incompressible, beta = 1 - speed**2, (1 - mach**2) ** 0.5
    # The rule has a pole, far into the supersonic, beyond which suction would turn into pressure.
    return incompressible / (beta + mach**2 / (2 + 2 * beta) * incompressible).clip(0.05)


def incompressible_speed(speed: np.ndarray, mach: float) -> np.ndarray:
    """The speed that the Karman-Tsien rule turns into this true one."""
    ratio = (mach / (1 + (1 - mach**2) ** 0.5)) ** 2
    return 2 * speed / (1 - ratio + np.sqrt((1 - ratio) ** 2 + 4 * ratio * speed**2))


def sonic_pressure(mach: Any) -> Any:
    """The pressure coefficient at which the local flow reaches Mach 1. Below it there are shocks, which XFoil lacks."""
    ratio = (2 + (_HEAT_RATIO - 1) * mach**2) / (_HEAT_RATIO + 1)
    return 2 * (ratio ** (_HEAT_RATIO / (_HEAT_RATIO - 1)) - 1) / (_HEAT_RATIO * mach**2 + 1e-12)


def speeds_of(x: np.ndarray, speed: np.ndarray) -> np.ndarray:
    """Each surface's speeds (2, SPEED_COUNT), from those at a loop's points, which start at the upper tail."""
    nose = x.argmin()
    stretches = np.array(PEAK_STRETCHES)
    sides = []
    for along, sign in ((slice(nose, None, -1), 1), (slice(nose, None), -1)):
        place, aft = np.maximum.accumulate(x[along] - x[nose]), sign * speed[along]
        within = (place >= stretches[:, :1]) & (place <= stretches[:, 1:])
        at_ends = np.interp(np.sqrt(stretches), np.sqrt(place), aft).max(1)
        peaks = np.maximum(np.where(within, aft, -np.inf).max(1), at_ends)
        sides.append(sign * np.concatenate([np.interp(SPEED_STATIONS, place, aft), peaks]))
    return np.stack(sides)


def pressure_curve(pressure: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Places and pressures from the upper tail round the nose, given both surfaces' pressures (2, S)."""
    places, columns = SPEED_STATIONS, np.arange(LAYER_POINTS)
    if pressure.shape[1] == SPEED_COUNT:
        # The nose's stretches stand in for the stations that lie among them.
        behind = NOSE_STRETCHES[-1][1] < SPEED_STATIONS
        places = np.concatenate([np.mean(NOSE_STRETCHES, 1), places[behind]])
        columns = np.concatenate([LAYER_POINTS + np.arange(len(NOSE_STRETCHES)), columns[behind]])
    return np.concatenate([places[::-1], places]), np.concatenate([pressure[0, columns[::-1]], pressure[1, columns]])
