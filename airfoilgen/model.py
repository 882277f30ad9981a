"""A trained model, as its users see it."""

import warnings
from pathlib import Path
from typing import Any

from airfoilgen.design.results import Designs
from airfoilgen.design.targets import generate
from airfoilgen.errors import NotMetWarning
from airfoilgen.models.bundle import Bundle
from airfoilgen.requirements import Requirements, Wanted


class Model:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.generator = bundle.generator.requires_grad_(False)

    @property
    def card(self) -> dict[str, Any]:
        """How the model was made and what it scored."""
        return self.bundle.card

    def generate(
        self,
        cl: Wanted = None,
        cd: Wanted = None,
        cm: Wanted = None,
        thickness: Wanted = None,
        *,
        re: float = 2e6,
        alpha: float = 0.0,
        n: int = 16,
        seed: int = 0,
        raw: bool = False,
        xfoil: bool = False,
    ) -> Designs:
        """`n` distinct sections that meet the request at `re` and `alpha` (degrees), best first.

        Each quantity is a number, a pair of bounds with None for an open end, or text such as "0.5:0.75". With `raw`,
        the network's samples come back as they are. If fewer than `n` designs meet the request, a NotMetWarning says
        why, and the closest others are in `missed`. With `xfoil`, the table has XFoil's figures too.
        """
        designs = generate(self.generator, Requirements.parse(cl, cd, cm, thickness, re, alpha), n, seed, raw)[0]
        return _warn_if_short(designs.with_xfoil() if xfoil else designs)

    def save(self, folder: str | Path) -> None:
        """Write the model where `airfoilgen.load(folder)` finds it."""
        self.bundle.save(Path(folder))


def _warn_if_short(designs: Designs) -> Designs:
    if designs.shortfall:
        warnings.warn(designs.shortfall, NotMetWarning, stacklevel=3)
    return designs
