"""`airfoilgen dataset`."""

import json
from typing import Annotated

import typer

from airfoilgen.cli import options
from airfoilgen.cli.invocation import Invocation, with_settings
from airfoilgen.cli.summaries import show_dataset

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
    invocation: Invocation, dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False
) -> None:
    """Remove shards that neither these settings nor any registered model use."""
    from airfoilgen.storage.pruning import prune as prune_store

    count, size = prune_store(invocation.workspace, invocation.dataset, dry_run)
    print(f"{'Would remove' if dry_run else 'Removed'} {count:,} files, {size / 1e6:,.1f} MB.")
