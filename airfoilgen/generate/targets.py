"""`generate`: sample, measure, correct, and keep the distinct designs that meet their request."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import NamedTuple

import polars as pl
import torch
from torch import Tensor

from airfoilgen.aero.kulfan import hidden_detail
from airfoilgen.base.errors import InputError
from airfoilgen.generate.correction import correct
from airfoilgen.geometry.csrep import sweep
from airfoilgen.geometry.distinct import distinct
from airfoilgen.geometry.measures import describe, is_wavy
from airfoilgen.models.batched import sample_latents
from airfoilgen.models.generator import Generator
from airfoilgen.spec.requirements import QUANTITIES, Requirements, describe_bounds, measure
from airfoilgen.spec.results import Result

MOST_DESIGNS = 100_000
# Keeping the designs of one request apart takes more than linear time, which shows beyond this many.
MOST_DISTINCT = 10_000
APART = 1e-3
_MOST_HIDDEN_DETAIL = 2e-3
# Designs that NeuralFoil is less sure of than this rank after all the others.
_TRUSTED = 0.9
_PROBE = 256
# A request that nothing has met in this many rounds is given up.
_HOPELESS_AFTER = 3
_MOST_MISSED = 4


class _Effort(NamedTuple):
    # The most steps of correction.
    steps: int
    # A random push before it, in standard deviations of the training shapes.
    scatter: float = 0.0


# Only a hard or narrow request reaches the later rounds, and it needs starts that the network would not give.
_ROUNDS = (_Effort(10), _Effort(20, 0.1), _Effort(40, 0.25), _Effort(40, 0.4), _Effort(40, 0.4), _Effort(40, 0.4))


class _Candidates(NamedTuple):
    request: Tensor
    csrep: Tensor
    ordinates: Tensor
    values: Tensor
    confidence: Tensor
    met: Tensor

    def take(self, rows: Tensor | slice) -> "_Candidates":
        return _Candidates(*(part[rows] for part in self))


def check_count(n: int, seed: int, most: int) -> None:
    if isinstance(n, bool) or not isinstance(n, Integral) or not 1 <= n <= most:
        raise InputError(f"n is {n!r}; ask for a whole number of designs from 1 to {most:,}")
    if not isinstance(seed, Integral) or not 0 <= seed < 2**63:
        raise InputError(f"seed is {seed!r}; give a whole number from 0 to 2^63 - 1")


def _draw(
    generator: Generator, wanted: Requirements, request: Tensor, random: torch.Generator, effort: _Effort
) -> _Candidates:
    """One candidate for each entry of `request`, corrected with this effort. With no steps it is raw."""
    parts = []
    for rows, latent in zip(
        request.split(512), sample_latents(generator, wanted[request], random).split(512), strict=True
    ):
        asked, controls = wanted[rows], generator.decode(latent)
        if effort.steps:
            push = torch.randn(len(rows), len(generator.variation), generator=random).to(controls) @ generator.variation
            push[:, -1] = 0
            controls = correct(
                controls + effort.scatter * push.view_as(controls), asked, generator.variation, effort.steps
            )[0]
        csrep, ordinates, _ = sweep(controls)
        values, confidence = measure(ordinates, asked.point)
        met = asked.met(values).all(1) & ~is_wavy(ordinates)
        if effort.steps:
            met &= hidden_detail(ordinates).abs().amax((1, 2)) < _MOST_HIDDEN_DETAIL
        parts.append((rows, csrep, ordinates, values, confidence, met))
    return _joined(parts)


def _joined(parts: Sequence[tuple[Tensor, ...]]) -> _Candidates:
    return _Candidates(*map(torch.cat, zip(*parts, strict=True)))


def _first_by(candidates: _Candidates, key: Tensor, most: int) -> _Candidates:
    """For each request in turn, at most so many of its candidates, by rising key."""
    order = key.argsort(stable=True)
    order = order[candidates.request[order].argsort(stable=True)]
    request = candidates.request[order]
    place = torch.arange(len(order), device=order.device) - torch.searchsorted(request, request)
    return candidates.take(order[place < most])


def _search(
    draw: Callable[[Tensor, _Effort], _Candidates], wanted: Requirements, n: int
) -> tuple[_Candidates, _Candidates]:
    """Up to `n` distinct designs for each request, and the closest of the candidates that missed."""
    requests = torch.arange(len(wanted), device=wanted.re.device)
    # A small first round finds out that a request is impossible before a large one is spent on it.
    counts, drawn = torch.full_like(requests, min(n + 1 + n // 8, _PROBE + _PROBE // 8)), torch.zeros_like(requests)
    kept, missed = list[_Candidates](), list[_Candidates]()
    for turn, effort in enumerate(_ROUNDS, 1):
        fresh, drawn = draw(requests.repeat_interleave(counts), effort), drawn + counts
        found, closest = _joined([*kept, fresh.take(fresh.met)]), _joined([*missed, fresh.take(~fresh.met)])
        found = found.take(distinct(found.ordinates, APART, found.request))
        distance = wanted[closest.request].miss(closest.values).norm(dim=1)
        kept, missed = [found], [_first_by(closest, distance, min(n, _MOST_MISSED))]
        have = found.request.bincount(minlength=len(wanted))
        by_yield = (1.25 * (n - have) * drawn / have.clamp_min(0.5)).clamp_max(4 * n + 64).long() + 4
        counts = by_yield.where(have > 0, by_yield.clamp_max(_PROBE)).where(
            (have < n) & ((have > 0) | (turn < _HOPELESS_AFTER)), 0
        )
        if not counts.any():
            break
    return _first_by(found, found.values[:, 1] + (found.confidence < _TRUSTED), n), missed[0]


def _designs(candidates: _Candidates, wanted: Requirements, raw: bool) -> list[Result]:
    """The candidates of each request, which must be sorted by request."""
    asked = wanted[candidates.request]
    figures = dict(zip(QUANTITIES[:3], candidates.values.unbind(1), strict=False))
    columns = {"re": asked.re, "alpha": asked.alpha, **figures, "confidence": candidates.confidence}
    columns |= {**describe(candidates.ordinates), "met": candidates.met}
    table = pl.DataFrame({name: values.cpu().numpy() for name, values in columns.items()}).with_columns(raw=raw)
    ordinates, csrep = candidates.ordinates.cpu().numpy(), candidates.csrep.cpu().numpy()
    ends = candidates.request.bincount(minlength=len(wanted)).cumsum(0).tolist()
    return [Result.named(table[a:b], ordinates[a:b], csrep[a:b]) for a, b in zip([0, *ends], ends, strict=False)]


def _shortfall(found: int, n: int, missed: Result, wanted: Requirements) -> str:
    summary = f"{found} of {n} designs meet the request"
    if not len(missed):
        return f"{summary}; the others that do are within {APART:g} of the chord of these"
    values = torch.tensor([missed.table.select(QUANTITIES).row(0)]).to(wanted.low)
    rows = zip(
        QUANTITIES, *(part[0].tolist() for part in (values, wanted.low, wanted.high, wanted.met(values))), strict=True
    )
    misses = [
        f"{name} is {value:.4g}, which misses {describe_bounds(low, high)} by {max(low - value, value - high, 0):.2g}"
        for name, value, low, high, met in rows
        if not met
    ]
    return f"{summary}; in the closest miss, {'; '.join(misses) or 'the surface is too rough to trust'}"


@torch.no_grad()
def generate(generator: Generator, wanted: Requirements, n: int, seed: int, raw: bool) -> list[Result]:
    """The designs for each request of the batch."""
    check_count(n, seed, min(MOST_DESIGNS // len(wanted), MOST_DESIGNS if raw else MOST_DISTINCT))
    wanted, random = wanted.to(generator.device), torch.Generator().manual_seed(int(seed))
    if raw:
        request = torch.arange(len(wanted), device=generator.device).repeat_interleave(n)
        return _designs(_draw(generator, wanted, request, random, _Effort(0)), wanted, raw)
    found, closest = _search(lambda request, effort: _draw(generator, wanted, request, random, effort), wanted, n)
    return [
        designs
        if len(designs) == n
        else designs.short_of(_shortfall(len(designs), n, missed, wanted[i : i + 1]), missed)
        for i, (designs, missed) in enumerate(
            zip(_designs(found, wanted, raw), _designs(closest, wanted, raw), strict=True)
        )
    ]
