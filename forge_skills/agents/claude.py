import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..files import is_below, list_names
from .base import Agent, Exchange, Hook, Json, Wiring, agent_for, covers_tool
from .settings import Layers, SettingsFile, load, owned_by, table, text, texts
from .table import MANAGED_FOLDERS
from .tools import Tool

if TYPE_CHECKING:
    from ..skills.model import Catalog, Skill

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
    key = "claude"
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
        read_rules="permissions.allow",
        read_advice="run `forge init --agent claude --allow-reads`",
        project_step="start it in the project's top folder. In a subfolder it runs only hooks installed with --user.",
        local_file="settings.local.json",
        notice_key="systemMessage",
        hook_seconds=600,
    )
    listing_characters = 8000  # a hundredth of the usual context window
    own_messages = _OWN_MESSAGES
    preambles = ("system-reminder", "ide_opened_file", "ide_selection")
    project_variable = "CLAUDE_PROJECT_DIR"
    settings_file = "settings.json"
    has_local_settings = True
    reads_comments = False
    hook_switches = (("disableAllHooks", True),)
    managed_hooks_only = "allowManagedHooksOnly"
    prefers_personal_skills = True
    lists_scoped_skills = False
    lists_nested_skills = False

    def caller(self, payload: Json) -> Agent:
        """Cursor runs these hooks too, and takes only its own form of reply."""
        # A variable passes to all that an agent starts, so it counts only when there is no input to go by.
        has_variable = not payload and "CURSOR_VERSION" in os.environ
        if has_variable or "cursor_version" in payload or "workspace_roots" in payload:
            return agent_for("cursor")
        return self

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

        states: Json = {}
        patterns: list[str] = []
        for settings in layers.values():
            states |= table(settings, "skillOverrides")
            patterns += filter(None, map(_denied_by, texts(table(settings, "permissions").get("deny"))))
        hidden = {name for name, state in states.items() if state in ("off", "user-invocable-only")}
        is_locked = _locking_file(layers, "skills")
        managed = MANAGED_FOLDERS["claude"]
        for skill in catalog.skills if hidden or patterns or is_locked else ():
            names = _names_of(skill)
            is_installed = skill.plugin and not skill.is_in_root
            is_barred = is_locked and skill.path and not is_installed and not is_below(skill.path, managed)
            is_hidden = skill.plugin is None and names & hidden  # skillOverrides does not reach a plugin's skill
            is_denied = any(fnmatch.filter(names, pattern.replace("[", "[[]")) for pattern in patterns)
            if is_barred or is_hidden or is_denied:
                yield skill

    def hook_blockers(self, layers: Layers) -> dict[str, str]:
        blockers = super().hook_blockers(layers)
        if file := _locking_file(layers, "hooks"):
            blockers[file.path] = f"{_PLUGINS_ONLY} covers hooks"
        return blockers


def _locking_file(layers: Layers, kind: str) -> SettingsFile | None:
    for file, settings in owned_by(layers, "administrator").items():
        if settings.get(_PLUGINS_ONLY) is True or kind in texts(settings.get(_PLUGINS_ONLY)):
            return file
    return None


def _denied_by(rule: str) -> str | None:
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


AGENT = ClaudeCode()
