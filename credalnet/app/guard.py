"""Letting in only the user's own page."""

from __future__ import annotations

import secrets

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

HOST = "127.0.0.1"
MAX_REQUEST_BYTES = 2**25

HEADERS = [
    (
        "Content-Security-Policy",
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Referrer-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-store"),
]
"""Sent with every response, so that the page loads nothing from elsewhere and runs no user text."""


class Guard:
    """Passes on the requests whose path begins with the token, and that come from its own page.

    The token is not kept in a cookie, which the browser would also send to every other port.

    Attributes
    ----------
    address : str
        For the user.
    invitation : str
        Leads to `address` once. It is for a browser's command line, which other users can read.
    """

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app, self._token = app, secrets.token_urlsafe(24)
        self._ticket: str | None = secrets.token_urlsafe(24)
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in (HOST, "localhost")}
        self.address = f"http://{HOST}:{port}/{self._token}/"
        self.invitation = f"http://{HOST}:{port}/{self._ticket}/"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if response := self._own_response(scope):
            await response(scope, receive, send)
        else:
            await self._app({**scope, "root_path": f"/{self._token}"}, receive, send)

    def _own_response(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if (host := headers.get("host")) not in self._hosts:
            return PlainTextResponse("This server answers only to its own address.", 403)
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("This server answers only to its own page.", 403)
        key, slash, _ = scope["path"][1:].partition("/")
        if self._ticket and _matches(key, self._ticket):
            self._ticket = None
            return RedirectResponse(self.address, 303)
        if not _matches(key, self._token):
            return PlainTextResponse("Open the whole address that credalnet serve printed.", 403)
        if "transfer-encoding" in headers:
            return PlainTextResponse("A request must state its length.", 411)
        if int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
            return PlainTextResponse(f"At most {MAX_REQUEST_BYTES >> 20} MiB can be sent.", 413)
        return None if slash else RedirectResponse(f"/{self._token}/", 303)


def _matches(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
