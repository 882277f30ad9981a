"""Users' sections as a batch of profiles. One bad file never stops the rest."""

import glob
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor

from airfoilgen.base.errors import InputError
from airfoilgen.files.library import list_folder
from airfoilgen.files.reader import Section, Source, label_of, read_section, read_sections
from airfoilgen.files.safe_text import as_utf8
from airfoilgen.geometry.outline import Placed, place

MOST_FILES = 100_000
Sources = Source | Iterable[Source]

_MOST_NAMED = 3


def read_profile(source: Source | Section) -> tuple[Tensor, tuple[str, ...]]:
    """One section's profile (2, N), and what was mended in it."""
    section = source if isinstance(source, Section) else read_section(source)
    return torch.from_numpy(place([section.points]).ordinates[0]).float(), section.notes


@dataclass(frozen=True)
class Sections:
    # Each source, after folders and wildcards were listed, and what came of reading it.
    sources: Sequence[Source]
    results: Sequence[Section | InputError]
    # The sections that could be read.
    read: Sequence[Section]
    placed: Placed
    # The files in folders that were not taken for sections.
    skipped: Sequence[Path]

    @classmethod
    def of(cls, sources: Sources) -> "Sections":
        """A folder stands for the coordinate files in it, and a wildcard for what it matches."""
        listed: list[Source] = []
        skipped: list[Path] = []
        for source in _each_source(sources):
            if isinstance(source, str | Path) and os.path.isdir(source):  # noqa: PTH112  # Path's can raise
                files, others = list_folder(source)
                listed += files
                skipped += others
            else:
                listed.append(source)
        if not 1 <= len(listed) <= MOST_FILES:
            cause = f"that is {len(listed):,} files; give 1 to {MOST_FILES:,}"
            raise InputError(f"{cause}; {describe_skipped(skipped)}" if skipped else cause)
        results = read_sections(listed)
        read = [result for result in results if isinstance(result, Section)]
        return cls(listed, results, read, place([section.points for section in read]), skipped)

    @classmethod
    def for_caller(cls, sources: Sources) -> "Sections":
        """The same for a function of the API, whose caller is warned of skipped files."""
        sections = cls.of(sources)
        if sections.skipped:
            warnings.warn(describe_skipped(sections.skipped), stacklevel=3)
        return sections

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(Path(source).absolute() for source in self.sources if isinstance(source, str | Path))

    @cached_property
    def ordinates(self) -> Tensor:
        return torch.from_numpy(self.placed.ordinates.astype(np.float32))

    def table(
        self, figures: Sequence[pl.Series], rows_each: int = 1, doubts: Mapping[str, np.ndarray] | None = None
    ) -> pl.DataFrame:
        """The figures, so many rows for each section that was read, among the errors and in the order of the sources.

        Each of the `doubts` is a note, and says which of those rows it is for.
        """
        owners = np.arange(len(self.read)).repeat(rows_each)
        about = [
            _texts("file", [as_utf8(section.source) for section in self.read], owners),
            _texts("name", [section.name for section in self.read], owners),
        ]
        errors = pl.Series("error", [None] * len(owners), pl.String)
        table = pl.DataFrame([*about, *figures, self._notes(owners, doubts or {}), errors])
        return table if len(self.read) == len(self.results) else self._among_errors(table, owners)

    def _notes(self, owners: np.ndarray, doubts: Mapping[str, np.ndarray]) -> pl.Series:
        texts = np.array(["; ".join(section.notes) for section in self.read], dtype=object)[owners]
        for doubt, held in doubts.items():
            if held.any():
                texts[held] = [_joined(earlier, doubt) for earlier in texts[held]]
        return pl.Series("notes", [text or None for text in texts.tolist()], pl.String)

    def _among_errors(self, table: pl.DataFrame, owners: np.ndarray) -> pl.DataFrame:
        is_read = np.array([isinstance(result, Section) for result in self.results])
        failed = np.flatnonzero(~is_read).tolist()
        errors = {
            "file": [as_utf8(label_of(self.sources[i], f"array {i + 1}")) for i in failed],
            "error": [str(self.results[i]) for i in failed],
        }
        order = np.concatenate([np.flatnonzero(is_read)[owners], failed]).argsort(kind="stable")
        return pl.concat([table, pl.DataFrame(errors)], how="diagonal")[order]


def describe_skipped(skipped: Sequence[Path]) -> str:
    names = ", ".join(path.name for path in skipped[:_MOST_NAMED]) + (", ..." if len(skipped) > _MOST_NAMED else "")
    count = "1 file that is" if len(skipped) == 1 else f"{len(skipped):,} files that are"
    return f"skipped {count} not named as coordinates ({names}); name a file itself to have it read"


@lru_cache(1024)
def _joined(earlier: str, note: str) -> str:
    """Cached, so that the many rows with the same notes share one text."""
    return f"{earlier}; {note}" if earlier else note


def _texts(name: str, texts: Sequence[str | None], each: np.ndarray) -> pl.Series:
    """A column with the text that `each` indexes in each row."""
    return pl.Series(name, np.array(texts, dtype=object)[each].tolist(), pl.String)


def _each_source(sources: Any) -> list[Source]:
    # An array of points, or a data frame of them.
    is_table = len(getattr(sources, "shape", ())) == 2
    given = [sources] if is_table or isinstance(sources, str) or not isinstance(sources, Iterable) else list(sources)
    if given and not is_table and _is_point(given[0]):
        return [given]
    return [match for source in given for match in _matches(source)]


def _is_point(item: Any) -> bool:
    """Whether the sources' first item is a row of numbers, so that together they are one array."""
    if isinstance(item, list | tuple):
        return bool(item) and isinstance(item[0], Real)
    return getattr(item, "ndim", 0) == 1


def _matches(source: Source) -> Sequence[Source]:
    """The shells of Windows leave wildcards to the program. One that matches nothing is reported as a missing file."""
    if isinstance(source, str) and glob.has_magic(source) and not os.path.lexists(source):
        return sorted(glob.glob(source)) or [source]  # noqa: PTH207  # Path's takes no absolute pattern
    return [source]
