"""The figures that choose between designs which all meet a brief: what each does away from the brief's points."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.aero.polars import STALL_AFTERMATH, attached_range, first_reaching, interpolate, pick, polar_figures
from airfoilgen.spec.assessment import Assessment, side_of, tripped

# How far outside the brief's lifts a drag cliff is looked for.
CLIFF_REACH = 0.1
_STEP = 1.0
# Toward the stall on the side of a point's lift.
_ANGLES = torch.arange(-12.0, 24.1, _STEP)


class Character(NamedTuple):
    """Each field is (B,), or (B, 2) for the brief's least and greatest lift. Each point keeps its flow and flap."""

    # At the point of greatest lift, on that lift's side.
    cl_max: Tensor
    tripped_cl_max: Tensor
    stall_drop: Tensor
    # At the weighted point of greatest lift.
    trip_loss: Tensor
    # At the point of greatest weight.
    best_glide: Tensor
    bucket_low: Tensor
    bucket_high: Tensor
    # The weighted mean at the points' lifts. A lift that the tripped section does not reach counts at its stall.
    tripped_drag: Tensor
    # The points at the brief's ends, and the drag CLIFF_REACH outside them. NaN where that is past stall.
    ends: Tensor
    drag_beside: Tensor
    # The points of greatest lift, of all and of the weighted ones.
    highest: int
    working: int

    def columns(self) -> dict[str, Tensor]:
        names = ("cl_max", "best_glide", "bucket_low", "bucket_high", "tripped_drag", "tripped_cl_max")
        return {name: getattr(self, name) for name in names}


def _place_of(wanted: Tensor, lift: Tensor, drag: Tensor) -> Tensor:
    """The fractional index at which polars have the wanted lift, or that of the nearer stall."""
    lowest, highest = attached_range(lift, drag)
    index = torch.arange(len(lift)).view(-1, *[1] * (lift.dim() - 1))
    return first_reaching(lift.where(index >= lowest, pick(lift, lowest)), wanted).clamp(lowest, highest)


def character(found: Assessment, evaluator: Surrogate) -> Character:
    """Of designs for a spec of one row."""
    cl, weight, rows = found.at_points("cl"), found.spec.weight[0], torch.arange(len(found.ordinates))
    features, point = evaluator.features(found.ordinates.float())[:, None], found.candidate.point(found.spec)
    side = side_of(found.spec, cl)
    lifts = found.spec.lift[0].where(found.spec.lift[0].isfinite(), cl[0])
    highest, heaviest = int((lifts.abs() + 1e-3 * lifts).argmax()), int(weight.argmax())
    ends = torch.stack([lifts.where(weight > 0, torch.inf).argmin(), lifts.where(weight > 0, -torch.inf).argmax()])

    working = int(ends[lifts[ends].abs().argmax()])

    # Polars are signed so that each point's own stall is the positive one. Both kinds go in one call.
    kinds = [point, tripped(point)]
    trips = {
        name: torch.stack([torch.as_tensor(getattr(kind, name)).expand(1, len(weight)) for kind in kinds])
        for name in ("xtr_upper", "xtr_lower")
    }
    angles = _ANGLES[:, None, None, None]
    polar = evaluator.from_features(features, replace(point, alpha=side * angles, **trips))
    lift, drag = side * polar.cl, polar.cd
    figures = polar_figures(angles, lift, drag)
    (clean_lift, rough_lift), (clean_drag, rough_drag) = lift.unbind(1), drag.unbind(1)

    peak, stall = figures.cl_max[0], (figures.alpha_stall[0] - _ANGLES[0]) / _STEP
    rough_there = interpolate(rough_lift, (side * found.candidate.alpha - _ANGLES[0]) / _STEP)
    bucket = (side * torch.stack([figures.bucket_low[0], figures.bucket_high[0]]))[:, rows, heaviest]
    # Beside a point the drag changes fast, so it is measured there rather than read off the polar.
    outside = cl[:, ends] + torch.tensor([-CLIFF_REACH, CLIFF_REACH])
    at_ends = point.map(lambda values: values[:, ends])
    place = _place_of(side[:, ends] * outside, clean_lift[..., ends], clean_drag[..., ends])
    is_reached = side[:, ends] * outside < peak[:, ends]
    beside = evaluator.from_features(features, at_ends.at(side[:, ends] * (_ANGLES[0] + _STEP * place))).cd
    return Character(
        cl_max=(side * peak)[:, highest],
        tripped_cl_max=(side * figures.cl_max[1])[:, highest],
        stall_drop=(peak - interpolate(clean_lift, stall + STALL_AFTERMATH / _STEP))[:, highest],
        trip_loss=(side * cl - rough_there)[:, working],
        best_glide=figures.best_glide[0, :, heaviest],
        bucket_low=bucket.amin(0),
        bucket_high=bucket.amax(0),
        tripped_drag=interpolate(rough_drag.log(), _place_of(side * cl, rough_lift, rough_drag)).exp()
        @ (weight / weight.sum()),
        ends=ends,
        drag_beside=beside.where(is_reached, torch.nan),
        highest=highest,
        working=working,
    )
