"""`airfoilgen dataset`."""

import json
import sys
from typing import Annotated

import typer

from airfoilgen.cli import options
from airfoilgen.cli.invocation import Invocation, with_settings
from airfoilgen.cli.summaries import show_dataset, show_simulated
lazy from airfoilgen.aero.xfoil.process import require_xfoil
lazy from airfoilgen.flows.dataset import dataset_flow, rerun_flow
lazy from airfoilgen.storage import pruning
lazy from airfoilgen.storage.calibration import Round
lazy from airfoilgen.storage.shard_set import ShardSet
lazy from airfoilgen.storage.shards import StoredFile
lazy from airfoilgen.storage.simulate_stage import SIMULATE

app = typer.Typer(help="Build, inspect and repair the Parquet shards.")


def _latest_round(invocation: Invocation) -> Round | None:
    """That of these settings' calibration, if the store has simulated shards at all."""
    return invocation.calibration.latest_round() if invocation.dataset.store.has_stage(SIMULATE.name) else None


@app.command()
@with_settings
def build(invocation: Invocation) -> None:
    """Build the shards that are missing, stale or damaged."""
    with invocation.prefect():
        show_dataset(dataset_flow(**invocation.parameters))
    print(f"\nNext: airfoilgen train{invocation.flags}")


@app.command()
@with_settings
def status(invocation: Invocation, as_json: options.Json = False) -> None:
    """Check every shard against its checksum, and count the shapes."""
    found = invocation.dataset.status()
    if latest := _latest_round(invocation):
        found["calibration"] = latest.simulated_status()
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        show_dataset(found)
        if latest:
            show_simulated(found["calibration"])
        print(f"\nNext: airfoilgen {'dataset build' if found['to_build'] else 'train'}{invocation.flags}")


@app.command()
@with_settings
def rerun(
    invocation: Invocation,
    stage: Annotated[str, typer.Argument(help="sample, extract, augment, label or simulate.")],
    shard: Annotated[int | None, typer.Option(metavar="N", help="Only this shard.")] = None,
) -> None:
    """Redo one stage, and whatever its new rows make stale."""
    if stage == SIMULATE.name:
        require_xfoil()
        invocation.calibration.latest_round().select(stage, shard)
    else:
        invocation.dataset.select(stage, shard)
    with invocation.prefect():
        found = rerun_flow(stage, shard, **invocation.parameters)
    if stage == SIMULATE.name:
        show_simulated(found)
    else:
        show_dataset(found, classes=False)
    print(f"\nBuilt: {', '.join(found['built'])}")
    if stage == SIMULATE.name and found["rounds_trained"] < found["rounds"]:
        print(f"Next: airfoilgen calibrate{invocation.flags}")


@app.command()
@with_settings
def prune(
    invocation: Invocation,
    yes: Annotated[bool, typer.Option("--yes", help="Remove what is listed without asking.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list.")] = False,
) -> None:
    """List the shards that these settings, registered models and runs under way do not use, and ask to remove them."""
    latest = _latest_round(invocation)
    shards = [*invocation.dataset.shards, *(latest.shards if latest else ())]
    planned = ShardSet(invocation.workspace, invocation.settings, shards)
    listed = pruning.unneeded_files(planned)
    for file in listed:
        print(file.path)
    if dry_run:
        print(f"Would remove {_amount(listed)}.")
    elif yes or (listed and sys.stdin.isatty() and typer.confirm(f"Remove these {_amount(listed)}?")):
        print(f"Removed {_amount(pruning.prune(planned, listed))}.")
    elif listed:
        print(f"Removed nothing. To remove these {_amount(listed)}: airfoilgen dataset prune --yes{invocation.flags}")
    else:
        print("Nothing to remove.")


def _amount(files: list[StoredFile]) -> str:
    return f"{len(files):,} files, {sum(file.size for file in files) / 1e6:,.1f} MB"
