"""How our figures and designs hold in XFoil. `truth.py` judges, on briefs and sections that nothing was tuned on."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import torch
from scipy.stats import gmean

from airfoilgen.aero.neuralfoil import neuralfoil
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.aero.polars import attached_range
from airfoilgen.aero.pressure import sonic_pressure
from airfoilgen.evaluation.evaluate import real_sections
from airfoilgen.geometry.stations import selig_points

import baseline
import truth
from briefs import BRIEFS
from harness import ROOT, load, main, show
from random_briefs import flapped_brief, limited_brief, random_brief

# What the defaults spend drag on, waived.
BARE = {"hollow": {"max": 100}, "tail_curvature": {"max": 100}, "rear_thickness": {"min": 0}}


def each(function, items):
    truth.display()
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(function, items))


def without_defaults(brief):
    return {**brief, "geometry": brief["geometry"] | BARE, "guards": {"beside": 0.0}}


def judged(brief, designs):
    """The verdict on the best design, or None if there is none."""
    if not len(designs):
        return None
    return truth.judge_truth(brief, designs.coordinates[0], designs.details["points"]["flap"].to_list())


def spread(errors):
    return {"points": len(errors), "median": np.median(errors), "p90": np.quantile(errors, 0.9)}


def drag_errors(designs, verdict):
    pairs = zip(designs.details["points"]["cd"], verdict["points"], strict=True)
    return [abs(ours / theirs["cd"] - 1) for ours, theirs in pairs if theirs]


def _limits(options, xfoil):
    model, briefs = load(options), [limited_brief(seed) for seed in range(5400, 5600)]
    results = [model.design(brief, xfoil=xfoil) for brief in briefs]
    verdicts = each(lambda pair: judged(*pair), zip(briefs, results, strict=True))
    errors, within = [], []
    for number, (designs, verdict) in enumerate(zip(results, verdicts, strict=True)):
        if verdict is None or verdict["missed"]:
            show(f"{number} {briefs[number]['name']}", fault=verdict["missed"] if verdict else designs.shortfall)
        if verdict:
            for ours, theirs in zip(designs.details["points"].to_dicts(), verdict["points"], strict=True):
                if theirs:
                    errors.append(abs(ours["cd"] / theirs["cd"] - 1))
                    within.append(abs(ours["cd"] - theirs["cd"]) <= ours.get("cd_uncertainty", 0))
    missed = sum(bool(verdict and verdict["missed"]) for verdict in verdicts)
    show("with --xfoil" if xfoil else "briefs", count=len(briefs), refused=verdicts.count(None), miss_in_xfoil=missed)
    show("CD error at our designs", **spread(errors), within_uncertainty=np.mean(within))


def limits(options):
    _limits(options, xfoil=False)


def confirmed(options):
    _limits(options, xfoil=True)


def drag(options):
    """Against AeroSandbox's optimiser, where its design meets the brief in XFoil."""
    model, briefs = load(options), [random_brief(seed) for seed in range(6000, 6120)]
    theirs = each(lambda pair: truth.judge_truth(*pair), [(brief, baseline.solve_brief(brief)) for brief in briefs])
    met = [(brief, verdict["drag"]) for brief, verdict in zip(briefs, theirs, strict=True) if not verdict["missed"]]
    for label, prepare in (("defaults waived", without_defaults), ("with the defaults", dict)):
        ours = each(lambda pair: judged(*pair), [(brief, model.design(prepare(brief))) for brief, _ in met])
        ratios = np.array([v["drag"] / other for v, (_, other) in zip(ours, met, strict=True) if v and v["drag"]])
        show(
            label,
            it_meets=len(met),
            compared=len(ratios),
            mean=gmean(ratios),
            worst=max(ratios),
            over_2_percent=sum(ratios > 1.02),
        )


def beside(brief, points, verdict, flaps=None):
    """For each end of a brief, XFoil's drag 0.1 of lift outside it over that at the end. Infinite past stall."""
    lifts, rises = [point["cl"] for point in brief["point"]], []
    for index, step in ((np.argmin(lifts), -0.1), (np.argmax(lifts), 0.1)):
        flow = {**brief["point"][index], **brief.get("flap", {}), "flap": flaps[index] if flaps else 0}
        outside = truth.at_lift(points, flow, lifts[index] + step)
        if verdict["points"][index]:
            rises.append(outside["cd"] / verdict["points"][index]["cd"] if outside else np.inf)
    return rises


def cliffs(options):
    """What the defaults buy beside a brief's points, and what they cost at them."""
    model, briefs, drags = load(options), [random_brief(seed) for seed in range(7000, 7100)], []

    def outcome(pair):
        brief, designs = pair
        verdict = judged(brief, designs)
        return (verdict["drag"] or np.nan, beside(brief, designs.coordinates[0], verdict)) if verdict else (np.nan, [])

    for label, prepare in (("defaults waived", without_defaults), ("with the defaults", dict)):
        found = each(outcome, [(brief, model.design(prepare(brief))) for brief in briefs])
        rises = np.concatenate([own for _, own in found])
        drags.append(np.array([own for own, _ in found]))
        show(label, ends=len(rises), drag_rises_by_half=np.mean(rises > 1.5))
    show("drag at the points, with over without", mean=gmean(drags[1] / drags[0], nan_policy="omit"))


def best_flap_drag(points, flow, travel):
    """XFoil's least drag at a lift over a flap's travel, to a degree."""
    found = {}

    def best_of(flaps):
        for flap in {flap for flap in flaps if travel[0] <= flap <= travel[1]} - found.keys():
            found[flap] = (truth.at_lift(points, {**flow, "flap": flap}, flow["cl"]) or {"cd": np.inf})["cd"]
        return min(found, key=found.get)

    best = best_of(np.linspace(*travel, 6).tolist())
    return found[best_of([best - 1, best + 1])]


def flaps(options):
    """A design made with its flap, against a clean one that is given XFoil's best flap angles afterwards."""
    model, briefs, errors = load(options), [flapped_brief(seed) for seed in range(20)], []

    def ratio(given):
        brief, flapped, clean = given
        verdict, weights = judged(brief, flapped), [point["weight"] for point in brief["point"]]
        errors.extend(drag_errors(flapped, verdict))
        flows = [(point | brief["flap"], truth.bounds(point["flap"])) for point in brief["point"]]
        afterwards = np.average([best_flap_drag(clean.coordinates[0], *flow) for flow in flows], weights=weights)
        return (verdict["drag"] or np.nan) / afterwards

    def clean(brief):
        return {**brief, "point": [{**point, "flap": 0} for point in brief["point"]]}

    ratios = np.array(each(ratio, [(brief, model.design(brief), model.design(clean(brief))) for brief in briefs]))
    ratios = ratios[ratios > 0]
    show("flapped over clean", briefs=len(ratios), mean=gmean(ratios), worst=max(ratios))
    show("CD error at the flapped designs", **spread(errors))


def mach(options):
    """Designs for random briefs at a Mach number from 0.1 to 0.55, or less where thickness and lift allow no more."""
    model, briefs, errors = load(options), [random_brief(seed) for seed in range(8000, 8048)], []
    for brief, fastest in zip(briefs, np.linspace(0.1, 0.55, len(briefs)).tolist(), strict=True):
        for point in brief["point"]:
            point.pop("cp_min", None)
            point["mach"] = min(fastest, 0.8 - 0.25 * point["cl"] - brief["geometry"]["thickness_at"][0]["min"])
    results = [model.design(brief) for brief in briefs]
    for designs, verdict in zip(
        results, each(lambda pair: judged(*pair), zip(briefs, results, strict=True)), strict=True
    ):
        errors += drag_errors(designs, verdict) if verdict else []
    show("CD error at designs with Mach", **spread(errors))


def _random_flow(kind, random):
    if kind == "wide":
        upper, lower = np.where(random.random(2) < 0.3, random.random(2), 1).tolist()
        return {
            "re": 10 ** random.uniform(3.3, 8.4),
            "n_crit": random.uniform(0, 18),
            "xtr_upper": upper,
            "xtr_lower": lower,
        }
    further = {
        "flap": {"flap": random.uniform(-15, 25), "hinge": random.uniform(0.6, 0.9)},
        "mach": {"mach": random.uniform(0.1, 0.7)},
    }
    return {"re": 10 ** random.uniform(5, 7), **further.get(kind, {})}


@torch.no_grad()
def sections(options):
    """Real sections of the test split at random lifts before stall. `wide` is NeuralFoil's whole range of flows."""
    evaluators = {"ours": load(options).evaluator, "xlarge": neuralfoil(), "xxxlarge": neuralfoil("xxxlarge")}
    profiles, random = real_sections("test"), np.random.default_rng(0)
    for kind, count in (("clean", 430), ("flap", 300), ("mach", 300), ("wide", 500)):
        cases = []
        for number in range(count):
            profile, flow = profiles[number % len(profiles)], _random_flow(kind, random)
            polar = evaluators["xlarge"](profile, OperatingPoint(**flow, alpha=torch.arange(-17.0, 19)))
            low, high = (float(polar.cl[index]) for index in attached_range(polar.cl, polar.cd))
            cases.append((profile, flow, round(low + (high - low) * random.uniform(0.1, 0.9), 3)))
        found = each(lambda case: truth.at_lift(selig_points(case[0].numpy()), *case[1:]), cases)
        rows = []
        for (profile, flow, _), theirs in zip(cases, found, strict=True):
            if theirs and theirs["cp_min"] > sonic_pressure(flow.get("mach", 0)):
                for name, evaluator in evaluators.items():
                    aero = evaluator(profile, OperatingPoint(**flow, alpha=theirs["alpha"]))
                    errors = {key: abs(float(getattr(aero, key)) - theirs[key]) for key in ("cl", "cd", "cm", "cp_min")}
                    within = {f"{key}_within": error <= float(aero.uncertainty(key)) for key, error in errors.items()}
                    errors |= {key: errors[key] / abs(theirs[key]) for key in ("cd", "cp_min")}
                    rows.append({"by": name, **flow, **errors, **within})
        table = pl.DataFrame(rows)
        for (name,), own in table.group_by("by", maintain_order=True):
            medians = own.select(pl.col("cl", "cm", "cp_min").median(), pl.col("^.*_within$").mean()).row(0, named=True)
            show(f"{kind}, {name}: CD error", **spread(own["cd"].to_numpy()), **medians)
        if kind == "wide":
            for field, edges in (("re", [3e4, 3e5, 3e6, 3e7]), ("n_crit", [4, 9, 14])):
                banded = table.with_columns(band=np.searchsorted(edges, table[field].to_numpy()))
                for (band,), own in banded.sort("band").group_by("band", maintain_order=True):
                    medians = dict(own.group_by("by", maintain_order=True).agg(pl.col("cd").median()).rows())
                    show(f"wide, {field} band {band} of {edges}", points=len(own) // len(evaluators), **medians)


def named(options):
    """The briefs in `briefs/`: what they miss, and their drag at the points and with every lift 0.1 lower."""
    model = load(options)

    def figures(given):
        brief, designs = given
        lowered = [{key: point[key] for key in point.keys() - truth.SLACK.keys()} for point in brief["point"]]
        lowered = {**brief, "point": [{**point, "cl": point["cl"] - 0.1} for point in lowered]}
        verdict = judged(brief, designs)
        return {"missed": verdict["missed"], "drag": verdict["drag"], "lower": judged(lowered, designs)["drag"]}

    for name, own in zip(BRIEFS, each(figures, [(b, model.design(b)) for b in BRIEFS.values()]), strict=True):
        show(name, **own)


def _reach(points, flow):
    """XFoil's greatest lift."""
    start = truth.at_lift(points, flow, flow["cl"])
    peak = truth.stall(points, flow, start["alpha"] if start else 2, 1)
    return peak["cl"] if peak else np.nan


def _tripped_drag(points, flows):
    """NaN at a lift that the tripped section does not reach."""
    found = [truth.at_lift(points, {**flow, "xtr_upper": 0.05, "xtr_lower": 0.05}, flow["cl"]) for flow in flows]
    return np.array([row["cd"] if row else np.nan for row in found])


def examples(options):
    """Each example against its reference. Bands and limits by reference are spelt out from the design's own tables."""
    model = load(options)

    def compare(given):
        name, designs = given
        rows, brief = designs.details["points"], {"geometry": {}, "point": []}
        for row in rows.to_dicts():
            brief["point"].append(
                OperatingPoint.from_row(row).as_dict() | {"cl": round(row["cl"], 4), "weight": row["weight"]}
            )
        for (quantity, point, origin), low, high, _ in designs.compiled.spec.limits:
            if point is not None and origin == "brief" and quantity in truth.SLACK:
                brief["point"][point][quantity] = {"min": low, "max": high}
        ours, theirs = designs.coordinates[0], selig_points(designs.reference[1].ordinates[0].numpy())
        verdict, flows, weights = truth.judge_truth(brief, ours), brief["point"], rows["weight"].to_numpy()
        travels = designs.compiled.spec.travel[0].tolist()
        reference = np.array([best_flap_drag(theirs, *pair) for pair in zip(flows, travels, strict=True)])
        their_flows = [
            {**flow, "flap": flap}
            for flow, flap in zip(flows, rows.get_column("reference_flap", default=rows["flap"]), strict=True)
        ]
        top = int(rows["cl"].arg_max())

        def ratio(first, second):
            both = np.isfinite(first) & np.isfinite(second)
            return first[both] @ weights[both] / (second[both] @ weights[both])

        return name, {
            "missed": verdict["missed"],
            "drag": ratio(np.array([row["cd"] if row else np.nan for row in verdict["points"]]), reference),
            "tripped_drag": ratio(_tripped_drag(ours, flows), _tripped_drag(theirs, their_flows)),
            "cl_max": _reach(ours, flows[top]),
            "its_cl_max": _reach(theirs, their_flows[top]),
        }

    for name, figures in each(
        compare, [(path.stem, model.design(path)) for path in sorted(ROOT.glob("examples/*.toml"))]
    ):
        show(name, **figures)


if __name__ == "__main__":
    main(__doc__, limits, confirmed, drag, cliffs, flaps, mach, sections, named, examples)
