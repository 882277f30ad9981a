"""Turn points in the order of a file into one Selig loop, from their geometry alone.

Points are complex numbers x + iy. `order` is always an array of indices into the file's points, so that a refusal can
name a line. A *frame* is the same points with the section's long axis from 0 to 1 on the real axis.
"""

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from airfoilgen.files.refusal import Refusal

Points = NDArray[np.complex128]
Indices = NDArray[np.intp]

# Tolerances, as chord fractions.
_SAME_POINT = 2e-6
_LONGEST_MISSING_TAIL = 0.055
_BASE_DEPTH = 0.05
_FEWEST_POINTS = 7
_CORNER = math.radians(40)
_ONE_SURFACE = "only one surface: the points pass along the chord once (sorting both surfaces by x also does this)"


def selig_loop(points: Points, lines: Indices, symmetric: bool, notes: list[str]) -> tuple[Points, Indices]:
    """The points from the upper trailing edge round the nose, and their lines. Adds to `notes` what it changed."""
    frame = _long_axis_frame(points)
    if symmetric and len(_crossings(frame.real)) == 1:
        points, lines = np.concatenate([points, points.conj()]), np.tile(lines, 2)
        frame = _long_axis_frame(points)

    order, closed = _ring(frame, lines)
    if len(order) < _FEWEST_POINTS:
        raise Refusal(f"only {len(order)} distinct points; an outline needs at least {_FEWEST_POINTS}")
    ring = frame[order]
    if (ring[:-1].conj() * ring[1:]).imag.sum() + (ring[-1].conjugate() * ring[0]).imag < 0:
        order, ring = order[::-1], ring[::-1]
    if _nose_is_on_the_right(ring):
        ring = 1 - ring
    order = order[_open_at_tail(ring, closed, lines[order], notes)]

    loop = points[order]
    chord = loop[0] - loop[len(loop) // 2]
    if chord.real < -abs(chord.imag):
        # Nobody draws a section upside down, so a nose on the right is a mirror image, not half a turn.
        notes.append("the nose points along +x, so the section was mirrored to face the flow")
        return -loop[::-1].conj(), lines[order[::-1]]
    return loop, lines[order]


def stray_point(points: Points, lines: Indices) -> Refusal | None:
    """The likelier cause of any refusal, if one point lies far outside all the others."""
    distance = np.abs(points - complex(np.median(points.real), np.median(points.imag)))
    farthest = int(distance.argmax())
    if len(points) <= _FEWEST_POINTS or not distance[farthest] > 3 * np.delete(distance, farthest).max() > 0:
        return None
    x, y = points[farthest].real, points[farthest].imag
    return Refusal(f"the point {x:g}, {y:g} lies far from all the others; correct or delete it", int(lines[farthest]))


def second_outline(points: Points, lines: Indices) -> Refusal | None:
    """The likelier cause of any refusal, if the points go round one whole outline and then on to something else."""
    distance = np.abs(points - points[0])
    reach = np.maximum.accumulate(distance)
    stride = np.abs(np.diff(points, prepend=points[0]))
    home = np.flatnonzero((distance < 0.06 * reach) & (stride < 0.3 * reach))
    if not len(home):
        return None
    end = home[0]
    while end + 1 < len(points) and 0 < distance[end + 1] <= distance[end]:
        end += 1
    if len(points) - end <= _FEWEST_POINTS or distance[end:].max() < 0.1 * reach[end]:
        return None
    return Refusal(
        "more than one airfoil or element: another starts here; save each in its own file", int(lines[end + 1])
    )


def _long_axis_frame(points: Points) -> Points:
    one = points[np.abs(points - points[0]).argmax()]
    other = points[np.abs(points - one).argmax()]
    if abs(one - other) <= 1e-9 * abs(one) + 1e-30:
        raise Refusal("all the points are the same")
    left, right = (one, other) if one.real < other.real else (other, one)
    return (points - left) / (right - left)


def _crossings(along: NDArray[np.float64]) -> Indices:
    """The points that are first to reach one end of the chord after the path was at the other."""
    at_an_end = np.flatnonzero(np.abs(along - 0.5) > 0.2)
    aft = along[at_an_end] > 0.5
    return at_an_end[1:][aft[1:] != aft[:-1]]


def _distinct(frame: Points, order: Indices) -> tuple[Indices, bool]:
    """Drop each point that repeats the one before, and say whether the last repeated the first."""
    path = frame[order]
    moved = np.abs(path[1:] - path[:-1]) > _SAME_POINT
    if not moved.all():
        order = order[np.append(True, moved)]
    closed = len(order) > 1 and abs(frame[order[0]] - frame[order[-1]]) <= _SAME_POINT
    return order[:-1] if closed else order, closed


def _ring(frame: Points, lines: Indices) -> tuple[Indices, bool]:
    """The order that goes once round the outline, from any start and either way; and whether the file closed it."""
    order, closed = _distinct(frame, np.arange(len(frame)))
    along = frame.real[order]
    crossings = _crossings(along)
    if len(crossings) > 2:
        jump = crossings[1]
        if len(crossings) > 3 or abs(along[jump] - along[jump - 1]) < 0.6:
            raise Refusal(
                "more than one airfoil or element, or points out of order: the points pass along the chord "
                f"{len(crossings)} times, where one outline passes twice",
                int(lines[order[crossings[2]]]),
            )
        # Each surface is listed from the same end, as in Lednicer's form.
        split = order[jump]
        return _distinct(frame, np.concatenate([np.arange(split)[::-1], np.arange(split, len(frame))]))
    if len(crossings) == 1 and not closed and abs(along[0] - along[-1]) > 0.9:
        raise Refusal(_ONE_SURFACE)
    return order, closed


def _nose_is_on_the_right(ring: Points) -> bool:
    """Whether the right end is round and the left is clearly a tail. In doubt, the nose is on the left as usual."""
    right = int(ring.real.argmax())
    loop = np.concatenate([ring[right:], ring[: right + 1]])
    left = int(loop.real.argmin())
    upper, lower = loop[left::-1], loop[left:]
    x = [0.02, 0.1, 0.9, 0.98]
    tip_left, at_left, at_right, tip_right = (
        np.interp(x, upper.real, upper.imag) - np.interp(x, lower.real, lower.imag)
    ).tolist()
    if not 0.25 * at_right < tip_right < 0.7 * at_right:
        return False
    # Some thin, hollow sections are no thicker behind the nose than before the tail, so the tips must agree.
    is_taper = 1.4 * at_left < at_right and 1.2 * tip_left < tip_right
    is_flat_back = tip_left > 0.75 * at_left and _is_squared_off(upper, lower, tip_left)
    return is_taper or is_flat_back


def _is_squared_off(upper: Points, lower: Points, thickness: float) -> bool:
    """Whether the left end is almost as thick at its very tip as `thickness`."""
    x = upper[0].real + 0.002
    return bool(np.interp(x, upper.real, upper.imag) - np.interp(x, lower.real, lower.imag) > 0.8 * thickness > 0)


def _open_at_tail(ring: Points, closed: bool, lines: Indices, notes: list[str]) -> Indices:
    """Positions in an anticlockwise ring from the upper trailing edge to the lower. Points on the base are left out."""
    count = len(ring)
    tip = int(ring.real.argmax())
    missing = 0j if closed else complex(ring[0] - ring[-1])
    if abs(missing.real) > _LONGEST_MISSING_TAIL and _is_lengthwise(missing) and not _is_usual_step(ring, tip):
        short = 0 if missing.real < 0 else -1
        raise Refusal(
            f"the outline is incomplete: a surface stops at {ring[short].real:.0%} of the chord, and "
            f"{abs(missing.real):.0%} of the chord has no points",
            int(lines[short]),
        )

    if not closed and tip in (0, count - 1) and _is_middle_of_base(ring, tip):
        return np.delete(np.arange(count), tip)
    upper, lower = _base_corner(ring, tip, +1), _base_corner(ring, tip, -1)
    if upper == lower or not _has_corners(ring, upper, lower):
        upper = lower = tip
        if not closed and tip in (0, count - 1):
            if not _is_lengthwise(missing):
                return np.arange(count)
            if abs(missing) > 1e-3:
                notes.append(f"one surface stops {abs(missing):.2%} of the chord short; it was joined to the tail")
    return np.arange(upper, lower + count + 1) % count


def _is_lengthwise(step: complex) -> bool:
    return abs(step.real) > 1.5 * abs(step.imag)


def _is_usual_step(ring: Points, tip: int) -> bool:
    """Whether the gap between the file's ends is one more step of a coarse loop that does not start at the tail."""
    if tip in (0, len(ring) - 1):
        return False
    return bool(abs(ring[0] - ring[-1]) < 1.5 * min(abs(ring[1] - ring[0]), abs(ring[-1] - ring[-2])))


def _base_corner(ring: Points, tip: int, way: int) -> int:
    """Walk from the rearmost point for as long as the outline runs across the chord."""
    corner = tip
    while abs(corner - tip) < len(ring) // 3:
        here, there = ring[corner % len(ring)], ring[(corner + way) % len(ring)]
        if abs(there.real - here.real) > 0.7 * abs(there.imag - here.imag) or there.real < 1 - _BASE_DEPTH:
            break
        corner += way
    return corner


def _has_corners(ring: Points, upper: int, lower: int) -> bool:
    """Whether both surfaces meet the base at an angle. A rounded tail has steep pieces too, but no corners."""
    return min(_turn(ring, upper), _turn(ring, lower)) > _CORNER


def _is_middle_of_base(ring: Points, tip: int) -> bool:
    """Whether the tip stands a little behind a corner on each side. From a true corner, one step is lengthwise."""
    for way in (+1, -1):
        step, turn = complex(ring[(tip + way) % len(ring)] - ring[tip]), _turn(ring, tip + way)
        # A rounded tail turns about as much at the next point.
        if _is_lengthwise(step) or turn < max(_CORNER / 4, 3 * _turn(ring, tip + 2 * way)):
            return False
    return True


def _turn(ring: Points, at: int) -> float:
    before, here, after = (complex(ring[(at + offset) % len(ring)]) for offset in (-1, 0, 1))
    return abs(cmath.phase((after - here) * (here - before).conjugate()))
