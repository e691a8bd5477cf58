"""Gemini CLI."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from forge_skills import places
from forge_skills.agents.base import Agent, Blockers, Exchange, Hook, Json, ReadRules, Tool, Wiring, spellings
from forge_skills.agents.settings import Layers, SettingsFile, deciding_file, load, table, text, texts
from forge_skills.agents.table import HOST_BY_KEY, MANAGED_FOLDERS
from forge_skills.files import is_inside

if TYPE_CHECKING:
    from forge_skills.agents.plugins import PluginFinder
    from forge_skills.memo import Memo
    from forge_skills.settings import Workspace
    from forge_skills.skills.model import Catalog, Scope, Skill

_TOOLS = {
    "read_file": Tool("read", "file_path", "absolute_path"),
    "read_many_files": Tool("read", "include", "paths"),
    "write_file": Tool("change", "file_path"),
    "replace": Tool("change", "file_path"),
    "run_shell_command": Tool("shell", "command", folder_key="dir_path"),
    "activate_skill": Tool("skill", "name"),
}
_MANIFEST = "gemini-extension.json"
_MANAGED = {  # each file, by the variable that names another in its place
    "GEMINI_CLI_SYSTEM_DEFAULTS_PATH": "system-defaults.json",
    "GEMINI_CLI_SYSTEM_SETTINGS_PATH": "settings.json",
}


class Gemini(Agent):
    host = HOST_BY_KEY["gemini"]
    tools = _TOOLS
    wiring = Wiring(
        signs=(".gemini", "GEMINI.md"),
        hook_file="settings.json",
        hook_form="grouped",
        hooks={
            "start": Hook("SessionStart"),
            "delegate": Hook("BeforeTool", matcher="invoke_agent", user_only=True),
            "prompt": Hook("BeforeAgent", user_only=True, on_request=True),
            "tool": Hook("AfterTool", matcher=f"^({'|'.join(_TOOLS)}|invoke_agent)$", user_only=True, optional=True),
        },
        protocol=Exchange(rewrite="tool_input", tools=("invoke_agent",), subagent_type="agent_name"),
        command_form="toml",
        command_spelling="/forge.{}",
        arguments="{{args}}",
        read_rules=ReadRules(keys=("context", "includeDirectories"), form="folder"),
        next_step="trust the project's folder when it asks, or no hook runs there.",
        hook_seconds=60,
    )
    marks_subagents = False
    reports_returns = True
    lists_folders_of = ("agents",)
    nudges = ("Please continue.", "System: Please continue.")
    preambles = ("hook_context",)

    def session_folder(self, payload: Json) -> str:
        return os.environ.get("GEMINI_PROJECT_DIR", "")

    def tool_failed(self, payload: Json) -> bool:
        return bool(table(payload, "tool_response").get("error"))

    def settings_paths(self, folders: Sequence[str], main_checkout: str | None, memo: "Memo") -> list[SettingsFile]:
        files = [SettingsFile(os.path.join(self.host.user_folder.path(), "settings.json"), "user")]
        for folder in folders:
            files.append(SettingsFile(os.path.join(folder, ".gemini", "settings.json"), "shared"))
        for variable, name in _MANAGED.items():
            path = os.environ.get(variable) or os.path.join(MANAGED_FOLDERS["gemini"], name)
            files.append(SettingsFile(path, "administrator"))
        return files

    def denied(self, layers: Layers, catalog: "Catalog") -> "Sequence[Skill]":
        if deciding_file(layers, "skills", "enabled", value=False):
            return catalog.skills
        off: set[str] = set()
        for settings in layers.values():
            off.update(map(str.lower, texts(table(settings, "skills").get("disabled"))))
        return [skill for skill in catalog.skills if off and not off.isdisjoint(map(str.lower, spellings(skill)))]

    def hook_blockers(self, workspace: "Workspace") -> Blockers:
        layers = self.layers(workspace)
        blockers = {}
        for file, settings in layers.items():
            for name in texts(table(settings, "hooksConfig").get("disabled")):
                if " hook gemini " in name:  # a hook without a name goes by its command
                    blockers[file.path] = f"hooksConfig.disabled lists `{name}`"
        if deciding := deciding_file(layers, "hooksConfig", "enabled", value=False):
            blockers[deciding.path] = "hooksConfig.enabled is false"
        return blockers

    def lacks_trust(self, hook_file: str, names: Sequence[str], project: str | None) -> bool:
        """The rule for the nearest folder decides."""
        rules = load(os.path.join(self.host.user_folder.path(), "trustedFolders.json"))
        for path in sorted(rules, key=len, reverse=True):
            folder = os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path
            if project and is_inside(project, folder):
                return bool(rules[path] == "DO_NOT_TRUST")
        return bool(project and rules)

    def find_plugins(self, workspace: "Workspace", projects: list[str], finder: "PluginFinder") -> None:
        """It calls them extensions."""
        memo, store = finder.memo, os.path.join(self.host.user_folder.path(), "extensions")
        for entry in finder.subfolders(store):
            folder = os.path.join(store, entry)
            folder = memo.read(os.path.join(folder, ".gemini-extension-install.json"), _linked_folder) or folder
            if memo.stamp(os.path.join(folder, _MANIFEST)) or not memo.stamp(folder):
                name = finder.manifest(folder, _MANIFEST).name or entry
                rules = memo.read(os.path.join(store, "extension-enablement.json"), _overrides).get(name, [])
                if scope := _scope_by_rules(rules, workspace.project):
                    finder.add(name, scope, folder, ["skills"])


def _linked_folder(path: str) -> str:
    record = load(path)
    source = text(record.get("source"))
    return source if record.get("type") == "link" and os.path.isabs(source) else ""


def _overrides(path: str) -> dict[str, list[str]]:
    return {name: texts(table(entry).get("overrides")) for name, entry in load(path).items()}


def _scope_by_rules(rules: list[str], project: str | None) -> "Scope | None":
    """The rules are folders, with ! to disable and * for all below. The last one that matches decides."""
    here = f"/{(project or places.home()).replace(os.sep, '/').strip('/')}/"
    scope: Scope | None = "global"
    for rule in rules:
        folder = rule.removeprefix("!").removesuffix("*")
        if here == folder or (rule.endswith("*") and here.startswith(folder)):
            scope = "project" if project and here == folder else "global"
            if rule.startswith("!"):
                scope = None
    return scope


AGENT = Gemini()
