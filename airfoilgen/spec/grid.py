"""The benchmark grid: 25 classes of lift and drag at one operating point (paper, section 4.5)."""

from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor

from airfoilgen.aero.point import OperatingPoint
from airfoilgen.spec.requests import REQUESTED, requests
from airfoilgen.spec.spec import Spec

GRID_POINT = OperatingPoint(re=2e6, alpha=0.0)
STEPS = 5
CLASS_COUNT = STEPS**2
CL_EDGES = np.linspace(0, 1.25, STEPS + 1)
CD_EDGES = np.linspace(0.004, 0.011, STEPS + 1).round(6)
OFF_GRID = -1


def grid_position(cl: Tensor, cd: Tensor) -> Tensor:
    """Lift and drag (..., 2) in steps of the grid, which spans 0 to STEPS in each."""
    return torch.stack([(v - edges[0]) / (edges[1] - edges[0]) for v, edges in ((cl, CL_EDGES), (cd, CD_EDGES))], -1)


def classify(cl: Tensor, cd: Tensor) -> Tensor:
    """The class, STEPS * lift step + drag step, or OFF_GRID."""
    step = grid_position(cl, cd).floor().long()
    return (STEPS * step[..., 0] + step[..., 1]).where(((step >= 0) & (step < STEPS)).all(-1), OFF_GRID)


def class_requests(numbers: Tensor) -> Spec:
    """Each class as a lift range and a drag range. OFF_GRID asks for nothing."""
    bounds = torch.tensor([-torch.inf, torch.inf]).repeat(CLASS_COUNT + 1, len(REQUESTED), 1)
    lift, drag = np.divmod(np.arange(CLASS_COUNT), STEPS)
    for quantity, (edges, step) in enumerate(((CL_EDGES, lift), (CD_EDGES, drag))):
        bounds[:CLASS_COUNT, quantity] = torch.from_numpy(edges[step[:, None] + [0, 1]])
    return requests(GRID_POINT, *bounds.to(numbers.device)[numbers].unbind(-1))


def rarity(cl: Tensor, cd: Tensor, cells_per_step: int = 1, border: int = 0) -> Tensor:
    """One over the number of shapes in each shape's cell. All over `border` steps off the grid share one."""
    side = (STEPS + 2 * border) * cells_per_step
    step = ((grid_position(cl, cd) + border) * cells_per_step).floor().long()
    cell = torch.where(((step >= 0) & (step < side)).all(1), 1 + step[:, 0] * side + step[:, 1], 0)
    return 1 / cell.bincount()[cell]


def class_table(values: list[Any]) -> pl.DataFrame:
    """One value for each class, with lift down and drag across."""
    lifts = [f"{CL_EDGES[step]:g}-{CL_EDGES[step + 1]:g}" for step in range(STEPS)]
    drags = {f"{CD_EDGES[step]:g}-{CD_EDGES[step + 1]:g}": values[step::STEPS] for step in range(STEPS)}
    return pl.DataFrame({"CL by CD": lifts, **drags})
