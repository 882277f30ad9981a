"""What a caller gives beside a brief: sections to compare with or improve, and earlier designs."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any, NamedTuple

import torch

from airfoilgen.base.errors import InputError
from airfoilgen.design.solve import Options
from airfoilgen.design.tables import Reference
from airfoilgen.files.reader import Section, Source, named_section
from airfoilgen.files.safe_text import printable
from airfoilgen.files.sections import read_profile
from airfoilgen.spec.assessment import Candidate
from airfoilgen.spec.brief import Brief, BriefSource, read_briefs
from airfoilgen.spec.requests import check_count
from airfoilgen.spec.results import Result


def _reference(
    source: Source | None, known: Mapping[str, Section] | None = None
) -> tuple[Reference | None, tuple[str, ...]]:
    """The section, and what was mended in it."""
    if source is None:
        return None, ()
    given = source if known is None else known.get(str(source)) or named_section(str(source))
    ordinates, notes = read_profile(given)
    name = PurePath(source).name.removesuffix(".dat") if isinstance(source, str | PurePath) else "the given section"
    return Reference(printable(name), ordinates), notes


def _earlier_design(result: Result | None) -> Candidate | None:
    """A result's best design or, if it has none, its closest miss."""
    if result is None:
        return None
    if not isinstance(result, Result) or not (len(result) or result.missed):
        raise InputError("resume takes what `design` or `generate` returned")
    if not len(result):
        return _earlier_design(result.missed)
    if result.candidate:
        return result.candidate.take(0)
    return Candidate(torch.from_numpy(result.ordinates[0]), torch.empty(0), torch.empty(0))


class Prepared(NamedTuple):
    # One, unless the brief is a family's.
    stations: list[tuple[Brief, Options]]
    # What was mended in the sections that were read.
    notes: list[str]
    # All that was read.
    sources: list[object]


def prepared(
    brief: BriefSource,
    start: Source | None,
    resume: Result | None,
    references: Mapping[str, Section] | None = None,
    **options: Any,
) -> Prepared:
    """`references` is as in `Model.design`, and `options` are the other fields of Options."""
    briefs, (original, mended) = read_briefs(brief), _reference(start)
    check_count(1, options["seed"], 1)
    stations, notes = [], list(mended)
    for own in briefs:
        reference, mended = _reference(own.reference, references)
        stations.append(
            (own, Options(reference=reference, original=original, resume=_earlier_design(resume), **options))
        )
        notes += mended
    return Prepared(stations, list(dict.fromkeys(notes)), [brief, start, *(own.reference for own in briefs)])
