"""`airfoilgen serve`."""

from typing import Annotated

import typer

from airfoilgen.cli.invocation import Invocation, with_settings

app = typer.Typer()


@app.command()
@with_settings
def serve(
    invocation: Invocation,
    port: Annotated[int, typer.Option(min=1, max=65535, help="Prefect's port.")] = 4200,
    mlflow_port: Annotated[int, typer.Option(min=1, max=65535, help="MLflow's port.")] = 5000,
) -> None:
    """Start Prefect and MLflow on 127.0.0.1, and serve the deployments and the scheduled refresh until stopped."""
    import signal
    from contextlib import suppress

    from airfoilgen.flows.servers import servers
    from airfoilgen.storage.tracking import without_credentials

    schedule = invocation.dataset.settings.schedule
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        servers(invocation.workspace, port, mlflow_port) as addresses,
        invocation.prefect(),
    ):
        from airfoilgen.flows.deployments import serve_deployments

        def announce(names: list[str]) -> None:
            lines = [f"{name:<13}{without_credentials(address)}" for name, address in addresses.items()]
            lines += [
                f"Deployments  {', '.join(names)}",
                f"Refresh      {f'{schedule} (UTC)' if schedule else 'not scheduled'}",
            ]
            print("\n".join([*lines, "Stop with Ctrl-C."]), flush=True)

        serve_deployments(invocation.parameters, schedule, announce)
    print("Stopped.")
