"""Codex."""

import json

from forge_skills.hosts.base import Agent, Exchange, Hook, Wiring
from forge_skills.hosts.table import HOST_BY_KEY
from forge_skills.hosts.tools import Tool

_TOOLS = {"Bash": Tool("shell", "command"), "apply_patch": Tool("patch", "command")}
_OFF_FOR_A_JUDGE = ("hooks", "plugins", "apps", "shell_tool", "view_image", "goals", "sleep_tool", "image_generation")
_JUDGE_SETTINGS = (
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    'web_search="disabled"',
    "agents.enabled=false",
    "analytics.enabled=false",  # offline, it would linger for five seconds
)


class Codex(Agent):
    host = HOST_BY_KEY["codex"]
    tools = _TOOLS
    wiring = Wiring(
        signs=(".codex",),
        hook_file="hooks.json",
        hook_form="grouped",
        hooks={
            "start": Hook("SessionStart"),
            "delegate": Hook("SubagentStart"),
            "prompt": Hook("UserPromptSubmit", on_request=True),
            "tool": Hook("PostToolUse", matcher="|".join(_TOOLS), optional=True),
        },
        protocol=Exchange(),  # the task travels encrypted, and the older tool takes a rewrite only with an approval
        command_spelling="$forge-{}",
        next_step="trust the new hooks with /hooks. Until you do, it skips them without a word.",
    )
    lists_folders_of = ("agents",)
    listing_characters = 0  # it lists names and paths alone

    def judge_arguments(self, instructions_file: str) -> list[str]:
        arguments = ["exec", "--ephemeral", "--ignore-user-config", "--skip-git-repo-check"]
        arguments += ["-s", "read-only", "-m", "gpt-6-luna"]
        for feature in _OFF_FOR_A_JUDGE:
            arguments += ["--disable", feature]
        instructions = f"model_instructions_file={json.dumps(instructions_file, ensure_ascii=False)}"
        for setting in *_JUDGE_SETTINGS, instructions:
            arguments += ["-c", setting]
        return arguments


AGENT = Codex()
