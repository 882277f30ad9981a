"""`airfoilgen evaluate` and `airfoilgen models`."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer
lazy import polars as pl

import airfoilgen
from airfoilgen.base.errors import InputError
from airfoilgen.cli import options
from airfoilgen.cli.invocation import EvaluatorInvocation, Invocation, with_settings
from airfoilgen.cli.output import show_table
from airfoilgen.cli.summaries import show_scores
lazy from airfoilgen.aero.calibrated import DESCRIPTION, DIFFERENCES
lazy from airfoilgen.evaluation.evaluate import evaluate_on_split
lazy from airfoilgen.files.folder import check_free
lazy from airfoilgen.models import bundle
lazy from airfoilgen.spec.grid import class_table
lazy from airfoilgen.storage.registry import EVALUATOR_NAME, MODEL_NAMES, Registry
lazy from airfoilgen.storage.workspace import Workspace

app = typer.Typer(help="List, promote and export the registered models.")

# The JSON has every tag, such as the reason for a verdict.
_LISTED = (
    *("name", "version", "aliases", "made", "preset", "origin", "parent", "verdict"),
    *("dataset", "class_accuracy_mean", "valid", "cd_median"),
)


_Name = Annotated[
    str | None,
    typer.Option("--name", metavar="NAME", help="Such as airfoilgen-evaluator. Default: the recipe's generator."),
]


@with_settings
def evaluate(invocation: EvaluatorInvocation, model: options.Source = None, as_json: options.Json = False) -> None:
    """Score a model's raw samples on the test split. If these settings' dataset is built, spread and fit too."""
    training, evaluator = invocation.settings.train, invocation.settings.evaluator
    generator = airfoilgen.load(
        model, workspace=invocation.folder, device=training.device, evaluator=evaluator
    ).generator
    data = invocation.dataset.training_data() if invocation.dataset.is_built() else None
    scores, _ = evaluate_on_split(generator, training.samples_per_class, "test", data)
    if as_json:
        print(json.dumps(scores, indent=2))
    else:
        show_scores(scores)
        print("\nAccuracy in each class")
        show_table(class_table(scores["class_accuracy"]))


def _registry(workspace: Path | None) -> Registry:
    return Registry.existing(Workspace.at(workspace))


def _registered_name(name: str | None, recipe: str | None) -> str:
    if name and name not in MODEL_NAMES:
        raise InputError(f"--name is {name!r}; choose {', '.join(MODEL_NAMES)}")
    return name or Invocation(recipe=recipe).settings.model_name


@app.command("list")
def list_models(workspace: options.Workspace = None, as_json: options.Json = False) -> None:
    """Every version, with its aliases and the scores it had when it was trained."""
    registry, rows = _registry(workspace), []
    for name in MODEL_NAMES:
        aliases = registry.aliases(name)
        for version in registry.versions(name):
            number, made = int(version.version), datetime.fromtimestamp(version.creation_timestamp / 1000, UTC)
            held = " ".join(alias for alias in aliases if aliases[alias] == number)
            rows.append(
                {"name": name, "version": number, "aliases": held, "made": f"{made:%Y-%m-%d %H:%M}", **version.tags}
            )
    if as_json:
        print(json.dumps(rows, indent=2))
    elif rows:
        show_table(pl.DataFrame(rows, infer_schema_length=None), _LISTED)
    else:
        print("No model is registered. Next: airfoilgen run")


@app.command()
def promote(
    version: Annotated[int, typer.Argument(help="The version that becomes the champion.")],
    name: _Name = None,
    recipe: options.Recipe = None,
    workspace: options.Workspace = None,
) -> None:
    """Make a version the champion without a comparison, such as to roll back."""
    name, registry = _registered_name(name, recipe), _registry(workspace)
    with registry.workspace.lock("promotion"):
        before = registry.aliases(name).get("champion")
        registry.promote(name, version)
    print(f"{name} version {version} is the champion" + (f"; it was version {before}." if before else "."))


@app.command()
def export(
    out: options.Out,
    model: Annotated[str, typer.Argument(help="A version, an alias, or models:/NAME@ALIAS.")] = "champion",
    name: _Name = None,
    recipe: options.Recipe = None,
    workspace: options.Workspace = None,
    compact: Annotated[bool, typer.Option("--compact", help="Round a model's largest weights to 16 bits.")] = False,
    force: options.Force = False,
) -> None:
    """Write a model or an evaluator to a folder, for use away from the registry."""
    if not model.startswith("models:"):
        model = f"models:/{_registered_name(name, recipe)}{'/' if model.isdigit() else '@'}{model}"
    registry = _registry(workspace)
    if registry.resolve(model).name == EVALUATOR_NAME:
        # A model's folder holds its own evaluator under the same names.
        if (out / bundle.DESCRIPTION).exists():
            raise InputError(f"{out} holds a model; write the evaluator to a folder of its own")
        check_free(out, (DESCRIPTION, DIFFERENCES), force)
        registry.pull_calibrated(model).save(out)
        print(f"Wrote {model} to {out}. Use it with --evaluator {out}")
    else:
        airfoilgen.load(model, workspace=workspace).save(out, overwrite=force, compact=compact)
        print(f"Wrote {model} to {out}. Use it with --model {out}")
