"""Autoencoders from an outline (B, OUTLINE_POINTS, 2) to a latent (B, D) and on to a CS-Rep (paper, section 3.2)."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from scipy.interpolate import CubicSpline
from torch import Tensor, nn

from airfoilgen.config.settings import AutoencoderSettings
from airfoilgen.geometry.csrep import sweep
from airfoilgen.geometry.distance import OUTLINE_POINTS
from airfoilgen.geometry.envelope import CONTROL_COUNT, spline_basis
from airfoilgen.geometry.stations import STATIONS
from airfoilgen.models.layers import Exact, Standardise, principal_axes, residual_mlp


class Codec(nn.Module, ABC):
    """What the diffusion model needs of a representation."""

    @abstractmethod
    def latents_of(self, outline: Tensor, csrep: Tensor) -> Tensor: ...

    @abstractmethod
    def profiles(self, latent: Tensor) -> Tensor: ...


class Autoencoder(Codec):
    def prepare(self, outline: Tensor, csrep: Tensor) -> None:
        """Take scales and starting weights from a sample of the training data."""

    @abstractmethod
    def read(self, outline: Tensor) -> Tensor:
        """The part of encoding that this network's training does not change, and so need not repeat."""

    @abstractmethod
    def embed(self, reading: Tensor) -> Tensor: ...

    def encode(self, outline: Tensor) -> Tensor:
        return self.embed(self.read(outline))

    @abstractmethod
    def decode(self, latent: Tensor) -> Tensor:
        """Control values (B, 2, K), which `sweep` turns into valid profiles."""

    @abstractmethod
    def losses(self, reading: Tensor, csrep: Tensor) -> dict[str, Tensor]:
        """The training `loss`, and its terms for the log."""

    def latents_of(self, outline: Tensor, csrep: Tensor) -> Tensor:
        return self.encode(outline)

    def profiles(self, latent: Tensor) -> Tensor:
        return sweep(self.decode(latent)).ordinates


def _shape_metric() -> Tensor:
    """A matrix M (2K, 2K) such that |M d| is the size of the change d to the two splines, ripples counted extra."""
    t = np.sqrt(STATIONS)
    form = sum(weight * spline_basis(t, order).T @ spline_basis(t, order) for order, weight in ((0, 1), (2, 2e-6)))
    return torch.tensor(np.kron(np.eye(2), np.linalg.cholesky(form / len(t)).T), dtype=torch.float32)


class MlpAutoencoder(Autoencoder):
    """The best linear autoencoder, with a small network on each side that learns what it misses."""

    metric: Tensor
    # The outline is reduced to this many whitened principal components.
    _FEATURES = 48
    # The size, in chords, of the corrections that the decoder's network works in.
    _CORRECTION = 1e-3

    def __init__(self, settings: AutoencoderSettings) -> None:
        super().__init__()
        self.stride, size = settings.stride, settings.latent_size
        self.register_buffer("metric", _shape_metric())
        self.features = Exact(2 * len(range(0, OUTLINE_POINTS, self.stride)), self._FEATURES)
        self.linear_encoder, self.linear_decoder = Exact(self._FEATURES, size), Exact(size, 2 * CONTROL_COUNT)
        for fixed in (self.features, self.linear_encoder, self.linear_decoder):
            fixed.requires_grad_(False)
        self.latent_correction = Standardise(size)
        self.encoder = residual_mlp(self._FEATURES, settings.width, settings.depth, size)
        self.decoder = residual_mlp(size, settings.width, settings.depth, 2 * CONTROL_COUNT)

    def prepare(self, outline: Tensor, csrep: Tensor) -> None:
        def assign(layer: Exact, weight: Tensor, centre: Tensor) -> None:
            layer.weight.copy_(weight)
            layer.bias.copy_(-weight @ centre)

        points, controls = outline[:, :: self.stride].flatten(1), csrep.flatten(1)
        axes, spread = principal_axes(points, self._FEATURES)
        # The floor keeps a rough outline's noise from being whitened into a large input.
        assign(self.features, axes / (spread[:, None] + 3e-4), points.mean(0))

        axes, spread = principal_axes(controls @ self.metric.T, self.linear_encoder.out_features)
        latent = (controls - controls.mean(0)) @ self.metric.T @ axes.T / spread
        self.linear_decoder.weight.copy_(torch.linalg.solve(self.metric, axes.T * spread))
        self.linear_decoder.bias.copy_(controls.mean(0))

        features = self.features(points).double()
        ridge = features.T @ features + 1e-3 * torch.eye(self._FEATURES, device=features.device)
        self.linear_encoder.zeroed().weight.copy_(torch.linalg.solve(ridge, features.T @ latent.double()).T)
        self.latent_correction.fit(latent - self.linear_encoder(features))

    def read(self, outline: Tensor) -> Tensor:
        return self.features(outline[:, :: self.stride].flatten(1))

    def embed(self, reading: Tensor) -> Tensor:
        return self.linear_encoder(reading) + self.latent_correction.spread * self.encoder(reading)

    def decode(self, latent: Tensor) -> Tensor:
        return (self.linear_decoder(latent) + self._CORRECTION * self.decoder(latent)).unflatten(1, (2, CONTROL_COUNT))

    def losses(self, reading: Tensor, csrep: Tensor) -> dict[str, Tensor]:
        error = (self.decode(self.embed(reading)) - csrep).flatten(1) @ self.metric.T
        return {"loss": error.norm(dim=1).mean() / self._CORRECTION}


def with_tidy_tail(ordinates: Tensor) -> Tensor:
    """As a user would, put the tail of profiles (B, 2, N) on the chord, and close it where its two points overlap."""
    tail = ordinates[..., -1:]
    half_gap = ((tail[:, :1] - tail[:, 1:]) / 2).clamp_min(0)
    return ordinates + ordinates.new_tensor(STATIONS) * (torch.cat([half_gap, -half_gap], 1) - tail)


class RawCoordinates(Codec):
    """The baseline without an autoencoder or CS-Rep: the latent is both surfaces' ordinates at a few stations."""

    spline: Tensor

    def __init__(self, settings: AutoencoderSettings) -> None:
        super().__init__()
        self.kept = np.linspace(0, len(STATIONS) - 1, settings.latent_size // 2 + 1).round().astype(int)
        through = CubicSpline(self.kept, np.eye(len(self.kept)))(np.arange(len(STATIONS)))
        self.register_buffer("spline", torch.tensor(through.T[1:], dtype=torch.float32))

    def latents_of(self, outline: Tensor, csrep: Tensor) -> Tensor:
        return sweep(csrep).ordinates[..., self.kept[1:]].mT.flatten(1)

    def profiles(self, latent: Tensor) -> Tensor:
        return with_tidy_tail(latent.unflatten(1, (-1, 2)).mT @ self.spline)
