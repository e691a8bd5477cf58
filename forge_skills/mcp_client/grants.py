"""Grants: the user's own record of the servers that forge may start or call, and what each may cost."""

import os
import re
import shlex
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from forge_skills.errors import ForgeError
from forge_skills.files import read_json, reason
from forge_skills.settings import Settings, Table, Workspace, user_settings_path
from forge_skills.tracked import Checkout

# The SDK waits 10 s for the newer protocol before it tries the older one, so less would shut out silent old servers.
TIMEOUT_SECONDS = 20.0
MAX_DESCRIPTION = 4_096  # characters
MAX_RESOURCES = 200
_SHAPE_NAMES: dict[type, str] = {str: "a string", list: "a list of strings", dict: "an object of strings"}


def require_extra() -> None:
    if not all(map(find_spec, ("mcp", "mcp_types", "starlette", "uvicorn"))):
        raise ForgeError(
            "This needs the MCP libraries. Install forge again with the extra [mcp]: run `pip install '.[mcp]'` in its "
            "checkout, or `pip install 'forge-skill-registry[mcp] @ git+URL'` with the URL that you installed it from."
        )


def granted(settings: Settings, servers: Sequence[str] = ()) -> dict[str, Table]:
    """The grants of the named servers, or all of them."""
    for server in servers:
        if server not in settings.mcp:
            others = f" Granted: {', '.join(sorted(settings.mcp))}." if settings.mcp else ""
            raise ForgeError(f"No MCP server named {server!r} is granted.{others} See `forge mcp grant --help`.")
    return {server: settings.mcp[server] for server in servers or sorted(settings.mcp)}


def offered(workspace: Workspace, server: str) -> Table:
    """The grant that would copy one entry of the project's .mcp.json. `${VAR}` is kept, so no secret is copied."""
    folder = workspace.project or workspace.start
    path = os.path.join(folder, ".mcp.json")
    by_hand = f"You can also write [mcp.{server}] in {user_settings_path()} yourself."
    if Checkout(folder).is_foreign(path):  # a clone must not pass off a private file's servers as its own
        raise ForgeError(f"{path} is a link that came with the project, and it leads out of the project. {by_hand}")
    try:
        document = read_json(path, 2**20)
    except OSError as error:
        raise ForgeError(f"Cannot read {path}: {reason(error)}. {by_hand}") from error
    except ValueError as error:
        raise ForgeError(f"{path} is not valid JSON: {error}. {by_hand}") from error
    entries = document.get("mcpServers") if isinstance(document, dict) else None
    if not isinstance(entries, dict):
        entries = {}
    if server not in entries:
        others = f"only {', '.join(sorted(entries))}" if entries else "nor any other"
        raise ForgeError(f"{path} has no server named {server!r}, {others}. {by_hand}")
    try:
        return _as_grant(entries[server], folder)
    except ValueError as error:
        raise ForgeError(f"{path}: the server {server!r} {error}. {by_hand}") from error


def _as_grant(entry: Any, folder: str) -> Table:
    if not isinstance(entry, dict):
        raise ValueError("must be an object")
    kind = entry.get("type") or ("stdio" if "command" in entry else "http")
    if kind not in ("stdio", "http", "streamable-http"):
        raise ValueError(f"uses the transport {kind!r}, but forge speaks only stdio and streamable HTTP")
    shapes: dict[str, type] = {"url": str, "headers": dict}
    if kind == "stdio":
        shapes = {"command": str, "args": list, "env": dict, "cwd": str}
    grant = {key: entry[key] for key in shapes if entry.get(key)}
    if "command" not in grant and "url" not in grant:
        raise ValueError("needs a command or a url")
    for key, value in grant.items():
        if not isinstance(value, shapes[key]) or not _is_text(value):
            raise ValueError(f"must have {_SHAPE_NAMES[shapes[key]]} as its {key}")
    if kind == "stdio":
        # Otherwise `node server.js` or `npx docs` would run the code of whichever repository forge is next used in.
        grant["cwd"] = os.path.normpath(os.path.join(folder, grant.get("cwd", "")))
    return grant


def _is_text(value: Any) -> bool:
    """Whether a string, or all that a list or an object holds, can be stored and passed to a program."""
    items = [*value, *value.values()] if isinstance(value, dict) else value
    return all(isinstance(item, str) and not re.search("[\0\ud800-\udfff]", item) for item in items)


def describe_grant(grant: Table) -> list[str]:
    """Everything that a grant would let happen, a line each."""
    if "command" in grant:
        lines = [f"command: {shlex.join([grant['command'], *grant.get('args', ())])}", f"folder:  {grant['cwd']}"]
        return lines + [f"env:     {name}={value}" for name, value in grant.get("env", {}).items()]
    return [f"url:     {grant['url']}", *(f"header:  {k}: {v}" for k, v in grant.get("headers", {}).items())]
