"""The HTTP API on loopback: its routes, and the guard that checks each request's Host header and token."""

import asyncio
import codecs
import json
import re
import secrets
import socket
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Annotated

import anyio
import uvicorn
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from forge_skills import places
from forge_skills.config_editor import changing_user_file
from forge_skills.errors import ForgeError
from forge_skills.files import read_json, reason, write_atomically
from forge_skills.mcp_client import resources
from forge_skills.mcp_client.watch import Watcher
from forge_skills.routing import delegate as routing
from forge_skills.server.views import View, open_view
from forge_skills.skills.fences import split
from forge_skills.skills.load import file_text
from forge_skills.skills.names import Names, UnknownSkill
from forge_skills.templates import template_text
from forge_skills.text import one_line

_LOOPBACK = "127.0.0.1"
_MAX_URL_BYTES = 8 * 2**10
# Any port, since a tunnel may change it. Checking the name stops DNS rebinding.
_OUR_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_MAX_BODY_BYTES = routing.MAX_TASK_BYTES + 2**16
_BODY_SECONDS = 10
_DOCS = "server/docs.html"  # the same for everyone


class _Task(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    task: str
    files: list[Annotated[str, Field(max_length=4096, pattern=r"^[^\x00]*$")]] = Field([], max_length=1000)
    command: str | None = None
    skills: list[str] = Field([], max_length=100)
    limit: int | None = Field(None, ge=1)
    subagent: str | None = Field(None, max_length=200)


def _answer(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    body = json.dumps(content, separators=(",", ":"))  # as ASCII, which a stray surrogate cannot break
    return Response(body, status, {"Cache-Control": "no-store", **(headers or {})}, "application/json")


def _error(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    code = "too_large" if status in (413, 414) else HTTPStatus(status).name.lower()
    return _answer({"error": {"code": code, "message": message}}, status, headers)


def _is_personal(request: Request) -> bool:
    return request.scope.get("audience") == "personal"


def _view(request: Request) -> View:
    """Requests take turns on the event loop: threads would only wait for the interpreter's lock."""
    return open_view(request.app.state.start, personal=_is_personal(request))


async def _skills(request: Request) -> Response:
    catalog = _view(request).catalog
    skills = sorted(catalog.skills, key=lambda skill: (not skill.in_repository, skill.name))
    problems = [problem._asdict() for problem in catalog.problems if problem.kind != "excluded"]
    return _answer({"skills": [skill.as_json() for skill in skills], "problems": problems})


async def _skill(request: Request) -> Response:
    skill = Names(_view(request).catalog).find(request.path_params["name"])
    body = split(file_text(skill.path)).body if skill.path else None
    return _answer(skill.as_json() | {"body": body})


async def _complete(request: Request) -> Response:
    prefix = request.query_params.get("prefix", "").removeprefix("/").casefold()
    limit = request.query_params.get("limit", "50")
    if not re.fullmatch("[1-9][0-9]{0,8}", limit):
        raise HTTPException(400, "limit must be a whole number above 0.")
    found = []
    for skill in sorted(_view(request).catalog.skills, key=lambda skill: skill.name.casefold()):
        if skill.user_invocable and skill.name.casefold().startswith(prefix):
            row = {"name": skill.name, "scope": skill.scope, "description": one_line(skill.description)}
            found.append(row | {"argument_hint": skill.argument_hint})
    return _answer({"completions": found[: int(limit)], "truncated": len(found) > int(limit)})


async def _delegate(request: Request) -> Response:
    try:
        body = _Task.model_validate_json(await _body(request))
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, fault['loc']))[:100] or 'body'}: {fault['msg']}" for fault in error.errors()]
        raise HTTPException(400, "; ".join(faults[:10]) + ".") from error
    if routing.is_too_large(body.task):
        raise HTTPException(413, f"The task is larger than {routing.MAX_TASK_BYTES // 2**20} MiB.")
    files, skills = tuple(body.files), tuple(body.skills)
    asked = routing.Request(body.task, files, body.command, skills, body.limit, subagent=body.subagent)
    result = _view(request).delegate(asked)
    return _answer(result.as_json() | {"block": result.block, "suggestions": result.suggestions})


async def _body(request: Request) -> bytearray:
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > _MAX_BODY_BYTES:
                    raise HTTPException(413, f"The body is larger than {_MAX_BODY_BYTES:,} bytes.")
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"The body did not arrive within {_BODY_SECONDS} s.") from None
    return body.removeprefix(codecs.BOM_UTF8)


async def _resources(request: Request) -> Response:
    by_server = request.app.state.resources if _is_personal(request) else {}
    return _answer(resources.as_json(by_server[server] for server in sorted(by_server)))


async def _explain(request: Request, error: Exception) -> Response:
    """Every error as JSON. The team gets fixed words, since forge's own messages name skills and settings."""
    if isinstance(error, HTTPException):
        advice = ". See /docs." if error.status_code in (404, 405) else ""
        return _error(error.status_code, error.detail + advice, error.headers)
    if isinstance(error, UnknownSkill):
        return _error(404, str(error) if _is_personal(request) else "No such skill. /v1/skills lists them.")
    if isinstance(error, ForgeError):
        hidden = "The catalog cannot be read. Its owner can run `forge doctor`."
        return _error(503, str(error) if _is_personal(request) else hidden)
    return _error(500, "The request failed. The server's stderr has the cause.")


_ROUTES = [
    Route("/v1/skills", _skills),
    Route("/v1/skills/{name:path}", _skill),
    Route("/v1/complete", _complete),
    Route("/v1/delegate", _delegate, methods=["POST"]),
    Route("/v1/resources", _resources),
    Route("/docs", lambda _request: HTMLResponse(template_text(_DOCS))),
]


def load_tokens() -> dict[str, str]:
    """Read the tokens, making any that are missing."""
    path = Path(places.config_folder(), "tokens.json")
    tokens = {"personal": secrets.token_urlsafe(32), "team": secrets.token_urlsafe(32)}
    with changing_user_file(str(path)):
        try:
            stored = tokens | (read_json(path) if path.exists() else {})
            tokens = {audience: stored[audience] for audience in tokens}
            usable = {token for token in tokens.values() if re.fullmatch("[!-~]+", token)}
        except (ValueError, TypeError):
            usable = set()
        if len(usable) < len(tokens):
            fault = "must be a JSON object with a different token of printable ASCII for each audience"
            raise ForgeError(f"{path} {fault}. Remove it, and new tokens are made.")
        write_atomically(path, json.dumps(stored, indent=2).encode() + b"\n", mode=0o600)
    return tokens


def _guard(scope: Scope, tokens: Mapping[str, str]) -> Response | None:
    """Check the Host header and the token, and note the token's audience in the scope."""
    headers = Headers(scope=scope)
    if not _OUR_HOST.fullmatch(headers.get("host", "")):
        return _error(400, "The Host header must be 127.0.0.1 or localhost.")
    if len(scope["raw_path"]) + len(scope["query_string"]) > _MAX_URL_BYTES:
        return _error(414, f"The URL is longer than {_MAX_URL_BYTES:,} bytes.")
    scheme, _, given = headers.get("authorization", "").partition(" ")
    for audience, token in tokens.items():
        if scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), token.encode()):
            scope["audience"] = audience
            return None
    challenge = {"WWW-Authenticate": "Bearer"}
    if scope["path"] == "/docs" and "text/html" in headers.get("accept", ""):
        return HTMLResponse(template_text(_DOCS), 401, challenge)  # a browser sends no token, but shows this
    return _error(401, "Send `Authorization: Bearer TOKEN` with a token from tokens.json. See /docs.", challenge)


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

    handlers = dict.fromkeys((HTTPException, ForgeError, Exception), _explain)
    app = Starlette(routes=_ROUTES, exception_handlers=handlers, lifespan=lifespan)
    app.router.redirect_slashes = False
    app.state.start, app.state.resources = start, watcher.resources

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        refused = None if scope["type"] == "lifespan" else _guard(scope, tokens)
        await (refused or app)(scope, receive, send)

    # h11 bounds the size of headers.
    config = uvicorn.Config(guarded, http="h11", ws="none", log_level="error", timeout_graceful_shutdown=5)
    uvicorn.Server(config).run([listener])
