"""A polar carried on to 180 degrees either way, as wind-turbine codes need it.

Viterna and Corrigan's equations hold from stall to 90 degrees. Beyond that the tail leads, and the same curves are
mirrored with less lift. A polar is an array (angles, 4) of alpha in degrees, CL, CD and CM, in rising alpha.
"""

import numpy as np

# Viterna and Corrigan's drag at 90 degrees, at their limit of a long blade.
BROADSIDE_DRAG = 2.01
# With the tail leading: the share of the lift that is left, and the drag at 180 degrees.
BACKWARD_LIFT, _BACKWARD_DRAG = 0.7, 0.02
_ANGLES = np.concatenate([np.arange(1, 30), np.arange(30, 181, 5)]).astype(float)
_MIRROR = np.array([-1, -1, 1, -1])


def full_circle(polar: np.ndarray) -> np.ndarray:
    """The polar must start past its negative stall, under 0 degrees, and end past its positive one, over 0."""
    return np.concatenate([_MIRROR * _beyond(_MIRROR * polar[0])[::-1], polar, _beyond(polar[-1])])


def _beyond(last: np.ndarray) -> np.ndarray:
    """The rows from the last one of a polar, which they join without a step, to 180 degrees."""
    last_alpha, last_cl, last_cd, last_cm = last
    alpha = _ANGLES[last_alpha < _ANGLES]
    from_edge = np.minimum(alpha, 180 - alpha)
    cl, cd = _viterna(np.maximum(from_edge, last_alpha), last_alpha, last_cl, last_cd)
    # Close to 180 degrees the flow is attached again.
    stalled = np.minimum(from_edge / last_alpha, 1)
    cl *= stalled * np.where(alpha > 90, -BACKWARD_LIFT, 1)
    cd = _BACKWARD_DRAG + stalled**2 * (cd - _BACKWARD_DRAG)
    fading = np.maximum(90 - alpha, 0) / (90 - last_alpha)
    cm = _plate_moment(alpha, cl, cd) + fading * (last_cm - _plate_moment(last_alpha, last_cl, last_cd))
    return np.stack([alpha, cl, cd, cm], axis=1)


def _viterna(alpha: np.ndarray, last_alpha: float, last_cl: float, last_cd: float) -> tuple[np.ndarray, np.ndarray]:
    sin, cos = np.sin(np.radians(last_alpha)), np.cos(np.radians(last_alpha))
    extra_lift = (last_cl - BROADSIDE_DRAG * sin * cos) * sin / cos**2
    extra_drag = (last_cd - BROADSIDE_DRAG * sin**2) / cos
    sin, cos = np.sin(np.radians(alpha)), np.cos(np.radians(alpha))
    return BROADSIDE_DRAG * sin * cos + extra_lift * cos**2 / sin, BROADSIDE_DRAG * sin**2 + extra_drag * cos


def _plate_moment(alpha: np.ndarray, cl: np.ndarray, cd: np.ndarray) -> np.ndarray:
    """About the quarter chord, with the normal force moving from there to three quarters at 180 degrees."""
    normal = cl * np.cos(np.radians(alpha)) + cd * np.sin(np.radians(alpha))
    return -normal * alpha / 360
