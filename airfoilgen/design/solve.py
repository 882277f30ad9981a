"""`design`: the generator proposes, and a constrained optimiser finishes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import torch

from airfoilgen.aero.evaluator import PLAUSIBLE
from airfoilgen.base.errors import InputError
from airfoilgen.design import guards
from airfoilgen.design.confirmation import judge, refine
from airfoilgen.design.conflict import conflict
from airfoilgen.design.proposals import propose, reads_whole
from airfoilgen.design.search import APART, Finished, Search
from airfoilgen.design.solvers import Solution
from airfoilgen.design.tables import Reference, brief_result
from airfoilgen.design.watch import Watch
from airfoilgen.geometry.distinct import separation
from airfoilgen.models.generator import Generator
from airfoilgen.spec.assessment import Assessment, Candidate, assess, reassess
from airfoilgen.spec.brief import Brief
from airfoilgen.spec.compiling import Compiled, compile_brief
from airfoilgen.spec.requests import check_count
from airfoilgen.spec.results import Result
from airfoilgen.spec.spec import Spec

MOST_DESIGNS, MOST_RAW = 64, 1024
# How many samples are drawn for a whole brief, and for its points one at a time.
_SAMPLES, _ROUGH_SAMPLES = 12, 48
_TRIES = 3
_XFOIL_POOL = 6
_LEAST_MARGIN = 0.5


@dataclass(frozen=True)
class Options:
    n: int = 1
    seed: int = 0
    # The section to compare with, and whether to start from it and stay near it.
    reference: Reference | None = None
    original: Reference | None = None
    # An earlier design to go on from, in place of the generator's proposals.
    resume: Candidate | None = None
    xfoil: bool = False
    # The generator's samples as they are, with no search.
    raw: bool = False
    watch: Watch = field(default_factory=Watch)


def _easings(compiled: Compiled, xfoil: bool) -> list[Spec]:
    """The spec, and then what is tried if it cannot be met. Only what the brief did not state itself is eased."""
    stated, specs = compiled.brief.guards, [compiled.spec]
    if stated.confidence is None:
        specs.append(replace(specs[-1], least_confidence=PLAUSIBLE))
    specs.append(specs[-1].with_limits([k for k in specs[-1].limits if k.subject.origin != "default"]))
    if stated.margin is None:
        # XFoil needs no margin, since it has the last word.
        specs.append(replace(specs[-1], margin=0.0 if xfoil else _LEAST_MARGIN))
    if any(subject.origin == "sonic" for subject in compiled.spec.subjects):
        specs.append(specs[-1].with_limits([k for k in specs[-1].limits if k.subject.origin != "sonic"]))
    return specs


def _starts(search: Search, generator: Generator, options: Options) -> list[Candidate]:
    if options.resume:
        return [search.resumed(options.resume)] * 2
    own = search.starts(options.original.ordinates[None]) if options.original else []
    count = _SAMPLES if reads_whole(generator, search.spec) else _ROUGH_SAMPLES
    _, ordinates, guesses = propose(generator, search.spec, count, options.seed)
    return [*own, *(search.guessed_starts(guesses) if guesses else search.starts(ordinates))]


def _raw_samples(generator: Generator, spec: Spec, options: Options) -> Finished:
    if options.original or options.resume:
        raise InputError("raw samples come from the brief alone, so they take no section to start from")
    csrep, ordinates, guesses = propose(generator, spec, options.n, options.seed)
    if guesses is None:
        return Finished(csrep, assess(ordinates, spec, generator.evaluator))
    return Finished(csrep, reassess(guesses, spec, generator.evaluator))


def _first_design(search: Search, starts: Sequence[Candidate]) -> tuple[Solution, Finished]:
    """From the first start that leads to one. Failing that, the closest miss."""
    tried = []
    for turn, start in enumerate(starts[:_TRIES]):
        # SLSQP can lose its way from far outside the limits, so later tries are brought inside first.
        solution = search.restore(start) if turn else None
        if solution is None or solution.feasible:
            solution = search.descend(solution.candidate if solution else start)
        if solution.feasible and (finished := search.finish([solution])).assessment.met[0]:
            return solution, finished
        tried.append(solution)
    closest = min(tried, key=lambda solution: solution.violation)
    return closest, search.finish([closest])


def _eased_design(
    search: Search, easings: Sequence[Spec], starts: Sequence[Candidate]
) -> tuple[Search, Solution, Finished]:
    """A design for the first of the easings that has one, with its search. Failing that, the closest to the last."""
    solution, finished = _first_design(search, starts)
    if finished.assessment.met[0]:
        return search, solution, finished
    easiest = search.of(easings[-1])
    found = _first_design(easiest, [solution.candidate, *starts])
    if found[1].assessment.met[0]:
        # From a design that meets the easiest spec, a stricter one may be within reach after all.
        for spec in easings[:-1]:
            stricter = search.of(spec)
            solution, finished = _first_design(stricter, [found[0].candidate] * 2)
            if finished.assessment.met[0]:
                return stricter, solution, finished
    return easiest, *found


def _add_variants(search: Search, solutions: list[Solution], count: int, random: torch.Generator) -> None:
    for _ in range(2 * (count - len(solutions)) + 2):
        if len(solutions) >= count:
            return
        variant = search.variant(min(solutions, key=lambda solution: solution.cost), solutions, random)
        if variant.feasible:
            solutions.append(variant)


def _distinct_rows(found: Assessment, order: Sequence[int], n: int) -> list[int]:
    kept: list[int] = []
    for row in order:
        is_apart = (separation(found.ordinates[row], found.ordinates[kept]) >= APART).all()
        if len(kept) < n and found.met[row] and is_apart:
            kept.append(row)
    return kept


def _several(search: Search, first: Solution, options: Options) -> Finished:
    """The best `n` distinct designs round the first, or as many as there are."""
    solutions, random, wanted = [first], torch.Generator().manual_seed(options.seed), options.n
    for _ in range(_TRIES):
        _add_variants(search, solutions, wanted, random)
        finished = search.finish(solutions)
        rows = _distinct_rows(finished.assessment, finished.assessment.cost.argsort().tolist(), options.n)
        if len(rows) == options.n:
            break
        wanted = len(solutions) + options.n - len(rows)
    return finished.take(rows)


def _confirmed(
    search: Search, first: Solution, starts: Sequence[Candidate], options: Options
) -> tuple[Finished, Assessment]:
    """The best `n` distinct designs that XFoil passes, and its figures of them. If it passes none, the closest."""
    # Other starts can end in other optima. Beside XFoil's time they cost little.
    solutions = [first, *(found for start in starts[1:_TRIES] if (found := search.descend(start)).feasible)]
    _add_variants(search, solutions, 2 * options.n + _XFOIL_POOL, torch.Generator().manual_seed(options.seed))
    search.watch.stage = "confirming"
    pool = refine(search, solutions)
    by_xfoil = Assessment.join([each.by_xfoil for each in pool])
    rows = _distinct_rows(by_xfoil, range(len(pool)), options.n) or [0]
    ours = Candidate.stack([pool[row].finished.assessment.candidate.take(0) for row in rows])
    csrep = torch.cat([pool[row].finished.csrep for row in rows])
    return Finished(csrep, reassess(ours, search.spec, search.evaluator)), by_xfoil.take(rows)


def _why_not(search: Search, compiled: Compiled, closest: Solution, start: Candidate) -> str:
    if closest.feasible and search.is_before_stall(closest):
        return "the best shape within the limits leaves them when it is made a valid section"
    search.watch.stage = "explaining"
    bare = search.of(replace(search.spec, margin=0.0))
    has_margins = search.spec.margin and search.evaluator.has_uncertainty
    if has_margins and not closest.feasible and bare.restore(closest.candidate).feasible:
        return "its limits can be met only within the evaluator's uncertainty, so let --xfoil decide"
    limits = conflict(search, compiled, [start, closest.candidate])
    return f"these cannot be met together: {'; '.join(limits)}" if len(limits) > 1 else f"{limits[0]} cannot be met"


@torch.no_grad()
def optimum(generator: Generator, brief: Brief, seed: int) -> Finished:
    """Where one search for a brief ends, whether that meets the brief or not."""
    search = Search(compile_brief(brief, generator.evaluator).spec, generator.evaluator, Watch())
    return search.finish([search.descend(_starts(search, generator, Options(seed=seed))[0])])


@torch.no_grad()
def design(generator: Generator, brief: Brief, options: Options) -> Result:
    check_count(options.n, options.seed, MOST_RAW if options.raw else MOST_DESIGNS)
    evaluator, original, reference = generator.evaluator, options.original, options.reference or options.original
    compiled = compile_brief(brief, evaluator, reference and reference.ordinates, original and original.ordinates)
    costs = [guards.stay_near(original.ordinates, brief.guards.max_move)] if original else []
    search = Search(compiled.spec, evaluator, options.watch, costs)

    def result(finished: Finished, by_xfoil: Assessment | None) -> Result:
        return brief_result(compiled, evaluator, finished, by_xfoil, reference, is_original=original is not None)

    if options.raw:
        finished = _raw_samples(generator, compiled.spec, options)
        return result(finished, judge(finished.assessment, compiled.spec) if options.xfoil else None).as_raw()
    starts = _starts(search, generator, options)
    search, solution, finished = _eased_design(search, _easings(compiled, options.xfoil), starts)

    def refusal(cause: str, by_xfoil: Assessment | None) -> Result:
        closest = result(finished, by_xfoil)
        return closest.none_but_missed(f"no design meets the brief; {cause}. {closest.misses()}")

    if not finished.assessment.met[0]:
        by_xfoil = judge(finished.assessment, search.spec) if options.xfoil else None
        if by_xfoil is None or not by_xfoil.met[0]:
            return refusal(_why_not(search, compiled, solution, starts[0]), by_xfoil)
    search.watch.stage, by_xfoil = "varying", None
    if options.xfoil:
        finished, by_xfoil = _confirmed(search, solution, starts, options)
        if not by_xfoil.met[0]:
            return refusal("XFoil passes none of those that were tried", by_xfoil)
    elif options.n > 1:
        finished = _several(search, solution, options)
    designs = result(finished, by_xfoil)
    if len(designs) < options.n:
        return designs.short_of(f"only {len(designs)} of {options.n} designs are {APART:g} of the chord apart", None)
    return designs
