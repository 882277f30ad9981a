"""How a whole brief reaches the denoiser, and how a sample gets its controls.

Each point is embedded as the request that it amounts to, and the brief is the weighted mean of those. So a request is
the case of one point. A network over the sets of points and stations adds what requests cannot say.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from airfoilgen.aero import LIFT_SLOPE
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.aero.polars import FARTHEST_ALPHA
from airfoilgen.models.layers import Exact, GatedBlock, sinusoids
from airfoilgen.spec.requests import ALPHA_RANGE, RE_RANGE, requests
from airfoilgen.spec.spec import Spec

# The limits that the generator is tuned on, each with the centre and the spread of its bounds.
_POINT_LIMITS = {"cm": (-0.07, 0.06), "cp_min": (-1.5, 1.0), "stall_margin": (3.5, 2.0), "cl_max": (1.4, 0.3)}
_SHAPE_LIMITS = {"thickness": (0.14, 0.05), "area": (0.09, 0.03), "te_gap": (0.002, 0.004), "te_angle": (6.0, 3.0)}
_FARTHEST = 5.0
_FLOW_FEATURES, _PLACE_FEATURES = 15, 8
# In the requests: the share of the mean lift that comes from camber, and the width of the ranges.
_FROM_CAMBER, _LIFT_WIDTH, _THICKNESS_WIDTH = 0.9, 0.06, 0.01
_ALPHA_SPREAD = 3.0


class Reading(NamedTuple):
    # (B, W) for the denoiser, and (B, P, W) for the controls.
    condition: Tensor
    points: Tensor
    # (B, P), in degrees.
    alpha: Tensor


def can_read(spec: Spec) -> bool:
    """Whether the spec is of the kind that the generator is tuned on: least drag, at points that give their lifts."""
    return spec.aim == "drag" and bool(spec.lift.isfinite().all())


def _bound_features(spec: Spec, limits: dict[str, tuple[float, float]]) -> Tensor:
    """(B, P or 1, 4 * limits): both bounds, and whether each is there."""
    bounds = torch.stack(spec.bounds_of(tuple(limits)), -1)
    centre, spread = bounds.new_tensor(list(limits.values()))[..., None].unbind(1)
    standard = ((bounds - centre) / spread).clamp(-_FARTHEST, _FARTHEST)
    return torch.cat([standard.where(bounds.isfinite(), 0), bounds.isfinite()], -1).flatten(-2)


def _flow_features(spec: Spec, share: Tensor, mean_lift: Tensor) -> Tensor:
    point, (least, most) = spec.point, spec.travel.unbind(-1)
    has_flap = (least != 0) | (most != 0)
    columns = (
        (spec.lift - 0.6) / 0.4,
        (spec.lift - mean_lift) / 0.25,
        3 * share,
        (torch.as_tensor(point.re) / 1e6).log() / 1.5,
        (point.n_crit - 9) / 3,
        1 - point.xtr_upper,
        1 - point.xtr_lower,
        3 * point.mach,
        least / 5,
        most / 8,
        has_flap,
        has_flap * (point.hinge - 0.75) / 0.08,
        *(spec.beside > 0).unbind(-1),
        spec.weight > 0,
    )
    return torch.stack([torch.as_tensor(column).to(share).expand_as(share) for column in columns], -1)


def _as_requests(spec: Spec, alpha: Tensor, thickness: Tensor) -> Spec:
    """A request for each point of each row, for its lift and moment and for the brief's thickness."""
    (least_cm, most_cm), anything = spec.bounds_of(("cm",)), torch.full_like(alpha, math.inf)
    thickness = thickness[:, None].expand_as(alpha)
    low = torch.stack([spec.lift - _LIFT_WIDTH / 2, -anything, least_cm[..., 0], thickness], -1)
    high = torch.stack([spec.lift + _LIFT_WIDTH / 2, anything, most_cm[..., 0], thickness + _THICKNESS_WIDTH], -1)
    re = torch.as_tensor(spec.point.re).to(alpha).expand_as(alpha).clamp(*RE_RANGE)
    return requests(OperatingPoint(re.flatten(), alpha.flatten()), low.flatten(0, 1), high.flatten(0, 1))


class BriefReader(nn.Module):
    """It starts out adding nothing, so a generator that knows requests can be tuned on briefs."""

    def __init__(self, width: int, latent_size: int) -> None:
        super().__init__()
        shape_features = 4 * len(_SHAPE_LIMITS) + 2
        self.point = Exact(_FLOW_FEATURES + 4 * len(_POINT_LIMITS) + shape_features, width)
        self.point_block = GatedBlock(width)
        self.station = nn.Sequential(Exact(_PLACE_FEATURES + 2, width), nn.SiLU(), nn.Linear(width, width))
        self.shape, self.extremes = Exact(shape_features, width), nn.Linear(width, width)
        self.whole = nn.Sequential(GatedBlock(width), GatedBlock(width), Exact(width, width).zeroed())
        self.latent = Exact(latent_size, width)
        self.control = nn.Sequential(GatedBlock(width), Exact(width, 2).zeroed())

    def forward(self, spec: Spec, embedding: nn.Module) -> Reading:
        """`embedding` is the generator's own, for requests."""
        share, thickness = spec.weight / spec.weight.sum(1, keepdim=True), spec.implied_thickness
        mean_lift = (share * spec.lift).sum(1, keepdim=True)
        alpha = (spec.lift - _FROM_CAMBER * mean_lift * ~spec.symmetric[:, None]) / LIFT_SLOPE
        summary = torch.stack([(thickness - 0.14) / 0.05, spec.symmetric], -1)
        shape = torch.cat([_bound_features(spec, _SHAPE_LIMITS)[:, 0], summary], -1)
        of_points = _flow_features(spec, share, mean_lift), _bound_features(spec, _POINT_LIMITS)
        features = torch.cat([*of_points, shape[:, None].expand(-1, spec.point_count, -1)], -1)

        # Only a row's own points are worked on, and not those that pad it.
        is_own = spec.has_point
        own_requests = embedding(_as_requests(spec, alpha.clamp(*ALPHA_RANGE), thickness)[is_own.flatten()]).float()
        own_points = self.point_block(own_requests + self.point(features[is_own])).float()
        nothing = own_points.new_zeros(*is_own.shape, own_points.shape[1])
        as_requests, points = (nothing.index_put((is_own,), own) for own in (own_requests, own_points))

        whole = (share[..., None] * points).sum(1) + self.shape(shape) + self._stations(spec, thickness)
        whole = whole + self.extremes(points.where(is_own[..., None], -math.inf).amax(1))
        condition = (share[..., None] * as_requests).sum(1) + self.whole(whole)
        return Reading(condition, points, alpha)

    def _stations(self, spec: Spec, thickness: Tensor) -> Tensor:
        columns = [number for number, subject in enumerate(spec.subjects) if subject.quantity == "thickness_at"]
        x, least = spec.station[:, columns], spec.low[:, columns]
        floor = least.where(least.isfinite(), 0)
        depths = torch.stack([(floor - 0.1) / 0.05, 3 * floor / thickness[:, None] - 2], -1)
        tokens = self.station(torch.cat([sinusoids(12 * x, _PLACE_FEATURES, longest=8), depths], -1))
        return (tokens * least.isfinite()[..., None]).sum(1)

    def controls(self, reading: Reading, latent: Tensor, spec: Spec) -> tuple[Tensor, Tensor]:
        """A guess of each point's alpha, and its flap angle, both (B, P), for the samples of these latents."""
        state = reading.points + (reading.condition + self.latent(latent))[:, None]
        own = self.control(state[spec.has_point])
        turn, travelled = own.new_zeros(*state.shape[:2], 2).index_put((spec.has_point,), own).unbind(-1)
        least, most = spec.travel.unbind(-1)
        alpha = (reading.alpha + _ALPHA_SPREAD * turn).clamp(-FARTHEST_ALPHA, FARTHEST_ALPHA)
        return alpha, least.lerp(most, travelled.sigmoid())
