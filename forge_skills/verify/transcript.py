"""Telling what an agent said and did from what it was given, for `verify` and `audit`.

A transcript also holds the task and every file that was read, and none of that is the agent's work.
Agents' formats differ in their keys but have the same shape, so one walk reads them all.
"""

import os
import re
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import unquote

from ..agents.base import all_agents
from ..agents.claude import SKILL_OPENING
from ..agents.settings import table, tables, text
from ..agents.shell import Excerpt
from ..agents.tools import Tool, ToolUse, first
from ..files import content
from ..text import decode, parse_json
from .scripts import script_calls

_CALLS = {"tool_use", "tool", "function", "function_call", "custom_tool_call", "local_shell_call"}
_CALL_HOLDERS = {"toolCalls", "tool_calls", "toolRequests", "functionCall"}
_RESULTS = {"tool_result", "function_call_output", "custom_tool_call_output", "tool.execution_complete"}
# What Codex records once it has really run something, in its event stream and in its saved sessions.
_COMMAND_ITEMS = {"command_execution", "CommandExecution"}
_MCP_ITEMS = {"mcp_tool_call", "McpToolCall", "mcp_tool_call_end"}
_PATCH_ITEMS = {"FileChange", "patch_apply_end"}
_OWN = {"assistant", "model", "gemini", "agent_message", "AgentMessage", "assistant.message"}
_GIVEN = {"user", "system", "developer", "tool", "user_message", "UserMessage", "user.message", "attachment"}
_THOUGHTS = {"thinking", "reasoning", "Reasoning", "agent_reasoning"}
_FAILED = ("error", "failed", "cancelled", "declined")
_EXIT_CODE = re.compile(r"(?:exited with code|exit.code\"?:?) *(-?\d+)", re.IGNORECASE)
_FAILURE = re.compile(r"Script failed|Error executing tool|apply_patch verification failed|aborted|\w+.{0,20} rejected")
_CANNOT_OPEN = ("No such file", "Permission denied", "Operation not permitted", "Cannot find path")
_CUT = re.compile(r"\n\.{3}\n(?=</persisted)|…\d+ \w+ truncated…|\n\n\.{3} \[\d+ \w+ truncated] \.{3}\s*")
_SAMPLE = 30  # characters that tell one file from another
# How Claude Code and Codex give an agent a skill that was preloaded or typed.
_GIVEN_SKILL = re.compile(
    rf"{SKILL_OPENING} *(?P<folder>.*\S)"
    r"|<skill>\s*<name>.*</name>\s*<path>(?P<file>.+)</path>"
    r"|(?:<command-message>.*\s*)?<command-name>(?P<name>[^<]+)"
)


@cache
def tool_named(name: str) -> Tool | None:
    """A transcript does not say whose it is, so a tool takes the keys that any agent has for its kind."""
    kinds = {"exec_command": "shell", "shell_command": "shell", "container.exec": "shell"}  # in Codex's sessions
    keys = {"shell": ["cmd"], "patch": ["0", "1"]}  # a script's strings are numbered
    for agent in all_agents():
        for known, tool in agent.tools.items():
            kinds[known] = tool.kind
            keys.setdefault(tool.kind, []).extend(tool.keys)
    kind: Any = "read" if re.search(r"__read_(?:text_)?file$", name) else kinds.get(name)
    return Tool(kind, *keys[kind]) if kind else None


class Said(NamedTuple):
    line: int  # of the input
    text: str


class Call(NamedTuple):
    line: int
    tool: str
    arguments: Any
    id: str
    folder: str  # where it was made, if the transcript says

    def use(self, folder: str) -> ToolUse:
        tool = tool_named(self.tool)
        return tool.use(self.arguments, folder, is_saved=True) if tool else ToolUse()


class Transcript:
    def __init__(self) -> None:
        self.said: list[Said] = []
        self.calls: list[Call] = []
        self.failed: dict[str, bool] = {}  # by a call's id: whether it ran all the same, and ended with an error code
        self.has_turns = False  # it is a record of turns, in which a read would show
        self.folder = ""
        self.line = 1
        self._flawed: dict[str, str] = {}  # by a call's id: an output that may lack a file
        self._saved: dict[str, list[Excerpt]] = {}  # by the file in which Claude Code put a long output
        self._ran: list[str] = []  # the ids of a script's commands, which share its output
        self._is_streaming = False
        self._script: list[Call] = []  # the calls of Codex's latest script

    def add(self, node: Any, is_own: bool | None = None, holder: str = "") -> None:
        """Take in a record, or a part of one under the key `holder`."""
        if isinstance(node, dict):
            self._visit(node, is_own, holder)
        elif isinstance(node, list):
            for item in node:
                self.add(item, is_own, holder)
        elif not isinstance(node, str) or holder not in ("text", "content", "message"):
            return
        elif is_own and self._is_streaming:  # a word may be cut between two events
            self.said[-1] = self.said[-1]._replace(text=self.said[-1].text + node)
        elif is_own:
            self.said.append(Said(self.line, node))
        elif is_own is False and (given := _GIVEN_SKILL.match(node)):
            tool = "Skill" if given["name"] else "Read"
            self._add_call({"name": tool, "input": given["name"] or given["file"] or f"{given['folder']}/SKILL.md"})

    def shown(self, call_id: str, printed: list[Excerpt]) -> list[Excerpt]:
        """The parts that reached the agent. Ask in the order of the calls."""
        parts = list(printed)
        for path, cuts in printed:
            parts += [(file, earlier + cuts) for file, earlier in self._saved.get(path, ())]
        output = self._flawed.get(call_id, "")
        if saved := re.search(r"output saved to: (.+)", output):
            self._saved[saved[1]] = parts
        return [part for part in parts if not _lacks(output.replace("\\n", "\n"), part[0])]

    def _visit(self, node: dict[str, Any], is_own: bool | None, holder: str) -> None:
        kind = text(node.get("type"))
        if kind in _RESULTS or holder == "functionResponse":
            self._note_outcome(_id(table(node, "data") or node), table(node, "data") or node)
        elif holder in _CALL_HOLDERS or (kind in _CALLS and _arguments(node) is not None):
            self._add_call(node)
        elif kind in _COMMAND_ITEMS:
            if node.get("source") != "user_shell":  # else the user typed it
                self._forget_script("exec_command", "shell")
                folder = re.sub(r"^file://(?:/(?=\w:))?", "", unquote(text(node.get("cwd"))))
                self._add_call(node | {"name": "shell", "input": {"command": node.get("command"), "workdir": folder}})
        elif kind in _MCP_ITEMS:
            self._forget_script("mcp__")
            self._add_call(node | table(node, "invocation"))
        elif kind in _PATCH_ITEMS:
            self._add_call(node | {"name": "apply_patch", "input": _as_patch(table(node, "changes"))})
        elif kind == "file" and holder == "attachment" and not node.get("truncated"):  # the user typed @PATH
            self._add_call({"name": "Read", "input": text(node.get("filename"))})
        elif kind == "result" and isinstance(node.get("result"), str):  # all that `claude -p` prints as JSON
            self.said.append(Said(self.line, node["result"]))
        elif kind not in _THOUGHTS and not node.get("thought"):
            self._visit_message(node, text(node.get("role") or table(node, "info").get("role")) or kind, is_own, holder)

    def _visit_message(self, node: dict[str, Any], role: str, is_own: bool | None, holder: str) -> None:
        self.folder = text(node.get("cwd")) or self.folder
        if role in _OWN or role in _GIVEN:
            is_own = role in _OWN and "recipient" not in node  # that is from another of Codex's agents, as the task is
            self.has_turns |= any(key in node for key in ("content", "message", "parts", "text", "data"))
        elif holder == "part" and is_own is None:  # OpenCode's events
            is_own = self.has_turns = True
        self._is_streaming = bool(node.get("delta") is True and is_own and self.said)
        for key, value in node.items():
            self.add(value, is_own, key)

    def _add_call(self, node: dict[str, Any]) -> None:
        arguments = _arguments(node)
        if isinstance(arguments, str):
            arguments = parsed(arguments) or arguments
        tool = text(first(node, "name", "tool_name", "tool") or table(node, "function").get("name")) or "shell"
        call = Call(self.line, tool, arguments, _id(node) or f"line {self.line}, {len(self.calls)}", self.folder)
        if tool == "exec" and isinstance(arguments, str):
            self._script = [call._replace(tool=name, arguments=given) for name, given in script_calls(arguments)]
            self.calls += self._script
        else:
            self.calls.append(call)
        self.has_turns = True
        if call.id.startswith("exec-"):
            self._ran.append(call.id)
        if not node.keys().isdisjoint(("state", "status", "success", "exit_code", "result")):
            self._note_outcome(call.id, node | table(node, "state"))

    def _forget_script(self, *tools: str) -> None:
        """A script only shows what might run. Codex's record of what did run replaces that."""
        if guesses := [call for call in self._script if call.tool.startswith(tools)]:
            self.calls = [call for call in self.calls if call not in guesses]
            self._script = [call for call in self._script if call not in guesses]

    def _note_outcome(self, call_id: str, node: dict[str, Any]) -> None:
        self.has_turns = True
        outputs = _texts(node.get("output"))
        flagged_outputs = _texts(node.get("content")) if node.get("is_error") else []
        codes = [str(node["exit_code"])] if node.get("exit_code") else []
        for output in outputs + flagged_outputs:
            is_json = output.startswith(("{", "[")) and '"exit_code"' in output  # a command's own words are escaped
            codes += _EXIT_CODE.findall(output if is_json else output[:200])
        # A script may run several commands. If only some failed, their complaints tell which files went unread.
        if _is_flagged(node) or any(map(_FAILURE.match, outputs)) or (codes and "0" not in codes):
            self.failed[call_id] = bool(codes) and not any("apply_patch" in output[:400] for output in outputs)
        output = "\n".join(outputs + _texts(node.get("aggregated_output")) + _texts(node.get("content")))
        ids = [call_id]
        if outputs:
            ids, self._ran = ids + self._ran, []
        if any(map(output.__contains__, (*_CANNOT_OPEN, " truncated", "</persisted"))):
            self._flawed |= dict.fromkeys(ids, output)


def read_transcript(source: str) -> Transcript:
    """One JSON document, or JSON lines with a few notices among them. All else is text that the agent said."""
    lines = {number: line for number, line in enumerate(source.split("\n"), 1) if line.strip()}
    if parsed(source):
        lines = {1: source}
    records = {number: record for number, line in lines.items() if (record := parsed(line))}
    transcript = Transcript()
    with suppress(RecursionError):
        for number, record in records.items():
            transcript.line = number
            transcript.add(record)
    if len(records) * 2 < len(lines) or not (transcript.has_turns or transcript.said):
        transcript = Transcript()
        transcript.said = [Said(1, source)]
    return transcript


def parsed(source: str) -> Any:
    try:
        return parse_json(source) if source.lstrip().startswith(("{", "[")) else None
    except ValueError:
        return None


def _lacks(output: str, path: str) -> bool:
    """Whether a file could not be opened, or a cut runs through its text or took all of it."""
    ending = "/".join(path.split(os.sep)[-2:])  # a complaint may spell the path from any folder
    for line in output.replace("\\", "/").split("\n"):
        if ending in line and any(map(line.__contains__, _CANNOT_OPEN)):
            return True
    if not (cut := _CUT.search(output)):
        return False
    source = decode(content(path))
    if output[: cut.start()][-_SAMPLE:] in source or (output[cut.end() :][:_SAMPLE] or "\0") in source:
        return True
    return not any(line in output for line in source.split("\n") if len(line) > _SAMPLE)


def _is_flagged(node: dict[str, Any]) -> bool:
    result = table(node, "result", "Ok") or table(node, "result")  # of an MCP tool
    if node.get("is_error") or result.get("isError") or "Err" in result or "error" in table(node, "response"):
        return True
    return node.get("success") is False or node.get("status") in _FAILED


def _texts(output: Any) -> list[str]:
    return [output] if isinstance(output, str) else [text(part.get("text")) for part in tables(output)]


def _as_patch(changes: dict[str, Any]) -> str:
    lines = ["*** Begin Patch"]
    for path, change in changes.items():
        change = table(change)
        if change.get("type") != "delete":
            lines.append(f"*** Update File: {change.get('move_path') or path}")
            lines.append(text(change.get("unified_diff")) or "+" + text(change.get("content")).replace("\n", "\n+"))
    return "\n".join(lines)


def _id(node: dict[str, Any]) -> str:
    return text(first(node, "tool_use_id", "call_id", "tool_id", "toolCallId", "callID", "id"))


def _arguments(node: dict[str, Any]) -> Any:
    holder = table(node, "function") or table(node, "state") or node
    return first(holder, "input", "arguments", "args", "parameters", "action")
