"""`blend`: valid sections between any two."""

import polars as pl
import torch

from airfoilgen.aero.evaluators import choose_evaluator
from airfoilgen.aero.flows import Values, parse_values
from airfoilgen.api.designs import Designs
from airfoilgen.files.reader import Source
from airfoilgen.files.sections import read_profile
from airfoilgen.geometry.extract import GOOD_FIT, extract
from airfoilgen.geometry.measures import describe, is_wavy
from airfoilgen.spec.results import Result, design_names


def blend(first: Source, second: Source, share: Values = 0.5) -> Designs:
    """The nearest valid CS-Rep to what a straight loft between two sections has, `share` of the way to the second.

    `share` may be several, such as "0:1:0.25". Both sections are levelled, and blended at equal places on the chord.
    """
    shares = torch.tensor(parse_values("share", share, (0, 1)), dtype=torch.float64)
    (start, notes), (end, more) = read_profile(first), read_profile(second)
    csrep, ordinates, error = extract(start.lerp(end, shares.float()[:, None, None]))
    figures = {"share": shares, **describe(ordinates), "fit_error": error}
    table = pl.DataFrame({"name": design_names(len(shares)), **{name: own.numpy() for name, own in figures.items()}})
    result = Result(table, ordinates.numpy(), csrep.numpy(), choose_evaluator()).noting(*notes, *more)
    if (error > GOOD_FIT).any():
        result = result.noting(f"A valid section is up to {error.max():.2%} of the chord from the straight loft.")
    if is_wavy(ordinates).any():
        result = result.noting("A blend is wavy, with more than three curvature reversals on a surface.")
    return Designs.of(result, (first, second))
