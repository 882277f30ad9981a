"""The networks inside the denoiser. Each maps a scaled latent (B, D), log sigma and a condition to (B, D)."""

import torch
from torch import Tensor, nn

from airfoilgen.models.layers import ConvolutionBlock, Exact, GatedBlock, sinusoids

_LEVEL_FEATURES = 16


def _level_features(log_sigma: Tensor) -> Tensor:
    return sinusoids(3 * log_sigma, _LEVEL_FEATURES, longest=20)


class MlpDenoiser(nn.Module):
    def __init__(self, size: int, width: int, depth: int) -> None:
        super().__init__()
        self.condition_size = width
        self.latent, self.level = Exact(size, width), Exact(_LEVEL_FEATURES, width)
        self.blocks = nn.Sequential(*(GatedBlock(width) for _ in range(depth)), Exact(width, size).zeroed())

    def forward(self, x: Tensor, log_sigma: Tensor, condition: Tensor) -> Tensor:
        return self.blocks(self.latent(x) + self.level(_level_features(log_sigma)) + condition)


class _Level(nn.Module):
    """The ResNet blocks at one resolution of the UNet."""

    def __init__(self, channels: int, depth: int, condition_size: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(ConvolutionBlock(channels) for _ in range(depth))
        self.shifts = nn.Linear(condition_size, depth * channels)

    def forward(self, signal: Tensor, condition: Tensor) -> Tensor:
        for block, shift in zip(self.blocks, self.shifts(condition).chunk(len(self.blocks), -1), strict=True):
            signal = block(signal, shift)
        return signal


class UNetDenoiser(nn.Module):
    """A 1-D UNet. The latent is read as 8 positions; each level down halves the length and doubles the channels."""

    LENGTH = 8

    def __init__(self, size: int, width: int, depth: int) -> None:
        super().__init__()
        self.condition_size, channels = 2 * width, (width, 2 * width)
        self.level = Exact(_LEVEL_FEATURES, self.condition_size)
        self.stem, self.head = Exact(size // self.LENGTH, width), Exact(width, size // self.LENGTH).zeroed()
        # Unlike an image's pixels, the positions are not interchangeable.
        self.position = nn.Parameter(0.3 * torch.randn(1, self.LENGTH, width))
        self.down, self.up = (nn.ModuleList(_Level(c, depth, self.condition_size) for c in channels) for _ in range(2))
        self.middle = _Level(4 * width, depth, self.condition_size)
        self.shorten, self.lengthen = (nn.ModuleList(nn.Linear(2 * c, 2 * c) for c in channels) for _ in range(2))

    def forward(self, x: Tensor, log_sigma: Tensor, condition: Tensor) -> Tensor:
        condition = nn.functional.silu(self.level(_level_features(log_sigma)) + condition)
        signal, skipped = self.stem(x.unflatten(1, (self.LENGTH, -1))) + self.position, []
        for level, shorten in zip(self.down, self.shorten, strict=True):
            skipped.append(signal := level(signal, condition))
            signal = shorten(signal.reshape(len(x), signal.shape[1] // 2, -1))
        signal = self.middle(signal, condition)
        for level, lengthen, skip in reversed(list(zip(self.up, self.lengthen, skipped, strict=True))):
            signal = level(lengthen(signal).view_as(skip) + skip, condition)
        return self.head(signal).flatten(1)
