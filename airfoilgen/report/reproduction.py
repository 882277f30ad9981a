"""The report that sets our figures beside the paper's."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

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
_MODELS = {"paper": "AirfoilGen, ours", "baseline": "Raw coordinates, ours"}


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
    return _table(
        columns, [(name, *papers[name], *(found[key] for key in _DISTANCES)) for name, found in ours.items()], ".2e"
    )


def _generation(results: Mapping[str, Any]) -> dict[str, pl.DataFrame]:
    classes, free = (
        {label: results[name][part] for name, label in _MODELS.items()} for part in ("conditional", "unconditional")
    )
    accuracy = "samples_per_class", "class_accuracy_mean", "class_accuracy_worst", "valid", "in_class_valid_or_not"
    spread = "fidelity", "diversity", "distance_to_held_out", "near_copies", "coverage"
    data, faults = results["paper"]["unconditional"], list(results["paper"]["unconditional"]["faults"])
    return {
        "Table 2. Class accuracy with and without the autoencoder": _table(
            ("model", "samples per class", "mean", "worst", "valid", "in class, valid or not"),
            [
                ("AirfoilGen, paper's", 1024, 0.9841, 0.9307, None, None),
                ("Without the autoencoder, paper's", 1024, 0.1351, 0.0, None, None),
                *((label, *(found[key] for key in accuracy)) for label, found in classes.items()),
            ],
            ".2%",
        ),
        "Table 4. Unconditional samples with each fault": _table(
            ("model", "samples", *faults),
            [(label, found["samples"], *found["faults"].values()) for label, found in free.items()],
        ),
        "Table 5. Fidelity and diversity": _table(
            ("model", *spread),
            [
                ("AirfoilGen, paper's", 5.85e-4, 7.83e-2, None, None, None),
                ("BezierGAN, paper's", 1.82e-2, 7.24e-2, None, None, None),
                ("AirfoilDiffusion, paper's", 9.28e-3, 4.02e-2, None, None, None),
                *((label, *(found[key] for key in spread)) for label, found in free.items()),
                (
                    "Held-out shapes",
                    data["held_out_fidelity"],
                    data["dataset_diversity"],
                    None,
                    data["held_out_near_copies"],
                    None,
                ),
            ],
            ".3g",
        ),
        "Table 6. Accuracy in five classes; ours are the grid's diagonal": _table(
            ("model", *(f"#{number}" for number in range(STEPS))),
            [
                ("AirfoilGen, paper's", 1.0, 0.998, 0.9951, 0.9873, 0.9336),
                ("AirfoilDiffusion on CL, paper's", 1.0, 0.3535, 0.0, 0.0, 0.0),
                ("AirfoilDiffusion on CD, paper's", 0.999, 0.0, 0.0, 0.0, 0.0),
                *((label, *found["class_accuracy"][:: STEPS + 1]) for label, found in classes.items()),
            ],
            ".2%",
        ),
    }


def _tables(results: Mapping[str, Any]) -> dict[str, pl.DataFrame]:
    classes, trials = results["paper"]["conditional"], results["baseline"]["tuning"]
    starts = [
        (s["start"], s["cd_tolerance"], f"{s['success']:.2%}", s["iterations"], s["milliseconds"])
        for s in classes["starts"]
    ]
    numbered = {
        "Table 1. Ablations, each trained for the same steps": _distances(
            "autoencoder", results["ablations"], _TABLE_1
        ),
        "Table 3. Reconstruction on each split": _distances("split", results["paper"]["reconstruction"], _TABLE_3),
        "Table 7. Optimisation from each kind of start": _table(
            ("start", "CD tolerance", "success", "iterations", "milliseconds"),
            [
                ("generated, paper's", "0.002", "99.80%", 21, "38,620"),
                ("random, paper's", "0.002", "47.04%", 47, "91,270"),
                *starts,
            ],
            ".2f",
        ),
        **_generation(results),
    }
    return dict(sorted(numbered.items())) | {
        "Accuracy in each class": class_table([f"{share:.1%}" for share in classes["class_accuracy"]]),
        "Training shapes in each class": class_table(classes["training_shapes"]),
        "The baseline's tuning": _table(list(trials[0]), [list(trial.values()) for trial in trials], ".3g"),
    }


def render_reproduction(results: Mapping[str, Any], pictures: Mapping[str, bytes]) -> str:
    encoded = {name: base64.b64encode(content).decode() for name, content in pictures.items()}
    return render(
        "reproduction.html", title="AirfoilGen, reproduced", results=results, tables=_tables(results), pictures=encoded
    )
