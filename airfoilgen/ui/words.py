"""What the page says of a state, as the HTML of its slots. The templates escape all text."""

from typing import Any

import numpy as np
from jinja2 import PackageLoader
from markupsafe import Markup

from airfoilgen.aero.flows import describe_flow
from airfoilgen.report import panels
from airfoilgen.report.html import templates
from airfoilgen.spec.display import cell
from airfoilgen.spec.objective import OBJECTIVES
from airfoilgen.ui.drafts import dotted
from airfoilgen.ui.knobs import KNOBS
from airfoilgen.ui.rows import groups_of
from airfoilgen.ui.scene import BRIEF, Scene, members
from airfoilgen.ui.session import Progress
from airfoilgen.ui.state import State, Verdict

_LOADER = PackageLoader("airfoilgen.ui", "assets")
_ORIGINS = {
    "raw": "Raw sample",
    "finished": "Finished design",
    "closest": "Closest miss",
    "edited": "Edited by hand",
    "repaired": "Repaired",
    "kept": "Kept shape",
}
_READ_OUT = {"alpha": "\N{GREEK SMALL LETTER ALPHA}", "cl": "CL", "cd": "CD", "cm": "CM", "glide": "L/D"}
_READ_OUT["cp_min"] = "Cp min"
_POINT_COLUMNS = {"point": "Point", "cl": "CL", "alpha": _READ_OUT["alpha"], "flap": "flap", "cd": "CD"}
_POINT_COLUMNS |= {"xfoil_cd": "XFoil", "reference_cd": "ref."}


def _part(name: str, **content: Any) -> str:
    return str(getattr(templates(_LOADER).get_template("slots.html").module, name)(**content))


def status(state: State) -> str:
    measured = state.shape.measures()
    figures = [(name, f"{measured[name]:z.2%}") for name in ("thickness", "camber")]
    if state.problem:
        outcome = "missed", state.problem
    elif state.verdict is None or not state.is_judged:
        outcome = "stale", "Not checked yet"
    else:
        outcome, summary = _outcome(state.verdict), state.verdict.summary
        aim = state.verdict.table.get("objective", "drag")
        names = {aim: aim, f"xfoil_{aim}": "in XFoil"}
        figures += [(label, cell(name, summary[name])) for name, label in names.items() if name in summary]
    title = _ORIGINS.get(state.origin, state.shape.name)
    return _part("status", origin=state.origin, title=title, outcome=outcome, figures=figures)


def _outcome(verdict: Verdict) -> tuple[str, str]:
    """A class of the style sheet, and the words."""
    subject = "In XFoil it" if verdict.is_by_xfoil else "It"
    if verdict.summary["met"]:
        return "met", f"{subject} meets the brief"
    missed = [check["requirement"] for check in verdict.checks if not check["met"]]
    return "missed", f"{subject} misses {', '.join(missed)}" if missed else "Its shape is faulty, or too fine to judge"


def activity(state: State, progress: Progress | None) -> str:
    return _part("activity", progress=progress or Progress(state.jobs[0].label)) if state.jobs else ""


def stop(state: State) -> str:
    """Apart from the progress, which would be drawn anew in the middle of a click."""
    return _part("stop") if any(job.is_slow for job in state.jobs) else ""


def legend(state: State) -> str:
    """A collection's designs have their colours in its own list."""
    entries = [(state.shape.name, panels.MAIN, "line")]
    if state.reference and state.reference is not state.shape:
        entries.append((state.reference.name + (", pinned" if state.pinned else ""), panels.REFERENCE, "line"))
    entries.append(("brief's points", BRIEF, "dot"))
    if theirs := state.xfoil_polar:
        entries.append(("XFoil", panels.XFOIL, "ring"))
        if failures := int(np.isnan(theirs["cl"]).sum()):
            entries.append((f"{failures} not converged", panels.FAILED, "cross"))
    chosen = state.point if state.follows else None
    count, flow = len(state.draft.table["point"]), describe_flow(state.flow)
    return _part("key", entries=entries, count=count, chosen=chosen, flow=flow)


def readout(state: State, scene: Scene) -> str:
    """The figures at the cursor, with the reference's at the same lift."""
    has_reference = members(state)[0].colour == panels.REFERENCE
    own, theirs = scene.traces[-1].at, scene.traces[0].at if has_reference else None
    figures = [
        (label, cell(name, float(own[name][0])), cell(name, float(theirs[name][0])) if theirs and name != "cl" else "")
        for name, label in _READ_OUT.items()
    ]
    return _part("readout", figures=figures)


def findings(state: State) -> str:
    verdict = state.verdict
    checks = verdict.checks if verdict else []
    # A lift that is reached is no news.
    checks = [check for check in checks if not (check["met"] and check["requirement"].endswith(" cl"))]
    rows = verdict.points.to_dicts() if verdict else []
    shown = [name for name in _POINT_COLUMNS if any(row.get(name) for row in rows)]
    return _part(
        "findings",
        columns=[_POINT_COLUMNS[name] for name in shown],
        points=[[_short(name, row[name]) for name in shown] for row in rows],
        problem=state.problem,
        verdict=verdict,
        notes=[*state.shape.notes, *(verdict.notes if verdict else ())],
        checks=sorted(checks, key=lambda check: check["met"]),
    )


def _short(name: str, value: float | None) -> str:
    return "failed" if value is None else f"{value:z.2f}" if name == "cl" else cell(name, value)


def marks(state: State) -> dict[str, str]:
    """Beside each row of the form, whether its limit is met."""
    slots = {}
    for group in groups_of(state.draft.table):
        for row in group.rows:
            checks = state.verdict.checks_of(row) if state.verdict and not state.problem else []
            worst = min(checks, key=lambda check: check["met"], default=None)
            slots[f"mark {dotted(row.key)}"] = _part("mark", check=worst) if worst else ""
    return slots


def measures(state: State) -> str:
    shapes = [state.shape, *([state.reference] if state.reference else [])]
    each = [shape.measures() for shape in shapes]
    rows = [(KNOBS[name].label, [cell(name, own[name]) for own in each]) for name in each[0]]
    return _part("measures", names=[shape.name for shape in shapes], rows=rows)


def collection(state: State) -> str:
    if state.collection is None:
        return ""
    designs, shapes = state.collection.designs, state.collection.shapes
    colours, height, entries = panels.overlaid(len(shapes)), panels.tallest(designs.ordinates), []
    for row, (shape, about) in enumerate(zip(shapes, designs.table.to_dicts(), strict=True)):
        aim = next(name for name in OBJECTIVES if about.get(name) is not None)
        is_chosen = shape is state.shape
        colour = panels.MAIN if is_chosen else colours.get(row, panels.REFERENCE)
        picture = Markup(panels.thumbnail(shape.ordinates, colour, height))
        figures = f"{aim} {cell(aim, about[aim])}, {about['thickness']:.1%} thick"
        entries.append({"name": shape.name, "picture": picture, "figures": figures, "is_chosen": is_chosen})
    shortfall = state.collection.shortfall if state.collection.kind == "sweep" else None
    return _part("collection", entries=entries, shortfall=shortfall)
