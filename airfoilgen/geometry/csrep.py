"""The constraints that make every CS-Rep a valid airfoil (paper, section 3.1).

Both steps leave a valid CS-Rep as it is, so control values can be blended, regressed and optimised like plain numbers.
`constrain` holds the paper's conditions on the radius. They allow folds, so `sweep` then moves a CS-Rep that still
offends toward a plain symmetric section, just far enough. That section is valid, hence so is every result.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from airfoilgen.geometry.envelope import CONTROL_COUNT, Contacts, find_contacts, ordinates_at, spline_basis
from airfoilgen.geometry.measures import is_sound, te_gap

LEAST_NOSE_RADIUS = 1e-3
_GREATEST_CONTROL = 0.5
_LEAST_FIRST_RISE = 2e-4
# R' >= -2 * this * t. At one half, Eq. 3 would lose its real root.
_STEEPEST_TAPER = 0.4
# How far an offender is moved toward the plain section: the first of these shares that is valid.
_RETREATS = np.concatenate([2.0 ** np.arange(-10, 0), 1 - 2.0 ** np.arange(-2, -10, -1), [1]])
_TAIL_ROUNDS = 2


class Swept(NamedTuple):
    """Valid CS-Reps (B, 2, K), their profiles (B, 2, N), and where the two touch."""

    csrep: Tensor
    ordinates: Tensor
    contacts: Contacts


@cache
def _reference_controls() -> np.ndarray:
    """The control values of t^2, and of the radius of a plain section about 12% thick."""
    t = np.linspace(0, 1, 4 * CONTROL_COUNT)
    return np.linalg.lstsq(spline_basis(t), np.stack([t**2, (0.014 + 0.14 * t) * (1 - t**2)], 1))[0].T


def circle_fronts(like: Tensor) -> Tensor:
    """The control values (K,) of t^2, each circle's leftmost x."""
    return like.new_tensor(_reference_controls()[0])


def plain_section(like: Tensor) -> Tensor:
    """The CS-Rep (2, K) that offenders are moved toward."""
    radius = like.new_tensor(_reference_controls()[1]).clamp_min(0)
    return torch.stack([torch.zeros_like(radius), radius])


def constrain(controls: Tensor) -> Tensor:
    """Pin the spine's ends to the chord; make the radius rise from a round nose to one peak, then taper (Eqs 6, 7)."""
    t_squared = circle_fronts(controls)
    height, radius = controls.clamp(-_GREATEST_CONTROL, _GREATEST_CONTROL).unbind(1)
    height = torch.nn.functional.pad(height[:, 1:-1], (1, 1))

    radius = radius.maximum(LEAST_NOSE_RADIUS * (1 - t_squared).clamp(0, 1))
    nose = radius[:, :1]
    radius = torch.cat([nose, radius[:, 1:2].maximum(nose + _LEAST_FIRST_RISE), radius[:, 2:]], 1)
    # B-splines diminish variation: control values with one peak give a curve with one peak.
    radius = radius.cummax(1).values.minimum(radius.flip(1).cummax(1).values.flip(1))
    taper = _STEEPEST_TAPER * t_squared
    lifted = radius + taper
    return torch.stack([height, radius + (lifted.cummax(1).values - lifted)], 1)


def attempt(csrep: Tensor) -> tuple[Swept, Tensor]:
    """The profiles of constrained CS-Reps as they are, and whether each (B,) is valid."""
    contacts = find_contacts(csrep)
    ordinates = ordinates_at(csrep, contacts)
    return Swept(csrep, ordinates, contacts), is_sound(ordinates.detach()) & ~contacts.folded


def sweep(controls: Tensor) -> Swept:
    """Decode any finite control values (B, 2, K) to valid CS-Reps and their profiles. Differentiable."""
    csrep = constrain(controls)
    swept, valid = attempt(csrep)
    if valid.all():
        return swept
    plain, retreats = plain_section(csrep), csrep.new_tensor(_RETREATS)
    offenders = (~valid).nonzero()[:, 0]
    with torch.no_grad():
        candidates = constrain(csrep[offenders, None].lerp(plain, retreats[:, None, None]).flatten(0, 1))
        first_valid = attempt(candidates)[1].view(len(offenders), -1).byte().argmax(1)
    moved = attempt(constrain(csrep[offenders].lerp(plain, retreats[first_valid, None, None])))[0]

    def merge(kept: Tensor, replacement: Tensor) -> Tensor:
        return kept.index_copy(0, offenders, replacement)

    csrep, contacts = merge(csrep, moved.csrep), Contacts(*map(merge, swept.contacts, moved.contacts))
    return Swept(csrep, ordinates_at(csrep, contacts), contacts)


def with_tail(controls: Tensor, gap: Tensor, symmetric: Tensor) -> Tensor:
    """Control values (B, 2, K) with each tail's gap (B,), unless it is NaN, and a flat spine if `symmetric`."""
    height, radius = controls.unbind(1)
    height = height.masked_fill(symmetric[:, None], 0)
    radius = torch.cat([radius[:, :-1], radius[:, -1:].masked_fill(gap[:, None] == 0, 0)], 1)
    controls, is_blunt = torch.stack([height, radius], 1), gap > 0
    if not is_blunt.any():
        return controls
    # The whole taper moves, since the last radius may not exceed the one before it.
    taper = torch.stack([torch.zeros_like(radius[0]), circle_fronts(controls) ** 4])
    for _ in range(_TAIL_ROUNDS):
        shortfall = torch.zeros_like(gap)
        shortfall[is_blunt] = gap[is_blunt] - te_gap(sweep(controls[is_blunt].detach()).ordinates)
        controls = controls + shortfall[:, None, None] / 2 * taper
    return controls
