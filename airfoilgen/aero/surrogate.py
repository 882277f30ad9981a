"""NeuralFoil (Sharpe and Hansman, 2025) as a batched, differentiable torch function over the package's own weights."""

from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from airfoilgen.aero.kulfan import WEIGHTS_PER_SIDE
from airfoilgen.settings import ModelSize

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


class _Surrogate:
    """Maps Kulfan weights (..., 18) and an operating point to performance. Inputs are taken as they come, unchecked."""

    def __init__(self, size: ModelSize, device: torch.device, dtype: torch.dtype) -> None:
        # Importing the package takes over a second; its files can be found without that.
        spec = find_spec("neuralfoil")
        assert spec is not None and spec.origin is not None
        folder = Path(spec.origin).parent / "nn_weights_and_biases"
        stored = np.load(folder / f"nn-{size}.npz")
        floats, indices = partial(torch.tensor, device=device, dtype=dtype), partial(torch.tensor, device=device)
        layers = [
            (floats(stored[f"net.{i}.weight"]), floats(stored[f"net.{i}.bias"])) for i in range(0, len(stored), 2)
        ]
        wanted = [0, 1, 2, 3, *_UPPER_SPEED, *_LOWER_SPEED]
        self.layers = [*layers[:-1], (layers[-1][0][wanted], layers[-1][1][wanted])]
        inputs = np.load(folder / "scaled_input_distribution.npz")
        self.mean, self.precision = floats(inputs["mean_inputs_scaled"]), floats(inputs["inv_cov_inputs_scaled"])

        # NeuralFoil averages its answer with that for the mirrored problem, which makes it exactly symmetric.
        side = WEIGHTS_PER_SIDE
        upper, lower = range(4, 4 + _LAYER_POINTS), range(4 + _LAYER_POINTS, 4 + 2 * _LAYER_POINTS)
        self.mirror_inputs = indices([*range(side, 2 * side), *range(side), *range(16, 23), 24, 23])
        self.input_signs = floats([-1] * 17 + [1, -1] + [1] * 6)
        self.mirror_outputs = indices([0, 1, 2, 3, *lower, *upper])
        self.output_signs = floats([1, -1, 1, -1] + [-1] * 2 * _LAYER_POINTS)

    def __call__(self, kulfan: Tensor, point: OperatingPoint) -> Performance:
        fields = point.re, point.alpha, point.n_crit, point.xtr_upper, point.xtr_lower
        gap, re, alpha, n_crit, xtr_upper, xtr_lower = torch.broadcast_tensors(
            kulfan[..., -1], *(torch.as_tensor(field, dtype=kulfan.dtype, device=kulfan.device) for field in fields)
        )
        alpha = alpha.deg2rad()
        angles = (2 * alpha).sin(), alpha.cos(), alpha.sin().square()
        flow = torch.stack([50 * gap, *angles, (re.log() - 12.5) / 3.5, (n_crit - 9) / 4.5, xtr_upper, xtr_lower], -1)
        inputs = torch.cat([kulfan[..., :-1].expand(*gap.shape, -1), flow], -1)
        both = torch.stack([inputs, inputs.index_select(-1, self.mirror_inputs) * self.input_signs])

        hidden = nn.functional.linear(both, *self.layers[0])
        for weight, bias in self.layers[1:]:
            hidden = nn.functional.linear(nn.functional.silu(hidden), weight, bias)
        outputs = (hidden[0] + hidden[1].index_select(-1, self.mirror_outputs) * self.output_signs) / 2
        # Confidence fades with the Mahalanobis distance from NeuralFoil's training inputs.
        offset = both - self.mean
        strangeness = (offset @ self.precision * offset).mean((0, -1)) / 2
        confidence, cl, cd, cm = outputs[..., :4].unbind(-1)
        speed = outputs[..., 4:].unflatten(-1, (2, _LAYER_POINTS))
        return Performance(cl / 2, (2 * cd - 4).exp(), cm / 20, (confidence - strangeness).sigmoid(), speed)


@cache
def _loaded(size: ModelSize, device: torch.device, dtype: torch.dtype) -> _Surrogate:
    # Built as ordinary tensors, or a first call under inference mode would bar later gradients.
    with torch.inference_mode(False):
        return _Surrogate(size, device, dtype)


def analyse(kulfan: Tensor, point: OperatingPoint, size: ModelSize = DEFAULT_SIZE) -> Performance:
    """NeuralFoil's performance for Kulfan weights (..., 18), which broadcast with the operating point."""
    return _loaded(size, kulfan.device, kulfan.dtype)(kulfan, point)
