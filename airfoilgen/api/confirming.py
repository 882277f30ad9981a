"""XFoil's polar of one section, a few angles at a time, so that it can be watched and stopped."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from airfoilgen.aero.point import OperatingPoint
from airfoilgen.aero.xfoil.evaluator import XFoil
from airfoilgen.base.hardware import core_count
from airfoilgen.report.curves import Polar

_STEP = 0.5
# Each run of XFoil takes so many angles, which is also the most that one failure can spoil.
_RUN = 6
_MOST_AT_ONCE = 4


def xfoil_polar(ordinates: np.ndarray, flow: OperatingPoint, low: float, high: float) -> Iterator[tuple[Polar, float]]:
    """The polar so far of a profile (2, N) between two angles, with the share that is done. A failure is NaN."""
    steps, width = _STEP * np.arange(_RUN), _STEP * _RUN
    # Each run leads away from 0, where XFoil converges most easily.
    runs = [start + steps for start in np.arange(0, high, width)]
    runs += [start - steps for start in np.arange(-_STEP, low, -width)]
    runs.sort(key=lambda angles: abs(angles[0]))
    parts, together = list[Polar](), min(core_count(), _MOST_AT_ONCE)
    for first in range(0, len(runs), together):
        parts += _with_second_tries(ordinates, flow, runs[first : first + together])
        polar = Polar.join(parts)
        yield polar.take((polar["alpha"] >= low) & (polar["alpha"] <= high)), min((first + together) / len(runs), 1)


def _with_second_tries(ordinates: np.ndarray, flow: OperatingPoint, runs: Sequence[np.ndarray]) -> list[Polar]:
    """One failure spoils the angles after it, so a run that has one is tried from its other end too."""
    polar = _run(ordinates, flow, runs)
    is_failed = np.isnan(polar["cl"])
    if not is_failed.any():
        return [polar]
    failed = polar["alpha"][is_failed]
    again = _run(ordinates, flow, [angles[::-1] for angles in runs if np.isin(angles, failed).any()])
    return [polar.take(~is_failed), again.take(np.isin(again["alpha"], failed))]


def _run(ordinates: np.ndarray, flow: OperatingPoint, runs: Sequence[np.ndarray]) -> Polar:
    angles = torch.tensor(np.array(runs).T, dtype=torch.float32)
    return Polar.of(angles, XFoil().along(torch.from_numpy(ordinates).expand(len(runs), -1, -1), flow.at(angles)))
