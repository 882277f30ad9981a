"""A result as users get it: with the files that it is saved as."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import polars as pl

from airfoilgen.aero.point import OperatingPoint
from airfoilgen.files.earlier import DESIGNS_TABLE, FLAPPED, MISSED, earlier_designs, flapped_stem
from airfoilgen.files.folder import write_files
from airfoilgen.files.safe_text import printable
from airfoilgen.files.writers import csv_text, section_files_text
from airfoilgen.geometry.flap import deflected
from airfoilgen.spec.results import Result
lazy from airfoilgen.report import figures, plots
lazy from airfoilgen.report.page import render_report

# With the design's own name after it, a title of this length fits a name line.
_LONGEST_TITLE = 44


@dataclass(frozen=True, repr=False)
class Designs(Result):
    missed: Designs | None = None
    # The files that the designs were made from, which saving them never replaces.
    inputs: tuple[Path, ...] = ()

    @classmethod
    def of(cls, result: Result, sources: Sequence[object] = ()) -> Self:
        """`sources` are what the user gave: files, names, dicts or arrays."""
        missed = None if result.missed is None else cls.of(result.missed)
        inputs = tuple(Path(source).absolute() for source in sources if isinstance(source, str | Path))
        return replace(cls(**vars(result)), missed=missed, inputs=inputs)

    def files(self, formats: Sequence[str] = (), chord: float = 1.0, name: str | None = None) -> dict[str, str]:
        """The text of each file that `save` writes, by its path in the folder."""
        if name is None and self.brief and "name" in self.brief.model_fields_set:
            name = self.brief.name
        title = printable(name or "", _LONGEST_TITLE)
        files = self._own_files(formats, chord, title)
        if self.missed:
            missed = self.missed._own_files(formats, chord, f"{title} missed" if title else "")
            files |= {f"{MISSED}/{path}": text for path, text in missed.items()}
        return files

    def save(
        self,
        folder: str | Path,
        formats: Sequence[str] = (),
        chord: float = 1.0,
        overwrite: bool = False,
        report: bool = False,
        name: str | None = None,
    ) -> Path:
        """Write a Selig .dat for each design, and designs.csv.

        `formats` adds "lednicer", or "csv", "dxf", "spline" and "xyz" at `chord`, in millimetres for a DXF. A folder
        that holds an earlier result is refused, unless `overwrite` is set. `report` adds report.html. `name`, or else
        the brief's, starts each section's name line.
        """
        files: dict[str, str | bytes] = {**self.files(formats, chord, name)}
        if self.swept and len(self):
            files["sweep.png"] = plots.image(figures.trade_off(self.swept, self.details["sweep"], self.ordinates))
        if report:
            files["report.html"] = render_report(self)
        folder = Path(folder)
        return write_files(folder, files, overwrite, earlier=earlier_designs(folder), inputs=self.inputs)

    def _own_files(self, formats: Sequence[str], chord: float, title: str) -> dict[str, str]:
        stems, outlines = self.table["name"].to_list(), self.coordinates
        # XFLR5 keeps one section of each name, so with no title, a checksum of the shape tells results apart.
        names = [
            f"{title} {stem}" if title else f"{stem} {zlib.crc32(points.tobytes()):08x}"
            for stem, points in zip(stems, outlines, strict=True)
        ]
        table = self.table.select("name", (pl.col("name") + ".dat").alias("file"), pl.exclude("name"))
        files = section_files_text(stems, names, outlines, formats, chord) | {DESIGNS_TABLE: csv_text(table)}
        files |= self._flapped_files(stems, names, formats, chord)
        return files | {f"{kind}.csv": csv_text(rows) for kind, rows in self.details.items()}

    def _flapped_files(
        self, stems: Sequence[str], names: Sequence[str], formats: Sequence[str], chord: float
    ) -> dict[str, str]:
        """Each design as it is at each of its flap angles."""
        points = self.details.get("points", self.table)
        if "flap" not in points:
            return {}
        sections, rows = {}, {stem: row for row, stem in enumerate(stems)}
        for given in points.filter(pl.col("flap").round(1) != 0).iter_rows(named=True):
            point, row = OperatingPoint.from_row(given), rows[given["name"]]
            flap = round(float(point.flap), 1)
            outline = deflected(self.ordinates[row], flap, float(point.hinge), float(point.hinge_y))
            sections[flapped_stem(stems[row], flap)] = f"{names[row]} flap {flap:+g}", outline
        titles, outlines = [title for title, _ in sections.values()], [points for _, points in sections.values()]
        files = section_files_text(list(sections), titles, outlines, formats, chord)
        return {f"{FLAPPED}/{path}": text for path, text in files.items()}
