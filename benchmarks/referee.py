"""Measures of coordinates that share no code with the product: NumPy, Shapely and the NeuralFoil package."""

import neuralfoil
import numpy as np
import shapely


def aero(points, alpha=0.0, re=2e6, n_crit=9.0, xtr=1.0):
    return neuralfoil.get_aero_from_coordinates(points, alpha, re, n_crit, xtr, xtr, "xlarge")


def sides(points):
    """Both surfaces, each from the nose."""
    nose = np.argmin(points[:, 0])
    return points[nose::-1], points[nose:]


def depth(points, x=None):
    """Thickness at x, or at each of the upper surface's points."""
    upper, lower = sides(points)
    root = np.sqrt(upper[:, 0] if x is None else x)
    top, bottom = (np.interp(root, np.sqrt(side[:, 0]), side[:, 1]) for side in (upper, lower))
    return top - bottom


def inflections(side):
    """How often curvature above 0.1 changes sign, from 5% to 95% of the chord."""
    edges = np.diff(side @ [1, 1j])
    bend = 2 * np.angle(edges[1:] / edges[:-1]) / (abs(edges[1:]) + abs(edges[:-1]))
    signs = np.sign(bend[(abs(bend) > 0.1) & (abs(side[1:-1, 0] - 0.5) < 0.45)])
    return int(np.count_nonzero(signs[1:] != signs[:-1]))


def defects(points):
    """What keeps a Selig loop from being a usable unit-chord airfoil."""
    if not np.isfinite(points).all():
        return ["not finite"]
    upper, lower = sides(points)
    thickness, edges = depth(points), np.diff(points @ [1, 1j])
    hull = np.minimum(np.maximum.accumulate(thickness), np.maximum.accumulate(thickness[::-1])[::-1])
    found = {
        "off the chord": abs(upper[0]).max() > 1e-4 or abs(points[0] + points[-1] - [2, 0]).max() > 2e-4,
        "crossing": not shapely.is_simple(shapely.linestrings(points[1:-1]))
        or thickness[1:-1].min() <= 0
        or thickness[-1] < -1e-7,
        "fold": min(np.diff(side[:, 0]).min() for side in (upper, lower)) <= 0,
        "two peaks": (hull - thickness).max() >= 2e-4,
        "corner": abs(np.angle(edges[1:] / edges[:-1], deg=True)).max() >= 60,
        "wavy": max(inflections(upper), inflections(lower)) > 3,
    }
    return [name for name, present in found.items() if present]


def figures(points, alpha=0.0, re=2e6):
    result = aero(points, alpha, re)
    return {**{name: result[name.upper()][0] for name in ("cl", "cd", "cm")}, "thickness": depth(points).max()}


def on_target(points, wanted, alpha=0.0, re=2e6, **given):
    """Whether a faultless section has each number within the stated tolerance, and each pair's figure between them.

    Figures that are `given` take the place of NeuralFoil's.
    """
    found = figures(points, alpha, re) | given
    for name, value in wanted.items():
        if isinstance(value, tuple):
            low, high = value
        else:
            slack = {"cl": 2e-3, "cd": 0.01 * value, "cm": 2e-3, "thickness": 1e-3}[name]
            low, high = value - slack, value + slack
        if (low is not None and found[name] < low) or (high is not None and found[name] > high):
            return False
    return not defects(points)


def closest_pair(sections):
    lines = shapely.linestrings(np.asarray(sections))
    first, second = np.triu_indices(len(lines), 1)
    return shapely.hausdorff_distance(lines[first], lines[second]).min()


def at_lift(points, point):
    """A brief's point on the rising part of the polar, or None if the section cannot reach its lift."""
    angles = np.arange(-10, 24.01, 0.05)
    polar = aero(points, angles, point["re"], point.get("n_crit", 9.0), point.get("xtr", 1.0))
    above = (polar["CL"] > point["cl"]) & (angles > angles[polar["CL"].argmin()])
    if not above.any():
        return None
    pair = slice(above.argmax() - 1, above.argmax() + 1)
    fastest = np.abs([values for name, values in polar.items() if "ue/vinf" in name]).max(0)
    curves = {"alpha": angles, "cd": polar["CD"], "cm": polar["CM"], "cp_min": 1 - fastest**2}
    found = {name: np.interp(point["cl"], polar["CL"][pair], curve[pair]) for name, curve in curves.items()}
    return found | {"stall_margin": angles[polar["CL"].argmax()] - found["alpha"]}


def _within(name, value, limit):
    # The polar is read in steps of 0.05 degrees.
    slack = {"stall_margin": 0.05, "cp_min": 2e-3, "te_angle": 0.01}.get(name, 5e-5)
    limit = limit if isinstance(limit, dict) else {"min": limit, "max": limit}
    return limit.get("min", -np.inf) - slack <= value <= limit.get("max", np.inf) + slack


def missed_geometry(brief, points):
    gap, geometry = points[0, 1] - points[-1, 1], brief.get("geometry", {})
    shape = {"thickness": depth(points).max(), "te_gap": gap, "area": shapely.area(shapely.polygons(points))}
    shape["te_angle"] = np.degrees(np.arctan(50 * (depth(points, 0.98) - gap)))
    checks = [(name, value, geometry[name]) for name, value in shape.items() if name in geometry]
    checks += [("thickness_at", depth(points, station["x"]), station) for station in geometry.get("thickness_at", [])]
    return defects(points) + [check[0] for check in checks if not _within(*check)]


def verdict(brief, points):
    """By NeuralFoil: the missed limits, the weighted drag and each point's alpha, for points given by lift."""
    results = [at_lift(points, point) for point in brief["point"]]
    if None in results:
        return {"missed": ["lift"], "drag": np.nan, "alpha": None}
    missed = [
        name
        for point, found in zip(brief["point"], results, strict=True)
        for name in found.keys() & point.keys()
        if not _within(name, found[name], point[name])
    ]
    return {
        "missed": missed_geometry(brief, points) + missed,
        "drag": np.average([found["cd"] for found in results], weights=[p.get("weight", 1) for p in brief["point"]]),
        "alpha": [found["alpha"] for found in results],
    }
