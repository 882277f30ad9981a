"""What a caller gives beside a brief: sections to compare with or improve, and earlier designs."""

from pathlib import PurePath

import torch

from airfoilgen.base.errors import InputError
from airfoilgen.design.tables import Reference
from airfoilgen.files.reader import Source
from airfoilgen.files.safe_text import printable
from airfoilgen.files.sections import read_profile
from airfoilgen.spec.assessment import Candidate
from airfoilgen.spec.results import Result


def read_reference(source: Source | None) -> tuple[Reference | None, tuple[str, ...]]:
    """The section, and what was mended in it."""
    if source is None:
        return None, ()
    ordinates, notes = read_profile(source)
    name = PurePath(source).name.removesuffix(".dat") if isinstance(source, str | PurePath) else "the given section"
    return Reference(printable(name), ordinates), notes


def earlier_design(result: Result | None) -> Candidate | None:
    """A result's best design or, if it has none, its closest miss."""
    if result is None:
        return None
    if not isinstance(result, Result) or not (len(result) or result.missed):
        raise InputError("resume takes what `design` or `generate` returned")
    if not len(result):
        return earlier_design(result.missed)
    if result.candidate:
        return result.candidate.take(0)
    return Candidate(torch.from_numpy(result.ordinates[0]), torch.empty(0), torch.empty(0))
