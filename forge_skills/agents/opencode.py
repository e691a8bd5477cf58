"""OpenCode. It has no hooks of its own: forge's plugin sends its events in the form of Claude Code's."""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from .base import Agent, Exchange, Hook, Json, Wiring, covers_tool, spellings
from .settings import Layers, Owner, SettingsFile, json_table, table, tables, text
from .table import MANAGED_FOLDERS, absolute_path
from .tools import Tool

if TYPE_CHECKING:
    from ..settings import Workspace
    from ..skills.model import Catalog, Skill

# Where two names stand side by side, the second is OpenCode 2's.
_TOOLS = {
    "read": Tool("read", "filePath", "path"),
    "edit": Tool("change", "filePath", "path"),
    "write": Tool("change", "filePath", "path"),
    "apply_patch": Tool("patch", "patchText"),
    "patch": Tool("patch", "patchText"),
    "bash": Tool("shell", "command"),
    "shell": Tool("shell", "command"),
    "skill": Tool("skill", "name", "id"),
}


class OpenCode(Agent):
    key = "opencode"
    tools = _TOOLS
    wiring = Wiring(
        signs=(".opencode", "opencode.json", "opencode.jsonc"),
        hook_file="plugins/forge.js",
        hook_form="script",
        hooks={
            "start": Hook("session.created"),
            "delegate": Hook("tool.execute.before"),
            "prompt": Hook("chat.message"),
            "tool": Hook("tool.execute.after"),
        },
        protocol=Exchange(rewrite="updatedInput", tools=("task", "subagent")),
        command_form="md",
        command_spelling="/forge.{}",
        read_advice="allow those folders when it asks, or under permission.external_directory in your opencode.json",
        shared_roots=(".agents/skills", ".claude/skills"),
    )
    lists_folders_of = ("claude", "agents")
    root_settings = ("skills", "skills.paths")
    hook_switches = (("OPENCODE_PURE", True),)

    def delegation_id(self, payload: Json) -> str:
        return text(payload.get("tool_use_id"))

    def delegated_by(self, payload: Json) -> str:
        return text(payload.get("parent_tool_use_id"))

    def possible_settings(self, folders: Sequence[str], main_checkout: str | None) -> list[SettingsFile]:
        if _is_set("OPENCODE_DISABLE_PROJECT_CONFIG"):
            folders = []
        user_folder = self.profile.user_folder.path()
        files = [SettingsFile(os.path.join(user_folder, "config.json"), "user"), *_pair(user_folder, "user")]
        if custom_file := os.environ.get("OPENCODE_CONFIG"):
            files.append(SettingsFile(os.path.abspath(os.path.expanduser(custom_file)), "user"))
        for folder in folders:
            files += _pair(folder, "shared")
        for folder in reversed(folders):  # unlike the files beside them, the outermost of these folders wins
            files += _pair(os.path.join(folder, ".opencode"), "shared")
        files += _pair(absolute_path("~/.opencode"), "user")
        if custom_folder := absolute_path(os.environ.get("OPENCODE_CONFIG_DIR", "")):
            files += _pair(custom_folder, "user")
        return files + _pair(MANAGED_FOLDERS["opencode"], "administrator")

    def read_settings(self, workspace: "Workspace", folders: Sequence[str], main_checkout: str | None = None) -> Layers:
        layers = super().read_settings(workspace, folders)
        if workspace.personal:
            layers[SettingsFile("CONFIG", "user")] = json_table(os.environ.get("OPENCODE_CONFIG_CONTENT", "{}"))
            layers[SettingsFile("the environment", "user")] = {
                "permission": json_table(os.environ.get("OPENCODE_PERMISSION", "{}")),
                "OPENCODE_PURE": _is_set("OPENCODE_PURE"),
            }
        return layers

    def for_subagent(self, layers: Layers, subagent: str, header: Json) -> Layers:
        """The rules for a type of subagent come after all others."""
        own = {}
        for file, settings in layers.items():
            rules = table(settings, "agent", subagent) | table(settings, "agents", subagent)
            own[file._replace(path=f"{file.path}#agent")] = rules
        return layers | own | {SettingsFile(subagent, "shared"): header}

    def denied(self, layers: Layers, catalog: "Catalog") -> "Iterator[Skill]":
        """The last rule that matches decides."""
        from fnmatch import fnmatchcase

        rules = [rule for settings in layers.values() for rule in _skill_rules(settings)]
        for skill in catalog.skills:
            for pattern, effect in reversed(rules):
                glob = str(pattern).removesuffix(" *").replace("[", "[[]")
                if any(fnmatchcase(name, glob) for name in spellings(skill)):
                    if effect == "deny":
                        yield skill
                    break


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "true")


def _pair(folder: str, owner: Owner) -> list[SettingsFile]:
    return [SettingsFile(os.path.join(folder, name), owner) for name in ("opencode.json", "opencode.jsonc")]


def _skill_rules(settings: Json) -> Iterator[tuple[str, object]]:
    """Each pattern with its effect, from `tools`, from `permission` and from OpenCode 2's `permissions`."""
    if "skill" in (tools := table(settings, "tools")):
        yield "*", "deny" if tools["skill"] in (False, "false") else "allow"
    given = settings.get("permission")
    for tool, value in ({"*": given} if isinstance(given, str) else table(given)).items():
        if covers_tool(str(tool), "skill"):
            yield from value.items() if isinstance(value, dict) else [("*", value)]
    for rule in tables(settings.get("permissions")):
        if covers_tool(text(rule.get("action")), "skill"):
            yield text(rule.get("resource")) or "*", rule.get("effect")


AGENT = OpenCode()
