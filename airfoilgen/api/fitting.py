"""`fit`: the nearest valid CS-Rep to each of users' sections."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

import numpy as np
import polars as pl
import torch

from airfoilgen.files.earlier import FITS_TABLE, earlier_fits
from airfoilgen.files.folder import write_files
from airfoilgen.files.safe_text import distinct_stems
from airfoilgen.files.sections import Sections, Sources
from airfoilgen.files.writers import csv_text, section_files_text
from airfoilgen.geometry.csrep import sweep
from airfoilgen.geometry.distance import OUTLINE_POINTS, by_arc_length, curve_deviation
from airfoilgen.geometry.extract import GOOD_FIT, extract
from airfoilgen.geometry.measures import is_wavy
from airfoilgen.geometry.stations import selig_points
from airfoilgen.models.batched import in_batches
from airfoilgen.models.generator import Generator

# Degrees. Levelling a section by this much moves its lift at a given alpha by about 0.03.
_NOTABLE_TILT = 0.25


@dataclass(frozen=True)
class Fits:
    # One row for each source. `fit_error` is the Hausdorff distance in chords, and `good` says whether it is small.
    table: pl.DataFrame
    # For the rows with no `error`: profiles (B, 2, N) and their CS-Reps (B, 2, K).
    ordinates: np.ndarray
    csrep: np.ndarray
    # The files that were fitted, which saving never replaces.
    inputs: tuple[Path, ...] = ()

    @property
    def coordinates(self) -> np.ndarray:
        """Points (B, 201, 2) in Selig order."""
        return selig_points(self.ordinates)

    def save(
        self, folder: str | Path, formats: Sequence[str] = (), chord: float = 1.0, overwrite: bool = False
    ) -> Path:
        """Write each fit as <stem>.dat, and fits.csv. The other arguments are those of `Designs.save`."""
        fitted = self.table.drop_nulls("output")
        stems = [output.removesuffix(".dat") for output in fitted["output"]]
        files = section_files_text(stems, fitted["name"].to_list(), self.coordinates, formats, chord)
        files[FITS_TABLE] = csv_text(self.table)
        folder = Path(folder)
        return write_files(folder, files, overwrite, earlier=earlier_fits(folder, stems), inputs=self.inputs)


def _noting_tilts(sections: Sections) -> Sections:
    """A CS-Rep lies along its chord, so its alpha is not that of a file drawn at an angle."""
    read = list(sections.read)
    for index in np.flatnonzero(np.abs(sections.placed.incidence) > _NOTABLE_TILT):
        tilt = sections.placed.incidence[index]
        levelled = (
            f"the chord lay {abs(tilt):.1f} degrees nose {'up' if tilt > 0 else 'down'}, and the fit is level: "
            f"the file's alpha 0 is the fit's {tilt:.1f}"
        )
        read[index] = replace(read[index], notes=(*read[index].notes, levelled))
    return replace(sections, read=read)


@torch.no_grad()
def fit_through(sections: Sections, generator: Generator | None) -> Fits:
    originals = sections.ordinates
    if generator is None or not len(originals):
        csrep, ordinates, error = extract(originals)
    else:
        outlines = by_arc_length(originals, OUTLINE_POINTS).to(generator.device)
        csrep = in_batches(lambda outline: sweep(generator.decode(generator.encode(outline))).csrep, outlines).cpu()
        ordinates = in_batches(lambda part: sweep(part).ordinates, csrep)
        error = in_batches(lambda *pair: curve_deviation(*pair).hausdorff, ordinates, originals)
    stems = distinct_stems([section.source for section in sections.read], [PurePath(FITS_TABLE).stem])
    outputs = pl.Series([f"{stem}.dat" for stem in stems], dtype=pl.String)
    figures = pl.DataFrame({"output": outputs, "fit_error": error.numpy(), "good": (error <= GOOD_FIT).numpy()})
    holder = "CS-Rep" if generator is None else "this model's autoencoder"
    doubts = {
        f"{holder} cannot hold this shape within {GOOD_FIT:.1%} of the chord": (error > GOOD_FIT).numpy(),
        "the fit is wavy, with more than three curvature reversals on a surface": is_wavy(ordinates).numpy(),
    }
    return Fits(
        _noting_tilts(sections).table(figures.get_columns(), doubts=doubts),
        ordinates.numpy(),
        csrep.numpy(),
        sections.paths,
    )


def fit(sources: Sources) -> Fits:
    """The nearest valid CS-Rep to each file, each file in a folder, each name such as "clarky", or each array."""
    return fit_through(Sections.for_caller(sources), None)
