import os

from ..files import is_inside
from .base import Agent, Exchange, Hook, Json, Wiring
from .settings import Layers, load, table, texts
from .table import MANAGED_FOLDERS
from .tools import Tool

_TOOLS = {
    "read_file": Tool("read", "file_path", "absolute_path"),
    "read_many_files": Tool("read", "include", "paths"),
    "write_file": Tool("change", "file_path"),
    "replace": Tool("change", "file_path"),
    "run_shell_command": Tool("shell", "command"),
    "activate_skill": Tool("skill", "name"),
}


class Gemini(Agent):
    key = "gemini"
    tools = _TOOLS
    wiring = Wiring(
        signs=(".gemini", "GEMINI.md"),
        hook_file="settings.json",
        hook_form="grouped",
        hooks={
            "start": Hook("SessionStart"),
            "delegate": Hook("BeforeTool", matcher="invoke_agent", user_only=True),
            "prompt": Hook("BeforeAgent", user_only=True),
            "tool": Hook("AfterTool", matcher=f"^({'|'.join(_TOOLS)}|invoke_agent)$", user_only=True),
        },
        protocol=Exchange(rewrite="tool_input", tools=("invoke_agent",), subagent_type="agent_name"),
        command_form="toml",
        command_spelling="/forge.{}",
        read_rules="context.includeDirectories",
        read_advice="run `forge init --agent gemini --user --allow-reads`",
        next_step="trust the project's folder when it asks, or no hook runs there.",
        notice_key="systemMessage",
        hook_seconds=60,
    )
    project_variable = "GEMINI_PROJECT_DIR"
    marks_subagents = False
    lists_nested_skills = False
    lists_folders_of = ("agents",)
    settings_file = "settings.json"
    skills_switch = "skills.enabled"
    disabled_skills = "skills.disabled"
    hook_switches = (("hooksConfig.enabled", False),)
    nudges = ("Please continue.", "System: Please continue.")
    preambles = ("hook_context",)

    def tool_failed(self, payload: Json) -> bool:
        return bool(table(payload, "tool_response").get("error"))

    def managed_settings(self) -> list[str]:
        folder = MANAGED_FOLDERS["gemini"]
        return [
            os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or os.path.join(folder, "system-defaults.json"),
            os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or os.path.join(folder, "settings.json"),
        ]

    def hook_blockers(self, layers: Layers) -> dict[str, str]:
        blockers = super().hook_blockers(layers)
        for file, settings in layers.items():
            for name in texts(table(settings, "hooksConfig").get("disabled")):
                if " hook gemini " in name:  # a hook without a name goes by its command
                    blockers.setdefault(file.path, f"hooksConfig.disabled lists `{name}`")
        return blockers

    def lacks_trust(self, project: str | None) -> bool:
        """The rule for the nearest folder decides."""
        rules = load(self.path(None, "trustedFolders.json"))
        for path in sorted(rules, key=len, reverse=True):
            folder = os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path
            if project and is_inside(project, folder):
                return bool(rules[path] == "DO_NOT_TRUST")
        return bool(project and rules)


AGENT = Gemini()
