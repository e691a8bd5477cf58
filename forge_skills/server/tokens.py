"""The bearer tokens of the HTTP API, one for each audience."""

import json
import re
import secrets
from pathlib import Path

from forge_skills import places
from forge_skills.config_editor import changing_user_file
from forge_skills.errors import ForgeError
from forge_skills.files import read_json, write_atomically


def tokens_path() -> Path:
    return Path(places.config_folder(), "tokens.json")


def load_tokens() -> dict[str, str]:
    """Read the tokens, making any that are missing."""
    path = tokens_path()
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
        if not path.exists() or read_json(path) != stored:
            write_atomically(path, json.dumps(stored, indent=2).encode() + b"\n", mode=0o600)
        elif path.stat().st_mode & 0o077:
            path.chmod(0o600)
    return tokens
