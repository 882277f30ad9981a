"""What the network is calibrated on: XFoil's points, and the answers of stock NeuralFoil or of a calibrated start."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import polars as pl
import torch
from torch import Tensor

from airfoilgen.aero.calibrated import Calibrated, calibrated_features
from airfoilgen.aero.evaluator import UNCERTAIN
from airfoilgen.aero.kulfan import KULFAN_SIZE
from airfoilgen.aero.neuralfoil import LARGEST_SIZE, neuralfoil
from airfoilgen.aero.point import FLOW_FIELDS, OperatingPoint
from airfoilgen.aero.pressure import LAYER_POINTS, SPEED_COUNT
from airfoilgen.aero.xfoil.sweeps import FAILED
from airfoilgen.calibration.simulate import FIGURES
from airfoilgen.dataset.rows import BATCH, as_tensor
from airfoilgen.geometry.stations import STATION_COUNT

# Replayed shapes are blends of simulated ones, with noise of up to this size on their Kulfan weights.
_MOST_NOISE = 0.05
# This share of them stays near a simulated point, and fills in between such points.
_NEAR_SHARE = 0.6
_REPLAYED_ALPHA = 25.0


class Examples(NamedTuple):
    """Each field has a row for each point. A figure that is not known is NaN."""

    features: Tensor
    # The flow fields, in their order.
    flow: Tensor
    # The simulate stage's FIGURES.
    figures: Tensor
    speed: Tensor
    # 1 or 0 for whether XFoil converged, or the replayed network's confidence.
    confidence: Tensor
    replayed: Tensor
    # Known only where a calibrated evaluator is replayed.
    log_uncertainty: Tensor

    @property
    def point(self) -> OperatingPoint:
        return OperatingPoint(*self.flow.unbind(1))

    def figure(self, name: str) -> Tensor:
        return self.figures[:, FIGURES.index(name)]

    def take(self, rows: Tensor) -> "Examples":
        return Examples(*(part[rows] for part in self))


def joined(parts: Iterable[Examples]) -> Examples:
    return Examples(*map(torch.cat, zip(*parts, strict=True)))


def simulated(rows: pl.DataFrame) -> Examples:
    """The accepted rows of the simulate stage, and those that tell where XFoil fails."""
    rows = rows.filter(pl.col("reason").is_null() | (pl.col("reason") == FAILED))

    def matrix(names: Iterable[str]) -> Tensor:
        return torch.from_numpy(rows.select(*names).cast(pl.Float32).to_numpy(order="c", writable=True))

    return Examples(
        calibrated_features(as_tensor(rows["ordinates"], 2, STATION_COUNT)),
        matrix(FLOW_FIELDS),
        matrix(FIGURES),
        as_tensor(rows["speed"], 2, SPEED_COUNT),
        as_tensor(rows["reason"].is_null()).float(),
        torch.zeros(len(rows)),
        torch.full([len(rows), len(UNCERTAIN)], torch.nan),
    )


def _any_flow(count: int) -> OperatingPoint:
    def within(low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(count)

    upper, lower = torch.rand(2, count).where(torch.rand(2, count) < 0.25, 1)
    alpha = (2 + 9 * torch.randn(count)).clamp(-_REPLAYED_ALPHA, _REPLAYED_ALPHA)
    re = within(*map(math.log, FLOW_FIELDS["re"].span)).exp()
    return OperatingPoint(re, alpha, within(*FLOW_FIELDS["n_crit"].span), upper, lower)


def _near(point: OperatingPoint) -> OperatingPoint:
    """Flows round simulated ones. Stock NeuralFoil knows nothing of Mach."""
    in_alpha, in_re, in_n_crit = torch.randn(3, len(torch.as_tensor(point.re)))
    n_crit = (point.n_crit + in_n_crit).clamp(*FLOW_FIELDS["n_crit"].span)
    return replace(point, alpha=point.alpha + in_alpha, re=point.re * (0.3 * in_re).exp(), n_crit=n_crit, mach=0.0)


def _matrix(point: OperatingPoint, count: int) -> Tensor:
    return torch.stack([torch.as_tensor(value).expand(count) for value in point.as_dict().values()], 1)


def _stock_answers(features: Tensor, flow: Tensor) -> Examples:
    kulfan, count = features[:, :KULFAN_SIZE], len(features)
    aero = neuralfoil(LARGEST_SIZE).from_features(kulfan, OperatingPoint(*flow.unbind(1)))
    figures = [aero.cl, aero.cd, aero.cm, torch.full([count], torch.nan), *aero.transition.clamp(0, 1).unbind(1)]
    return Examples(
        torch.nn.functional.pad(kulfan, (0, features.shape[1] - KULFAN_SIZE)),
        flow,
        torch.stack(figures, 1),
        torch.nn.functional.pad(aero.speed, (0, SPEED_COUNT - LAYER_POINTS), value=torch.nan),
        aero.confidence,
        torch.ones(count),
        torch.full([count, len(UNCERTAIN)], torch.nan),
    )


def _calibrated_answers(teacher: Calibrated, features: Tensor, point: OperatingPoint) -> Examples:
    aero, count = teacher.from_features(features, point), len(features)
    assert aero.log_uncertainty is not None
    figures = torch.stack([aero.cl, aero.cd, aero.cm, aero.cp_min, *aero.transition.clamp(0, 1).unbind(1)], 1)
    return Examples(
        features, _matrix(point, count), figures, aero.speed, aero.confidence, torch.ones(count), aero.log_uncertainty
    )


@torch.no_grad()
def replayed(simulated: Examples, count: int, teacher: Calibrated | None = None) -> Examples:
    """A network's answers on shapes round these. Without them, what XFoil did not cover would rot.

    The network is the `teacher`, or else the largest stock one.
    """
    parts, features = [], simulated.features.cpu()
    for start in range(0, count, BATCH):
        size = min(BATCH, count - start)
        rows, is_near = torch.randint(len(features), (2, size)), torch.rand(size, 1) < _NEAR_SHARE
        first, second = features[rows]
        blend = first.lerp(second, (0.8 * torch.rand(size, 1) - 0.3) * torch.where(is_near, 0.4, 1.0))
        kulfan = blend[:, :KULFAN_SIZE]
        kulfan[:, :-1] += _MOST_NOISE * torch.rand(size, 1).square() * torch.randn(size, KULFAN_SIZE - 1)
        kulfan[:, -1].clamp_min_(0)
        own = simulated.take(rows[0]).point.map(Tensor.cpu)
        flow = _matrix(_near(own), size).where(is_near, _matrix(_any_flow(size), size))
        if teacher is None:
            parts.append(_stock_answers(blend, flow))
        else:
            # Every flow gets a simulated point's flap and Mach number, which a calibrated network knows too.
            controls = {"mach": own.mach, "flap": own.flap, "hinge": own.hinge, "hinge_y": own.hinge_y}
            parts.append(_calibrated_answers(teacher, blend, replace(OperatingPoint(*flow.unbind(1)), **controls)))
    return joined(parts)
