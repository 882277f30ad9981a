"""NeuralFoil (Sharpe and Hansman, 2025) as a batched, differentiable torch function over the package's own weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from airfoilgen.aero.kulfan import WEIGHTS_PER_SIDE
from airfoilgen.config.settings import ModelSize

DEFAULT_SIZE: ModelSize = "xlarge"

# What NeuralFoil was trained on. It answers outside these too, with no warning.
RE_SPAN, ALPHA_SPAN, N_CRIT_SPAN = (2e3, 2.6e8), (-17.0, 18.0), (0.0, 18.0)

_LAYER_POINTS = 32
# Where NeuralFoil gives the boundary layer's edge speed, as chord fractions.
SPEED_STATIONS = (np.arange(_LAYER_POINTS) + 0.5) / _LAYER_POINTS
_UPPER_SPEED = range(6 + 2 * _LAYER_POINTS, 6 + 3 * _LAYER_POINTS)
_LOWER_SPEED = range(6 + 5 * _LAYER_POINTS, 6 + 6 * _LAYER_POINTS)


@dataclass(frozen=True)
class OperatingPoint:
    """The flow round a section. Each field is a number, or a tensor that broadcasts with the batch."""

    re: Tensor | float = 2e6
    alpha: Tensor | float = 0.0  # degrees from the chord
    n_crit: Tensor | float = 9.0
    xtr_upper: Tensor | float = 1.0  # forced transition, as a chord fraction
    xtr_lower: Tensor | float = 1.0

    def at(self, alpha: Tensor | float) -> "OperatingPoint":
        return replace(self, alpha=alpha)


class Performance(NamedTuple):
    cl: Tensor
    cd: Tensor
    cm: Tensor
    confidence: Tensor
    # Edge speed over free-stream speed (..., 2, 32), upper surface first.
    speed: Tensor

    @property
    def cp(self) -> Tensor:
        return 1 - self.speed.square()


def _with_mirror(order: Sequence[int], signs: Sequence[int]) -> np.ndarray:
    """The identity, and the matrix that takes the network's inputs or outputs to those of the mirrored problem."""
    same = np.eye(len(order))
    return np.stack([same, same[order] * np.c_[signs]])


class _Surrogate:
    """Maps Kulfan weights (..., 18) and an operating point to performance. Inputs are taken as they come, unchecked.

    NeuralFoil averages its answer with that for the mirrored problem, which makes it exactly symmetric. A design makes
    many small calls, whose cost is the number of operations, so every linear step is folded into a matrix beforehand.
    """

    def __init__(self, size: ModelSize, device: torch.device, dtype: torch.dtype) -> None:
        # Importing the package takes over a second; its files can be found without that.
        spec = find_spec("neuralfoil")
        assert spec is not None and spec.origin is not None
        folder = Path(spec.origin).parent / "nn_weights_and_biases"
        stored, inputs = np.load(folder / f"nn-{size}.npz"), np.load(folder / "scaled_input_distribution.npz")
        *layers, (weight, bias) = [
            (stored[f"net.{i}.weight"], stored[f"net.{i}.bias"]) for i in range(0, len(stored), 2)
        ]
        floats = partial(torch.tensor, device=device, dtype=dtype)
        self.layers = [(floats(weight), floats(bias)) for weight, bias in layers]
        self.mean, self.precision = floats(inputs["mean_inputs_scaled"]), floats(inputs["inv_cov_inputs_scaled"])

        side = WEIGHTS_PER_SIDE
        both = _with_mirror(
            [*range(side, 2 * side), *range(side), *range(16, 23), 24, 23], [-1] * 17 + [1, -1] + [1] * 6
        )
        # The network takes 50 times the gap, (log Re - 12.5) / 3.5 and (n_crit - 9) / 4.5.
        centre, scale = np.zeros(25), np.ones(25)
        centre[[21, 22]], scale[[17, 21, 22]] = (12.5, 9), (50, 1 / 3.5, 1 / 4.5)
        self.centre, self.both = floats(centre), floats(np.vstack(both * scale))

        upper, lower = range(4, 4 + _LAYER_POINTS), range(4 + _LAYER_POINTS, 4 + 2 * _LAYER_POINTS)
        mean = _with_mirror([0, 1, 2, 3, *lower, *upper], [1, -1, 1, -1] + [-1] * 2 * _LAYER_POINTS) / 2
        # It gives confidence as a logit, 2 CL, (log CD + 4) / 2 and 20 CM.
        mean[:, :4] *= np.c_[[1, 1 / 2, 2, 1 / 20]]
        wanted = [0, 1, 2, 3, *_UPPER_SPEED, *_LOWER_SPEED]
        self.head = floats(np.hstack(mean @ weight[wanted])), floats(mean.sum(0) @ bias[wanted])
        self.head[1][2] -= 4

    def __call__(self, kulfan: Tensor, point: OperatingPoint) -> Performance:
        fields = point.re, point.alpha, point.n_crit, point.xtr_upper, point.xtr_lower
        re, alpha, *layer = (torch.as_tensor(field, dtype=kulfan.dtype, device=kulfan.device) for field in fields)
        alpha = alpha.deg2rad()
        flow = torch.stack(
            torch.broadcast_tensors((2 * alpha).sin(), alpha.cos(), alpha.sin().square(), re.log(), *layer), -1
        )
        batch = np.broadcast_shapes(kulfan.shape[:-1], flow.shape[:-1])
        inputs = torch.cat([kulfan.expand(*batch, -1), flow.expand(*batch, -1)], -1) - self.centre
        # Each problem's row is followed by its mirror image's.
        hidden = both = nn.functional.linear(inputs, self.both).view(-1, len(self.mean))
        for weight, bias in self.layers:
            hidden = nn.functional.silu(nn.functional.linear(hidden, weight, bias))
        outputs = nn.functional.linear(hidden.view(*batch, 2 * hidden.shape[1]), *self.head)
        # Confidence fades with the Mahalanobis distance from NeuralFoil's training inputs.
        offset = both - self.mean
        strangeness = (offset @ self.precision * offset).view(*batch, len(self.both)).mean(-1) / 2
        logit, cl, log_cd, cm = outputs[..., :4].unbind(-1)
        speed = outputs[..., 4:].unflatten(-1, (2, _LAYER_POINTS))
        return Performance(cl, log_cd.exp(), cm, (logit - strangeness).sigmoid(), speed)


@cache
def _loaded(size: ModelSize, device: torch.device, dtype: torch.dtype) -> _Surrogate:
    # Built as ordinary tensors, or a first call under inference mode would bar later gradients.
    with torch.inference_mode(False):
        return _Surrogate(size, device, dtype)


def analyse(kulfan: Tensor, point: OperatingPoint, size: ModelSize = DEFAULT_SIZE) -> Performance:
    """NeuralFoil's performance for Kulfan weights (..., 18), which broadcast with the operating point."""
    return _loaded(size, kulfan.device, kulfan.dtype)(kulfan, point)
