"""Which sections to simulate. Each has its split before it is varied or swept."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from airfoilgen.aero.point import OperatingPoint
from airfoilgen.geometry.csrep import sweep
from airfoilgen.geometry.envelope import control_places

_VALIDATION_SHARE = 0.08
# At a strength of 1: the size of each wave in the spine's height, and in the logarithm of the radius.
_HEIGHT_WAVES = np.array([0.006, 0.004, 0.003, 0.002, 0.001, 0.0006])
_RADIUS_WAVES = np.array([0.08, 0.08, 0.06, 0.05, 0.04, 0.025])


class Subject(NamedTuple):
    """A section to simulate."""

    name: str | None
    family: str
    split: str
    # (2, N)
    ordinates: Tensor
    # The points that it was designed for, if any.
    points: tuple[OperatingPoint, ...] = ()


def random_split(random: np.random.Generator) -> str:
    """The test split is never simulated, so that it stays new to every evaluator."""
    return "validation" if random.random() < _VALIDATION_SHARE else "train"


def varied(csrep: Tensor, strengths: tuple[float, float], random: np.random.Generator) -> Tensor:
    """Profiles (B, 2, N) of smoothly changed CS-Reps. Each change's strength is log-uniform between the two."""
    t, count = control_places(), len(csrep)
    least, most = np.log(strengths)
    strength = np.exp(random.uniform(least, most, (count, 1)))
    orders = np.pi * np.arange(len(_HEIGHT_WAVES))[:, None]
    rise, growth = (
        strength * sizes * random.normal(size=(count, len(sizes))) for sizes in (_HEIGHT_WAVES, _RADIUS_WAVES)
    )
    height, radius = csrep.numpy().transpose(1, 0, 2)
    changed = height + rise @ np.sin((orders + np.pi) * t**1.5), radius * np.exp(growth @ np.cos(orders * t))
    return sweep(torch.from_numpy(np.stack(changed, 1)).float()).ordinates
