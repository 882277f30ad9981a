"""What gives a section's performance. NeuralFoil, the calibrated network and XFoil each implement `Evaluator`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor

from airfoilgen.aero.point import OperatingPoint, Value, is_number
from airfoilgen.aero.polars import alpha_at_lift
from airfoilgen.aero.pressure import pressure_of

# The figures that have an uncertainty, in the order of its last axis. Those of drag and pressure are relative.
UNCERTAIN = ("cl", "cd", "cm", "cp_min")
# The share of points at which XFoil's figure lies within the uncertainty.
COVERAGE = 0.9
# At a confidence of TRUSTED, figures can be relied on. Under PLAUSIBLE, they are guesses.
TRUSTED, PLAUSIBLE = 0.9, 0.5
# The polar on which a lift is first sought, and a rough one that is mirrored for a negative lift.
_ANGLES, _ROUGH_ANGLES = torch.arange(-20.0, 23.0), torch.linspace(-8, 20, 8)


@dataclass(frozen=True)
class Performance:
    """Each field starts with the axes that the sections and the operating point broadcast to."""

    cl: Tensor
    cd: Tensor
    cm: Tensor
    # The chance that XFoil converges here, from 0 to 1.
    confidence: Tensor
    # (..., 2): where the upper and the lower boundary layer turn turbulent. A network may overshoot 0 or 1 a little.
    transition: Tensor
    # (..., 2, S): the speeds that `aero.pressure` defines, upper surface first. Stock NeuralFoil lacks the peaks.
    speed: Tensor
    mach: Value = 0.0
    # (..., 4): for UNCERTAIN, the logarithm of the error that is not exceeded. None where it is not known.
    log_uncertainty: Tensor | None = None

    @property
    def cp(self) -> Tensor:
        """The pressure coefficient (..., 2, S) of each speed."""
        if not is_number(self.mach):
            return pressure_of(self.speed, self.mach[..., None, None])  # type: ignore[index]
        return pressure_of(self.speed, self.mach) if self.mach else 1 - self.speed.square()

    @property
    def cp_min(self) -> Tensor:
        return self.cp.amin((-2, -1))

    def uncertainty(self, figure: str) -> Tensor:
        """How far XFoil's figure may lie from this one, either way and in its own unit. 0 where it is not known."""
        if self.log_uncertainty is None:
            return self.cl.new_zeros(self.cl.shape)
        size = self.log_uncertainty[..., UNCERTAIN.index(figure)].exp()
        if figure == "cd":
            return size * self.cd
        if figure == "cp_min":
            return size * (1 - self.cp_min)
        return size


class Evaluator(ABC):
    # What users call it.
    name: str
    # The degrees between the angles from which a stall is found.
    polar_step = 1.0

    @property
    @abstractmethod
    def key(self) -> str:
        """What tells its figures from any other's, in shards' keys and models' cards."""

    @abstractmethod
    def __call__(self, ordinates: Tensor, point: OperatingPoint) -> Performance:
        """The performance of profiles (..., 2, N). Inputs are taken as they come, unchecked."""

    def along(self, ordinates: Tensor, point: OperatingPoint) -> Performance:
        """The same for polars: profiles (B, 2, N), and alphas (K, B) that follow each other by small steps."""
        return self(ordinates, point)

    @abstractmethod
    def at_lifts(
        self, ordinates: Tensor, point: OperatingPoint, lift: Tensor, rough: bool = False
    ) -> tuple[Tensor, Performance]:
        """The alpha at which each lift is reached before stall, and the performance there.

        Where `lift` is NaN, the point's own alpha is kept. `rough` trades accuracy for time.
        """


class Surrogate(Evaluator):
    """A differentiable evaluator that sees a profile through a few linear features. A search linearises in those."""

    has_uncertainty = False

    @abstractmethod
    def features(self, ordinates: Tensor) -> Tensor:
        """The features (..., F) of profiles (..., 2, N). The first 18 are Kulfan's weights."""

    @abstractmethod
    def from_features(self, features: Tensor, point: OperatingPoint) -> Performance: ...

    def __call__(self, ordinates: Tensor, point: OperatingPoint) -> Performance:
        return self.from_features(self.features(ordinates), point)

    def at_lifts(
        self, ordinates: Tensor, point: OperatingPoint, lift: Tensor, rough: bool = False
    ) -> tuple[Tensor, Performance]:
        """A lift that is out of reach gives the stall that comes nearest."""
        features = self.features(ordinates)

        def at(alpha: Tensor) -> Performance:
            return self.from_features(features, point.at(alpha))

        angles = (_ROUGH_ANGLES if rough else _ANGLES).to(features).view(-1, *[1] * (features.dim() - 1))
        if rough:
            angles = (-angles.flip(0)).where(lift < 0, angles)
        polar = at(angles)
        # Points that differ only in their lift share one polar.
        cl, cd, _ = torch.broadcast_tensors(polar.cl, polar.cd, lift)
        alpha = alpha_at_lift(lambda alpha: at(alpha).cl, angles, cl, cd, lift, rough)
        alpha = alpha.where(lift.isfinite(), point.alpha)
        return alpha, at(alpha)
