"""The agents that forge knows, one row each. Their order is the precedence of their skill roots."""

import os
from typing import NamedTuple

from forge_skills.core import places, wiring
from forge_skills.core.wiring import Wiring


class UserFolder(NamedTuple):
    """`below`, under the folder that `variable` names, else under `default` in home."""

    default: str
    variable: str = ""
    below: str = ""

    def path(self) -> str:
        return os.path.normpath(os.path.join(places.from_variable(self.variable, self.default), self.below))


class AgentFiles(NamedTuple):
    """Where a host keeps a project's subagents: `folder/<name><suffix>`."""

    folder: str
    suffix: str = ".md"


class Host(NamedTuple):
    key: str
    title: str
    project_folder: str | None  # skills are in `skills` under this folder, and under the user folder
    user_folder: UserFolder
    agent_files: AgentFiles | None = None
    drops: tuple[str, ...] = ()  # the faults, as catalog.diagnosis names them, that make it ignore a skill
    wiring: Wiring | None = None


HOSTS = (
    Host("forge", "forge", ".forge", UserFolder(".forge")),
    Host(
        "claude",
        "Claude Code",
        ".claude",
        UserFolder(".claude", "CLAUDE_CONFIG_DIR"),
        AgentFiles(".claude/agents"),
        drops=("nested",),
        wiring=wiring.CLAUDE,
    ),
    Host("agents", "the shared .agents folder", ".agents", UserFolder(".agents")),
    Host(
        "codex",
        "Codex",
        ".codex",
        UserFolder(".codex", "CODEX_HOME"),
        AgentFiles(".codex/agents", ".toml"),
        drops=("bom", "no-header"),
        wiring=wiring.CODEX,
    ),
    Host(
        "gemini",
        "Gemini CLI",
        ".gemini",
        UserFolder("", "GEMINI_CLI_HOME", ".gemini"),
        AgentFiles(".gemini/agents"),
        drops=("no-name", "nested", "no-header"),
        wiring=wiring.GEMINI,
    ),
    Host(
        "opencode",
        "OpenCode",
        ".opencode",
        UserFolder(".config", "XDG_CONFIG_HOME", "opencode"),
        AgentFiles(".opencode/agents"),
        drops=("yaml", "no-name", "no-header"),
        wiring=wiring.OPENCODE,
    ),
    Host(
        "copilot",
        "Copilot",
        ".github",
        UserFolder(".copilot", "COPILOT_HOME"),
        AgentFiles(".github/agents", ".agent.md"),
        drops=("colon", "yaml", "no-header"),
        wiring=wiring.COPILOT,
    ),
    Host("cursor", "Cursor", ".cursor", UserFolder(".cursor"), AgentFiles(".cursor/agents"), wiring=wiring.CURSOR),
    Host("pi", "Pi", ".pi", UserFolder(".pi/agent")),
    Host("goose", "Goose", ".goose", UserFolder(".config", "XDG_CONFIG_HOME", "goose")),
    Host("xdg-agents", "the shared agents folder", None, UserFolder(".config", "XDG_CONFIG_HOME", "agents")),
    Host("amp", "Amp", None, UserFolder(".config", "XDG_CONFIG_HOME", "amp")),
    Host("windsurf", "Windsurf", ".windsurf", UserFolder(".codeium/windsurf")),
    Host("kiro", "Kiro", ".kiro", UserFolder(".kiro")),
    Host("qwen", "Qwen Code", ".qwen", UserFolder(".qwen")),
    Host("roo", "Roo Code", ".roo", UserFolder(".roo")),
)
HOST_BY_KEY = {host.key: host for host in HOSTS}
WIRED = tuple(host.key for host in HOSTS if host.wiring)
