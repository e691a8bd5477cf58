"""The bearer tokens of the HTTP API, one for each audience."""

import json
import os
import re
import secrets
from typing import Literal, get_args

from forge_skills.core import places
from forge_skills.core.errors import ForgeError
from forge_skills.core.files import read_bytes, write_atomically
from forge_skills.core.text import decode
from forge_skills.server.user_files import changing

Audience = Literal["personal", "team"]
AUDIENCES: tuple[Audience, ...] = get_args(Audience)


def tokens_path() -> str:
    return os.path.join(places.config_folder(), "tokens.json")


def load_tokens() -> dict[Audience, str]:
    """Read the tokens, making any that are missing."""
    path = tokens_path()
    with changing(path):
        try:
            stored = json.loads(decode(read_bytes(path, 2**16))) if os.path.exists(path) else {}
        except (ValueError, RecursionError):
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
