from ..files import is_inside
from .base import Actor, Agent, Exchange, Hook, Json, Wiring
from .settings import load, table, text, texts
from .tools import Tool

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
    key = "copilot"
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
            "delegate": Hook("preToolUse", matcher="task", user_only=True, committed_event="userPromptSubmitted"),
            "prompt": Hook("userPromptSubmitted"),
            "tool": Hook("postToolUse", matcher="|".join(_TOOLS), is_quiet=True),
            "compact": Hook("preCompact"),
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
        notice_key="additionalContext",
    )
    lists_folders_of = ("claude", "agents")
    listing_characters = 12000
    project_variable = "COPILOT_PROJECT_DIR"
    root_settings = ("skillDirectories",)
    settings_file = "copilot/settings.json"
    has_local_settings = True
    disabled_skills = "disabledSkills"
    hook_switches = (("disableAllHooks", True),)
    own_messages = ("<system_notification>",)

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

    def lacks_trust(self, project: str | None) -> bool:
        record = load(self.path(None, "config.json"))
        folders = texts(record.get("trustedFolders"))
        return bool(project and record and not any(is_inside(project, folder) for folder in folders))


AGENT = Copilot()
