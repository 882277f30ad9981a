"""A result as users get it: with the files that it is saved as."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from airfoilgen.files.folder import section_files_text, write_files
from airfoilgen.files.writers import csv_text
from airfoilgen.spec.results import Result

# The files that `save` writes. A new result replaces all of them, so that no earlier design is left among the new.
RESULT_FILES = (
    r"(missed/)?((lednicer/)?design-\d+\.(dat|csv|dxf)|(designs|points|checks|changes)\.csv)|report\.html|designs\.png"
)


@dataclass(frozen=True, repr=False)
class Designs(Result):
    missed: "Designs | None" = None

    @classmethod
    def of(cls, result: Result) -> Self:
        missed = None if result.missed is None else cls.of(result.missed)
        return cls(**vars(result) | {"missed": missed})

    def files(self, formats: Sequence[str] = (), chord: float = 1.0) -> dict[str, str]:
        """The text of each file that `save` writes, by its path in the folder."""
        names = self.table["name"].to_list()
        table = self.table.select("name", (pl.col("name") + ".dat").alias("file"), pl.exclude("name"))
        files = {**section_files_text(names, names, self.coordinates, formats, chord), "designs.csv": csv_text(table)}
        files |= {f"{name}.csv": csv_text(rows) for name, rows in self.details.items()}
        if self.missed:
            files |= {f"missed/{path}": text for path, text in self.missed.files(formats, chord).items()}
        return files

    def save(
        self,
        folder: str | Path,
        formats: Sequence[str] = (),
        chord: float = 1.0,
        overwrite: bool = False,
        report: bool = False,
    ) -> Path:
        """Write a Selig .dat for each design, and designs.csv.

        `formats` adds "lednicer", "csv" or "dxf"; the last two are scaled to `chord`, in millimetres for DXF. A folder
        that holds an earlier result is refused, unless `overwrite` is set. `report` adds report.html.
        """
        files = self.files(formats, chord)
        if report:
            from airfoilgen.report.page import render_report

            files["report.html"] = render_report(self)
        return write_files(Path(folder), files, overwrite, RESULT_FILES)
