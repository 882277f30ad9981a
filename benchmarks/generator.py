"""What the generator adds to `design`, on new briefs of every kind. Its own evaluator grades, but for the classes."""

import time
from functools import partial

import numpy as np
import torch
from holds import each, judged
from scipy.stats import gmean

import airfoilgen
from airfoilgen.design.best import best_design, first_design, sampled_starts
from airfoilgen.design.proposals import propose
from airfoilgen.design.solve import Options, search_for
from airfoilgen.design.sweeps import with_value
from airfoilgen.evaluation.scores import sample_grid
from airfoilgen.files.sections import read_profile
from airfoilgen.geometry.stations import selig_points
from airfoilgen.spec.brief import Brief
from airfoilgen.spec.grid import CLASS_COUNT, class_requests

import referee
import truth
from harness import load, main, show, timed
from random_briefs import any_brief, random_family

BRIEFS = [any_brief(seed) for seed in range(32_000, 32_100)]
NACA_STARTS = [f"naca{mean_line}{depth:02}" for mean_line in ("00", "24", "44", "64") for depth in (8, 12, 16, 21, 27)]


def drag(designs):
    return designs.table["drag"][0] if len(designs) else np.nan


@torch.no_grad()
def raw(options):
    model, ratios, met, seconds = load(options), [], [], []
    for brief in BRIEFS:
        table, finished = model.design(brief, 8, raw=True).table, drag(model.design(brief))
        met.append(table["met"].mean())
        ratios.append((table.filter("met")["drag"].min() or np.inf) / finished)
        spec = search_for(model.generator, Brief.read(brief), Options())[0].spec
        calls = partial(propose, model.generator, spec, 8, 0), partial(model.design, brief, 8, raw=True)
        seconds.append([timed(call)[1] for call in calls])
    sampled, measured = 1e3 * np.median(seconds, 0)
    show("best of 8 that meets the brief", over_finished=np.nanmedian(ratios), has_one=np.isfinite(ratios).mean())
    show("raw samples", met=np.mean(met), pass_ms=sampled, with_all_tables_ms=measured)


@torch.no_grad()
def ablation(options):
    """The same search from the most promising of 20 NACA sections, turned over for downforce."""
    generator, rows = load(options).generator, []
    sections = torch.stack([read_profile(name)[0] for name in NACA_STARTS]).float()
    for brief in BRIEFS:
        compiled, search = search_for(generator, Brief.read(brief), Options())
        naca = sections if compiled.spec.lift.mean() >= 0 else -sections.flip(1)
        for starts in (partial(sampled_starts, generator, search, 0), partial(search.starts, naca)):
            began = time.process_time()
            best = best_design(search, compiled, starts())
            rows.append(
                [float(best.finished.assessment.figure) if best.is_met else np.nan, time.process_time() - began]
            )
    ours, theirs = np.array(rows[::2]), np.array(rows[1::2])
    drags, times = (theirs / ours).T
    show("NACA starts over ours", time_median=np.median(times), time_mean=gmean(times))
    show("  drag", mean=gmean(drags, nan_policy="omit"), worse=sum(drags > 1.01), better=sum(drags < 0.99))
    show("  not met", ours=np.isnan(ours[:, 0]).sum(), naca=np.isnan(theirs[:, 0]).sum())


@torch.no_grad()
def starts(options):
    """One design against the best of 16 whole searches, each from another sample."""
    model, gains = load(options), []
    for brief in BRIEFS:
        _, search = search_for(model.generator, Brief.read(brief), Options())
        guesses = propose(model.generator, search.spec, 16, seed=1).candidate
        found = [first_design(search, [start]) for start in search.guessed_starts(guesses)]
        drags = [float(best.finished.assessment.figure) for best in found if best.is_met]
        gains.append(1 - min(drags, default=np.nan) / drag(model.design(brief)))
    show("  the worst brief", number=np.nanargmax(gains))
    show("best of 16 starts", briefs=len(gains), over_1_percent=sum(np.array(gains) > 0.01), most=np.nanmax(gains))


def choices(options):
    model, rows = load(options), []
    for brief in BRIEFS[:48]:
        designs, seconds = timed(partial(model.design, brief, 4))
        if len(designs) == 4:
            drags = designs.table["drag"]
            rows.append([referee.closest_pair(designs.coordinates), drags.max() / drags.min(), seconds])
    closest, spread, seconds = np.transpose(rows)
    show("four designs", briefs=len(rows), closest_pair=np.median(closest), seconds=np.median(seconds))
    show("  the worst over the best", median=np.median(spread), within_5_percent=np.mean(spread <= 1.05))


def sweeps(options):
    """50 values of the thickness. At the three largest steps of each curve, fresh designs look for a better optimum."""
    model, times, gains = load(options), [], []
    for brief in BRIEFS[:16]:
        if stations := brief["geometry"].get("thickness_at"):
            key, least = "geometry.thickness_at.1.min", stations[0]["min"]
        else:
            key, least = "geometry.thickness.min", brief["geometry"]["thickness"]["min"]
        swept, seconds = timed(partial(model.sweep, brief, key, np.linspace(0.85, 1.15, 50) * least))
        times.append(seconds / timed(partial(model.design, brief), 3)[1])
        values, drags = swept.table["value"].to_numpy(), swept.table["drag"].to_numpy()
        steps = np.abs(np.diff(np.log(drags))).argsort()[-3:]
        fresh = {row: model.design(with_value(Brief.read(brief), key, values[row])) for row in {*steps, *steps + 1}}
        gains.append(np.nanmax([1 - drag(designs) / drags[row] for row, designs in fresh.items()]))
    show("a sweep of 50", briefs=len(times), times_one_design=np.median(times), most=max(times))
    show("  a fresh design gains", median=np.median(gains), most=max(gains), over_1_percent=sum(np.array(gains) > 0.01))


def families(options):
    """Blends of neighbours against sections designed for the stations between them, in XFoil."""
    model, pairs = load(options), []
    for stations in map(random_family, range(12)):
        family = model.design({"station": stations[::2]}).coordinates
        for first, second, brief in zip(family, family[1:], stations[1::2], strict=False):
            pairs.append((brief, airfoilgen.blend(first, second).coordinates[0], model.design(brief)))

    def ratio(pair):
        brief, blended, own = pair
        return (truth.judge_truth(brief, blended)["drag"] or np.nan) / (judged(brief, own)["drag"] or np.nan)

    ratios, valid = np.array(each(ratio, pairs)), sum(not referee.defects(blended) for _, blended, _ in pairs)
    show("blends", count=len(pairs), valid=valid, median=np.nanmedian(ratios), worst=np.nanmax(ratios))
    show("  within 5%", count=sum(ratios <= 1.05), not_converged=np.isnan(ratios).sum())


@torch.no_grad()
def classes(options):
    """Raw samples on the benchmark grid, graded by XFoil. One on which it does not converge is counted apart."""
    grid, bounds = sample_grid(load(options).generator, 40, seed=7), class_requests(torch.arange(CLASS_COUNT))

    def is_hit(case):
        number, points = case
        for approach in ([], ["ALFA 2", "ALFA 1"], ["ALFA -2", "ALFA -1"]):
            if rows := truth.run(points, {"re": 2e6}, [*approach, *truth.RECORD, "ALFA 0"], 8)[0]:
                figures = torch.tensor([rows[0]["cl"], rows[0]["cd"]])
                is_within = (bounds.low[number, :2] <= figures) & (figures <= bounds.high[number, :2])
                return float(is_within.all() and not referee.defects(points))
        return np.nan

    cases = [(number, points) for number, own in enumerate(grid.ordinates) for points in selig_points(own.numpy())]
    hits = np.array(each(is_hit, cases)).reshape(CLASS_COUNT, -1)
    show("in XFoil", samples=hits.size, mean=np.nanmean(hits), worst=min(np.nanmean(hits, 1)))
    show("  not converged", count=np.isnan(hits).sum(), mean_if_they_miss=np.nan_to_num(hits).mean())
    show("  by its own evaluator", mean=grid.accuracy.mean().item())


if __name__ == "__main__":
    main(__doc__, raw, ablation, starts, choices, sweeps, families, classes)
