"""Claude Code."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from forge_skills import places
from forge_skills.agents.base import Agent, Blockers, Exchange, Hook, Json, Wiring, agent_for, covers_tool
from forge_skills.agents.settings import Layers, SettingsFile, load, owned_by, plugin_switches, table, text, texts
from forge_skills.agents.table import CLAUDE, MANAGED_FOLDERS, folder_in_root, is_claudes_root
from forge_skills.agents.tools import Tool
from forge_skills.files import is_below, is_inside, list_names

if TYPE_CHECKING:
    from forge_skills.settings import Workspace
    from forge_skills.skills.model import Catalog, Skill

_TOOLS = {
    "Read": Tool("read", "file_path"),
    "Edit": Tool("change", "file_path"),
    "MultiEdit": Tool("change", "file_path"),
    "Write": Tool("change", "file_path"),
    "NotebookEdit": Tool("change", "notebook_path"),
    "Bash": Tool("shell", "command", keeps_folder=True),
    "PowerShell": Tool("shell", "command", keeps_folder=True),
    "Skill": Tool("skill", "skill"),
}
SKILL_OPENING = "Base directory for this skill:"  # how it gives a skill's text to a model, preloaded or asked for
_OWN_MESSAGES = (
    "<task-notification",
    "<teammate-message",
    "<cross-session-message",
    "<agent-message",
    "<channel source=",
    "<local-command-",
    "<command-name>",
    "<command-message>",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<tick>",
    "<user-prompt-submit-hook>",
    "[SYSTEM NOTIFICATION",
    "[Request interrupted",
    "[Cross-session",
    "Another Claude session sent a message",
    "Caveat: The messages below were generated",
    "Stop hook feedback:",
    SKILL_OPENING,
    "This session is being continued from a previous conversation",
)
_PLUGINS_ONLY = "strictPluginOnlyCustomization"


class ClaudeCode(Agent):
    profile = CLAUDE
    tools = _TOOLS
    wiring = Wiring(
        signs=(".claude", "CLAUDE.md"),
        hook_file="settings.json",
        hook_form="grouped",
        hooks={
            "start": Hook("SessionStart"),
            "delegate": Hook("PreToolUse", matcher="Agent|Task", borrowed=True),
            "subagent": Hook("SubagentStart", is_quiet=True),  # a workflow or a forked skill starts one with no call
            "prompt": Hook("UserPromptSubmit"),
            "tool": Hook("PostToolUse", matcher="|".join(_TOOLS), borrowed=True, is_quiet=True),
        },
        protocol=Exchange(rewrite="updatedInput", tools=("agent", "task"), default_subagent="general-purpose"),
        command_form="md",
        command_spelling="/forge.{}",
        read_rules=("permissions", "allow"),
        project_step="start it in the project's top folder. In a subfolder it runs only hooks installed with --user.",
        local_file="settings.local.json",
        notice_key="systemMessage",
        hook_seconds=600,
    )
    listing_characters = 8000  # a hundredth of the usual context window
    own_messages = _OWN_MESSAGES
    preambles = ("system-reminder", "ide_opened_file", "ide_selection")
    project_variable = "CLAUDE_PROJECT_DIR"
    preloads = True
    settings_file = "settings.json"
    has_local_settings = True
    reads_comments = False
    hook_switches = (("disableAllHooks", True),)
    managed_hooks_only = "allowManagedHooksOnly"
    prefers_personal_skills = True
    lists_scoped_skills = False

    def caller(self, payload: Json) -> Agent:
        """Cursor runs these hooks too, and takes only its own form of reply."""
        cursor = agent_for("cursor")
        return cursor if cursor.is_calling(payload) else self

    def runner(self) -> Agent:
        copilot = agent_for("copilot")
        return copilot if copilot.is_calling({}) else self

    def delegation_id(self, payload: Json) -> str:
        return text(payload.get("tool_use_id"))

    def delegated_by(self, payload: Json) -> str:
        """A record beside the subagent's transcript has it. A session that is not saved has none."""
        session = text(payload.get("transcript_path")).removesuffix(".jsonl")
        subagent = self.actor(payload).subagent
        if not session or not subagent:
            return ""
        record = load(os.path.join(session, "subagents", f"agent-{subagent}.meta.json"), comments=False)
        return text(record.get("toolUseId"))

    def managed_settings(self) -> list[str]:
        drop_ins = os.path.join(MANAGED_FOLDERS["claude"], "managed-settings.d")
        names = [name for name in list_names(drop_ins) if name.endswith(".json") and not name.startswith(".")]
        return [drop_ins.removesuffix(".d") + ".json", *(os.path.join(drop_ins, name) for name in names)]

    def denied(self, layers: Layers, catalog: "Catalog") -> "Iterator[Skill]":
        import fnmatch

        states: dict[str, object] = {}
        rules: list[str] = []
        for settings in layers.values():
            states |= table(settings, "skillOverrides")
            rules += texts(table(settings, "permissions").get("deny"))
        hidden = {name for name, state in states.items() if state in ("off", "user-invocable-only")}
        patterns = list(filter(None, map(_denied_by, rules)))
        if not hidden and not patterns:
            return
        for skill in catalog.skills:
            names = _names_of(skill)
            is_hidden = skill.plugin is None and names & hidden  # skillOverrides does not reach a plugin's skill
            if is_hidden or any(fnmatch.filter(names, pattern.replace("[", "[[]")) for pattern in patterns):
                yield skill

    def disabled(self, layers: Layers, catalog: "Catalog") -> "Iterator[Skill]":
        yield from _in_disabled_skills_folders(layers, catalog)
        if _locking_file(layers, "skills"):
            for skill in catalog.skills:
                is_installed = skill.plugin and not skill.is_in_root
                if skill.path and not is_installed and not is_below(skill.path, MANAGED_FOLDERS["claude"]):
                    yield skill

    def hook_blockers(self, workspace: "Workspace") -> Blockers:
        blockers = super().hook_blockers(workspace)
        if file := _locking_file(self.layers(workspace), "hooks"):
            blockers[file.path] = f"{_PLUGINS_ONLY} covers hooks"
        return blockers


def _locking_file(layers: Layers, kind: str) -> SettingsFile | None:
    """The administrator's file by which "skills" or "hooks" may come from plugins alone."""
    for file, settings in owned_by(layers, "administrator").items():
        if settings.get(_PLUGINS_ONLY) is True or kind in texts(settings.get(_PLUGINS_ONLY)):
            return file
    return None


def _denied_by(rule: str) -> str | None:
    """The pattern for the names that a deny rule covers, if it is about skills."""
    if rule == "Skill(*)" or covers_tool(rule, "Skill"):
        return "*"
    if not (rule.startswith("Skill(") and rule.endswith(")")):
        return None
    name = rule[len("Skill(") : -1].removeprefix("/")
    if name.startswith("skill:"):  # a rule on the tool's parameter, where * may stand anywhere
        return name.removeprefix("skill:").strip()
    if name.endswith((" *", ":*")):  # these stand for any name that starts so
        return name[:-2] + "*"
    return None if "*" in name or "?" in name else name


def _names_of(skill: "Skill") -> set[str]:
    """Claude Code names a skill by its folder, whatever the header says."""
    plugin, colon, bare = skill.name.rpartition(":")
    folder = os.path.basename(os.path.dirname(skill.file)) if skill.is_skill_md else bare
    return {skill.name, bare, folder, plugin + colon + folder}


def _in_disabled_skills_folders(layers: Layers, catalog: "Catalog") -> "Iterator[Skill]":
    """A plugin that lies in a skills folder is on, unless its manifest or a setting for NAME@skills-dir says not."""
    states = plugin_switches(*layers.values())
    any_is_off = any(key.endswith("@skills-dir") and not is_on for key, is_on in states.items())
    folders: dict[str, list[Skill]] = {}
    for skill in catalog.skills:
        # Without such a setting, a look at every skill's folder would cost each hook too much.
        if (any_is_off or skill.is_in_root) and skill.path and skill.root and is_claudes_root(skill.root):
            folders.setdefault(folder_in_root(skill.path, skill.root), []).append(skill)
    if not folders:
        return
    from forge_skills.agents.plugins import skills_folder_manifest

    for folder, skills in folders.items():
        manifest = skills_folder_manifest(folder)
        is_on = states.get(f"{manifest.name}@skills-dir", manifest.is_on_by_default)
        if manifest.name and (not is_on or (skills[0].scope == "project" and _awaits_trust(folder))):
            yield from skills


def _awaits_trust(folder: str) -> bool:
    """Whether its own record shows that the user has not trusted the project that holds a folder.

    It loads a plugin from a project's skills folder only after that. A linked worktree has no record of its own.
    """
    project = places.repository_top(folder) or places.find_project(folder) or folder
    record = load(os.path.join(places.from_variable(CLAUDE.user_folder.variable), ".claude.json"))
    if not record or os.path.isfile(os.path.join(project, ".git")):
        return False
    for path, facts in table(record, "projects").items():
        if table(facts).get("hasTrustDialogAccepted") is True and is_inside(path, project):
            return False
    return True


AGENT = ClaudeCode()
