"""Grants: the user's own record of the servers that forge may start or call, and what each may cost."""

import os
import re
import shlex
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from ..errors import ForgeError
from ..files import read_json
from ..places import user_settings_path
from ..settings import Settings, Table, Workspace
from ..tracked import Checkout

# The SDK waits 10 s for the newer protocol before it tries the older one, so less would shut out silent old servers.
TIMEOUT_SECONDS = 20.0
MAX_DESCRIPTION = 4_096  # characters
MAX_RESOURCES = 200
_STDIO: dict[str, type] = {"command": str, "args": list, "env": dict, "cwd": str}
_HTTP: dict[str, type] = {"url": str, "headers": dict}


def require_extra() -> None:
    if not all(map(find_spec, ("mcp", "mcp_types", "starlette", "uvicorn"))):
        raise ForgeError("This needs the extra [mcp]. Install forge again with it, as in `pip install '.[mcp]'`.")


def granted(settings: Settings, servers: Sequence[str] = ()) -> dict[str, Table]:
    for server in servers:
        if server not in settings.mcp:
            raise ForgeError(f"The MCP server {server!r} has no grant. Granted: {', '.join(settings.mcp) or 'none'}.")
    return {server: settings.mcp[server] for server in servers or sorted(settings.mcp)}


def offered(workspace: Workspace, server: str) -> Table:
    """The grant that would copy one entry of the project's .mcp.json. `${VAR}` is kept, so no secret is copied."""
    folder = workspace.top
    path = os.path.join(folder, ".mcp.json")
    by_hand = f"You can also write [mcp.{server}] in {user_settings_path()} yourself."
    if Checkout(folder).is_foreign(path):  # a clone must not pass off a private file's servers as its own
        raise ForgeError(f"{path} is a link that leads out of the project. {by_hand}")
    try:
        return _as_grant(read_json(path)["mcpServers"][server], folder)
    except (LookupError, TypeError, AttributeError) as error:
        raise ForgeError(f"{path} has no server named {server!r}. {by_hand}") from error
    except (OSError, ValueError) as error:
        raise ForgeError(f"Cannot take {server} from {path}: {error}. {by_hand}") from error


def _as_grant(entry: Any, folder: str) -> Table:
    if entry.get("type") not in (None, "stdio", "http", "streamable-http"):
        raise ValueError("forge speaks only the transports stdio and streamable HTTP")
    shapes = _STDIO if entry.get("command") else _HTTP
    grant = {key: entry[key] for key in shapes if entry.get(key)}
    for key, value in grant.items():
        if not isinstance(value, shapes[key]) or not _is_text(value):
            raise ValueError(f"its {key} is malformed")
    if "command" in grant:
        # Otherwise `node server.js` or `npx docs` would run the code of whichever repository forge is next used in.
        grant["cwd"] = os.path.normpath(os.path.join(folder, grant.get("cwd", "")))
    elif "url" not in grant:
        raise ValueError("it needs a command or a url")
    return grant


def _is_text(value: Any) -> bool:
    """Whether a string, or all that a list or an object holds, can be stored and passed to a program."""
    items = [*value, *value.values()] if isinstance(value, dict) else value
    return all(isinstance(item, str) and not re.search("[\0\ud800-\udfff]", item) for item in items)


def describe_grant(grant: Table) -> list[str]:
    if "command" in grant:
        lines = [f"command: {shlex.join([grant['command'], *grant.get('args', ())])}", f"folder:  {grant['cwd']}"]
        return lines + [f"env:     {name}={value}" for name, value in grant.get("env", {}).items()]
    return [f"url:     {grant['url']}", *(f"header:  {k}: {v}" for k, v in grant.get("headers", {}).items())]
