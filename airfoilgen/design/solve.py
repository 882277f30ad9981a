"""`design`: the generator proposes, and a constrained optimiser finishes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import torch

from airfoilgen.base.errors import InputError
from airfoilgen.base.hardware import unshared_steps
from airfoilgen.design import guards
from airfoilgen.design.best import Best, best_design, sampled_starts
from airfoilgen.design.choices import APART, best_first, choices
from airfoilgen.design.confirmation import confirmed, judge
from airfoilgen.design.conflict import conflict
from airfoilgen.design.finishing import Finished, finish
from airfoilgen.design.problem import Term
from airfoilgen.design.proposals import propose
from airfoilgen.design.search import Search
from airfoilgen.design.tables import Reference, brief_result
from airfoilgen.design.watch import Watch
from airfoilgen.models.generator import Generator
from airfoilgen.spec.assessment import Assessment, Candidate, assess, reassess
from airfoilgen.spec.brief import Brief
from airfoilgen.spec.compiling import Compiled, compile_brief
from airfoilgen.spec.requests import check_count
from airfoilgen.spec.results import Result
from airfoilgen.spec.spec import Spec

MOST_DESIGNS, MOST_RAW = 64, 1024


@dataclass(frozen=True)
class Options:
    n: int = 1
    seed: int = 0
    # The section to compare with, and one to start from and stay near.
    reference: Reference | None = None
    original: Reference | None = None
    # An earlier design to go on from, before the generator's samples are tried.
    resume: Candidate | None = None
    xfoil: bool = False
    # The generator's samples as they are, with no search.
    raw: bool = False
    watch: Watch = field(default_factory=Watch)
    # Added to the objective.
    costs: Sequence[Term] = ()

    @property
    def compared_with(self) -> Reference | None:
        return self.original or self.reference


def search_for(generator: Generator, brief: Brief, options: Options) -> tuple[Compiled, Search]:
    cited, original, costs = options.reference or options.original, options.original, list(options.costs)
    compiled = compile_brief(brief, generator.evaluator, cited and cited.ordinates, original and original.ordinates)
    if original:
        costs.append(guards.stay_near(original.ordinates, brief.guards.max_move))
    return compiled, Search(compiled.spec, generator.evaluator, options.watch, costs)


def starts_for(generator: Generator, search: Search, options: Options) -> list[Candidate]:
    given = search.starts(options.original.ordinates[None]) if options.original else []
    if options.resume:
        given.insert(0, search.resumed(options.resume))
    return [*given, *sampled_starts(generator, search, options.seed)]


def _raw_samples(generator: Generator, spec: Spec, options: Options) -> Finished:
    if options.original or options.resume:
        raise InputError("raw samples come from the brief alone, so they take no section to start from")
    csrep, ordinates, guesses = propose(generator, spec, options.n, options.seed)
    if guesses is None:
        return Finished(csrep, assess(ordinates, spec, generator.evaluator))
    return Finished(csrep, reassess(guesses, spec, generator.evaluator))


def _why_not(closest: Best, compiled: Compiled) -> str:
    search, solution, _ = closest
    if solution.feasible and search.is_before_stall(solution):
        return "the best shape within the limits leaves them when it is made a valid section"
    search.watch.stage = "explaining"
    limits = conflict(search, compiled, solution.candidate)
    cause = f"these cannot be met together: {'; '.join(limits)}" if len(limits) > 1 else f"{limits[0]} cannot be met"
    if search.spec.margin and search.evaluator.has_uncertainty and not solution.feasible:
        bare = search.of(replace(search.spec, margin=0.0))
        if (found := bare.restore(solution.candidate)).feasible and bare.is_before_stall(found):
            return f"{cause}, unless the evaluator's uncertainty is counted on. --xfoil can decide that"
    return cause


@torch.no_grad()
def optimum(generator: Generator, brief: Brief, seed: int) -> Finished:
    """Where one search for a brief ends, whether that meets the brief or not."""
    _, search = search_for(generator, brief, Options())
    return finish(search, [search.descend(sampled_starts(generator, search, seed)[0])])


@torch.no_grad()
@unshared_steps()
def design(generator: Generator, brief: Brief, options: Options) -> Result:
    check_count(options.n, options.seed, MOST_RAW if options.raw else MOST_DESIGNS)
    compiled, search = search_for(generator, brief, options)

    def result(finished: Finished, by_xfoil: Assessment | None) -> Result:
        is_original = options.original is not None
        return brief_result(compiled, search.evaluator, finished, by_xfoil, options.compared_with, is_original)

    def refusal(cause: str, finished: Finished, by_xfoil: Assessment | None) -> Result:
        closest = result(finished, by_xfoil)
        return closest.none_but_missed(f"no design meets the brief; {cause}. {closest.misses()}")

    def in_xfoil(finished: Finished) -> Assessment | None:
        return judge(finished.assessment, finished.assessment.spec) if options.xfoil else None

    if options.raw:
        samples = _raw_samples(generator, compiled.spec, options)
        return result(samples, in_xfoil(samples)).as_raw()
    starts = starts_for(generator, search, options)
    best = best_design(search, compiled, starts, options.xfoil)
    if not best.is_met:
        by_xfoil = in_xfoil(best.finished)
        if by_xfoil is None or not by_xfoil.met[0]:
            return refusal(_why_not(best, compiled), best.finished, by_xfoil)

    options.watch.stage = "varying"
    found = choices(best, options.n, options.seed) if options.n > 1 else [(best.solution, best.finished)]
    if options.xfoil:
        finished, by_xfoil = confirmed(best, [solution for solution, _ in found], starts, options.seed)
        if not by_xfoil.met[0]:
            return refusal("XFoil passes none of those that were tried", finished, by_xfoil)
        designs = result(finished, by_xfoil)
    else:
        designs = result(best_first([finished for _, finished in found]), None)
    if len(designs) < options.n:
        return designs.short_of(f"only {len(designs)} of {options.n} designs are {APART:g} of the chord apart", None)
    return designs
