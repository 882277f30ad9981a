"""The coordinates in which latents are diffused.

Noise is the same in every direction, so these coordinates decide what the denoiser spends its capacity on. Whitening
would give a ripple the weight of camber. Here each principal direction keeps a power of its size in shape space.
"""

import torch
from torch import Tensor, nn

from airfoilgen.models.layers import principal_axes


class LatentSpace(nn.Module):
    """An affine map between the autoencoder's latents and the diffusion model's."""

    mean: Tensor
    into: Tensor
    back: Tensor
    # The data's standard deviation along each diffused coordinate.
    spread: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        buffers = {
            "mean": torch.zeros(size),
            "into": torch.eye(size),
            "back": torch.eye(size),
            "spread": torch.ones(size),
        }
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer)

    def fit(self, latent: Tensor, ordinates: Tensor, power: float | None, scale: float) -> None:
        """Fit to latents (B, D) and the profiles (B, 2, N) they stand for."""
        self.mean.copy_(latent.mean(0))
        centred, size = (latent - self.mean).double(), latent.shape[1]
        if power is None:
            into = torch.eye(size).to(centred) / centred.std()
        else:
            axes, spread = principal_axes(centred, size)
            whiten = axes.T.double() / spread.clamp_min(1e-5 * spread[0])
            shapes = ordinates.flatten(1).double()
            rotation, reach, _ = torch.linalg.svd((centred @ whiten).T @ (shapes - shapes.mean(0)), full_matrices=False)
            into = whiten @ rotation * (reach / reach[0]).clamp_min(1e-4) ** power
        into = scale * into
        self.into.copy_(into)
        self.back.copy_(into.inverse())
        self.spread.copy_((centred @ into).std(0).clamp_min(1e-4))

    def forward(self, latent: Tensor) -> Tensor:
        return (latent - self.mean) @ self.into

    def invert(self, diffused: Tensor) -> Tensor:
        return diffused @ self.back + self.mean
