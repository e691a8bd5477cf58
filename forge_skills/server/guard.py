"""What a request must pass to reach a route: its Host header, a bearer token, and the limits on its size."""

import asyncio
import json
import os
import re
import secrets
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, Literal, get_args

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from forge_skills.core import places
from forge_skills.core.config_editor import changing_user_file
from forge_skills.core.errors import ForgeError
from forge_skills.core.files import read_json, write_atomically
from forge_skills.core.templates import template_text
from forge_skills.core.text import parse_json
from forge_skills.routing.delegation import MAX_TASK_BYTES

Audience = Literal["personal", "team"]
AUDIENCES: tuple[Audience, ...] = get_args(Audience)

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
