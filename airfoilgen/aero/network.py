"""NeuralFoil's network (Sharpe and Hansman, 2025) as a batched, differentiable torch function.

Weights are a dict in NeuralFoil's own units: "0.weight" and "0.bias" for each hidden layer, then "head.weight" and
"head.bias" for the outputs that we use. A calibrated network is extended. It has

- "detail.weight", through which the first layer sees what a Kulfan fit misses;
- "control.weight", through which every layer sees the flap and the Mach number;
- further rows in its head, for the peak speeds and the uncertainties;
- "doubt.weight", by which the uncertainties grow for a shape that has much of that detail.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from airfoilgen.aero.evaluator import UNCERTAIN, Performance
from airfoilgen.aero.kulfan import DETAIL_MODES, KULFAN_SIZE, WEIGHTS_PER_SIDE, flap_weights
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.aero.pressure import LAYER_POINTS, SPEED_COUNT

Weights = Mapping[str, Tensor]

# The head starts with a confidence logit, 2 CL, (log CD + 4) / 2, 20 CM and both transition points.
FIGURE_ROWS = 6
_FIGURE_SCALES, _LOG_CD_ROW, _LOG_CD_SHIFT = (1, 1 / 2, 2, 1 / 20), 2, -4
# In the package's head, each surface's speeds follow its momentum thicknesses and shape factors.
_STOCK_ROWS = [
    *range(FIGURE_ROWS),
    *range(FIGURE_ROWS + 2 * LAYER_POINTS, FIGURE_ROWS + 3 * LAYER_POINTS),
    *range(FIGURE_ROWS + 5 * LAYER_POINTS, FIGURE_ROWS + 6 * LAYER_POINTS),
]
# The inputs are Kulfan's weights, three functions of alpha, log Re, n_crit and both trips.
STOCK_INPUTS = 25
_GAP, _LOG_RE, _N_CRIT = 17, 21, 22
# What each control, as `_controls` lists them, does when the problem is mirrored.
CONTROL_SIGNS = (-1, 1, -1, -1, 1, -1, 1, 1, 1)
# The mean square of a shape's details from which its errors grow. A design has far less, and most real sections more.
_NOTABLE_DETAIL = 2e-3


def weights_folder() -> Path:
    """Importing the package takes over a second; its files can be found without that."""
    package = find_spec("neuralfoil")
    assert package is not None and package.origin is not None
    return Path(package.origin).parent / "nn_weights_and_biases"


def stock_weights(size: str) -> dict[str, Tensor]:
    with np.load(weights_folder() / f"nn-{size}.npz") as stored:
        names = [*map(str, range(len(stored) // 2 - 1)), "head"]
        weights = {
            f"{name}.{part}": torch.from_numpy(stored[f"net.{2 * number}.{part}"])
            for number, name in enumerate(names)
            for part in ("weight", "bias")
        }
    return weights | {name: weights[name][_STOCK_ROWS] for name in ("head.weight", "head.bias")}


def _with_mirror(order: Sequence[int], signs: Sequence[int]) -> np.ndarray:
    """The identity, and the matrix that takes the network's inputs or outputs to those of the mirrored problem."""
    same = np.eye(len(order))
    return np.stack([same, same[order] * np.c_[signs]])


class _Constants(NamedTuple):
    # Inputs less `centre`, times `both`, are the network's scaled inputs for a problem and then for its mirror image.
    centre: Tensor
    both: Tensor
    # The mean and the inverse covariance of NeuralFoil's training inputs.
    mean: Tensor
    precision: Tensor
    # (2, O, O): from the outputs for a problem and for its mirror image to their mean, in our units less `shift`.
    average: Tensor
    shift: Tensor


@cache
def _constants(extended: bool, device: torch.device, dtype: torch.dtype) -> _Constants:
    side, details = WEIGHTS_PER_SIDE, DETAIL_MODES if extended else 0
    # The mirror swaps and negates the surfaces, and negates the nose's camber.
    order, signs = [*range(side, 2 * side), *range(side), 2 * side], [-1] * (2 * side + 1)
    # It keeps the gap, negates sin 2 alpha, keeps the rest of the flow, and swaps the trips.
    order, signs = [*order, *range(_GAP, _N_CRIT + 1), _N_CRIT + 2, _N_CRIT + 1], [*signs, 1, -1, 1, 1, 1, 1, 1, 1]
    # It negates the details of camber, and keeps those of thickness.
    order, signs = [*order, *range(STOCK_INPUTS, STOCK_INPUTS + 2 * details)], signs + [-1] * details + [1] * details
    centre, scale = np.zeros(len(order)), np.ones(len(order))
    centre[[_LOG_RE, _N_CRIT]] = 12.5, 9
    scale[[_GAP, _LOG_RE, _N_CRIT]] = 50, 1 / 3.5, 1 / 4.5
    both = np.vstack(_with_mirror(order, signs) * scale)

    speeds, doubts = (SPEED_COUNT, len(UNCERTAIN)) if extended else (LAYER_POINTS, 0)
    upper, lower, rest = np.split(np.arange(2 * speeds + doubts) + FIGURE_ROWS, [speeds, 2 * speeds])
    order, signs = [0, 1, 2, 3, 5, 4, *lower, *upper, *rest], [1, -1, 1, -1, 1, 1] + [-1] * 2 * speeds + [1] * doubts
    average, shift = _with_mirror(order, signs) / 2, np.zeros(len(order))
    average[:, : len(_FIGURE_SCALES)] *= np.c_[list(_FIGURE_SCALES)]
    shift[_LOG_CD_ROW] = _LOG_CD_SHIFT

    with np.load(weights_folder() / "scaled_input_distribution.npz") as inputs:
        arrays = centre, both, inputs["mean_inputs_scaled"], inputs["inv_cov_inputs_scaled"], average, shift
    return _Constants(*(torch.tensor(array, device=device, dtype=dtype) for array in arrays))


def _controls(flap: Tensor, hinge: Tensor, hinge_y: Tensor, mach: Tensor, replayed: Tensor) -> Tensor:
    """Each is 0 for a clean section in incompressible flow, and about 1 at its largest."""
    angle, aft, compression = flap / 15, (hinge - 0.75) / 0.15, 2 * mach.square()
    # A small deflection already moves transition to the hinge.
    onset, square = (flap / 3).tanh(), angle.square()
    flapped = angle, square, onset, onset * aft, onset * angle * aft, angle * aft.square(), onset * (2 * hinge_y - 1)
    return torch.stack(torch.broadcast_tensors(*flapped, compression, replayed), -1)


class Network:
    """Maps features (..., F) and an operating point to performance.

    NeuralFoil averages its answer with that for the mirrored problem, which makes it exactly symmetric. A design makes
    many small calls, whose cost is the number of operations, so every linear step is folded into a matrix beforehand.
    """

    def __init__(self, weights: Weights) -> None:
        head, self.extended = weights["head.weight"], "control.weight" in weights
        self.constants = constants = _constants(self.extended, head.device, head.dtype)
        depth = sum(name.partition(".")[0].isdigit() for name in weights) // 2
        self.layers = [(weights[f"{number}.weight"], weights[f"{number}.bias"]) for number in range(depth)]
        average = _constants(self.extended, head.device, torch.float64).average
        self.head = torch.cat(tuple(average @ head.double()), 1).to(head)
        self.head_bias = (average.sum(0) @ weights["head.bias"].double()).to(head) + constants.shift
        if self.extended:
            self.layers[0] = torch.cat([weights["0.weight"], weights["detail.weight"]], 1), weights["0.bias"]
            self.control_weights = weights["control.weight"].chunk(depth)
            self.doubt_weights = weights["doubt.weight"][:, 0]
            self.control_signs = head.new_tensor([[1] * len(CONTROL_SIGNS), CONTROL_SIGNS])

    def __call__(self, features: Tensor, point: OperatingPoint, replayed: Tensor | None = None) -> Performance:
        """`replayed` is 1 for the rows of calibration whose answers are stock NeuralFoil's rather than XFoil's."""

        def tensors(*values: Tensor | float) -> list[Tensor]:
            return [torch.as_tensor(value, dtype=features.dtype, device=features.device) for value in values]

        re, alpha, *layer = tensors(point.re, point.alpha, point.n_crit, point.xtr_upper, point.xtr_lower)
        kulfan, alpha = features[..., :KULFAN_SIZE], alpha.deg2rad()
        has_flap, has_mach = not point.is_default("flap"), not point.is_default("mach")
        if has_flap:
            # The network sees the flapped section from its own chord, which has turned with the flap.
            flap, hinge = tensors(point.flap, point.hinge)
            kulfan = kulfan + flap.deg2rad()[..., None] * flap_weights(hinge)
            alpha = alpha + flap.deg2rad() * (1 - hinge)
        flow = torch.broadcast_tensors((2 * alpha).sin(), alpha.cos(), alpha.sin().square(), re.log(), *layer)
        parts = [kulfan, torch.stack(flow, -1)]
        if self.extended:
            parts.append(_details(features))
        batch = np.broadcast_shapes(np.shape(point.mach), *(part.shape[:-1] for part in parts))
        inputs = torch.cat([part.expand(*batch, -1) for part in parts], -1) - self.constants.centre
        # Each problem's row is followed by its mirror image's.
        both = nn.functional.linear(inputs, self.constants.both).view(-1, inputs.shape[-1])

        controls = None
        if self.extended and (has_flap or has_mach or replayed is not None):
            given = tensors(point.flap, point.hinge, point.hinge_y, point.mach, 0 if replayed is None else replayed)
            controls = (_controls(*given).expand(*batch, -1)[..., None, :] * self.control_signs).flatten(0, -2)
        hidden = self._hidden(both, controls)
        outputs = nn.functional.linear(hidden.view(*batch, 2 * hidden.shape[1]), self.head, self.head_bias)

        # Confidence fades with the Mahalanobis distance from NeuralFoil's training inputs.
        offset = both[:, :STOCK_INPUTS] - self.constants.mean
        distance = (offset @ self.constants.precision * offset).view(*batch, 2 * STOCK_INPUTS).mean(-1) / 2
        logit, cl, log_cd, cm = outputs[..., :4].unbind(-1)
        if has_mach:
            # Prandtl and Glauert's rule. A calibrated network learns what that leaves.
            amplification = (1 - point.mach**2) ** -0.5
            cl, cm = cl * amplification, cm * amplification
        end, log_uncertainty = None, None
        if self.extended:
            end = -len(UNCERTAIN)
            log_uncertainty = (
                outputs[..., end:].addcmul(unevenness(features), self.doubt_weights).clamp_max(math.log(2))
            )
        return Performance(
            cl,
            log_cd.exp(),
            cm,
            confidence=(logit - distance).sigmoid(),
            transition=outputs[..., 4:FIGURE_ROWS],
            speed=outputs[..., FIGURE_ROWS:end].unflatten(-1, (2, -1)),
            mach=point.mach,
            log_uncertainty=log_uncertainty,
        )

    def _hidden(self, hidden: Tensor, controls: Tensor | None) -> Tensor:
        for number, (weight, bias) in enumerate(self.layers):
            hidden = nn.functional.linear(hidden, weight, bias)
            if controls is not None:
                hidden = hidden.addmm_(controls, self.control_weights[number].T)
            hidden = nn.functional.silu(hidden)
        return hidden


def _details(features: Tensor) -> Tensor:
    """Kulfan's weights alone stand for a shape that has no further detail."""
    if features.shape[-1] == KULFAN_SIZE:
        return features.new_zeros(2 * DETAIL_MODES)
    return features[..., KULFAN_SIZE:]


def unevenness(features: Tensor) -> Tensor:
    """(..., 1): 0 for a shape that Kulfan's form holds, and the logarithm of its detail for one that has much."""
    return (_details(features).square().mean(-1, keepdim=True) / _NOTABLE_DETAIL).square().log1p() / 2
