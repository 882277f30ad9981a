"""The paper's autoencoder (sections 3.2.2 and 3.2.3)."""

import torch
from torch import Tensor, nn

from airfoilgen.config.settings import AutoencoderSettings
from airfoilgen.geometry.csrep import circle_fronts
from airfoilgen.geometry.envelope import CONTROL_COUNT
from airfoilgen.models.autoencoder import Autoencoder
from airfoilgen.models.layers import Exact, Standardise, sinusoids
from airfoilgen.models.monotone import Meta, meta_of, pin_tail, unroll
from airfoilgen.models.quantiser import OneHotPoints, PointQuantiser

_STEPS = CONTROL_COUNT - 1
_HEAD_SIZE = 32
# The keys and values of the tokens decoded so far, in one layer.
Cache = list[Tensor]


class _Block(nn.Module):
    def __init__(self, width: int, causal: bool) -> None:
        super().__init__()
        self.causal = causal
        self.attention_norm, self.feed_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.feed = nn.Sequential(nn.Linear(width, 2 * width), nn.SiLU(), nn.Linear(2 * width, width))

    def forward(self, tokens: Tensor, cache: Cache | None = None) -> Tensor:
        """With a cache, `tokens` is the one token that follows those in it."""
        projected = self.project(self.attention_norm(tokens)).unflatten(2, (3, -1, _HEAD_SIZE)).permute(2, 0, 3, 1, 4)
        query, memory = projected[0], projected[1:]
        if cache is not None:
            cache[:] = [memory := torch.cat([*cache, memory], 3)]
        # On a CPU, attention is several times slower in bf16.
        with torch.autocast("cpu", enabled=False):
            causal, dtype = self.causal and cache is None, query.dtype if query.is_cuda else torch.float32
            key, value = memory.to(dtype)
            attended = nn.functional.scaled_dot_product_attention(query.to(dtype), key, value, is_causal=causal)
        tokens = tokens + self.merge(attended.transpose(1, 2).flatten(2))
        return tokens + self.feed(self.feed_norm(tokens))


def _positions(count: int, width: int, device: torch.device) -> Tensor:
    return sinusoids(torch.arange(count, device=device), width, longest=100)


class MetaDecoder(nn.Module):
    """Eq. 14: two blocks and a projection, which classify each meta value among its bins."""

    centres: Tensor

    def __init__(self, size: int, width: int, bins: int) -> None:
        super().__init__()
        self.register_buffer("centres", torch.zeros(6, bins))
        blocks = (
            Exact(size, width),
            nn.LayerNorm(width),
            nn.SiLU(),
            nn.Linear(width, width),
            nn.LayerNorm(width),
            nn.SiLU(),
        )
        self.layers = nn.Sequential(*blocks, Exact(width, 6 * bins + 2 * _STEPS))

    def prepare(self, meta: Meta) -> None:
        """Space the bins between evenly and by quantile: dense where the data is, and with no wide gap in the tails."""
        values = meta.levels.flatten(1)
        shares = torch.linspace(0, 1, self.centres.shape[1], device=values.device)
        quantiles = values.quantile(0.0005 + 0.999 * shares, 0)
        self.centres.copy_(((quantiles + quantiles[0].lerp(quantiles[-1], shares[:, None])) / 2).T)

    def _logits(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        levels, turn = self.layers(latent).split([self.centres.numel(), 2 * _STEPS], 1)
        return levels.unflatten(1, self.centres.shape), turn.unflatten(1, (2, _STEPS))

    def loss(self, latent: Tensor, meta: Meta) -> Tensor:
        levels, turn = self._logits(latent)
        bins = (meta.levels.flatten(1)[..., None] - self.centres).abs().argmin(2)
        terms = (
            nn.functional.cross_entropy(x.flatten(0, 1), y.flatten())
            for x, y in ((levels, bins), (turn, meta.turn - 1))
        )
        return (6 * next(terms) + 2 * next(terms)) / 8

    def forward(self, latent: Tensor) -> Meta:
        levels, turn = self._logits(latent)
        # The expectation resolves a value more finely than its bin.
        return Meta((levels.softmax(2) * self.centres).sum(2).unflatten(1, (2, 3)), turn.argmax(2) + 1)


class CoefficientDecoder(nn.Module):
    """Eq. 17: from the latent, the meta values and the tokens so far, the two factors of the next step."""

    def __init__(self, size: int, width: int, depth: int) -> None:
        super().__init__()
        self.standard_levels, self.standard_tokens = Standardise(2, 3), Standardise(2)
        self.context, self.token = Exact(size + 6, width), Exact(2, width)
        # Where each step lies from each extremum.
        self.offsets = nn.Embedding(4 * CONTROL_COUNT, width)
        nn.init.normal_(self.offsets.weight, std=0.3)
        self.blocks = nn.ModuleList(_Block(width, causal=True) for _ in range(depth))
        self.head = Exact(width, 2).zeroed()

    def _steps(self, latent: Tensor, meta: Meta) -> Tensor:
        """All that each step knows besides the tokens (B, steps, W)."""
        context = self.context(torch.cat([latent, self.standard_levels(meta.levels).flatten(1)], 1))
        offset = torch.arange(_STEPS, device=latent.device) - meta.turn[..., None]
        place = self.offsets(offset + CONTROL_COUNT * offset.new_tensor([[1], [3]])).sum(1)
        return context[:, None] + place + _positions(_STEPS, context.shape[1], latent.device)

    def _factors(self, steps: Tensor, tokens: Tensor, caches: list[Cache] | None = None) -> Tensor:
        hidden = steps + self.token(self.standard_tokens(tokens.mT))
        for layer, block in enumerate(self.blocks):
            hidden = block(hidden, caches and caches[layer])
        return (self.head(hidden) + 1).sigmoid().mT

    def forced(self, latent: Tensor, meta: Meta, tokens: Tensor) -> Tensor:
        """The tokens (B, 2, K) in one pass, where each step is shown the given tokens before it."""
        return unroll(meta, self._factors(self._steps(latent, meta), tokens[..., :-1]))

    def forward(self, latent: Tensor, meta: Meta) -> Tensor:
        """The tokens (B, 2, K), each step shown the decoder's own, with a key-value cache."""
        steps, factors = self._steps(latent, meta), latent.new_empty(len(latent), 2, 0)
        caches: list[Cache] = [[] for _ in self.blocks]
        for step in steps.split(1, 1):
            factors = torch.cat([factors, self._factors(step, unroll(meta, factors)[..., -1:], caches)], 2)
        return unroll(meta, factors)


class TransformerAutoencoder(Autoencoder):
    # Noise on the true tokens in training, in their standard deviations. Without it the decoder leans on them, and
    # drifts once it has only its own.
    _TOKEN_NOISE = 0.3

    def __init__(self, settings: AutoencoderSettings) -> None:
        super().__init__()
        self.settings, width, size = settings, settings.width, settings.latent_size
        self.points = PointQuantiser(settings.codebook_size, width) if settings.quantiser else OneHotPoints()
        self.projection = Exact(self.points.size, width)
        self.encoder = nn.Sequential(*(_Block(width, causal=False) for _ in range(settings.depth)))
        self.to_latent = Exact(width, size)
        self.meta = MetaDecoder(size, 4 * width, settings.meta_bins)
        self.coefficients = CoefficientDecoder(size, width, settings.depth)

    def prepare(self, outline: Tensor, csrep: Tensor) -> None:
        meta = meta_of(csrep)
        self.meta.prepare(meta)
        self.coefficients.standard_levels.fit(meta.levels)
        self.coefficients.standard_tokens.fit(csrep.mT)

    def read(self, outline: Tensor) -> Tensor:
        return self.points.indices(outline[:, :: self.settings.stride])

    def embed(self, reading: Tensor) -> Tensor:
        """Eqs 11 to 13."""
        tokens = self.projection(self.points(reading))
        return self.to_latent(
            self.encoder(tokens + _positions(tokens.shape[1], tokens.shape[2], tokens.device)).mean(1)
        )

    def decode(self, latent: Tensor) -> Tensor:
        return pin_tail(self.coefficients(latent, self.meta(latent)))

    def losses(self, reading: Tensor, csrep: Tensor) -> dict[str, Tensor]:
        """Eqs 21 and 22."""
        latent, meta, spread = self.embed(reading), meta_of(csrep), self.coefficients.standard_tokens.spread[:, None]
        shown = csrep + self._TOKEN_NOISE * spread * torch.randn_like(csrep)
        tokens = pin_tail(self.coefficients.forced(latent, meta, shown))
        rise, growth = tokens.diff().unbind(1)
        run = circle_fronts(tokens).diff() + growth
        unit = spread if self.settings.token_unit == "deviation" else 1.0
        terms = {
            "meta": self.meta.loss(latent, meta),
            "tokens": ((tokens - csrep) / unit).square().mean(),
            "auxiliary": nn.functional.leaky_relu(growth.square() - run.square() - rise.square()).mean(),
        }
        weighted = self.settings.meta_weight * terms["meta"] + self.settings.auxiliary_weight * terms["auxiliary"]
        return {"loss": terms["tokens"] + weighted, **terms}
