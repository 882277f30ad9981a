"""Stock NeuralFoil as an evaluator, over the installed package's own weights."""

from abc import abstractmethod
from functools import cache
from importlib.metadata import version

import torch
from torch import Tensor

from airfoilgen.aero.evaluator import Performance, Surrogate
from airfoilgen.aero.kulfan import fit_kulfan
from airfoilgen.aero.network import Network, Weights, stock_weights
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.config.settings import ModelSize

DEFAULT_SIZE: ModelSize = "xlarge"
LARGEST_SIZE: ModelSize = "xxxlarge"


class NetworkEvaluator(Surrogate):
    """It computes on the device, and in the precision, of the features that it is given."""

    # That of the stock network that it is, or was made from.
    size: str

    def __init__(self) -> None:
        self._networks: dict[tuple[torch.device, torch.dtype], Network] = {}

    @abstractmethod
    def weights(self) -> Weights: ...

    def from_features(self, features: Tensor, point: OperatingPoint) -> Performance:
        place = features.device, features.dtype
        if place not in self._networks:
            # Built as ordinary tensors, or a first call under inference mode would bar later gradients.
            with torch.inference_mode(False):
                self._networks[place] = Network({name: value.to(*place) for name, value in self.weights().items()})
        return self._networks[place](features, point)

    def __deepcopy__(self, memo: object) -> "NetworkEvaluator":
        return self


class NeuralFoil(NetworkEvaluator):
    """It has no uncertainty, and sees no pressure ahead of 1/64 of the chord. It takes a flap as a sheared shape."""

    name = "neuralfoil"

    def __init__(self, size: ModelSize) -> None:
        super().__init__()
        self.size = size

    @property
    def key(self) -> str:
        return f"neuralfoil-{version('neuralfoil')}-{self.size}"

    def weights(self) -> Weights:
        return stock_weights(self.size)

    def features(self, ordinates: Tensor) -> Tensor:
        return fit_kulfan(ordinates)


def neuralfoil(size: ModelSize = DEFAULT_SIZE) -> NeuralFoil:
    return _of_size(size)


_of_size = cache(NeuralFoil)
