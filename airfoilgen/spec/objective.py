"""What a design can be asked to improve."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor


class Objective(NamedTuple):
    # The figure at a point, from its CL and CD. Downforce counts like lift, or more drag would make it better.
    merit: Callable[[Tensor, Tensor], Tensor]
    less_is_better: bool
    decimals: int

    def figure(self, cl: Tensor, cd: Tensor, weight: Tensor) -> Tensor:
        """The weighted mean of the merits (..., P)."""
        return (self.merit(cl, cd).where(weight > 0, 0) * weight).sum(-1) / weight.sum(-1)

    def cost(self, figure: Tensor) -> Tensor:
        """The figure as something to minimise, on a scale where 0.01 is about 1%."""
        return figure.log() if self.less_is_better else -(10 * figure).asinh()


OBJECTIVES = {
    "drag": Objective(lambda cl, cd: cd, less_is_better=True, decimals=5),
    "glide": Objective(lambda cl, cd: cl.abs() / cd, less_is_better=False, decimals=1),
    "sink": Objective(lambda cl, cd: cl.abs() ** 1.5 / cd, less_is_better=False, decimals=1),
    "lift": Objective(lambda cl, cd: cl, less_is_better=False, decimals=4),
}

# An optimum sits on the edge of its drag bucket, and where the evaluator errs in its favour. So the drag to minimise is
# the mean at this many degrees either side of each point, with that many of its uncertainties added.
CAUTION_DEGREES, PESSIMISM = 0.15, 0.5
# About 0.1 of lift.
BESIDE_DEGREES = 1.0
# A rise in drag beside a point costs a little, and this many times as much once it passes that factor.
_CLIFF_PRICE, _CLIFF = 4.0, 1.3


def beside_cost(beside: Tensor, drag: Tensor, weight: Tensor) -> Tensor:
    """The cost of the drag BESIDE_DEGREES outside a brief's end points, given the drag at them."""
    rise = (beside / drag).log()
    return weight * (rise + _CLIFF_PRICE * torch.nn.functional.softplus(rise - math.log(_CLIFF), beta=20))
