"""The sections along a wing or a blade, designed together so that they loft."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
import torch
from torch import Tensor

from airfoilgen.design import guards
from airfoilgen.design.solve import Options, design
from airfoilgen.geometry.measures import max_thickness
from airfoilgen.models.generator import Generator
from airfoilgen.spec.assessment import Candidate
from airfoilgen.spec.brief import Brief
from airfoilgen.spec.results import Result, design_names

# Differing this much from its neighbours' kind of shape, in the root mean square, must gain a station 1%.
_REACH = 0.003


def _like(neighbours: Sequence[Tensor], thickness: Tensor) -> Tensor:
    """The mean of profiles (2, N), each with its own mean line and its thickness scaled to this."""
    profiles = torch.stack(list(neighbours))
    camber = profiles.mean(1, keepdim=True)
    return (camber + (profiles - camber) * (thickness / max_thickness(profiles))[:, None, None]).mean(0)


def design_family(generator: Generator, stations: Sequence[tuple[Brief, Options]]) -> Result:
    """Each station is designed alone, and then again from its neighbours: outward from the middle, and back."""
    alone = [design(generator, brief, replace(options, xfoil=False)) for brief, options in stations]
    results, middle = list(alone), len(stations) // 2
    if all(map(len, alone)):
        outward = [*range(middle + 1, len(stations)), *range(middle - 1, -1, -1)]
        joined = {middle}
        for turn, number in enumerate([*outward, *range(len(stations))]):
            (brief, options), own = stations[number], torch.from_numpy(results[number].ordinates[0])
            beside = [torch.from_numpy(results[n].ordinates[0]) for n in (number - 1, number + 1) if n in joined]
            target = _like(beside, max_thickness(own))
            start = Candidate(own if number in joined else target, torch.empty(0), torch.empty(0))
            costs, is_last = [guards.close_to(target, _REACH)], turn >= len(outward)
            found = design(
                generator, brief, replace(options, resume=start, costs=costs, xfoil=options.xfoil and is_last)
            )
            # XFoil's refusal stands. Any other only means that this station cannot follow its neighbours.
            if len(found) or (options.xfoil and is_last):
                results[number] = found
            joined.add(number)
            if not len(results[number]):
                break
    names = [brief.name for brief, _ in stations]
    failures = [f"{name}: {own.shortfall}" for name, own in zip(names, results, strict=True) if not len(own)]
    whole = _stacked([own if len(own) else own.missed or own for own in results], names)
    return whole.none_but_missed(" ".join(failures)) if failures else whole


def _stacked(results: Sequence[Result], stations: Sequence[str]) -> Result:
    """Results of one design each as one result, in which each design says which station it is for."""
    names = design_names(len(results))

    def stacked(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
        named = (table.with_columns(name=pl.lit(name)) for table, name in zip(tables, names, strict=True))
        return pl.concat(named, how="diagonal_relaxed")

    return Result(
        stacked([own.table for own in results]).insert_column(1, pl.Series("station", stations)),
        np.concatenate([own.ordinates for own in results]),
        np.concatenate([own.csrep for own in results]),
        results[0].evaluator,
        notes=tuple(f"{name}: {note}" for name, own in zip(stations, results, strict=True) for note in own.notes),
        details={kind: stacked([own.details[kind] for own in results]) for kind in ("points", "checks")},
    )
