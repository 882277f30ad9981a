import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import torch

import airfoilgen
from airfoilgen.geometry.naca import from_designation
from airfoilgen.geometry.outline import place
from airfoilgen.storage.dataset import Dataset
from airfoilgen.storage.dataset_stages import AUGMENT, EXTRACT, LABEL, SAMPLE

import referee

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "tests" / "files" / "samples"
STAGES = {stage.name: stage for stage in (SAMPLE, EXTRACT, AUGMENT, LABEL)}
SMOKE = ("--preset", "smoke")
UNCHANGED_PACKAGED = ("--from=packaged", "--set=train.denoiser.steps=0", "--set=train.tuning.steps=0")
BARELY_TRAINED = ("--set=train.denoiser.steps=1", "--set=train.tuning.steps=0", "--set=train.autoencoder.steps=1")


def naca(*designations):
    return torch.from_numpy(place([from_designation(digits) for digits in designations]).ordinates).float()


def read_dat(path):
    return np.loadtxt(path, skiprows=1, encoding="utf-8")


def on_target(points, wanted, alpha=0.0, re=2e6):
    """The referee's verdict, on the figures that `analyze` gives these points by the default evaluator."""
    figures = airfoilgen.analyze(points, alpha=alpha, re=re).select("cl", "cd", "cm").row(0, named=True)
    return referee.on_target(points, wanted, alpha, re, **figures)


def python(code, cwd, **environment):
    """The output of code run in a new process."""
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=cwd, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def smoke_dataset(workspace, *overrides):
    return Dataset.open(workspace, preset="smoke", overrides=overrides)


def all_rows(dataset):
    return pl.concat([dataset.read(stage, rejected=True) for stage in STAGES], how="diagonal")


def shard_times(workspace):
    return {path: path.stat().st_mtime_ns for path in workspace.glob("data/*/*.parquet")}


def versions(cli, workspace):
    return {row["version"]: row for row in json.loads(cli("models", "list", "--json", "--workspace", workspace)[1])}


def listed(cli, workspace):
    return {version: row["aliases"] for version, row in versions(cli, workspace).items()}
