"""`airfoilgen ui`."""

import shlex
from typing import Annotated

import typer

import airfoilgen
from airfoilgen.cli import options
lazy from airfoilgen.ui.server import listen, serve

app = typer.Typer()


@app.command(cls=options.EachOnce)
def ui(
    start: Annotated[
        str | None, typer.Argument(metavar="[FILE or BRIEF]", help="A brief, a section's file, or a name such as e387.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="Default: any that is free.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    model: options.Source = None,
    evaluator: options.Evaluator = None,
    workspace: options.Workspace = None,
) -> None:
    """Design on a local page: edit a brief or drag a shape, and watch the polars move."""
    chosen = {"--model": model, "--evaluator": evaluator, "--workspace": workspace}
    flags = shlex.join(word for flag, value in chosen.items() if value for word in (flag, str(value)))
    with listen(port) as listener:
        serve(airfoilgen.load(model, workspace=workspace, evaluator=evaluator), start, listener, browser, flags)
