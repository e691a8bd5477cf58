"""Grants: the user's own record of the servers that forge may start or call, and what each may cost."""

import json
import os
import shlex
from collections.abc import Collection, Sequence
from importlib.util import find_spec
from typing import Any

from forge_skills.errors import ForgeError, WriteRefused
from forge_skills.files import list_names, read_json, reason, remove_quietly
from forge_skills.mcp_client.prompts import FORMAT, Snapshot, read_snapshot, snapshot_folder, snapshot_path
from forge_skills.memo import Memo
from forge_skills.settings import Settings, Table, Workspace, user_settings_path
from forge_skills.skills.checkout import Checkout
from forge_skills.storage import write_private

# The SDK waits 10 s for the newer protocol before it tries the older one, so less would shut out silent old servers.
TIMEOUT_SECONDS = 20.0
POLL_SECONDS = 10.0

MAX_MESSAGE_BYTES = 64 * 2**20
MAX_PAGES = 2_000
MAX_PROMPTS = 5_000
MAX_DESCRIPTION = 4_096  # characters
MAX_PROMPT_BYTES = 2**20
MAX_RESOURCES = 200
MAX_RESOURCE_BYTES = 256 * 2**10
MAX_SKILL_FILE_BYTES = 2**20


# Whether the optional libraries are installed.

HOW_TO_INSTALL = (
    "Install forge again with the extra [mcp]: run `pip install '.[mcp]'` in its checkout, "
    "or `pip install 'forge-skill-registry[mcp] @ git+URL'` with the URL that you installed it from."
)


def has_extra() -> bool:
    # mcp_types came with version 2 of the SDK; version 1 has the same name and another API.
    try:
        return all(map(find_spec, ("mcp", "mcp_types", "starlette", "uvicorn")))
    except ImportError:
        return False


def require_extra() -> None:
    if not has_extra():
        raise ForgeError(f"This needs the MCP libraries, which are not installed. {HOW_TO_INSTALL}")


# Writing and removing the snapshots of servers' prompts. It works without the extra, as `mcp revoke` must.


def save_snapshot(server: str, snapshot: Snapshot) -> None:
    """Write only what differs: every write makes the next scan of every project a slow one."""
    if snapshot == read_snapshot(server):
        return
    data = json.dumps({"format": FORMAT, "server": server, **snapshot._asdict()}).encode()
    try:
        write_private(snapshot_path(server), data)
    except OSError as error:
        raise WriteRefused(
            f"Cannot keep the prompts of {server} in {snapshot_folder()}: {reason(error)}. "
            "Make it writable, or set XDG_CACHE_HOME."
        ) from error


def mark_stale(server: str, failure: str) -> Snapshot:
    snapshot = (read_snapshot(server) or Snapshot("", ()))._replace(failure=failure)
    save_snapshot(server, snapshot)
    return snapshot


def forget_all_but(servers: Collection[str]) -> None:
    kept = set(map(snapshot_path, servers))
    for name in list_names(snapshot_folder()):
        path = os.path.join(snapshot_folder(), name)
        if path.endswith(".json") and path not in kept:
            remove_quietly(path)


_SHAPE_NAMES: dict[type, str] = {str: "a string", list: "a list of strings", dict: "an object of strings"}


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
    if Checkout(folder, Memo()).is_foreign(path):  # a clone must not pass off a private file's servers as its own
        raise ForgeError(f"{path} is a link that git tracks, and it leads out of the project. {by_hand}")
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
        if not isinstance(value, shapes[key]) or not all(map(_is_text, _members(value))):
            raise ValueError(f"must have {_SHAPE_NAMES[shapes[key]]} as its {key}")
    if kind == "stdio":
        # Otherwise `node server.js` or `npx docs` would run the code of whichever repository forge is next used in.
        grant["cwd"] = os.path.normpath(os.path.join(folder, grant.get("cwd", "")))
    return grant


def _members(value: object) -> list[object]:
    if isinstance(value, dict):
        return [*value, *value.values()]
    return value if isinstance(value, list) else [value]


def _is_text(value: object) -> bool:
    return isinstance(value, str) and not any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in value)


def describe_grant(grant: Table) -> list[str]:
    """Everything that a grant would let happen, a line each."""
    if "command" in grant:
        lines = [f"command: {shlex.join([grant['command'], *grant.get('args', ())])}", f"folder:  {grant['cwd']}"]
        return lines + [f"env:     {name}={value}" for name, value in grant.get("env", {}).items()]
    return [f"url:     {grant['url']}", *(f"header:  {k}: {v}" for k, v in grant.get("headers", {}).items())]
