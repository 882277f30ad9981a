"""BezierGAN, which takes no requirement, and CEBGAN, which takes a lift and a drag."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import softplus

from airfoilgen.rivals.bezier import POINTS, BezierGenerator
from airfoilgen.rivals.sinkhorn import sinkhorn_divergence
from airfoilgen.spec.grid import STEPS

_NOISE_SIZE = 10


class Gan(nn.Module, ABC):
    """A position is a lift and a drag (B, 2), in steps of the benchmark grid."""

    is_conditional: bool
    generator: BezierGenerator

    def prepare(self, curves: Tensor) -> None:
        """Take scales and starting weights from a sample of the training data."""
        self.generator.prepare(curves)

    @abstractmethod
    def inputs(self, positions: Tensor, random: torch.Generator | None = None) -> Tensor:
        """What the generator is given for one sample at each position. Both are on the CPU."""

    @abstractmethod
    def losses(self, real: Tensor, inputs: Tensor) -> dict[str, Tensor]:
        """The training `loss` and its terms, from real curves and the inputs for their positions."""


class BezierGan(Gan):
    """An InfoGAN: a discriminator tells real curves from drawn ones, and guesses the latent code of the latter.

    From Chen, Chiu and Fuge (arXiv 2006.12496). Both sides step at once here, on one loss.
    """

    is_conditional = False
    mean: Tensor
    _CODE_SIZE = 4
    _WIDTH = 192
    # About the spread of the data's ordinates, in chords.
    _SCALE = 0.03
    _LEAST_LOG_DEVIATION = -3.0

    def __init__(self, blur: float) -> None:
        """`blur` is the noise on all that the discriminator sees, in chords."""
        super().__init__()
        self.blur = blur
        self.generator = BezierGenerator(self._CODE_SIZE + _NOISE_SIZE)
        self.register_buffer("mean", torch.zeros(POINTS, 2))
        self.discriminator = nn.Sequential(
            nn.Linear(2 * POINTS, self._WIDTH),
            nn.LeakyReLU(0.2),
            nn.Linear(self._WIDTH, self._WIDTH),
            nn.LeakyReLU(0.2),
            nn.Linear(self._WIDTH, 1 + 2 * self._CODE_SIZE),
        )

    def prepare(self, curves: Tensor) -> None:
        super().prepare(curves)
        self.mean.copy_(curves.mean(0))

    def inputs(self, positions: Tensor, random: torch.Generator | None = None) -> Tensor:
        code = 2 * torch.rand(len(positions), self._CODE_SIZE, generator=random) - 1
        return torch.cat([code, 0.5 * torch.randn(len(positions), _NOISE_SIZE, generator=random)], 1)

    def _seen(self, curves: Tensor) -> Tensor:
        return (curves + self.blur * torch.randn_like(curves) - self.mean).flatten(1) / self._SCALE

    def _code_loss(self, verdict: Tensor, inputs: Tensor) -> Tensor:
        """The negative log likelihood of the code, under the Gaussian that the discriminator gives for it."""
        guess, log_deviation = verdict[:, 1:].chunk(2, 1)
        log_deviation = log_deviation.clamp_min(self._LEAST_LOG_DEVIATION)
        return (log_deviation + ((inputs[:, : self._CODE_SIZE] - guess) / log_deviation.exp()).square() / 2).mean()

    def losses(self, real: Tensor, inputs: Tensor) -> dict[str, Tensor]:
        drawn = self.generator(inputs)
        fake = self._seen(drawn.curves)
        on_real, on_fake = self.discriminator(torch.cat([self._seen(real), fake.detach()])).chunk(2)
        # The generator's loss must not teach the discriminator to be fooled.
        frozen = {name: weight.detach() for name, weight in self.discriminator.named_parameters()}
        for_generator = functional_call(self.discriminator, frozen, fake)
        terms = {
            "discriminator": softplus(-on_real[:, 0]).mean() + softplus(on_fake[:, 0]).mean(),
            "generator": softplus(-for_generator[:, 0]).mean(),
            "code": self._code_loss(on_fake, inputs) + self._code_loss(for_generator, inputs),
            "irregularity": drawn.irregularity,
        }
        return {"loss": torch.stack(list(terms.values())).sum(), **terms}


class Cebgan(Gan):
    """The conditional entropic BezierGAN, which has no discriminator.

    It lessens the Sinkhorn divergence between real and drawn pairs of a curve and its condition. From Chen, Wang,
    Pope, Chen and Fuge (Journal of Mechanical Design 144, 021712).
    """

    is_conditional = True
    _ENTROPY = 0.1

    def __init__(self, condition_weight: float) -> None:
        """`condition_weight` is what one step of the grid counts for in the distance between two pairs, in chords."""
        super().__init__()
        self.condition_weight = condition_weight
        self.generator = BezierGenerator(2 + _NOISE_SIZE)

    def inputs(self, positions: Tensor, random: torch.Generator | None = None) -> Tensor:
        return torch.cat([positions - STEPS / 2, torch.randn(len(positions), _NOISE_SIZE, generator=random)], 1)

    def losses(self, real: Tensor, inputs: Tensor) -> dict[str, Tensor]:
        drawn, condition = self.generator(inputs), self.condition_weight * inputs[:, :2]
        fake, real = (torch.cat([curves.flatten(1), condition], 1) for curves in (drawn.curves, real))
        terms = {"divergence": sinkhorn_divergence(fake, real, self._ENTROPY), "irregularity": drawn.irregularity}
        return {"loss": terms["divergence"] + terms["irregularity"], **terms}
