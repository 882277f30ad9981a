"""`generate`: sample, measure, correct, and keep the distinct designs that meet their request."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import polars as pl
import torch
from torch import Tensor

from airfoilgen.aero.evaluator import TRUSTED
from airfoilgen.aero.point import FLOW_FIELDS
from airfoilgen.generate.correction import correct
from airfoilgen.geometry.csrep import sweep
from airfoilgen.geometry.distinct import distinct
from airfoilgen.geometry.measures import describe, max_camber
from airfoilgen.models.batched import sample_latents
from airfoilgen.models.generator import Generator
from airfoilgen.spec.assessment import assess
from airfoilgen.spec.requests import check_count
from airfoilgen.spec.results import Result, design_names
from airfoilgen.spec.spec import Spec, describe_bounds

MOST_DESIGNS = 100_000
# Keeping the designs of one request apart takes more than linear time, which shows beyond this many.
MOST_DISTINCT = 10_000
APART = 1e-3
_PROBE = 256
# A request that nothing has met in this many rounds is given up.
_HOPELESS_AFTER = 3
_MOST_MISSED = 4
# No real section has over 0.15. Well beyond that, stock NeuralFoil is sure of drags that are twice XFoil's.
_MOST_CAMBER = 0.17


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


def _draw(generator: Generator, wanted: Spec, request: Tensor, random: torch.Generator, effort: _Effort) -> _Candidates:
    """One candidate for each entry of `request`, corrected with this effort. With no steps it is raw."""
    parts = []
    for rows, latent in zip(
        request.split(512), sample_latents(generator, wanted[request], random).split(512), strict=True
    ):
        asked, controls = wanted[rows], generator.decode(latent)
        if effort.steps:
            push = torch.randn(len(rows), len(generator.variation), generator=random).to(controls) @ generator.variation
            push[:, -1] = 0
            controls = correct(controls + effort.scatter * push.view_as(controls), asked, generator, effort.steps)[0]
        csrep, ordinates, _ = sweep(controls)
        found = assess(ordinates, asked, generator.evaluator)
        is_met = found.met & (max_camber(ordinates).abs() <= _MOST_CAMBER)
        parts.append((rows, csrep, ordinates, found.values, found.confidence, is_met))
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


def _search(draw: Callable[[Tensor, _Effort], _Candidates], wanted: Spec, n: int) -> tuple[_Candidates, _Candidates]:
    """Up to `n` distinct designs for each request, and the closest of the candidates that missed."""
    requests = torch.arange(len(wanted), device=wanted.device)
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
    return _first_by(found, found.values[:, 1] + (found.confidence < TRUSTED), n), missed[0]


def _designs(candidates: _Candidates, wanted: Spec, generator: Generator, raw: bool) -> list[Result]:
    """The candidates of each request, which must be sorted by request."""
    point = wanted.point.map(lambda values: values[candidates.request, 0])
    # Re and alpha are always shown, and any other flow field where it was set.
    shown = [name for name in FLOW_FIELDS if name in ("re", "alpha") or not point.is_default(name)]
    columns = {name: torch.as_tensor(getattr(point, name)).expand(len(candidates.request)) for name in shown}
    columns |= dict(zip(("cl", "cd", "cm"), candidates.values.unbind(1), strict=False))
    columns |= {"confidence": candidates.confidence, **describe(candidates.ordinates), "met": candidates.met}
    table = pl.DataFrame({name: values.cpu().numpy() for name, values in columns.items()}).with_columns(raw=raw)
    ordinates, csrep = candidates.ordinates.cpu().numpy(), candidates.csrep.cpu().numpy()
    ends = candidates.request.bincount(minlength=len(wanted)).cumsum(0).tolist()
    results = []
    for start, end in pairwise([0, *ends]):
        named = table[start:end].insert_column(0, pl.Series("name", design_names(end - start), pl.String))
        results.append(Result(named, ordinates[start:end], csrep[start:end], generator.evaluator))
    return results


def _shortfall(count: int, n: int, missed: Result, wanted: Spec) -> str:
    summary = f"{count} of {n} designs meet the request"
    if not len(missed):
        return f"{summary}; the others that do are within {APART:g} of the chord of these"
    closest = assess(torch.from_numpy(missed.ordinates[:1]).to(wanted.device), wanted, missed.evaluator)
    misses = []
    figures = (part[0].tolist() for part in (closest.values, closest.margins, closest.shortfalls))
    for limit, value, margin, shortfall in zip(wanted.limits, *figures, strict=True):
        if shortfall:
            bounds, beyond = describe_bounds(limit.low, limit.high), max(limit.low - value, value - limit.high)
            cause = f"misses {bounds} by {beyond:.2g}" if beyond > 0 else f"is not {bounds} with {margin:.2g} to spare"
            misses.append(f"{limit.subject.quantity} is {value:.4g}, which {cause}")
    if (confidence := float(closest.confidence)) < wanted.least_confidence:
        misses.append(f"the confidence is {confidence:.2f}, so its figures are guesses")
    elif abs(camber := float(max_camber(closest.ordinates))) > _MOST_CAMBER:
        misses.append(f"the camber is {camber:.2f}, beyond any real section's, so its figures are guesses")
    return f"{summary}; in the closest miss, {'; '.join(misses) or 'the surface is too rough to trust'}"


@torch.no_grad()
def generate(generator: Generator, wanted: Spec, n: int, seed: int, raw: bool) -> list[Result]:
    """The designs for each request of the batch."""
    check_count(n, seed, min(MOST_DESIGNS // len(wanted), MOST_DESIGNS if raw else MOST_DISTINCT))
    wanted, random = wanted.to(generator.device), torch.Generator().manual_seed(int(seed))
    if raw:
        request = torch.arange(len(wanted), device=generator.device).repeat_interleave(n)
        return _designs(_draw(generator, wanted, request, random, _Effort(0)), wanted, generator, raw)
    found, closest = _search(lambda request, effort: _draw(generator, wanted, request, random, effort), wanted, n)
    return [
        designs
        if len(designs) == n
        else designs.short_of(_shortfall(len(designs), n, missed, wanted[i : i + 1]), missed)
        for i, (designs, missed) in enumerate(
            zip(_designs(found, wanted, generator, raw), _designs(closest, wanted, generator, raw), strict=True)
        )
    ]
