"""The whole generative network: requirements in, latents out, and the decoder that turns them into profiles."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.aero.neuralfoil import neuralfoil
from airfoilgen.base.errors import InputError
from airfoilgen.config.settings import Architecture, AutoencoderSettings
from airfoilgen.geometry.envelope import CONTROL_COUNT
from airfoilgen.models.autoencoder import Autoencoder, Codec, MlpAutoencoder, RawCoordinates
from airfoilgen.models.briefs import BriefReader
from airfoilgen.models.conditions import ClassEmbedding, DragEmbedding, Embedding, LiftEmbedding, RangeEmbedding
from airfoilgen.models.denoisers import MlpDenoiser, UNetDenoiser
from airfoilgen.models.diffusion import Denoiser, guide, sample_ancestral, sample_deterministic, sampling_levels
from airfoilgen.models.latent import LatentSpace
from airfoilgen.models.transformer import TransformerAutoencoder
from airfoilgen.spec.spec import Spec

_AUTOENCODERS: dict[str, Callable[[AutoencoderSettings], Codec]] = {
    "mlp": MlpAutoencoder,
    "transformer": TransformerAutoencoder,
    "none": RawCoordinates,
}
_DENOISERS: dict[str, type[MlpDenoiser | UNetDenoiser]] = {"mlp": MlpDenoiser, "unet": UNetDenoiser}
_EMBEDDINGS: dict[str, Callable[[int], Embedding]] = {
    "ranges": RangeEmbedding,
    "classes": ClassEmbedding,
    "lift": LiftEmbedding,
    "drag": DragEmbedding,
}


class Generator(nn.Module):
    """Outside this class, a latent is always in the diffusion model's coordinates."""

    # How the training shapes vary: principal directions (2K, 2K) of their control values, each one deviation long.
    variation: Tensor

    def __init__(self, architecture: Architecture, evaluator: Surrogate | None = None) -> None:
        """The `evaluator` labels its training and measures its samples. By default, it is stock NeuralFoil."""
        super().__init__()
        self.evaluator = evaluator or neuralfoil()
        self.register_buffer("variation", torch.zeros(2 * CONTROL_COUNT, 2 * CONTROL_COUNT))
        self.architecture = architecture
        shape, diffusion = architecture.autoencoder, architecture.diffusion
        self.codec: Codec = _AUTOENCODERS[shape.kind](shape)
        self.space = LatentSpace(shape.latent_size)
        network = _DENOISERS[diffusion.network](shape.latent_size, diffusion.width, diffusion.depth)
        self.denoiser = Denoiser(network, diffusion)
        self.embedding = _EMBEDDINGS[diffusion.condition](network.condition_size)
        self.reader = BriefReader(network.condition_size, shape.latent_size) if diffusion.reads_briefs else None

    @property
    def autoencoder(self) -> Autoencoder:
        if not isinstance(self.codec, Autoencoder):
            raise InputError(
                "this model is the raw-coordinate baseline, which has no CS-Rep; it gives only raw samples"
            )
        return self.codec

    @property
    def device(self) -> torch.device:
        return self.space.mean.device

    def noise(self, count: int, random: torch.Generator | None = None) -> Tensor:
        """Drawn on the CPU, so that a seed means the same on every device."""
        return torch.randn(count, len(self.space.mean), generator=random).to(self.device)

    def sample(
        self,
        wanted: Spec,
        random: torch.Generator | None = None,
        *,
        noise: Tensor | None = None,
        steps: int | None = None,
        guidance: float | None = None,
    ) -> Tensor:
        """One latent for each request. Differentiable. The keywords replace the model's own settings."""
        omega = self.architecture.diffusion.guidance if guidance is None else guidance
        if not omega or not wanted.is_asked.any():
            return self.denoise(self.embedding(wanted), random, noise=noise, steps=steps)
        guided = self.embedding(wanted.dropped()), omega
        return self.denoise(self.embedding(wanted), random, noise=noise, steps=steps, guided=guided)

    def denoise(
        self,
        condition: Tensor,
        random: torch.Generator | None = None,
        *,
        noise: Tensor | None = None,
        steps: int | None = None,
        guided: tuple[Tensor | None, float] = (None, 0.0),
    ) -> Tensor:
        """One latent for each embedded condition (B, W). `guided` has the condition to be guided from, and omega."""
        settings, spread, (null, omega) = self.architecture.diffusion, self.space.spread, guided
        estimate = guide(
            partial(self.denoiser, condition=condition, spread=spread),
            partial(self.denoiser, condition=null, spread=spread),
            omega,
            settings.guidance_below,
        )
        levels = sampling_levels(settings.schedule, steps or settings.steps).to(self.device)
        x = (self.noise(len(condition), random) if noise is None else noise) * spread.hypot(levels[0])
        if settings.sampler == "ancestral":
            return sample_ancestral(estimate, x, levels, partial(self.noise, len(x), random))
        return sample_deterministic(estimate, x, levels)

    def encode(self, outline: Tensor) -> Tensor:
        return self.space(self.autoencoder.encode(outline))

    def decode(self, latent: Tensor) -> Tensor:
        """Control values (B, 2, K)."""
        return self.autoencoder.decode(self.space.invert(latent))

    def profiles(self, latent: Tensor) -> Tensor:
        return self.codec.profiles(self.space.invert(latent))
