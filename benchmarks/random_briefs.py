"""Random briefs for six kinds of section. The search was tuned on other briefs from much the same ranges."""

from typing import NamedTuple

import numpy as np


class Kind(NamedTuple):
    """Each number is drawn from its span."""

    log_re: tuple[float, float]
    thickness: tuple[float, float]
    least_lift: tuple[float, float]
    n_crit: tuple[int, int] = (9, 9)
    least_cm: tuple[float, float] | None = None
    # A wing that carries a weight flies slower at a higher lift.
    flies: bool = True
    stalls: bool = False
    cavitates: bool = False


KINDS = {
    "model glider": Kind((4.9, 5.5), (0.07, 0.1), (0.15, 0.5)),
    "drone": Kind((5.4, 6.1), (0.09, 0.14), (0.2, 0.6), least_cm=(-0.15, -0.05)),
    "aircraft": Kind((6, 6.9), (0.11, 0.17), (0.2, 0.5), least_cm=(-0.15, -0.05), stalls=True),
    "blade": Kind((6.1, 7), (0.18, 0.3), (0.6, 1), (7, 9), flies=False, stalls=True),
    "hydrofoil": Kind((5.7, 6.7), (0.09, 0.19), (0.2, 0.6), (2, 5), flies=False, cavitates=True),
    "flying wing": Kind((5.2, 6.5), (0.08, 0.13), (0.1, 0.4), least_cm=(-0.02, 0.02)),
}


def random_brief(seed):
    random = np.random.default_rng(seed)
    between, (name, kind) = random.uniform, list(KINDS.items())[seed % len(KINDS)]
    thickness, least_lift, re = between(*kind.thickness), between(*kind.least_lift), 10 ** between(*kind.log_re)
    stations = [
        {"x": between(0.25, 0.4), "min": thickness},
        {"x": between(0.65, 0.8), "min": thickness * between(0.3, 0.5)},
    ]
    optional = {
        "te_angle": {"min": between(3, 9)},
        "te_gap": between(0.001, 0.001 + 0.03 * thickness),
        "area": {"min": thickness * between(0.58, 0.66)},
    }
    geometry = {key: limit for key, limit in optional.items() if random.random() < 0.5}

    n_crit, points = int(random.integers(*kind.n_crit, endpoint=True)), []
    for rise in np.linspace(0, between(0.25, 0.55), random.integers(1, 5)).tolist():
        cl = least_lift + rise
        point = {
            "cl": cl,
            "re": re * (least_lift / cl) ** (kind.flies / 2),
            "n_crit": n_crit,
            "weight": between(0.5, 2),
        }
        if kind.cavitates:
            point["cp_min"] = {"min": -(0.15 + 3.2 * thickness + cl * between(0.75, 1) + 0.75 * rise)}
        points.append(point)
    if kind.least_cm:
        points[0]["cm"] = {"min": between(*kind.least_cm)}
    if kind.stalls and random.random() < 0.6:
        points[-1]["stall_margin"] = {"min": between(2, 5)}
    return {"name": name, "geometry": {"thickness_at": stations[: random.integers(1, 3)], **geometry}, "point": points}


def limited_brief(seed):
    """The same with a limit on the moment, the suction peak or the stall. Every fourth makes downforce."""
    brief, random = random_brief(seed), np.random.default_rng([seed, 1])
    first, last = brief["point"][0], brief["point"][-1]
    if not {"cm", "cp_min", "stall_margin"} & {*first, *last}:
        if random.random() < 0.5:
            first["cm"] = {"min": random.uniform(-0.12, -0.04)}
        else:
            last["stall_margin"] = {"min": random.uniform(2, 5)}
    if "cp_min" not in last and "stall_margin" not in last and random.random() < 0.25:
        last["cl_max"] = {"min": min(last["cl"] + random.uniform(0.3, 0.6), 1.2 if last["re"] < 5e5 else 1.7)}
    if random.random() < 0.25:
        for point in brief["point"]:
            point["cl"] *= -1
            point |= {key: {"max": -point[key]["min"]} for key in ("cm", "cl_max") if key in point}
    return brief


def flapped_brief(seed):
    """A glider from a fast run to a slow turn, with a free flap."""
    between = np.random.default_rng([seed, 2]).uniform
    re, lifts = 10 ** between(5, 6.1), np.linspace(between(0.05, 0.3), between(0.9, 1.25), 4)
    thickness = np.interp(np.log10(re), [5, 6.1], [0.07, 0.13]) * between(0.95, 1.1)
    points = [
        {"cl": cl, "re": re / max(cl, 0.15) ** 0.5, "weight": between(0.6, 1.6), "flap": {"min": -5, "max": 10}}
        for cl in lifts.tolist()
    ]
    geometry = {"thickness_at": [{"x": between(0.25, 0.35), "min": thickness}], "te_angle": {"min": between(3, 6)}}
    return {"name": "flapped glider", "geometry": geometry, "flap": {"hinge": between(0.7, 0.85)}, "point": points}


def any_brief(seed):
    """In turn: a plain brief, one with more limits, one with a flap, and one with a band of lift at a Mach number."""
    kind, seed = seed % 4, seed // 4
    if kind < 3:
        return (random_brief, limited_brief, flapped_brief)[kind](seed + 1000 * kind)
    between = np.random.default_rng([seed, 3]).uniform
    least_lift = between(0.2, 0.55)
    point = {"cl_band": [least_lift, least_lift + between(0.2, 0.45)], "re": 10 ** between(5.2, 6.5)}
    geometry = {"thickness": {"min": between(0.07, 0.12)}, "te_gap": between(0.002, 0.005)}
    return {"name": "propeller", "geometry": geometry, "point": [{**point, "mach": between(0.2, 0.5)}]}


def random_family(seed):
    """Five stations of a blade or a wing, which grow thinner and carry less lift toward the tip."""
    between = np.random.default_rng([seed, 4]).uniform
    re = 10 ** between(5.4, 6.8)
    thickness, lift = np.interp(np.log10(re), [5.4, 6.8], [0.12, 0.27]) * between(0.85, 1.1), between(0.4, 0.9)
    taper, unloading, slowing = between(0.08, 0.18), between(0, 0.1), between(0.75, 1.1)
    return [
        {
            "geometry": {"thickness": {"min": thickness * (1 - taper * place)}, "te_angle": {"min": 5}},
            "point": [{"cl": lift - unloading * place + rise, "re": re * slowing**place} for rise in (0, 0.3)],
        }
        for place in (0, 0.5, 1, 1.5, 2)
    ]
