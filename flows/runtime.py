"""What a flow needs round it when it is started from the command line."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from airfoilgen.base.errors import InputError
from airfoilgen.flows.servers import PREFECT_PORT, address, free_port, start_prefect
from airfoilgen.storage.login import USER, login_for, new_secret
from airfoilgen.storage.workspace import Workspace

_DRAIN_SECONDS = 10


def configure_prefect(workspace: Workspace) -> None:
    """Defaults that must be set before Prefect is imported. Whatever the environment sets wins."""
    defaults = {
        "PREFECT_SERVER_LOGGING_LEVEL": "CRITICAL",
        "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": "prefect.server.concurrency.lease_storage.filesystem",
    }
    if "PREFECT_LOGGING_LEVEL" not in os.environ:
        # A run's log is kept on the server. The terminal has the command's own summary.
        defaults["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"
    if not os.environ.get("PREFECT_API_URL"):
        defaults["PREFECT_HOME"] = str(workspace.root / "prefect")
        workspace.root.mkdir(parents=True, exist_ok=True)
    for name, value in defaults.items():
        os.environ.setdefault(name, value)


def _admits_us(url: str) -> bool:
    """Whether the server takes the current login. Its health check would answer anyone."""
    from httpx import HTTPError, HTTPStatusError
    from prefect.client.orchestration import get_client

    try:
        get_client(sync_client=True).hello()
    except HTTPError as error:
        if isinstance(error, HTTPStatusError) and error.response.status_code == HTTPStatus.UNAUTHORIZED:
            return False
        raise InputError(
            f"the Prefect server at {url} does not answer ({error}); start it, or unset PREFECT_API_URL"
        ) from None
    return True


def named_server_login(url: str, workspace: Workspace) -> str | None:
    """The login that the user's server takes: the one that Prefect is set to use, or else the workspace's."""
    from prefect.settings import PREFECT_API_AUTH_STRING, temporary_settings

    for login in (PREFECT_API_AUTH_STRING.value(), login_for(url, workspace)):
        with temporary_settings({PREFECT_API_AUTH_STRING: login}):
            if _admits_us(url):
                return login
    raise InputError(
        f"the Prefect server at {url} wants a login; set PREFECT_API_AUTH_STRING, or PREFECT_API_KEY for Prefect Cloud"
    )


@contextmanager
def connected(url: str, login: str | None) -> Iterator[None]:
    """Have flows and clients use this server, Dask's workers included."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

    with temporary_settings({PREFECT_API_URL: url, PREFECT_API_AUTH_STRING: login}):
        try:
            yield
        finally:
            # Logs and task states are sent in the background, and the server may be about to stop.
            APILogWorker.drain_all(timeout=_DRAIN_SECONDS)
            EventsWorker.drain_all(timeout=_DRAIN_SECONDS)


@contextmanager
def prefect_server(workspace: Workspace) -> Iterator[None]:
    """Run flows against the server that Prefect is set to use, or else a temporary one on the workspace's history."""
    configure_prefect(workspace)
    from prefect.settings import PREFECT_API_URL, PREFECT_UI_URL, temporary_settings

    if url := PREFECT_API_URL.value():
        with connected(url, named_server_login(url, workspace)):
            yield
        return

    # Nothing else uses this server, so its secret is written nowhere. Its runs are seen later, on `serve`'s pages.
    port, secret = free_port(), new_secret()
    with (
        start_prefect(workspace, port, secret, temporary=True),
        temporary_settings({PREFECT_UI_URL: address(PREFECT_PORT)}),
        connected(f"{address(port)}/api", f"{USER}:{secret}"),
    ):
        yield
