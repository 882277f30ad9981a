"""How requirements reach the denoiser. Each embedding maps a batch of them to (B, W)."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from airfoilgen.base.errors import InputError
from airfoilgen.models.layers import Exact, GatedBlock
from airfoilgen.spec.grid import CD_EDGES, CL_EDGES, CLASS_COUNT, GRID_POINT, OFF_GRID, STEPS, class_requests
from airfoilgen.spec.requests import REQUESTED
from airfoilgen.spec.spec import Spec


class Embedding(nn.Module, ABC):
    @abstractmethod
    def read(self, wanted: Spec) -> Tensor:
        """The part of embedding that uses no weights."""

    @abstractmethod
    def embed(self, reading: Tensor) -> Tensor: ...

    def forward(self, wanted: Spec) -> Tensor:
        return self.embed(self.read(wanted))


class RangeEmbedding(Embedding):
    """Any operating point, with a value, a range or nothing for each quantity."""

    _FARTHEST = 6.0

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(Exact(2 + 6 * len(REQUESTED), width), GatedBlock(width))

    def embed(self, reading: Tensor) -> Tensor:
        return self.layers(reading)

    def read(self, wanted: Spec) -> Tensor:
        log_re, alpha = (
            (wanted.alpha.new_ones(1, 1) * wanted.point.re / 1e6).log().expand(len(wanted), 1)[:, 0],
            wanted.alpha[:, 0],
        )

        def standard(bound: Tensor) -> Tensor:
            # Taking out what every section does with alpha and Re leaves what tells sections apart.
            cl, cd, cm, thickness = bound.unbind(1)
            log_cd = cd.clamp_min(1e-9).log() + 4.75 + 0.28 * log_re - 0.05 * alpha
            values = (cl - 0.1 * alpha - 0.4) / 0.3, log_cd / 0.3, (cm + 0.08) / 0.06, (thickness - 0.15) / 0.05
            return torch.stack(values, 1).clamp(-self._FARTHEST, self._FARTHEST).where(bound.isfinite(), 0)

        low, high, has_low, has_high = (
            standard(wanted.low),
            standard(wanted.high),
            wanted.low.isfinite(),
            wanted.high.isfinite(),
        )
        tightness = (-4 * (high - low)).exp() * (has_low & has_high)
        point = torch.stack([log_re / 1.5, (alpha - 3) / 4], 1)
        return torch.cat([point, low, high, has_low, has_high, tightness, wanted.exact], 1)


class ClassEmbedding(Embedding):
    """The paper's 25 classes. The null class is a zero vector (Eq. 27)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.table = nn.Embedding(CLASS_COUNT + 1, width, padding_idx=0)

    def embed(self, reading: Tensor) -> Tensor:
        return self.table(reading)

    def read(self, wanted: Spec) -> Tensor:
        """Each request's row of the table: its class plus one."""
        if ((wanted.alpha != GRID_POINT.alpha) | (wanted.point.re != GRID_POINT.re)).any():
            raise InputError(
                "this model knows only Re 2e6 and alpha 0; for another operating point use the fast recipe"
            )
        known = class_requests(torch.arange(OFF_GRID, CLASS_COUNT)).to(wanted.device)
        asked, offered = (torch.cat([r.low, r.high], 1) for r in (wanted, known))
        matches = asked[:, None].isclose(offered).all(2)
        if not matches.any(1).all():
            cl, cd = (", ".join(f"{edge:g}" for edge in edges) for edges in (CL_EDGES, CD_EDGES))
            raise InputError(
                f"this model takes only one of its 25 classes, or no requirement: a cl range between neighbours in {cl}"
                f" with a cd range between neighbours in {cd}, and no cm or thickness"
            )
        return matches.byte().argmax(1)


class LiftEmbedding(ClassEmbedding):
    """Only the lift of a class, as for the first rival in Table 6."""

    def read(self, wanted: Spec) -> Tensor:
        return (super().read(wanted) - 1) // STEPS + 1


class DragEmbedding(ClassEmbedding):
    """Only the drag of a class."""

    def read(self, wanted: Spec) -> Tensor:
        rows = super().read(wanted)
        return ((rows - 1) % STEPS + 1).masked_fill(rows == 0, 0)
