"""Running the HTTP API on loopback."""

import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import anyio
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from ..errors import ForgeError
from ..files import reason
from ..mcp_client.watch import Watcher
from .guard import load_tokens, refusal
from .routes import ROUTES, explain

_LOOPBACK = "127.0.0.1"


def serve(start: str, port: int, poll: float, announce: Callable[[str], None], warn: Callable[[str], None]) -> None:
    """Serve the catalog of the folder `start` until interrupted. `announce` gets the address once it answers."""
    tokens, watcher = load_tokens(), Watcher(poll, warn)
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
    app = Starlette(routes=ROUTES, exception_handlers=handlers, lifespan=lifespan)
    app.router.redirect_slashes = False
    app.state.start, app.state.resources = start, watcher.resources

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        refused = None if scope["type"] == "lifespan" else refusal(scope, tokens)
        await (refused or app)(scope, receive, send)

    # h11 bounds the size of headers.
    config = uvicorn.Config(guarded, http="h11", ws="none", log_level="error", timeout_graceful_shutdown=5)
    uvicorn.Server(config).run([listener])
