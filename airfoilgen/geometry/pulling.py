"""Changing a CS-Rep (2, K) by hand: its spine or its circles are pulled at one place, and the rest follows smoothly."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor

from airfoilgen.geometry.csrep import Swept, constrain, sweep, with_tail
from airfoilgen.geometry.envelope import control_places, spline_basis
from airfoilgen.geometry.measures import te_gap

Part = Literal["spine", "circle"]
# If a pull is too far for a valid section, the greatest of these shares of it that gives one is taken.
_SHARES = torch.linspace(1, 0, 17)
_SHARP = 1e-6


def _direction(csrep: Tensor, part: Part, t: float, reach: float) -> Tensor:
    """The change of controls that moves the part by 1 at circle t. It fades out at the chord's pinned ends."""
    places = control_places()
    nearness = np.exp(-(((places - t) / reach) ** 2) / 2)
    direction = np.zeros(csrep.shape)
    if part == "spine":
        direction[0] = nearness * places**2 * (1 - places**2)
    else:
        # In proportion to the radius, so that a thin tail stays thin.
        direction[1, :-1] = (nearness * csrep[1].numpy())[:-1]
    return csrep.new_tensor(direction / (direction @ spline_basis(np.array(t))).sum())


@torch.no_grad()
def pull(csrep: Tensor, part: Part, t: float, distance: float, reach: float) -> Swept:
    """A batch of one valid section, whose spine at circle t is `distance` higher, or whose radius is that much more.

    `reach` is how far along t the change spreads. The trailing edge keeps its gap.
    """
    gap = te_gap(sweep(csrep[None]).ordinates)
    gap, symmetric = gap.where(gap > _SHARP, 0), torch.tensor([False])
    change = distance * _direction(csrep, part, t, reach)
    for shares in _SHARES.split([1, len(_SHARES) - 1]):
        wanted = constrain(csrep + shares[:, None, None] * change)
        # `sweep` would mend an offender by changing all of it, and the section would jump under the hand.
        is_valid = (sweep(wanted).csrep - wanted).abs().amax((1, 2)) < _SHARP
        if is_valid.any():
            return sweep(with_tail(wanted[is_valid][:1], gap, symmetric))
    return sweep(csrep[None])
