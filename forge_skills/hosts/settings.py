"""Reading agents' own settings. They are not forge's to judge, so a damaged file or value just counts as absent."""

import json
import os
from typing import Any, Literal, NamedTuple

from forge_skills.core import settings
from forge_skills.core.files import MAX_FILE_BYTES, list_names, read_bytes
from forge_skills.core.memo import Memo
from forge_skills.core.model import Scope
from forge_skills.core.settings import Workspace
from forge_skills.core.text import decode
from forge_skills.hosts.table import HOST_BY_KEY, MANAGED_FOLDERS, absolute_path
from forge_skills.hosts.values import table as table
from forge_skills.hosts.values import tables as tables
from forge_skills.hosts.values import text as text
from forge_skills.hosts.values import texts as texts

# A clone chooses these sizes. Each is for all of one agent's files in a project together.
MAX_PROJECT_JSON_BYTES = 2**20
MAX_PROJECT_TOML_BYTES = 2**17  # TOML is ten times slower to read

# "shared" is a project's file that is meant to be committed, and "local" one that is not.
Owner = Literal["user", "shared", "local", "administrator"]


class SettingsFile(NamedTuple):
    path: str
    owner: Owner

    @property
    def scope(self) -> Scope:
        return "project" if self.owner in ("shared", "local") else "global"


def settings_files(
    host: str, workspace: Workspace, memo: Memo, folders: list[str], main_checkout: str | None = None
) -> list[SettingsFile]:
    """The settings files that a host has, each overriding those before it.

    `folders` are the project's folders whose settings count, from its top down. Of a worktree's `main_checkout`,
    only the local settings count, since the worktree has its own copy of the others.
    """
    files = _opencode_files(folders) if host == "opencode" else _layered_files(host, folders, main_checkout, memo)
    if not workspace.personal:
        files = [file for file in files if file.owner == "shared"]
    return _within_limits(files, memo)


def top_folder(workspace: Workspace) -> list[str]:
    return [workspace.project] if workspace.project else []


def folders_to_start(workspace: Workspace) -> list[str]:
    """The project's folders from its top down to the one that the agent started in."""
    if workspace.project is None:
        return []
    folders = [workspace.start]
    while len(folders[-1]) > len(workspace.project):
        folders.append(os.path.dirname(folders[-1]))
    return folders[::-1]


def _layered_files(key: str, folders: list[str], main_checkout: str | None, memo: Memo) -> list[SettingsFile]:
    host = HOST_BY_KEY[key]
    name = "config.toml" if key == "codex" else "settings.json"
    files = [SettingsFile(os.path.join(host.user_folder.path(), name), "user")]
    if key == "copilot":  # older clients keep their settings here
        files.insert(0, SettingsFile(os.path.join(host.user_folder.path(), "config.json"), "user"))
    below = (".github", "copilot") if key == "copilot" else (host.project_folder or "",)
    for folder in folders:
        files.append(SettingsFile(os.path.join(folder, *below, name), "shared"))
        if key in ("claude", "copilot"):
            places = [main_checkout, folder] if main_checkout and folder == folders[0] else [folder]
            files += [SettingsFile(os.path.join(place, *below, "settings.local.json"), "local") for place in places]
    return files + [SettingsFile(path, "administrator") for path in _managed_paths(key, memo)]


def _managed_paths(key: str, memo: Memo) -> list[str]:
    folder = MANAGED_FOLDERS.get(key, "")
    if key == "claude":
        drop_ins = os.path.join(folder, "managed-settings.d")
        names = [name for name in memo.read(drop_ins, names_in) if name.endswith(".json")]
        return [os.path.join(folder, "managed-settings.json"), *(os.path.join(drop_ins, name) for name in names)]
    if key == "codex":
        return [os.path.join(folder, "config.toml"), os.path.join(folder, "managed_config.toml")]
    if key == "gemini":
        return [
            os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or os.path.join(folder, "system-defaults.json"),
            os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or os.path.join(folder, "settings.json"),
        ]
    return []


def _opencode_files(folders: list[str]) -> list[SettingsFile]:
    def pair(folder: str, owner: Owner) -> list[SettingsFile]:
        return [SettingsFile(os.path.join(folder, name), owner) for name in ("opencode.json", "opencode.jsonc")]

    if os.environ.get("OPENCODE_DISABLE_PROJECT_CONFIG", "").lower() in ("1", "true"):
        folders = []
    user_folder = HOST_BY_KEY["opencode"].user_folder.path()
    files = [SettingsFile(os.path.join(user_folder, "config.json"), "user"), *pair(user_folder, "user")]
    if custom_file := os.environ.get("OPENCODE_CONFIG"):
        files.append(SettingsFile(os.path.abspath(os.path.expanduser(custom_file)), "user"))
    for folder in folders:
        files += pair(folder, "shared")
    for folder in reversed(folders):  # unlike the files beside them, the outermost of these folders wins
        files += pair(os.path.join(folder, ".opencode"), "shared")
    files += pair(absolute_path("~/.opencode"), "user")
    if custom_folder := absolute_path(os.environ.get("OPENCODE_CONFIG_DIR", "")):
        files += pair(custom_folder, "user")
    return files + pair(MANAGED_FOLDERS["opencode"], "administrator")


def _within_limits(files: list[SettingsFile], memo: Memo) -> list[SettingsFile]:
    """The files that exist. The project's are admitted smallest first, so that a huge one crowds out no other."""
    sizes = {file: stamp.size for file in files if (stamp := memo.stamp(file.path))}
    total = 0
    for file in sorted(sizes, key=sizes.__getitem__):
        if file.scope == "project":
            total += sizes[file]
            if total > project_limit(file.path):
                del sizes[file]
    return list(sizes)


def project_limit(path: str) -> int:
    return MAX_PROJECT_TOML_BYTES if path.endswith(".toml") else MAX_PROJECT_JSON_BYTES


def names_in(folder: str) -> list[str]:
    """The names in a folder that are not hidden, sorted."""
    return [name for name in list_names(folder) if not name.startswith(".")]


def load(path: str, limit: int = MAX_FILE_BYTES) -> dict[str, Any]:
    """A TOML file, or a JSON file that may have comments and trailing commas."""
    try:
        source = decode(read_bytes(path, limit))
        return settings.loads(source) if path.endswith(".toml") else parse_json(source)
    except (OSError, ValueError):
        return {}


def parse_json(source: str) -> dict[str, Any]:
    try:
        return table(loads_with_comments(source))
    except (ValueError, RecursionError):
        return {}


def loads_with_comments(source: str) -> Any:
    """Read JSON that may have comments and trailing commas. The error is json's, which gives the line."""
    try:
        return json.loads(source)
    except json.JSONDecodeError as error:
        import pyjson5

        try:
            return pyjson5.decode(source)
        except pyjson5.Json5Exception:
            raise error from None


def plugin_switches(settings: dict[str, Any]) -> dict[str, bool]:
    """Whether each plugin is on, by `name@marketplace`. Codex has tables where the others have `enabledPlugins`."""
    codex = {key: table(entry).get("enabled", True) is True for key, entry in table(settings, "plugins").items()}
    return codex | {key: is_on is True for key, is_on in table(settings, "enabledPlugins").items()}
