"""Stage 4: NeuralFoil's figures and the geometry of every accepted shape, as its CS-Rep sweeps it."""

import polars as pl
import torch

from airfoilgen.aero.kulfan import fit_kulfan
from airfoilgen.aero.neuralfoil import DEFAULT_SIZE, neuralfoil
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.config.settings import LabelSettings
from airfoilgen.dataset.rows import BATCH, accepted, as_column, as_tensor, first_reason
from airfoilgen.geometry.csrep import sweep
from airfoilgen.geometry.envelope import CONTROL_COUNT
from airfoilgen.geometry.measures import describe
from airfoilgen.spec.grid import GRID_POINT, OFF_GRID, classify


@torch.no_grad()
def label_rows(extracted: pl.DataFrame, augmented: pl.DataFrame, settings: LabelSettings) -> pl.DataFrame:
    children = accepted(augmented).with_columns(family=pl.lit("augmented"))
    rows = pl.concat([accepted(extracted), children], how="diagonal")
    point = OperatingPoint(settings.re, settings.alpha, settings.n_crit)
    batches = []
    for csrep in as_tensor(rows["csrep"], 2, CONTROL_COUNT).split(BATCH):
        ordinates = sweep(csrep).ordinates
        kulfan = fit_kulfan(ordinates)
        aero = neuralfoil(settings.model_size).from_features(kulfan, point)
        # The class is defined at the grid's own point, wherever the other labels are taken.
        on_grid = (
            aero
            if (point, settings.model_size) == (GRID_POINT, DEFAULT_SIZE)
            else neuralfoil().from_features(kulfan, GRID_POINT)
        )
        figures = {name: getattr(aero, name) for name in ("cl", "cd", "cm", "confidence")}
        batches.append(
            {"kulfan": kulfan, "grid_class": classify(on_grid.cl, on_grid.cd), **figures, **describe(ordinates)}
        )
    columns = {name: torch.cat([batch[name] for batch in batches]) for name in batches[0]}
    return rows.with_columns(
        as_column("kulfan", columns.pop("kulfan")),
        first_reason({"low confidence": columns["confidence"] < settings.least_confidence}),
        **{name: values.numpy() for name, values in columns.items()},
    ).with_columns(pl.col("grid_class").replace(OFF_GRID, None))
