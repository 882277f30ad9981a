"""One section in a designer's hands: opened, pulled, judged against a brief, and repaired."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch

from airfoilgen.api.briefs import prepared
from airfoilgen.api.designs import Designs
from airfoilgen.api.model import Model
from airfoilgen.design import confirmation, guards
from airfoilgen.design.finishing import Finished
from airfoilgen.design.solve import design, search_for
from airfoilgen.design.tables import brief_result
from airfoilgen.design.watch import Watch
from airfoilgen.files.reader import Section
from airfoilgen.files.sections import read_profile
from airfoilgen.geometry.envelope import circles
from airfoilgen.geometry.extract import GOOD_FIT, extract
from airfoilgen.geometry.measures import describe
from airfoilgen.geometry.pulling import Part, pull
from airfoilgen.spec.assessment import Candidate, assess, reassess
from airfoilgen.spec.brief import Brief, BriefSource

References = Mapping[str, Section] | None
# In a repair, moving the surfaces this far in the root mean square weighs as much as 1% of the objective.
_REPAIR_REACH = 1e-4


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
    def of_section(cls, section: Section) -> "Shape":
        """Levelled, and otherwise as it is. The first pull starts from its fit."""
        ordinates, notes = read_profile(section)
        csrep, _, error = extract(ordinates[None])
        if error[0] > GOOD_FIT:
            notes = (*notes, f"A drag starts from the nearest valid section, {error[0]:.2%} of the chord from this.")
        return cls(section.name, ordinates.numpy(), csrep[0].numpy(), notes)

    @classmethod
    def of_design(cls, name: str, designs: Designs, row: int = 0) -> "Shape":
        return cls(name, designs.ordinates[row], designs.csrep[row])

    def pulled(self, grip: Grip, distance: float, reach: float) -> "Shape":
        """Always a valid section. `distance` is upward and in chords, and `reach` is a share of the spine."""
        csrep, ordinates, _ = pull(torch.from_numpy(self.csrep), *grip, distance, reach)
        return Shape(self.name, ordinates[0].numpy(), csrep[0].numpy())

    def grips(self) -> np.ndarray:
        """For each of GRIPS, its circle's x, y and radius."""
        return circles(torch.from_numpy(self.csrep)[None], np.array([grip.t for grip in GRIPS]))[0].numpy()

    def measures(self) -> dict[str, float]:
        return {name: float(value) for name, value in describe(torch.from_numpy(self.ordinates)).items()}


@torch.no_grad()
def check_brief(model: Model, brief: BriefSource, references: References = None) -> None:
    """Raise the InputError that `design` would, without its search."""
    for station in prepared(brief, None, None, references, seed=0).stations:
        search_for(model.generator, *station)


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
    ((parsed, options),) = prepared(Brief.read(brief), None, None, references, seed=0).stations
    compiled, _ = search_for(model.generator, parsed, options)
    spec, ordinates, found = compiled.spec, torch.from_numpy(shape.ordinates)[None], None
    if spec.has_free_flap and len(flaps) == spec.point_count and not (spec.alpha.isnan() & spec.lift.isnan()).any():
        flap = torch.tensor([flaps]).clamp(*spec.travel.unbind(-1))
        found = reassess(Candidate(ordinates, spec.alpha, flap), spec, model.evaluator)
    if found is None or not found.met[0]:
        found = assess(ordinates, spec, model.evaluator)
    finished = Finished(torch.from_numpy(shape.csrep)[None], found)
    by_xfoil = confirmation.judge(found, spec) if xfoil else None
    return Designs.of(brief_result(compiled, model.evaluator, finished, by_xfoil, options.reference))


def repair(
    model: Model, brief: BriefSource, shape: Shape, *, references: References = None, watch: Watch | None = None
) -> Designs:
    """The section that meets the brief and lies nearest to the shape. If there is none, `missed` has the closest."""
    ((parsed, options),) = prepared(Brief.read(brief), None, None, references, seed=0, watch=watch or Watch()).stations
    ordinates = torch.from_numpy(shape.ordinates)
    start = Candidate(ordinates, torch.empty(0), torch.empty(0))
    options = replace(options, resume=start, costs=[guards.close_to(ordinates, _REPAIR_REACH)])
    return Designs.of(design(model.generator, parsed, options))
