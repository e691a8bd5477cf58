"""OpenCode. It has no hooks of its own: forge's plugin sends its events in the form of Claude Code's."""

from forge_skills.hosts.base import Agent, Exchange, Hook, Json, Wiring
from forge_skills.hosts.table import HOST_BY_KEY
from forge_skills.hosts.tools import Tool
from forge_skills.hosts.values import text

_TOOLS = {
    "read": Tool("read", "filePath"),
    "edit": Tool("change", "filePath"),
    "write": Tool("change", "filePath"),
    "apply_patch": Tool("patch", "patchText"),
    "bash": Tool("shell", "command", folder_key="workdir"),
    "skill": Tool("skill", "name"),
}


class OpenCode(Agent):
    host = HOST_BY_KEY["opencode"]
    tools = _TOOLS
    wiring = Wiring(
        signs=(".opencode", "opencode.json", "opencode.jsonc"),
        hook_file="plugins/forge.js",
        hook_form="script",
        hooks={
            "start": Hook("session.created"),
            "delegate": Hook("tool.execute.before"),
            "prompt": Hook("chat.message", on_request=True),
            "tool": Hook("tool.execute.after", matcher="|".join(_TOOLS), optional=True),
        },
        protocol=Exchange(rewrite="updatedInput", tools=("task",)),
        command_form="md",
        command_spelling="/forge.{}",
        arguments="$ARGUMENTS",
        read_advice="allow those folders when it asks, or under permission.external_directory in your opencode.json",
        shared_roots=(".agents/skills", ".claude/skills"),
    )
    lists_folders_of = ("claude", "agents")

    def delegation_id(self, payload: Json) -> str:
        return text(payload.get("tool_use_id"))

    def delegated_by(self, payload: Json) -> str:
        return text(payload.get("parent_tool_use_id"))


AGENT = OpenCode()
