"""The diffusion process, guidance and the samplers (paper, section 3.3).

A noisy latent is x = z + sigma * noise, and a denoiser estimates z from x and sigma. The paper's z_t is
x / sqrt(1 + sigma^2), and its running product of alphas is 1 / (1 + sigma^2).
"""

import math
from collections.abc import Callable
from functools import cache
from itertools import pairwise

import torch
from torch import Tensor, nn

from airfoilgen.config.settings import DiffusionSettings

Estimate = Callable[[Tensor, Tensor], Tensor]

_BETA_RANGE = (1e-4, 0.02)
_LINEAR_STEPS = 1000
_GEOMETRIC_RANGE = (8.0, 0.05)
# With the geometric schedule, training's noise levels are log-normal (Karras et al., 2022).
_LOG_SIGMA_MEAN, _LOG_SIGMA_DEVIATION = -0.7, 1.5


@cache
def _linear_levels() -> Tensor:
    """Eqs 23 and 25: sigma after each step of the forward process."""
    kept = (1 - torch.linspace(*_BETA_RANGE, _LINEAR_STEPS, dtype=torch.float64)).cumprod(0)
    return (1 / kept - 1).sqrt().float()


def sampling_levels(schedule: str, steps: int) -> Tensor:
    """The falling noise levels (steps + 1,) that a sampler visits. The last is 0."""
    if schedule == "linear":
        levels = _linear_levels()[torch.linspace(_LINEAR_STEPS - 1, 0, steps).round().long()]
    else:
        levels = torch.linspace(math.log(_GEOMETRIC_RANGE[0]), math.log(_GEOMETRIC_RANGE[1]), steps).exp()
    return nn.functional.pad(levels, (0, 1))


def training_levels(settings: DiffusionSettings, count: int) -> Tensor:
    """Random noise levels (count,) to train at."""
    if settings.schedule == "linear":
        return _linear_levels()[(_LINEAR_STEPS * torch.rand(count, dtype=torch.float64) ** settings.level_power).long()]
    return (_LOG_SIGMA_DEVIATION * torch.randn(count) + _LOG_SIGMA_MEAN).exp()


class Denoiser(nn.Module):
    """Turns a network's output into an estimate of the clean latent."""

    def __init__(self, network: nn.Module, settings: DiffusionSettings) -> None:
        super().__init__()
        self.network, self.settings = network, settings

    def _gains(self, sigma: Tensor, spread: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The gains on the network's input, on x itself, and on the network's output."""
        if self.settings.predicts == "noise":
            return (1 + sigma.square()).rsqrt(), torch.ones_like(sigma), -sigma
        # A zero output is then right for Gaussian data, so the network learns only what is not (Karras et al., 2022).
        inward = (spread.square() + sigma.square()).rsqrt()
        return inward, (spread * inward).square(), spread * sigma * inward

    def forward(self, x: Tensor, sigma: Tensor, condition: Tensor, spread: Tensor) -> Tensor:
        """x (B, D), sigma (B,) or (1,), an embedded condition (B, W), and the data's spread (D,)."""
        inward, skip, outward = self._gains(sigma[:, None], spread)
        return skip * x + outward * self.network(inward * x, sigma.log(), condition)

    def loss(self, clean: Tensor, sigma: Tensor, condition: Tensor, spread: Tensor) -> Tensor:
        """The estimate's squared error over the output gain. For a noise predictor that is the error in the noise."""
        estimate = self(clean + sigma[:, None] * torch.randn_like(clean), sigma, condition, spread)
        _, _, outward = self._gains(sigma[:, None], spread.mean())
        return ((estimate - clean) / outward).square().mean()


def guide(conditional: Estimate, unconditional: Estimate, omega: float, below: float | None = None) -> Estimate:
    """Eq. 27. The estimate is linear in the predicted noise, so either may be combined.

    With `below`, only noise levels under that are guided (Kynkaanniemi et al., 2024).
    """

    def guided(x: Tensor, sigma: Tensor) -> Tensor:
        if not omega or (below is not None and sigma >= below):
            return conditional(x, sigma)
        return (1 + omega) * conditional(x, sigma) - omega * unconditional(x, sigma)

    return guided


def sample_ancestral(estimate: Estimate, x: Tensor, levels: Tensor, noise: Callable[[], Tensor]) -> Tensor:
    """Eq. 24, with variance beta."""
    for sigma, following in pairwise(levels[:, None]):
        x = estimate(x, sigma).lerp(x, (following / sigma).square())
        if following > 0:
            alpha = (1 + following.square()) / (1 + sigma.square())
            x = x + (alpha * (sigma.square() - following.square())).sqrt() * noise()
    return x


def sample_deterministic(estimate: Estimate, x: Tensor, levels: Tensor) -> Tensor:
    """The probability flow, by steps that extrapolate the estimate in log sigma (Lu et al., 2022)."""
    previous: tuple[Tensor, Tensor] | None = None
    for sigma, following in pairwise(levels[:, None]):
        clean = ahead = estimate(x, sigma)
        if previous is not None and following > 0:
            previous_clean, previous_sigma = previous
            ahead = clean + (clean - previous_clean) * (sigma / following).log() / (2 * (previous_sigma / sigma).log())
        x, previous = ahead.lerp(x, following / sigma), (clean, sigma)
    return x
