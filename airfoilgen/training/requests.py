"""Random requests that given shapes meet. They are what the denoiser is conditioned on in training."""

import math
from collections.abc import Callable
from functools import cached_property

import torch
from torch import Tensor

from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.config.settings import DiffusionSettings
from airfoilgen.models.batched import in_batches
from airfoilgen.models.generator import Generator
from airfoilgen.spec.grid import GRID_POINT, OFF_GRID, class_requests, classify, grid_position
from airfoilgen.spec.requests import ALPHA_RANGE, RE_RANGE, requests
from airfoilgen.spec.spec import Spec
from airfoilgen.training.data import Shapes, drawing_by

# The default operating point is the commonest request, so it gets a share of its own.
_DEFAULT_POINT_SHARE = 0.25
_LEAST_CONFIDENCE = 0.3
# The narrowest and widest range of CL, log CD, CM and thickness.
_WIDTHS = ((0.03, 0.03, 0.005, 0.005), (0.8, 0.7, 0.2, 0.15))

_NOTHING, _VALUE, _RANGE, _AT_LEAST, _AT_MOST = range(5)
# Each row is a style of request: for each quantity, the odds of each of the five forms.
_STYLES = torch.tensor(
    [
        [[3, 3, 2, 1, 1]] * 4,
        [[0, 1, 0, 0, 0]] * 4,
        [[0, 0, 1, 0, 0]] * 2 + [[1, 0, 0, 0, 0]] * 2,
    ]
).float()
_STYLE_ODDS = torch.tensor([0.55, 0.25, 0.2])
# The factor on each form's width. A limit on one side is often far from binding.
_REACH = torch.tensor([0.0, 0, 1, 4, 4])
# So that there is something to draw where no shape is on the grid.
_LEAST_ODDS = 1e-12
_JOLTS = 4
# Not zero, so that a class whose shapes are all unsteady is still learnt.
_UNSTEADY_ODDS = 0.01


def _uniform(low: Tensor | float, high: Tensor | float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(shape)


def random_points(count: int) -> OperatingPoint:
    re, alpha = _uniform(math.log(RE_RANGE[0]), math.log(RE_RANGE[1]), count).exp(), _uniform(*ALPHA_RANGE, count)
    default = torch.rand(count) < _DEFAULT_POINT_SHARE
    return OperatingPoint(re.masked_fill(default, GRID_POINT.re), alpha.masked_fill(default, GRID_POINT.alpha))


def _ranges_round(features: Tensor, thickness: Tensor, margin: float, evaluator: Surrogate) -> Spec:
    count, point = len(features), random_points(len(features))
    aero = evaluator.from_features(features, point)
    values = torch.stack([aero.cl, aero.cd.log(), aero.cm, thickness], 1).cpu()

    form = _STYLES[_STYLE_ODDS.multinomial(count, replacement=True)].flatten(0, 1).multinomial(1).view(count, 4)
    form[aero.confidence.cpu() < _LEAST_CONFIDENCE, :3] = _NOTHING
    width = _REACH[form] * _uniform(*torch.tensor(_WIDTHS).log(), count, 4).exp()
    low = values - width * _uniform(margin, 1 - margin, count, 4)
    bounds = torch.stack([low, low + width])
    bounds[..., 1] = bounds[..., 1].exp()
    low = bounds[0].masked_fill((form == _NOTHING) | (form == _AT_MOST), -math.inf)
    high = bounds[1].masked_fill((form == _NOTHING) | (form == _AT_LEAST), math.inf)
    return requests(point, low, high).to(features.device)


def _grid_figures(features: Tensor, evaluator: Surrogate) -> tuple[Tensor, Tensor]:
    """Lift and drag at the grid's point, on the CPU."""

    def figures(part: Tensor) -> Tensor:
        aero = evaluator.from_features(part, GRID_POINT)
        return torch.stack([aero.cl, aero.cd], 1)

    cl, cd = in_batches(figures, features).cpu().unbind(1)
    return cl, cd


def stays_in_class(generator: Generator, latents: Tensor, classes: Tensor) -> Tensor:
    """Which latents (B, D) keep their classes under every one of a few jolts, each about the size of a sampler's error.

    A high drag often comes of a nose that only just trips the flow, and a sample near such a shape misses.
    """
    settings, random = generator.architecture.diffusion, torch.Generator().manual_seed(0)
    stays = torch.ones(len(latents), dtype=torch.bool)
    for _ in range(_JOLTS):
        jolted = generator.space(latents) + settings.jolt * settings.latent_scale * generator.noise(
            len(latents), random
        )
        features = generator.evaluator.features(in_batches(generator.profiles, jolted))
        stays &= classify(*_grid_figures(features, generator.evaluator)) == classes
    return stays


class ClassDraws:
    """Draws shapes so that every class comes equally often, while the null class stays a fair sample of them."""

    def __init__(
        self,
        shapes: Shapes,
        features: Tensor,
        evaluator: Surrogate,
        settings: DiffusionSettings,
        is_steady: Callable[[Tensor, Tensor], Tensor] | None = None,
    ) -> None:
        """`is_steady` says, of some rows and their classes, which of them to favour."""
        cl, cd = _grid_figures(features, evaluator)
        self.positions = grid_position(cl, cd)
        is_marginal = (self.positions % 1 - 0.5).abs().amax(1) > 0.5 - settings.margin
        self._classes = classify(cl, cd).masked_fill(is_marginal, OFF_GRID)
        odds, members = shapes.odds.clone(), (self._classes != OFF_GRID).nonzero()[:, 0]
        if is_steady and len(members):
            odds[members[~is_steady(members, self._classes[members])]] *= _UNSTEADY_ODDS
        totals = (self._classes - OFF_GRID).bincount(odds)
        odds = (odds / totals[self._classes - OFF_GRID]).masked_fill(self._classes == OFF_GRID, 0)
        self._any, self._balanced = shapes.draw, drawing_by(odds + _LEAST_ODDS)
        self._null_share = settings.null_share

    def draw(self, count: int) -> tuple[Tensor, Tensor]:
        """Rows and their classes, on the CPU."""
        is_null = torch.rand(count) < self._null_share
        rows = self._any(count).where(is_null, self._balanced(count))
        return rows, self._classes[rows].masked_fill(is_null, OFF_GRID)


class Requests:
    """Draws shapes, each with a request that it meets. The evaluator's `features`, and `thickness`, describe each."""

    def __init__(
        self, shapes: Shapes, features: Tensor, thickness: Tensor, generator: Generator, latents: Tensor | None = None
    ) -> None:
        """With the shapes' `latents`, as the autoencoder gives them, the setting `jolt` applies."""
        self.shapes, self.features, self.thickness = shapes, features, thickness
        self.settings, self.evaluator = generator.architecture.diffusion, generator.evaluator
        self._generator, self._latents = generator, latents

    @cached_property
    def _classes(self) -> ClassDraws:
        generator, latents = self._generator, self._latents
        if latents is None or not self.settings.jolt:
            return ClassDraws(self.shapes, self.features, self.evaluator, self.settings)

        def is_steady(rows: Tensor, classes: Tensor) -> Tensor:
            return stays_in_class(generator, latents[rows], classes)

        return ClassDraws(self.shapes, self.features, self.evaluator, self.settings, is_steady)

    def draw(self, count: int) -> tuple[Tensor, Spec]:
        """Rows and their requests, on any device. A share asks for nothing, which trains the other half of guidance."""
        if self.settings.condition != "ranges":
            rows, classes = self._classes.draw(count)
            return rows, class_requests(classes)
        rows, null = self.shapes.draw(count), (torch.rand(count) < self.settings.null_share).to(self.shapes.device)
        wanted = _ranges_round(self.features[rows], self.thickness[rows], self.settings.margin, self.evaluator)
        return rows, wanted.dropped(null[:, None])
