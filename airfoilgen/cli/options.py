"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Out = Annotated[Path, Option("--out", "-o", metavar="DIR", help="The folder to write to.")]
Force = Annotated[bool, Option("--force", help="Replace an earlier result.")]
Source = Annotated[
    str | None,
    Option(
        "--model", metavar="M", help="A model's folder, or models:/airfoilgen@champion. Default: the packaged model."
    ),
]
Workspace = Annotated[
    Path | None,
    Option("--workspace", metavar="DIR", help="Holds the shards and the registry. Default: ./workspace."),
]
Count = Annotated[int, Option("-n", metavar="N", help="How many designs.")]
Seed = Annotated[int, Option(metavar="S", help="The same seed gives the same designs.")]
Reynolds = Annotated[float, Option("--re", metavar="RE", help="Reynolds number on the chord.")]
XFoil = Annotated[bool, Option("--xfoil", help="Run XFoil too, and show its figures.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Formats = Annotated[
    list[str] | None, Option("--format", metavar="F", help="Also write lednicer, csv or dxf. May be repeated.")
]
Chord = Annotated[float, Option(metavar="MM", help="The chord of csv and dxf files.")]
Report = Annotated[bool, Option("--report", help="Also write report.html.")]

Preset = Annotated[str | None, Option(metavar="P", help="smoke, quick (the default) or full.")]
Recipe = Annotated[str | None, Option(metavar="R", help="fast (the default) or paper.")]
Config = Annotated[Path | None, Option(metavar="FILE.toml", help="Settings to lay over the preset.")]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="One setting, such as dataset.shards=20. May be repeated."),
]
