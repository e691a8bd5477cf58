"""Copilot CLI."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from forge_skills.core.files import is_inside
from forge_skills.hosts.base import Actor, Agent, Blockers, Exchange, Hook, Json, Wiring, spellings
from forge_skills.hosts.settings import Layers, SettingsFile, deciding_file, load, shared_and_local, table, text, texts
from forge_skills.hosts.table import HOST_BY_KEY
from forge_skills.hosts.tools import Tool

if TYPE_CHECKING:
    from forge_skills.core.memo import Memo
    from forge_skills.core.model import Catalog, Skill
    from forge_skills.core.settings import Workspace

_TOOLS = {
    "view": Tool("read", "path"),
    "edit": Tool("change", "path"),
    "create": Tool("change", "path"),
    "apply_patch": Tool("patch", "input", "patch"),
    "bash": Tool("shell", "command"),
    "powershell": Tool("shell", "command"),
    "skill": Tool("skill", "skill"),
}


class Copilot(Agent):
    host = HOST_BY_KEY["copilot"]
    tools = _TOOLS
    wiring = Wiring(
        signs=(
            ".github/copilot-instructions.md",
            ".github/instructions",
            ".github/agents",
            ".github/hooks",
            ".github/skills",
        ),
        hook_file="hooks/forge.json",
        hook_form="typed",
        hooks={
            "start": Hook("sessionStart"),
            "delegate": Hook(
                "preToolUse",
                matcher="task",
                user_only=True,
                committed_event="userPromptSubmitted",
                earlier_event="subagentStart",
            ),
            "prompt": Hook("userPromptSubmitted", on_request=True),
            "tool": Hook("postToolUse", matcher="|".join(_TOOLS), optional=True),
        },
        protocol=Exchange(
            envelope="",
            tool_name="toolName",
            tool_input="toolArgs",
            rewrite="modifiedArgs",
            tools=("task",),
            tells_subagents=True,
            subagent_type="agent_type",
        ),
        read_advice="allow those folders when it asks, or start it with --add-dir",
        shared_roots=(".agents/skills",),
        project_step="trust the project's folder when it asks, or the project's hooks do not run.",
        posix_key="bash",
        notice_key="additionalContext",
    )
    lists_folders_of = ("claude", "agents")
    listing_characters = 12000
    names_roots = True
    own_messages = ("<system_notification>",)

    def is_calling(self, payload: Json) -> bool:
        """It sets a variable for hooks alone.

        A project's settings could have Claude Code set it too, so Claude Code's own mark counts for more.
        """
        return bool(os.environ.get("COPILOT_PROJECT_DIR")) and "CLAUDECODE" not in os.environ

    def session_folder(self, payload: Json) -> str:
        return os.environ.get("COPILOT_PROJECT_DIR", "")

    def actor(self, payload: Json) -> Actor:
        subagent_type = text(payload.get("agentType")) or text(payload.get("agentName"))
        return Actor(text(payload.get("sessionId")), text(payload.get("agentId")), subagent_type)

    def delegation_id(self, payload: Json) -> str:
        """Only the event that fires in the subagent has one. In a call of the task tool, the id is the caller's."""
        return "" if "toolName" in payload else self.actor(payload).subagent

    def delegated_by(self, payload: Json) -> str:
        return self.actor(payload).subagent

    def tool_failed(self, payload: Json) -> bool:
        return text(table(payload, "toolResult").get("resultType")) not in ("", "success")

    def settings_paths(self, folders: Sequence[str], main_checkout: str | None, memo: "Memo") -> list[SettingsFile]:
        names = "config.json", "settings.json"  # older clients keep their settings in the first
        files = [SettingsFile(os.path.join(self.host.user_folder.path(), name), "user") for name in names]
        return files + shared_and_local(folders, os.path.join(".github", "copilot"), main_checkout)

    def denied(self, layers: Layers, catalog: "Catalog") -> "list[Skill]":
        off = {name for settings in layers.values() for name in texts(settings.get("disabledSkills"))}
        return [skill for skill in catalog.skills if off and spellings(skill) & off]

    def named_roots(self, settings: Json) -> list[str]:
        return texts(settings.get("skillDirectories"))

    def hook_blockers(self, workspace: "Workspace") -> Blockers:
        file = deciding_file(self.layers(workspace), "disableAllHooks", value=True)
        return {file.path: "disableAllHooks is true"} if file else {}

    def lacks_trust(self, hook_file: str, project: str | None) -> bool:
        settings = load(os.path.join(self.host.user_folder.path(), "config.json"))
        folders = texts(settings.get("trustedFolders") or settings.get("trusted_folders"))
        return bool(project and settings and not any(is_inside(project, folder) for folder in folders))


AGENT = Copilot()
