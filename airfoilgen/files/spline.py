"""A section as the two B-splines that CAD programs take: the upper surface, and the lower.

The parameter u is the root of x, negative on the upper surface. In it, x is a parabola, which a cubic holds exactly,
and a round nose is smooth. A curve through every point would ring wherever the section's curvature changes fast, so
this is a least-squares fit that may bend the other way only where the section does.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import Akima1DInterpolator, BSpline
from scipy.optimize import nnls

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

DEGREE = 3
# Chord fractions from the points that a spline may stray.
TOLERANCE = 4e-6
# Curvatures: just under what counts towards a reversal, and how far past the section's own a spline may go.
_NEARLY_FLAT, _SLACK = 0.099, 0.015
# Where between one point and the next a knot may stand. Those close to a point let the curve turn a corner there.
_SAMPLES = np.array([0, 0.02, 0.5, 0.98])
_SAMPLES_PER_STEP = len(_SAMPLES)
# The steps on either side of a point whose spans bear on it.
_NEIGHBOURS = np.arange(-6, 8)
# The weight in the fit of the nose and both ends, which the curve must pass through.
_PINNED = 1e4
_LOOSER_BETWEEN = 16


class Spline(NamedTuple):
    control_points: Floats
    knots: Floats


class _Bends(NamedTuple):
    """The section's curvature and dy/du at each `u` where the spline's curvature is checked."""

    u: Floats
    curvature: Floats
    slope: Floats


def surface_splines(points: Floats) -> tuple[Spline, Spline]:
    """Both surfaces of a unit-chord Selig loop (n, 2). They meet at the nose with one tangent and one curvature."""
    nose = int(points[:, 0].argmin())
    u = np.sqrt(points[:, 0] - points[nose, 0])
    u[:nose] *= -1
    # Knots stand at samples. Those between the points leave room for a sudden change of curvature, as at a hinge.
    at = _subdivided(u, _SAMPLES)
    samples = np.c_[at**2 + points[nose, 0], Akima1DInterpolator(u, points[:, 1])(at)]
    samples[::_SAMPLES_PER_STEP] = points
    # The bounds on curvature come last, since a spline with too few knots cannot keep to them.
    _, knots = _refine(at, samples, np.array([0, _SAMPLES_PER_STEP * nose, len(at) - 1]), None)
    curve, _ = _refine(at, samples, knots, _bends_of(u, points))
    return _split_at_nose(curve)


def _refine(u: Floats, samples: Floats, knots: Indices, bends: _Bends | None) -> tuple[BSpline, Indices]:
    """Add knots half way along the spans that are farthest off, until the fit is close enough or none can be added."""
    while True:
        curve = _fit(u, samples, knots, bends)
        error = np.abs(curve(u) - samples).max(axis=1) * _weights(len(u))
        far_off = np.flatnonzero(error > max(TOLERANCE, error.max() / 2))
        after = np.searchsorted(knots, far_off[:, None] + _NEIGHBOURS).clip(1, len(knots) - 1)
        finer = np.union1d(knots, ((knots[after - 1] + knots[after]) // 2).clip(2, len(u) - 3))
        if len(finer) == len(knots):
            return curve, knots
        knots = finer


def _bends_of(u: Floats, points: Floats) -> _Bends:
    step = np.diff(points @ [1, 1j])
    curvature = 2 * np.angle(step[1:] / step[:-1]) / (np.abs(step[1:]) + np.abs(step[:-1]))
    checks = _subdivided(_subdivided(u, _SAMPLES), np.array([0, 0.5]))
    return _Bends(checks, np.interp(checks, u[1:-1], curvature), np.interp(checks, u, np.gradient(points[:, 1], u)))


def _subdivided(u: Floats, shares: Floats) -> Floats:
    return np.append(u[:-1, None] + np.diff(u)[:, None] * shares, u[-1])


def _weights(count: int) -> Floats:
    """The samples between the points are only estimates."""
    return np.where(np.arange(count) % _SAMPLES_PER_STEP, 1 / _LOOSER_BETWEEN, 1.0)


def _fit(u: Floats, samples: Floats, knots: Indices, bends: _Bends | None) -> BSpline:
    """The closest spline that keeps to the `bends`, with knots at the samples that `knots` indexes."""
    basis = BSpline(np.pad(u[knots], DEGREE, "edge"), np.eye(len(knots) + DEGREE - 1), DEGREE)
    weights = _weights(len(u))[:, None]
    weights[[0, int(np.abs(u).argmin()), -1]] = _PINNED
    orthogonal, triangular = np.linalg.qr(weights * basis(u))
    inverse = np.linalg.inv(triangular)
    control = inverse @ (orthogonal.T @ (weights * samples))
    if bends:
        rows, bounds = _inequalities(basis, bends)
        control[:, 1] += TOLERANCE * inverse @ _shortest(TOLERANCE * rows @ inverse, bounds - rows @ control[:, 1])
    control[[0, -1]] = samples[[0, -1]]
    return BSpline(basis.t, control, DEGREE)


def _inequalities(basis: BSpline, bends: _Bends) -> tuple[Floats, Floats]:
    """The bends as rows @ control ordinates >= bounds."""
    # Curvature is (x'y'' - y'x'') / speed^3. With the section's own speed, that is linear in y.
    speed = np.hypot(2 * bends.u, bends.slope)[:, None]
    curvature = 2 * (bends.u[:, None] * basis(bends.u, 2) - basis(bends.u, 1)) / speed**3
    # Where the section itself clearly bends one way, the spline is free on that side.
    rows, bounds = np.r_[curvature, -curvature], np.r_[bends.curvature, -bends.curvature].clip(max=0)
    held = bounds > -_NEARLY_FLAT
    return rows[held], np.maximum(bounds[held] - _SLACK, -_NEARLY_FLAT)


def _shortest(rows: Floats, bounds: Floats) -> Floats:
    """The shortest z for which rows @ z >= bounds: Lawson and Hanson's least distance programming."""
    if not (bounds > 0).any():
        return np.zeros(rows.shape[1])
    dual = np.r_[rows.T, [bounds]] / np.linalg.norm(rows, axis=1)
    target = np.append(np.zeros(rows.shape[1]), 1)
    residual = dual @ nnls(dual, target)[0] - target
    return -residual[:-1] / residual[-1]


def _split_at_nose(curve: BSpline) -> tuple[Spline, Spline]:
    """Where a knot is repeated as often as the degree, the curve passes through a control point and can be cut."""
    curve = curve.insert_knot(0.0, DEGREE - 1)
    cut = int(np.searchsorted(curve.t, 0.0))
    count = len(curve.t) - DEGREE - 1
    upper = Spline(curve.c[:cut], np.append(curve.t[: cut + DEGREE], 0.0) - curve.t[0])
    lower = Spline(curve.c[cut - 1 : count], np.append(0.0, curve.t[cut:]))
    return upper, lower
