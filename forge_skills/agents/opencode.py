"""OpenCode. It has no hooks of its own: forge's plugin sends its events in the form of Claude Code's."""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from forge_skills.agents.base import Agent, Blockers, Exchange, Hook, Json, Wiring, covers_tool, spellings
from forge_skills.agents.settings import Layers, Owner, SettingsFile, json_table, table, text, texts
from forge_skills.agents.table import MANAGED_FOLDERS, PROFILES, absolute_path
from forge_skills.agents.tools import Tool

if TYPE_CHECKING:
    from forge_skills.settings import Workspace
    from forge_skills.skills.model import Catalog, Skill

# Where two names stand side by side, the second is OpenCode 2's.
_TOOLS = {
    "read": Tool("read", "filePath", "path"),
    "edit": Tool("change", "filePath", "path"),
    "write": Tool("change", "filePath", "path"),
    "apply_patch": Tool("patch", "patchText"),
    "patch": Tool("patch", "patchText"),
    "bash": Tool("shell", "command", folder_key="workdir"),
    "shell": Tool("shell", "command", folder_key="workdir"),
    "skill": Tool("skill", "name", "id"),
}


class OpenCode(Agent):
    profile = PROFILES["opencode"]
    tools = _TOOLS
    wiring = Wiring(
        signs=(".opencode", "opencode.json", "opencode.jsonc"),
        hook_file="plugins/forge.js",
        hook_form="script",
        hooks={
            "start": Hook("session.created"),
            "delegate": Hook("tool.execute.before"),
            "prompt": Hook("chat.message"),
            "tool": Hook("tool.execute.after", matcher="|".join(_TOOLS)),
        },
        protocol=Exchange(rewrite="updatedInput", tools=("task", "subagent")),
        command_form="md",
        command_spelling="/forge.{}",
        read_advice="allow those folders when it asks, or under permission.external_directory in your opencode.json",
        shared_roots=(".agents/skills", ".claude/skills"),
    )
    lists_folders_of = ("claude", "agents")
    names_roots = True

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

    def inline_settings(self) -> Json:
        return json_table(os.environ.get("OPENCODE_CONFIG_CONTENT", "{}"))

    def layers(self, workspace: "Workspace", main_checkout: str | None = None) -> Layers:
        layers = super().layers(workspace, main_checkout)
        if workspace.personal:
            permission = json_table(os.environ.get("OPENCODE_PERMISSION", "{}"))
            layers[SettingsFile("OPENCODE_CONFIG_CONTENT", "user")] = self.inline_settings()
            layers[SettingsFile("OPENCODE_PERMISSION", "user")] = {"permission": permission}
        return layers

    def for_subagent(self, layers: Layers, subagent: str, header: Json) -> Layers:
        """Each layer's rules for this type of subagent are set under one key."""
        narrowed = {}
        for file, settings in layers.items():
            its_own = table(settings, "agent", subagent) | table(settings, "agents", subagent)
            narrowed[file] = {"all": settings, "subagent": its_own}
        narrowed[SettingsFile(subagent, "shared")] = {"all": {}, "subagent": header}
        return narrowed

    def denied(self, layers: Layers, catalog: "Catalog") -> "Iterator[Skill]":
        """The last rule that matches decides."""
        from fnmatch import fnmatchcase

        rules: list[tuple[str, object]] = []
        for part in "all", "subagent":
            sections = [settings[part] for settings in layers.values()]
            for value in _permissions(sections).values():
                rules += value.items() if isinstance(value, dict) else [("*", value)]
            for section in sections:
                rules += _listed_rules(section)
        if all(action != "deny" for _, action in rules):
            return
        for skill in catalog.skills:
            for pattern, action in reversed(rules):
                glob = str(pattern).removesuffix(" *").replace("[", "[[]")
                if any(fnmatchcase(name, glob) for name in spellings(skill)):
                    if action == "deny":
                        yield skill
                    break

    def named_roots(self, settings: Json) -> list[str]:
        skills = settings.get("skills")
        if isinstance(skills, list):  # the newer form, which mixes folders and addresses
            return [entry for entry in texts(skills) if "://" not in entry]
        return texts(table(skills).get("paths"))

    def hook_blockers(self, workspace: "Workspace") -> Blockers:
        if workspace.personal and _is_set("OPENCODE_PURE"):
            return {"the environment": "OPENCODE_PURE is set"}
        return {}


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "true")


def _pair(folder: str, owner: Owner) -> list[SettingsFile]:
    return [SettingsFile(os.path.join(folder, name), owner) for name in ("opencode.json", "opencode.jsonc")]


def _permissions(sections: list[Json]) -> dict[str, Any]:
    """Those that bear on skills. As in OpenCode, a later value replaces an earlier one and keeps its place."""
    permissions: dict[str, Any] = {}
    for section in sections:  # the older form, which `permission` overrides
        if "skill" in (tools := table(section, "tools")):
            permissions["skill"] = "deny" if tools["skill"] in (False, "false") else "allow"
    for section in sections:
        given = section.get("permission")
        for tool, value in ({"*": given} if isinstance(given, str) else table(given)).items():
            if covers_tool(str(tool), "skill"):
                earlier = permissions.get(tool)
                permissions[tool] = table(earlier) | value if isinstance(value, dict) else value
    return permissions


def _listed_rules(section: Json) -> list[tuple[str, object]]:
    """OpenCode 2's form: a list of actions, each with a resource and an effect."""
    listed = section.get("permissions")
    rules: list[tuple[str, object]] = []
    for rule in map(table, listed if isinstance(listed, list) else ()):
        if covers_tool(text(rule.get("action")), "skill"):
            rules.append((text(rule.get("resource")) or "*", text(rule.get("effect"))))
    return rules


AGENT = OpenCode()
