"""`analyze`: the geometry and performance of users' sections."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor

from airfoilgen.aero.evaluator import PLAUSIBLE, UNCERTAIN, Performance, Surrogate
from airfoilgen.aero.flows import MOST_ROWS, Flows
from airfoilgen.aero.kulfan import hidden_detail
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.aero.pressure import sonic_pressure
from airfoilgen.aero.xfoil.table import xfoil_columns
from airfoilgen.api.evaluators import load_evaluator
from airfoilgen.base.errors import InputError
from airfoilgen.files.sections import Sections, Sources
from airfoilgen.geometry.measures import describe

FIGURES = ("cl", "cd", "cm", "confidence", "cp_min", "transition_upper", "transition_lower")
UNCERTAINTIES = tuple(f"{name}_uncertainty" for name in UNCERTAIN)
GUESSES = f"where the confidence is under {PLAUSIBLE}, the figures are guesses"

_SUPERSONIC = "the flow is locally supersonic, and the figures leave out shocks"
# In chords, a difference from the evaluator's view of a shape that matters. In degrees, a meaningless alpha.
_UNSEEN, _FAR_TURNED = 4e-3, 30
# Points in one call of the evaluator: few enough to stay in the processor's cache.
_BATCH = 2048
_RENAMED = {"thickness": "max_thickness", "camber": "max_camber"}


@dataclass(frozen=True)
class Polars:
    """A batch of an analysis's polars, to be evaluated at any angles."""

    evaluator: Surrogate
    features: Tensor
    incidence: Tensor
    flow: Mapping[str, Tensor | float]

    def from_chord(self, alpha: Tensor) -> Performance:
        """The polars are along the last axis."""
        return self.evaluator.from_features(self.features, OperatingPoint(alpha=alpha, **self.flow))


@dataclass(frozen=True)
class Analysis:
    """Each section in each flow. That is the order of its polars."""

    sections: Sections
    flows: Flows
    evaluator: Surrogate

    def __len__(self) -> int:
        return len(self.sections.read) * len(self.flows)

    def batches(self, angles_each: int) -> Iterator[Polars]:
        """The polars, as many at a time as suits so many angles."""
        if len(self) * angles_each > MOST_ROWS:
            raise InputError(
                f"that is {len(self):,} polars of {angles_each:,} angles; the limit is {MOST_ROWS:,} in all"
            )
        features = self.evaluator.features(self.sections.ordinates).numpy()
        incidence = self.sections.placed.incidence.astype(np.float32)
        shared, size = self.flows[0], max(_BATCH // angles_each, 1)
        varied = {name: self.flows.fields[name].astype(np.float32) for name in self.flows.varied}
        for start in range(0, max(len(self), 1), size):
            section, flow = np.divmod(np.arange(start, min(start + size, len(self))), len(self.flows))
            own = {name: torch.from_numpy(column[flow]) for name, column in varied.items()}
            yield Polars(
                self.evaluator, torch.from_numpy(features[section]), torch.from_numpy(incidence[section]), shared | own
            )

    def figures(self, angles: np.ndarray) -> dict[str, np.ndarray]:
        """FIGURES and any UNCERTAINTIES (polars, angles), at angles from each file's x axis."""
        alpha = torch.from_numpy(angles[:, None].astype(np.float32))
        parts = [_figures_of(polars.from_chord(alpha + polars.incidence)) for polars in self.batches(len(angles))]
        return dict(zip((*FIGURES, *UNCERTAINTIES), np.concatenate(parts, axis=1), strict=False))

    def flow_columns(self, rows_each: int) -> dict[str, np.ndarray]:
        """Each field but alpha, with so many rows for each polar."""
        flow = (np.arange(len(self)) % len(self.flows)).repeat(rows_each)
        return {name: column[flow] for name, column in self.flows.fields.items()}

    def shape_doubts(self, rows_each: int) -> dict[str, np.ndarray]:
        """A network answers for anything, so say when the question was not one that it can answer."""
        unseen = np.abs(hidden_detail(self.sections.ordinates).numpy()).max(axis=(1, 2)) > _UNSEEN
        return {
            f"the evaluator sees a smoothed shape, over {_UNSEEN:.1%} of the chord from this one": unseen.repeat(
                len(self.flows) * rows_each
            )
        }

    def table(self, xfoil: bool = False) -> pl.DataFrame:
        """One row for each section, flow and angle."""
        sections, angles = self.sections, self.flows.angles
        figures = {name: values.ravel() for name, values in self.figures(angles).items()}
        rows_each = len(self.flows) * len(angles)
        geometry = {_RENAMED.get(name, name): values.numpy() for name, values in describe(sections.ordinates).items()}
        geometry |= {"te_gap": sections.placed.te_gap, "incidence": sections.placed.incidence}
        geometry = {name: values.repeat(rows_each) for name, values in geometry.items()}
        flow = self.flow_columns(len(angles))
        point = {"re": flow.pop("re"), "alpha": angles[None].repeat(len(self), axis=0).ravel()}
        columns = series(geometry | point | figures | flow)
        if xfoil:
            outlines = [section.points for section in sections.read for _ in range(rows_each)]
            columns += xfoil_columns(outlines, pl.DataFrame(point | flow)).get_columns()

        turned = np.abs(point["alpha"] + geometry["incidence"]) > _FAR_TURNED
        doubts = self.shape_doubts(len(angles)) | {
            "the chord is turned beyond the evaluator's range of alpha from the file's x axis": turned,
            GUESSES: figures["confidence"] < PLAUSIBLE,
            _SUPERSONIC: figures["cp_min"] < sonic_pressure(flow["mach"]),
        }
        return sections.table(columns, rows_each, doubts)


def series(columns: Mapping[str, np.ndarray]) -> list[pl.Series]:
    return [pl.Series(name, values) for name, values in columns.items()]


def _figures_of(aero: Performance) -> np.ndarray:
    """(figures, polars, angles). An evaluator that does not know its uncertainty has none among them."""
    figures = [aero.cl, aero.cd, aero.cm, aero.confidence, aero.cp_min, *aero.transition.clamp(0, 1).unbind(-1)]
    if aero.log_uncertainty is not None:
        figures += map(aero.uncertainty, UNCERTAIN)
    return torch.stack(figures).numpy().swapaxes(1, 2)


def analyze(
    sources: Sources,
    *,
    tripped: bool = False,
    xfoil: bool = False,
    evaluator: str | Surrogate | None = None,
    **flow: Any,
) -> pl.DataFrame:
    """One row for each section, flow and angle. A source that cannot be read has one row, with its `error`.

    Sources are files, folders, names such as "naca2412", or arrays of points (n, 2). The `flow` is given by `re`,
    `alpha` and the other fields of an OperatingPoint, and by `xtr`, which forces transition on both surfaces. Each is
    a number, a list, or text such as "-4:12:0.5", and every combination is analysed. `tripped` adds each with an early
    transition. As in XFoil, `alpha` is in degrees from the file's x axis, and `re` is on the section's own chord.
    """
    flows = Flows.parse(flow, tripped)
    return Analysis(Sections.for_caller(sources), flows, load_evaluator(evaluator)).table(xfoil)
