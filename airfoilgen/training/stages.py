"""The stages of training, in order. Each sets up its part of the generator and returns what to optimise."""

import copy
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor, nn

from airfoilgen.base.errors import InputError
from airfoilgen.base.hardware import reduced_precision
from airfoilgen.config.settings import Optimisation, Settings, Tuning, digest
from airfoilgen.geometry.csrep import sweep
from airfoilgen.geometry.measures import max_thickness
from airfoilgen.models.batched import in_batches
from airfoilgen.models.bundle import Bundle
from airfoilgen.models.diffusion import training_levels
from airfoilgen.models.generator import Generator
from airfoilgen.models.layers import principal_axes
from airfoilgen.models.quantiser import PointQuantiser
from airfoilgen.models.transformer import TransformerAutoencoder
from airfoilgen.training.briefs import brief_losses, random_specs
from airfoilgen.training.data import Shapes, TrainingData
from airfoilgen.training.loop import Checkpoints, Curve, Objective, optimise
from airfoilgen.training.requests import Requests
from airfoilgen.training.tuning import tuning_losses

# How many shapes the scales and starting weights are taken from.
_SAMPLE = 32_768
# Tuning draws each of its random briefs about this many times.
_BRIEF_DRAWS, _MOST_BRIEFS = 12, 200_000

# A stage takes the generator, the data, its settings, and whether it starts from nothing.
Stage = Callable[[Generator, TrainingData, Optimisation, bool], tuple[nn.Module, Objective]]


def _quantiser(
    generator: Generator, data: TrainingData, settings: Optimisation, fresh: bool
) -> tuple[nn.Module, Objective]:
    autoencoder, stride = generator.autoencoder, generator.architecture.autoencoder.stride
    assert isinstance(autoencoder, TransformerAutoencoder) and isinstance(autoencoder.points, PointQuantiser)
    quantiser = autoencoder.points
    quantiser.prepare(data.window().outline[data.window().draw(_SAMPLE), ::stride])

    def objective(done: float) -> dict[str, Tensor]:
        shapes = data.window(done)
        return quantiser.losses(shapes.outline[shapes.draw(settings.batch), ::stride])

    return quantiser.train(), objective


def _autoencoder(
    generator: Generator, data: TrainingData, settings: Optimisation, fresh: bool
) -> tuple[nn.Module, Objective]:
    autoencoder, rows = generator.autoencoder, data.window().draw(_SAMPLE)
    autoencoder.prepare(data.window().outline[rows], data.window().csrep[rows])

    readings = lru_cache(1)(lambda shapes: in_batches(autoencoder.read, shapes.outline))

    def objective(done: float) -> dict[str, Tensor]:
        shapes = data.window(done)
        rows = shapes.draw(settings.batch)
        reading = readings(shapes)[rows]
        with reduced_precision(generator.device, settings.bf16):
            return autoencoder.losses(reading, shapes.csrep[rows])

    return autoencoder, objective


def _denoiser(
    generator: Generator, data: TrainingData, settings: Optimisation, fresh: bool
) -> tuple[nn.Module, Objective]:
    diffusion = generator.architecture.diffusion
    latents = lru_cache(1)(lambda shapes: in_batches(generator.codec.latents_of, shapes.outline, shapes.csrep))

    @lru_cache(1)
    def requests(shapes: Shapes) -> Requests:
        """Of what each latent decodes to. Drag is sensitive enough for that to differ from its original's."""
        ordinates = in_batches(generator.codec.profiles, latents(shapes))
        features = generator.evaluator.features(ordinates)
        return Requests(shapes, features, max_thickness(ordinates), generator, latents(shapes))

    if fresh:
        rows = data.window().draw(_SAMPLE)
        ordinates = in_batches(lambda csrep: sweep(csrep).ordinates, data.window().csrep[rows])
        generator.space.fit(latents(data.window())[rows], ordinates, diffusion.latent_power, diffusion.latent_scale)
        axes, spread = principal_axes(data.window().csrep[rows].flatten(1), len(generator.variation))
        generator.variation.copy_(axes * spread[:, None])

    def objective(done: float) -> dict[str, Tensor]:
        shapes = data.window(done)
        rows, wanted = requests(shapes).draw(settings.batch)
        clean, sigma = generator.space(latents(shapes)[rows]), training_levels(diffusion, settings.batch)
        with reduced_precision(generator.device, settings.bf16):
            condition = generator.embedding(wanted.to(data.device))
            return {"loss": generator.denoiser.loss(clean, sigma.to(clean), condition, generator.space.spread)}

    return nn.ModuleList([generator.denoiser, generator.embedding]), objective


def _ancestor(folder: Path, generator: Generator) -> Generator:
    ancestor = Bundle.load(folder).generator.to(generator.device)
    if not torch.equal(ancestor.space.mean, generator.space.mean):
        raise InputError(f"train.tuning.teacher: {folder} has another autoencoder; give an ancestor of this model")
    return ancestor


def _tuning(
    generator: Generator, data: TrainingData, settings: Optimisation, fresh: bool
) -> tuple[nn.Module, Objective]:
    assert isinstance(settings, Tuning)
    teacher = _ancestor(settings.teacher, generator) if settings.teacher else copy.deepcopy(generator)
    generator.codec.requires_grad_(False)
    requests = lru_cache(1)(lambda s: Requests(s, s.kulfan, s.thickness, generator))

    trained = nn.ModuleList([generator.denoiser, generator.embedding])
    if generator.reader:
        trained.append(generator.reader)
        count = max(settings.step_count(data.training_rows) // _BRIEF_DRAWS, 1) * settings.briefs
        briefs = random_specs(min(count, _MOST_BRIEFS), int(torch.randint(2**31, ())), generator.evaluator)

    def objective(done: float) -> dict[str, Tensor]:
        _, wanted = requests(data.window(done)).draw(settings.batch)
        terms = tuning_losses(generator, teacher, wanted.to(data.device), settings)
        if generator.reader:
            chosen = briefs[torch.randint(len(briefs), [settings.briefs])].to(data.device)
            terms |= brief_losses(generator, chosen, settings.bf16)
            terms["loss"] = terms["loss"] + settings.brief_weight * terms["briefs"]
        return terms

    return trained, objective


_STAGES: dict[str, Stage] = {
    "quantiser": _quantiser,
    "autoencoder": _autoencoder,
    "denoiser": _denoiser,
    "tuning": _tuning,
}


def stages_of(settings: Settings, fresh: bool = True) -> list[str]:
    """The stages that these settings run. Fine-tuning keeps the autoencoder, and with it the latent space.

    In a new model a stage of no steps still runs, since it takes its scales and starting weights from the data.
    """
    shape, train = settings.model.autoencoder, settings.train
    applies = {
        "quantiser": fresh and shape.kind == "transformer" and shape.quantiser,
        "autoencoder": fresh and shape.kind != "none",
        "denoiser": fresh or train.denoiser.has_steps,
        "tuning": settings.model.diffusion.sampler == "deterministic" and train.tuning.has_steps,
    }
    return [name for name in _STAGES if applies[name]]


def train_stage(
    name: str,
    generator: Generator,
    data: TrainingData,
    settings: Settings,
    folder: Path,
    fresh: bool = True,
    log: Callable[[Curve], None] = lambda curve: None,
) -> Curve:
    """Train one stage in place, with its checkpoint in `folder`."""
    optimisation: Optimisation = getattr(settings.train, name)
    seed = int(digest(settings.train.seed, name), 16) >> 2
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(seed - 1)
        module, objective = _STAGES[name](generator.to(data.device), data, optimisation, fresh)
        if not optimisation.has_steps:
            # The quantiser takes its codebooks from its first batch.
            objective(0.0)
            generator.eval()
            return []
    steps, checkpoint = optimisation.step_count(data.training_rows), folder / f"{name}.safetensors"
    curve = optimise(
        module, objective, optimisation, steps, seed, Checkpoints(checkpoint, settings.train.checkpoint_seconds, log)
    )
    generator.eval()
    return curve
