"""What a polar says: where it stalls, and at which alpha it has a lift or a peak.

A curve holds its angles on the first axis, and any batch of sections and points on the others.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

# Stall is the first peak of lift after which lift falls by this much.
STALL_FALL = 0.03
# A stall's softness is the lift lost in this many degrees after the peak.
STALL_AFTERMATH = 3.0
# No polar is followed beyond this many degrees either way.
FARTHEST_ALPHA = 24.0
# The search for the alpha of a lift: its most rounds, and how close ends it.
_LIFT_ROUNDS, _LIFT_REACHED = 20, 5e-5
# The drag bucket ends where drag has risen by this share of its least.
BUCKET_RISE = 0.25


def pick(curve: Tensor, index: Tensor) -> Tensor:
    """The curve's value at an index into its first axis, for each member of the batch."""
    return curve.gather(0, index.clamp(0, len(curve) - 1)[None])[0]


def interpolate(curve: Tensor, place: Tensor) -> Tensor:
    """The same at a fractional index."""
    before = place.detach().floor().clamp(0, len(curve) - 2)
    return pick(curve, before.long()).lerp(pick(curve, before.long() + 1), (place - before).clamp(0, 1))


def first_peak(lift: Tensor, fall: float = STALL_FALL) -> Tensor:
    """The index of stall, on curves that start before it. If lift never falls, that of the greatest."""
    highest, index = lift.cummax(0)
    fallen = highest - lift > fall
    return pick(index, fallen.byte().argmax(0).where(fallen.any(0), len(lift)))


class Stall(NamedTuple):
    # As a fractional index into the curve.
    place: Tensor
    lift: Tensor


def stall_of(lift: Tensor, fall: float = STALL_FALL) -> Stall:
    """Stall between the evenly spaced angles of a curve, by a parabola. For the negative stall, negate the lift."""
    peak = first_peak(lift.detach(), fall)
    before, at, after = (pick(lift, peak + offset) for offset in (-1, 0, 1))
    is_inside = (peak > 0) & (peak < len(lift) - 1)
    shift = ((after - before) / (2 * (2 * at - before - after).clamp_min(1e-6))).where(is_inside, 0)
    return Stall(peak + shift, at + (after - before) * shift / 4)


def first_reaching(curve: Tensor, level: Tensor) -> Tensor:
    """The fractional index at which a curve first rises to a level, or the last if it never does."""
    above = curve >= level
    after = above.byte().argmax(0).where(above.any(0), len(curve) - 1).clamp_min(1)
    low, high = pick(curve, after - 1), pick(curve, after)
    return after - 1 + ((level - low) / (high - low).clamp_min(1e-6)).clamp(0, 1)


def attached_range(lift: Tensor, drag: Tensor) -> tuple[Tensor, Tensor]:
    """The indices of the negative and the positive stall, on polars of rising alpha. The least drag lies between."""
    index = torch.arange(len(lift), device=lift.device).view(-1, *[1] * (lift.dim() - 1))
    easiest = drag.argmin(0)
    upward, downward = lift.where(index >= easiest, -torch.inf), (-lift).where(index <= easiest, -torch.inf)
    return len(lift) - 1 - first_peak(downward.flip(0)), first_peak(upward)


def refine_peak(curve_at: Callable[[Tensor], Tensor], best: Tensor, step: float, rounds: int) -> Tensor:
    """The alpha at which a curve is highest, within `step` of `best`, by ever finer grids."""
    offsets = torch.arange(-3, 4, device=best.device).view(-1, *[1] * best.dim())
    for _ in range(rounds):
        step /= 4
        near = (best + step * offsets).clamp(-FARTHEST_ALPHA, FARTHEST_ALPHA)
        best = pick(near, curve_at(near).argmax(0))
    return best


def alpha_at_lift(
    lift_at: Callable[[Tensor], Tensor], angles: Tensor, lift: Tensor, drag: Tensor, wanted: Tensor, rough: bool = False
) -> Tensor:
    """The alpha between the stalls at which lift is `wanted`; failing that, the stall that comes nearest.

    `lift` and `drag` are polars at the rising `angles`, which are evenly spaced on the first axis. `lift_at` gives the
    lift at any others. Where several angles have the lift, the one nearest to the least drag counts. `rough` only
    interpolates the polar.
    """
    angles, step = angles.expand_as(lift), float((angles[1] - angles[0]).abs().max())
    lowest, highest = attached_range(lift, drag)
    easiest, index = drag.argmin(0), torch.arange(len(lift), device=lift.device).view(-1, *[1] * (lift.dim() - 1))
    # Work outward from the least drag, with the excess of lift signed so that it rises that way.
    is_upward = wanted >= pick(lift, easiest)
    side, stall = torch.where(is_upward, 1, -1), highest.where(is_upward, lowest)
    excess, distance = side * (lift - wanted), side * (index - easiest)
    # Toward zero lift there is no stall to mind, only the humps of low Reynolds numbers.
    passes = (excess > 0) & (distance > 0) & ((side * (stall - index) >= 0) | (side * wanted < 0))
    outer = distance.where(passes, len(lift)).argmin(0).where(passes.any(0), stall)
    near, far, under, over = (
        pick(angles, outer - side),
        pick(angles, outer),
        pick(excess, outer - side),
        pick(excess, outer),
    )
    if not rough and (short := ~passes.any(0) & wanted.isfinite()).any():
        # The peak between two of the angles may still reach the lift.
        far = refine_peak(lambda alpha: side * lift_at(alpha), far, step, rounds=2).where(short, far)
        over = side * (lift_at(far) - wanted)
    return _root(lambda alpha: side * (lift_at(alpha) - wanted), near, far, under, over, 0 if rough else _LIFT_ROUNDS)


def _root(
    excess_at: Callable[[Tensor], Tensor], near: Tensor, far: Tensor, under: Tensor, over: Tensor, rounds: int
) -> Tensor:
    """False position between `near`, where the excess is `under` 0, and `far`. That itself, unless it is `over` 0."""
    bracketed, was_short = (under <= 0) & (over > 0), None
    for turn in range(rounds + 1):
        alpha = near.lerp(far, (under / (under - over)).nan_to_num().clamp(0, 1)).where(over > 0, far)
        if turn == rounds:
            break
        excess = excess_at(alpha)
        if (excess[bracketed].abs() <= _LIFT_REACHED).all():
            break
        short = excess <= 0
        # The Illinois rule: an end kept twice counts half, or it would stay for good where the lift curve has a kink.
        kept = 1 if was_short is None else torch.where(short == was_short, 0.5, 1.0)
        near, under = alpha.where(short, near), excess.where(short, kept * under)
        far, over, was_short = far.where(short, alpha), (kept * over).where(short, excess), short
    return alpha


class PolarFigures(NamedTuple):
    """What sections are compared by, whatever alpha each needs for it."""

    cl_max: Tensor
    alpha_stall: Tensor
    # The best CL / CD between the stalls, and the lift there.
    best_glide: Tensor
    cl_best_glide: Tensor
    cd_min: Tensor
    cl_cd_min: Tensor
    # The lifts between which drag stays within BUCKET_RISE of the least.
    bucket_low: Tensor
    bucket_high: Tensor


def polar_figures(angles: Tensor, lift: Tensor, drag: Tensor) -> PolarFigures:
    """Of polars at rising `angles`, which are evenly and finely spaced on the first axis."""
    index = torch.arange(len(lift), device=lift.device).view(-1, *[1] * (lift.dim() - 1))
    lowest, highest = attached_range(lift, drag)
    least, easiest = drag.min(0)
    stall = stall_of(lift.where(index >= easiest, pick(lift, easiest)))
    glide, best = (lift / drag).where((index >= lowest) & (index <= highest), -torch.inf).max(0)
    rim = (1 + BUCKET_RISE) * least
    upward = first_reaching(drag.where(index >= easiest, 0), rim)
    downward = len(lift) - 1 - first_reaching(drag.where(index <= easiest, 0).flip(0), rim)
    return PolarFigures(
        cl_max=stall.lift,
        alpha_stall=interpolate(angles.expand_as(lift), stall.place),
        best_glide=glide,
        cl_best_glide=pick(lift, best),
        cd_min=least,
        cl_cd_min=pick(lift, easiest),
        bucket_low=interpolate(lift, downward.maximum(lowest)),
        bucket_high=interpolate(lift, upward.minimum(highest)),
    )
