"""Point embeddings for the paper's encoder (section 3.2.1), and the one-hot encoding of its ablation."""

import torch
from torch import Tensor, nn

from airfoilgen.base.hardware import batch_on
from airfoilgen.models.layers import ConvolutionBlock, Exact, Standardise

NEIGHBOURS = 5
DEPTH = 2
_CODE_SIZE = 8
_CODEBOOK_WEIGHT = 0.01


def neighbourhoods(points: Tensor) -> Tensor:
    """Eq. 9: each point with its neighbours (B, L, 2 * NEIGHBOURS). The ends are repeated."""
    places = torch.arange(points.shape[1])[:, None] + torch.arange(NEIGHBOURS) - NEIGHBOURS // 2
    return points[:, places.clamp(0, points.shape[1] - 1)].flatten(2)


class PointQuantiser(nn.Module):
    size = DEPTH * _CODE_SIZE

    def __init__(self, codebook_size: int, width: int) -> None:
        # Only this recipe needs the library, and it takes a second to import.
        from vector_quantize_pytorch import ResidualVQ

        super().__init__()
        self.standardise = Standardise(2 * NEIGHBOURS)
        self.to_code = Exact(2 * NEIGHBOURS, _CODE_SIZE)
        self.rvq = ResidualVQ(
            dim=_CODE_SIZE,
            num_quantizers=DEPTH,
            codebook_size=codebook_size,
            kmeans_init=True,
            dead_code_threshold_ratio=0.05,
        )
        blocks = ConvolutionBlock(width), ConvolutionBlock(width)
        self.decoder = nn.Sequential(Exact(_CODE_SIZE, width), *blocks, Exact(width, 2 * NEIGHBOURS))

    def prepare(self, points: Tensor) -> None:
        self.standardise.fit(neighbourhoods(points))

    def losses(self, points: Tensor) -> dict[str, Tensor]:
        local = self.standardise(neighbourhoods(points))
        quantised, _, codebook = self.rvq(self.to_code(local))
        reconstruction = (self.decoder(quantised) - local).square().mean()
        terms = {"reconstruction": reconstruction, "codebook": codebook.sum()}
        return {"loss": reconstruction + _CODEBOOK_WEIGHT * terms["codebook"], **terms}

    @torch.no_grad()
    def indices(self, points: Tensor) -> Tensor:
        """Eq. 10: each point's nearest code in each layer of the codebook (B, L, DEPTH).

        The library's own search keeps what training needs, and takes several times as long.
        """
        residual, found = self.to_code(self.standardise(neighbourhoods(points))).flatten(0, 1), []
        for codebook in self.rvq.codebooks:
            half_norm = codebook.square().sum(1) / 2
            parts = residual.split(batch_on(residual.device, 256))
            scores = (torch.addmm(half_norm, part, codebook.T, alpha=-1) for part in parts)
            found.append(torch.cat([score.min(1).indices for score in scores]))
            residual = residual - codebook[found[-1]]
        return torch.stack(found, 1).unflatten(0, points.shape[:2]).short()

    def forward(self, indices: Tensor) -> Tensor:
        """The codes of both layers side by side (B, L, size), each layer at unit scale."""
        codebooks = self.rvq.codebooks.detach()
        scaled = codebooks / codebooks.square().mean((1, 2), keepdim=True).sqrt().clamp_min(1e-6)
        return scaled[torch.arange(DEPTH, device=indices.device), indices.long()].flatten(2)


class OneHotPoints(nn.Module):
    """Each coordinate as one of evenly spaced bins, in a table: the linear projection of its one-hot vector."""

    size = DEPTH * _CODE_SIZE
    _BINS = 256
    _SPAN = ((0.0, -0.2), (1.0, 0.3))

    def __init__(self) -> None:
        super().__init__()
        self.table = nn.Embedding(2 * self._BINS, self.size // 2)

    def indices(self, points: Tensor) -> Tensor:
        low, high = points.new_tensor(self._SPAN)
        bins = ((points - low) / (high - low) * self._BINS).long().clamp(0, self._BINS - 1)
        return (bins + bins.new_tensor([0, self._BINS])).short()

    def forward(self, indices: Tensor) -> Tensor:
        return self.table(indices.long()).flatten(2)
