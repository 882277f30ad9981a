"""Each command and call at a small and a large size, beside its peer in the same run. Run it on an idle machine."""

import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

import neuralfoil
import numpy as np
import pandas as pd
import torch

import airfoilgen
from airfoilgen.base.hardware import bf16_is_faster
from airfoilgen.config.presets import resolve_settings
from airfoilgen.files.library import database_paths
from airfoilgen.files.reader import read_sections
from airfoilgen.models.batched import sample_profiles
from airfoilgen.models.generator import Generator
from airfoilgen.spec.grid import class_requests
from airfoilgen.storage.dataset import Dataset
from airfoilgen.storage.registry import Registry
from airfoilgen.storage.workspace import Workspace
from airfoilgen.training.stages import train_stage

import baseline
import referee
from briefs import design
from harness import ROOT, interleaved, load, main, real_targets, run, show, timed
from services import COMMAND


def commands(options):
    """Whole processes, against one that only imports torch."""
    floor = timed(partial(run, sys.executable, "-c", "import torch"), 5)[1]
    with tempfile.TemporaryDirectory() as folder:
        out, brief, database = (
            ("--out", folder, "--force"),
            ROOT / "benchmarks/briefs/trainer.toml",
            [str(p) for p in database_paths() if p.stem != "mh112"],
        )
        request = "generate", "--cl", 0.7, "--cd", ":0.008", "--thickness", 0.13, *out
        for label, repeats, arguments in (
            ("--help", 3, ["--help"]),
            ("generate -n 16", 5, [*request, "-n", 16]),
            ("generate -n 4096", 1, [*request, "-n", 4096]),
            ("design", 1, ["design", brief, *out]),
            ("design -n 8 --report", 1, ["design", brief, "-n", 8, "--report", *out]),
            ("analyze, 1 file", 1, ["analyze", "clarky"]),
            ("analyze, the database", 1, ["analyze", *database, "--json"]),
            ("fit, 1 file", 1, ["fit", "clarky", *out]),
            ("fit, the database", 1, ["fit", *database, *out]),
            ("evaluate", 1, ["evaluate", "--workspace", folder]),
        ):
            seconds = timed(partial(run, *COMMAND, *arguments), repeats)[1]
            show(label, seconds=seconds, times_import_torch=seconds / floor)


def exact(options):
    model, targets = load(options), real_targets(12, seed=99)
    model.generate(cl=0.5)
    solved = [timed(partial(baseline.solve_target, *target)) for target in targets]
    met = [
        referee.on_target(points, wanted, **point) for (points, _), (wanted, point) in zip(solved, targets, strict=True)
    ]
    theirs = statistics.median(seconds for _, seconds in solved)
    show("AeroSandbox, one exact target", median_s=theirs, on_target=f"{sum(met)}/{len(met)}")
    for n in (1, 256):
        results = [timed(partial(model.generate, **wanted, **point, n=n)) for wanted, point in targets]
        each = statistics.median(seconds / max(len(designs), 1) for designs, seconds in results)
        show(
            f"generate(n={n})",
            median_ms_each=1e3 * each,
            times_faster=theirs / each,
            delivered=statistics.mean(len(d) / n for d, _ in results),
        )


def analyze(options):
    paths = [
        path
        for path, section in zip(database_paths(), read_sections(database_paths()), strict=True)
        if not isinstance(section, Exception)
    ]
    points = read_sections(paths[500:501])[0].points
    polar = np.arange(-4, 13.0)
    for label, source, peer, alpha in (
        ("1 file", paths[500], neuralfoil.get_aero_from_dat_file, 0),
        ("1 array", points, neuralfoil.get_aero_from_coordinates, 0),
        ("1 array, 17 angles", points, neuralfoil.get_aero_from_coordinates, polar),
    ):
        ours, theirs = interleaved(
            partial(airfoilgen.analyze, source, alpha=alpha), partial(peer, source, alpha, 2e6, model_size="xlarge")
        )
        show(f"analyze({label})", cpu_ms=1e3 * ours, neuralfoil_cpu_ms=1e3 * theirs, times_faster=theirs / ours)
    for files, repeats in ((paths[500:504], 9), (paths, 1)):
        theirs, ours = (
            timed(partial(function, files), repeats)[1] for function in (baseline.analyse_files, airfoilgen.analyze)
        )
        show(f"analyze({len(files):,} files)", seconds=ours, loop_s=theirs, times_faster=theirs / ours)
    for files in (paths[500:501], paths):
        show(f"fit({len(files):,} files)", seconds=timed(partial(airfoilgen.fit, files))[1])


def sampling(options):
    """The `paper` recipe's speed does not depend on its weights, so it is timed untrained."""
    wanted, rates = class_requests(torch.arange(1024) % 25), []
    for generator, repeats in (
        (airfoilgen.load().generator, 9),
        (Generator(resolve_settings(recipe="paper").model).eval(), 1),
    ):
        rates.append(len(wanted) / timed(partial(sample_profiles, generator, wanted, 0), repeats)[1])
    show("raw samples a second", fast=rates[0], paper=rates[1], ratio=rates[0] / rates[1])


def registry(options):
    """Needs the workspace of a finished run."""
    store, uri = Registry.existing(Workspace.at(options.workspace)), "models:/airfoilgen@champion"
    model, seconds = timed(partial(airfoilgen.load, uri, workspace=options.workspace))
    import mlflow

    with store.as_default():
        served, loading = timed(partial(mlflow.pyfunc.load_model, uri))
    show("registry pull", load_s=seconds, pyfunc_s=loading)
    for count in (1, 1000):
        frame = pd.DataFrame([wanted | point for wanted, point in real_targets(count, seed=5)])
        show(f"pyfunc, {count:,} requests", seconds=timed(partial(served.predict, frame))[1])
    direct, through = (
        timed(partial(model.generate, cl=0.6, n=256), 3)[1],
        timed(partial(served.predict, pd.DataFrame({"cl": [0.6]}), {"n": 256}), 3)[1],
    )
    show("pyfunc, n=256", seconds=through, times_the_api=through / direct)


def training(options):
    """The denoiser's steps against the machine's matrix rate. Needs the workspace of a finished run."""
    dataset, dtype = (
        Dataset.open(options.workspace),
        torch.bfloat16 if bf16_is_faster(torch.device("cpu")) else torch.float32,
    )
    data, generator, seconds = dataset.training_data(), airfoilgen.load().generator, []
    for steps in (1, 20, 220):
        settings = resolve_settings("full", overrides=[f"train.denoiser.steps={steps}"])
        with tempfile.TemporaryDirectory() as folder:
            seconds.append(timed(partial(train_stage, "denoiser", generator, data, settings, Path(folder)))[1])
    weights = sum(p.numel() for part in (generator.denoiser, generator.embedding) for p in part.parameters())
    matrix = torch.ones(1024, 1024, dtype=dtype)
    rate, peak = 200 / (seconds[2] - seconds[1]), 2 * 1024**3 / timed(lambda: matrix @ matrix.T, 30)[1]
    show(
        "denoiser training",
        steps_a_second=rate,
        matrix_gflops=peak / 1e9,
        share=6 * weights * settings.train.denoiser.batch * rate / peak,
    )


if __name__ == "__main__":
    main(__doc__, commands, exact, design, analyze, sampling, registry, training)
