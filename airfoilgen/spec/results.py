"""Measured designs, as `generate` and `design` find them."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from airfoilgen.aero.xfoil.table import xfoil_columns
from airfoilgen.files.writers import DECIMALS
from airfoilgen.geometry.stations import selig_points

if TYPE_CHECKING:
    from airfoilgen.spec.brief import Brief


@dataclass(frozen=True)
class Result:
    # One row of measured values for each design, best first.
    table: pl.DataFrame
    # Profiles (B, 2, N) and their CS-Reps (B, 2, K).
    ordinates: np.ndarray
    csrep: np.ndarray
    # If there are fewer designs than were asked for: why, and the closest of those that missed.
    shortfall: str | None = None
    missed: "Result | None" = None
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

    def short_of(self, shortfall: str, missed: "Result | None") -> Self:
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
