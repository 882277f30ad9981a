"""Tuning the sampler on random briefs, by each brief's own objective and limits. No example design takes part."""

import copy

import numpy as np
import torch
from torch import Tensor

from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.aero.kulfan import hidden_detail, roughness
from airfoilgen.base.hardware import reduced_precision
from airfoilgen.geometry.distinct import separation
from airfoilgen.geometry.measures import ripple
from airfoilgen.models.designing import measure_near, sample_briefs
from airfoilgen.models.generator import Generator
from airfoilgen.spec.assessment import Assessment
from airfoilgen.spec.brief import Brief
from airfoilgen.spec.compiling import compile_brief
from airfoilgen.spec.objective import BESIDE_DEGREES, PESSIMISM, beside_cost
from airfoilgen.spec.random_briefs import upright_brief
from airfoilgen.spec.spec import Spec, joined

# Costs are on the objective's scale, where 0.01 is 1% of drag. A miss is priced by the tolerance, from a little inside
# its bound, at several times what the drag would gain by it. Beyond that many tolerances it counts by its logarithm.
_MISS_PRICE, _INSET, _LARGE_MISS = 0.008, 1.0, 20.0
_DOUBT_PRICE, _RIPPLE_PRICE, _HIDDEN_PRICE = 0.5, 0.02, 2e4
_CONFIDENCE_TO_SPARE = 0.02
# The two samples of a brief are paid to lie this far apart. The better one counts for more, which lets them try
# different kinds of shape.
_APART, _NEARNESS_PRICE, _WINNERS_SHARE = 0.012, 0.035, 0.75
_GUESS_PRICE, _LIFT_REACHED, _ATTACHED_DEGREES = 0.01, 0.01, 8.0
# Stall is found on a coarser fan than `design` uses.
_POLAR_STEP = 2.0


def random_specs(count: int, seed: int, evaluator: Surrogate) -> Spec:
    random = np.random.default_rng(seed)
    return joined([compile_brief(Brief.read(upright_brief(random)), evaluator).spec for _ in range(count)])


def _cost_beside(found: Assessment, evaluator: Surrogate) -> Tensor:
    rows, points, upward = found.spec.beside.nonzero().unbind(1)
    point = found.candidate.point(found.spec).map(lambda values: values[rows, points])
    aero = evaluator(found.ordinates[rows], point.at(point.alpha + BESIDE_DEGREES * (2 * upward - 1)))
    costs = beside_cost(aero.cd, found.at_points("cd")[rows, points], found.spec.beside[rows, points, upward])
    return costs.new_zeros(len(found.ordinates)).index_add(0, rows, costs)


def _misses(found: Assessment) -> Tensor:
    spec = found.spec
    values = found.values.where(spec.is_asked, 0)
    miss = spec.miss(values, _INSET + found.margins.where(spec.is_asked, 0) / spec.tolerances).abs()
    # Softened within a tolerance of the bound, where a number is met anyway.
    return (_LARGE_MISS * (((miss.square() + 1).sqrt() - 1) / _LARGE_MISS).log1p()).sum(1)


def _guess_error(guess: Tensor, found: Assessment) -> Tensor:
    """Past stall, a lift that is out of reach always asks for more alpha. A guess that followed would run away."""
    is_reached = (found.at_points("cl") - found.spec.lift).abs() < _LIFT_REACHED
    is_followed = is_reached | (guess.abs() < _ATTACHED_DEGREES)
    return ((guess - found.candidate.alpha.detach()).abs() * is_followed)[found.spec.has_point].mean()


def brief_losses(generator: Generator, spec: Spec, bf16: bool) -> dict[str, Tensor]:
    """Of two samples for each brief. `briefs` is the loss, and the other terms are for the log."""
    with reduced_precision(generator.device, bf16):
        samples = sample_briefs(generator, spec, 2, generator.noise(2 * len(spec)))
    coarse, ordinates = copy.copy(generator.evaluator), samples.candidate.ordinates
    coarse.polar_step = _POLAR_STEP
    found = measure_near(samples.candidate, samples.spec, coarse)
    drag = found.at_points("cd") + PESSIMISM * found.points["cd"].margin
    objective = spec.objective.cost(spec.objective.figure(found.at_points("cl"), drag, samples.spec.weight))
    misses = _misses(found)
    cost = (
        objective
        + _cost_beside(found, coarse)
        + _MISS_PRICE * misses
        + _DOUBT_PRICE * (spec.least_confidence + _CONFIDENCE_TO_SPARE - found.confidence).relu()
        + roughness(ordinates)
        + _RIPPLE_PRICE * ripple(ordinates)
        + _HIDDEN_PRICE * hidden_detail(ordinates).square().mean((1, 2))
    )
    better, worse = cost.view(-1, 2).sort(1).values.unbind(1)
    apart = separation(*ordinates.unflatten(0, (-1, 2)).unbind(1))
    guess_error = _guess_error(samples.candidate.alpha, found)
    loss = worse.lerp(better, _WINNERS_SHARE) + _NEARNESS_PRICE * (1 - apart / _APART).relu()
    with torch.no_grad():
        # The figures are interpolated, so a lift counts as reached within its whole tolerance.
        is_lift = torch.tensor([subject.origin == "lift" for subject in spec.subjects], device=spec.device)
        met = (found.shortfalls <= is_lift).all(1).float().mean()
    return {
        "briefs": loss.mean() + _GUESS_PRICE * guess_error,
        "brief_objective": objective.mean(),
        "brief_misses": misses.mean(),
        "briefs_met": met,
        "briefs_apart": apart.median(),
        "alpha_error": guess_error,
    }
