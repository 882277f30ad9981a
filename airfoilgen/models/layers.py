"""Small layers that several networks share."""

import torch
from torch import Tensor, nn


class Exact(nn.Linear):
    """A linear layer that stays in float32 under autocast. Three digits are too few for a network's two ends."""

    def forward(self, inputs: Tensor) -> Tensor:
        with torch.autocast(inputs.device.type, enabled=False):
            return super().forward(inputs.float())

    def zeroed(self) -> "Exact":
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)
        return self


class Standardise(nn.Module):
    """Subtracts a mean and divides by a spread, both taken from the training data."""

    mean: Tensor
    spread: Tensor

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("spread", torch.ones(shape))

    def fit(self, values: Tensor) -> None:
        values = values.reshape(-1, *self.mean.shape)
        self.mean.copy_(values.mean(0))
        self.spread.copy_(values.std(0, correction=0).clamp_min(1e-4))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.spread


class GatedBlock(nn.Module):
    """A residual block with a gated hidden layer, which lets the condition multiply the state."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate, self.value, self.out = (nn.Linear(width, width) for _ in range(3))

    def forward(self, state: Tensor) -> Tensor:
        normal = nn.functional.layer_norm(state, state.shape[-1:])
        return state + self.out(nn.functional.silu(self.gate(normal)) * self.value(normal))


def residual_mlp(inputs: int, width: int, depth: int, outputs: int) -> nn.Sequential:
    """A network that starts out as the zero function."""
    return nn.Sequential(
        Exact(inputs, width), *(GatedBlock(width) for _ in range(depth)), Exact(width, outputs).zeroed()
    )


class Convolution(nn.Linear):
    """A 1-D convolution of width 3 over (B, length, channels). On short signals a matrix product is fastest."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(3 * inputs, outputs)

    def forward(self, signal: Tensor) -> Tensor:
        edge = torch.zeros_like(signal[:, :1])
        before, after = torch.cat([edge, signal[:, :-1]], 1), torch.cat([signal[:, 1:], edge], 1)
        return super().forward(torch.cat([before, signal, after], 2))


class ConvolutionBlock(nn.Module):
    """A 1-D ResNet block. `shift` (B, channels) carries the condition, if there is one."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.second = Convolution(channels, channels), Convolution(channels, channels)

    def forward(self, signal: Tensor, shift: Tensor | None = None) -> Tensor:
        hidden = self.first(nn.functional.layer_norm(signal, signal.shape[-2:]))
        return signal + self.second(nn.functional.silu(hidden if shift is None else hidden + shift[:, None]))


def sinusoids(position: Tensor, size: int, longest: float) -> Tensor:
    """Sines and cosines (..., size) of `position`, with periods from 2 pi up to 2 pi times `longest`."""
    angle = position[..., None] * longest ** -torch.linspace(0, 1, size // 2, device=position.device)
    return torch.cat([angle.sin(), angle.cos()], -1)


def principal_axes(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The leading axes (count, D) of the rows' covariance, and the standard deviation (count,) along each."""
    variance, axes = torch.linalg.eigh(values.double().T.cov())
    return axes.T.flip(0)[:count].float(), variance.flip(0)[:count].clamp_min(1e-14).sqrt().float()
