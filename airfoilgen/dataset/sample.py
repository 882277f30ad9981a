"""Stage 1: base sections, from the NACA series or from coordinate files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
import torch

from airfoilgen.base.errors import InputError
from airfoilgen.dataset.library import Listing, snapshot
from airfoilgen.dataset.rows import BATCH, SPLITS, as_column, first_reason, row_ids
from airfoilgen.dataset.splits import split_by_shape, split_named
from airfoilgen.files.library import database_paths
from airfoilgen.files.reader import read_sections
from airfoilgen.files.safe_text import as_utf8
from airfoilgen.geometry.distance import OUTLINE_POINTS, by_arc_length
from airfoilgen.geometry.measures import faults
from airfoilgen.geometry.naca import MEAN_LINES, naca4, naca5
from airfoilgen.geometry.outline import place
from airfoilgen.geometry.stations import STATION_COUNT

MOST_LIBRARY_FILES = 20_000
_FIVE_DIGIT_SHARE = 0.35


def _rows(
    shard: int, names: Sequence[str], family: Sequence[str] | str, ordinates: np.ndarray, split: np.ndarray
) -> pl.DataFrame:
    profiles = torch.from_numpy(ordinates).float()
    return pl.DataFrame({"id": row_ids(shard, len(names)), "name": pl.Series(names, dtype=pl.String)}).with_columns(
        as_column("ordinates", profiles),
        as_column("outline", by_arc_length(profiles, OUTLINE_POINTS)),
        family=pl.lit(family) if isinstance(family, str) else pl.Series(family),
        split=pl.Series(SPLITS).gather(split),
    )


def sample_naca(shard: int, count: int, seed: int) -> pl.DataFrame:
    """Four- and five-digit sections with continuous digits; half have the closed trailing edge."""
    random = np.random.default_rng([seed, shard, 1])
    five = round(count * _FIVE_DIGIT_SHARE)
    four = count - five
    thickness, closed = random.uniform(0.06, 0.30, count), random.random(count) < 0.5
    # Drawing camber from a little below zero makes some sections exactly symmetric.
    camber, position = random.uniform(-0.003, 0.09, four).clip(0), random.uniform(0.2, 0.7, four)
    lift, line = random.uniform(0.05, 0.6, five), random.integers(len(MEAN_LINES), size=five)
    series = (
        naca4(camber, position, thickness[:four], closed[:four]),
        naca5(lift, line, thickness[four:], closed[four:]),
    )
    ordinates = np.concatenate(
        [place(outlines[i : i + BATCH]).ordinates for outlines in series for i in range(0, len(outlines), BATCH)]
    )
    names = [
        f"NACA {100 * m:.2f}-{10 * p:.2f}-{100 * t:.2f}" for m, p, t in zip(camber, position, thickness, strict=False)
    ]
    names += [
        f"NACA {cl / 0.15:.2f}-{MEAN_LINES[k][0][1:]}-{100 * t:.2f}"
        for cl, k, t in zip(lift, line, thickness[four:], strict=True)
    ]
    rows = _rows(shard, names, ["naca4"] * four + ["naca5"] * five, ordinates, split_by_shape(ordinates))
    return rows.with_columns(first_reason(faults(torch.from_numpy(ordinates))))


def _read(paths: Sequence[Path]) -> tuple[np.ndarray, list[str | None]]:
    """The files' profiles, zero where one cannot be read, and why not."""
    sections = read_sections(paths)
    ordinates = np.zeros((len(paths), 2, STATION_COUNT))
    outlines = {i: section.points for i, section in enumerate(sections) if not isinstance(section, InputError)}
    if outlines:
        ordinates[list(outlines)] = place(list(outlines.values())).ordinates
    reasons = [
        str(section).removeprefix(str(path)).lstrip(":, ") if isinstance(section, InputError) else None
        for path, section in zip(paths, sections, strict=True)
    ]
    return ordinates, reasons


def sample_real(shard: int, stride: int) -> pl.DataFrame:
    """Every `stride`-th section of the database that AeroSandbox installs."""
    paths = database_paths()
    ordinates, reasons = _read(paths)
    split = split_named(ordinates, len(paths))[0]
    rows = _rows(shard, [path.stem for path in paths], "real", ordinates, split)
    return rows.with_columns(reason=pl.Series(reasons, dtype=pl.String)).gather_every(stride)


def sample_library(shard: int, folder: Path, listing: Listing) -> pl.DataFrame:
    """The listed sections of a user's folder. One that is also in the database takes the split it has there."""
    if not listing:
        raise InputError(f"{folder} holds no coordinate files")
    if len(listing) > MOST_LIBRARY_FILES:
        raise InputError(f"{folder} holds {len(listing):,} files; the limit is {MOST_LIBRARY_FILES:,}")
    database = database_paths()
    with snapshot(folder, listing) as files:
        ordinates, reasons = _read([*database, *files.values()])
    own = slice(len(database), None)
    split, torn = split_named(ordinates, len(database))
    rows = _rows(shard, [as_utf8(name) for name in files], "library", ordinates[own], split[own])
    straddles = first_reason({"near-duplicate of sections in different splits": torch.from_numpy(torn[own])})
    return rows.with_columns(reason=pl.Series(reasons[own], dtype=pl.String).fill_null(straddles))
