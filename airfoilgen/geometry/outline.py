"""Put outlines of any size, position and point count on the shared stations.

Points are complex numbers x + iy, and a whole batch lies end to end in one array, so that every step is one array
operation. Piece i of the spline runs from point i to point i + 1 as t runs from 0 to 1. The piece that joins one
outline to the next is never evaluated.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_banded

from airfoilgen.geometry.stations import STATIONS

Floats = NDArray[np.float64]
Points = NDArray[np.complex128]
Indices = NDArray[np.intp]

# Outlines per pass: few enough for the working arrays to stay in the processor's cache.
_CHUNK = 128
# A piece may bend this many times more than the points on either side of it do. The first piece behind a thin nose in
# a printed table needs about 5; the ringing beside a kink needs far more.
_BEND_ALLOWANCE = 6.0
_TINY = 1e-12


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


def place(outlines: Sequence[NDArray[np.floating]] | NDArray[np.floating]) -> Placed:
    """Resample Selig-order loops, each (n, 2) with n >= 3, at the stations of their own chords.

    The chord runs from the point of the spline that is farthest from the middle of the trailing edge, to that middle.
    A surface that folds back gives finite ordinates, taken from one of its branches.
    """
    if not len(outlines):
        return Placed(np.empty((0, 2, len(STATIONS))), np.empty(0), np.empty(0), np.empty(0))
    chunks = [_place_chunk(outlines[start : start + _CHUNK]) for start in range(0, len(outlines), _CHUNK)]
    return Placed(*(np.concatenate(field) for field in zip(*chunks, strict=True)))


def _place_chunk(outlines: Sequence[NDArray[np.floating]] | NDArray[np.floating]) -> Placed:
    counts = np.fromiter(map(len, outlines), np.intp)
    if counts.min() < 3:
        raise ValueError("an outline needs at least 3 points")
    last = counts.cumsum() - 1
    first = last - counts + 1
    points = np.ascontiguousarray(np.concatenate(outlines), dtype=np.float64).view(np.complex128).ravel()

    # With the tail at the origin and unit size, one set of tolerances serves metres and millimetres alike.
    points = points - np.repeat((points[first] + points[last]) / 2, counts)
    reach = np.abs(points)
    size = np.maximum.reduceat(reach, first)
    at_reach = np.flatnonzero(reach == np.repeat(size, counts))
    farthest = np.clip(at_reach[np.searchsorted(at_reach, first)], first + 1, last - 1)
    points /= np.repeat(np.where(size > 0, size, 1), counts)

    pieces = _spline(points, first, last)
    nose_piece, nose_t, nose = _find_nose(pieces, farthest)
    pieces *= np.repeat(-1 / nose, counts)
    pieces[0] += 1

    ordinates = _resample(pieces, first, last, nose_piece, nose_t)
    tilt = _square_base(ordinates)
    return Placed(
        ordinates=ordinates,
        chord=size * np.abs(nose),
        incidence=-np.degrees(np.angle(-nose) + tilt),
        te_gap=np.abs(pieces[0, first] - pieces[0, last]),
    )


def _spline(points: Points, first: Indices, last: Indices) -> Points:
    """Coefficients (4, N) of 1, t, t^2 and t^3 for a cubic spline through each outline."""
    step = np.append(np.diff(points), 1)
    step[last] = step[last - 1]
    length = np.maximum(np.abs(step), _TINY)
    direction = step / length
    turn = np.abs(direction - np.roll(direction, 1))
    turn[first] = 0
    curvature = 2 * turn / (length + np.roll(length, 1))
    swing = _BEND_ALLOWANCE * _supported_curvature(curvature, first, last) * length / 2

    curvature[first], curvature[last] = curvature[first + 1], curvature[last - 1]
    span = length * _stretch(turn, curvature)
    rate = _knot_rates(step / span, span, first, last)
    relative = span * direction.conj() / length
    leaving = step * _restrain(rate * relative, swing)
    arriving = step * _restrain(np.roll(rate, -1) * relative, swing)
    return np.stack([points, leaving, 3 * step - 2 * leaving - arriving, leaving + arriving - 2 * step])


def _stretch(turn: Floats, curvature: Floats) -> Floats:
    """How much more of the spline's parameter a piece gets than its length alone would give it.

    A nose is close to a parabola, which a cubic follows exactly if it slows down there. Over plain distance, a sparse
    nose comes out too pointed. The constants were fitted on NACA sections, at cosine and at printed tables' stations.
    """
    speed = 1 / np.sqrt(1 + 0.3 * curvature)
    return (2 + (turn + np.roll(turn, -1)) / 2) / (speed + np.roll(speed, -1))


def _knot_rates(secant: Points, span: Floats, first: Indices, last: Indices) -> Points:
    """Derivatives at the points that make curvature continuous. End pieces are parabolas, which uncouples outlines."""
    before = span / (span + np.roll(span, 1))
    after = 1 - before
    right = 3 * (before * np.roll(secant, 1) + after * secant)
    before[first], after[first], right[first] = 0, 2, 4 * secant[first]
    before[last], after[last], right[last] = 2, 0, 4 * secant[last - 1]
    bands = np.stack([np.roll(after, 1), np.full(len(span), 2.0), np.roll(before, -1)])
    solved = solve_banded((1, 1), bands, right.view(np.float64).reshape(-1, 2), check_finite=False)
    return solved[:, 0] + 1j * solved[:, 1]


def _supported_curvature(curvature: Floats, first: Indices, last: Indices) -> Floats:
    """For each piece, the curvature that the points on both sides of it show. A lone kink shows on one side only."""
    behind = np.maximum(curvature, np.roll(curvature, 1))
    ahead = np.roll(behind, -2)
    # An end piece has one side, so it asks two points of that side to agree.
    behind[first] = np.minimum(curvature[first + 1], curvature[first + 2])
    ahead[last - 1] = np.minimum(curvature[last - 1], curvature[last - 2])
    return np.minimum(behind, ahead)


def _restrain(tangent: Points, swing: Floats) -> Points:
    """Keep a tangent, given relative to its piece's straight line, from bulging or looping the piece."""
    return np.clip(tangent.real, 0, 3) + 1j * np.clip(tangent.imag, -swing, swing)


def _value(cubic: NDArray, t: Floats) -> NDArray:
    return ((cubic[3] * t + cubic[2]) * t + cubic[1]) * t + cubic[0]


def _rate(cubic: NDArray, t: Floats) -> NDArray:
    return (3 * cubic[3] * t + 2 * cubic[2]) * t + cubic[1]


def _find_nose(pieces: Points, farthest: Indices) -> tuple[Indices, Floats, Points]:
    """The piece, the t and the place of each spline's farthest point from the origin, beside the farthest knot."""
    candidates = np.stack([farthest - 1, farthest])
    cubic = pieces[:, candidates]
    grid = np.linspace(0, 1, 17)
    start = grid[np.abs(_value(cubic[..., None], grid)).argmax(axis=-1)]
    low, high = np.maximum(start - grid[1], 0), np.minimum(start + grid[1], 1)
    t = start
    for _ in range(4):
        point, rate = _value(cubic, t).conj(), _rate(cubic, t)
        concavity = np.abs(rate) ** 2 + (point * (6 * cubic[3] * t + 2 * cubic[2])).real
        t = np.clip(t - (point * rate).real / np.minimum(concavity, -_TINY), low, high)
    point = _value(cubic, t)
    best = np.abs(point).argmax(axis=0), np.arange(len(farthest))
    return candidates[best], t[best], np.where(np.abs(point[best]) > _TINY, point[best], -1)


def _resample(pieces: Points, first: Indices, last: Indices, nose_piece: Indices, nose_t: Floats) -> Floats:
    """Ordinates (B, 2, STATION_COUNT) of splines that are already in the chord frame."""
    counts = last - first + 1
    # The square root of x, negative on the upper surface, rises almost evenly round a nose. Offsetting it by outline
    # lets one sorted search find every station's piece.
    root = np.sqrt(np.clip(pieces[0].real, 0, 2))
    root[np.arange(len(root)) <= np.repeat(nose_piece, counts)] *= -1
    offset = 4.0 * np.arange(len(first))
    x = STATIONS[1:]
    wanted = np.sqrt(x) * [[-1], [1]]
    piece = np.searchsorted(np.maximum.accumulate(root + np.repeat(offset, counts)), wanted + offset[:, None, None])
    piece = np.clip(piece - 1, first[:, None, None], last[:, None, None] - 1)

    # The nose splits its piece between the two surfaces.
    at_nose, split = piece == nose_piece[:, None, None], nose_t[:, None, None]
    upper = wanted < 0
    low, root_low = np.where(at_nose & ~upper, split, 0), np.where(at_nose & ~upper, 0, root[piece])
    high, root_high = np.where(at_nose & upper, split, 1), np.where(at_nose & upper, 0, root[piece + 1])
    t = low + (high - low) * np.clip((wanted - root_low) / np.maximum(root_high - root_low, _TINY), 0, 1)

    across, up = pieces.real.take(piece, axis=1), pieces.imag.take(piece, axis=1)
    aft = np.sign(wanted)
    for _ in range(3):
        speed = aft * np.maximum(aft * _rate(across, t), _TINY)
        t = np.clip(t - (_value(across, t) - x) / speed, low, high)

    # A surface that stops short of x = 1 goes on along its tangent, but no more steeply than 45 degrees.
    slope = np.clip(_rate(up, t) / speed, -1, 1)
    ordinates = np.zeros((len(first), 2, len(STATIONS)))
    ordinates[..., 1:] = _value(up, t) + slope * (x - _value(across, t))
    return ordinates


def _square_base(ordinates: Floats) -> Floats:
    """Centre the base on the chord and part crossed surfaces, in place. Returns the tilt taken out, in radians."""
    middle = ordinates.mean(axis=1)
    half = np.maximum(ordinates[:, 0] - ordinates[:, 1], 0) / 2
    tilt = middle[:, -1].copy()
    middle -= tilt[:, None] * STATIONS
    ordinates[:, 0], ordinates[:, 1] = middle + half, middle - half
    return np.arctan(tilt)
