"""The real section that does best on a brief which names no reference of its own."""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from airfoilgen.aero.evaluator import PLAUSIBLE, Surrogate
from airfoilgen.files.library import database_paths
from airfoilgen.files.sections import Sections
from airfoilgen.geometry.measures import max_thickness
from airfoilgen.spec.assessment import Assessment, assess
from airfoilgen.spec.spec import Spec

_SHORTLIST, _BATCH = 24, 128
# A section is comparable if its thickness is within this share of the design's.
_LIKE_THICKNESS = 0.1
_PRICE_OF_A_MISS = 0.1


class RealSection(NamedTuple):
    name: str
    assessment: Assessment


@torch.no_grad()
def best_real_section(spec: Spec, design: Tensor, evaluator: Surrogate) -> RealSection | None:
    """Among the database's sections about as thick as a design (2, N), the best that meets every limit.

    If none does, one that misses them little. None if no section is of like thickness.
    """
    sections = Sections.of(database_paths())
    is_comparable = (max_thickness(sections.ordinates) / max_thickness(design) - 1).abs() <= _LIKE_THICKNESS
    if not is_comparable.any():
        return None
    # A builder can blunt or sharpen any section's tail, and our own defaults are not the brief's limits.
    counts = torch.tensor([each.quantity != "te_gap" and each.origin != "default" for each in spec.subjects])

    def rank(found: Assessment, price: float) -> Tensor:
        missed = found.shortfalls[:, counts]
        penalty = _PRICE_OF_A_MISS * missed.log1p().sum(1) + price * missed.any(1) + (found.confidence < PLAUSIBLE)
        return (found.cost + penalty).nan_to_num(torch.inf)

    rows = is_comparable.nonzero()[:, 0]
    parts = sections.ordinates[rows].split(_BATCH)
    shortlist = rows[torch.cat([rank(assess(part, spec, evaluator, rough=True), 0) for part in parts]).argsort()]
    found = assess(sections.ordinates[shortlist[:_SHORTLIST]], spec, evaluator)
    best = int(rank(found, 1).argmin())
    return RealSection(Path(sections.read[int(shortlist[best])].source).stem, found.take([best]))
