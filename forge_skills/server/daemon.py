"""Running the HTTP API on loopback."""

import os
import socket
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import anyio
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware

from forge_skills.core.errors import ForgeError
from forge_skills.core.files import reason
from forge_skills.mcp_client.connection import stopping_servers_on_signals
from forge_skills.mcp_client.sync import ResourceList, Warn, watch_grants
from forge_skills.server.guard import Guard, load_tokens
from forge_skills.server.routes import Routes, explain
from forge_skills.server.views import Views

_LOOPBACK = "127.0.0.1"


def serve(start: str, port: int, poll: float, announce: Callable[[str], None], warn: Warn) -> None:
    """Serve the catalog of the folder `start` until interrupted. `announce` gets the address once it answers."""
    tokens = load_tokens()
    # A scan gives up the interpreter's lock for every path. While a delegation runs in its thread, it
    # would wait the default 5 ms each time to get it back.
    sys.setswitchinterval(0.00005)
    resources: dict[str, ResourceList] = {}
    with _listening(port) as listener, stopping_servers_on_signals():

        @asynccontextmanager
        async def lifespan(_: Starlette) -> AsyncIterator[None]:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(watch_grants, poll, resources, warn)
                announce(f"http://{_LOOPBACK}:{listener.getsockname()[1]}")
                yield
                tasks.cancel_scope.cancel()

        app = Starlette(
            routes=Routes(Views(start), resources).table(),
            middleware=[Middleware(Guard, tokens=tokens)],
            exception_handlers=dict.fromkeys((HTTPException, ForgeError, Exception), explain),
            lifespan=lifespan,
        )
        app.router.redirect_slashes = False
        config = uvicorn.Config(
            app,
            http="h11",  # it bounds the size of headers
            ws="none",
            lifespan="on",
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=5,
        )
        uvicorn.Server(config).run([listener])


def _listening(port: int) -> socket.socket:
    # asyncio turns off Nagle's algorithm only if the protocol is named, and with it on an answer can wait 40 ms.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        if os.name == "posix":  # on Windows this option would let another program share the port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((_LOOPBACK, port))
        listener.listen()
    except OSError as error:
        listener.close()
        raise ForgeError(f"Cannot listen on {_LOOPBACK}:{port}: {reason(error)}. Pass another --port.") from error
    return listener
