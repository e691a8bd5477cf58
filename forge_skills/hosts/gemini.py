"""Gemini CLI."""

import os

from forge_skills.hosts.base import Agent, Exchange, Hook, Json, ReadRules, Wiring
from forge_skills.hosts.table import HOST_BY_KEY
from forge_skills.hosts.tools import Tool
from forge_skills.hosts.values import table

_TOOLS = {
    "read_file": Tool("read", "file_path", "absolute_path"),
    "read_many_files": Tool("read", "include", "paths"),
    "write_file": Tool("change", "file_path"),
    "replace": Tool("change", "file_path"),
    "run_shell_command": Tool("shell", "command", folder_key="dir_path"),
    "activate_skill": Tool("skill", "name"),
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
            "tool": Hook("AfterTool", matcher=f"^({'|'.join(_TOOLS)})$", user_only=True, optional=True),
        },
        protocol=Exchange(rewrite="tool_input", tools=("invoke_agent",), subagent_type="agent_name"),
        command_form="toml",
        command_spelling="/forge.{}",
        arguments="{{args}}",
        read_rules=ReadRules(keys=("context", "includeDirectories"), form="folder"),
        next_step="trust the project's folder when it asks, or no hook runs there.",
    )
    marks_subagents = False
    lists_folders_of = ("agents",)

    def session_folder(self, payload: Json) -> str:
        return os.environ.get("GEMINI_PROJECT_DIR", "")

    def tool_failed(self, payload: Json) -> bool:
        return bool(table(payload, "tool_response").get("error"))


AGENT = Gemini()
