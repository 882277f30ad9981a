"""From a speed, a chord and a fluid to the numbers that a brief takes. Units are SI."""

import math
from typing import NamedTuple

from airfoilgen.base.errors import InputError, check_within

_GRAVITY, _SEA_LEVEL_PRESSURE = 9.80665, 101_325.0
# The standard atmosphere: its temperature falls up to the tropopause, and is constant from there to 20 km.
_SEA_LEVEL_TEMPERATURE, _LAPSE, _TROPOPAUSE, _HIGHEST = 288.15, 0.0065, 11_000.0, 20_000.0
_GAS_CONSTANT, _HEAT_RATIO = 287.053, 1.4
_SUTHERLAND_FACTOR, _SUTHERLAND_TEMPERATURE = 1.458e-6, 110.4
_DEEPEST = 1000.0


class _Water(NamedTuple):
    density: float
    kinematic_viscosity: float
    vapour_pressure: float


# At 15 degrees Celsius.
_WATERS = {"fresh water": _Water(999.1, 1.139e-6, 1706.0), "sea water": _Water(1026.0, 1.189e-6, 1671.0)}
FLUIDS = ("air", *_WATERS)


class Conditions(NamedTuple):
    re: float
    mach: float
    # Water cavitates where the pressure coefficient falls below this.
    least_cp: float | None


def conditions(fluid: str, speed: float, chord: float, level: float = 0.0) -> Conditions:
    """`level` is the altitude in air, and the depth in water."""
    check_within("speed", speed, (0.01, 1000))
    check_within("chord", chord, (1e-3, 100))
    if fluid == "air":
        return _in_air(speed, chord, check_within("altitude", level, (0, _HIGHEST)))
    if fluid not in _WATERS:
        raise InputError(f"fluid is {fluid!r}; choose from {', '.join(FLUIDS)}")
    water = _WATERS[fluid]
    pressure = _SEA_LEVEL_PRESSURE + water.density * _GRAVITY * check_within("depth", level, (0, _DEEPEST))
    cavitation_number = (pressure - water.vapour_pressure) / (water.density * speed**2 / 2)
    return Conditions(speed * chord / water.kinematic_viscosity, 0.0, -cavitation_number)


def _in_air(speed: float, chord: float, altitude: float) -> Conditions:
    temperature = _SEA_LEVEL_TEMPERATURE - _LAPSE * min(altitude, _TROPOPAUSE)
    pressure = _SEA_LEVEL_PRESSURE * (temperature / _SEA_LEVEL_TEMPERATURE) ** (_GRAVITY / _GAS_CONSTANT / _LAPSE)
    pressure *= math.exp(-_GRAVITY * max(altitude - _TROPOPAUSE, 0) / (_GAS_CONSTANT * temperature))
    density = pressure / (_GAS_CONSTANT * temperature)
    viscosity = _SUTHERLAND_FACTOR * temperature**1.5 / (temperature + _SUTHERLAND_TEMPERATURE)
    sound = math.sqrt(_HEAT_RATIO * _GAS_CONSTANT * temperature)
    return Conditions(density * speed * chord / viscosity, speed / sound, None)
