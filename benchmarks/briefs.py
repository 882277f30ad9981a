"""How fast `design` is beside AeroSandbox's optimiser, on the briefs in `briefs/` and on random ones."""

import tomllib
from functools import partial

import numpy as np

import baseline
from harness import ROOT, load, main, show, timed
from random_briefs import random_brief

BRIEFS = {path.stem: tomllib.loads(path.read_text()) for path in sorted(ROOT.glob("benchmarks/briefs/*.toml"))}


def _warmed_up(options):
    """Both sides import and run once before they are timed."""
    model = load(options)
    model.design(BRIEFS["trainer"]), baseline.solve_brief(BRIEFS["trainer"])
    return model


def design(options):
    model, ratios = _warmed_up(options), []
    for name, brief in BRIEFS.items():
        # The baseline has neither flaps nor Mach.
        if not any(point.keys() & {"flap", "mach"} for point in brief["point"]):
            theirs = timed(partial(baseline.solve_brief, brief))[1]
            one, eight = (timed(partial(model.design, brief, n), 3)[1] for n in (1, 8))
            ratios.append([theirs / one, theirs / eight])
            show(name, baseline_s=theirs, one_s=one, eight_s=eight, times_faster=theirs / one)
    one, eight = np.median(ratios, 0)
    show("times as fast, median", briefs=len(ratios), one=one, eight=eight)


def survey(options):
    """One design for each of 24 random briefs."""
    model, seconds = _warmed_up(options), []
    for brief in map(random_brief, range(6000, 6024)):
        seconds.append([timed(partial(solve, brief))[1] for solve in (baseline.solve_brief, model.design)])
    theirs, ours = np.transpose(seconds)
    show("median seconds", baseline=np.median(theirs), ours=np.median(ours))
    show("times as fast", median=np.median(theirs / ours), least=min(theirs / ours))


if __name__ == "__main__":
    main(__doc__, design, survey)
