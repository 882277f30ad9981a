"""What the benchmarks share: timing, printing, and choosing parts by name."""

import argparse
import statistics
import subprocess
import time
import warnings
from pathlib import Path

import numpy as np
import psutil

import airfoilgen
from airfoilgen.files.library import database_paths

from services import family

ROOT = Path(__file__).parents[1]
# AeroSandbox warns on every solve, and a shortfall is counted rather than shown.
warnings.simplefilter("ignore")


def load(options, evaluator=None):
    return airfoilgen.load(options.model, workspace=options.workspace, evaluator=evaluator)


def timed(function, repeats=1):
    """The last result, and the median seconds."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - start)
    return result, statistics.median(seconds)


def interleaved(*functions, rounds=20, calls=20):
    """Each function's median CPU seconds for a call. They take turns, so that a busy machine slows them alike."""
    seconds = np.zeros((rounds, len(functions)))
    for turn in range(rounds):
        for number, function in enumerate(functions):
            start = time.process_time()
            for _ in range(calls):
                function()
            seconds[turn, number] = (time.process_time() - start) / calls
    return np.median(seconds, axis=0)


def run(*arguments, **options):
    return subprocess.run(list(map(str, arguments)), check=True, capture_output=True, text=True, **options).stdout


def watched(*arguments):
    """A command's seconds, and the peak resident gigabytes of all its processes together."""
    start, peak = time.perf_counter(), 0
    process = subprocess.Popen(list(map(str, arguments)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            peak = max(peak, sum(member.memory_info().rss for member in family(process)))
        except psutil.Error:
            continue
        time.sleep(0.25)
    assert process.returncode == 0, f"{arguments} exited with {process.returncode}"
    return time.perf_counter() - start, peak / 1e9


def show(label, **figures):
    print(
        f"{label:<34}",
        *(
            f"{name}={value:.4g}" if isinstance(value, float | np.floating) else f"{name}={value}"
            for name, value in figures.items()
        ),
        flush=True,
    )


def real_targets(count, seed):
    """CL, CD, CM and thickness of random real sections, each with its own random `re` and `alpha`."""
    random, targets = np.random.default_rng(seed), []
    for path in random.permutation(database_paths()):
        point = {"re": 10 ** random.uniform(5, 7), "alpha": random.uniform(-2, 8)}
        row = airfoilgen.analyze(path, **point).row(0, named=True)
        if not row["error"] and row["max_thickness"] <= 0.6:
            targets.append(
                ({"cl": row["cl"], "cd": row["cd"], "cm": row["cm"], "thickness": row["max_thickness"]}, point)
            )
        if len(targets) == count:
            return targets
    raise ValueError(f"the database has fewer than {count} sections")


def main(doc, *parts):
    """Run the parts that the command line names, or all. Each takes the parsed options."""
    parser = argparse.ArgumentParser(description=doc)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(part.__name__ for part in parts))
    parser.add_argument("--model", help="a model's folder or registry address; by default the packaged one")
    parser.add_argument("--workspace", help="the workspace of a finished `airfoilgen run`")
    options, by_name = parser.parse_args(), {part.__name__: part for part in parts}
    for name in options.parts or by_name:
        by_name[name](options)
