import pytest
import torch

from airfoilgen.config.presets import resolve_settings
from airfoilgen.models.diffusion import (
    Denoiser,
    guide,
    sample_ancestral,
    sample_deterministic,
    sampling_levels,
    training_levels,
)
from airfoilgen.models.latent import LatentSpace


def gaussian(mean, spread):
    """The exact denoiser of a Gaussian."""
    return lambda x, sigma: (spread**2 * x + sigma**2 * mean) / (spread**2 + sigma**2)


def test_the_ancestral_sampler_draws_a_known_gaussian():
    torch.manual_seed(0)
    levels = sampling_levels("linear", 1000)
    drawn = sample_ancestral(gaussian(1.5, 0.4), torch.randn(40_000) * levels[0], levels, lambda: torch.randn(40_000))
    assert (drawn.mean().item(), drawn.std().item()) == pytest.approx((1.5, 0.4), abs=0.008)


def test_the_ancestral_sampler_is_equation_24_step_for_step():
    noises = torch.randn(1001, 5, generator=torch.Generator().manual_seed(0)).double()
    betas, estimate = torch.linspace(1e-4, 0.02, 1000).double(), gaussian(0.7, 0.3)
    kept, z = (1 - betas).cumprod(0), noises[0]
    for t in reversed(range(1000)):
        sigma, x = (1 / kept[t] - 1).sqrt(), z / kept[t].sqrt()
        predicted = (x - estimate(x, sigma)) / sigma
        z = (z - betas[t] / (1 - kept[t]).sqrt() * predicted) / (1 - betas[t]).sqrt() + (t > 0) * betas[
            t
        ].sqrt() * noises[1000 - t]
    ours = sample_ancestral(
        estimate, noises[0] / kept[-1].sqrt(), sampling_levels("linear", 1000).double(), iter(noises[1:]).__next__
    )
    torch.testing.assert_close(ours, z, atol=1e-4, rtol=0)


def test_the_deterministic_sampler_follows_the_probability_flow():
    levels, noise = sampling_levels("geometric", 24), torch.linspace(-2, 2, 9)
    drawn = sample_deterministic(gaussian(0.5, 0.8), 0.5 + noise * (0.8**2 + levels[0] ** 2).sqrt(), levels)
    torch.testing.assert_close(drawn, 0.5 + 0.8 * noise, atol=0.015, rtol=0)


def test_guidance_extrapolates_between_gaussians_of_one_spread():
    x, sigma = torch.linspace(-3, 3, 7), torch.tensor(0.9)
    torch.testing.assert_close(
        guide(gaussian(1, 0.5), gaussian(0.25, 0.5), 3)(x, sigma), gaussian(4 - 0.75, 0.5)(x, sigma)
    )


def test_a_silent_network_is_the_gaussian_denoiser():
    denoiser = Denoiser(lambda x, *_: torch.zeros_like(x), resolve_settings().model.diffusion)
    x, sigma, spread = torch.ones(1, 3), torch.tensor([0.6]), torch.tensor([1.0, 0.3, 0.02])
    torch.testing.assert_close(denoiser(x, sigma, None, spread), gaussian(0, spread)(x, sigma))


def test_a_noise_predictor_is_scored_on_the_noise():
    torch.manual_seed(0)
    silent = Denoiser(lambda x, *_: torch.zeros_like(x), resolve_settings(recipe="paper").model.diffusion)
    clean, sigma = torch.randn(20_000, 2), training_levels(silent.settings, 20_000)
    assert silent.loss(clean, sigma, None, torch.ones(2)).item() == pytest.approx(1, abs=0.03)


def test_the_latent_space_keeps_the_root_of_each_scale():
    torch.manual_seed(0)
    factors, space = torch.randn(20_000, 3), LatentSpace(3)
    latent = factors @ torch.randn(3, 3) + 5
    space.fit(latent, factors * torch.tensor([1, 0.25, 0.01]), 0.5, 2.0)
    assert space.spread.tolist() == pytest.approx([2, 1, 0.2], rel=0.03)
    torch.testing.assert_close(space.invert(space(latent)), latent, atol=1e-4, rtol=0)
