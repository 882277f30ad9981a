"""XFoil's figures at single points. A figure counts once two approaches to it agree."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from airfoilgen.aero import LIFT_SLOPE
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.aero.xfoil.commands import Solution, Step, check_case, section_text, solve_steps
from airfoilgen.aero.xfoil.process import Display, run_each

TIME_LIMIT = 4.0
_ITERATIONS = 100
# Two solutions agree when their drags are within this share of each other.
_AGREEMENT = 0.02
# For finding a lift by alpha: the most runs, and how far off is hopeless or met.
_LIFT_STEPS, _LIFT_REACH, _LIFT_TOLERANCE = 6, 0.15, 0.002


@dataclass(frozen=True, eq=False)
class Case:
    """A section at one operating point. Re is on the section's chord, and alpha is from the x axis of its points."""

    # (n, 2), a Selig loop of any size and place.
    points: NDArray[np.floating]
    point: OperatingPoint
    # With a lift, the point's alpha is only a guess that XFoil starts from.
    cl: float | None = None

    def __post_init__(self) -> None:
        check_case(self.points, self.point)


def run_cases(cases: Sequence[Case], time_limit: float = TIME_LIMIT, by_alpha: bool = True) -> list[Solution | None]:
    """Viscous results in the order of the cases, with None for one that does not converge.

    Each approach is a fresh process that may take `time_limit` seconds. Where no two agree, the one with most drag
    counts. A lift that none reaches is then sought by alpha, unless `by_alpha` is off.
    """
    return run_each(lambda case, display: _solve(case, display, time_limit, by_alpha), cases)


def _approaches(case: Case) -> Iterator[list[Step]]:
    """From a cold start, from below, from above, and by small steps from an alpha of 0."""
    alpha = float(case.point.alpha)
    for angles in ([], [alpha - 1, alpha - 0.3], [alpha + 1, alpha + 0.3], np.linspace(0, alpha, 6)[:-1]):
        yield [*(Step(angle, approach=True) for angle in angles), Step(alpha, case.cl)]


def _solve(case: Case, display: Display, time_limit: float, by_alpha: bool) -> Solution | None:
    section = section_text(case.points)

    def attempt(steps: list[Step]) -> Solution | None:
        (solution,) = solve_steps(section, case.point, steps, _ITERATIONS, display, time_limit)
        return None if solution is None or solution.is_false else solution

    found: list[Solution] = []
    for solution in filter(None, map(attempt, _approaches(case))):
        if confirmed := [earlier for earlier in found if abs(solution.cd / earlier.cd - 1) < _AGREEMENT]:
            return confirmed[0]
        found.append(solution)
    if found or case.cl is None or not by_alpha:
        return max(found, key=lambda solution: solution.cd, default=None)

    # XFoil's own search for a lift cycles where the lift curve is steep, though each alpha there converges.
    alpha, below, above = float(case.point.alpha), None, None
    for _ in range(_LIFT_STEPS):
        near = attempt([Step(alpha)])
        if near is None or abs(near.cl - case.cl) > _LIFT_REACH:
            break
        if abs(near.cl - case.cl) <= _LIFT_TOLERANCE:
            return near
        below, above = (near, above) if near.cl < case.cl else (below, near)
        slope = (above.cl - below.cl) / ((above.alpha - below.alpha) or math.inf) if below and above else 0
        alpha += (case.cl - near.cl) / (slope or LIFT_SLOPE)
    return None
