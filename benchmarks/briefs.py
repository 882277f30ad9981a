"""`design` beside AeroSandbox's optimiser, on the example briefs and on five that no setting was tuned on."""

import tomllib
from functools import partial

import numpy as np
from scipy.stats import gmean

import airfoilgen
from airfoilgen.aero.xfoil import Case, run_xfoil

import baseline
import referee
from harness import ROOT, main, show, timed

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
    results = run_xfoil(
        [Case(points, p["re"], alpha, p["cl"], p.get("n_crit", 9), *[p.get("xtr", 1)] * 2) for p, alpha in weighted]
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


if __name__ == "__main__":
    main(__doc__, design, drags)
