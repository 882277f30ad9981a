"""What stands before the page. Every path starts with a secret, so no cookie is needed and none can leak."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from airfoilgen.files.reader import SIZE_LIMIT
from airfoilgen.ui.open_dialog import MOST_UPLOADS

# The files of one upload, and room for the form round them.
MOST_BYTES = (MOST_UPLOADS + 1) * SIZE_LIMIT
_HEADERS = {
    # The browser may ask no other host for anything. Vue compiles its templates there, which takes `eval`.
    "Content-Security-Policy": "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Gate:
    def __init__(self, app: ASGIApp, secret: str) -> None:
        self.app, self._secret = app, secret.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = None if scope["type"] == "lifespan" else self._refusal(scope)
        await (refusal or self.app)(scope, receive, send_guarded)

    def _refusal(self, scope: Scope) -> ASGIApp | None:
        offered = scope["path"].removeprefix("/").partition("/")[0]
        if not secrets.compare_digest(offered.encode(errors="replace"), self._secret):
            if scope["type"] == "websocket":
                return WebSocketClose()
            return PlainTextResponse("Open the whole address that `airfoilgen ui` printed.", 403)
        headers = Headers(scope=scope)
        if "transfer-encoding" in headers:
            return PlainTextResponse("A request must state its length.", 411)
        if int(headers.get("content-length", 0)) > MOST_BYTES:
            return PlainTextResponse(f"A request may have at most {MOST_BYTES:,} bytes.", 413)
        return None
