"""A connection to a granted server. Whatever goes wrong on it comes out as one ServerFault, in bounded time."""

import asyncio
import logging
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypeVar

import anyio
import httpx2
from mcp import Client, MCPError, types
from mcp.client.session import MessageHandlerFnT
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from pydantic import ValidationError

from .. import __version__, places
from ..errors import ForgeError
from ..settings import Table
from ..text import one_line

T = TypeVar("T")
MAX_PAGES = 2_000

# Without a handler, Python prints the traceback that the SDK logs for each stray line of a noisy server.
for _logger in "mcp", "client":
    logging.getLogger(_logger).addHandler(logging.NullHandler())


class ServerFault(ForgeError):
    """What a server did wrong, worded to follow its name."""

    def of(self, server: str, advice: str) -> str:
        return f"The MCP server {server} {self}. {advice}"


def ask_all(ask: Callable[[str, Table], Awaitable[T]], grants: Mapping[str, Table]) -> list[T]:
    async def gather() -> list[T]:
        return await asyncio.gather(*map(ask, grants, grants.values()))

    return asyncio.run(gather())


@asynccontextmanager
async def connect(grant: Table, timeout: float, on_message: MessageHandlerFnT | None = None) -> AsyncIterator[Client]:
    """Connect in whichever protocol generation the server speaks. `timeout` covers the whole block."""
    if bool(grant.get("command")) == bool(grant.get("url")):
        raise ServerFault("needs either a command or a url in its grant")
    clues: list[str] = []  # what was seen besides its answers
    finished = False
    transport = (_over_stdio if grant.get("command") else _over_http)(_expanded(grant), clues)
    identity = types.Implementation(name="forge", version=__version__)
    try:
        with anyio.move_on_after(timeout):
            # With no callbacks given, the server is offered no sampling, roots or elicitation.
            async with Client(transport, cache=None, message_handler=on_message, client_info=identity) as client:
                yield client
                finished = True
    except Exception as error:
        if not finished:  # an error while disconnecting does not spoil the answer
            raise _explained(error, clues) from error
    if not finished:
        raise ServerFault(f"did not finish answering within {timeout:g} s")


async def pages(fetch: Callable[..., Awaitable[Any]]) -> AsyncIterator[Any]:
    """Follow a listing to its end. A server that does not have the method has no pages."""
    cursor: str | None = None
    for _ in range(MAX_PAGES):
        try:
            page = await fetch(cursor=cursor)
        except MCPError as error:
            if error.code == types.METHOD_NOT_FOUND and cursor is None:
                return
            raise
        yield page
        cursor = page.next_cursor
        if cursor is None:  # "" is a cursor like any other
            return
    raise ServerFault(f"has over {MAX_PAGES:,} pages")


def _expanded(value: Any) -> Any:
    """Fill in `${VAR}` and `${VAR:-default}`, as agents do in .mcp.json."""

    def fill(found: re.Match[str]) -> str:
        name, default = found.groups()
        if default is None and name not in os.environ:
            raise ServerFault(f"needs the variable {name}, which is not set")
        return os.environ.get(name) or default or ""

    if isinstance(value, str):
        return re.sub(r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}", fill, value)
    if isinstance(value, dict):
        return {key: _expanded(item) for key, item in value.items()}
    return [_expanded(item) for item in value]


@asynccontextmanager
async def _over_stdio(grant: Table, clues: list[str]) -> AsyncIterator[Any]:
    # Never the current folder: a repository could plant the module or the package that the command looks for.
    folder = Path(places.home(), os.path.expanduser(grant.get("cwd", "")))
    program = os.path.expanduser(grant["command"])
    if os.path.dirname(program):
        program = str(folder / program)
    server = StdioServerParameters(command=program, args=grant.get("args", []), env=grant.get("env"), cwd=folder)
    with TemporaryFile() as stderr, open(stderr.fileno(), "w", closefd=False) as log:
        try:
            async with stdio_client(server, log) as streams:
                yield streams
        finally:
            stderr.seek(max(stderr.seek(0, os.SEEK_END) - 300, 0))
            clues += stderr.read().decode(errors="replace").strip().splitlines()


@asynccontextmanager
async def _over_http(grant: Table, clues: list[str]) -> AsyncIterator[Any]:
    async def note_status(response: httpx2.Response) -> None:
        if response.request.method == "POST":
            clues[:] = [f"HTTP {response.status_code}"] if response.is_error else []

    async with (
        httpx2.AsyncClient(
            headers=grant.get("headers"),
            timeout=None,  # the caller's covers a whole exchange, and a subscription may be silent for hours
            trust_env=httpx2.URL(grant["url"]).host not in ("127.0.0.1", "localhost", "::1"),  # no proxy has these
            event_hooks={"response": [note_status]},
        ) as http,
        streamable_http_client(grant["url"], http_client=http, max_sse_event_size=2**26) as streams,
    ):
        yield streams


def _explained(error: Exception, clues: list[str]) -> ServerFault:
    while isinstance(error, ExceptionGroup):
        error = (error.subgroup(ServerFault) or error).exceptions[0]
    if isinstance(error, ServerFault):
        return error
    if isinstance(error, ValidationError):
        return ServerFault("sent an answer that is not valid MCP")
    if isinstance(error, httpx2.LocalProtocolError):  # its message would quote the header, which may be a key
        return ServerFault("has a header in its grant that HTTP does not allow")
    cause = str(error)[:300].rstrip(".") or type(error).__name__
    return ServerFault(one_line(f"failed: {cause} ({clues[-1]})" if clues else f"failed: {cause}"))
