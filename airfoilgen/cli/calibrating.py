"""`airfoilgen calibrate`."""

from collections.abc import Mapping

import typer
lazy import polars as pl

from airfoilgen.cli.invocation import Invocation, with_settings
from airfoilgen.cli.output import show_table
from airfoilgen.cli.summaries import show_simulated, show_verdict
lazy from airfoilgen.aero.xfoil.process import require_xfoil
lazy from airfoilgen.calibration.errors import Errors
lazy from airfoilgen.flows.calibration import calibration_flow

app = typer.Typer()


def _show_errors(errors: Mapping[str, Errors]) -> None:
    rows = []
    for group, own in errors["calibrated"].items():
        drags = {name: f"{each[group]['cd_median']:.2%} / {each[group]['cd_p90']:.1%}" for name, each in errors.items()}
        rows.append({"group": group, "points": own["points"], **drags})
    print("\nDrag error against XFoil on the validation split, median / 90th percentile")
    show_table(pl.DataFrame(rows))


@app.command()
@with_settings
def calibrate(invocation: Invocation) -> None:
    """Simulate sections in XFoil, fine-tune an evaluator on them in rounds, and register it."""
    # What is missing is named now, not after the server has started.
    require_xfoil()
    invocation.calibration.first_round()
    with invocation.prefect():
        outcome = calibration_flow(**invocation.parameters)
    show_simulated(outcome["simulated"])
    _show_errors(outcome["errors"])
    if outcome["is_new"]:
        show_verdict(outcome["name"], outcome["version"], outcome["objections"])
    else:
        verdict = f"was not promoted: {'; '.join(outcome['objections'])}" if outcome["objections"] else "was promoted"
        print(f"\nNothing new: these settings gave {outcome['name']} version {outcome['version']}, which {verdict}.")
    if not outcome["objections"]:
        source = f"models:/{outcome['name']}/{outcome['version']}"
        print(f"Next: airfoilgen analyze naca2412 --evaluator {source}{invocation.workspace_flag}")
