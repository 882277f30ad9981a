"""A dataset's status as tables."""

from typing import Any

import polars as pl

from airfoilgen.aero.grid import CD_EDGES, CL_EDGES, STEPS


def stage_table(status: dict[str, Any]) -> pl.DataFrame:
    return pl.DataFrame(
        [{name: value for name, value in stage.items() if name != "reasons"} for stage in status["stages"]]
    )


def class_table(values: list[Any]) -> pl.DataFrame:
    """One value for each class, with lift down and drag across."""
    lifts = [f"{CL_EDGES[step]:g}-{CL_EDGES[step + 1]:g}" for step in range(STEPS)]
    drags = {f"{CD_EDGES[step]:g}-{CD_EDGES[step + 1]:g}": values[step::STEPS] for step in range(STEPS)}
    return pl.DataFrame({"CL by CD": lifts, **drags})


def markdown_summary(status: dict[str, Any]) -> str:
    with pl.Config(
        tbl_formatting="ASCII_MARKDOWN",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        tbl_width_chars=-1,
        tbl_cols=-1,
    ):
        return (
            f"# Dataset {status['digest']}\n\nThis run built {len(status['built'])} shards.\n\n{stage_table(status)}\n\n"
            f"## Shapes in each class\n\n{class_table(status['classes'])}\n"
        )
