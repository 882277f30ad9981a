"""The figures of a point's stall, from the lift at a fan of angles beyond it."""

from typing import NamedTuple

import torch
from torch import Tensor

from airfoilgen.aero.polars import STALL_AFTERMATH, Stall, first_reaching, interpolate, stall_of

STALL_QUANTITIES = ("stall_margin", "cl_max", "stall_drop")
# The fan starts this many degrees before the point. A polar that still rises at the last angle stalls there.
_LEAD, _LAST_ANGLE, _FALL_PER_DEGREE = 1.0, 22.0, 0.05
# A network smooths the dip at a drag bucket's edge, which can be a stall in XFoil. So a limit with a margin counts on
# no lift beyond where it stops rising by this much a degree.
_DOUBTFUL_SLOPE, _DOUBTFUL_FALL = 0.015, 0.002
# A lift that is not known is taken to be this far under the greatest before it.
_UNKNOWN_DIP = 1e-3


class Held(NamedTuple):
    """A figure, and how much of it a limit must not count on."""

    value: Tensor
    margin: Tensor


def fan(step: float) -> Tensor:
    """Degrees from a point toward its stall."""
    return torch.arange(-_LEAD, _LAST_ANGLE + step / 2, step)


def stall_figures(angles: Tensor, lift: Tensor, uncertainty: Tensor, side: Tensor, step: float) -> dict[str, Held]:
    """STALL_QUANTITIES from a fan's angles, their lifts and the margin on each, all (K, ...).

    `side` is 1 for the positive stall and -1 for the negative one. A lift that is not known is NaN.
    """
    lift = side * lift - _FALL_PER_DEGREE * (side * angles - _LAST_ANGLE).relu()
    if lift.isnan().any():
        lift = lift.where(lift.isfinite(), lift.nan_to_num(-10).cummax(0).values - _UNKNOWN_DIP)
    stall = stall_of(lift)
    doubtful = stall
    if uncertainty.any():
        place = stall_of(lift - _DOUBTFUL_SLOPE * side * angles, _DOUBTFUL_FALL).place
        doubtful = Stall(place, interpolate(lift, place).minimum(stall.lift))
    doubt = interpolate(uncertainty, doubtful.place.detach())
    # Where lift is within its uncertainty of the peak, XFoil's peak could be.
    earliest = first_reaching(lift, stall.lift - doubt).minimum(doubtful.place)
    return {
        "stall_margin": Held(step * stall.place - _LEAD, step * (stall.place - earliest).relu()),
        "cl_max": Held(side * stall.lift, stall.lift - doubtful.lift + doubt),
        "stall_drop": Held(stall.lift - interpolate(lift, stall.place + STALL_AFTERMATH / step), doubt / 2),
    }
