"""What a flow needs round it when it is started from the command line."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from airfoilgen.base.errors import InputError
from airfoilgen.storage.workspace import Workspace

LOOPBACK = "127.0.0.1"


def configure_prefect(workspace: Workspace) -> None:
    """Defaults that must be set before Prefect is imported. Whatever the environment sets wins."""
    defaults = {
        "PREFECT_LOGGING_LEVEL": "CRITICAL",
        "PREFECT_SERVER_LOGGING_LEVEL": "CRITICAL",
        "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",
        "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": "prefect.server.concurrency.lease_storage.filesystem",
    }
    if not os.environ.get("PREFECT_API_URL"):
        defaults["PREFECT_HOME"] = str(workspace.root / "prefect")
        workspace.root.mkdir(parents=True, exist_ok=True)
    for name, value in defaults.items():
        os.environ.setdefault(name, value)


@contextmanager
def prefect_server(workspace: Workspace) -> Iterator[None]:
    """Run flows against the server that Prefect is set to use, or else a temporary one on the workspace's history."""
    configure_prefect(workspace)
    from prefect.client.orchestration import get_client
    from prefect.settings import PREFECT_API_URL, temporary_settings

    if url := PREFECT_API_URL.value():
        if error := get_client(sync_client=True).api_healthcheck():
            raise InputError(
                f"the Prefect server at {url} does not answer ({error}); start it, or unset PREFECT_API_URL"
            )
        yield
        return

    from prefect.server.api.server import SubprocessASGIServer

    server = SubprocessASGIServer()
    try:
        # Two servers that start at once would both create the database's tables.
        with workspace.lock("server start"):
            server.start()
        # Named outright, or each Dask worker would start a server of its own.
        with temporary_settings({PREFECT_API_URL: server.api_url}):
            yield
    finally:
        server.stop()
