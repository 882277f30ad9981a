"""Sweeps of alpha. They are XFoil's cheapest points, and each point is checked against its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from airfoilgen.aero.point import OperatingPoint
from airfoilgen.aero.xfoil.commands import Solution, Step, check_case, section_text, solve_steps
from airfoilgen.aero.xfoil.process import Display, run_each

_ITERATIONS = 40
_SECONDS_PER_ANGLE, _LEAST_SECONDS = 0.1, 1.0
# A point needs another sound one within this many steps.
_NEIGHBOURHOOD = 2

FAILED, FALSE, UNCONFIRMED = "did not converge", "false solution", "no neighbour confirms it"
# XFoil starts each point from the one before, so this says little about the point itself.
FAILED_AGAIN = "follows a point that did not converge"


@dataclass(frozen=True, eq=False)
class Sweep:
    """A Selig loop (n, 2) in one flow, at these angles in turn. Start where XFoil converges easily."""

    points: NDArray[np.floating]
    point: OperatingPoint
    angles: Sequence[float]

    def __post_init__(self) -> None:
        check_case(self.points, self.point)


class Swept(NamedTuple):
    alpha: float
    solution: Solution | None
    # Why the point is not to be trusted, or None.
    reason: str | None


def run_sweeps(sweeps: Sequence[Sweep], workers: int | None = None) -> list[list[Swept]]:
    """Each sweep's points, in the order of its angles."""
    found = run_each(_solve, sweeps, workers)
    return [_judged(sweep.angles, own or [None] * len(sweep.angles)) for sweep, own in zip(sweeps, found, strict=True)]


def _solve(sweep: Sweep, display: Display) -> list[Solution | None] | None:
    steps = [Step(angle) for angle in sweep.angles]
    seconds = _LEAST_SECONDS + _SECONDS_PER_ANGLE * len(steps)
    solutions = solve_steps(section_text(sweep.points), sweep.point, steps, _ITERATIONS, display, seconds)
    return solutions if any(solutions) else None


def _judged(angles: Sequence[float], solutions: Sequence[Solution | None]) -> list[Swept]:
    sound = [solution is not None and not solution.is_false for solution in solutions]
    points = []
    for number, (alpha, solution) in enumerate(zip(angles, solutions, strict=True)):
        if solution is None:
            reason = FAILED if number == 0 or solutions[number - 1] else FAILED_AGAIN
        elif solution.is_false:
            reason = FALSE
        elif sum(sound[max(number - _NEIGHBOURHOOD, 0) : number + _NEIGHBOURHOOD + 1]) == 1:
            reason = UNCONFIRMED
        else:
            reason = None
        points.append(Swept(alpha, solution, reason))
    return points
