"""What a designer should know about the best design: what was eased for it, and what lies just beside its points."""

import math

import torch
from torch import Tensor

from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.aero.flows import TRIP
from airfoilgen.design.character import CLIFF_REACH, Character
from airfoilgen.spec.assessment import Assessment, measure
from airfoilgen.spec.compiling import Compiled
from airfoilgen.spec.results import Advice

# Drag that rises by this factor is a cliff.
_CLIFF = 1.5
# A stall is sharp, and roughness costly, beyond these losses of lift or this factor in drag.
_SHARP_STALL, _COSTLY_LIFT, _COSTLY_DRAG = 0.2, 0.15, 2.5
_DOUBLED, _SAME_LIFT = 2.0, 0.02


def easing_notes(compiled: Compiled, best: Assessment, evaluator: Surrogate, is_confirmed: bool) -> list[str]:
    """Where a design that meets an eased spec falls short of the brief's own. XFoil's word settles any doubt."""
    if best.spec is compiled.spec and not is_confirmed:
        return []
    strict, notes = measure(best.candidate, compiled.spec, evaluator), []
    rows = zip(compiled.spec.limits, strict.shortfalls[0].tolist(), strict.values[0].tolist(), strict=True)
    doubtful = []
    for limit, shortfall, value in rows:
        if not shortfall:
            continue
        name, origin = compiled.name_of(limit), limit.subject.origin
        if origin == "default":
            notes.append(f"No design keeps the default of {compiled.describe(limit)}; this one has {value:.2f}.")
        elif origin == "sonic" and value < limit.low:
            where = compiled.point_name(limit.subject.point or 0)
            notes.append(f"The flow at {where} is locally supersonic. XFoil has no shocks, so the true drag is higher.")
        elif not is_confirmed:
            doubtful.append(name)
    if doubtful:
        notes.append(f"No design holds {', '.join(doubtful)} with the whole margin for error; check with --xfoil.")
    if not is_confirmed and (confidence := float(strict.confidence[0])) < compiled.spec.least_confidence:
        notes.append(f"The evaluator's confidence is only {confidence:.2f} at one point; check with --xfoil.")
    return notes


def _is_tripped(best: Assessment) -> Tensor:
    """For each point, whether its upper surface is tripped."""
    return (torch.as_tensor(best.spec.point.xtr_upper) < 1).expand_as(best.spec.weight)[0]


def tripping_notes(best: Assessment) -> list[str]:
    """What a brief's own tripped points cost over its clean ones at the same lift, where that is much."""
    is_tripped, cl, cd = _is_tripped(best), best.at_points("cl")[0], best.at_points("cd")[0]
    is_pair = is_tripped[:, None] & ~is_tripped & ((cl[:, None] - cl).abs() < _SAME_LIFT)
    factors = (cd[:, None] / cd * is_pair).amax(1)
    if factors.max() < _DOUBLED:
        return []
    lift = cl[factors.argmax()]
    return [f"Tripped, drag at CL {lift:z.2f} is {factors.max():.1f} times as high. More weight there would lower it."]


def _point_like(compiled: Compiled, best: Assessment, index: int, lift: float, **further: float) -> dict[str, object]:
    """A brief's point in the flow, and with the flap's travel, of one of the spec's."""
    source = compiled.brief.point[compiled.numbers[index] - 1]
    flow = source.model_dump(include={"n_crit", "mach", "xtr", "xtr_upper", "xtr_lower", "flap"}, exclude_none=True)
    re = float(best.spec.point.map(lambda values: values[0, index]).re)
    heaviest = max(point.weight for point in compiled.brief.point)
    return {"cl": round(lift, 2), "re": float(f"{re:.3g}"), **flow, "weight": round(0.3 * heaviest, 3), **further}


def advice(compiled: Compiled, best: Assessment, traits: Character) -> list[Advice]:
    """Each finding about the first design, with what to add to the brief against it."""
    found, cl, cd = [], best.at_points("cl")[0].tolist(), best.at_points("cd")[0].tolist()
    for index, beside, sign in zip(traits.ends.tolist(), traits.drag_beside[0].tolist(), (-1, 1), strict=True):
        lift = cl[index] + sign * CLIFF_REACH
        if beside > _CLIFF * cd[index]:
            text = f"Drag rises by {beside / cd[index] - 1:.0%} from CL {cl[index]:z.2f} to {lift:z.2f}."
            found.append(Advice(text, _point_like(compiled, best, index, lift)))
        elif math.isnan(beside) and compiled.spec.lift[0, index].isfinite():
            text = f"The section stalls within {CLIFF_REACH:g} of CL {cl[index]:z.2f}."
            found.append(Advice(text, _point_like(compiled, best, index, lift, weight=0)))

    top, limited = traits.highest, {subject.quantity for subject in compiled.spec.subjects}
    if (drop := float(traits.stall_drop[0])) > _SHARP_STALL and "stall_drop" not in limited:
        text = f"The stall is sharp: lift falls by {drop:.2f} in the 3 degrees after its peak."
        point = _point_like(compiled, best, top, cl[top], weight=0)
        found.append(Advice(text, {**point, "stall_drop": {"max": 0.75 * _SHARP_STALL}}))
    weight = best.spec.weight[0]
    drag_factor = float(traits.tripped_drag[0] * weight.sum() / (best.at_points("cd")[0] @ weight))
    loss = float(traits.trip_loss[0])
    if (
        (loss > _COSTLY_LIFT or drag_factor > _COSTLY_DRAG)
        and not _is_tripped(best).any()
        and "trip_loss" not in limited
    ):
        text = f"Tripped at {TRIP:.0%} of the chord, drag is {drag_factor:.1f} times as high"
        lift = cl[traits.working]
        text += f", and CL {lift:z.2f} loses {loss:z.2f}."
        found.append(Advice(text, _point_like(compiled, best, traits.working, lift, xtr=TRIP)))
    return found
