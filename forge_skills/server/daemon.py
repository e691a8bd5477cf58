"""The HTTP API on loopback: its guard, its routes, and running it."""

import asyncio
import json
import os
import re
import secrets
import socket
import sys
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Any

import anyio
import uvicorn
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from forge_skills import places
from forge_skills.config_editor import changing_user_file
from forge_skills.errors import ForgeError
from forge_skills.files import read_json, reason, write_atomically
from forge_skills.mcp_client.connection import stopping_servers_on_signals
from forge_skills.mcp_client.sync import ResourceList, Warn, watch_grants
from forge_skills.routing import delegation
from forge_skills.routing.delegation import MAX_TASK_BYTES
from forge_skills.server.views import AUDIENCES, Audience, View, Views
from forge_skills.skills.fences import split
from forge_skills.skills.load import file_text
from forge_skills.skills.names import Names, UnknownSkill
from forge_skills.templates import template_text
from forge_skills.text import parse_json

# What a request must pass to reach a route: its Host header, a bearer token, and the limits on its size.


DOCS = "/docs"
MAX_BODY_BYTES = MAX_TASK_BYTES + 2**16
MAX_URL_BYTES = 8 * 2**10
_BODY_SECONDS = 10
_DRAINED_BYTES = 64 * 2**20
# Any port, since a tunnel may change it. Checking the name stops DNS rebinding.
_OUR_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)


def tokens_path() -> str:
    return os.path.join(places.config_folder(), "tokens.json")


def load_tokens() -> dict[Audience, str]:
    """Read the tokens, making any that are missing."""
    path = tokens_path()
    with changing_user_file(path):
        try:
            stored = read_json(path, 2**16) if os.path.exists(path) else {}
        except ValueError:
            stored = None
        advice = "Remove it, and new tokens are made."
        if not isinstance(stored, dict):
            raise ForgeError(f"{path} is not a JSON object. {advice}")
        tokens = {audience: stored.get(audience, secrets.token_urlsafe(32)) for audience in AUDIENCES}
        usable = {token for token in tokens.values() if isinstance(token, str) and re.fullmatch("[!-~]+", token)}
        if len(usable) < len(tokens):
            raise ForgeError(f"{path} must hold a different token of printable ASCII for each audience. {advice}")
        if not stored.keys() >= tokens.keys():
            write_atomically(path, json.dumps(stored | tokens, indent=2).encode() + b"\n", mode=0o600)
        elif os.name == "posix" and os.stat(path).st_mode & 0o077:
            os.chmod(path, 0o600)
    return tokens


class Answer(JSONResponse):
    def __init__(self, content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(content, status, {"Cache-Control": "no-store", **(headers or {})})

    def render(self, content: Any) -> bytes:
        return json.dumps(content, separators=(",", ":")).encode()  # as ASCII, which a stray surrogate cannot break


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Answer:
    # Python renamed these two in 3.13.
    code = {413: "too_large", 414: "too_large"}.get(status) or HTTPStatus(status).name.lower()
    return Answer({"error": {"code": code, "message": message}}, status, headers)


def docs_page(status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """The same for everyone: it says nothing of the catalog."""
    policy = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}
    return HTMLResponse(template_text("server/docs.html"), status, {**policy, **(headers or {})})


class Guard:
    """Checks the Host header and the token, and notes the token's audience in the scope."""

    def __init__(self, app: ASGIApp, tokens: Mapping[Audience, str]) -> None:
        self._app, self._tokens = app, tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = None if scope["type"] == "lifespan" else self._check(scope)
        await (refused or self._app)(scope, receive, send)

    def _check(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if not _OUR_HOST.fullmatch(headers.get("host", "")):
            return refusal(400, "The Host header must be 127.0.0.1 or localhost.")
        if len(scope["raw_path"]) + len(scope["query_string"]) > MAX_URL_BYTES:
            return refusal(414, f"The URL is longer than {MAX_URL_BYTES:,} bytes.")
        scheme, _, given = headers.get("authorization", "").partition(" ")
        for audience, token in self._tokens.items():
            if scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), token.encode()):
                scope["audience"] = audience
                return None
        challenge = {"WWW-Authenticate": "Bearer"}
        if scope["path"] == DOCS and "text/html" in headers.get("accept", ""):
            return docs_page(401, challenge)  # a browser can send no token, but shows the body of a refusal
        message = f"Send `Authorization: Bearer TOKEN` with a token from tokens.json. See {DOCS}."
        return refusal(401, message, challenge)


async def json_body(request: Request) -> Any:
    body, size = bytearray(), 0
    declared = int(request.headers.get("content-length", 0))
    try:
        # A client that is cut off while sending never reads the answer, so some excess is read and dropped.
        async with asyncio.timeout(1 if declared > MAX_BODY_BYTES else _BODY_SECONDS):
            async for chunk in request.stream():
                size += len(chunk)
                if size <= MAX_BODY_BYTES:
                    body += chunk
                elif size > _DRAINED_BYTES:
                    break
    except (TimeoutError, ClientDisconnect):
        if max(size, declared) <= MAX_BODY_BYTES:
            raise HTTPException(408, f"The body did not arrive within {_BODY_SECONDS} s.") from None
    if max(size, declared) > MAX_BODY_BYTES:
        raise HTTPException(413, f"The body is larger than {MAX_BODY_BYTES:,} bytes.", {"Connection": "close"})
    try:
        return parse_json(bytes(body))
    except ValueError as error:
        raise HTTPException(400, f"The body is not valid JSON: {error}.") from error


# The routes of the HTTP API.

_COMPLETIONS = 50
_MAX_PATH = 4096


class _Task(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    task: str
    files: list[str] = Field([], max_length=1000)
    command: str | None = None
    skills: list[str] = Field([], max_length=100)
    limit: int | None = Field(None, ge=1)
    subagent: str | None = Field(None, max_length=200)


class Routes:
    def __init__(self, views: Views, resources: Mapping[str, ResourceList]) -> None:
        self._views, self._resources = views, resources
        self._router = ThreadPoolExecutor(1)  # more threads would only wait for the index and the interpreter's lock

    def table(self) -> list[Route]:
        return [
            Route("/v1/skills", self.skills),
            Route("/v1/skills/{name:path}", self.skill),
            Route("/v1/complete", self.complete),
            Route("/v1/delegate", self.delegate, methods=["POST"]),
            Route("/v1/resources", self.resources),
            Route(DOCS, lambda _request: docs_page()),
        ]

    def _view(self, request: Request) -> View:
        return self._views.current(request.scope["audience"])

    async def skills(self, request: Request) -> Response:
        view = self._view(request)
        problems = [problem._asdict() for problem in view.catalog.problems if problem.kind != "excluded"]
        return Answer({"skills": [skill.as_json() for skill in view.in_order], "problems": problems})

    async def skill(self, request: Request) -> Response:
        skill = Names(self._view(request).catalog).find(request.path_params["name"])
        body = split(file_text(skill.path)).body if skill.path else None
        return Answer(skill.as_json() | {"body": body})

    async def complete(self, request: Request) -> Response:
        prefix = request.query_params.get("prefix", "").removeprefix("/")
        limit = request.query_params.get("limit", str(_COMPLETIONS))
        if not re.fullmatch("[1-9][0-9]{0,8}", limit):
            raise HTTPException(400, "limit must be a whole number above 0.")
        found = self._view(request).completions(prefix)
        return Answer({"completions": found[: int(limit)], "truncated": len(found) > int(limit)})

    async def delegate(self, request: Request) -> Response:
        asked = _as_request(await json_body(request))
        view = self._view(request)
        result = await asyncio.get_running_loop().run_in_executor(self._router, view.delegate, asked)
        return Answer(result.as_json() | {"block": result.block, "suggestions": result.suggestions})

    async def resources(self, request: Request) -> Response:
        listings = [] if _is_team(request) else [self._resources[server] for server in sorted(self._resources)]
        found = [resource._asdict() for listing in listings for resource in listing.resources]
        warnings = [listing.warning for listing in listings if listing.warning]
        return Answer({"resources": found, "truncated": bool(warnings), "warnings": warnings})


def _is_team(request: Request) -> bool:
    return request.scope.get("audience") != "personal"


def _as_request(body: object) -> delegation.Request:
    if not isinstance(body, dict):
        raise HTTPException(400, 'The body must be a JSON object, such as {"task": "..."}.')
    try:
        asked = _Task.model_validate(body)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))[:100]}: {fault['msg']}" for fault in error.errors()[:10])
        raise HTTPException(400, "; ".join(faults) + ".") from error
    if delegation.is_too_large(asked.task):
        raise HTTPException(413, f"The task is larger than {delegation.MAX_TASK_BYTES // 2**20} MiB.")
    if any(len(file) > _MAX_PATH or re.search("[\0\ud800-\udfff]", file) for file in asked.files):
        raise HTTPException(400, f"files: A path must be valid text of at most {_MAX_PATH:,} characters, with no NUL.")
    return delegation.Request(
        asked.task, tuple(asked.files), asked.command, tuple(asked.skills), asked.limit, subagent=asked.subagent
    )


async def explain(request: Request, error: Exception) -> Response:
    """Every error as JSON. The team gets fixed words, since forge's own messages name skills and settings."""
    if isinstance(error, HTTPException):
        advice = f". See {DOCS}." if error.status_code in (404, 405) else ""
        return refusal(error.status_code, error.detail + advice, error.headers)
    if isinstance(error, UnknownSkill):
        return refusal(404, "No such skill. /v1/skills lists them." if _is_team(request) else str(error))
    if isinstance(error, ForgeError):
        hidden = "The catalog cannot be read. Its owner can run `forge doctor`."
        return refusal(503, hidden if _is_team(request) else str(error))
    return refusal(500, "The request failed. The server's stderr has the cause.")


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
