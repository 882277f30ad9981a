"""Options that several commands share."""

import inspect
from collections import Counter
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option
from typer.core import TyperCommand

from airfoilgen.aero.point import FLOW_FIELDS
from airfoilgen.base.errors import InputError


class EachOnce(TyperCommand):
    """A command that refuses a second value for an option that takes one. Typer would drop the first in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple and not getattr(option, "is_flag", False):
                raise InputError(f"{option.opts[0]} is given {count} times, and `{self.name}` takes one")
        return super().parse_args(ctx, args)


def _with_flow(command: Callable[..., Any], kind: Any) -> Callable[..., Any]:
    """Show Typer an option for each flow field, and give the command their texts as its first argument."""
    helps = {name: f"{about.meaning}. Default: {about.default:g}." for name, about in FLOW_FIELDS.items()}
    helps["xtr"] = "Where transition is forced on both surfaces."
    _, required, *others = inspect.signature(command).parameters.values()
    flow = [
        required.replace(name=name, default=None, annotation=Annotated[kind | None, Option(metavar="V", help=help)])
        for name, help in helps.items()
    ]

    @wraps(command)
    def wrapper(**given: Any) -> Any:
        return command({name: given.pop(name) for name in helps}, **given)

    parameters = [required, *flow, *others]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def with_flow_lists(command: Callable[..., Any]) -> Callable[..., Any]:
    return _with_flow(command, list[str])


def with_one_flow(command: Callable[..., Any]) -> Callable[..., Any]:
    return _with_flow(command, str)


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
Evaluator = Annotated[
    str | None,
    Option("--evaluator", metavar="E", help="What gives the figures: calibrated, neuralfoil, a folder or models:/..."),
]
XFoil = Annotated[bool, Option("--xfoil", help="Run XFoil too, and show its figures.")]
Raw = Annotated[bool, Option("--raw", help="The network's samples as they are, met or not.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Formats = Annotated[
    list[str] | None,
    Option("--format", metavar="F", help="Also write lednicer, csv, dxf, spline or xyz. May be repeated."),
]
Chord = Annotated[float, Option(metavar="MM", help="The chord of csv, dxf, spline and xyz files.")]
Name = Annotated[str | None, Option("--name", metavar="TEXT", help="Starts each section's name line.")]
Report = Annotated[bool, Option("--report", help="Also write report.html.")]

Preset = Annotated[str | None, Option(metavar="P", help="smoke, quick (the default) or full.")]
Recipe = Annotated[str | None, Option(metavar="R", help="fast (the default) or paper.")]
Config = Annotated[Path | None, Option(metavar="FILE.toml", help="Settings to lay over the preset.")]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="One setting, such as dataset.shards=20. May be repeated."),
]
