"""The report that sets our figures beside the paper's."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl
from matplotlib.figure import Figure

from airfoilgen.report import methods, plots
from airfoilgen.report.html import render
from airfoilgen.spec.grid import STEPS, class_table

# Yang, Tang, Du and Zou, arXiv 2605.20303. Table 1's two columns are swapped there, as its Table 3 shows.
_TABLE_1 = {
    "whole": (1.71e-3, 4.11e-3),
    "without the quantiser": (1.76e-3, 4.23e-3),
    "without the auxiliary loss": (1.72e-3, 4.17e-3),
}
_TABLE_3 = {"train": (1.59e-3, 3.74e-3), "validation": (1.68e-3, 4.02e-3), "test": (1.71e-3, 4.11e-3)}
_DISTANCES = ("point_set_chamfer", "point_set_hausdorff", "chamfer", "hausdorff")
METHODS = {
    "paper": "AirfoilGen",
    "baseline": "Coordinate diffusion",
    "baseline_lift": "Coordinate diffusion, lift only",
    "baseline_drag": "Coordinate diffusion, drag only",
    "beziergan": "BézierGAN",
    "cebgan": "CEBGAN",
}


class _Quoted(NamedTuple):
    """What the paper says of a method. Its coordinate diffusion is AirfoilDiffusion, or in Table 2 its own ablation."""

    # Table 4: no self-intersection, smooth, no distortion, and control of performance.
    claims: tuple[str, str, str, str]
    budget: str = "not given"
    mean: float | None = None
    worst: float | None = None
    fidelity: float | None = None
    diversity: float | None = None


_QUOTED = {
    "paper": _Quoted(("yes", "yes", "yes", "yes"), "2,000 epochs, batches of 1,024", 0.9841, 0.9307, 5.85e-4, 7.83e-2),
    "baseline": _Quoted(("no", "no", "yes", "yes"), mean=0.1351, worst=0.0, fidelity=9.28e-3, diversity=4.02e-2),
    "beziergan": _Quoted(("no", "yes", "yes", "no"), fidelity=1.82e-2, diversity=7.24e-2),
    "cebgan": _Quoted(("yes", "yes", "no", "yes")),
}
_TABLE_6 = {
    "paper": (1.0, 0.998, 0.9951, 0.9873, 0.9336),
    "baseline_lift": (1.0, 0.3535, 0.0, 0.0, 0.0),
    "baseline_drag": (0.999, 0.0, 0.0, 0.0, 0.0),
}
# Which of our faults each of Table 4's three claims about shape denies.
_CLAIMED_FAULTS = {
    "self-intersection": ("surfaces cross",),
    "roughness": ("corner", "wavy"),
    "distortion": ("second thickness peak", "nose off the chord"),
}


def _table(columns: Sequence[str], rows: Sequence[Sequence[Any]], style: str = "") -> pl.DataFrame:
    cells = [[f"{v:{style}}" if isinstance(v, float) else "-" if v is None else str(v) for v in row] for row in rows]
    return pl.DataFrame(cells, list(columns), orient="row")


def _distances(
    first: str, ours: Mapping[str, Mapping[str, float]], papers: Mapping[str, tuple[float, float]]
) -> pl.DataFrame:
    columns = (
        first,
        "paper's Chamfer",
        "paper's Hausdorff",
        "Chamfer",
        "Hausdorff",
        "Chamfer, to curve",
        "Hausdorff, to curve",
    )
    rows = [
        (name, *papers.get(name, (None, None)), *(found.get(key) for key in _DISTANCES)) for name, found in ours.items()
    ]
    return _table(columns, rows, ".2e")


def _percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.2%}"


def four_methods(results: Mapping[str, Any]) -> pl.DataFrame:
    """The paper's figures for each of its methods, with ours under them."""
    rows: list[Sequence[Any]] = []
    for method, quoted in _QUOTED.items():
        theirs = _percent(quoted.mean), _percent(quoted.worst), None, quoted.fidelity, quoted.diversity
        rows.append((f"{METHODS[method]}, paper's", quoted.budget, *theirs))
        classes, free = results[method]["conditional"], results[method]["unconditional"]
        budget = "{steps:,} steps, batches of {batch:,}, {weights:,} weights".format(**results[method]["budget"])
        shares = classes["class_accuracy_mean"], classes["class_accuracy_worst"], free["valid"]
        rows.append((f"{METHODS[method]}, ours", budget, *map(_percent, shares), free["fidelity"], free["diversity"]))
    return _table(("method", "budget", "accuracy", "worst class", "valid", "fidelity", "diversity"), rows, ".2e")


def _table_2(results: Mapping[str, Any]) -> pl.DataFrame:
    shares = "class_accuracy_mean", "class_accuracy_worst", "valid", "in_class_valid_or_not"
    rows = [
        (f"{label}, paper's", 1024, _percent(_QUOTED[method].mean), _percent(_QUOTED[method].worst), None, None, None)
        for method, label in (("paper", "AirfoilGen"), ("baseline", "Without the autoencoder"))
    ]
    ours = []
    for method, label in METHODS.items():
        found = results[method]["conditional"]
        percents = (_percent(found[key]) for key in shares)
        ours.append((f"{label}, ours", found["samples_per_class"], *percents, found.get("spread_mean")))
    columns = "model", "samples per class", "mean", "worst", "valid", "in class, valid or not", "spread in a class"
    return _table(columns, [*rows, *ours], ".2f")


def _table_4(results: Mapping[str, Any]) -> pl.DataFrame:
    rows: list[Sequence[Any]] = []
    for method, quoted in _QUOTED.items():
        free, accuracy = results[method]["unconditional"], results[method]["conditional"]["class_accuracy_mean"]
        counts = (", ".join(f"{free['faults'][name]:,} {name}" for name in names) for names in _CLAIMED_FAULTS.values())
        rows.append((f"{METHODS[method]}, paper's", None, *quoted.claims))
        rows.append((f"{METHODS[method]}, ours", f"{free['samples']:,}", *counts, f"{accuracy:.1%} in class"))
    return _table(("method", "samples", *(f"no {kind}" for kind in _CLAIMED_FAULTS), "performance control"), rows)


def _table_5(results: Mapping[str, Any]) -> pl.DataFrame:
    spread = "fidelity", "diversity", "distance_to_held_out", "near_copies", "coverage"
    rows: list[Sequence[Any]] = []
    for method, quoted in _QUOTED.items():
        rows.append((f"{METHODS[method]}, paper's", quoted.fidelity, quoted.diversity, None, None, None))
        rows.append((f"{METHODS[method]}, ours", *(results[method]["unconditional"][key] for key in spread)))
    data = results["paper"]["unconditional"]
    rows.append(("Held-out shapes", data["held_out_fidelity"], data["dataset_diversity"], None, None, None))
    return _table(("method", *spread), rows, ".3g")


def _table_6(results: Mapping[str, Any]) -> pl.DataFrame:
    rows: list[Sequence[Any]] = []
    for method, label in METHODS.items():
        if method in _TABLE_6:
            rows.append((f"{label}, paper's", *_TABLE_6[method], None, None))
        found = results[method]["conditional"]
        halves = found["lift_accuracy"], found["drag_accuracy"]
        rows.append((f"{label}, ours", *found["class_accuracy"][methods.DIAGONAL], *halves))
    columns = "method", *(f"#{number}" for number in range(STEPS)), "lift alone, all classes", "drag alone, all classes"
    return _table(columns, rows, ".2%")


def _table_7(results: Mapping[str, Any]) -> pl.DataFrame:
    papers = (
        ("generated, paper's", "0.002", "99.80%", 21, "38,620"),
        ("random, paper's", "0.002", "47.04%", 47, "91,270"),
    )
    ours = (
        (start["start"], start["cd_tolerance"], _percent(start["success"]), start["iterations"], start["milliseconds"])
        for start in results["paper"]["conditional"]["starts"]
    )
    return _table(("start", "CD tolerance", "success", "iterations", "milliseconds"), [*papers, *ours], ".2f")


def _trials(results: Mapping[str, Any], method: str) -> pl.DataFrame:
    trials = results[method]["tuning"]
    return _table(list(trials[0]), [list(trial.values()) for trial in trials], ".3g")


def _tables(results: Mapping[str, Any]) -> dict[str, pl.DataFrame]:
    classes, ablations = results["paper"]["conditional"], results["ablations"]
    return {
        "The four methods": four_methods(results),
        "Table 1. Ablations, each trained for the same steps": _distances("autoencoder", ablations, _TABLE_1),
        "Table 2. Class accuracy": _table_2(results),
        "Table 3. Reconstruction on each split": _distances("shapes", results["paper"]["reconstruction"], _TABLE_3),
        "Table 4. The paper's claims, and our counts of unconditional samples with each fault": _table_4(results),
        "Table 5. Fidelity and diversity": _table_5(results),
        "Table 6. Accuracy in five classes; ours are the grid's diagonal": _table_6(results),
        "Table 7. Optimisation from each kind of start": _table_7(results),
        "Accuracy in each class": class_table([f"{share:.1%}" for share in classes["class_accuracy"]]),
        "Training shapes in each class": class_table(classes["training_shapes"]),
        "Coordinate diffusion's trials": _trials(results, "baseline"),
        "BézierGAN's trials; the fault is the distance to and from validation shapes": _trials(results, "beziergan"),
        "CEBGAN's trials; the fault is the share of samples that miss their class": _trials(results, "cebgan"),
    }


def render_reproduction(
    results: Mapping[str, Any], exhibits: Mapping[str, methods.Exhibit], own_pictures: Mapping[str, Figure]
) -> str:
    """`exhibits` has every method, and `own_pictures` are those of the paper's model."""
    labelled = {METHODS[method]: exhibit for method, exhibit in exhibits.items()}
    pictures = {
        "Fig. 12. Shapes": methods.shapes({METHODS[method]: exhibits[method] for method in _QUOTED}),
        "Fig. 13. Lift and drag in five classes": methods.distributions(labelled),
        "Fig. 14. Samples of five classes": methods.performance(labelled),
        **{f"AirfoilGen: {name}": figure for name, figure in own_pictures.items()},
    }
    encoded = {name: base64.b64encode(plots.image(figure)).decode() for name, figure in pictures.items()}
    return render(
        "reproduction.html", title="AirfoilGen, reproduced", results=results, tables=_tables(results), pictures=encoded
    )
