"""Training a GAN on the diffusion models' data, in their loop, and drawing its samples."""

from collections.abc import Callable
from functools import lru_cache

import torch
from torch import Tensor

from airfoilgen.aero.neuralfoil import neuralfoil
from airfoilgen.config.settings import Settings, digest
from airfoilgen.models.batched import in_batches
from airfoilgen.rivals.bezier import curves_of, profiles_of
from airfoilgen.rivals.gans import Gan
from airfoilgen.spec.grid import OFF_GRID, STEPS
from airfoilgen.training.data import Shapes, TrainingData
from airfoilgen.training.loop import Checkpoints, optimise
from airfoilgen.training.requests import ClassDraws

_SAMPLE = 8192


def _class_draws(shapes: Shapes, settings: Settings) -> ClassDraws:
    return ClassDraws(shapes, shapes.kulfan, neuralfoil(), settings.model.diffusion)


def train_gan(new_gan: Callable[[], Gan], data: TrainingData, settings: Settings, checkpoints: Checkpoints) -> Gan:
    """Train with the denoiser's settings. A conditional GAN gets that one's balanced classes too."""
    optimisation, seed = settings.train.denoiser, int(digest(settings.train.seed, "gan"), 16) >> 2
    with torch.random.fork_rng():
        torch.manual_seed(seed - 1)
        gan = new_gan()
    gan.to(data.device).prepare(curves_of(data.window().ordinates[:: 1 + len(data.window()) // _SAMPLE]))
    class_draws = lru_cache(1)(lambda shapes: _class_draws(shapes, settings))

    def objective(done: float) -> dict[str, Tensor]:
        shapes = data.window(done)
        if gan.is_conditional:
            rows, _ = class_draws(shapes).draw(optimisation.batch)
        else:
            rows = shapes.draw(optimisation.batch)
        inputs = gan.inputs(class_draws(shapes).positions[rows])
        return gan.losses(curves_of(shapes.ordinates[rows]), inputs.to(data.device))

    steps = optimisation.step_count(data.training_rows)
    optimise(gan, objective, optimisation, steps, seed, checkpoints, "train.denoiser")
    return gan


def gan_sampler(gan: Gan, data: TrainingData, settings: Settings) -> Callable[[Tensor, int], Tensor]:
    """A `Sampler`. It asks for figures well inside each class, or for OFF_GRID those of a random training shape."""
    known, margin = _class_draws(data.window(), settings).positions, settings.model.diffusion.margin

    def sample(classes: Tensor, seed: int) -> Tensor:
        random = torch.Generator().manual_seed(seed)
        corners = torch.stack([classes // STEPS, classes % STEPS], 1)
        within = corners + margin + (1 - 2 * margin) * torch.rand(len(classes), 2, generator=random)
        anywhere = known[torch.randint(len(known), classes.shape, generator=random)]
        inputs = gan.inputs(anywhere.where(classes[:, None] == OFF_GRID, within), random).to(data.device)
        return in_batches(lambda part: profiles_of(gan.generator(part).curves), inputs)

    return sample
