"""Users' files as a batch of profiles. One bad file never stops the rest."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import torch
from torch import Tensor

from airfoilgen.base.errors import InputError
from airfoilgen.files.library import section_files
from airfoilgen.files.reader import Section, read_section, read_sections
from airfoilgen.files.safe_text import as_utf8
from airfoilgen.geometry.outline import Placed, place
from airfoilgen.geometry.stations import STATION_COUNT

MOST_FILES = 100_000
Sources = str | Path | Iterable[str | Path]


def read_profile(source: str | Path) -> tuple[Tensor, tuple[str, ...]]:
    """One section's profile (2, N), and what was mended in it."""
    section = read_section(source)
    return torch.from_numpy(place([section.points]).ordinates[0]).float(), section.notes


@dataclass(frozen=True)
class Sections:
    # One row for each source: `file`, and `error` if it could not be read.
    files: pl.DataFrame
    # The rest are for those that could.
    read: Sequence[Section]
    placed: Placed

    @classmethod
    def of(cls, sources: Sources) -> "Sections":
        """A folder stands for the coordinate files in it."""
        given = [sources] if isinstance(sources, str | Path) else list(sources)
        listed: list[str | Path] = []
        for source in given:
            listed += section_files(source) if os.path.isdir(source) else [source]  # noqa: PTH112  # Path's can raise
        if not 1 <= len(listed) <= MOST_FILES:
            raise InputError(f"that is {len(listed):,} files; give 1 to {MOST_FILES:,}")
        results = read_sections(listed)
        read = [result for result in results if isinstance(result, Section)]
        errors = [None if isinstance(result, Section) else str(result) for result in results]
        files = pl.DataFrame(
            {"file": list(map(as_utf8, listed)), "error": errors}, {"file": pl.String, "error": pl.String}
        )
        parts = [place([section.points for section in read[i : i + 512]]) for i in range(0, len(read), 512)]
        nothing = Placed(np.empty((0, 2, STATION_COUNT)), *np.empty((3, 0)))
        return cls(files, read, Placed(*map(np.concatenate, zip(nothing, *parts, strict=True))))

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(Path(file).absolute() for file in self.files["file"])

    @property
    def ordinates(self) -> Tensor:
        return torch.from_numpy(self.placed.ordinates).float()

    def table(
        self, figures: pl.DataFrame, rows_each: int = 1, doubts: Mapping[str, np.ndarray] | None = None
    ) -> pl.DataFrame:
        """The figures, so many rows for each section that was read, among the errors and in the order of the files.

        Each of the `doubts` is a note, and says which sections it is for.
        """
        notes = [
            [*s.notes, *(doubt for doubt, held in (doubts or {}).items() if held[i])] for i, s in enumerate(self.read)
        ]
        files = self.files.with_row_index("order")
        about = {"name": [s.name for s in self.read], "notes": ["; ".join(own) or None for own in notes]}
        good = files.filter(pl.col("error").is_null()).hstack(pl.DataFrame(about, dict.fromkeys(about, pl.String)))
        rows = pl.concat(
            [good[np.arange(len(good)).repeat(rows_each)].hstack(figures), files.drop_nulls("error")], how="diagonal"
        )
        return rows.sort("order", maintain_order=True).select("file", "name", *figures.columns, "notes", "error")
