"""Measured designs, and the folder they are saved as."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from airfoilgen.aero.xfoil_table import xfoil_columns
from airfoilgen.files.folder import section_files_text, write_files
from airfoilgen.files.writers import DECIMALS, csv_text
from airfoilgen.geometry.stations import selig_points

if TYPE_CHECKING:
    from airfoilgen.spec.brief import Brief

# The files that `save` writes. A new result replaces all of them, so that no earlier design is left among the new.
RESULT_FILES = (
    r"(missed/)?((lednicer/)?design-\d+\.(dat|csv|dxf)|(designs|points|checks|changes)\.csv)|report\.html|designs\.png"
)


@dataclass(frozen=True)
class Designs:
    # One row of measured values for each design, best first.
    table: pl.DataFrame
    # Profiles (B, 2, N) and their CS-Reps (B, 2, K).
    ordinates: np.ndarray
    csrep: np.ndarray
    # If there are fewer designs than were asked for: why, and the closest of those that missed.
    shortfall: str | None = None
    missed: "Designs | None" = None
    # What the user should know about the result.
    notes: tuple[str, ...] = ()
    # For a brief: the tables "points" and "checks" and, if a section was improved, "changes" and its profile (2, N).
    brief: "Brief | None" = None
    details: dict[str, pl.DataFrame] = field(default_factory=dict)
    original: np.ndarray | None = None

    @classmethod
    def named(cls, table: pl.DataFrame, ordinates: np.ndarray, csrep: np.ndarray) -> Self:
        """Designs whose names sort in the order of the rows."""
        digits = max(2, len(str(len(table))))
        names = pl.Series("name", [f"design-{rank + 1:0{digits}d}" for rank in range(len(table))], pl.String)
        return cls(table.clone().insert_column(0, names), ordinates, csrep)

    def short_of(self, shortfall: str, missed: "Designs | None") -> Self:
        return replace(self, shortfall=shortfall, missed=missed)

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def misses(self) -> str:
        """What the first design misses of its brief."""
        failed = self.details["checks"].filter(~pl.col("met"), name=self.table["name"][0])
        parts = [f"{row['requirement']} {row['value']:.4g} (wanted {row['wanted']})" for row in failed.to_dicts()]
        return f"The closest has {', '.join(parts)}"

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"{self.shortfall or f'{len(self)} designs'}\n{self.table}"

    @property
    def coordinates(self) -> np.ndarray:
        """Points (B, 201, 2) in Selig order, exactly as the files hold them."""
        return selig_points(self.ordinates).round(DECIMALS)

    def with_xfoil(self) -> Self:
        """The same designs, with XFoil's figures at their `re` and `alpha` as further columns."""
        return replace(self, table=self.table.hstack(xfoil_columns(list(self.coordinates), self.table)))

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
