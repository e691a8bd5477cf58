"""Claude Code."""

import json
import os
from typing import TYPE_CHECKING

from forge_skills.core.files import read_bytes
from forge_skills.hosts.base import Agent, Exchange, Hook, Json, ReadRules, Wiring, agent_for
from forge_skills.hosts.table import HOST_BY_KEY
from forge_skills.hosts.tools import Tool
from forge_skills.hosts.values import table, text

if TYPE_CHECKING:
    from forge_skills.core.model import Skill

_TOOLS = {
    "Read": Tool("read", "file_path"),
    "Edit": Tool("change", "file_path"),
    "MultiEdit": Tool("change", "file_path"),
    "Write": Tool("change", "file_path"),
    "NotebookEdit": Tool("change", "notebook_path"),
    "Bash": Tool("shell", "command"),
    "PowerShell": Tool("shell", "command"),
    "Skill": Tool("skill", "skill"),
}


class ClaudeCode(Agent):
    host = HOST_BY_KEY["claude"]
    tools = _TOOLS
    wiring = Wiring(
        signs=(".claude", "CLAUDE.md"),
        hook_file="settings.json",
        hook_form="grouped",
        hooks={
            "start": Hook("SessionStart"),
            "delegate": Hook("PreToolUse", matcher="Agent|Task", borrowed=True),
            "prompt": Hook("UserPromptSubmit", on_request=True),
            "tool": Hook("PostToolUse", matcher="|".join(_TOOLS), borrowed=True, optional=True),
        },
        protocol=Exchange(rewrite="updatedInput", tools=("agent", "task"), default_subagent="general-purpose"),
        command_form="md",
        command_spelling="/forge.{}",
        arguments="$ARGUMENTS",
        read_rules=ReadRules(keys=("permissions", "allow"), form="permission", local_file="settings.local.json"),
        project_step="start it in the project's top folder. In a subfolder it runs only hooks installed with --user.",
        local_hook_file="settings.local.json",
    )
    listing_characters = 8000  # a hundredth of the usual context window

    def caller(self, payload: Json) -> Agent:
        """Cursor runs these hooks too, and takes only its own form of reply."""
        cursor = agent_for("cursor")
        return cursor if cursor.is_calling(payload) else self

    def session_folder(self, payload: Json) -> str:
        return os.environ.get("CLAUDE_PROJECT_DIR", "")

    def delegation_id(self, payload: Json) -> str:
        return text(payload.get("tool_use_id"))

    def delegated_by(self, payload: Json) -> str:
        """A record beside the subagent's transcript has it. A session that is not saved has none."""
        session = text(payload.get("transcript_path")).removesuffix(".jsonl")
        subagent = self.actor(payload).subagent
        if not session or not subagent:
            return ""
        try:
            record = json.loads(read_bytes(os.path.join(session, "subagents", f"agent-{subagent}.meta.json")))
        except (OSError, ValueError):
            return ""
        return text(table(record).get("toolUseId"))

    def judge_arguments(self, instructions_file: str) -> list[str]:
        # --bare would lose the login, and --safe-mode alone still applies a project's `env`.
        isolated = ["--safe-mode", "--setting-sources", "user", "--strict-mcp-config", "--no-session-persistence"]
        return ["-p", *isolated, "--tools", "", "--model", "haiku", "--system-prompt-file", instructions_file]

    def lists(self, skill: "Skill") -> bool:
        """A skill with `paths` is listed only once a file that they cover has been opened."""
        is_own_plugin = skill.is_in_root
        return not skill.paths and (is_own_plugin or super().lists(skill))


AGENT = ClaudeCode()
