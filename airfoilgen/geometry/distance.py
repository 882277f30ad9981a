"""Distances between profiles, and the even spacing by arc length that the encoder and the paper's metrics use."""

from typing import NamedTuple

import torch
from torch import Tensor

from airfoilgen.base.hardware import batch_on
from airfoilgen.geometry.measures import stations_like

# The encoder reads a profile as this many points, evenly spaced by arc length.
OUTLINE_POINTS = 129


class Deviation(NamedTuple):
    """The mean and the greatest distance (B,) between two shapes, taken in both directions."""

    chamfer: Tensor
    hausdorff: Tensor


def _deviation(there: Tensor, back: Tensor) -> Deviation:
    there, back = there.flatten(1), back.flatten(1)
    return Deviation((there.mean(1) + back.mean(1)) / 2, there.amax(1).maximum(back.amax(1)))


def by_arc_length(ordinates: Tensor, count: int) -> Tensor:
    """`count` points (B, count, 2) evenly spaced along each profile, from the upper trailing edge round the nose."""
    x = stations_like(ordinates)
    x = torch.cat([x.flip(0), x[1:]])
    y = torch.cat([ordinates[:, 0].flip(1), ordinates[:, 1, 1:]], 1)
    arc = torch.nn.functional.pad(y.diff().hypot(x.diff()).cumsum(1), (1, 0))
    wanted = arc[:, -1:] * torch.linspace(0, 1, count, device=y.device, dtype=y.dtype)
    after = torch.searchsorted(arc, wanted).clamp(1, len(x) - 1)
    start = arc.gather(1, after - 1)
    share = (wanted - start) / (arc.gather(1, after) - start)
    return torch.stack([x[after - 1].lerp(x[after], share), y.gather(1, after - 1).lerp(y.gather(1, after), share)], -1)


def point_set_deviation(first: Tensor, second: Tensor) -> Deviation:
    """The paper's metrics (section 4.1), between the point sets (B, n, 2) and (B, m, 2)."""
    there, back = [], []
    # A few pairs at a time, so that their table of distances stays in the processor's cache.
    pairs = batch_on(first.device, 16)
    for a, b in zip(first.mT.contiguous().split(pairs), second.mT.contiguous().split(pairs), strict=True):
        across = a[:, 1, :, None] - b[:, 1, None]
        squared = (a[:, 0, :, None] - b[:, 0, None]).square_().addcmul_(across, across)
        there.append(squared.amin(2))
        back.append(squared.amin(1))
    return _deviation(torch.cat(there).sqrt(), torch.cat(back).sqrt())


def _to_curve(points: Tensor, curve: Tensor, reach: int = 3) -> Tensor:
    """The distance (B, 2, N) from each point to the nearest of the `2 * reach` segments round its own station."""
    x = stations_like(points)
    windows = torch.arange(len(x), device=x.device)[:, None] + torch.arange(-reach, reach, device=x.device)
    start = windows.clamp(0, len(x) - 2).T
    along_x, along_y = x.diff()[start], curve.diff()[..., start]
    off_x, off_y = x - x[start], points[..., None, :] - curve[..., start]
    share = ((off_x * along_x + off_y * along_y) / (along_x.square() + along_y.square())).clamp(0, 1)
    return ((off_x - share * along_x).square() + (off_y - share * along_y).square()).amin(-2).sqrt()


def curve_deviation(first: Tensor, second: Tensor) -> Deviation:
    """Point-to-curve distance between paired profiles (B, 2, N).

    Each point is compared with the nearby part of the same surface, so this never understates the true distance.
    """
    return _deviation(_to_curve(first, second), _to_curve(second, first))
