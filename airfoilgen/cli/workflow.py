"""The commands that run flows."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

import airfoilgen
from airfoilgen.base.errors import InputError
from airfoilgen.cli import options
from airfoilgen.cli.designing import SHOWN
from airfoilgen.cli.invocation import EvaluatorInvocation, Invocation, with_settings
from airfoilgen.cli.output import show_table
from airfoilgen.cli.summaries import show_dataset, show_scores, show_training
lazy from airfoilgen.files.folder import write_files
lazy from airfoilgen.flows.refresh import refresh_flow
lazy from airfoilgen.flows.reproduce import reproduce_flow
lazy from airfoilgen.flows.training import Trained, training_flow
lazy from airfoilgen.report import plots
lazy from airfoilgen.report.reproduction import four_methods
lazy from airfoilgen.spec.requests import REQUESTED

app = typer.Typer()


def _train(invocation: EvaluatorInvocation, start_from: str | None) -> Trained:
    if start_from:
        # A wrong name is refused now, not after the server has started.
        airfoilgen.load(start_from, workspace=invocation.folder, device="cpu")
    with invocation.prefect():
        outcome = training_flow(**invocation.parameters, start_from=start_from)
    show_dataset(outcome["dataset"], classes=False)
    show_training(outcome)
    return outcome


@app.command()
@with_settings
def run(invocation: EvaluatorInvocation) -> None:
    """Build the dataset, train, register the model, pull it back and generate airfoils with it."""
    outcome = _train(invocation, None)
    source = f"models:/{outcome['name']}/{outcome['version']}"
    request = {"cl": "0.5:0.75", "cd": "0.0054:0.0068"}
    designs = airfoilgen.load(source, workspace=invocation.workspace.root).generate(*request.values(), n=12)
    files: dict[str, Any] = designs.files()
    if len(designs):
        captions = plots.performance_captions(designs.table.select(REQUESTED).to_numpy())
        title = "Asked for CL 0.5 to 0.75 and CD 0.0054 to 0.0068, at Re 2e6 and alpha 0"
        files["designs.png"] = plots.image(plots.gallery(designs.ordinates, captions, title))
    out = invocation.workspace.root / "airfoils" / f"{outcome['name']}-{outcome['version']}"
    write_files(out, files, False)
    print(f"\nFrom {source}:")
    show_table(designs.table, SHOWN, most=4)
    print(f"\nWrote {len(designs)} airfoils{' and designs.png' if len(designs) else ''} to {_near(out)}")
    if not outcome["objections"]:
        source = f"models:/{outcome['name']}@champion"
    wanted = " ".join(f"--{name} {value}" for name, value in request.items())
    print(f"Next: airfoilgen generate {wanted} --model {source}{invocation.workspace_flag} --out out/mine")


def _near(path: Path) -> str:
    return shlex.quote(str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path))


@app.command()
@with_settings
def train(
    invocation: EvaluatorInvocation,
    start_from: Annotated[
        str | None, typer.Option("--from", metavar="M", help="Fine-tune this model: packaged, a folder or models:/...")
    ] = None,
) -> None:
    """Complete the dataset, train on it and register the model."""
    outcome = _train(invocation, start_from)
    if start_from:
        invocation.preset = outcome["preset"]
    print(f"Next: airfoilgen evaluate --model models:/{outcome['name']}/{outcome['version']}{invocation.flags}")


@app.command()
@with_settings
def refresh(invocation: EvaluatorInvocation) -> None:
    """Do once what `serve` schedules: fine-tune the champion on new files and on its weakest classes."""
    with invocation.prefect():
        outcome = refresh_flow(**invocation.parameters)
    if outcome is None:
        print("Nothing new to learn from; no model was registered.")
    else:
        show_dataset(outcome["dataset"], classes=False)
        show_training(outcome)


@app.command()
@with_settings
def reproduce(
    invocation: Invocation,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: reproduction in the workspace.")] = None,
    force: options.Force = False,
) -> None:
    """Rerun the paper's experiments as MLflow runs, and write one report."""
    if invocation.recipe not in (None, "paper"):
        raise InputError("reproduce runs the paper recipe only")
    invocation.recipe, out = "paper", out or invocation.workspace.root / "reproduction"
    with invocation.prefect():
        parameters = {name: value for name, value in invocation.parameters.items() if name != "recipe"}
        results = reproduce_flow(out.resolve(), **parameters, force=force)
    show_scores({"split": "test", **results["paper"]["conditional"], **results["paper"]["reconstruction"]["test"]})
    print()
    show_table(four_methods(results))
    print(f"\nWrote report.html and results.json to {_near(out)}")
