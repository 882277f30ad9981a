"""The dataset build: beside the plain way, and at ten times the size."""

import multiprocessing
import os
import tempfile

import neuralfoil
import numpy as np
from scipy import ndimage

from airfoilgen.geometry.naca import naca4
from airfoilgen.storage.dataset import Dataset

import referee
from harness import main, show, timed, watched
from services import COMMAND

PIXELS = 2048


def transform(points):
    """The distance transform of a raster that is cropped to the section."""
    x, (upper, lower) = (np.arange(PIXELS) + 0.5) / PIXELS, referee.sides(points)
    y = np.arange(points[:, 1].min() - 1 / PIXELS, points[:, 1].max() + 2 / PIXELS, 1 / PIXELS)[:, None]
    return ndimage.distance_transform_edt((y < np.interp(x, *upper.T)) & (y > np.interp(x, *lower.T))).argmax(0)


def label(points):
    return neuralfoil.get_aero_from_coordinates(points, 0, 2e6, model_size="xlarge")["CL"]


def build(*overrides):
    with tempfile.TemporaryDirectory() as workspace:
        seconds, gigabytes = watched(
            *COMMAND, "dataset", "build", "--workspace", workspace, *(f"--set={o}" for o in overrides)
        )
        lineage = Dataset.open(workspace, overrides=overrides).lineage()
    show("dataset build", base=lineage["base_sections"], shapes=lineage["shapes"], seconds=seconds, gigabytes=gigabytes)
    return lineage, seconds, gigabytes


def plain(options):
    lineage, seconds, _ = build()
    sections = naca4(*np.random.default_rng(0).uniform([0, 0.2, 0.06], [0.09, 0.7, 0.3], (2000, 3)).T)
    os.environ["OMP_NUM_THREADS"] = "1"
    with multiprocessing.get_context("spawn").Pool() as pool:
        pool.map(label, sections[:200], 1)
        per_base, per_shape = (
            timed(lambda: pool.map(transform, sections[:100]))[1] / 100,
            timed(lambda: pool.map(label, sections))[1] / 2000,
        )
    del os.environ["OMP_NUM_THREADS"]
    estimate = per_base * lineage["base_sections"] + per_shape * lineage["shapes"]
    show(
        "the plain way, from a sample",
        ms_per_transform=1e3 * per_base,
        ms_per_label=1e3 * per_shape,
        seconds=estimate,
        times_slower=estimate / seconds,
    )


def scale(options):
    (few, *small), (many, *large) = build("dataset.shards=9"), build("dataset.shards=99")
    show(
        "large over small", shapes=many["shapes"] / few["shapes"], time=large[0] / small[0], memory=large[1] / small[1]
    )


if __name__ == "__main__":
    main(__doc__, plain, scale)
