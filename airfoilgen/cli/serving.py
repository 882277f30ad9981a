"""`airfoilgen serve`."""

import shlex
import signal
import sys
from contextlib import suppress
from functools import partial
from typing import Annotated

import typer

from airfoilgen.cli.invocation import EvaluatorInvocation, with_settings
lazy from airfoilgen.base.hardware import choose_device
lazy from airfoilgen.flows import serving
lazy from airfoilgen.flows.serving import Page
lazy from airfoilgen.storage.login import USER
lazy from airfoilgen.storage.network import without_credentials
lazy from airfoilgen.storage.workspace import Workspace

app = typer.Typer()


def _announce(workspace: Workspace, prefect: Page, mlflow: Page) -> None:
    """Say how to open the pages and use the clients. The secret itself stays out, since this may go to a log."""
    secret = f'"$(cat {shlex.quote(str(workspace.secret_file))})"'
    print(f"Prefect      {without_credentials(prefect.url)}")
    if prefect.is_ours:
        print(f"  page       the password is {USER}:SECRET")
        print(f"  clients    export PREFECT_API_URL={prefect.url}/api PREFECT_API_AUTH_STRING={USER}:{secret}")
    print(f"MLflow       {without_credentials(mlflow.url)}")
    if mlflow.is_ours:
        print(f"  page       the user is {USER}, and the password is SECRET")
        login = f"MLFLOW_TRACKING_USERNAME={USER} MLFLOW_TRACKING_PASSWORD={secret}"
        print(f"  clients    export MLFLOW_TRACKING_URI={mlflow.url} {login}")
    if prefect.is_ours or mlflow.is_ours:
        print(f"SECRET       is in {workspace.secret_file}, which only you can read")
    sys.stdout.flush()


@app.command()
@with_settings
def serve(
    invocation: EvaluatorInvocation,
    port: Annotated[int, typer.Option(min=1, max=65535, help="Prefect's port.")] = 4200,
    mlflow_port: Annotated[int, typer.Option(min=1, max=65535, help="MLflow's port.")] = 5000,
) -> None:
    """Start Prefect and MLflow on 127.0.0.1, and serve the deployments and the scheduled refresh until stopped."""
    settings, workspace = invocation.dataset.settings, invocation.workspace
    choose_device(settings.train.device)
    # A registry address is looked up by each run, since a calibration that is served here may be what fills it.
    if not str(settings.evaluator).startswith("models:"):
        invocation.check_evaluator()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        ports = port, mlflow_port
        serving.serve(workspace, invocation.parameters, settings.schedule, ports, partial(_announce, workspace))
    print("Stopped.")
