"""The scores of a generator: class accuracy, validity, exact targets, spread and reconstruction."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from airfoilgen.aero.evaluator import Evaluator
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.evaluation.populations import diversity
from airfoilgen.geometry.distance import OUTLINE_POINTS, by_arc_length, curve_deviation, point_set_deviation
from airfoilgen.geometry.usable import is_usable
from airfoilgen.models.batched import in_batches, sample_profiles
from airfoilgen.models.card import ExactScores, GridScores, ReconstructionScores, SpreadScores
from airfoilgen.models.generator import Generator
from airfoilgen.spec.assessment import assess
from airfoilgen.spec.grid import CLASS_COUNT, GRID_POINT, class_requests, classify
from airfoilgen.spec.requests import requested_values, requests
from airfoilgen.spec.spec import Spec
from airfoilgen.training.data import Shapes

_MOST_RECONSTRUCTED = 8192
# A class's diversity is not measured on fewer shapes.
LEAST_CLASS_MEMBERS = 32
_SPREAD_PAIRS = 4096
# In tolerances.
_NEAR = 5
_TARGET_RE = (1e5, 1e7)
_TARGET_ALPHA = (-2.0, 8.0)

# Gives a raw profile for each class (B,), or for OFF_GRID one with no requirement. The number is a seed.
Sampler = Callable[[Tensor, int], Tensor]


class GridSamples(NamedTuple):
    """Raw samples for every class. Each field starts with the axes (class, sample)."""

    ordinates: Tensor
    values: Tensor
    valid: Tensor
    # In the class that was asked for, and valid.
    hit: Tensor

    @property
    def accuracy(self) -> Tensor:
        return self.hit.float().mean(1)

    def scores(self) -> GridScores:
        return {
            "class_accuracy_mean": self.accuracy.mean().item(),
            "class_accuracy_worst": self.accuracy.min().item(),
            "valid": self.valid.float().mean().item(),
        }


def sampler_of(generator: Generator, guidance: float | None = None) -> Sampler:
    return lambda classes, seed: sample_profiles(generator, class_requests(classes), seed, guidance)


def graded_grid(sampler: Sampler, evaluator: Evaluator, per_class: int, seed: int = 0) -> GridSamples:
    asked = torch.arange(CLASS_COUNT).repeat_interleave(per_class)
    ordinates = sampler(asked, seed)
    values = in_batches(lambda part: requested_values(part, GRID_POINT, evaluator), ordinates)
    valid = in_batches(is_usable, ordinates)
    hit = valid & (classify(values[:, 0], values[:, 1]) == asked.to(values.device))
    return GridSamples(*(part.unflatten(0, (CLASS_COUNT, -1)) for part in (ordinates, values, valid, hit)))


def sample_grid(generator: Generator, per_class: int, seed: int = 0, guidance: float | None = None) -> GridSamples:
    return graded_grid(sampler_of(generator, guidance), generator.evaluator, per_class, seed)


def exact_targets(ordinates: Tensor, evaluator: Evaluator, count: int, seed: int = 0) -> Spec:
    """All four quantities of randomly chosen profiles, each at a random operating point."""
    random = torch.Generator().manual_seed(seed)
    rows, shares = torch.randint(len(ordinates), (count,), generator=random), torch.rand(2, count, generator=random)
    re = (_TARGET_RE[0] * (_TARGET_RE[1] / _TARGET_RE[0]) ** shares[0]).to(ordinates)
    alpha = (_TARGET_ALPHA[0] + (_TARGET_ALPHA[1] - _TARGET_ALPHA[0]) * shares[1]).to(ordinates)
    values = requested_values(ordinates[rows], OperatingPoint(re, alpha), evaluator)
    return requests(OperatingPoint(re, alpha), values, values)


def exact_errors(generator: Generator, wanted: Spec, seed: int = 0) -> ExactScores:
    """The median error of raw samples in each quantity, drag's relative, and the share that come near in all four."""
    values = in_batches(
        lambda ordinates, part: assess(ordinates, part, generator.evaluator).values,
        sample_profiles(generator, wanted, seed),
        wanted,
    )
    error = values - wanted.low
    error[:, 1] /= wanted.low[:, 1]
    cl, cd, cm, thickness = error.abs().quantile(0.5, 0).tolist()
    return {
        "exact_cl_error": cl,
        "exact_cd_error": cd,
        "exact_cm_error": cm,
        "exact_thickness_error": thickness,
        "exact_near": (wanted.miss(values).abs() < _NEAR).all(1).float().mean().item(),
    }


def class_members(data: Shapes) -> list[Tensor]:
    """The outlines of the shapes in each class."""
    return [data.outline[data.grid_class == number] for number in range(CLASS_COUNT)]


def class_spread(samples: GridSamples, data: Shapes) -> SpreadScores:
    return spread_against(samples, class_members(data))


def spread_against(samples: GridSamples, references: Sequence[Tensor]) -> SpreadScores:
    """Diversity within each class over that of its reference outlines, for the classes that have enough."""
    ratios = []
    for ordinates, members in zip(samples.ordinates, references, strict=True):
        if len(members) >= LEAST_CLASS_MEMBERS and (possible := diversity(members, _SPREAD_PAIRS)):
            ratios.append(diversity(by_arc_length(ordinates, OUTLINE_POINTS), _SPREAD_PAIRS) / possible)
    return {"spread_mean": sum(ratios) / len(ratios), "spread_worst": min(ratios)} if ratios else {}


def evenly(count: int, most: int) -> slice:
    return slice(None, None, math.ceil(count / most))


def reconstruction(generator: Generator, profiles: Tensor) -> ReconstructionScores:
    """Mean distances between profiles and their decodings: point to curve, and between point sets as in the paper."""
    if not len(profiles):
        return {}

    def distances(ordinates: Tensor) -> Tensor:
        outline = by_arc_length(ordinates, OUTLINE_POINTS)
        decoded = generator.profiles(generator.encode(outline))
        points = point_set_deviation(by_arc_length(decoded, OUTLINE_POINTS), outline)
        return torch.stack([*curve_deviation(decoded, ordinates), *points], 1)

    means = in_batches(distances, profiles[evenly(len(profiles), _MOST_RECONSTRUCTED)]).mean(0)
    chamfer, hausdorff, point_set_chamfer, point_set_hausdorff = means.tolist()
    return {
        "chamfer": chamfer,
        "hausdorff": hausdorff,
        "point_set_chamfer": point_set_chamfer,
        "point_set_hausdorff": point_set_hausdorff,
    }
