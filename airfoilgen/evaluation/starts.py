"""Table 7: how well optimisation to an exact lift and drag goes from each kind of starting shape."""

import math
import time
from dataclasses import replace
from typing import Any

import torch
from scipy.spatial import KDTree
from torch import Tensor

from airfoilgen.generate.correction import correct
from airfoilgen.geometry.csrep import sweep
from airfoilgen.models.batched import in_batches, sample_latents
from airfoilgen.models.generator import Generator
from airfoilgen.spec.assessment import assess
from airfoilgen.spec.grid import CLASS_COUNT, GRID_POINT, class_requests, grid_position
from airfoilgen.spec.spec import Spec
from airfoilgen.training.data import Shapes

PAPER_CD_TOLERANCE = 2e-3
_MOST_STEPS = 50
_TARGETS_PER_CLASS = 10


def _optimise(starts: Tensor, wanted: Spec, generator: Generator) -> dict[str, float]:
    def outcome(csrep: Tensor, asked: Spec) -> Tensor:
        corrected, steps = correct(csrep, asked, generator, _MOST_STEPS)
        return torch.stack([assess(sweep(corrected).ordinates, asked, generator.evaluator).met, steps], 1)

    began = time.perf_counter()
    success, steps = in_batches(outcome, starts, wanted).float().mean(0).tolist()
    return {"success": success, "iterations": steps, "milliseconds": 1e3 * (time.perf_counter() - began) / len(starts)}


@torch.no_grad()
def compare_starts(generator: Generator, training: Shapes, per_class: int) -> list[dict[str, Any]]:
    """Random targets in every class, with as many starts apiece: the paper's ten, if `per_class` samples allow it."""
    each, random = min(_TARGETS_PER_CLASS, math.isqrt(per_class)), torch.Generator().manual_seed(0)
    classes = class_requests(torch.arange(CLASS_COUNT).repeat_interleave(each))
    low, high = classes.low.clone(), classes.high.clone()
    low[:, :2] = high[:, :2] = targets = low[:, :2].lerp(high[:, :2], torch.rand(len(low), 2, generator=random))
    ours = replace(classes, low=low, high=high).repeat(each).to(generator.device)
    slack = ours.low.new_tensor([0, PAPER_CD_TOLERANCE, 0, 0])
    papers = replace(ours, low=ours.low - slack, high=ours.high + slack)

    def position(kulfan: Tensor) -> Tensor:
        aero = generator.evaluator.from_features(kulfan, GRID_POINT)
        return grid_position(aero.cl, aero.cd)

    labels = in_batches(position, training.kulfan).cpu()
    nearest = KDTree(labels).query(grid_position(*targets.T), each)[1]
    least, most = training.csrep.quantile(training.csrep.new_tensor([0.01, 0.99]), 0)
    starts = {
        "generated": in_batches(generator.decode, sample_latents(generator, classes.repeat(each), random)),
        "random control values": least.lerp(most, torch.rand(len(ours), *least.shape, generator=random).to(least)),
        "random shape of the dataset": training.csrep[torch.randint(len(training), (len(ours),), generator=random)],
        "nearest in the dataset": training.csrep[torch.from_numpy(nearest).flatten()],
    }
    return [
        {"start": name, "cd_tolerance": tolerance, "runs": len(wanted), **_optimise(csrep, wanted, generator)}
        for tolerance, wanted in ((f"{PAPER_CD_TOLERANCE:g}", papers), ("1%", ours))
        for name, csrep in starts.items()
    ]
