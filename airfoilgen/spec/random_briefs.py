"""Random briefs of every kind, as the dicts that TOML would give. Calibration and the generator's tuning draw them."""

from typing import Any, NamedTuple

import numpy as np

Span = tuple[float, float]


class Craft(NamedTuple):
    """What a kind of craft asks of a section. Each span is drawn from evenly, and each share is a chance."""

    log_re: Span
    thickness: Span
    least_lift: Span
    lift_rise: Span = (0.15, 0.9)
    n_crit: Span = (7, 11)
    least_cm: Span = (-0.18, -0.03)
    mach: Span = (0, 0)
    # A wing that carries a weight flies slower at a higher lift.
    flies: bool = True
    moment_share: float = 0.25
    flap_share: float = 0.1
    stall_share: float = 0.2
    trip_share: float = 0.1
    cavitation_share: float = 0.0
    symmetric_share: float = 0.0


CRAFTS = {
    "model glider": Craft((4.7, 5.9), (0.055, 0.11), (0.0, 0.5), flap_share=0.55),
    "sailplane": Craft((5.7, 6.6), (0.11, 0.18), (0.15, 0.6), n_crit=(9, 13), flap_share=0.6),
    "drone": Craft((5.2, 6.2), (0.08, 0.16), (0.15, 0.7), moment_share=0.6),
    "flying wing": Craft((5.1, 6.7), (0.07, 0.15), (0.05, 0.45), least_cm=(-0.03, 0.04), moment_share=1),
    "aircraft": Craft((6, 7.2), (0.1, 0.19), (0.05, 0.5), mach=(0, 0.35), moment_share=0.7, stall_share=0.5),
    "heavy lifter": Craft((5.1, 6.2), (0.08, 0.16), (0.7, 1.3), (0.1, 0.6), least_cm=(-0.28, -0.1), stall_share=0.3),
    "turbine blade": Craft(
        (5.7, 7.2), (0.15, 0.36), (0.5, 1.3), (0.1, 0.6), (5, 10), flies=False, stall_share=0.6, trip_share=0.5
    ),
    "hydrofoil": Craft((5.5, 6.9), (0.08, 0.2), (0.05, 0.6), (0.1, 0.7), (1, 6), flies=False, cavitation_share=0.85),
    "board or strut": Craft(
        (5.3, 7), (0.08, 0.22), (-0.5, 0), (0.3, 1.0), (2, 9), flies=False, cavitation_share=0.5, symmetric_share=0.5
    ),
    "propeller": Craft((4.7, 6.4), (0.05, 0.14), (0.25, 0.7), (0.1, 0.6), (5, 9), mach=(0.15, 0.65), flies=False),
    "rotor": Craft(
        (5.6, 6.8), (0.07, 0.14), (0, 0.4), (0.3, 0.9), least_cm=(-0.04, 0.01), mach=(0.35, 0.7), moment_share=0.9
    ),
}
# The share of briefs that are turned upside down, as for a wing that makes downforce.
_INVERTED_SHARE = 0.1
_MOST_POINTS = 5
_MOST_LIFT = 1.7


def random_brief(random: np.random.Generator) -> dict[str, Any]:
    brief = upright_brief(random)
    if random.random() < _INVERTED_SHARE:
        brief["point"] = [_inverted(point) for point in brief["point"]]
    return brief


def upright_brief(random: np.random.Generator) -> dict[str, Any]:
    name = str(random.choice(list(CRAFTS)))
    craft = CRAFTS[name]
    thickness = random.uniform(*craft.thickness)
    geometry = _geometry(thickness, random)
    if random.random() < craft.symmetric_share:
        geometry["symmetric"] = True
    points = _points(craft, thickness, random)
    brief = {"name": name, "geometry": geometry, "point": points}
    if random.random() < craft.flap_share and len(points) > 1:
        brief["flap"] = {"hinge": random.uniform(0.65, 0.88)}
        _free_flaps(points, random)
    return brief


def _geometry(thickness: float, random: np.random.Generator) -> dict[str, Any]:
    geometry: dict[str, Any] = {}
    stations = []
    if random.random() < 0.3:
        geometry["thickness"] = {"min": thickness} if random.random() < 0.7 else thickness
    else:
        stations.append({"x": random.uniform(0.22, 0.45), "min": thickness})
    if random.random() < 0.4:
        x = random.uniform(0.6, 0.9)
        stations.append({"x": x, "min": thickness * (1 - x) * random.uniform(1, 1.9)})
    optional = {
        "te_angle": {"min": random.uniform(3, 10)},
        "te_gap": random.uniform(0.0005, 0.001 + 0.25 * thickness**2),
        "area": {"min": thickness * random.uniform(0.56, 0.68)},
    }
    geometry |= {key: limit for key, limit in optional.items() if random.random() < 0.45}
    return {**geometry, "thickness_at": stations}


def _points(craft: Craft, thickness: float, random: np.random.Generator) -> list[dict[str, Any]]:
    least_lift, rise = random.uniform(*craft.least_lift), random.uniform(*craft.lift_rise)
    re, n_crit = 10 ** random.uniform(*craft.log_re), random.uniform(*craft.n_crit)
    mach, cavitates = random.uniform(*craft.mach), random.random() < craft.cavitation_share
    # Thin sections at a low Reynolds number reach less lift.
    most_lift = min(_MOST_LIFT, 0.9 + 4 * thickness + 0.25 * np.log10(re / 1e5))
    lifts = np.linspace(
        least_lift, max(min(least_lift + rise, most_lift), least_lift), random.integers(_MOST_POINTS) + 1
    )

    points = []
    for cl in lifts.tolist():
        slowing = (max(least_lift, 0.15) / max(cl, 0.15)) ** 0.5 if craft.flies else 1.0
        point: dict[str, Any] = {
            "cl": cl,
            "re": max(re * slowing, 4e4),
            "n_crit": n_crit,
            "weight": random.uniform(0.4, 2.5),
        }
        if mach > 0.1:
            point["mach"] = min(mach * slowing, 0.82 - 0.3 * abs(cl) - thickness)
        if cavitates:
            spread = abs(cl - lifts.mean()) + lifts[-1] - lifts[0]
            peak = 0.1 + 3.1 * thickness + abs(cl) * random.uniform(0.7, 1.2) + spread * random.uniform(0.4, 1)
            point["cp_min"] = {"min": -peak}
        points.append(point)

    if random.random() < craft.moment_share and least_lift >= 0:
        least_cm = random.uniform(*craft.least_cm)
        for point in points if random.random() < 0.5 else points[:1]:
            point["cm"] = {"min": least_cm}
    if random.random() < craft.stall_share:
        if random.random() < 0.7 or lifts[-1] < 0:
            points[-1]["stall_margin"] = {"min": random.uniform(1.5, 6)}
        else:
            points[-1]["cl_max"] = {"min": min(lifts[-1] + random.uniform(0.25, 0.7), most_lift + 0.1)}
    if random.random() < craft.trip_share:
        points.append({**points[-1], "xtr": random.uniform(0.02, 0.15), "weight": random.uniform(0.1, 1)})
    return points


def _free_flaps(points: list[dict[str, Any]], random: np.random.Generator) -> None:
    """Up for the lower lifts and down for the higher, with a middle point that may keep the flap neutral."""
    up, down, neutral = random.uniform(-8, -1), random.uniform(3, 15), random.integers(len(points) + 1)
    for number, point in enumerate(points):
        if number < neutral < len(points):
            point["flap"] = {"min": up, "max": 0.0}
        elif number > neutral:
            point["flap"] = {"min": 0.0, "max": down}
        elif neutral == len(points):
            point["flap"] = {"min": up, "max": down}


def _inverted(point: dict[str, Any]) -> dict[str, Any]:
    opposite = {"min": "max", "max": "min"}
    turned = {**point, "cl": -point["cl"]}
    for key in point.keys() & {"cm", "cl_max", "flap"}:
        turned[key] = {opposite[end]: -value for end, value in point[key].items()}
    return turned
