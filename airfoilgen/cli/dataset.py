"""`airfoilgen dataset`."""

import json
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from airfoilgen.cli import options
from airfoilgen.cli.invocation import Invocation, with_settings
from airfoilgen.cli.summaries import show_dataset

if TYPE_CHECKING:
    from airfoilgen.storage.shards import StoredFile

app = typer.Typer(help="Build, inspect and repair the Parquet shards.")


@app.command()
@with_settings
def build(invocation: Invocation) -> None:
    """Build the shards that are missing, stale or damaged."""
    with invocation.prefect():
        from airfoilgen.flows.dataset import dataset_flow

        show_dataset(dataset_flow(**invocation.parameters))
    print(f"\nNext: airfoilgen train{invocation.flags}")


@app.command()
@with_settings
def status(invocation: Invocation, as_json: options.Json = False) -> None:
    """Check every shard against its checksum, and count the shapes."""
    found = invocation.dataset.status()
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        show_dataset(found)
        print(f"\nNext: airfoilgen {'dataset build' if found['to_build'] else 'train'}{invocation.flags}")


@app.command()
@with_settings
def rerun(
    invocation: Invocation,
    stage: Annotated[str, typer.Argument(help="sample, extract, augment or label.")],
    shard: Annotated[int | None, typer.Option(metavar="N", help="Only this shard.")] = None,
) -> None:
    """Redo one stage, and whatever its new rows make stale."""
    invocation.dataset.select(stage, shard)
    with invocation.prefect():
        from airfoilgen.flows.dataset import rerun_flow

        found = rerun_flow(stage, shard, **invocation.parameters)
    show_dataset(found, classes=False)
    print(f"\nBuilt: {', '.join(found['built'])}")


@app.command()
@with_settings
def prune(
    invocation: Invocation,
    yes: Annotated[bool, typer.Option("--yes", help="Remove what is listed without asking.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list.")] = False,
) -> None:
    """List the shards that these settings, registered models and runs under way do not use, and ask to remove them."""
    from airfoilgen.storage import pruning

    listed = pruning.unneeded_files(invocation.dataset)
    for file in listed:
        print(file.path)
    if dry_run:
        print(f"Would remove {_amount(listed)}.")
    elif yes or (listed and sys.stdin.isatty() and typer.confirm(f"Remove these {_amount(listed)}?")):
        print(f"Removed {_amount(pruning.prune(invocation.dataset, listed))}.")
    elif listed:
        print(f"Removed nothing. To remove these {_amount(listed)}: airfoilgen dataset prune --yes{invocation.flags}")
    else:
        print("Nothing to remove.")


def _amount(files: "list[StoredFile]") -> str:
    return f"{len(files):,} files, {sum(file.size for file in files) / 1e6:,.1f} MB"
