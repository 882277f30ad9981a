"""A trained model, as its users see it."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airfoilgen.api.designs import Designs
from airfoilgen.base.errors import NotMetWarning
from airfoilgen.files.folder import check_free
from airfoilgen.generate.targets import generate
from airfoilgen.models.bundle import DESCRIPTION, WEIGHTS, Bundle
from airfoilgen.models.card import Card
from airfoilgen.spec.requirements import Requirements, Wanted
from airfoilgen.spec.results import Result

if TYPE_CHECKING:
    from airfoilgen.api.fitting import Fits
    from airfoilgen.files.reader import Source
    from airfoilgen.files.sections import Sources


class Model:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.generator = bundle.generator

    @property
    def card(self) -> Card:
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

    def design(
        self,
        brief: str | Path | Mapping[str, Any],
        n: int = 1,
        *,
        start: "Source | None" = None,
        seed: int = 0,
        xfoil: bool = False,
    ) -> Designs:
        """`n` distinct sections that meet a brief's limits and serve its objective best, best first.

        The brief is a TOML file, or a dict with the same keys. `start` names a section to improve. With `xfoil`, XFoil
        corrects the search and ranks the designs. If the brief cannot be met, a NotMetWarning names the limits in
        conflict, and the closest design is in `missed`.
        """
        # `generate` needs none of this, and starts faster without.
        from airfoilgen.design.solve import design
        from airfoilgen.files.sections import read_profile
        from airfoilgen.spec.brief import Brief

        parsed = Brief.read(brief)
        original, notes = (None, ()) if start is None else read_profile(start)
        return _warn_if_short(design(self.generator, parsed, n, seed, original, xfoil).noting(*notes), brief, start)

    def fit(self, sources: "Sources") -> "Fits":
        """Each section as this model's autoencoder reconstructs it."""
        from airfoilgen.api.fitting import fit_through
        from airfoilgen.files.sections import Sections

        return fit_through(Sections.for_caller(sources), self.generator)

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        """Write the model where `airfoilgen.load(folder)` finds it."""
        check_free(Path(folder), (DESCRIPTION, WEIGHTS), overwrite)
        self.bundle.save(Path(folder))


def _warn_if_short(result: Result, *sources: object) -> Designs:
    if result.shortfall:
        warnings.warn(result.shortfall, NotMetWarning, stacklevel=3)
    return Designs.of(result, sources)
