"""The command line. What only some commands need is imported lazily, so `--help` loads no torch."""

import gc
import sys

import typer
lazy from httpx import HTTPError

from airfoilgen.base.errors import InputError
from airfoilgen.cli import calibrating, dataset, designing, inspecting, models, page, serving, workflow
from airfoilgen.cli.output import BAD_INPUT, FAILED, complain
lazy from airfoilgen.storage.faults import MLFLOW_FAULTS, cause_of

app = typer.Typer(
    help="Airfoils that meet aerodynamic requirements and are valid by construction.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(designing.app)
app.add_typer(inspecting.app)
app.add_typer(page.app)
app.add_typer(workflow.app)
app.add_typer(calibrating.app)
app.add_typer(serving.app)
app.command()(models.evaluate)
app.add_typer(dataset.app, name="dataset")
app.add_typer(models.app, name="models")


def _server_fault(error: Exception) -> str | None:
    """One line for an error of MLflow or Prefect."""
    if isinstance(error, MLFLOW_FAULTS):
        return f"MLflow failed: {cause_of(error)}"
    if isinstance(error, HTTPError):
        return f"the Prefect server failed: {cause_of(error)}"
    return None


def main(arguments: list[str]) -> int:
    """Run a command and return its exit status. What a user can cause ends as one line, not as a traceback."""
    try:
        return app(arguments or ["--help"], prog_name="airfoilgen", standalone_mode=False) or 0
    except InputError as error:
        return complain(str(error), BAD_INPUT)
    except typer.TyperException as error:
        return complain(error.format_message(), BAD_INPUT)
    except OSError as error:
        return complain(str(error), FAILED)
    except Exception as error:
        if fault := _server_fault(error):
            return complain(fault, FAILED)
        raise


def console() -> None:
    """The `airfoilgen` program."""
    # Importing torch makes a million objects that never die. Searching them for cycles, again and again and once more
    # at exit, would take a third of a short command's time.
    gc.set_threshold(500_000)
    # A pipe on Windows has a code page that lacks most of the letters in the world's names.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    status = main(sys.argv[1:])
    # Training loads triton, which reports at length any of its objects that were not collected.
    if "triton" not in sys.modules:
        gc.freeze()
    sys.exit(status)
