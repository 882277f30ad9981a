"""A trained model, as its users see it."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import Any

from airfoilgen.aero import calibrated
from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.aero.flows import Values
from airfoilgen.api.designs import Designs
from airfoilgen.base.errors import InputError, NotMetWarning
from airfoilgen.files.folder import check_free
from airfoilgen.generate.targets import generate
from airfoilgen.models.bundle import DESCRIPTION, WEIGHTS, Bundle
from airfoilgen.models.card import Card
from airfoilgen.spec.requests import Wanted, parse_request
from airfoilgen.spec.results import Result
lazy from airfoilgen.api.briefs import prepared
lazy from airfoilgen.api.fitting import Fits, fit_through
lazy from airfoilgen.design.families import design_family
lazy from airfoilgen.design.solve import design
lazy from airfoilgen.design.sweeps import sweep_brief
lazy from airfoilgen.design.watch import Progress, Watch
lazy from airfoilgen.files.reader import Section, Source
lazy from airfoilgen.files.sections import Sections, Sources


class Model:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.generator = bundle.generator

    @property
    def card(self) -> Card:
        """How the model was made and what it scored."""
        return self.bundle.card

    @property
    def evaluator(self) -> Surrogate:
        """What gives this model's figures."""
        return self.generator.evaluator

    def generate(
        self,
        cl: Wanted = None,
        cd: Wanted = None,
        cm: Wanted = None,
        thickness: Wanted = None,
        *,
        n: int = 16,
        seed: int = 0,
        raw: bool = False,
        xfoil: bool = False,
        **flow: Values | None,
    ) -> Designs:
        """`n` distinct sections that meet the request, best first. `flow` has flow fields, such as `re` and `alpha`.

        Each quantity is a number, a pair of bounds with None for an open end, or text such as "0.5:0.75". With `raw`,
        the network's samples come back as they are. If fewer than `n` designs meet the request, a NotMetWarning says
        why, and the closest others are in `missed`. With `xfoil`, the table has XFoil's figures too.
        """
        designs = generate(self.generator, parse_request(cl, cd, cm, thickness, **flow), n, seed, raw)[0]
        return _warn_if_short(designs.with_xfoil() if xfoil else designs)

    def design(
        self,
        brief: str | Path | Mapping[str, Any],
        n: int = 1,
        *,
        start: Source | None = None,
        seed: int = 0,
        xfoil: bool = False,
        raw: bool = False,
        resume: Designs | None = None,
        references: Mapping[str, Section] | None = None,
        progress: Callable[[Progress], None] | None = None,
        cancel: Event | None = None,
    ) -> Designs:
        """`n` distinct sections that meet a brief's limits and serve its objective best, best first.

        The brief is a TOML file, or a dict with the same keys. `start` is a section to improve, which the designs stay
        near. `resume` is an earlier result to go on from, which is quicker when the brief has changed little. With
        `xfoil`, XFoil judges every limit, corrects the search and ranks the designs. If the brief cannot be met, a
        NotMetWarning names the limits in conflict, and the closest design is in `missed`.

        A brief with stations gives a family: one design for each, in their order.
        With `raw`, the generator's samples come back untouched and unsorted, each with its `met`.
        With `references`, the brief's `reference` is one of their keys or a section's name, and never a path.
        `progress` is called for each shape that is tried. Once `cancel` is set, the search raises Cancelled.
        """
        watch = Watch(progress, cancel)
        given = prepared(brief, start, resume, references, n=n, seed=seed, xfoil=xfoil, raw=raw, watch=watch)
        if len(given.stations) == 1:
            result = design(self.generator, *given.stations[0])
        elif n != 1 or raw or start is not None or resume is not None:
            raise InputError("a family has one finished design for each station, so it takes no n, raw or start")
        else:
            result = design_family(self.generator, given.stations)
        return _warn_if_short(result.noting(*given.notes), *given.sources)

    def sweep(
        self,
        brief: str | Path | Mapping[str, Any],
        key: str,
        values: Sequence[float],
        *,
        start: Source | None = None,
        seed: int = 0,
        references: Mapping[str, Section] | None = None,
        progress: Callable[[Progress], None] | None = None,
        cancel: Event | None = None,
    ) -> Designs:
        """The best section at each value of one number in a brief, by rising value. The table has each `value`.

        `key` is the number's path, such as "geometry.thickness.min" or "point.2.cl". A value at which the brief cannot
        be met has no row, and a NotMetWarning lists those. The other arguments are those of `design`.
        """
        given = prepared(brief, start, None, references, seed=seed, watch=Watch(progress, cancel))
        if len(given.stations) > 1:
            raise InputError("a sweep takes a brief for one section, not a family of stations")
        ((parsed, options),) = given.stations
        result = sweep_brief(self.generator, parsed, key, values, options)
        return _warn_if_short(replace(result, swept=key).noting(*given.notes), *given.sources)

    def fit(self, sources: Sources) -> Fits:
        """Each section as this model's autoencoder reconstructs it."""
        return fit_through(Sections.for_caller(sources), self.generator)

    def save(self, folder: str | Path, overwrite: bool = False, compact: bool = False) -> None:
        """Write the model where `airfoilgen.load(folder)` finds it. `compact` about halves it, by rounding."""
        check_free(Path(folder), (DESCRIPTION, WEIGHTS, calibrated.DESCRIPTION, calibrated.DIFFERENCES), overwrite)
        self.bundle.save(Path(folder), compact)


def _warn_if_short(result: Result, *sources: object) -> Designs:
    if result.shortfall:
        warnings.warn(result.shortfall, NotMetWarning, stacklevel=3)
    return Designs.of(result, sources)
