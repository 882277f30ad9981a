"""Checks that are too slow for the tests, or need root or a package index."""

import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from airfoilgen.flows.servers import servers
from airfoilgen.storage.dataset import Dataset
from airfoilgen.storage.registry import Registry
from airfoilgen.storage.workspace import Workspace

from harness import ROOT, main, run, show
from services import COMMAND, free_ports, running, wait_for

OVERRIDES = ["dataset.shards=24", "dataset.base_per_shard=256", "dataset.augmented_per_shard=2000"]
BUILD = [
    *COMMAND,
    "dataset",
    "build",
    "--preset",
    "smoke",
    *(f"--set={override}" for override in OVERRIDES),
    "--workspace",
]


def rows(workspace):
    dataset = Dataset.open(workspace, preset="smoke", overrides=OVERRIDES)
    return pl.concat([dataset.read(stage, rejected=True) for stage in dataset.stage_names], how="diagonal")


def finished(workspace):
    return {path: path.with_suffix(".parquet").stat().st_mtime_ns for path in workspace.glob("data/*/*.json")}


@contextmanager
def scratch():
    """A folder, and a Prefect server that the commands share."""
    before = dict(os.environ)
    with tempfile.TemporaryDirectory() as folder, servers(Workspace.at(Path(folder, "servers")), *free_ports(2)):
        yield Path(folder)
    os.environ.clear()
    os.environ.update(before)


def kills(options):
    with scratch() as folder:
        run(*BUILD, folder / "clean")
        workspace, seen, chance, progress = folder / "killed", {}, random.Random(0), []
        for _ in range(20):
            with running([*BUILD, workspace], folder / "log") as build:
                # Most kills are timed from the first write, or they would all land in the imports.
                if chance.random() < 0.8:
                    wait_for(lambda: len(finished(workspace)) > len(seen) or build.poll() is not None, pause=0.002)
                    time.sleep(chance.uniform(0, 0.15))
                else:
                    time.sleep(chance.uniform(0, 4))
                assert build.poll() is None, "the build ended before it was killed"
            assert seen.items() <= finished(workspace).items(), "a finished shard was redone or lost"
            seen.update(finished(workspace))
            progress.append(len(seen))
        run(*BUILD, workspace)
        show(
            "20 kills",
            finished_at_each=progress,
            kept=seen.items() < finished(workspace).items(),
            same_rows=rows(workspace).equals(rows(folder / "clean")),
        )


def full_disk(options):
    """Needs root, to mount a small file system."""
    with scratch() as folder:
        run(*BUILD, folder / "clean")
        (disk := folder / "small").mkdir()
        run("mount", "-t", "tmpfs", "-o", "size=14m", "tmpfs", disk)
        try:
            failed, kept = subprocess.run([*BUILD, disk], capture_output=True, text=True), finished(disk)
            run("mount", "-o", "remount,size=500m", disk)
            run(*BUILD, disk)
            show(
                "full disk",
                status=failed.returncode,
                said=failed.stderr.splitlines()[-1],
                finished=len(kept),
                kept=kept.items() < finished(disk).items(),
                same_rows=rows(disk).equals(rows(folder / "clean")),
            )
        finally:
            run("umount", disk)


def pools(options):
    """Deploy prefect.yaml, start a worker for each pool, and follow one run from `cpu` to `gpu`."""
    prefect = [sys.executable, "-m", "prefect", "--no-prompt"]
    with scratch() as folder:
        os.environ["AIRFOILGEN_WORKSPACE"] = str(folder / "w")
        for pool in ("cpu", "gpu"):
            run(*prefect, "work-pool", "create", pool, "--type", "process")
        run(*prefect, "deploy", "--all", cwd=ROOT)
        run(*prefect, "deployment", "run", "airfoilgen-pipeline/cpu", "--param", "preset=smoke")
        for pool in ("cpu", "gpu"):
            run(*prefect, "worker", "start", "--pool", pool, "--run-once", cwd=folder)
            built, aliases = Dataset.open(preset="smoke").is_built(), Registry(Workspace.at()).aliases("airfoilgen")
            show(f"after the {pool} worker", dataset_built=built, registry=aliases)


def bare_environment(options):
    """Load the champion where only its stated requirements are installed."""
    registry = Registry.existing(Workspace.at(options.workspace))
    import mlflow

    with registry.as_default():
        requirements = mlflow.pyfunc.get_model_dependencies("models:/airfoilgen@champion")
    code = """
import importlib.util, mlflow, pandas
assert not any(map(importlib.util.find_spec, ["airfoilgen", "prefect"]))
print(mlflow.pyfunc.load_model("models:/airfoilgen@champion").predict(pandas.DataFrame({"cl": [0.6]}))["cl"][0])
"""
    with tempfile.TemporaryDirectory() as folder:
        run(sys.executable, "-m", "venv", folder)
        run(f"{folder}/bin/pip", "install", "--no-compile", "-r", requirements)
        show(
            "bare environment",
            cl=run(
                f"{folder}/bin/python", "-c", code, cwd=folder, env=os.environ | {"MLFLOW_TRACKING_URI": registry.uri}
            ).split()[-1],
        )


if __name__ == "__main__":
    main(__doc__, kills, full_disk, pools, bare_environment)
