"""A model as MLflow loads and serves it: a frame of requests or briefs in, a frame of designs out.

Every stored model names this module and its `_load_pyfunc`, so neither can move.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
import torch
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types.schema import Array, ColSpec, DataType, ParamSchema, ParamSpec, Schema

from airfoilgen.aero.point import FLOW_FIELDS
from airfoilgen.base.errors import InputError
from airfoilgen.base.hardware import choose_device
from airfoilgen.base.toml import parse_toml
from airfoilgen.design.solve import Options, design
from airfoilgen.design.tables import Reference
from airfoilgen.files.reader import named_section
from airfoilgen.generate.targets import MOST_DESIGNS, generate
from airfoilgen.geometry.measures import MEASURES
from airfoilgen.geometry.outline import place
from airfoilgen.models.bundle import Bundle
from airfoilgen.spec.brief import Brief
from airfoilgen.spec.requests import REQUESTED, parse_request
from airfoilgen.spec.results import Result
from airfoilgen.spec.spec import joined
from airfoilgen.storage.carried_code import withdraw_if_unused

_NAMES = (*REQUESTED, *FLOW_FIELDS, "xtr", "brief")
_MOST_BRIEFS = 1_000
_AT_POINTS = ("alpha", "flap", "cl", "cd", "cm", "cp_min")
_PARAMETERS: dict[str, Any] = {"n": 1, "seed": 0, "raw": False}

# One of the paper's classes, so that every recipe can answer it.
EXAMPLE = pd.DataFrame({"cl": ["0.5:0.75"], "cd": ["0.0054:0.0068"], "re": [2e6], "alpha": [0.0]})

# It names no inputs: MLflow would drop any other column, so a misspelt requirement would be ignored and not refused.
SIGNATURE = ModelSignature(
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
            # For briefs: the objective's figure, each point's figures, and what a designer should know.
            ColSpec(DataType.float, "objective", required=False),
            *(ColSpec(Array(DataType.double), f"point_{name}", required=False) for name in _AT_POINTS),
            ColSpec(DataType.string, "notes", required=False),
        ]
    ),
    params=ParamSchema(
        [ParamSpec(name, "boolean" if name == "raw" else "long", value) for name, value in _PARAMETERS.items()]
    ),
)


class Refusal(MlflowException, InputError):
    """Bad input. The scoring server shows the text of MLflow's own errors only."""


def _as_frame(model_input: Any) -> pd.DataFrame:
    """The requests, from a frame, a list of rows, a mapping of columns, or the mapping of one row."""
    if isinstance(model_input, Mapping) and all(np.ndim(np.array(cell, object)) == 0 for cell in model_input.values()):
        model_input = [model_input]
    try:
        frame = pd.DataFrame(model_input)
    except (TypeError, ValueError) as error:
        raise InputError(f"the requests are not a table: {error}") from None
    columns = f"some of the columns {', '.join(_NAMES)}"
    for name in frame.columns:
        if str(name).lower() not in _NAMES:
            raise InputError(f"unknown column {name!r}; give {columns}")
    if frame.empty or len(frame) > MOST_DESIGNS:
        raise InputError(f"give 1 to {MOST_DESIGNS:,} requests, with {columns}")
    return frame


def _filled_cells(row: pd.Series) -> dict[str, Any]:
    """Plain Python values, by the lower case of their column's name."""
    cells = {}
    for name, cell in row.items():
        # The scoring server wraps some cells in arrays.
        value = cell.tolist() if isinstance(cell, np.ndarray | np.generic) else cell
        if pd.api.types.is_scalar(value) and pd.isna(value):
            continue
        if name.lower() in cells:
            raise InputError(f"{name.lower()} is given twice")
        cells[name.lower()] = value
    return cells


def _each_row[Parsed](frame: pd.DataFrame, parse: Callable[..., Parsed]) -> list[Parsed]:
    parsed = []
    for number, (_, row) in enumerate(frame.astype(object).iterrows()):
        try:
            parsed.append(parse(**_filled_cells(row)))
        except InputError as error:
            raise InputError(f"request {number}: {error}") from None
    return parsed


def _parse_brief(brief: object = None, **others: object) -> tuple[Brief, Reference | None]:
    """A cell is a brief's text or table, and never a path: a caller may not read the server's files."""
    if others or not isinstance(brief, str | Mapping):
        raise InputError("with a column `brief`, each row has a brief's TOML text or its table there, and nothing else")
    parsed = Brief.read(parse_toml(brief, "brief") if isinstance(brief, str) else brief)
    if parsed.reference is None:
        return parsed, None
    ordinates = place([named_section(parsed.reference).points]).ordinates[0]
    return parsed, Reference(parsed.reference, torch.from_numpy(ordinates).float())


def _brief_columns(designs: Result) -> pl.DataFrame:
    assert designs.brief is not None
    points = designs.details["points"].group_by("name").agg(pl.col(*_AT_POINTS).cast(pl.Float64).name.prefix("point_"))
    table = designs.table.join(points, "name", maintain_order="left").rename({designs.brief.objective: "objective"})
    return table.with_columns(notes=pl.lit("\n".join(designs.notes) or None, pl.String))


def _rows(number: int, designs: Result) -> pl.DataFrame:
    """A request with no design gets one row, which has only its shortfall."""
    x, y = designs.coordinates.transpose(2, 0, 1)
    table = _brief_columns(designs) if designs.brief else designs.table
    rows = table.with_columns(x=x, y=y) if len(designs) else table.clear(1)
    return rows.select(
        pl.lit(number, pl.Int64).alias("request"), pl.all(), shortfall=pl.lit(designs.shortfall, pl.String)
    )


def _reply(results: list[Result]) -> pd.DataFrame:
    """The signature's columns, with the last only for briefs.

    A missing value is None or NA, never NaN, which MLflow would write into JSON.
    """
    columns = SIGNATURE.outputs.input_names()
    if results[0].brief is None:
        columns = columns[: columns.index("objective")]
    absent = pl.DataFrame(schema=dict.fromkeys(columns, pl.Null))
    tables = [_rows(number, designs) for number, designs in enumerate(results)]
    rows = pl.concat([*tables, absent], how="diagonal_relaxed").select(columns)
    rows = rows.with_columns(pl.when(cs.float().is_finite()).then(cs.float()))
    reply = rows.to_pandas()
    for column in rows:
        if column.has_nulls() and column.dtype.is_float():
            reply[column.name] = reply[column.name].astype("Float32")
        elif column.has_nulls() and column.dtype == pl.String:
            reply[column.name] = pd.Series(column.to_list(), dtype=object)
    return reply


class ServedModel:
    def __init__(self, folder: Path) -> None:
        self.generator = Bundle.load(folder).generator.to(choose_device())

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            frame, options = _as_frame(model_input), _PARAMETERS | (params or {})
            if "brief" not in map(str.lower, frame.columns):
                return _reply(generate(self.generator, joined(_each_row(frame, parse_request)), **options))
            if len(frame) * options["n"] > _MOST_BRIEFS:
                raise InputError(f"briefs times n is at most {_MOST_BRIEFS:,}")
            briefs = _each_row(frame, _parse_brief)
            return _reply([design(self.generator, own, Options(reference=other, **options)) for own, other in briefs])
        except InputError as error:
            raise Refusal.invalid_parameter_value(str(error)) from None


def _load_pyfunc(data_path: str) -> ServedModel:
    """MLflow's entry point. A model's folder holds `data/bundle`, which this is given, and `code`."""
    withdraw_if_unused(Path(data_path).parents[1] / "code")
    return ServedModel(Path(data_path))
