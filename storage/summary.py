"""A dataset's status as tables."""

from typing import Any

import polars as pl

from airfoilgen.spec.grid import class_table


def stage_table(status: dict[str, Any]) -> pl.DataFrame:
    return pl.DataFrame(
        [{name: value for name, value in stage.items() if name != "reasons"} for stage in status["stages"]]
    )


def markdown_summary(status: dict[str, Any]) -> str:
    with pl.Config(
        tbl_formatting="ASCII_MARKDOWN",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        tbl_width_chars=-1,
        tbl_cols=-1,
    ):
        return (
            f"# Dataset {status['digest']}\n\nThis run built {len(status['built'])} shards.\n\n"
            f"{stage_table(status)}\n\n## Shapes in each class\n\n{class_table(status['classes'])}\n"
        )
