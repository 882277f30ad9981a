"""What the product's shapes and figures are worth, by the referee's measures."""

import tempfile
from collections import Counter

import numpy as np
import polars as pl
import torch
from aerosandbox import KulfanAirfoil

import airfoilgen
from airfoilgen.aero.kulfan import fit_kulfan
from airfoilgen.design.solve import Options, search_for
from airfoilgen.evaluation import experiments
from airfoilgen.evaluation.evaluate import real_reconstruction, real_sections
from airfoilgen.evaluation.scores import (
    class_spread,
    exact_errors,
    exact_targets,
    reconstruction,
    sample_grid,
    sampler_of,
)
from airfoilgen.files.library import database_paths
from airfoilgen.files.sections import Sections
from airfoilgen.geometry.csrep import attempt, constrain, plain_section, sweep
from airfoilgen.geometry.stations import selig_points
from airfoilgen.models.batched import sample_latents
from airfoilgen.spec.brief import Brief
from airfoilgen.spec.grid import CLASS_COUNT, OFF_GRID, class_requests
from airfoilgen.storage.dataset import Dataset

import referee
from harness import load, main, real_targets, show, timed
from random_briefs import any_brief


def extreme_controls(count):
    """White, sparse and smooth noise from 1e-4 to 1e37, about a plain section and about nothing."""
    torch.manual_seed(0)
    plain = plain_section(torch.zeros(1))
    noise = torch.randn(count, *plain.shape)
    noise[::3] *= noise[::3].abs() > 1.8
    noise[1::3] = noise[1::3].cumsum(-1).cumsum(-1) / 30
    exponent = torch.where(torch.rand(count, 1, 1) < 0.9, 4 * torch.rand(count, 1, 1) - 4, 37 * torch.rand(count, 1, 1))
    return plain * (torch.rand(count, 1, 1) < 0.7) + 10**exponent * noise


def validity(options):
    profiles = torch.cat([sweep(batch).ordinates for batch in extreme_controls(100_000).split(128)])
    found = Counter(fault for points in selig_points(profiles.numpy()).round(8) for fault in referee.defects(points))
    plain = (profiles - sweep(plain_section(profiles)[None]).ordinates).abs().amax((1, 2)) < 1e-6
    show(
        "random and extreme vectors",
        count=len(profiles),
        faults=dict(found),
        fell_back_to_plain=plain.float().mean().item(),
    )


def fits(options):
    table = airfoilgen.fit(database_paths()).table
    show(
        "real sections",
        files=len(table),
        refused=table["error"].count(),
        median=table["fit_error"].median(),
        within_2e_3=table["good"].mean(),
    )
    naca = Dataset.open(options.workspace).read("extract", rejected=True).filter(pl.col("family") != "real")
    show("NACA sections", count=len(naca), median=naca["fit_error"].median(), p90=naca["fit_error"].quantile(0.9))


def points(options):
    """Each real section's Kulfan fit, as files of 60 and 400 cosine points with none at the nose."""
    weights = fit_kulfan(Sections.of(database_paths()).ordinates).numpy()
    curves = [KulfanAirfoil("fit", w[8:16], w[:8], w[16], w[17]) for w in weights]
    lifts = []
    for count in (60, 400):
        x = (1 + np.cos(np.linspace(0, 2 * np.pi, count)[: count // 2])) / 2
        with tempfile.TemporaryDirectory() as folder:
            for number, curve in enumerate(curves):
                loop = np.vstack([curve.upper_coordinates(x), curve.lower_coordinates(x[::-1])])
                np.savetxt(f"{folder}/{number:04}.dat", loop, "%.8f")
            lifts.append(airfoilgen.analyze(folder, alpha=[0, 4, 8], evaluator="neuralfoil")["file", "alpha", "cl"])
    pairs = [table.with_columns(pl.col("file").str.slice(-8)) for table in lifts]
    gaps = pairs[0].join(pairs[1], ["file", "alpha"]).select("alpha", gap=(pl.col("cl") - pl.col("cl_right")).abs())
    for (alpha,), rows in gaps.group_by("alpha", maintain_order=True):
        gap = rows["gap"]
        show(
            f"CL at alpha {alpha:g}", shapes=len(gap), median=gap.median(), within=(gap <= 3e-3).mean(), worst=gap.max()
        )


def classes(options):
    """Graded by the NeuralFoil package, so it suits a model that was tuned through stock NeuralFoil."""
    model, hits, valid = load(options), [], []
    for number in range(CLASS_COUNT):
        bounds = class_requests(torch.tensor([number]))
        wanted = {
            name: (round(bounds.low[0, i].item(), 6), round(bounds.high[0, i].item(), 6))
            for i, name in enumerate(("cl", "cd"))
        }
        samples = model.generate(**wanted, n=1024, seed=1000 + number, raw=True).coordinates
        hits.append(np.mean([referee.on_target(points, wanted) for points in samples]))
        valid += [not referee.defects(points) for points in samples]
    show("raw samples, 1,024 a class", mean=np.mean(hits), worst=min(hits), valid=np.mean(valid))


@torch.no_grad()
def populations(options):
    generator, data = load(options).generator, Dataset.open(options.workspace).training_data()
    training, held_out = data.split("train"), data.held_out("test")
    show("spread within a class", **class_spread(sample_grid(generator, 256), training))
    show("test reconstruction", **reconstruction(generator, held_out.ordinates))
    show("of real sections", **real_reconstruction(generator, data, "test"))
    show(
        "raw exact targets", **exact_errors(generator, exact_targets(real_sections("test"), generator.evaluator, 8192))
    )
    free = sampler_of(generator)(torch.full([8192], OFF_GRID), 0)
    figures, seconds = timed(lambda: experiments.unconditional(free, training, held_out))
    show(f"against {len(training):,} shapes", seconds=seconds, **figures)


@torch.no_grad()
def repairs(options):
    """How often `sweep` changes what the decoder gave: by its constraints, or by a retreat toward the plain section."""
    generator, random = load(options).generator, torch.Generator().manual_seed(0)
    asked = {
        "no requirement": class_requests(torch.full([8192], OFF_GRID)),
        "classes": class_requests(torch.arange(8192) % CLASS_COUNT),
    }
    if generator.architecture.diffusion.condition == "ranges":
        asked["exact targets"] = exact_targets(real_sections("test"), generator.evaluator, 8192)
    latents = {name: sample_latents(generator, wanted, random) for name, wanted in asked.items()}
    if generator.reader:
        specs = [
            search_for(generator, Brief.read(any_brief(seed)), Options())[0].spec for seed in range(43_000, 43_128)
        ]
        conditions = [generator.reader(spec, generator.embedding).condition for spec in specs if spec.lift.mean() >= 0]
        latents["briefs"] = generator.denoise(torch.cat(conditions).repeat(64, 1), random)
    for name, latent in latents.items():
        controls = generator.decode(latent)
        moved = (constrain(controls) - controls).abs().amax((1, 2))
        show(
            name,
            samples=len(controls),
            moved_over_1e4=(moved > 1e-4).float().mean().item(),
            moved_over_1e3=(moved > 1e-3).float().mean().item(),
            retreated=1 - attempt(constrain(controls))[1].float().mean().item(),
        )


def targets(options):
    """With stock figures, which the NeuralFoil package can check."""
    model, asked, delivered, wrong, gaps = load(options, "neuralfoil"), 0, 0, 0, []
    for wanted, point in real_targets(400, seed=2027):
        designs = model.generate(**wanted, **point, n=8)
        asked, delivered = asked + 8, delivered + len(designs)
        wrong += sum(not referee.on_target(points, wanted, **point) for points in designs.coordinates)
        for row, points in zip(designs.table.to_dicts()[:1], designs.coordinates, strict=False):
            theirs = referee.figures(points, **point)
            gaps.append([abs(theirs["cl"] - row["cl"]), abs(theirs["cd"] / row["cd"] - 1)])
    show("targets from real sections", asked=asked, delivered=delivered / asked, off_target_or_faulty=wrong)
    show("evaluator against NeuralFoil", files=len(gaps), worst_cl=np.max(gaps, 0)[0], worst_cd=np.max(gaps, 0)[1])


def xfoil(options):
    model, rows = load(options), []
    for wanted, point in real_targets(50, seed=7):
        table = model.generate(**wanted, **point, n=4, xfoil=True).table
        errors = {
            name: (pl.col(f"xfoil_{name}") - wanted[name]).abs() / (wanted["cd"] if name == "cd" else 1)
            for name in ("cl", "cd", "cm")
        }
        rows.append(table.select(**errors))
    errors = pl.concat(rows)
    show("XFoil against the request", designs=len(errors), converged=errors["cl"].count())
    for share in (0.5, 0.9):
        show(f"  quantile {share}", **errors.quantile(share).row(0, named=True))


if __name__ == "__main__":
    main(__doc__, validity, fits, points, classes, populations, repairs, targets, xfoil)
