"""Measured designs, as `generate` and `design` find them."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import polars as pl

from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.aero.xfoil.table import xfoil_columns
from airfoilgen.files.writers import DECIMALS
from airfoilgen.geometry.stations import selig_points
from airfoilgen.spec.assessment import Candidate

if TYPE_CHECKING:
    from airfoilgen.spec.brief import Brief
    from airfoilgen.spec.compiling import Compiled


def design_names(count: int) -> list[str]:
    """Names that sort in the order of the designs."""
    digits = max(2, len(str(count)))
    return [f"design-{rank + 1:0{digits}d}" for rank in range(count)]


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(inner)}" for key, inner in value.items()) + " }"
    return f"{value:g}".replace("e+0", "e")


class Advice(NamedTuple):
    """A weakness of a design, and the point to add to its brief against it."""

    finding: str
    point: dict[str, Any]

    def __str__(self) -> str:
        lines = [f"{key} = {_toml(value)}" for key, value in self.point.items()]
        return "\n    ".join([f"{self.finding} Against that, add to the brief:", "[[point]]", *lines])


@dataclass(frozen=True)
class Result:
    # One row of measured values for each design, best first.
    table: pl.DataFrame
    # Profiles (B, 2, N) and their CS-Reps (B, 2, K).
    ordinates: np.ndarray
    csrep: np.ndarray
    # What measured them.
    evaluator: Surrogate
    # If there are fewer designs than were asked for: why, and the closest of those that missed.
    shortfall: str | None = None
    missed: "Result | None" = None
    # What the user should know about the result.
    notes: tuple[str, ...] = ()
    # The rest is for a brief. The tables are "points", "checks" and, with a reference, "changes".
    compiled: "Compiled | None" = None
    details: dict[str, pl.DataFrame] = field(default_factory=dict)
    advice: tuple[Advice, ...] = ()
    # The designs with their controls, and the reference's name and its own.
    candidate: Candidate | None = None
    reference: tuple[str, Candidate] | None = None
    # For a sweep, which has the table "sweep": the path of its number in the brief.
    swept: str | None = None

    @property
    def brief(self) -> "Brief | None":
        return self.compiled.brief if self.compiled else None

    def none_but_missed(self, shortfall: str) -> Self:
        """A result with no designs, whose closest misses are these."""
        details = {name: rows.clear() for name, rows in self.details.items() if "name" in rows}
        empty = replace(self, table=self.table.clear(), ordinates=self.ordinates[:0], csrep=self.csrep[:0])
        return replace(empty, details=details, candidate=None, notes=(), shortfall=shortfall, missed=self)

    def short_of(self, shortfall: str, missed: "Result | None") -> Self:
        return replace(self, shortfall=shortfall, missed=missed)

    def as_raw(self) -> Self:
        """Marked as samples that nothing has chosen or changed. What was said of the first is no advice on them."""
        return replace(
            self, table=self.table.drop("strength", strict=False).with_columns(raw=True), notes=(), advice=()
        )

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def misses(self) -> str:
        """What the first design misses of its brief."""
        failed = self.details["checks"].filter(~pl.col("met"), name=self.table["name"][0])
        parts = []
        for name, wanted, value, margin in failed.select("requirement", "wanted", "value", "margin").rows():
            found = "unknown in XFoil" if value is None else f"{value:.4g}"
            parts.append(f"{name} {found} (wanted {wanted}{f', with {margin:.2g} to spare' if margin else ''})")
        return f"The closest has {', '.join(parts) or 'a shape that the evaluator does not see whole'}"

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
