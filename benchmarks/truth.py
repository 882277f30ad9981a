"""Judges a section against a brief in XFoil alone, with none of the product's code. Points need a number for cl."""

import atexit
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import referee

# How far XFoil's figure may lie beyond a limit. For cd and cp_min it is a share of the figure.
SLACK = {"cd": 0.02, "cm": 0.003, "cp_min": 0.02, "stall_margin": 0.5, "cl_max": 0.03}
COLUMNS = ("alpha", "cl", "cd", "cdp", "cm", "xtr_upper", "xtr_lower")


@cache
def display():
    """The environment of one virtual display, which ends with this process. Debian's XFoil needs it."""
    show = 'echo "$DISPLAY $XAUTHORITY"; read _'
    keeper = subprocess.Popen(["xvfb-run", "-a", "sh", "-c", show], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    atexit.register(keeper.communicate)
    number, authority = keeper.stdout.readline().decode().split()
    return {**os.environ, "DISPLAY": number, "XAUTHORITY": authority}


def run(points, flow, commands, seconds=20):
    """The polar rows that converge under these OPER commands, and the least Cp of the last solution."""
    script = ["LOAD a.dat"]
    if flow.get("flap"):
        script += [
            "GDES",
            "FLAP",
            f"{flow['hinge']}",
            "999",
            f"{flow.get('hinge_y', 0.5)}",
            f"{flow['flap']}",
            "EXEC",
            "",
        ]
    upper, lower = (flow.get(side, flow.get("xtr", 1)) for side in ("xtr_upper", "xtr_lower"))
    script += ["PANE", "OPER", f"MACH {flow.get('mach', 0)}", f"VISC {flow['re']}"]
    script += ["VPAR", f"N {flow.get('n_crit', 9)}", f"XTR {upper} {lower}", "", "ITER 100"]
    script += [*commands, "CPWR cp.txt", "", "QUIT", ""]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savetxt(folder / "a.dat", points, "%.8f", header="section", comments="")
        subprocess.run(
            ["timeout", str(seconds), "xfoil"],
            input="\n".join(script), text=True, cwd=folder, env=display(), capture_output=True,
        )  # fmt: skip
        try:
            lines = (folder / "polar.txt").read_text().split("--------\n")[-1].splitlines()
            rows = [dict(zip(COLUMNS, map(float, line.split()), strict=False)) for line in lines if line.strip()]
        except OSError, ValueError:
            return [], None
        try:
            return rows, min(float(line.split()[-1]) for line in (folder / "cp.txt").read_text().splitlines()[3:])
        except OSError, ValueError:
            return rows, None


RECORD = ["PACC", "polar.txt", ""]


def at_lift(points, flow, cl):
    """XFoil's figures at a lift, or None. Two approaches must agree; where no two do, most drag counts."""
    found = []
    for approach in (
        [],
        [cl - 0.1, cl - 0.03],
        [cl + 0.1, cl + 0.03],
        np.linspace(min(cl, 0.3), cl, 7)[:-1],
        [cl - 0.3, cl - 0.15],
    ):
        rows, cp_min = run(points, flow, [*(f"CL {c:.4f}" for c in approach), *RECORD, f"CL {cl}"], 8)
        if rows and cp_min is not None and rows[0]["cd"] > 0:
            if any(abs(rows[0]["cd"] / other["cd"] - 1) < 0.02 for other in found):
                return {**rows[0], "cp_min": cp_min}
            found.append({**rows[0], "cp_min": cp_min})
    return max(found, key=lambda row: row["cd"], default=None)


def stall(points, flow, alpha, side):
    """The first peak of lift beyond `alpha`, upward or downward: the one after which lift falls by 0.03."""
    approach = [f"ALFA {a:.2f}" for a in np.linspace(0, alpha, 5)[:-1]]
    rows, _ = run(points, flow, [*approach, *RECORD, f"ASEQ {alpha} {side * 22} {side * 0.25}"])
    peak = None
    for row in rows:
        if peak is None or side * row["cl"] > side * peak["cl"]:
            peak = row
        elif side * (peak["cl"] - row["cl"]) > 0.03:
            break
    return peak


def bounds(limit):
    return (limit.get("min", -np.inf), limit.get("max", np.inf)) if isinstance(limit, dict) else (limit, limit)


def judge_point(points, flow):
    found = at_lift(points, flow, flow["cl"])
    if found and flow.keys() & {"stall_margin", "cl_max"}:
        peak = stall(points, flow, found["alpha"], 1 if flow["cl"] >= 0 else -1) or found
        found |= {"stall_margin": abs(peak["alpha"] - found["alpha"]), "cl_max": peak["cl"]}
    return found


def judge_truth(brief, points, flaps=None):
    missed, figures = referee.missed_geometry(brief, points), []
    for number, point in enumerate(brief["point"], 1):
        low, high = bounds(point.get("flap", 0))
        flap = low if low == high else flaps[number - 1]
        if not low - 1e-4 <= flap <= high + 1e-4:
            missed.append(f"point {number} flap is {flap:g}, wanted {point['flap']}")
        found = judge_point(points, {**point, **brief.get("flap", {}), "flap": flap})
        figures.append(found)
        if found is None:
            missed.append(f"point {number} does not converge at its lift")
            continue
        for name in sorted(point.keys() & SLACK.keys()):
            low, high = bounds(point[name])
            slack = SLACK[name] * (abs(found[name]) if name in ("cd", "cp_min") else 1)
            if not low - slack <= found[name] <= high + slack:
                missed.append(f"point {number} {name} is {found[name]:.4g}, wanted {point[name]}")
    weighted = [
        (f and f["cd"], p.get("weight", 1)) for f, p in zip(figures, brief["point"], strict=True) if p.get("weight", 1)
    ]
    drags, weights = zip(*weighted, strict=True)
    drag = None if None in drags else float(np.average(drags, weights=weights))
    return {"missed": missed, "drag": drag, "points": figures}
