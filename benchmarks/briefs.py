"""`design` beside AeroSandbox's optimiser, on the example briefs, on ten more and on random ones."""

import tomllib
from functools import partial

import numpy as np
from scipy.stats import gmean

import airfoilgen
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.aero.xfoil.cases import Case, run_cases

import baseline
import referee
from harness import ROOT, main, show, timed
from random_briefs import random_brief

BRIEFS = {
    path.stem: tomllib.loads(path.read_text())
    for path in sorted(ROOT.glob("examples/*.toml")) + sorted(ROOT.glob("benchmarks/briefs/*.toml"))
}


def xfoil_drag(brief, points):
    weighted = [
        (p, alpha)
        for p, alpha in zip(brief["point"], referee.verdict(brief, points)["alpha"], strict=True)
        if p.get("weight", 1)
    ]
    results = run_cases(
        [
            Case(points, OperatingPoint(p["re"], alpha, p.get("n_crit", 9), *[p.get("xtr", 1)] * 2), p["cl"])
            for p, alpha in weighted
        ]
    )
    return np.average([r.cd if r else np.nan for r in results], weights=[p.get("weight", 1) for p, _ in weighted])


def design(options):
    model = airfoilgen.load(options.model, workspace=options.workspace)
    # Both sides import and warm up before they are timed.
    model.design(BRIEFS["trainer"]), baseline.solve_brief(BRIEFS["trainer"])
    for name, brief in BRIEFS.items():
        theirs, one, eight = (
            timed(f, 3)[1]
            for f in (
                partial(baseline.solve_brief, brief),
                partial(model.design, brief),
                partial(model.design, brief, 8),
            )
        )
        show(
            name,
            baseline_s=theirs,
            one_s=one,
            eight_s=eight,
            one_times_faster=theirs / one,
            eight_times_faster=theirs / eight,
        )


def drags(options):
    model, ratios = airfoilgen.load(options.model, workspace=options.workspace), []
    for name, brief in BRIEFS.items():
        theirs = xfoil_drag(brief, baseline.solve_brief(brief))
        one, eight, (confirmed, seconds) = (
            model.design(brief),
            model.design(brief, 8),
            timed(partial(model.design, brief, xfoil=True)),
        )
        verdicts = [
            referee.verdict(brief, points) for designs in (one, confirmed, eight) for points in designs.coordinates
        ]
        ratios.append([xfoil_drag(brief, designs.coordinates[0]) / theirs for designs in (one, confirmed)])
        spread = [verdict["drag"] for verdict in verdicts[2:]]
        missed = sorted({limit for verdict in verdicts for limit in verdict["missed"]})
        show(
            name,
            drag=ratios[-1][0],
            with_xfoil=ratios[-1][1],
            xfoil_s=seconds,
            missed=missed,
            of_eight=len(eight),
            worst_of_eight=max(spread) / min(spread),
            closest=referee.closest_pair(eight.coordinates),
        )
    for label, column in zip(
        ("XFoil drag over the baseline's", "the same with --xfoil"), np.transpose(ratios), strict=True
    ):
        show(
            label,
            geometric_mean=gmean(column, nan_policy="omit"),
            median=np.nanmedian(column),
            worst=np.nanmax(column),
            not_converged=int(np.isnan(column).sum()),
        )


def survey(options):
    """One design for each of 120 random briefs."""
    model, drag, speed, failed = airfoilgen.load(options.model, workspace=options.workspace), [], [], 0
    model.design(BRIEFS["trainer"]), baseline.solve_brief(BRIEFS["trainer"])
    for seed in range(1000, 1120):
        brief = random_brief(seed)
        (theirs, slow), (ours, fast) = (timed(partial(f, brief)) for f in (baseline.solve_brief, model.design))
        if not len(ours) or referee.verdict(brief, ours.coordinates[0])["missed"]:
            failed += 1
            show(f"{seed} {brief['name']}", missed=True, baseline_missed=referee.verdict(brief, theirs)["missed"])
            continue
        drag.append(xfoil_drag(brief, ours.coordinates[0]) / xfoil_drag(brief, theirs))
        speed.append(slow / fast)
        if drag[-1] > 1.02 or speed[-1] < 4:
            show(f"{seed} {brief['name']}", drag=drag[-1], times_faster=speed[-1], baseline_s=slow)
    drag, speed = np.array(drag)[np.isfinite(drag)], np.array(speed)
    show("briefs", met=len(speed), missed=failed, both_converge_in_xfoil=len(drag))
    show("XFoil drag over the baseline's", geometric_mean=gmean(drag), over_2_percent=sum(drag > 1.02), worst=max(drag))
    show("times as fast", median=np.median(speed), under_4=sum(speed < 4), least=min(speed))


if __name__ == "__main__":
    main(__doc__, design, drags, survey)
