"""The routes of the HTTP API, and its errors."""

import asyncio
import codecs
import json
import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from ..errors import ForgeError
from ..mcp_client import resources
from ..routing import delegate as routing
from ..skills.fences import split
from ..skills.load import file_text
from ..skills.names import Names, UnknownSkill
from ..templates import template_text
from ..text import one_line
from .views import View, open_view

_MAX_BODY_BYTES = routing.MAX_TASK_BYTES + 2**16
_BODY_SECONDS = 10
DOCS = "server/docs.html"  # the same for everyone


class _Task(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    task: str
    files: tuple[Annotated[str, Field(max_length=4096, pattern=r"^[^\x00]*$")], ...] = Field((), max_length=1000)
    command: str | None = None
    skills: tuple[str, ...] = Field((), max_length=100)
    limit: int | None = Field(None, ge=1)
    subagent: str | None = Field(None, max_length=200)


def _answer(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    body = json.dumps(content, separators=(",", ":"))  # as ASCII, which a stray surrogate cannot break
    return Response(body, status, {"Cache-Control": "no-store", **(headers or {})}, "application/json")


def error_answer(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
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
    result = _view(request).delegate(routing.Request(**dict(body)))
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


async def explain(request: Request, error: Exception) -> Response:
    """Every error as JSON. The team gets fixed words, since forge's own messages name skills and settings."""
    if isinstance(error, HTTPException):
        advice = ". See /docs." if error.status_code in (404, 405) else ""
        return error_answer(error.status_code, error.detail + advice, error.headers)
    if isinstance(error, UnknownSkill):
        return error_answer(404, str(error) if _is_personal(request) else "No such skill. /v1/skills lists them.")
    if isinstance(error, ForgeError):
        hidden = "The catalog cannot be read. Its owner can run `forge doctor`."
        return error_answer(503, str(error) if _is_personal(request) else hidden)
    return error_answer(500, "The request failed. The server's stderr has the cause.")


ROUTES = [
    Route("/v1/skills", _skills),
    Route("/v1/skills/{name:path}", _skill),
    Route("/v1/complete", _complete),
    Route("/v1/delegate", _delegate, methods=["POST"]),
    Route("/v1/resources", _resources),
    Route("/docs", lambda _request: HTMLResponse(template_text(DOCS))),
]
