"""Removing the shards that nothing needs."""

import json

from airfoilgen.models.bundle import DESCRIPTION
from airfoilgen.storage.dataset import Dataset
from airfoilgen.storage.registry import MODEL_NAMES, Registry
from airfoilgen.storage.workspace import Workspace


def prune(workspace: Workspace, dataset: Dataset, dry_run: bool) -> tuple[int, int]:
    """Keep the dataset's shards, those of every registered version, and those of unfinished training.

    Returns how many other files there were, and their size in bytes.
    """
    with workspace.lock("dataset build"):
        # Checkpoints are read first: a run that ends meanwhile has registered its model before it removes them.
        cards = [json.loads(path.read_bytes())["card"] for path in workspace.checkpoints.glob(f"*/start/{DESCRIPTION}")]
        registry = Registry(workspace)
        cards += [
            registry.pull(f"models:/{name}/{v.version}").card for name in MODEL_NAMES for v in registry.versions(name)
        ]
        used = [stem for card in cards for stem in card["dataset"]["shards"]]
        files = dataset.store.unused([*used, *(shard.stem for shard in dataset.shards)])
        if not dry_run:
            dataset.store.remove(files)
    return len(files), sum(info.size for info in files)
