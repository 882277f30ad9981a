"""One round of calibration: which sections its shards simulate, and the evaluator that is trained on them."""

from collections.abc import Sequence

import numpy as np
import polars as pl
import torch

from airfoilgen.aero.calibrated import Calibrated
from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.calibration.sections import Subject, random_split, varied
from airfoilgen.calibration.simulate import simulate_rows
from airfoilgen.config.settings import Simulation, digest
from airfoilgen.dataset.rows import accepted, as_tensor
from airfoilgen.design.solve import optimum
from airfoilgen.geometry.csrep import sweep
from airfoilgen.geometry.stations import STATION_COUNT
from airfoilgen.models.batched import sample_latents
from airfoilgen.models.generator import Generator
from airfoilgen.spec.brief import Brief
from airfoilgen.spec.grid import CLASS_COUNT, OFF_GRID, class_requests
from airfoilgen.spec.random_briefs import random_brief

# How strongly a design is changed, and a sample that is to stand for NeuralFoil's whole range.
_NEAR, _WIDE = (0.08, 0.8), (0.3, 2.5)


def simulation_seed(seed: int, start: Surrogate) -> int:
    """A calibrated start has learnt some seed's sections already, so it is given others."""
    return int(digest(seed, start.key), 16) if isinstance(start, Calibrated) else seed


def _optima(generator: Generator, settings: Simulation, random: np.random.Generator) -> list[Subject]:
    """The best design for each random brief, met or not, and small changes of it."""
    subjects = []
    for _ in range(settings.briefs):
        brief, split = Brief.read(random_brief(random)), random_split(random)
        csrep, found = optimum(generator, brief, seed=int(random.integers(2**31)))
        flows = found.candidate.point(found.spec).as_dict().values()
        columns = torch.stack([torch.as_tensor(flow).expand(1, found.spec.point_count)[0] for flow in flows], 1)
        points = tuple(OperatingPoint(*row) for row in columns.tolist())
        subjects.append(Subject(brief.name, "design", split, found.ordinates[0], points))
        changes = varied(csrep.expand(settings.variations, -1, -1), _NEAR, random)
        subjects += [Subject(brief.name, "variation", split, ordinates, points) for ordinates in changes]
    return subjects


def _samples(generator: Generator, settings: Simulation, random: np.random.Generator) -> list[Subject]:
    """The generator's raw samples: half for the classes of the benchmark grid, and half for nothing."""
    count = settings.samples + settings.wide
    classes = np.where(random.random(count) < 0.5, random.integers(CLASS_COUNT, size=count), OFF_GRID)
    noise = torch.Generator().manual_seed(int(random.integers(2**31)))
    latent = sample_latents(generator, class_requests(torch.from_numpy(classes)), noise)
    csrep, ordinates, _ = sweep(generator.decode(latent).cpu())
    families = {"sample": ordinates[: settings.samples], "wide": varied(csrep[settings.samples :], _WIDE, random)}
    subjects = [Subject(None, family, random_split(random), own) for family, all_ in families.items() for own in all_]
    # However small a shard is, it has a section to validate on.
    return [first._replace(split="validation") for first in subjects[:1]] + subjects[1:]


def _named(sampled: pl.DataFrame, count: int, random: np.random.Generator) -> list[Subject]:
    """Sections from rows of the sample stage. They keep their split, and the test split's are left out."""
    rows = accepted(sampled).filter(pl.col("split") != "test")
    if rows.is_empty():
        return []
    rows = rows[random.choice(len(rows), count, replace=count > len(rows))]
    profiles = as_tensor(rows["ordinates"], 2, STATION_COUNT)
    return list(map(Subject, rows["name"], rows["family"], rows["split"], profiles))


@torch.no_grad()
def simulate_shard(
    number: int, settings: Simulation, seed: int, generator: Generator, named: Sequence[pl.DataFrame]
) -> pl.DataFrame:
    """The generator's evaluator is the last round's. `named` are rows of the sample stage: real or a user's."""
    random = np.random.default_rng([seed, number, 5])
    subjects = [*_optima(generator, settings, random), *_samples(generator, settings, random)]
    for sampled in named:
        subjects += _named(sampled, settings.named, random)
    return simulate_rows(subjects, number, generator.evaluator, random)
