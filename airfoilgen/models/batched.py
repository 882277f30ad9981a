"""Running a generator on any number of requests or shapes, in batches and without gradients."""

from collections.abc import Callable

import torch
from torch import Tensor

from airfoilgen.base.hardware import batch_on, reduced_precision
from airfoilgen.models.generator import Generator
from airfoilgen.spec.spec import Spec

_BATCH = 1024


@torch.no_grad()
def in_batches(function: Callable[..., Tensor], *inputs: Tensor | Spec) -> Tensor:
    size = batch_on(inputs[0].device, _BATCH)
    starts = range(0, len(inputs[0]), size)
    return torch.cat([function(*(given[start : start + size] for given in inputs)) for start in starts])


def sample_latents(
    generator: Generator, wanted: Spec, random: torch.Generator, guidance: float | None = None
) -> Tensor:
    """One raw sample for each request."""
    # A thousand noisy steps wash out bf16's rounding; a few deterministic ones keep it, and are quick enough without.
    with reduced_precision(generator.device, generator.architecture.diffusion.sampler == "ancestral"):
        return in_batches(lambda part: generator.sample(part, random, guidance=guidance), wanted.to(generator.device))


def sample_profiles(generator: Generator, wanted: Spec, seed: int, guidance: float | None = None) -> Tensor:
    latents = sample_latents(generator, wanted, torch.Generator().manual_seed(seed), guidance)
    return in_batches(generator.profiles, latents)
