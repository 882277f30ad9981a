"""A model as MLflow loads and serves it: a frame of requests in, a frame of designs out."""

from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, Array, ColSpec, DataType, ParamSchema, ParamSpec, Schema

import airfoilgen
from airfoilgen.base.errors import InputError
from airfoilgen.generate.targets import MOST_DESIGNS, generate
from airfoilgen.geometry.measures import MEASURES
from airfoilgen.spec.requirements import QUANTITIES, Requirements
from airfoilgen.spec.results import Result

_NAMES = (*QUANTITIES, "re", "alpha")
# MLflow drops a column that the signature lacks, so it has the field's usual spellings too, such as CL and Re.
_COLUMNS = tuple(spell(name) for spell in (str, str.upper, str.title) for name in _NAMES)
_PARAMETERS: dict[str, Any] = {"n": 1, "seed": 0, "raw": False}

# One of the paper's classes, so that every recipe can answer it.
EXAMPLE = pd.DataFrame({"cl": ["0.5:0.75"], "cd": ["0.0054:0.0068"], "re": [2e6], "alpha": [0.0]})

# A cell may be a whole number, a decimal or a range, and any one of MLflow's types would refuse the other two.
SIGNATURE = ModelSignature(
    inputs=Schema([ColSpec(AnyType(), name, required=False) for name in _COLUMNS]),
    outputs=Schema(
        [
            ColSpec(DataType.long, "request"),
            ColSpec(DataType.string, "name", required=False),
            *(
                ColSpec(DataType.float, name, required=False)
                for name in ("re", "alpha", "cl", "cd", "cm", "confidence", *MEASURES)
            ),
            *(ColSpec(DataType.boolean, name, required=False) for name in ("met", "raw")),
            *(ColSpec(Array(DataType.double), name, required=False) for name in ("x", "y")),
            ColSpec(DataType.string, "shortfall", required=False),
        ]
    ),
    params=ParamSchema(
        [ParamSpec(name, "boolean" if name == "raw" else "long", value) for name, value in _PARAMETERS.items()]
    ),
)


def _request(number: int, row: dict[str, Any]) -> Requirements:
    filled = [name for name, value in row.items() if not (pd.api.types.is_scalar(value) and pd.isna(value))]
    given = {name.lower(): row[name] for name in filled}
    try:
        if len(given) < len(filled):
            raise InputError(f"a quantity is given twice among {', '.join(filled)}")
        return Requirements.parse(**given)
    except InputError as error:
        raise InputError(f"request {number}: {error}") from None


def _rows(number: int, designs: Result) -> pl.DataFrame:
    """A request with no design gets one row, which has only its shortfall."""
    x, y = designs.coordinates.transpose(2, 0, 1)
    rows = designs.table.with_columns(x=x, y=y) if len(designs) else designs.table.clear(1)
    return rows.select(
        pl.lit(number, pl.Int64).alias("request"), pl.all(), shortfall=pl.lit(designs.shortfall, pl.String)
    )


class ServedModel:
    def __init__(self, folder: Path) -> None:
        self.model = airfoilgen.load(folder)

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        if model_input.empty or len(model_input) > MOST_DESIGNS:
            raise InputError(f"give 1 to {MOST_DESIGNS:,} requests, with some of the columns {', '.join(_NAMES)}")
        wanted = Requirements.join([_request(*numbered) for numbered in enumerate(model_input.to_dict("records"))])
        results = generate(self.model.generator, wanted, **_PARAMETERS | (params or {}))
        rows = pl.concat([_rows(*numbered) for numbered in enumerate(results)], how="diagonal")
        columns = SIGNATURE.outputs.input_names()
        return (
            pl.concat([rows, pl.DataFrame(schema={"x": pl.Null, "y": pl.Null})], how="diagonal_relaxed")
            .select(columns)
            .to_pandas()
        )


def _load_pyfunc(data_path: str) -> ServedModel:
    """MLflow's entry point."""
    return ServedModel(Path(data_path))
