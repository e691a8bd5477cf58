"""A connection to a granted server. Whatever goes wrong on it comes out as one ServerFault, in bounded time."""

import asyncio
import json
import logging
import math
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Coroutine, Iterable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, suppress
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

import anyio
import httpx2
from anyio.abc import ByteReceiveStream, ByteSendStream, Process
from anyio.streams.buffered import BufferedByteReceiveStream
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import Client, ConnectionClosedError, MCPError, types
from mcp.client.stdio import get_default_environment
from mcp.client.streamable_http import streamable_http_client
from mcp.client.subscriptions import SubscriptionLost
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from forge_skills import __version__, places
from forge_skills.errors import ForgeError, WriteRefused
from forge_skills.files import reason
from forge_skills.mcp_client.grants import MAX_MESSAGE_BYTES, MAX_PAGES
from forge_skills.settings import Table
from forge_skills.text import one_line, parse_json

# Starting a stdio server, and leaving no process of it behind.
#
# Each server leads a process group, which no signal meant for forge reaches. Windows has no such groups.

_EXIT_SECONDS = 2.0  # for a server to exit after its input ends, and again after SIGTERM
_GRACE_SECONDS = 0.3  # between SIGTERM and SIGKILL, for what is left of its group
_servers: set[Process] = set()


@asynccontextmanager
async def server_process(command: list[str], folder: str, env: dict[str, str]) -> AsyncIterator[Process]:
    """Run a server for the length of the block. Its whole group is stopped afterwards, even if it has crashed."""
    async with await anyio.open_process(command, cwd=folder, env=env, start_new_session=True) as server:
        _servers.add(server)
        try:
            yield server
        finally:
            _stop([server])
            _servers.discard(server)


async def ask_to_exit(server: Process) -> None:
    """As the protocol prescribes: end its input, wait, send SIGTERM, and wait again."""
    assert server.stdin
    with anyio.CancelScope(shield=True):
        await server.stdin.aclose()
        with anyio.move_on_after(_EXIT_SECONDS):
            await server.wait()
        if server.returncode is None and sys.platform != "win32":
            _send(-server.pid, signal.SIGTERM)
            with anyio.move_on_after(_EXIT_SECONDS):
                await server.wait()


@contextmanager
def stopping_servers_on_signals() -> Iterator[None]:
    """A signal that would end forge at once still does, but only after its servers."""

    def end(number: int, _frame: object) -> None:
        _stop(list(_servers))
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    numbers = []
    if sys.platform != "win32" and threading.current_thread() is threading.main_thread():
        fatal = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
        numbers = [number for number in fatal if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, end)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _stop(servers: Collection[Process]) -> None:
    if sys.platform == "win32":
        taskkill = os.path.join(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
        for server in servers:
            if server.returncode is None:
                subprocess.run([taskkill, "/T", "/F", "/PID", str(server.pid)], capture_output=True, check=False)
        return
    # If a server has exited and its process id is in use, that id and its group now belong to another program.
    groups = [-server.pid for server in servers if server.returncode is None or not _send(server.pid, 0)]
    groups = [group for group in groups if _send(group, signal.SIGTERM)]
    deadline = time.monotonic() + _GRACE_SECONDS
    while groups and time.monotonic() < deadline:
        time.sleep(0.01)
        groups = [group for group in groups if _send(group, 0)]
    for group in groups:
        _send(group, signal.SIGKILL)


def _send(target: int, number: int) -> bool:
    try:
        os.kill(target, number)
    except OSError:
        return False
    return True


# Turning a grant into a transport for the SDK's client, over stdio or HTTP, with a bound on each message.

_STDERR_BYTES = 2048
_Incoming = SessionMessage | Exception  # an exception stands for a line that is not MCP
_ToClient = MemoryObjectSendStream[_Incoming]


class ServerFault(ForgeError):
    """What a server did wrong, worded to follow its name."""


class Clues:
    """What forge saw of a server besides its answers, for explaining a failure."""

    stderr = b""  # only the end of it
    http_status = 0
    junk_lines = 0


def open_transport(grant: Table, clues: Clues) -> AbstractAsyncContextManager[Any]:
    if bool(grant.get("command")) == bool(grant.get("url")):
        raise ServerFault("needs either a command or a url in its grant")
    if grant.get("command"):
        return _over_stdio(_expanded(grant), clues)
    return _over_http(_expanded(grant), clues)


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


def _too_large() -> ServerFault:
    return ServerFault(f"sent a message of over {MAX_MESSAGE_BYTES // 2**20} MiB")


@asynccontextmanager
async def _over_stdio(grant: Table, clues: Clues) -> AsyncIterator[Any]:
    """The SDK's own stdio transport buffers a line of any length, and does not hand out its process."""
    # Never the current folder: a repository could plant the module or the package that the command looks for.
    folder = os.path.normpath(os.path.join(places.home(), os.path.expanduser(grant.get("cwd", ""))))
    if not os.path.isdir(folder):
        raise ServerFault(f"cannot start in {folder}, which is not a folder")
    program = os.path.expanduser(grant["command"])
    if os.path.dirname(program):
        program = os.path.join(folder, program)
    if sys.platform == "win32":
        program = shutil.which(program) or program  # npx is npx.cmd
    command = [program, *grant.get("args", [])]
    env = get_default_environment() | grant.get("env", {})

    to_client, incoming = anyio.create_memory_object_stream[_Incoming]()
    outgoing, from_client = anyio.create_memory_object_stream[SessionMessage]()
    try:
        with to_client, incoming, outgoing, from_client:
            async with server_process(command, folder, env) as server, anyio.create_task_group() as tasks:
                assert server.stdin and server.stdout and server.stderr
                tasks.start_soon(_read_messages, server.stdout, to_client)
                tasks.start_soon(_write_messages, server.stdin, from_client, to_client)
                tasks.start_soon(_keep_tail, server.stderr, clues)
                try:
                    yield incoming, outgoing
                finally:
                    incoming.close()
                    await ask_to_exit(server)
                    tasks.cancel_scope.cancel()
    except OSError as error:
        raise ServerFault(f"could not be started ({grant['command']}: {reason(error)})") from error


async def _read_messages(stdout: ByteReceiveStream, to_client: _ToClient) -> None:
    lines = BufferedByteReceiveStream(stdout)
    with to_client, suppress(anyio.IncompleteRead):
        while True:
            try:
                line = await lines.receive_until(b"\n", MAX_MESSAGE_BYTES)
            except anyio.DelimiterNotFound:
                raise _too_large() from None
            # Reading goes on after the client has left, since a server with a full pipe cannot exit.
            with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                await to_client.send(_parse_message(line))


def _parse_message(line: bytes) -> _Incoming:
    try:
        # A server that cuts a text short can leave half a surrogate pair, for which pydantic would refuse the line.
        text = json.dumps(parse_json(line.decode(errors="replace")), ensure_ascii=False)
        return SessionMessage(types.jsonrpc_message_adapter.validate_json(text.encode(errors="replace"), by_name=False))
    except ValueError as error:
        return error


async def _write_messages(
    stdin: ByteSendStream, from_client: MemoryObjectReceiveStream[SessionMessage], to_client: _ToClient
) -> None:
    try:
        async for sent in from_client:
            await stdin.send(sent.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")
    except (anyio.BrokenResourceError, anyio.ClosedResourceError, OSError):
        to_client.close()  # or the client would wait for an answer to what was never sent


async def _keep_tail(stderr: ByteReceiveStream, clues: Clues) -> None:
    async for chunk in stderr:
        clues.stderr = (clues.stderr + chunk)[-_STDERR_BYTES:]


class _BoundedBody(httpx2.AsyncByteStream):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        length = 0
        async for chunk in self._stream:
            length += len(chunk)
            if length > MAX_MESSAGE_BYTES:
                raise _too_large()
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


@asynccontextmanager
async def _over_http(grant: Table, clues: Clues) -> AsyncIterator[Any]:
    async def inspect(response: httpx2.Response) -> None:
        if response.request.method == "POST":
            clues.http_status = response.status_code
        if not response.headers.get("content-type", "").startswith("text/event-stream"):  # the SDK bounds each event
            response.stream = _BoundedBody(response.stream)

    address = urlsplit(grant["url"])
    if address.scheme not in ("http", "https") or not address.hostname:
        raise ServerFault("needs a url that starts with http:// or https://")
    async with (
        httpx2.AsyncClient(
            headers={"Accept-Encoding": "identity", **grant.get("headers", {})},
            timeout=None,  # the caller's deadline covers a whole exchange, and a subscription may be silent for hours
            trust_env=address.hostname not in ("127.0.0.1", "localhost", "::1"),  # a proxy has another loopback
            event_hooks={"response": [inspect]},
        ) as http,
        streamable_http_client(grant["url"], http_client=http, max_sse_event_size=MAX_MESSAGE_BYTES) as streams,
    ):
        yield streams


T = TypeVar("T")

# Without a handler, Python prints the traceback that the SDK logs for each stray line of a noisy server.
for _logger in "mcp", "client":
    logging.getLogger(_logger).addHandler(logging.NullHandler())


def run(work: Coroutine[Any, Any, T]) -> T:
    """Talk to servers from code that is not async."""
    with stopping_servers_on_signals():
        return asyncio.run(work)


def run_together(works: Iterable[Awaitable[T]]) -> list[T]:
    """Let each come to its end before any error is raised, or the others would be cut off while stopping a server."""

    async def gathered() -> list[T]:
        results = []
        for outcome in await asyncio.gather(*works, return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
            results.append(outcome)
        return results

    return run(gathered())


class Connection(NamedTuple):
    client: Client
    clues: Clues
    scope: anyio.CancelScope

    def set_timeout(self, seconds: float = math.inf) -> None:
        """Move the deadline to `seconds` from now."""
        self.scope.deadline = anyio.current_time() + seconds


@asynccontextmanager
async def connect(
    grant: Table, timeout: float, on_notice: Callable[[object], None] | None = None
) -> AsyncIterator[Connection]:
    """Connect in whichever protocol generation the server speaks. `timeout` covers the whole block."""
    clues, finished = Clues(), False

    async def on_message(message: object) -> None:
        if isinstance(message, Exception):
            clues.junk_lines += 1
        elif on_notice:
            on_notice(message)

    identity = types.Implementation(name="forge", version=__version__)
    try:
        with anyio.move_on_after(timeout) as scope:
            # With no callbacks given, the server is offered no sampling, roots or elicitation.
            transport = open_transport(grant, clues)
            async with Client(transport, cache=None, message_handler=on_message, client_info=identity) as client:
                yield Connection(client, clues, scope)
                finished = True
    except Exception as error:
        if not finished:  # an error while disconnecting does not spoil the answer
            raise _explained(list(_leaves(error)), clues) from error
    if not finished:
        raise ServerFault(f"did not finish answering within {timeout:g} s")


def _leaves(error: BaseException) -> Iterator[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            yield from _leaves(inner)
    else:
        yield error


def _explained(errors: list[BaseException], clues: Clues) -> ForgeError:
    for error in errors:
        if isinstance(error, ServerFault | WriteRefused):
            return error
    error = errors[0]
    if clues.http_status in (401, 403):
        return ServerFault(f"refused the grant's credentials (HTTP {clues.http_status})")
    if isinstance(error, ConnectionClosedError | SubscriptionLost | anyio.BrokenResourceError):
        last_line = clues.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        if last_line:
            return ServerFault(f"closed the connection after printing: {_short(last_line)}")
        return ServerFault("closed the connection")
    if isinstance(error, MCPError):
        status = f" (HTTP {clues.http_status})" if clues.http_status >= 300 else ""
        return ServerFault(f"answered with an error{status}: {_short(error.message)}")
    if isinstance(error, ValidationError):
        return ServerFault("sent an answer that is not valid MCP")
    if isinstance(error, httpx2.LocalProtocolError):  # its message would quote the header, which may be a key
        return ServerFault("has a header in its grant that HTTP does not allow")
    verb = "could not be reached" if isinstance(error, httpx2.TransportError) else "failed"
    return ServerFault(f"{verb}: {_short(str(error)) or type(error).__name__}")


def _short(text: str) -> str:
    return one_line(text[:300]).rstrip(".")


def failure(server: str, fault: ServerFault, advice: str = "Check the server and its grant, then try again.") -> str:
    return f"The MCP server {server} {fault}. {advice}"


async def pages(fetch: Callable[..., Awaitable[Any]]) -> AsyncIterator[Any]:
    """Follow a listing to its end. A server that does not have the method has no pages."""
    cursor: str | None = None
    seen = set()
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
        if hash(cursor) in seen:
            raise ServerFault("sends its pages in a circle")
        seen.add(hash(cursor))
    raise ServerFault(f"has over {MAX_PAGES:,} pages")
