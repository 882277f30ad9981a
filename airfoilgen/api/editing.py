"""One section in a designer's hands: opened, pulled, judged against a brief, and repaired."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from airfoilgen.api.briefs import prepared
from airfoilgen.api.designs import Designs
from airfoilgen.api.model import Model
from airfoilgen.design import confirmation, guards
from airfoilgen.design.finishing import Finished
from airfoilgen.design.problem import Term
from airfoilgen.design.proposals import propose
from airfoilgen.design.solve import Options, design, search_for
from airfoilgen.design.tables import brief_result
from airfoilgen.design.watch import Watch
from airfoilgen.files.reader import Section
from airfoilgen.files.sections import read_profile
from airfoilgen.geometry.envelope import circles
from airfoilgen.geometry.extract import GOOD_FIT, extract
from airfoilgen.geometry.measures import REVERSAL_STATIONS, curvature, describe
from airfoilgen.geometry.pulling import Part, pull
from airfoilgen.report.tables import middles
from airfoilgen.spec.assessment import Candidate, assess, reassess
from airfoilgen.spec.brief import Brief, BriefSource
from airfoilgen.spec.compiling import Compiled

References = Mapping[str, Section] | None
# In a repair, each of these weighs as much as 1% of the objective: moving the surfaces this far, and changing their
# curvature this much, in the root mean square. By distance alone, the nearest section that is thick enough has a lump.
_REPAIR_MOVE, _REPAIR_BEND = 2e-4, 0.02


class Grip(NamedTuple):
    """Where a section can be pulled: the centre of circle t, or its top."""

    part: Part
    t: float


# The two kinds alternate along the chord, so that they stay apart on a thin section.
GRIPS = (
    *(Grip("spine", x**0.5) for x in (0.08, 0.25, 0.45, 0.66, 0.86)),
    *(Grip("circle", x**0.5) for x in (0.0, 0.03, 0.16, 0.35, 0.56, 0.77)),
)


@dataclass(frozen=True, eq=False)
class Shape:
    """A profile (2, N), and the CS-Rep (2, K) that it is or that lies nearest to it."""

    name: str
    ordinates: np.ndarray
    csrep: np.ndarray
    notes: tuple[str, ...] = ()

    @classmethod
    def of_section(cls, section: Section) -> Shape:
        """Levelled, and otherwise as it is. The first pull starts from its fit."""
        ordinates, notes = read_profile(section)
        csrep, _, error = extract(ordinates[None])
        if error[0] > GOOD_FIT:
            notes = (*notes, f"A drag starts from the nearest valid section, {error[0]:.2%} of the chord from this.")
        return cls(section.name, ordinates.numpy(), csrep[0].numpy(), notes)

    @classmethod
    def of_design(cls, name: str, designs: Designs, row: int = 0) -> Shape:
        return cls(name, designs.ordinates[row], designs.csrep[row])

    def pulled(self, grip: Grip, distance: float, reach: float) -> Shape:
        """Valid, and never turned wavy. `distance` is upward and in chords, and `reach` is a share of the spine."""
        csrep, ordinates, _ = pull(torch.from_numpy(self.csrep), *grip, distance, reach)
        return Shape(self.name, ordinates[0].numpy(), csrep[0].numpy())

    def grips(self) -> np.ndarray:
        """For each of GRIPS, its circle's x, y and radius."""
        return circles(torch.from_numpy(self.csrep)[None], np.array([grip.t for grip in GRIPS]))[0].numpy()

    def measures(self) -> dict[str, float]:
        return {name: float(value) for name, value in describe(torch.from_numpy(self.ordinates)).items()}


def _station(brief: BriefSource, references: References) -> tuple[Brief, Options]:
    return prepared(Brief.read(brief), None, None, references, seed=0).stations[0]


def _compiled(model: Model, brief: BriefSource, references: References) -> tuple[Compiled, Options]:
    parsed, options = _station(brief, references)
    return search_for(model.generator, parsed, options)[0], options


@torch.no_grad()
def check_brief(model: Model, brief: BriefSource, references: References = None) -> None:
    """Raise the InputError that `design` would, without its search."""
    for station in prepared(brief, None, None, references, seed=0).stations:
        search_for(model.generator, *station)


class Sample(NamedTuple):
    shape: Shape
    # For each of the brief's points, the flow's fields in the middle of its band.
    flows: list[dict[str, float]]


@torch.no_grad()
def sample(model: Model, brief: BriefSource, references: References = None) -> Sample:
    """The generator's first raw sample, in a fraction of the time that `design` takes to measure it too."""
    compiled, _ = _compiled(model, brief, references)
    csrep, ordinates, guesses = propose(model.generator, compiled.spec, count=1, seed=0)
    point = guesses.point(compiled.spec) if guesses else compiled.spec.point
    fields = {name: np.broadcast_to(value, (1, len(compiled.numbers))) for name, value in point.as_dict().items()}
    flows = [{name: float(values[0, index]) for name, values in fields.items()} for index in middles(compiled.numbers)]
    return Sample(Shape("raw sample", ordinates[0].numpy(), csrep[0].numpy()), flows)


@torch.no_grad()
def judge(
    model: Model,
    brief: BriefSource,
    shape: Shape,
    *,
    flaps: Sequence[float] = (),
    xfoil: bool = False,
    references: References = None,
) -> Designs:
    """The shape as it is, with the tables and the advice that a design for this brief has.

    `flaps` are angles for the points, which stand if the brief is met with them. Otherwise the best are sought.
    """
    compiled, options = _compiled(model, brief, references)
    spec, ordinates, found = compiled.spec, torch.from_numpy(shape.ordinates)[None], None
    if spec.has_free_flap and len(flaps) == spec.point_count and not (spec.alpha.isnan() & spec.lift.isnan()).any():
        flap = torch.tensor([flaps]).clamp(*spec.travel.unbind(-1))
        found = reassess(Candidate(ordinates, spec.alpha, flap), spec, model.evaluator)
    if found is None or not found.met[0]:
        found = assess(ordinates, spec, model.evaluator)
    finished = Finished(torch.from_numpy(shape.csrep)[None], found)
    by_xfoil = confirmation.judge(found, spec) if xfoil else None
    return Designs.of(brief_result(compiled, model.evaluator, finished, by_xfoil, options.reference))


def _bent_like(original: Tensor) -> Term:
    bend = curvature(original)[:, REVERSAL_STATIONS]
    return lambda found: 0.01 * ((curvature(found)[..., REVERSAL_STATIONS] - bend) / _REPAIR_BEND).square().mean((1, 2))


def repair(
    model: Model, brief: BriefSource, shape: Shape, *, references: References = None, watch: Watch | None = None
) -> Designs:
    """The section that meets the brief and lies nearest to the shape. If there is none, `missed` has the closest."""
    parsed, options = _station(brief, references)
    ordinates = torch.from_numpy(shape.ordinates)
    start = Candidate(ordinates, torch.empty(0), torch.empty(0))
    costs = guards.close_to(ordinates, _REPAIR_MOVE), _bent_like(ordinates)
    options = replace(options, resume=start, costs=costs, watch=watch or Watch())
    return Designs.of(design(model.generator, parsed, options))
