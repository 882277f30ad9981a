"""Stage 3: new shapes, bred from the base sections of one split at a time.

A child is a blend of two parents, smoothly perturbed. Children become parents in later generations, and part of each
generation descends from the shapes whose lift and drag are rarest, so the population spreads into thin classes.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
import torch
from torch import Tensor

from airfoilgen.aero.kulfan import hidden_detail
from airfoilgen.aero.neuralfoil import neuralfoil
from airfoilgen.config.settings import DatasetSettings
from airfoilgen.dataset.rows import BATCH, SPLITS, accepted, as_column, as_tensor, first_reason, row_ids
from airfoilgen.geometry.csrep import sweep
from airfoilgen.geometry.envelope import CONTROL_COUNT, control_places
from airfoilgen.geometry.measures import is_wavy, max_thickness
from airfoilgen.spec.grid import GRID_POINT, STEPS, grid_position, rarity

_GENERATIONS = 16
_AIMED_SHARE = 0.5
_THICKNESS = (0.03, 0.42)
_MOST_HIDDEN_DETAIL = 1.5e-3
_LEAST_PARENT_CONFIDENCE = 0.85
# So that there are parents to draw even where no shape is trusted.
_LEAST_AIM = 1e-12


class _Shapes(NamedTuple):
    csrep: Tensor
    cl: Tensor
    cd: Tensor
    confidence: Tensor
    wavy: Tensor
    hidden: Tensor
    thickness: Tensor


def _assess(controls: Tensor) -> _Shapes:
    parts = []
    for batch in controls.split(BATCH):
        csrep, ordinates, _ = sweep(batch)
        aero = neuralfoil()(ordinates, GRID_POINT)
        hidden = hidden_detail(ordinates).abs().amax((1, 2))
        parts.append((csrep, aero.cl, aero.cd, aero.confidence, is_wavy(ordinates), hidden, max_thickness(ordinates)))
    return _Shapes(*map(torch.cat, zip(*parts, strict=True)))


def _failures(shapes: _Shapes) -> dict[str, Tensor]:
    return {
        "wavy": shapes.wavy,
        "too thin or too thick": (shapes.thickness < _THICKNESS[0]) | (shapes.thickness > _THICKNESS[1]),
        "detail that NeuralFoil cannot see": shapes.hidden > _MOST_HIDDEN_DETAIL,
    }


def _breed(first: Tensor, second: Tensor, aimed: np.ndarray, random: np.random.Generator) -> Tensor:
    """Children (B, 2, K) of paired parents. An aimed child stays nearer its first parent."""
    count, t = len(first), control_places()
    share = random.uniform(-0.1, np.where(aimed, 0.2, 0.6))[:, None, None]
    height, radius = np.moveaxis((1 - share) * first.numpy() + share * second.numpy(), 1, 0)
    strength = random.uniform(0.2, 1, (count, 1))

    def noise(*scales: float) -> np.ndarray:
        return strength * random.normal(size=(count, len(scales))) * scales

    waves = np.arange(4)[:, None] * np.pi
    height = height * (1 + noise(0.15)) + noise(0.006, 0.004, 0.0015) @ np.sin(waves[1:] * t**2)
    radius = radius * np.exp(noise(0.12, 0.1, 0.06, 0.03) @ np.cos(waves * t))
    # Blending would leave no trailing edge sharp: close most, and open a few wide.
    gap, draw = radius[:, -1:], random.random((count, 1))
    wanted = np.select([draw < 0.55, draw > 0.95], [0, radius.max(1, keepdims=True) * 3 * (1 - draw)], gap)
    return torch.from_numpy(np.stack([height, radius + (wanted - gap) * t**2], 1)).float()


def _aim(shapes: _Shapes, focus: Sequence[int], border: int) -> Tensor:
    """How fit each shape is to found a thin class: rare, trusted by NeuralFoil, and near `focus` if there is one."""
    weight = rarity(shapes.cl, shapes.cd, 2, border) * rarity(shapes.cl, shapes.cd, 1, border).sqrt()
    if focus:
        centres = torch.tensor([divmod(number, STEPS) for number in focus]) + 0.5
        weight = weight * (-2 * torch.cdist(grid_position(shapes.cl, shapes.cd), centres).amin(1).square()).exp()
    return weight.where(shapes.confidence > _LEAST_PARENT_CONFIDENCE, 0) + _LEAST_AIM


def _grow(
    base: pl.DataFrame, ids: np.ndarray, aim_of: Callable[[_Shapes], Tensor], random: np.random.Generator
) -> pl.DataFrame:
    """Children of one split's base sections, under the given ids."""
    pool, pool_ids = _assess(as_tensor(base["csrep"], 2, CONTROL_COUNT)), base["id"].to_numpy()
    # Named sections are few but varied, so together they found as many children as all NACA sections do.
    founder = base.select(1 / pl.len().over(pl.col("family").str.starts_with("naca"))).to_series().to_numpy()
    generations = []
    for child_ids in filter(len, np.array_split(ids, _GENERATIONS)):
        count, aim = len(child_ids), aim_of(pool).double().numpy()
        aimed = random.random(count) < _AIMED_SHARE
        founders = random.choice(len(founder), (2, count), p=founder / founder.sum())
        first, second = np.where(aimed, random.choice(len(aim), (2, count), p=aim / aim.sum()), founders)
        children = _assess(_breed(pool.csrep[first], pool.csrep[second], aimed, random))
        reason = first_reason(_failures(children))
        generations.append(
            pl.DataFrame(
                {"id": child_ids, "parent_id": pool_ids[first], "second_parent_id": pool_ids[second]}
            ).with_columns(as_column("csrep", children.csrep), reason)
        )
        kept = reason.is_null().to_numpy()
        pool = _Shapes(*(torch.cat([old, new[kept]]) for old, new in zip(pool, children, strict=True)))
        pool_ids = np.concatenate([pool_ids, child_ids[kept]])
    return pl.concat(generations)


@torch.no_grad()
def augment_rows(
    extracted: pl.DataFrame, shard: int, settings: DatasetSettings, focus: Sequence[int] = ()
) -> pl.DataFrame:
    """A shard's children, shared among the splits as their base sections are."""
    base, count = accepted(extracted), settings.augmented_per_shard
    random = np.random.default_rng([settings.seed, shard, 3])
    sizes = np.cumsum([(base["split"] == split).sum() for split in SPLITS])
    ids = np.split(row_ids(shard, count, augmented=True), sizes * count // max(len(base), 1))
    children = [
        _grow(
            base.filter(split=split), split_ids, lambda pool: _aim(pool, focus, settings.border), random
        ).with_columns(split=pl.lit(split))
        for split, split_ids in zip(SPLITS, ids, strict=False)
        if len(split_ids)
    ]
    return pl.concat(children) if children else pl.DataFrame()
