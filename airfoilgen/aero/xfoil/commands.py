"""What XFoil is told, and what it writes back."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from airfoilgen.aero.point import OperatingPoint
from airfoilgen.aero.pressure import incompressible_speed, pressure_of, speeds_of
from airfoilgen.aero.xfoil.process import Display, run_script
from airfoilgen.base.errors import InputError
from airfoilgen.files.writers import render
from airfoilgen.geometry.outline import place
from airfoilgen.geometry.stations import selig_points

_MOST_POINTS = 365
# Columns of the boundary layer's dump. A row of the wake has only eight.
_X, _SPEED, _THETA, _SHAPE_FACTOR, _WAKE_COLUMNS = 1, 3, 5, 7, 8
# The drag far down the wake, as a share of what the layers at the tail imply, is 0.99 or more in a true solution.
_LEAST_WAKE_SHARE = 0.95


class Solution(NamedTuple):
    """A point at which XFoil converged."""

    alpha: float
    cl: float
    cd: float
    cm: float
    cp_min: float
    transition_upper: float
    transition_lower: float
    # (2, SPEED_COUNT), as `pressure` defines them.
    speed: np.ndarray
    # Whether the wake loses momentum deficit, which none can. XFoil can settle on that after a point that failed.
    is_false: bool


class Step(NamedTuple):
    """One solution to seek: at an alpha or, if there is one, at a lift."""

    alpha: float
    cl: float | None = None
    # An approach only leads XFoil toward a later step, and is not reported.
    approach: bool = False


def check_case(points: NDArray[np.floating], point: OperatingPoint) -> None:
    """On a value that it cannot use, XFoil asks again, and takes the rest of the script for the answer."""
    if not all(map(math.isfinite, point.as_dict().values())) or point.re <= 0 or not 0 <= point.mach < 1:
        raise InputError("XFoil needs finite numbers, a positive Reynolds number and a Mach number under 1")
    if point.n_crit < 0 or not (0 <= point.xtr_upper <= 1 and 0 <= point.xtr_lower <= 1):
        raise InputError("XFoil needs an n_crit of at least 0, and transition points from 0 to 1")
    if len(points) < 3 or not np.isfinite(points).all():
        raise InputError("XFoil needs an outline of at least 3 finite points")


def section_text(points: NDArray[np.floating]) -> str:
    """XFoil takes the chord as 1 and moments about (0.25, 0) whatever the points are, and holds only so many."""
    placed = place([points])
    heading = np.exp(-1j * np.radians(placed.incidence[0]))
    loop = points @ np.array([1, 1j])
    if len(points) > _MOST_POINTS:
        unit = (selig_points(placed.ordinates[0]) @ np.array([1, 1j]) - 0.25) * heading + 0.25
    else:
        unit = (loop - (loop[0] + loop[-1]) / 2) / max(placed.chord[0], 1e-300) + 0.75 * heading + 0.25
        # An ordinary file goes in as it is, so that the figures are those of loading it by hand.
        if np.abs(unit - loop).max() < 5e-3:
            unit = loop
    return render("selig", "section", np.stack([unit.real, unit.imag], axis=-1))


def solve_steps(
    section: str, point: OperatingPoint, steps: Sequence[Step], iterations: int, display: Display, time_limit: float
) -> list[Solution | None]:
    """One run of XFoil, in which each step starts from the one before. Approaches come first, and give no entry."""
    script = [*_set_up(point), f"ITER {iterations}"]
    script += [_command(step) for step in steps if step.approach]
    wanted = [step for step in steps if not step.approach]
    script += ["PACC", "polar.txt", ""]
    for number, step in enumerate(wanted):
        script += [_command(step), f"DUMP layer{number}.txt"]
    written = run_script(section, script, display, time_limit)

    # The polar has a row for each step that converged, in order.
    rows, solutions = _polar_rows(written.get("polar.txt", "")), list[Solution | None]()
    for number, step in enumerate(wanted):
        if rows and _answers(rows[0], step):
            solutions.append(_solution(rows.pop(0), written.get(f"layer{number}.txt", ""), float(point.mach)))
        else:
            solutions.append(None)
    return solutions


def _set_up(point: OperatingPoint) -> list[str]:
    script = ["LOAD section.dat"]
    if point.flap:
        # 999 asks for the hinge's height as a share of the thickness.
        script += ["GDES", "FLAP", f"{point.hinge:.6g}", "999", f"{point.hinge_y:.6g}", f"{point.flap:.6g}", "EXEC", ""]
    script += ["PANE", "OPER", f"MACH {point.mach:.6g}", f"VISC {point.re:.9g}"]
    return [*script, "VPAR", f"N {point.n_crit:.6g}", f"XTR {point.xtr_upper:.6g} {point.xtr_lower:.6g}", ""]


def _command(step: Step) -> str:
    return f"ALFA {step.alpha:.3f}" if step.cl is None else f"CL {step.cl:.4f}"


def _answers(row: list[float], step: Step) -> bool:
    return abs(row[0] - step.alpha) < 1e-3 if step.cl is None else abs(row[1] - step.cl) < 1e-3


def _polar_rows(text: str) -> list[list[float]]:
    """Alpha, CL, CD, CDp, CM and both transition points. A figure too large for its column spoils its row."""
    rows = []
    for line in text.partition("------\n")[2].splitlines():
        try:
            rows.append([float(cell) for cell in line.split()[:7]])
        except ValueError:
            continue
    return [row for row in rows if len(row) == 7]


def _solution(row: list[float], dump: str, mach: float) -> Solution | None:
    alpha, cl, cd, _, cm, upper, lower = row
    try:
        layer = np.loadtxt(dump.splitlines() or ["none"], usecols=range(_WAKE_COLUMNS), ndmin=2)
    except ValueError:
        return None
    # The wake starts at the arc length at which the surface ends.
    joins = np.flatnonzero(np.diff(layer[:, 0]) == 0)
    if not len(joins) or not np.isfinite(layer).all() or not np.isfinite(row).all() or cd <= 0:
        return None
    surface, tail = layer[: joins[-1] + 1], layer[joins[-1] + 1]
    speed = incompressible_speed(surface[:, _SPEED], mach)
    # Squire and Young's formula, with the shape factor capped as separated flow needs.
    implied = 2 * tail[_THETA] * abs(tail[_SPEED]) ** ((min(tail[_SHAPE_FACTOR], 2.5) + 5) / 2)
    cp_min = float(pressure_of(speed, mach).min())
    speeds = speeds_of(surface[:, _X], speed)
    return Solution(alpha, cl, cd, cm, cp_min, upper, lower, speeds, is_false=cd < _LEAST_WAKE_SHARE * float(implied))
