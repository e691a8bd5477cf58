"""Telling what a subagent said and did from what it was given.

A transcript also holds the task and every file that was read, the skill among them, and none of that is its work.
Hosts' formats differ in their keys but have the same shape, so one walk reads them all.
"""

import json
import re
from typing import Any, NamedTuple

from forge_skills.agents.claude import SKILL_OPENING
from forge_skills.agents.settings import table, tables, text

# Reading the tool calls out of the JavaScript that Codex's `exec` tool runs. The script is never executed.

_TOKEN = re.compile(
    r"""
      //[^\n]*
    | \btools\.(?P<tool>\w+)\s*\(
    | (?:[{,]\s*["']?(?P<key>\w+)["']?\s*:\s*)?
      (?P<string>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`)
    | (?P<bracket>[()])
    """,
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)


class ScriptCall(NamedTuple):
    tool: str
    arguments: dict[str, str]  # its string literals, by their keys where they have one


def script_calls(script: str) -> list[ScriptCall]:
    """Each `tools.NAME(...)`. Strings that come before a call count as its own, since variables carry them in."""
    calls = []
    strings: dict[str, str] = {}
    depth = 0  # of brackets, inside a call
    for token in _TOKEN.finditer(script):
        if token["tool"]:
            if depth:
                strings = {}
            calls.append(ScriptCall(token["tool"], strings))
            depth = 1
        elif token["string"]:
            key = token["key"] if token["key"] and token["key"] not in strings else str(len(strings))
            strings[key] = _ESCAPE.sub(_unescaped, token["string"][1:-1])
        elif token["bracket"] and depth:
            depth += 1 if token["bracket"] == "(" else -1
            if not depth:
                strings = {}
    return calls


def _unescaped(escape: re.Match[str]) -> str:
    is_as_in_json = len(escape[1]) > 1 or escape[1] in "bfnrt"
    return str(json.loads(f'"{escape[0]}"')) if is_as_in_json else escape[1]


_CALLS = {"tool_use", "tool", "function", "function_call", "custom_tool_call", "local_shell_call"}
# What Codex records once it has really run something, in its event stream and in its saved sessions.
_COMMAND_ITEMS = {"command_execution", "CommandExecution"}
_MCP_ITEMS = {"mcp_tool_call", "McpToolCall", "mcp_tool_call_end"}
_PATCH_ITEMS = {"FileChange", "patch_apply_end"}
_SCRIPT_SHELLS = ("exec_command", "shell")  # how the names of a script's shell tools start
_RESULTS = {"tool_result", "function_call_output", "custom_tool_call_output", "tool.execution_complete"}
_OWN = {"assistant", "model", "gemini", "agent_message", "AgentMessage", "assistant.message"}
_GIVEN = {"user", "system", "developer", "tool", "user_message", "UserMessage", "user.message", "attachment"}
_THOUGHTS = {"thinking", "reasoning", "Reasoning", "agent_reasoning"}
_CALL_HOLDERS = {"toolCalls", "tool_calls", "toolRequests", "functionCall"}
_FAILED = ("error", "failed", "cancelled", "declined")
_EXIT_CODE = re.compile(r"(?:exited with code|exit.code\"?:) *(-?\d+)", re.IGNORECASE)
_FAILURE_NOTICE = re.compile("Script failed|Error executing tool")
_CANNOT_OPEN = re.compile("No such file|Permission denied|Operation not permitted|Cannot find path")
_HEAD = 200  # characters of an output in which its status is looked for


class Said(NamedTuple):
    line: int  # of the input
    text: str


class Call(NamedTuple):
    line: int
    tool: str
    arguments: Any
    id: str


class Transcript:
    def __init__(self, source: str) -> None:
        self.said: list[Said] = []
        self.calls: list[Call] = []
        self.loaded: list[Said] = []  # the folders of the skills that the agent itself put in its context
        self.failed: set[str] = set()  # ids of calls
        self.complaints: dict[str, str] = {}  # by call, the lines of its output that say a file could not be opened
        self.is_structured = False
        self._streaming = False
        self._script = slice(0, 0)  # where the calls of Codex's latest script lie
        try:
            for line, record in _records(source):
                self._walk(record, line, None)
        except RecursionError:
            self.is_structured = False
        if not self.is_structured:
            self.said, self.calls = [Said(1, source)], []

    def _walk(self, node: Any, line: int, own: bool | None, holder: str = "") -> None:
        if isinstance(node, list):
            for item in node:
                self._walk(item, line, own, holder)
        elif isinstance(node, dict):
            self._visit(node, line, own, holder)
        elif isinstance(node, str) and own and holder in ("text", "content", "message"):
            if self._streaming and self.said:  # a word may be cut between two events
                self.said[-1] = self.said[-1]._replace(text=self.said[-1].text + node)
            else:
                self.said.append(Said(line, node))
        elif isinstance(node, str) and own is False and node.startswith(SKILL_OPENING):
            self.loaded.append(Said(line, node.removeprefix(SKILL_OPENING).partition("\n")[0].strip()))

    def _visit(self, node: dict[str, Any], line: int, own: bool | None, holder: str) -> None:
        kind, role = text(node.get("type")), text(node.get("role") or table(node, "info").get("role"))
        if kind in _THOUGHTS or node.get("thought"):
            return
        if kind in _RESULTS or holder == "functionResponse":
            self._note_outcome(table(node, "data") or node)
        elif kind in _COMMAND_ITEMS:
            self._add_command(node, line)
        elif kind in _MCP_ITEMS:
            self._forget_script_calls(("mcp__",))
            self._add_call(node | table(node, "invocation"), line)
        elif kind in _PATCH_ITEMS:
            self._add_call(node | {"name": "apply_patch", "input": _added_text(node)}, line)
        elif kind == "agent_message" and "recipient" in node:  # from another of Codex's agents, as the task is
            self.is_structured = True
        elif holder in _CALL_HOLDERS or (kind in _CALLS and _arguments(node) is not None):
            self._add_call(node, line)
        elif kind == "result" and isinstance(node.get("result"), str):  # all that `claude -p` prints as JSON
            self.is_structured = True
            self.said.append(Said(line, node["result"]))
        else:
            if (role or kind) in _OWN | _GIVEN:
                own = (role or kind) in _OWN
                self.is_structured |= any(key in node for key in ("content", "message", "parts", "text", "data"))
            elif holder == "part" and own is None:  # OpenCode's events
                own = self.is_structured = True
            self._streaming = bool(node.get("delta") is True and own and self.said)
            for key, value in node.items():
                self._walk(value, line, own, key)

    def _add_call(self, node: dict[str, Any], line: int) -> None:
        arguments = _arguments(node)
        if isinstance(arguments, str):
            arguments = _parsed(arguments) or arguments
        tool = text(_first(node | table(node, "function"), "name", "tool_name", "tool")) or "shell"
        call_id = _id(node) or f"#{len(self.calls)}"
        if tool == "exec" and isinstance(arguments, str) and "tools." in arguments:
            start = len(self.calls)
            self.calls += [Call(line, call.tool, call.arguments, call_id) for call in script_calls(arguments)]
            self._script = slice(start, len(self.calls))
        else:
            self.calls.append(Call(line, tool, arguments, call_id))
        self._note_outcome(node | table(node, "state") | {"call_id": call_id})

    def _add_command(self, node: dict[str, Any], line: int) -> None:
        if node.get("source") == "user_shell":  # the user typed it
            return
        self._forget_script_calls(_SCRIPT_SHELLS)
        command = {"command": node.get("command"), "workdir": text(node.get("cwd")).removeprefix("file://")}
        self._add_call(node | {"name": "shell", "input": command}, line)

    def _forget_script_calls(self, tools: tuple[str, ...]) -> None:
        """A script only shows what might run. Codex's record of what did run replaces that."""
        kept = [call for call in self.calls[self._script] if not call.tool.startswith(tools)]
        self.calls[self._script] = kept
        self._script = slice(self._script.start, self._script.start + len(kept))

    def _note_outcome(self, node: dict[str, Any]) -> None:
        self.is_structured = True
        outputs = _parts(node.get("output"))
        if _is_flagged(node) or _reports_failure(outputs):
            self.failed.add(_id(node))
        outputs += _parts(node.get("aggregated_output")) + _parts(node.get("content"))
        lines = [line for output in filter(_CANNOT_OPEN.search, outputs) for line in re.split(r"\n|\\n", output)]
        if lines:
            self.complaints[_id(node)] = "\n".join(filter(_CANNOT_OPEN.search, lines))


def _is_flagged(node: dict[str, Any]) -> bool:
    result = table(node, "result", "Ok") or table(node, "result")  # of an MCP tool
    if node.get("is_error") or result.get("isError") or "Err" in result or "error" in table(node, "response"):
        return True
    return bool(node.get("exit_code")) or node.get("success") is False or node.get("status") in _FAILED


def _reports_failure(outputs: list[str]) -> bool:
    """A script may run several commands. If only some failed, their complaints tell which files went unread."""
    if any(map(_FAILURE_NOTICE.match, outputs)):
        return True
    codes = []
    for output in outputs:
        is_json = output.startswith(("{", "["))  # a command's own output is escaped there, and cannot match
        codes += _EXIT_CODE.findall(output if is_json and '"exit_code"' in output else output[:_HEAD])
    return bool(codes) and "0" not in codes


def _parts(output: Any) -> list[str]:
    """The texts of an output, which is one string or a list of parts."""
    return [output] if isinstance(output, str) else [text(part.get("text")) for part in tables(output)]


def _added_text(node: dict[str, Any]) -> list[str]:
    added = []
    for change in tables(list(table(node, "changes").values())):
        if change.get("type") == "add":
            added.append(text(change.get("content")))
        elif change.get("type") == "update":
            added.append("\n".join(re.findall(r"(?m)^\+(.*)", text(change.get("unified_diff")))))
    return added


def _first(node: dict[str, Any], *keys: str) -> Any:
    return next((node[key] for key in keys if node.get(key) is not None), None)


def _id(node: dict[str, Any]) -> str:
    return text(_first(node, "tool_use_id", "call_id", "tool_id", "toolCallId", "callID", "id"))


def _arguments(node: dict[str, Any]) -> Any:
    keys = "input", "arguments", "args", "parameters", "action"
    return _first(node | table(node, "function") | table(node, "state"), *keys)


def _parsed(source: str) -> Any:
    try:
        return json.loads(source) if source.lstrip().startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


def _records(source: str) -> list[tuple[int, Any]]:
    """One JSON document, or JSON lines with a few notices among them. Prose that quotes JSON is neither."""
    if whole := _parsed(source):
        return [(1, whole)]
    lines = [(number, line) for number, line in enumerate(source.split("\n"), 1) if line.strip()]
    records = [(number, record) for number, line in lines if (record := _parsed(line))]
    return records if len(records) * 2 >= len(lines) else []
