"""A section as the two B-splines that CAD programs take: the upper surface, and the lower."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import BSpline, make_interp_spline

Floats = NDArray[np.float64]

DEGREE = 3
# Chord fractions from the points that a spline may stray.
TOLERANCE = 2e-6


class Spline(NamedTuple):
    control_points: Floats
    knots: Floats


def surface_splines(points: Floats) -> tuple[Spline, Spline]:
    """Both surfaces of a unit-chord Selig loop (n, 2). They meet at the nose with one tangent and one curvature.

    The parameter is the root of x, negative on the upper surface. In it, x is a parabola and a round nose is smooth.
    A curve through every point would turn their rounding into ripples of curvature where they crowd at the tail, so
    knots are added only where the fit is still too far off.
    """
    nose = int(points[:, 0].argmin())
    root = np.sqrt(points[:, 0] - points[nose, 0])
    root[:nose] *= -1
    inner = [0.0]
    while len(inner) < len(points) // 2:
        curve = _fit(root, points, nose, inner)
        error = np.abs(curve(root) - points).max(axis=1)
        if error.max() <= TOLERANCE:
            break
        edges = np.array([root[0], *inner, root[-1]])
        spans = np.unique(np.searchsorted(edges, root[error > max(TOLERANCE, error.max() / 2)]).clip(1))
        inner = sorted([*inner, *((edges[spans - 1] + edges[spans]) / 2)])
    else:
        curve = make_interp_spline(root, points, DEGREE)
    return _split_at_nose(curve)


def _fit(root: Floats, points: Floats, nose: int, inner: list[float]) -> BSpline:
    """The least-squares spline on these inner knots that passes through the nose and both ends."""
    knots = np.array([root[0]] * (DEGREE + 1) + inner + [root[-1]] * (DEGREE + 1))
    basis = BSpline.design_matrix(root, knots, DEGREE).toarray()
    weights = np.ones((len(root), 1))
    weights[[0, nose, -1]] = 1e5
    control = np.linalg.lstsq(weights * basis, weights * points)[0]
    control[[0, -1]] = points[[0, -1]]
    return BSpline(knots, control, DEGREE)


def _split_at_nose(curve: BSpline) -> tuple[Spline, Spline]:
    """Where a knot is repeated as often as the degree, the curve passes through a control point and can be cut."""
    curve = curve.insert_knot(0.0, DEGREE - int(np.count_nonzero(curve.t == 0)))
    cut = int(np.searchsorted(curve.t, 0.0))
    count = len(curve.t) - DEGREE - 1
    upper = Spline(curve.c[:cut], np.append(curve.t[: cut + DEGREE], 0.0) - curve.t[0])
    lower = Spline(curve.c[cut - 1 : count], np.append(0.0, curve.t[cut:]))
    return upper, lower
