"""XFoil as the judge of a brief's designs, and as a correction to the surrogate that made them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from airfoilgen.aero.point import OperatingPoint
from airfoilgen.aero.xfoil.cases import Case, run_cases
from airfoilgen.design import guards
from airfoilgen.design.problem import Term
from airfoilgen.design.search import Search
from airfoilgen.design.solvers import Solution
from airfoilgen.geometry.stations import selig_points
from airfoilgen.spec.assessment import Assessment
from airfoilgen.spec.brief import Brief

FIGURES = ("alpha", "cl", "cd", "cm", "cp_min")
_TIME_LIMIT = 4.0
_ROUNDS = 3
# How far each round lets its tries move for a gain of 1%.
_REACHES = (1e-3, 3e-3)
_RIDGE = 0.3


def xfoil_figures(seen: Assessment, brief: Brief, to_rank: bool = False) -> dict[str, Tensor]:
    """XFoil's FIGURES (B, P), at each point's lift if it is given by lift. NaN where XFoil does not converge.

    Ranking needs only the weighted points. It takes no lift that XFoil cannot find itself: the lift curve jumps there.
    """
    outlines, alphas = selig_points(seen.ordinates.numpy()), seen.points["alpha"].tolist()
    places = [
        (row, i) for row in range(len(outlines)) for i, point in enumerate(brief.point) if point.weight or not to_rank
    ]
    cases = [
        Case(outlines[row], OperatingPoint(alpha=alphas[row][i], **brief.point[i].flow), brief.point[i].lift)
        for row, i in places
    ]
    figures = torch.full((len(FIGURES), *seen.points["alpha"].shape), torch.nan)
    for (row, i), result in zip(places, run_cases(cases, _TIME_LIMIT, by_alpha=not to_rank), strict=True):
        if result:
            figures[:, row, i] = torch.tensor([getattr(result, name) for name in FIGURES])
    return dict(zip(FIGURES, figures, strict=True))


def _costs(search: Search, solutions: Sequence[Solution]) -> tuple[Tensor, Tensor]:
    """Each solution's cost by XFoil, infinite if it is unusable, and by how much the surrogate's is less."""
    finished, brief = search.finish(solutions), search.brief
    figures = xfoil_figures(finished.assessment, brief, to_rank=True)
    cost = (
        brief.cost(brief.figure(figures["cl"], figures["cd"]))
        .where(finished.met, torch.inf)
        .nan_to_num(torch.inf, torch.inf)
    )
    return cost, cost - torch.tensor([solution.cost for solution in solutions])


def _discrepancy(shapes: Tensor, gaps: Tensor) -> Term:
    """A linear model of how XFoil's cost departs from the surrogate's, by ridge regression on the shapes tried."""
    centre = shapes.mean(0)
    offsets = (shapes - centre).flatten(1)
    # One wild result from XFoil must not set the slope.
    gaps = (gaps - gaps.median()).clamp(-0.05, 0.05).double()
    gram = offsets @ offsets.T
    slope = (
        torch.linalg.solve(gram + (_RIDGE * gram.diagonal().mean() + 1e-12) * torch.eye(len(gram)), gaps - gaps.mean())
        @ offsets
    )
    return lambda ordinates: (ordinates - centre).flatten(1) @ slope


def refine(search: Search, solutions: Sequence[Solution]) -> list[Solution]:
    """The solutions and further ones found under XFoil's correction, best by XFoil first."""
    solutions = list(solutions)
    cost, gap = _costs(search, solutions)
    for _ in range(_ROUNDS if cost.isfinite().any() else 0):
        usable, best = cost.isfinite(), solutions[int(cost.argmin())].candidate
        correction = _discrepancy(torch.stack([s.candidate.ordinates for s in solutions])[usable], gap[usable])
        tries = []
        for reach in _REACHES:
            extra = correction, guards.close_to(best.ordinates, reach)
            found = search.optimise(best, costs=extra)
            tries.append(
                found._replace(cost=found.cost - sum(float(term(found.candidate.ordinates[None])) for term in extra))
            )
        solutions += tries
        cost, gap = map(torch.cat, zip((cost, gap), _costs(search, tries), strict=True))
    return [solutions[row] for row in cost.argsort(stable=True)]
