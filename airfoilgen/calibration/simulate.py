"""The `simulate` stage: XFoil's sweeps of sections, with a row for each point whether it converged or not."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import torch

from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.aero.pressure import SPEED_COUNT, sonic_pressure
from airfoilgen.aero.xfoil.sweeps import Sweep, Swept, run_sweeps
from airfoilgen.calibration import conditions
from airfoilgen.calibration.sections import Subject
from airfoilgen.dataset.rows import as_column, row_ids
from airfoilgen.geometry.measures import max_thickness
from airfoilgen.geometry.stations import selig_points

FIGURES = ("cl", "cd", "cm", "cp_min", "transition_upper", "transition_lower")
_STALL_SHARE = 0.22
# A design is best known near its own points, so its sweeps there take small steps, in degrees.
_FINE_STEPS, _COARSE_STEPS = (0.25, 0.7), (0.5, 1.6)
# XFoil has no shocks. Its figures are kept a little past the sonic pressure, so that the network is smooth across it.
_MOST_SUPERSONIC = 1.4
_SURVEY = torch.arange(-20.0, 21.0)


def _flows(subject: Subject, random: np.random.Generator) -> list[tuple[OperatingPoint, bool]]:
    """The flows to sweep a section in, each with whether its alpha is one that the section was designed for."""
    if subject.family == "wide":
        return [(conditions.any_flow(random), False)]
    if not subject.points:
        return [(conditions.ordinary_flow(float(max_thickness(subject.ordinates)), random), False)]
    chosen = subject.points[random.integers(len(subject.points))]
    if subject.family == "design":
        return [*((point, True) for point in subject.points), (chosen, False)]
    changed = conditions.nearby_flow(chosen, random)
    if random.random() < 0.7:
        changed = conditions.with_controls(changed, random)
    # A flap's lift is taken out of alpha again, in part.
    return [(replace(changed, alpha=chosen.alpha - 0.25 * (changed.flap - chosen.flap)), random.random() < 0.7)]


def _angles(
    subject: Subject, point: OperatingPoint, designed: bool, evaluator: Surrogate, random: np.random.Generator
) -> np.ndarray:
    polar = evaluator(subject.ordinates, point.at(_SURVEY))
    easiest, lowest, highest = (float(_SURVEY[i]) for i in (polar.cd.argmin(), polar.cl.argmin(), polar.cl.argmax()))
    if designed:
        return conditions.angles_through(float(point.alpha), easiest, random.uniform(*_FINE_STEPS), random)
    if random.random() < (0.7 if subject.points else _STALL_SHARE) and point.mach < 0.4:
        is_upright = polar.cl[polar.cd.argmin()] > 0
        usual, other = (highest, lowest) if is_upright else (lowest, highest)
        return conditions.angles_to_stall(usual if random.random() < 0.8 else other, easiest, random)
    if subject.family == "wide":
        centre = random.uniform(-14, 15)
    else:
        # The faster the flow, the fewer angles stay subsonic.
        centre = easiest + random.normal(0, 4) * (1 - float(point.mach)) ** 1.5
        centre = float(np.clip(centre, lowest, max(highest, lowest)))
    return conditions.angles_through(centre, easiest, random.uniform(*_COARSE_STEPS), random)


def _row(point: OperatingPoint, swept: Swept) -> dict[str, Any]:
    solution, reason = swept.solution, swept.reason
    if solution and not reason and solution.cp_min < _MOST_SUPERSONIC * sonic_pressure(point.mach):
        reason = "supersonic"
    figures = {name: getattr(solution, name) if solution else None for name in FIGURES}
    return {**point.at(swept.alpha).as_dict(), **figures, "reason": reason}


@torch.no_grad()
def simulate_rows(
    subjects: Sequence[Subject], shard: int, evaluator: Surrogate, random: np.random.Generator
) -> pl.DataFrame:
    """The evaluator only says where each section's drag is least and where it stalls, to place the sweeps by."""
    owners, sweeps = [], list[Sweep]()
    for number, subject in enumerate(subjects):
        for point, designed in _flows(subject, random):
            point = OperatingPoint(*map(float, point.as_dict().values()))
            angles = _angles(subject, point, designed, evaluator, random).round(3).tolist()
            owners += [(number, len(sweeps))] * len(angles)
            sweeps.append(Sweep(selig_points(subject.ordinates.numpy()), point, angles))
    # Shards run side by side, so each has one XFoil.
    found = [(sweep.point, swept) for sweep, own in zip(sweeps, run_sweeps(sweeps, 1), strict=True) for swept in own]

    section, sweep = np.array(owners).T
    ids = row_ids(shard, len(found))
    about = pl.DataFrame([s[:3] for s in subjects], dict.fromkeys(("name", "family", "split"), pl.String), orient="row")
    points = pl.DataFrame([_row(*pair) for pair in found], infer_schema_length=None)
    unknown = np.full((2, SPEED_COUNT), np.nan)
    speeds = np.stack([swept.solution.speed if swept.solution else unknown for _, swept in found])
    return (
        about[section]
        .hstack(points.cast({"reason": pl.String}))
        .with_columns(
            as_column("ordinates", torch.stack([subject.ordinates for subject in subjects])[section]),
            as_column("speed", torch.from_numpy(speeds).float()),
            id=ids,
            section=ids[0] + section,
            sweep=ids[0] + sweep,
        )
    )
