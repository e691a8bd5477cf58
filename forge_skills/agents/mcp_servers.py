"""Which MCP servers are configured, for forge or for any agent. Only their names are read."""

import os

from .. import places
from ..settings import Workspace
from .settings import load, table
from .table import PROFILES

_IN_PROJECT = (".mcp.json", "opencode.json", ".vscode/mcp.json")
_IN_AGENT_FOLDERS = (".claude.json", "settings.json", "config.toml", "mcp.json", "mcp-config.json", "opencode.json")
_TABLES = ("mcpServers", "mcp_servers", "servers", "mcp")
_MAX_BYTES = 2**26  # .claude.json also holds history


def configured_servers(workspace: Workspace) -> set[str]:
    agents = [agent for agent in PROFILES.values() if agent.key != "forge"]  # a project's own [mcp] grants nothing
    folders = [agent.user_folder.path() for agent in agents]
    files = [os.path.join(places.home(), ".claude.json")]
    if project := workspace.project:
        folders += [os.path.join(project, agent.project_folder) for agent in agents if agent.project_folder]
        files += [os.path.join(project, file) for file in _IN_PROJECT]
    files += [os.path.join(folder, file) for folder in folders if os.path.isdir(folder) for file in _IN_AGENT_FOLDERS]
    names = set(workspace.settings.mcp)
    for settings in (load(file, _MAX_BYTES) for file in files):
        for scope in settings, table(settings, "projects", workspace.project or ""):
            for key in _TABLES:
                names.update(name for name, server in table(scope, key).items() if _is_on(server))
    return {name.lower() for name in names}


def _is_on(server: object) -> bool:
    return isinstance(server, dict) and server.get("enabled", True) is not False and not server.get("disabled")
