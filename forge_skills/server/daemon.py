"""Running the HTTP API on loopback, behind a guard that checks each request's Host header and token."""

import re
import secrets
import socket
import sys
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import anyio
import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from forge_skills.errors import ForgeError
from forge_skills.files import reason
from forge_skills.mcp_client.watch import Watcher
from forge_skills.server.routes import ROUTES, docs_page, explain, refusal
from forge_skills.server.tokens import load_tokens

_LOOPBACK = "127.0.0.1"
_MAX_URL_BYTES = 8 * 2**10
# Any port, since a tunnel may change it. Checking the name stops DNS rebinding.
_OUR_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)


class Guard:
    """Checks the Host header and the token, and notes the token's audience in the scope."""

    def __init__(self, app: ASGIApp, tokens: Mapping[str, str]) -> None:
        self._app, self._tokens = app, tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = None if scope["type"] == "lifespan" else self._check(scope)
        await (refused or self._app)(scope, receive, send)

    def _check(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if not _OUR_HOST.fullmatch(headers.get("host", "")):
            return refusal(400, "The Host header must be 127.0.0.1 or localhost.")
        if len(scope["raw_path"]) + len(scope["query_string"]) > _MAX_URL_BYTES:
            return refusal(414, f"The URL is longer than {_MAX_URL_BYTES:,} bytes.")
        scheme, _, given = headers.get("authorization", "").partition(" ")
        for audience, token in self._tokens.items():
            if scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), token.encode()):
                scope["audience"] = audience
                return None
        challenge = {"WWW-Authenticate": "Bearer"}
        if scope["path"] == "/docs" and "text/html" in headers.get("accept", ""):
            return docs_page(401, challenge)  # a browser can send no token, but shows the body of a refusal
        return refusal(401, "Send `Authorization: Bearer TOKEN` with a token from tokens.json. See /docs.", challenge)


def serve(start: str, port: int, poll: float, announce: Callable[[str], None], warn: Callable[[str], None]) -> None:
    """Serve the catalog of the folder `start` until interrupted. `announce` gets the address once it answers."""
    guard, watcher = Middleware(Guard, tokens=load_tokens()), Watcher(poll, warn)
    # A scan gives up the interpreter's lock for every path. While a delegation runs in its thread, it
    # would wait the default 5 ms each time to get it back.
    sys.setswitchinterval(0.00005)
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise ForgeError(f"Cannot listen on {_LOOPBACK}:{port}: {reason(error)}. Pass another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or an answer can wait 40 ms

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(watcher.run)
            announce(f"http://{_LOOPBACK}:{listener.getsockname()[1]}")
            yield
            tasks.cancel_scope.cancel()

    handlers = dict.fromkeys((HTTPException, ForgeError, Exception), explain)
    app = Starlette(routes=ROUTES, middleware=[guard], exception_handlers=handlers, lifespan=lifespan)
    app.router.redirect_slashes = False
    app.state.start, app.state.resources = start, watcher.resources
    app.state.router = ThreadPoolExecutor(1)  # more threads would only wait for the index and the interpreter's lock
    # h11 bounds the size of headers.
    config = uvicorn.Config(app, http="h11", ws="none", log_level="error", timeout_graceful_shutdown=5)
    uvicorn.Server(config).run([listener])
