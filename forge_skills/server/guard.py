"""The tokens, and the check of each request's Host header and token."""

import json
import re
import secrets
from collections.abc import Mapping
from pathlib import Path

from starlette.datastructures import Headers
from starlette.responses import HTMLResponse, Response
from starlette.types import Scope

from .. import places
from ..config_editor import changing_user_file
from ..errors import ForgeError
from ..files import read_json, write_atomically
from ..templates import template_text
from .routes import DOCS, error_answer

_MAX_URL_BYTES = 8 * 2**10
# Any port, since a tunnel may change it. Checking the name stops DNS rebinding.
_OUR_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)


def load_tokens() -> dict[str, str]:
    """Any that are missing are made."""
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


def refusal(scope: Scope, tokens: Mapping[str, str]) -> Response | None:
    """None lets the request in, with its token's audience noted in the scope."""
    headers = Headers(scope=scope)
    if not _OUR_HOST.fullmatch(headers.get("host", "")):
        return error_answer(400, "The Host header must be 127.0.0.1 or localhost.")
    if len(scope["raw_path"]) + len(scope["query_string"]) > _MAX_URL_BYTES:
        return error_answer(414, f"The URL is longer than {_MAX_URL_BYTES:,} bytes.")
    scheme, _, given = headers.get("authorization", "").partition(" ")
    for audience, token in tokens.items():
        if scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), token.encode()):
            scope["audience"] = audience
            return None
    challenge = {"WWW-Authenticate": "Bearer"}
    if scope["path"] == "/docs" and "text/html" in headers.get("accept", ""):
        return HTMLResponse(template_text(DOCS), 401, challenge)  # a browser sends no token, but shows this
    return error_answer(401, "Send `Authorization: Bearer TOKEN` with a token from tokens.json. See /docs.", challenge)
