"""An evaluator's figures at a spec's points, linearised with one pass forward and one back.

Each figure gets a row of its own in the batch, so the gradient of the rows' sum holds the whole Jacobian.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from airfoilgen.aero.evaluator import UNCERTAIN, Performance, Surrogate
from airfoilgen.spec.assessment import Candidate, tripped
from airfoilgen.spec.spec import Spec

# A flat suction peak has several stations at the limit, so that many of the lowest pressures are each held to it.
CP_RANKS = 8
_FIGURES = ("cl", "cd", "cm", "confidence", "cp_min")
# Each figure's uncertainty is its size times (constant + gain * figure), as `Performance.uncertainty` has it.
_UNCERTAINTY_SCALES = {"cl": (1, 0), "cd": (0, 1), "cm": (1, 0), "confidence": (0, 0), "cp_min": (1, -1)}


class Probe(NamedTuple):
    figure: str
    point: int
    # Degrees added to the point's alpha.
    shift: float = 0.0
    # For cp_min: 0 is the lowest pressure, 1 the next.
    rank: int = 0
    # This many uncertainties are added to the figure, but no more than `most_lean` either way.
    lean: float = 0.0
    most_lean: float = math.inf
    is_tripped: bool = False


class Probes:
    def __init__(self, spec: Spec, probes: Sequence[Probe], evaluator: Surrogate) -> None:
        self.spec, self.evaluator = spec, evaluator
        self.points = torch.tensor([probe.point for probe in probes])
        self.shifts = torch.tensor([probe.shift for probe in probes])
        self.flow = spec.point.map(lambda values: values[0, self.points])
        if (is_tripped := torch.tensor([probe.is_tripped for probe in probes])).any():
            rough = tripped(self.flow)
            upper, lower = (
                torch.where(is_tripped, getattr(rough, side), getattr(self.flow, side))
                for side in ("xtr_upper", "xtr_lower")
            )
            self.flow = replace(self.flow, xtr_upper=upper, xtr_lower=lower)
        self.moves_flaps = spec.has_free_flap
        self._columns = torch.tensor([[_FIGURES.index(probe.figure) + probe.rank] for probe in probes])
        self._needs_pressure = any(probe.figure == "cp_min" for probe in probes)
        self._uncertain = torch.tensor([[UNCERTAIN.index(p.figure) if p.figure in UNCERTAIN else 0] for p in probes])
        leans = [(p.lean, p.most_lean, *_UNCERTAINTY_SCALES[p.figure]) for p in probes]
        self._lean, self._most_lean, self._constant, self._gain = torch.tensor(leans).unbind(1)

    def figures(self, aero: Performance) -> tuple[Tensor, Tensor]:
        """Each row's own figure (R,), leaned by its uncertainty, and that uncertainty."""
        figures = torch.stack([aero.cl, aero.cd, aero.cm, aero.confidence], 1)
        if self._needs_pressure:
            figures = torch.cat([figures, aero.cp.flatten(1).topk(CP_RANKS, largest=False).values], 1)
        picked = figures.gather(1, self._columns)[:, 0]
        if aero.log_uncertainty is None:
            return picked, torch.zeros_like(picked)
        size = aero.log_uncertainty.gather(1, self._uncertain)[:, 0].exp()
        uncertainty = size * self._constant.addcmul(self._gain, picked)
        return picked + (self._lean * uncertainty).clamp(-self._most_lean, self._most_lean), uncertainty


class Linearised:
    """The probes' figures and their gradients at a candidate of one row."""

    def __init__(self, probes: Probes, origin: Candidate) -> None:
        self._probes, self._origin, points = probes, origin, probes.points
        features = probes.evaluator.features(origin.ordinates).float().repeat(len(points), 1)
        inputs = [features, origin.alpha[0, points].float() + probes.shifts]
        flow = probes.flow.at(inputs[1])
        if probes.moves_flaps:
            inputs.append(origin.flap[0, points].float())
            flow = replace(flow, flap=inputs[2])
        with torch.enable_grad():
            for part in inputs:
                part.requires_grad_()
            figures, uncertainty = probes.figures(probes.evaluator.from_features(features, flow))
            self._gradients = [gradient.double() for gradient in torch.autograd.grad(figures.sum(), inputs)]
        self._figures, self.uncertainty = figures.detach().double(), uncertainty.detach().double()

    def near(self, candidates: Candidate) -> Tensor:
        """The figures (B, R) at candidates close by, to first order."""
        (by_feature, by_angle, *by_flap), points = self._gradients, self._probes.points
        features = self._probes.evaluator.features(torch.cat([self._origin.ordinates, candidates.ordinates]))
        figures = torch.addmm(self._figures, features[1:] - features[:1], by_feature.T)
        figures.addcmul_((candidates.alpha - self._origin.alpha).index_select(1, points), by_angle)
        if by_flap:
            figures.addcmul_((candidates.flap - self._origin.flap).index_select(1, points), by_flap[0])
        return figures
