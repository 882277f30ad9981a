"""NACA four-digit and five-digit sections, in batches and with continuous parameters.

Outlines are Selig loops (B, 2 * count - 1, 2) in the design frame: the mean line runs from (0, 0) to (1, 0), and the
thickness is laid off normal to it. The nose of a cambered section therefore reaches a little ahead of x = 0.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from airfoilgen.base.errors import InputError
from airfoilgen.geometry.stations import STATION_COUNT, cosine_spacing

Floats = NDArray[np.float64]


class MeanLine(NamedTuple):
    """A five-digit mean line at a design CL of 0.3: two cubics that meet at x = r."""

    name: str
    r: float
    k1: float
    k2_over_k1: float = 0.0


MEAN_LINES = (
    MeanLine("210", 0.0580, 361.4),
    MeanLine("220", 0.1260, 51.64),
    MeanLine("230", 0.2025, 15.957),
    MeanLine("240", 0.2900, 6.643),
    MeanLine("250", 0.3910, 3.230),
    MeanLine("221", 0.1300, 51.99, 0.000764),
    MeanLine("231", 0.2170, 15.793, 0.00677),
    MeanLine("241", 0.3180, 6.520, 0.0303),
    MeanLine("251", 0.4410, 3.191, 0.1355),
)
_TABULATED_CL = 0.3


def naca4(
    camber: ArrayLike, position: ArrayLike, thickness: ArrayLike, closed: ArrayLike = False, count: int = STATION_COUNT
) -> Floats:
    """Sections from chord fractions (B,): NACA 2412 is (0.02, 0.4, 0.12). `count` is the points on each surface."""
    x = cosine_spacing(count)
    camber, position = _column(camber), _column(position)
    run = np.where(x < position, position, 1 - position)
    bend = camber / np.maximum(run, 1e-9) ** 2
    return _clothe(x, camber - bend * (x - position) ** 2, -2 * bend * (x - position), thickness, closed)


def naca5(
    design_cl: ArrayLike, line: ArrayLike, thickness: ArrayLike, closed: ArrayLike = False, count: int = STATION_COUNT
) -> Floats:
    """Sections from arrays (B,), where `line` indexes MEAN_LINES: NACA 23012 is (0.3, 2, 0.12)."""
    x = cosine_spacing(count)
    constants = np.array([mean_line[1:] for mean_line in MEAN_LINES])[np.atleast_1d(line)]
    r, k1, ratio = constants.T[..., None]
    scale = k1 / 6 * _column(design_cl) / _TABULATED_CL
    # The simple lines are the reflexed ones with k2 = 0.
    cubic = np.where(x < r, 1, ratio)
    fall = ratio * (1 - r) ** 3 + r**3
    height = scale * (cubic * (x - r) ** 3 - fall * x + r**3)
    return _clothe(x, height, scale * (3 * cubic * (x - r) ** 2 - fall), thickness, closed)


def from_designation(digits: str) -> Floats:
    """The outline (n, 2) of a section such as "2412", "23012" or "23112", with the standard open trailing edge."""
    if not (digits.isascii() and digits.isdigit() and len(digits) in (4, 5)):
        raise InputError(f"NACA {digits}: a designation has four or five digits, such as 2412 or 23012")
    lead, thickness = int(digits[0]), int(digits[-2:]) / 100
    if not thickness:
        raise InputError(f"NACA {digits}: the last two digits give a thickness of zero")
    if len(digits) == 4:
        if lead and digits[1] == "0":
            raise InputError(f"NACA {digits}: a cambered section needs a second digit from 1 to 9 to place its camber")
        return naca4(lead / 100, int(digits[1]) / 10, thickness)[0]
    if lead == 6:
        raise InputError(f"NACA {digits[:2]}-{digits[2:]} is a six-series section, which has no formula")
    lines = [mean_line.name[1:] for mean_line in MEAN_LINES]
    if digits[1:3] not in lines:
        raise InputError(
            f"NACA {digits}: no five-digit mean line has {digits[1:3]} as its second and third digits; "
            f"they are {', '.join(lines)}"
        )
    return naca5(0.15 * lead, lines.index(digits[1:3]), thickness)[0]


def _column(values: ArrayLike) -> Floats:
    return np.asarray(values, dtype=np.float64).reshape(-1, 1)


def _clothe(x: Floats, height: Floats, slope: Floats, thickness: ArrayLike, closed: ArrayLike) -> Floats:
    """Lay the four-digit thickness form off both sides of a mean line."""
    quartic = np.where(_column(closed), 0.1036, 0.1015)
    form = 0.2969 * np.sqrt(x) - 0.1260 * x - 0.3516 * x**2 + 0.2843 * x**3 - quartic * x**4
    half = 5 * _column(thickness) * np.maximum(form, 0)
    mean, offset = x + 1j * height, half * (1j - slope) / np.hypot(1, slope)
    loop = np.concatenate([(mean + offset)[:, ::-1], (mean - offset)[:, 1:]], axis=1)
    return np.stack([loop.real, loop.imag], axis=-1)
