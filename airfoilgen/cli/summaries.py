"""What the workflow commands print about datasets and models."""

from collections.abc import Mapping
from typing import Any

lazy import polars as pl

from airfoilgen.cli.output import show_table
lazy from airfoilgen.flows.training import Trained
lazy from airfoilgen.spec.grid import class_table
lazy from airfoilgen.storage.summary import stage_table

_MOST_LISTED = 20
# Each score's label and format.
_SCORES = {
    "class_accuracy_mean": ("Class accuracy, mean", ".2%"),
    "class_accuracy_worst": ("Class accuracy, worst", ".2%"),
    "valid": ("Valid and not wavy", ".2%"),
    "exact_cl_error": ("Exact targets, median CL error", ".4f"),
    "exact_cd_error": ("Exact targets, median CD error", ".2%"),
    "spread_mean": ("Spread in a class, against the data's", ".2f"),
    "chamfer": ("Reconstruction, Chamfer", ".1e"),
    "hausdorff": ("Reconstruction, Hausdorff", ".1e"),
}


def _show_faults(status: dict[str, Any]) -> None:
    if damaged := [entry for entry in status["to_build"] if entry["state"] == "damaged"]:
        print()
        show_table(pl.DataFrame(damaged), most=_MOST_LISTED)
    if status["unused_files"]:
        print("\nFiles of the library that are not used (`dataset status --json` lists all)")
        show_table(pl.DataFrame(status["unused_files"]), most=_MOST_LISTED)


def show_simulated(status: dict[str, Any]) -> None:
    print(f"\nCalibration: {status['rounds_trained']} of {status['rounds']} rounds are trained")
    show_table(stage_table(status))
    _show_faults(status)


def show_dataset(status: dict[str, Any], classes: bool = True) -> None:

    built = f": built {len(status['built'])} shards" if "built" in status else ""
    print(f"\nDataset {status['digest']}{built}")
    show_table(stage_table(status))
    if classes and any(status["classes"]):
        print("\nShapes in each class")
        show_table(class_table(status["classes"]))
    _show_faults(status)


def show_scores(scores: Mapping[str, Any]) -> None:
    print(f"\nRaw samples, {scores['samples_per_class']:,} in each class, and the {scores['split']} split")
    print("Lift and drag are graded by the model's evaluator, which it was trained through, and not by XFoil.")
    for name, (label, style) in _SCORES.items():
        if name in scores:
            real = scores.get("real", {}).get(name)
            of_real = f"; of real sections, {real:{style}}" if real else ""
            print(f"  {label:<39}{scores[name]:>8{style}}{of_real}")


def show_training(outcome: Trained) -> None:
    show_scores(outcome["scores"])
    show_verdict(outcome["name"], outcome["version"], outcome["objections"])


def show_verdict(name: str, version: int, objections: list[str]) -> None:
    registered = f"Registered {name} version {version}"
    if objections:
        print(f"\n{registered}, which stays the challenger: {'; '.join(objections)}.")
    else:
        print(f"\n{registered}, which is the champion.")
