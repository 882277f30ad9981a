"""The paper's monotone sequences (Eqs 7, 8, 14 and 18 to 20), used as the CS-Rep's control values.

There are two sequences: the slope of the spine's control polygon, and the radius. Each runs in two segments, from its
first value to its extremum and on to its last. Within a segment, the share of the way still to go is a running
product of factors in [0, 1]. The segment's last factor is 0, so it ends exactly on its end value.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from airfoilgen.geometry.csrep import circle_fronts
from airfoilgen.geometry.envelope import CONTROL_COUNT


class Meta(NamedTuple):
    """Eq. 14, cut down to its independent values. The second axis is the slope, then the radius."""

    # (B, 2, 3): the first value, the extremum and the last value.
    levels: Tensor
    # (B, 2): the index of the extremum.
    turn: Tensor


def meta_of(csrep: Tensor) -> Meta:
    height, radius = csrep.unbind(1)
    slope = height.diff() / (circle_fronts(csrep) + radius).diff()
    # slope[i] leads to control value i. Nothing leads to the first, so it takes the greatest ahead of the valley.
    slope = torch.cat([slope[:, :1], slope], 1)
    valley, peak = slope[:, 1:].argmin(1) + 1, radius[:, 1:].argmax(1) + 1
    index = torch.arange(CONTROL_COUNT, device=csrep.device)
    first, last = (
        slope.where(part, -torch.inf).amax(1) for part in (index <= valley[:, None], index >= valley[:, None])
    )
    levels = [[first, slope.amin(1), last], [radius[:, 0], radius.amax(1), radius[:, -1]]]
    return Meta(torch.stack([torch.stack(level, 1) for level in levels], 1), torch.stack([valley, peak], 1))


def unroll(meta: Meta, factors: Tensor) -> Tensor:
    """The first n + 1 heights and radii (B, 2, n + 1), from the factors (B, 2, n) of the steps between them."""
    index = torch.arange(1, factors.shape[-1] + 1, device=factors.device)
    turn, (first, extremum, last) = meta.turn[..., None], meta.levels[..., None].unbind(2)
    second = index > turn
    log_factors = factors.clamp_min(1e-12).log()
    ahead, behind = ((log_factors * part).cumsum(-1).exp() for part in (~second, second))
    to_go = torch.where(second, behind, ahead) * ((index != turn) & (index != CONTROL_COUNT - 1))
    slope, radius = torch.where(second, last, extremum).lerp(torch.where(second, extremum, first), to_go).unbind(1)
    radius = torch.cat([first[:, 1], radius], 1)
    x = circle_fronts(radius)[: radius.shape[1]] + radius
    return torch.stack([torch.nn.functional.pad((slope * x.diff()).cumsum(1), (1, 0)), radius], 1)


def pin_tail(tokens: Tensor) -> Tensor:
    """Shear the spine so that it ends on the chord, which takes out the drift of Eq. 20's sum."""
    height, radius = tokens.unbind(1)
    return torch.stack([height - height[:, -1:] * circle_fronts(tokens), radius], 1)
