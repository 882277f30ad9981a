"""A brief's designs as tables: one row for each design, for each of its points, and for each requirement."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
import torch
from torch import Tensor

from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.design.character import CLIFF_REACH, Character, character
from airfoilgen.design.finishing import Finished
from airfoilgen.design.remarks import advice, easing_notes, tripping_notes
from airfoilgen.geometry.measures import area, describe, reversals
from airfoilgen.spec.assessment import Assessment, assess
from airfoilgen.spec.compiling import Compiled
from airfoilgen.spec.results import Result, design_names
from airfoilgen.spec.spec import describe_bounds

# A change under this share is no change.
_NOTICEABLE = 0.01
_LEAST_ASYMMETRY = 1e-5
# In tolerances. A limit that is the reference's own value is rounded, and the reference does not miss it for that.
_ROUNDING = 0.5
_COMPARED = ("alpha", "cl", "cd", "cm", "cp_min")


class Reference(NamedTuple):
    """A user's section, with its profile (2, N)."""

    name: str
    ordinates: Tensor


def _table(names: list[str], each: Mapping[str, list], figures: Mapping[str, Tensor]) -> pl.DataFrame:
    """For every name, the rows of `each`, beside figures that are (names, rows) or (1, rows)."""
    count = len(next(iter(each.values()))) if each else 1
    columns = [pl.Series("name", np.repeat(names, count).tolist(), pl.String)]
    columns += [pl.Series(name, values * len(names)) for name, values in each.items()]
    for name, values in figures.items():
        columns.append(pl.Series(name, values.expand(len(names), count).flatten().numpy(), nan_to_null=True))
    return pl.DataFrame(columns)


def _point_figures(found: Assessment) -> dict[str, Tensor]:
    return {"alpha": found.candidate.alpha} | {name: held.value for name, held in found.points.items()}


def points_table(
    names: list[str],
    compiled: Compiled,
    found: Assessment,
    by_xfoil: Assessment | None = None,
    reference: Assessment | None = None,
) -> pl.DataFrame:
    flow = {name: torch.as_tensor(value) for name, value in found.candidate.point(found.spec).as_dict().items()}
    shown = ("alpha",) if compiled.brief.flap else ("alpha", "hinge", "hinge_y")
    figures = {name: value for name, value in flow.items() if name not in shown} | _point_figures(found)
    figures |= dict(zip(("transition_upper", "transition_lower"), found.transition.unbind(-1), strict=True))
    if found.points["cd"].margin.any():
        figures["cd_uncertainty"] = found.points["cd"].margin / found.spec.margin
    if by_xfoil:
        theirs = _point_figures(by_xfoil)
        is_converged = theirs.pop("confidence") > 0
        figures |= {f"xfoil_{name}": values.where(is_converged, torch.nan) for name, values in theirs.items()}
        figures["xfoil_converged"] = is_converged
    if reference:
        theirs = _point_figures(reference) | ({"flap": reference.candidate.flap} if compiled.brief.flap else {})
        figures |= {f"reference_{name}": values for name, values in theirs.items() if name != "confidence"}
    weights = [compiled.brief.point[number - 1].weight for number in compiled.numbers]
    # A band's points share its weight.
    shares = found.spec.weight[0].double().numpy()
    totals = np.bincount(compiled.numbers, shares)[list(compiled.numbers)]
    each = {"point": list(compiled.numbers), "weight": (weights * (shares / totals.clip(1e-30))).tolist()}
    return _table(names, each, figures)


def checks_table(names: list[str], compiled: Compiled, found: Assessment, **others: Assessment) -> pl.DataFrame:
    """`met` is by the first assessment. Each of the `others` adds a column of values under its name."""
    spec, (upper, lower) = found.spec, found.spec.most_reversals[0].tolist()
    wanted = [(compiled.name_of(limit), describe_bounds(limit.low, limit.high)) for limit in spec.limits]
    wanted += [("upper reversals", f"at most {upper}"), ("lower reversals", f"at most {lower}")]
    wanted.append(("confidence", f"at least {spec.least_confidence:g}"))
    if spec.symmetric[0]:
        wanted.append(("asymmetry", "0"))

    def values(each: Assessment) -> Tensor:
        asymmetry = each.ordinates.sum(1).abs().amax(1, keepdim=True)
        columns = [each.values, reversals(each.ordinates), each.confidence[:, None], asymmetry]
        return torch.cat(columns, 1).float()[:, : len(wanted)]

    own = values(found)
    turns, confidence, asymmetry = own[:, len(spec.limits) :].tensor_split([2, 3], 1)
    met = [found.shortfalls == 0, turns <= spec.most_reversals, confidence >= spec.least_confidence]
    figures = {"value": own, "met": torch.cat([*met, asymmetry < _LEAST_ASYMMETRY], 1)}
    figures["margin"] = torch.nn.functional.pad(
        found.margins.where(~spec.exact, 0), (0, len(wanted) - len(spec.limits))
    )
    requirements, bounds = map(list, zip(*wanted, strict=True))
    each = {"requirement": requirements, "wanted": bounds}
    return _table(names, each, figures | {name: values(other) for name, other in others.items()})


def _compared(compiled: Compiled, found: Assessment, traits: Character) -> dict[str, tuple[float, int]]:
    """The first design's figures, each with 1 if more is better, -1 if less is, and 0 if neither."""
    side = 1 if traits.cl_max[0] >= 0 else -1
    figures = {str(compiled.brief.objective): (found.figure, -1 if found.spec.objective.less_is_better else 1)}
    gains = {"cl_max": side, "best_glide": 1, "tripped_drag": -1, "tripped_cl_max": side}
    figures |= {name: (values, gains.get(name, 0)) for name, values in traits.columns().items()}
    for end, word in enumerate(("below", "above")):
        figures[f"drag {CLIFF_REACH:g} {word} the lifts"] = traits.drag_beside[:, end], -1
    figures |= {name: (values, 0) for name, values in describe(found.ordinates).items()}
    at_points = _point_figures(found)
    for index in range(found.spec.point_count):
        for name in _COMPARED:
            figures[f"{compiled.point_name(index)} {name}"] = at_points[name][:, index], -1 if name == "cd" else 0
    return {name: (float(values[0]), gain) for name, (values, gain) in figures.items()}


def _changes(before: Mapping[str, tuple[float, int]], after: Mapping[str, tuple[float, int]]) -> pl.DataFrame:
    rows = []
    for name, (new, gain) in after.items():
        old, verdict = before[name][0], None
        if gain and abs(new - old) > _NOTICEABLE * max(abs(old), abs(new)):
            verdict = "better" if gain * (new - old) > 0 else "worse"
        rows.append((name, old, new, new - old, verdict))
    schema = {"quantity": pl.String, **dict.fromkeys(("before", "after", "change"), pl.Float64), "verdict": pl.String}
    return pl.DataFrame(rows, schema, orient="row").fill_nan(None)


def _comparison(name: str, compiled: Compiled, theirs: Assessment, changes: pl.DataFrame) -> str:
    """What got better and what got worse than the reference, in a few sentences."""
    limits = zip(theirs.spec.limits, theirs.spec.shortfalls(theirs.values, 0 * theirs.values)[0], strict=True)
    missed = [compiled.describe(k) for k, miss in limits if miss > _ROUNDING and k.subject.origin in ("brief", "lift")]
    sentences = [f"{name} missed {'; '.join(missed)}." if missed else f"{name} met every limit."]
    for verdict in ("better", "worse"):
        parts = [
            # A share of nearly nothing says nothing.
            f"{quantity} {after / before - 1:+.0%}"
            if 0.1 < after / (before or 1e-30) < 10
            else f"{quantity} {round(before, 5):z.4g} to {round(after, 5):z.4g}"
            for quantity, before, after, *_ in changes.filter(verdict=verdict).rows()
        ]
        sentences.append(f"{verdict.capitalize()}: {', '.join(parts) or 'nothing that is compared'}.")
    return " ".join(sentences)


def _strengths(found: Assessment, traits: Character) -> list[str]:
    """For each design, what it gains most over the first."""
    gains = {
        "more lift": traits.cl_max.abs(),
        "wider bucket": (traits.bucket_high - traits.bucket_low + 1) ** 2,
        "less tripped drag": 1 / traits.tripped_drag,
        "more tripped lift": traits.tripped_cl_max.abs(),
        "better glide": traits.best_glide.sqrt(),
        "more volume": area(found.ordinates),
    }
    shares = torch.stack([values / values[0] - 1 for values in gains.values()], 1)
    names = [list(gains)[row.argmax()] if row.max() > _NOTICEABLE else "another shape" for row in shares]
    return ["best objective", *names[1:]]


def brief_result(
    compiled: Compiled,
    evaluator: Surrogate,
    finished: Finished,
    by_xfoil: Assessment | None = None,
    reference: Reference | None = None,
    is_original: bool = False,
) -> Result:
    """With `by_xfoil`, XFoil says what is met. `is_original` says that the designs were made from the reference."""
    found, aim = finished.assessment, compiled.brief.objective
    names, traits, judge = design_names(len(found.ordinates)), character(found, evaluator), by_xfoil or found
    summary = {aim: found.figure} | ({f"xfoil_{aim}": by_xfoil.figure} if by_xfoil else {})
    summary |= {"confidence": found.confidence, **describe(found.ordinates), **traits.columns(), "met": judge.met}
    theirs = assess(reference.ordinates[None], found.spec, evaluator) if reference else None
    others = ({"estimate": found} if by_xfoil else {}) | ({"reference": theirs} if theirs else {})
    details = {
        "points": points_table(names, compiled, found, by_xfoil, theirs),
        "checks": checks_table(names, compiled, judge, **others),
    }
    best = found.take([0])
    notes = easing_notes(compiled, best, evaluator, is_confirmed=by_xfoil is not None) if judge.met[0] else []
    notes += tripping_notes(best) if judge.met[0] else []
    result = Result(
        _table(names, {}, {name: values[:, None] for name, values in summary.items()}),
        found.ordinates.numpy(),
        finished.csrep.numpy(),
        evaluator,
        compiled=compiled,
        candidate=found.candidate,
        advice=tuple(advice(compiled, best, traits)) if judge.met[0] else (),
    )
    if len(names) > 1:
        result = replace(result, table=result.table.with_columns(strength=pl.Series(_strengths(found, traits))))
    if reference and theirs:
        before = _compared(compiled, theirs, character(theirs, evaluator))
        details["changes"] = _changes(before, _compared(compiled, found, traits))
        notes.append(
            _comparison("The original" if is_original else reference.name, compiled, theirs, details["changes"])
        )
        if is_original:
            moved = float((found.ordinates[0] - reference.ordinates).abs().max())
            notes.append(f"The surfaces moved by up to {moved:.2%} of the chord.")
        result = replace(result, reference=(reference.name, theirs.candidate))
    return replace(result, details=details).noting(*notes, *map(str, result.advice))
