"""How each number is typed and slid. A slider spans what is usual, and a field takes whatever a brief does."""

import math
from typing import NamedTuple

from airfoilgen.aero.point import FLOW_FIELDS
from airfoilgen.base.errors import InputError
from airfoilgen.base.toml import toml_number
from airfoilgen.files.safe_text import printable
from airfoilgen.spec.brief import REFERENCE

Value = float | str
_LONGEST = 40


class Knob(NamedTuple):
    label: str
    low: float
    high: float
    # Of a logarithmic slider, in decades.
    step: float
    # What a new one starts at, if the section's own value is not known.
    usual: float
    meaning: str
    is_logarithmic: bool = False

    def position(self, value: float) -> float:
        return math.log10(value) if self.is_logarithmic else value

    def value(self, position: float) -> float:
        return tidy(float(f"{10**position:.3g}") if self.is_logarithmic else position)


def _flow(name: str, label: str, low: float, high: float, step: float, usual: float) -> Knob:
    return Knob(label, low, high, step, usual, FLOW_FIELDS[name].meaning, is_logarithmic=name == "re")


KNOBS = {
    "re": _flow("re", "Re", 2e4, 2e7, 0.01, 1e6),
    "alpha": _flow("alpha", "alpha", -10, 18, 0.1, 4),
    "mach": _flow("mach", "Mach", 0, 0.7, 0.01, 0.2),
    "n_crit": _flow("n_crit", "n_crit", 0, 14, 0.1, 9),
    "xtr_upper": _flow("xtr_upper", "upper trip", 0, 1, 0.01, 0.05),
    "xtr_lower": _flow("xtr_lower", "lower trip", 0, 1, 0.01, 0.05),
    "flap": _flow("flap", "flap", -15, 20, 0.1, 0),
    "hinge": _flow("hinge", "hinge", 0.6, 0.9, 0.01, 0.75),
    "hinge_y": _flow("hinge_y", "hinge height", 0, 1, 0.05, 0.5),
    "re_sqrt_cl": Knob("Re √CL", 2e4, 2e7, 0.01, 1e6, "Constant for a wing in level flight", is_logarithmic=True),
    "xtr": Knob("trip", 0, 1, 0.01, 0.05, "Where transition is forced on both surfaces"),
    "weight": Knob("weight", 0, 5, 0.1, 1, "How much the point counts in the objective"),
    "cl": Knob("CL", -0.5, 2, 0.01, 0.5, "Lift coefficient"),
    "cl_band": Knob("CL", -0.5, 2, 0.01, 0.5, "An end of the band of lifts"),
    "cd": Knob("CD", 0.003, 0.03, 1e-4, 0.01, "Drag coefficient"),
    "cm": Knob("CM", -0.25, 0.1, 0.002, -0.08, "Moment about the quarter chord, nose up positive"),
    "cp_min": Knob("Cp min", -6, 0, 0.02, -2, "The lowest pressure coefficient"),
    "stall_margin": Knob("stall margin", 0, 12, 0.1, 3, "Degrees from the point to its stall"),
    "cl_max": Knob("CL max", 0.5, 2.4, 0.01, 1.3, "The lift at stall"),
    "stall_drop": Knob("stall drop", 0, 0.6, 0.01, 0.15, "The lift lost in the 3 degrees after stall"),
    "trip_loss": Knob("trip loss", 0, 0.5, 0.01, 0.1, "The lift lost when the boundary layer is tripped"),
    "thickness": Knob("thickness", 0.04, 0.3, 0.001, 0.12, "The greatest thickness"),
    "thickness_position": Knob("thickest at", 0.15, 0.6, 0.005, 0.3, "Where along the chord it is thickest"),
    "thickness_at": Knob("thickness there", 0, 0.25, 0.001, 0.05, "The thickness at the spar"),
    "x": Knob("spar at", 0.02, 1, 0.01, 0.7, "Where along the chord the thickness is limited"),
    "camber": Knob("camber", -0.02, 0.1, 0.001, 0.02, "The mean line's greatest height"),
    "area": Knob("area", 0.02, 0.2, 0.001, 0.07, "Over the chord squared"),
    "nose_radius": Knob("nose radius", 0.002, 0.05, 5e-4, 0.01, "Over the chord"),
    "te_gap": Knob("tail gap", 0, 0.02, 5e-4, 0.002, "The trailing edge's thickness"),
    "te_angle": Knob("tail angle", 0, 25, 0.1, 6, "The wedge over the last 2% of the chord, in degrees"),
    "hollow": Knob("hollow", 0, 2, 0.05, 0.1, "Concave curvature behind the nose"),
    "tail_curvature": Knob("tail curvature", 0, 6, 0.1, 1, "The greatest curvature near the tail"),
    "rear_thickness": Knob("rear thickness", 0, 2.5, 0.05, 0.8, "Over that of a straight wedge"),
    "max_reversals": Knob("reversals", 0, 3, 1, 1, "How often a surface's curvature may change sign"),
    "confidence": Knob("confidence", 0, 0.99, 0.01, 0.9, "The evaluator's least confidence at any point"),
    "margin": Knob("margin", 0, 3, 0.1, 1, "By how many of the evaluator's uncertainties limits are held"),
    "beside": Knob("drag beside", 0, 0.3, 0.01, 0.03, "How much the drag just outside the lifts counts"),
    "max_move": Knob("most move", 0.001, 0.02, 0.001, 0.004, "How far a section to improve may move"),
    "reach": Knob("reach", 0.06, 0.6, 0.01, 0.2, "How far along the spine a drag spreads"),
}


def tidy(number: float) -> float:
    """Without a slider's rounding error, and whole where it can be."""
    number = float(f"{round(number, 12):.10g}")
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


def parse(text: str, may_cite: bool = False) -> Value:
    """A number as people type one, or if it `may_cite`, the word for the reference's value."""
    text = text.strip()
    if may_cite and len(text) > 2 and REFERENCE.startswith(text.lower()):
        return REFERENCE
    written = toml_number(text) if len(text) <= _LONGEST else None
    if written is None or not math.isfinite(float(written)):
        also = f', or "{REFERENCE}"' if may_cite else ""
        raise InputError(f"{printable(text, _LONGEST)!r} is not a number; write one such as 0.12, 12% or 500k{also}")
    return tidy(float(written))


def text_of(value: Value) -> str:
    return value if isinstance(value, str) else f"{value:z,.10g}"
