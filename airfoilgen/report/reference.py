"""The real section that does best on a brief."""

from pathlib import Path
from typing import NamedTuple

import torch

from airfoilgen.files.library import database_paths
from airfoilgen.files.sections import Sections
from airfoilgen.spec.assessment import Assessment, assess
from airfoilgen.spec.brief import Brief

_SHORTLIST = 48
_TRUSTED = 0.5


class Reference(NamedTuple):
    name: str
    assessment: Assessment


@torch.no_grad()
def best_real_section(brief: Brief) -> Reference:
    """The best of the database's sections that meet every limit or, if none does, one that misses them little."""
    sections, limits = Sections.of(database_paths()), brief.limits()

    def rank(seen: Assessment, price: float) -> torch.Tensor:
        # A builder can blunt or sharpen any section's tail, so its gap does not count against it.
        missed = seen.misses([limit for limit in limits if limit.quantity != "te_gap"])
        doubtful = seen.points["confidence"].amin(1) < _TRUSTED
        return (brief.cost(seen.figure) + 0.1 * missed.log1p().sum(1) + price * missed.any(1) + doubtful).nan_to_num(
            torch.inf
        )

    rough = torch.cat([rank(assess(part, brief, rough=True), 0) for part in sections.ordinates.split(128)])
    shortlist = rough.argsort()[:_SHORTLIST]
    seen = assess(sections.ordinates[shortlist], brief)
    best = int(rank(seen, 1).argmin())
    return Reference(Path(sections.read[int(shortlist[best])].source).stem, seen.take([best]))
