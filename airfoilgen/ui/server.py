"""The page's server, on the loopback address."""

import gc
import socket
import sys
import threading
import warnings
import webbrowser
from contextlib import suppress
from importlib.resources import files

import uvicorn
from fastapi import FastAPI
from nicegui import app, ui

from airfoilgen.api.model import Model
from airfoilgen.base.errors import InputError, NotMetWarning
from airfoilgen.base.hardware import one_thread, share_one_heap
from airfoilgen.report.panels import MAIN
from airfoilgen.storage.login import new_secret
from airfoilgen.storage.network import LOOPBACK
from airfoilgen.ui.gate import Gate
from airfoilgen.ui.opening import first_state
from airfoilgen.ui.page import Page

_STYLES = (("airfoilgen.report", "templates/charts.css"), ("airfoilgen.ui", "assets/page.css"))
_ICON = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><path fill="{MAIN}" d="M1 17C1 8 17 9 31 21 17 18 1 23 1 17"/></svg>'  # noqa: E501
# In seconds: how long a busy browser may stay silent, and how long a search may keep the event loop waiting.
_SILENCE, _TURN = 30.0, 0.001
# With rarer collections, garbage in cycles grows the process by 30 MB in 1,000 edits.
_COLLECTIONS = (1000, 4, 4)


def listen(port: int) -> socket.socket:
    """Port 0 is any that is free."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(f"port {port} cannot be used: {error.strerror}; choose another with --port") from None
    # Connections inherit this. Without it, a small message waits 40 ms for the one before it to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@one_thread()
def serve(model: Model, start: str | None, listener: socket.socket, opens_browser: bool, flags: str) -> None:
    """Until it is interrupted. `start` is a brief, a section or None, and `flags` chose the model."""
    share_one_heap()
    sys.setswitchinterval(_TURN)
    # The page says this itself.
    warnings.simplefilter("ignore", NotMetWarning)
    first, secret = first_state(model, start), new_secret()
    style = "\n".join(files(package).joinpath(path).read_text(encoding="utf-8") for package, path in _STYLES)

    @ui.page("/", response_timeout=_SILENCE)
    async def index() -> None:
        ui.add_head_html(f"<style>{style}</style>")
        ui.colors(primary=MAIN, negative="#c0392b")
        # Only then is it known which tab this is.
        await ui.context.client.connected(_SILENCE)
        Page(model, first, app.storage.tab, flags)

    outer = FastAPI(openapi_url=None)
    ui.run_with(
        outer,
        title="AirfoilGen",
        favicon=_ICON,
        language="en-US",
        mount_path=f"/{secret}",
        tailwind=False,
        binding_refresh_interval=None,
        reconnect_timeout=_SILENCE,
        # A tab that missed messages reloads, which loses nothing.
        message_history_length=0,
        gzip_middleware_factory=None,
        show_welcome_message=False,
    )
    # What is loaded by now lives for good. What comes later is collected often, as this process runs all day.
    gc.freeze()
    gc.set_threshold(*_COLLECTIONS)

    address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/{secret}/"
    print(address, flush=True)
    print("Keep this address to yourself. Ctrl-C stops the page.", file=sys.stderr)
    if opens_browser:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    config = uvicorn.Config(
        Gate(outer, secret), log_level="warning", ws_per_message_deflate=False, timeout_graceful_shutdown=2
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
