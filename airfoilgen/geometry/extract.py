"""From profiles to CS-Reps: the ridge of a Euclidean distance transform, polished to the exact medial axis."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from airfoilgen.geometry.csrep import Swept, sweep
from airfoilgen.geometry.distance import curve_deviation
from airfoilgen.geometry.envelope import CONTROL_COUNT, Contacts, ordinate_jacobian, spline_basis
from airfoilgen.geometry.measures import nose_radius
from airfoilgen.geometry.stations import STATIONS

# A CS-Rep farther than this from its section, in chords, does not hold it well.
GOOD_FIT = 2e-3
# The raster only has to start the polish, so it is coarse, and its rows span the profile's own height.
_COLUMNS, _ROWS = 64, 40
_BATCH = 128
_MOST_STEPS = 24
# The polish of a shape ends when a step changes its cost by less than this share.
_SETTLED = 0.02
_SMOOTHING = 1e-9


class Extraction(NamedTuple):
    """The nearest valid CS-Reps (B, 2, K), their profiles, and their Hausdorff distance (B,) from the originals."""

    csrep: Tensor
    ordinates: Tensor
    error: Tensor


def distance_ridge(ordinates: np.ndarray, columns: int = _COLUMNS, rows: int = _ROWS) -> np.ndarray:
    """The circle (x, y, radius) on the distance transform's ridge in each pixel column: (B, columns, 3)."""
    x = (np.arange(columns) + 0.5) / columns
    after = np.searchsorted(STATIONS, x)
    share = (x - STATIONS[after - 1]) / (STATIONS[after] - STATIONS[after - 1])
    upper, lower = np.moveaxis(ordinates[..., after - 1] * (1 - share) + ordinates[..., after] * share, 1, 0)
    # One transform serves a whole stack of images, but only at one pixel height: stack profiles of like height.
    bottom = lower.min(1)[:, None, None]
    pitch = 2 ** np.ceil(np.log2((upper.max(1) - bottom[:, 0, 0]).clip(1e-3) / rows))
    y = bottom + pitch[:, None, None] * (np.arange(rows + 1) - 0.5)
    inside = np.pad((y > lower[..., None]) & (y < upper[..., None]), ((0, 0), (1, 0), (0, 0)))
    distance: np.ndarray = np.zeros(inside.shape)
    for height in np.unique(pitch):
        stack = inside[pitch == height]
        transform = ndimage.distance_transform_edt(stack.reshape(-1, rows + 1), sampling=(1 / columns, height))
        distance[pitch == height] = transform.reshape(stack.shape)
    distance = distance[:, 1:]
    radius: np.ndarray = distance.max(2)
    ridge = distance == radius[..., None]
    centre = np.where(radius > 0, (ridge * y).sum(2) / ridge.sum(2), (upper + lower) / 2)
    # A pixel's distance runs to the centre of an outer pixel, half a pixel past the edge.
    radius = np.clip(radius - pitch[:, None] / 2, 0.4 * (upper - lower), 0.5 * (upper - lower))
    return np.stack(np.broadcast_arrays(x, centre, np.minimum(radius, x)), -1)


@cache
def _roughness() -> np.ndarray:
    """The quadratic form (K, K) of a spline's squared third derivative."""
    t = np.linspace(0, 1, 256)
    third = spline_basis(t, 3)
    return third.T @ third / len(t)


def _start(ordinates: Tensor) -> Tensor:
    """Smooth splines through the ridge, anchored at a nose circle and at the tail."""
    ridge = distance_ridge(ordinates.numpy())[:, 1:]
    nose = nose_radius(ordinates).clamp(2e-3, 0.1).numpy()
    ends = np.zeros((len(ridge), 2, 3))
    ends[:, 0, 0] = ends[:, 0, 2] = nose
    ends[:, 1, 0], ends[:, 1, 2] = 1 + ordinates[:, 0, -1], ordinates[:, 0, -1]
    points = np.concatenate([ends, ridge], 1)
    t = np.sqrt((points[..., 0] - points[..., 2]).clip(0, 1))
    # Circles that reach the nose are cut off by it, and are not on the medial axis.
    weight = np.concatenate([np.full((len(t), 2), 5.0), t[:, 2:] > 0.12], 1)
    basis = torch.from_numpy(spline_basis(t) * weight[..., None])
    normal = basis.mT @ basis + 1e-4 * torch.from_numpy(_roughness())
    return torch.linalg.solve(normal, basis.mT @ torch.from_numpy(points[..., 1:] * weight[..., None])).mT.float()


def _polish(start: Tensor, target: Tensor) -> Swept:
    """Damped Gauss-Newton on the distance from each point of the target to the envelope, through the constraints."""
    size = 2 * CONTROL_COUNT
    smooth = torch.block_diag(*[torch.from_numpy(_roughness()).float()] * 2) * _SMOOTHING
    pinned = torch.zeros(size).index_fill(0, torch.tensor([0, CONTROL_COUNT - 1]), 1e6).diag()
    slope = torch.gradient(target, spacing=(torch.tensor(STATIONS).float(),), dim=-1)[0]
    # The cosine of the surface's slope turns a difference of ordinates into a distance.
    weight = (1 + slope.square()).rsqrt()
    weight[..., -1] = 3  # so that a sharp trailing edge stays sharp

    def cost(swept: Swept, rows: Tensor) -> Tensor:
        controls = swept.csrep.flatten(1)
        miss = ((swept.ordinates - target[rows]) * weight[rows]).square().sum((1, 2))
        return miss + (controls.double() @ smooth.double() * controls).sum(1).float()

    rows = torch.arange(len(target))
    best = sweep(start)
    best_cost, damping = cost(best, rows), torch.full((len(rows),), 1e-3)
    for _ in range(_MOST_STEPS):
        csrep = best.csrep[rows]
        jacobian = ordinate_jacobian(csrep, Contacts(*(part[rows] for part in best.contacts)))
        jacobian = (jacobian * weight[rows, None]).flatten(2)
        miss = ((best.ordinates[rows] - target[rows]) * weight[rows]).flatten(1)
        normal = jacobian @ jacobian.mT + smooth + pinned + damping[rows, None, None] * torch.eye(size)
        gradient = jacobian @ miss[..., None] + smooth @ csrep.flatten(1)[..., None]
        trial = sweep(csrep - torch.linalg.solve(normal, gradient).view_as(csrep))
        trial_cost = cost(trial, rows)
        gain = 1 - trial_cost / best_cost[rows]
        better = gain > 0
        state = (*best[:2], *best.contacts, best_cost), (*trial[:2], *trial.contacts, trial_cost)
        for kept, new in zip(*state, strict=True):
            kept[rows[better]] = new[better]
        damping[rows] *= torch.where(better, 0.2, 10.0)
        rows = rows[(gain.abs() > _SETTLED) & (damping[rows] < 1e3)]
        if not len(rows):
            break
    return best


@torch.no_grad()
def extract(ordinates: Tensor) -> Extraction:
    """The valid CS-Rep nearest to each profile (B, 2, N)."""
    if not len(ordinates):
        return Extraction(torch.empty(0, 2, CONTROL_COUNT), ordinates.float(), torch.empty(0))
    parts = []
    for batch in ordinates.float().split(_BATCH):
        swept = _polish(_start(batch), batch)
        parts.append((swept.csrep, swept.ordinates, curve_deviation(swept.ordinates, batch).hausdorff))
    return Extraction(*map(torch.cat, zip(*parts, strict=True)))
