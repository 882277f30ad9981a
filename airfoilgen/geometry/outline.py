"""Put outlines of any size, position and point count on the shared stations.

Points are complex numbers x + iy, and a whole batch lies end to end in one array, so that every step is one array
operation. Piece i of the spline runs from point i to point i + 1 as t runs from 0 to 1. The piece that joins one
outline to the next is never evaluated.

For one outline, the time is that of the calls and not of the sums, so NumPy's slower conveniences are avoided.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dgtsv

from airfoilgen.geometry.stations import STATIONS

Floats = NDArray[np.float64]
Points = NDArray[np.complex128]
Indices = NDArray[np.intp]
Outlines = Sequence[NDArray[np.floating]] | NDArray[np.floating]

# Outlines per pass: few enough for the working arrays to stay in the processor's cache.
_CHUNK = 128
# A piece may bend this many times more than the points on either side of it do. The first piece behind a thin nose in
# a printed table needs about 5; the ringing beside a kink needs far more.
_BEND_ALLOWANCE = 6.0
_TINY = 1e-12
# The search for a nose starts from the best of these places on two pieces.
_NOSE_GRID = np.linspace(0, 1, 17)
_NOSE_POWERS = _NOSE_GRID ** np.arange(4)[:, None]
# For each surface and station behind the nose: which way the surface runs, and the signed root of x.
_AFT = np.array([[-1.0], [1.0]])
_ROOTS = _AFT * np.sqrt(STATIONS[1:])


class Placed(NamedTuple):
    """Outlines in the chord frame, with what it took to get them there."""

    ordinates: Floats
    """(B, 2, STATION_COUNT): the upper surface, then the lower, from the nose to a base squared off at x = 1."""
    chord: Floats
    """(B,), in the outline's own units."""
    incidence: Floats
    """(B,), degrees to add to an alpha measured from the outline's x axis to get alpha from the chord."""
    te_gap: Floats
    """(B,), the distance between the outline's end points as a chord fraction."""


def place(outlines: Outlines, uncross: bool = True) -> Placed:
    """Resample Selig-order loops, each (n, 2) with n >= 3, at the stations of their own chords.

    The chord runs from the point of the spline that is farthest from the middle of the trailing edge, to that middle.
    A surface that folds back gives finite ordinates, taken from one of its branches. With `uncross`, surfaces
    touch where they crossed.
    """
    if not len(outlines):
        return Placed(np.empty((0, 2, len(STATIONS))), np.empty(0), np.empty(0), np.empty(0))
    if len(outlines) <= _CHUNK:
        return _place_chunk(outlines, uncross)
    chunks = [_place_chunk(outlines[start : start + _CHUNK], uncross) for start in range(0, len(outlines), _CHUNK)]
    return Placed(*(np.concatenate(field) for field in zip(*chunks, strict=True)))


def _place_chunk(outlines: Outlines, uncross: bool) -> Placed:
    counts = np.fromiter(map(len, outlines), np.intp)
    if counts.min() < 3:
        raise ValueError("an outline needs at least 3 points")
    last = counts.cumsum() - 1
    first = last - counts + 1
    points = np.ascontiguousarray(np.concatenate(outlines), dtype=np.float64).view(np.complex128).ravel()

    # With the tail at the origin and unit size, one set of tolerances serves metres and millimetres alike.
    points = points - ((points[first] + points[last]) / 2).repeat(counts)
    reach = np.abs(points)
    size = np.maximum.reduceat(reach, first)
    at_reach = (reach == size.repeat(counts)).nonzero()[0]
    farthest = _clip(at_reach[at_reach.searchsorted(first)], first + 1, last - 1)
    points /= np.where(size > 0, size, 1).repeat(counts)

    pieces = _spline(points, first, last)
    nose_piece, nose_t, nose = _find_nose(pieces, farthest)
    pieces *= (-1 / nose).repeat(counts)
    pieces[0] += 1

    ordinates = _resample(pieces, first, last, nose_piece, nose_t)
    tilt = _square_base(ordinates, uncross)
    return Placed(
        ordinates=ordinates,
        chord=size * np.abs(nose),
        incidence=-np.degrees(np.arctan2(-nose.imag, -nose.real) + tilt),
        te_gap=np.abs(pieces[0, first] - pieces[0, last]),
    )


def _spline(points: Points, first: Indices, last: Indices) -> Points:
    """Coefficients (4, N) of 1, t, t^2 and t^3 for a cubic spline through each outline."""
    step = _next(points) - points
    step[last] = step[last - 1]
    length = np.maximum(np.abs(step), _TINY)
    direction = step / length
    turn = np.abs(direction - _previous(direction))
    turn[first] = 0
    curvature = 2 * turn / (length + _previous(length))
    swing = _BEND_ALLOWANCE * _supported_curvature(curvature, first, last) * length / 2

    curvature[first], curvature[last] = curvature[first + 1], curvature[last - 1]
    span = length * _stretch(turn, curvature)
    rate = _knot_rates(step / span, span, first, last)
    relative = span * direction.conj() / length
    leaving = step * _restrain(rate * relative, swing)
    arriving = step * _restrain(_next(rate) * relative, swing)
    return np.array([points, leaving, 3 * step - 2 * leaving - arriving, leaving + arriving - 2 * step])


def _stretch(turn: Floats, curvature: Floats) -> Floats:
    """How much more of the spline's parameter a piece gets than its length alone would give it.

    A nose is close to a parabola, which a cubic follows exactly if it slows down there. Over plain distance, a sparse
    nose comes out too pointed. The constants were fitted on NACA sections, at cosine and at printed tables' stations.
    """
    speed = 1 / np.sqrt(1 + 0.3 * curvature)
    return (2 + (turn + _next(turn)) / 2) / (speed + _next(speed))


def _knot_rates(secant: Points, span: Floats, first: Indices, last: Indices) -> Points:
    """Derivatives at the points that make curvature continuous. End pieces are parabolas, which uncouples outlines."""
    before = span / (span + _previous(span))
    after = 1 - before
    right = 3 * (before * _previous(secant) + after * secant)
    before[first], after[first], right[first] = 0, 2, 4 * secant[first]
    before[last], after[last], right[last] = 2, 0, 4 * secant[last - 1]
    *_, solved, _ = dgtsv(before[1:], np.full(len(span), 2.0), after[:-1], right.view(np.float64).reshape(-1, 2))
    return solved[:, 0] + 1j * solved[:, 1]


def _supported_curvature(curvature: Floats, first: Indices, last: Indices) -> Floats:
    """For each piece, the curvature that the points on both sides of it show. A lone kink shows on one side only."""
    behind = np.maximum(curvature, _previous(curvature))
    ahead = _next(behind, 2)
    # An end piece has one side, so it asks two points of that side to agree.
    behind[first] = np.minimum(curvature[first + 1], curvature[first + 2])
    ahead[last - 1] = np.minimum(curvature[last - 1], curvature[last - 2])
    return np.minimum(behind, ahead)


def _restrain(tangent: Points, swing: Floats) -> Points:
    """Keep a tangent, given relative to its piece's straight line, from bulging or looping the piece."""
    return _clip(tangent.real, 0, 3) + 1j * _clip(tangent.imag, -swing, swing)


def _previous(values: NDArray) -> NDArray:
    return np.concatenate([values[-1:], values[:-1]])


def _next(values: NDArray, steps: int = 1) -> NDArray:
    return np.concatenate([values[steps:], values[:steps]])


def _clip(values: NDArray, low: NDArray | float, high: NDArray | float) -> NDArray:
    return np.minimum(np.maximum(values, low), high)


def _value_and_rate(cubic: Sequence[NDArray], t: Floats) -> tuple[NDArray, NDArray]:
    """By Horner's rule, whose partial sums give the derivative too."""
    constant, linear, square, cube = cubic
    first = cube * t
    second = first + square
    third = second * t + linear
    return third * t + constant, (first + second) * t + third


def _find_nose(pieces: Points, farthest: Indices) -> tuple[Indices, Floats, Points]:
    """The piece, the t and the place of each spline's farthest point from the origin, beside the farthest knot."""
    candidates = np.array([farthest - 1, farthest])
    chosen = pieces[:, candidates.ravel()]
    t = _NOSE_GRID[np.abs(chosen.T @ _NOSE_POWERS).argmax(axis=-1)]
    low, high = np.maximum(t - _NOSE_GRID[1], 0), np.minimum(t + _NOSE_GRID[1], 1)
    cubic, bend, bend_rate = tuple(chosen), 2 * chosen[2], 6 * chosen[3]
    point, rate = _value_and_rate(cubic, t)
    for _ in range(4):
        towards = point.conj()
        concavity = (rate * rate.conj() + towards * (bend_rate * t + bend)).real
        t = _clip(t - (towards * rate).real / np.minimum(concavity, -_TINY), low, high)
        point, rate = _value_and_rate(cubic, t)
    best = np.abs(point).reshape(2, -1).argmax(axis=0) * len(farthest) + np.arange(len(farthest))
    return candidates.ravel()[best], t[best], np.where(np.abs(point[best]) > _TINY, point[best], -1)


def _resample(pieces: Points, first: Indices, last: Indices, nose_piece: Indices, nose_t: Floats) -> Floats:
    """Ordinates (B, 2, STATION_COUNT) of splines that are already in the chord frame."""
    counts = last - first + 1
    # The square root of x, negative on the upper surface, rises almost evenly round a nose. Offsetting it by outline
    # lets one sorted search find every station's piece.
    root = np.sqrt(_clip(pieces[0].real, 0.0, 2.0))
    root = np.where(np.arange(len(root)) <= nose_piece.repeat(counts), -root, root)
    offset = 4.0 * np.arange(len(first))
    piece = np.maximum.accumulate(root + offset.repeat(counts)).searchsorted(_ROOTS + offset[:, None, None])
    piece = _clip(piece - 1, first[:, None, None], last[:, None, None] - 1)

    # The nose splits its piece between the two surfaces.
    at_nose, split = piece == nose_piece[:, None, None], nose_t[:, None, None]
    starts_at_nose, ends_at_nose = at_nose & (_AFT > 0), at_nose & (_AFT < 0)
    low, root_low = np.where(starts_at_nose, split, 0.0), np.where(starts_at_nose, 0.0, root[piece])
    high, root_high = np.where(ends_at_nose, split, 1.0), np.where(ends_at_nose, 0.0, root[piece + 1])
    t = low + (high - low) * _clip((_ROOTS - root_low) / np.maximum(root_high - root_low, _TINY), 0.0, 1.0)

    across, up = tuple(pieces.real.take(piece, axis=1)), tuple(pieces.imag.take(piece, axis=1))
    x, rate = _value_and_rate(across, t)
    for _ in range(3):
        speed = _AFT * np.maximum(_AFT * rate, _TINY)
        t = _clip(t - (x - STATIONS[1:]) / speed, low, high)
        x, rate = _value_and_rate(across, t)

    # A surface that stops short of x = 1 goes on along its tangent, but no more steeply than 45 degrees.
    y, rise = _value_and_rate(up, t)
    ordinates = np.zeros((len(first), 2, len(STATIONS)))
    ordinates[..., 1:] = y + _clip(rise / speed, -1.0, 1.0) * (STATIONS[1:] - x)
    return ordinates


def _square_base(ordinates: Floats, uncross: bool) -> Floats:
    """Centre the base on the chord, in place. Returns the tilt taken out, in radians."""
    middle = (ordinates[:, 0] + ordinates[:, 1]) / 2
    half = (ordinates[:, 0] - ordinates[:, 1]) / 2
    if uncross:
        half = np.maximum(half, 0)
    tilt = middle[:, -1].copy()
    middle -= tilt[:, None] * STATIONS
    ordinates[:, 0], ordinates[:, 1] = middle + half, middle - half
    return np.arctan(tilt)
