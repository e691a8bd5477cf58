"""Each agent's way of limiting a subagent's tools. Answers name tools as Claude Code does.

A tool that an agent cannot express, such as Bash(git diff:*), is left out rather than granted in a wider form.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple


class Tool(NamedTuple):
    gemini: str
    copilot: str
    opencode: str
    writes: bool = False


TOOLS = {
    "Read": Tool(gemini="read_file", copilot="read", opencode="read"),
    "Grep": Tool(gemini="grep_search", copilot="search", opencode="grep"),
    "Glob": Tool(gemini="glob", copilot="search", opencode="glob"),
    "Edit": Tool(gemini="replace", copilot="edit", opencode="edit", writes=True),
    "Write": Tool(gemini="write_file", copilot="edit", opencode="edit", writes=True),
    "Bash": Tool(gemini="run_shell_command", copilot="execute", opencode="bash", writes=True),
    "WebFetch": Tool(gemini="web_fetch", copilot="web", opencode="webfetch"),
    "WebSearch": Tool(gemini="google_web_search", copilot="web", opencode="websearch"),
    "TodoWrite": Tool(gemini="write_todos", copilot="todo", opencode="todowrite"),
}


class Limits(NamedTuple):
    fields: dict[str, object]
    left_out: Sequence[str] = ()
    enforced: bool = True  # False where the agent has no list of tools


class AgentFormat(NamedTuple):
    limits: Callable[[Sequence[str]], Limits]
    fixed: tuple[tuple[str, str], ...] = ()  # fields that every subagent of this agent has
    named: bool = True  # False where the file's name is the subagent's
    reads_claude_skills: bool = True


def _translated(tools: Sequence[str], column: str, mcp_separator: str, mcp_prefix: str = "") -> Limits:
    names: list[str] = []
    left_out = []
    for tool in tools:
        if tool in TOOLS:
            names.append(getattr(TOOLS[tool], column))
        elif tool == "*" or tool in (getattr(known, column) for known in TOOLS.values()):
            names.append(tool)
        elif found := re.fullmatch(r"mcp__([\w-]+?)(?:__([\w-]+|\*))?", tool):
            names.append(f"{mcp_prefix}{found[1]}{mcp_separator}{found[2] or '*'}")
        else:
            left_out.append(tool)
    return Limits({"tools": list(dict.fromkeys(names))}, left_out)


def _opencode(tools: Sequence[str]) -> Limits:
    """Only denials are written: an `allow` would skip the questions that the user's own settings ask."""
    kept = {TOOLS[tool].opencode for tool in tools if tool in TOOLS}
    denied = [name for name in (*(tool.opencode for tool in TOOLS.values()), "task") if name not in kept]
    left_out = [tool for tool in tools if tool not in TOOLS and tool.partition("(")[0] in TOOLS]
    return Limits({} if "*" in tools else {"permission": dict.fromkeys(denied, "deny")}, left_out)


def _read_only(key: str, value: object) -> Callable[[Sequence[str]], Limits]:
    def limits(tools: Sequence[str]) -> Limits:
        only_reads = all(name in TOOLS and not TOOLS[name].writes for name in (t.partition("(")[0] for t in tools))
        return Limits({key: value} if only_reads else {}, enforced=only_reads or "*" in tools)

    return limits


AGENT_FORMATS = {
    "claude": AgentFormat(limits=lambda tools: Limits({"tools": ", ".join(tools)})),
    "codex": AgentFormat(limits=_read_only("sandbox_mode", "read-only"), reads_claude_skills=False),
    "gemini": AgentFormat(limits=lambda tools: _translated(tools, "gemini", "_", "mcp_"), reads_claude_skills=False),
    "opencode": AgentFormat(limits=_opencode, fixed=(("mode", "subagent"),), named=False),
    "copilot": AgentFormat(limits=lambda tools: _translated(tools, "copilot", "/")),
    "cursor": AgentFormat(limits=_read_only("readonly", True)),
}
