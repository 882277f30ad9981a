"""Changing a CS-Rep (2, K) by hand: its spine or its circles are pulled at one place, and the rest follows smoothly."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor

from airfoilgen.geometry.csrep import Swept, attempt, constrain, sweep, with_tail
from airfoilgen.geometry.envelope import control_places, spline_basis
from airfoilgen.geometry.measures import MOST_REVERSALS, reversals, te_gap

Part = Literal["spine", "circle"]
# What is tried in turn: these times the reach, and then each of them at these shares of the distance.
_WIDENINGS = (1.0, 1.2, 1.5, 2.0, 3.0)
_SHARES = 0.8 ** torch.arange(1.0, 15.0)
_SHARP, _NEARLY = 1e-6, 1.03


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


def _reversals(ordinates: Tensor) -> Tensor:
    """(B, 4): each surface's, and those that it nearly has, which rounding in a file could bring out."""
    return torch.cat([reversals(ordinates), reversals(_NEARLY * ordinates)], 1)


@torch.no_grad()
def pull(csrep: Tensor, part: Part, t: float, distance: float, reach: float) -> Swept:
    """A batch of one valid section, whose spine at circle t is `distance` higher, or whose radius is that much more.

    `reach` is how far along t the change spreads. It spreads farther if the section would be faulty or wavy, and if
    that does not help, the pull stops short. The trailing edge keeps its gap.
    """
    start = sweep(csrep[None])
    most, gap = _reversals(start.ordinates).clamp_min(MOST_REVERSALS), te_gap(start.ordinates)

    def first_usable(controls: Tensor) -> Swept | None:
        # `sweep` would mend an offender by changing all of it, and the section would jump under the hand.
        swept, is_valid = attempt(constrain(controls))
        is_usable = is_valid & (_reversals(swept.ordinates) <= most).all(1)
        return attempt(swept.csrep[is_usable][:1])[0] if is_usable.any() else None

    changes = distance * torch.stack([_direction(csrep, part, t, reach * wider) for wider in _WIDENINGS])
    pulled = first_usable(csrep + changes) or first_usable(
        csrep + (_SHARES[:, None, None, None] * changes).flatten(0, 1)
    )
    if pulled is None:
        return start
    if gap < _SHARP:
        return pulled
    return first_usable(with_tail(pulled.csrep, gap, symmetric=torch.tensor([False]))) or pulled
