"""Random requests that given shapes meet. They are what the denoiser is conditioned on in training."""

import math

import torch
from torch import Tensor

from airfoilgen.aero.grid import GRID_POINT, OFF_GRID, class_requirements
from airfoilgen.aero.surrogate import OperatingPoint, analyse
from airfoilgen.requirements import ALPHA_RANGE, RE_RANGE, Requirements
from airfoilgen.settings import DiffusionSettings
from airfoilgen.training.data import Shapes

# The default operating point is the commonest request, so it gets a share of its own.
_DEFAULT_POINT_SHARE = 0.25
_LEAST_CONFIDENCE = 0.3
# The narrowest and widest range of CL, log CD, CM and thickness.
_WIDTHS = ((0.03, 0.03, 0.005, 0.005), (0.8, 0.7, 0.2, 0.15))
# A shape is never nearer than this share of a range's width to its ends, so the model learns to aim inside.
_MARGIN = 0.1

_NOTHING, _VALUE, _RANGE, _AT_LEAST, _AT_MOST = range(5)
# Each row is a style of request: for each quantity, the odds of each of the five forms.
_STYLES = torch.tensor(
    [
        [[3, 3, 2, 1, 1]] * 4,
        [[0, 1, 0, 0, 0]] * 4,
        [[0, 0, 1, 0, 0]] * 2 + [[1, 0, 0, 0, 0]] * 2,
    ]
).float()
_STYLE_ODDS = torch.tensor([0.55, 0.25, 0.2])


def _uniform(low: Tensor | float, high: Tensor | float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(shape)


def random_points(count: int) -> OperatingPoint:
    re, alpha = _uniform(*map(math.log, RE_RANGE), count).exp(), _uniform(*ALPHA_RANGE, count)
    default = torch.rand(count) < _DEFAULT_POINT_SHARE
    return OperatingPoint(re.masked_fill(default, GRID_POINT.re), alpha.masked_fill(default, GRID_POINT.alpha))


def _ranges_round(shapes: Shapes, rows: Tensor) -> Requirements:
    count, point = len(rows), random_points(len(rows))
    aero = analyse(shapes.kulfan[rows], point)
    values = torch.stack([aero.cl, aero.cd.log(), aero.cm, shapes.thickness[rows]], 1).cpu()

    form = _STYLES[_STYLE_ODDS.multinomial(count, replacement=True)].flatten(0, 1).multinomial(1).view(count, 4)
    form[aero.confidence.cpu() < _LEAST_CONFIDENCE, :3] = _NOTHING
    # A limit on one side is often far from binding.
    reach = torch.tensor([0.0, 0, 1, 4, 4])[form]
    width = reach * _uniform(*torch.tensor(_WIDTHS).log(), count, 4).exp()
    low = values - width * _uniform(_MARGIN, 1 - _MARGIN, count, 4)
    bounds = torch.stack([low, low + width])
    bounds[..., 1] = bounds[..., 1].exp()
    low = bounds[0].masked_fill((form == _NOTHING) | (form == _AT_MOST), -math.inf)
    high = bounds[1].masked_fill((form == _NOTHING) | (form == _AT_LEAST), math.inf)
    return Requirements(torch.as_tensor(point.re), torch.as_tensor(point.alpha), low, high).to(shapes.device)


def requests_for(shapes: Shapes, rows: Tensor, settings: DiffusionSettings) -> Requirements:
    """One request that each of the rows meets. A share asks for nothing, which trains guidance's other half."""
    null = (torch.rand(len(rows)) < settings.null_share).to(shapes.device)
    if settings.condition == "classes":
        return class_requirements(shapes.grid_class[rows].masked_fill(null, OFF_GRID))
    return _ranges_round(shapes, rows).dropped(null[:, None])
