"""What the form shows of a brief: a row for each number, in groups, and what can be added to each group."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from airfoilgen.spec.brief import Flap, Guards
from airfoilgen.spec.quantities import QUANTITIES
from airfoilgen.ui.drafts import Key, Table, changed, value_at
from airfoilgen.ui.knobs import KNOBS, tidy

_SIGNS = {"min": "≥", "max": "≤", "upper": "above ≤", "lower": "below ≤"}
# Without one of each of these, a point is none.
_LIFTS, _REYNOLDS = ("cl_band", "cl", "alpha"), ("re", "re_sqrt_cl")
_POINT_FLOW = ("mach", "n_crit", "xtr", "xtr_upper", "xtr_lower")
_BOTH: tuple[str, ...] = ("min", "max")
_POINT_LIMITS = {"cm": _BOTH, "cd": ("max",), "cp_min": ("min",), "cl_max": _BOTH, "stall_margin": ("min",)}
_POINT_LIMITS |= {"stall_drop": ("max",), "trip_loss": ("max",)}
_SHAPE_LIMITS = dict.fromkeys(("thickness", "thickness_position", "camber", "area", "nose_radius", "te_angle"), _BOTH)
_SHAPE_LIMITS |= {"hollow": ("max",), "tail_curvature": ("max",), "rear_thickness": ("min",)}
_HALF_BAND = 0.15
_ORDER = (*_LIFTS, *_REYNOLDS, "weight", *_POINT_FLOW, *KNOBS)


class Row(NamedTuple):
    key: Key
    # Of its knob.
    name: str
    label: str
    # What goes when the row is removed, if it can be.
    removal: Key | None

    @property
    def is_limit(self) -> bool:
        is_lift = self.name == "cl" and self.key[-1] == "cl"
        return self.name in QUANTITIES and self.key[0] != "guards" and not is_lift


class Group(NamedTuple):
    key: Key
    title: str
    rows: tuple[Row, ...]


def groups_of(table: Table) -> tuple[Group, ...]:
    titles: dict[Key, str] = {("geometry",): "Shape"}
    titles |= {("point", index): f"Point {index + 1}" for index in range(len(table["point"]))}
    if "flap" in table:
        titles["flap",] = "Flap"
    titles["guards",] = "Guards"
    return tuple(Group(key, title, tuple(_rows(key, value_at(table, key) or {}))) for key, title in titles.items())


def _rows(group: Key, table: Table) -> Iterator[Row]:
    for name in sorted(table.keys() & KNOBS.keys(), key=_ORDER.index):
        key, label, value = (*group, name), KNOBS[name].label, table[name]
        if name == "cl_band":
            yield from (Row((*key, end), name, f"CL {word}", None) for end, word in enumerate(("from", "to")))
        elif name == "thickness_at":
            for index, spar in enumerate(value):
                yield Row((*key, index, "x"), "x", KNOBS["x"].label, (*key, index))
                yield from (Row((*key, index, e), name, f"{label} {_SIGNS[e]}", None) for e in _BOTH if e in spar)
        elif isinstance(value, dict):
            # A flap's travel needs both its ends.
            yield from (
                Row((*key, end), name, f"{label} {sign}", key if name == "flap" else (*key, end))
                for end, sign in _SIGNS.items()
                if end in value
            )
        else:
            sign = " ≤" if name == "max_reversals" else " =" if name in QUANTITIES and group != ("guards",) else ""
            is_needed = name in (*_REYNOLDS, "hinge")
            yield Row(key, name, label if name == "cl" else label + sign, None if is_needed else key)


Addition = Callable[[Table], Table]


def additions(table: Table, group: Key, own: Mapping[str, Any]) -> dict[str, Addition]:
    """Each choice, and the brief that it makes. A new limit starts at the section's `own` value, if that is known."""
    part = value_at(table, group) or {}

    def setting(*changes: tuple[Key, Any]) -> Addition:
        def add(table: Table) -> Table:
            for key, value in changes:
                table = changed(table, (*group, *key), value)
            return table

        return add

    def numbers(*names: str) -> dict[str, Addition]:
        return {KNOBS[name].label: setting(((name,), KNOBS[name].usual)) for name in names if name not in part}

    def limits(offered: Mapping[str, tuple[str, ...]]) -> dict[str, Addition]:
        return {
            f"{KNOBS[name].label} {_SIGNS[end]}": setting(((name, end), _start(name, end, part.get(name), own)))
            for name, ends in offered.items()
            for end in ends
            if isinstance(part.get(name, {}), dict) and end not in part.get(name, {})
        }

    if group == ("guards",):
        return numbers(*(name for name in Guards.model_fields if name != "max_move"))
    if group == ("flap",):
        return numbers(*Flap.model_fields) | {"no flap": _without_flap}
    if group == ("geometry",):
        spar = {"x": KNOBS["x"].usual, "min": KNOBS["thickness_at"].usual}
        choices = {"thickness at a spar": setting((("thickness_at", len(part.get("thickness_at", ()))), spar))}
        return limits(_SHAPE_LIMITS) | choices | numbers("te_gap", "max_reversals")

    choices = limits(_POINT_LIMITS) | numbers("weight", *_POINT_FLOW)
    if "flap" not in part:
        for label, flap in {"flap, fixed": KNOBS["flap"].usual, "flap, free": {"min": -3, "max": 8}}.items():
            choices[label] = _hinged(setting((("flap",), flap)))
    lift = round(float(own.get("cl") or KNOBS["cl"].usual), 2)
    ways = {
        "cl": ("one lift", lift),
        "cl_band": ("a band of lifts", [tidy(lift - _HALF_BAND), tidy(lift + _HALF_BAND)]),
        "alpha": ("a fixed alpha", round(float(own.get("alpha") or KNOBS["alpha"].usual), 1)),
    }
    for name, (label, value) in ways.items():
        if name not in part and (name != "alpha" or "re" in part):
            choices[label] = setting(*(((other,), None) for other in _LIFTS), ((name,), value))
    # The point's middle keeps its Reynolds number.
    if "re" in part:
        constant = tidy(float(f"{part['re'] * abs(lift) ** 0.5:.3g}"))
        return choices | {"Re √CL, for level flight": setting((("re_sqrt_cl",), constant), (("re",), None))}
    fixed = tidy(float(f"{own.get('re') or part['re_sqrt_cl']:.3g}"))
    return choices | {"a fixed Re": setting((("re",), fixed), (("re_sqrt_cl",), None))}


def _start(name: str, end: str, bounds: Table | None, own: Mapping[str, Any]) -> float:
    """One step looser than the section's own value, and not beyond the limit's other end."""
    knob, side = KNOBS[name], 1 if end == "max" else -1
    start = knob.usual if own.get(name) is None else (round(own[name] / knob.step) + side) * knob.step
    others = [value for value in (bounds or {}).values() if not isinstance(value, str)]
    return tidy(max(side * max(side * value for value in (start, *others)), QUANTITIES[name].possible[0]))


def _hinged(addition: Addition) -> Addition:
    return lambda table: {"flap": {"hinge": KNOBS["hinge"].usual}, **addition(table)}


def _without_flap(table: Table) -> Table:
    for index in range(len(table["point"])):
        table = changed(table, ("point", index, "flap"), None)
    return changed(table, ("flap",), None)
