"""Stage 2: the CS-Rep of each base section."""

import polars as pl

from airfoilgen.dataset.rows import accepted, as_column, as_tensor, first_reason
from airfoilgen.geometry.extract import GOOD_FIT, extract
from airfoilgen.geometry.measures import is_wavy
from airfoilgen.geometry.stations import STATION_COUNT


def extract_rows(sampled: pl.DataFrame) -> pl.DataFrame:
    rows = accepted(sampled)
    fit = extract(as_tensor(rows["ordinates"], 2, STATION_COUNT))
    return rows.select("id", "name", "family", "split").with_columns(
        as_column("csrep", fit.csrep),
        first_reason({"no close CS-Rep": fit.error > GOOD_FIT, "wavy": is_wavy(fit.ordinates)}),
        fit_error=fit.error.numpy(),
    )
