"""What gives a section's performance. NeuralFoil, the calibrated network and XFoil each implement `Evaluator`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from torch import Tensor

from airfoilgen.aero.point import OperatingPoint, Value, is_number
from airfoilgen.aero.pressure import pressure_of

# The figures that have an uncertainty, in the order of its last axis. Those of drag and pressure are relative.
UNCERTAIN = ("cl", "cd", "cm", "cp_min")
# The share of points at which XFoil's figure lies within the uncertainty.
COVERAGE = 0.9
# At a confidence of TRUSTED, figures can be relied on. Under PLAUSIBLE, they are guesses.
TRUSTED, PLAUSIBLE = 0.9, 0.5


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

    @property
    @abstractmethod
    def key(self) -> str:
        """What tells its figures from any other's, in shards' keys and models' cards."""

    @abstractmethod
    def __call__(self, ordinates: Tensor, point: OperatingPoint) -> Performance:
        """The performance of profiles (..., 2, N). Inputs are taken as they come, unchecked."""


class Surrogate(Evaluator):
    """A differentiable evaluator that sees a profile through a few linear features. A search linearises in those."""

    @abstractmethod
    def features(self, ordinates: Tensor) -> Tensor:
        """The features (..., F) of profiles (..., 2, N). The first 18 are Kulfan's weights."""

    @abstractmethod
    def from_features(self, features: Tensor, point: OperatingPoint) -> Performance: ...

    def __call__(self, ordinates: Tensor, point: OperatingPoint) -> Performance:
        return self.from_features(self.features(ordinates), point)
