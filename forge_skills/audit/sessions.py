"""Finding and streaming the sessions that Claude Code and Codex have saved. What is not known is skipped.

Most of a session is output and talk, so a line is parsed only if its bytes show that it may matter.
"""

import json
import re
import time
from collections import deque
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from ..agents.claude import SKILL_OPENING
from ..agents.settings import table, tables, text
from ..agents.table import CLAUDE, PROFILES
from ..agents.tools import ToolUse
from ..verify.transcript import Call, Transcript, tool_named
from .checkouts import Checkouts

_PARALLEL_CALLS = 32
_CODEX_KIND = re.compile(
    rb'"type": ?"(\w+_call|\w+_output|message|turn_context|CommandExecution|FileChange|patch_apply_end)"'
)
_SKILL_SIGNS = (SKILL_OPENING.encode(), b"<command-name>", b'"filename":', b"<skill>")
_FORGE_SIGNS = (b"## Skills to load before", b"## Skills for this file", b"## Skills that may", b"`Skills: NAME, NAME`")
# What a read or a command must have to show a skill or to change a file. Following each one would cost too much.
_TELLING = re.compile(
    r"\.md|tool-results|/\*|load |apply_patch|>(?<![=-]>)(?!&| ?/dev/null)"
    r"|tee |cp |mv |(?:sed|perl) [^|;]{0,40}-\w*i|-Content|Out-File"
)


class Step(NamedTuple):
    """A call that changed a file, or may have shown a skill."""

    call: Call
    use: ToolUse
    agent: str
    time: float
    key: str  # the same in each copy of the call, as a resumed or forked session has


def saved_files(checkouts: Checkouts) -> list[Path]:
    starts = tuple(map(_folder_name, checkouts.folders))
    files: list[Path] = []
    for folder in Path(CLAUDE.user_folder.path(), "projects").glob("*"):
        if _folder_name(folder.name).startswith(starts):
            files += folder.rglob("*.jsonl")
    for name in "sessions", "archived_sessions":
        files += Path(PROFILES["codex"].user_folder.path(), name).rglob("rollout-*.jsonl*")
    return sorted(files, key=lambda path: ("subagents" in path.parts, path.name))  # forks after parents


def _folder_name(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", path)[:200]  # Claude Code cuts it there, and adds a hash


class SavedSession:
    """One file, which is a session's or one of its subagents'."""

    def __init__(self, path: Path) -> None:
        self.is_codex = path.name.startswith("rollout-")
        self.id = ""  # of the session, or "" if the file is not the project's
        self.has_forge = False
        self.parent = ""  # the agent whose history it began with, if the file has no copy of that
        self.start = self.last_time = time.time()
        self.steps: list[Step] = []
        self._path = path
        self._agent = str(path)
        self._transcript = Transcript()
        self._waiting: deque[bytes] = deque(maxlen=_PARALLEL_CALLS)  # the ids of those whose outcome is yet to come
        self._direct_call = b"\0"  # the id of Codex's latest call outside a script, which it records twice
        self._kinds_seen: set[bytes] = set()
        self._family = ""  # the id of the Codex session that this is, or was forked from
        self._own_from = 0  # the number of a forked subagent's first record of its own

    def read(self, checkouts: Checkouts) -> None:
        """Raises OSError or ValueError if the file cannot be read at all."""
        if self._path.suffix != ".jsonl" or not self._path.is_file():
            raise ValueError("it is compressed, or no plain file")
        with self._path.open("rb", buffering=2**16) as file:
            self._identify(file, checkouts)
            file.seek(0)
            matters = self._matters_in_codex if self.is_codex else self._matters_in_claude
            for line in file if self.id else ():
                if matters(line):
                    with suppress(ValueError, RecursionError):  # the last line may be half written
                        self._take(table(json.loads(line)))
        self.steps = list(filter(self._has_worked, self.steps))

    def _identify(self, file: BinaryIO, checkouts: Checkouts) -> None:
        record = None
        for line in islice(file, 200):  # a session names its folder early
            try:
                record = table(json.loads(line))
            except (ValueError, RecursionError):
                continue
            if record.get("type") == "fork-context-ref":
                self.parent = f"{self._path.parents[1]}.jsonl"
            facts = table(record, "payload") or record
            if folder := text(facts.get("cwd")):
                if checkouts.has_session_from(folder):
                    self._begin(facts)
                    self._take(record)
                    self.start = self.last_time
                return
        if record is None and file.tell():
            raise ValueError("it is not JSON")

    def _begin(self, facts: dict[str, Any]) -> None:
        if self.is_codex:
            parent = table(facts, "source", "subagent", "thread_spawn").get("parent_thread_id")
            self.id = text(facts.get("session_id") or facts.get("parent_thread_id") or parent or facts.get("id"))
            self._agent = text(facts.get("id"))
            self._family = text(facts.get("forked_from_id")) or self._agent
            self.parent = self._family if facts.get("history_base") else ""
            if isinstance(first := facts.get("subagent_history_start_ordinal"), int):
                self._own_from = first
        elif "subagents" in self._path.parts or self._path.name.startswith("agent-"):
            self.id = text(facts.get("sessionId"))
        self.id = self.id or self._path.stem

    def _matters_in_claude(self, line: bytes) -> bool:
        if b'"tool_use_id"' in line:
            return self._is_awaited(line) and (b"is_error" in line or b'"forked"' in line)
        return b'"input":' in line or self._has_given_skill(line)

    def _matters_in_codex(self, line: bytes) -> bool:
        kind = _CODEX_KIND.search(line, 0, 400)
        if kind is None:
            return False
        if kind[1].endswith(b"_output"):
            return self._is_awaited(line)
        if kind[1] == b"message":
            return self._has_given_skill(line)
        if not kind[1].endswith(b"_call"):
            self._kinds_seen.add(kind[1])
            return self._direct_call not in line[:600]
        if b"CommandExecution" in self._kinds_seen and b'"exec"' in line:  # what a script really does is recorded too
            return b"apply_patch" in line and b"FileChange" not in self._kinds_seen
        return True

    def _is_awaited(self, line: bytes) -> bool:
        answered = [call_id for call_id in self._waiting if call_id in line]
        for call_id in answered:
            self._waiting.remove(call_id)
        return bool(answered)

    def _has_given_skill(self, line: bytes) -> bool:
        """For a line that is no call and no output, so that forge's words in it are not those of a file."""
        if not self.has_forge and b"Skills" in line and b'"assistant"' not in line:
            self.has_forge = any(sign in line for sign in _FORGE_SIGNS)
        return any(sign in line for sign in _SKILL_SIGNS)

    def _take(self, record: dict[str, Any]) -> None:
        """Other kinds of record than these repeat a subagent's calls, or a request."""
        transcript, kind = self._transcript, record.get("type")
        facts = table(record, "payload") or record
        transcript.folder = text(facts.get("cwd")) or transcript.folder
        transcript.line += 1
        with suppress(ValueError, OverflowError, OSError):
            self.last_time = datetime.fromisoformat(text(record.get("timestamp"))).timestamp()
        if kind in ("response_item", "event_msg"):
            if facts.get("name") not in (None, "exec"):
                self._direct_call = f'"{facts.get("call_id")}"'.encode()
            if not _is_idle(part := table(facts, "item") or facts):
                transcript.add(part)
        elif kind == "attachment":
            transcript.add(record.get(kind), False, kind)
        elif kind == "assistant":
            transcript.add([part for part in tables(table(record, "message").get("content")) if not _is_idle(part)])
        elif kind == "user":
            content = table(record, "message").get("content")
            if table(record, "toolUseResult").get("status") == "forked":  # the skill went to a subagent
                content = [part | {"is_error": True} for part in tables(content)]
            transcript.add(content, False, "content")
        for call in transcript.calls:
            self._keep(call, record)
        transcript.calls.clear()
        transcript.said.clear()

    def _keep(self, call: Call, record: dict[str, Any]) -> None:
        use = call.use(call.folder)
        use.printed = [part for part in use.printed if part[0].endswith(".md") or "tool-results" in part[0]]
        if not (use.changed or use.printed or use.skills or use.loaded):
            return
        agent = self._agent + str(record.get("agentId") or record.get("isSidechain") or "")
        origin = self._family or f"{record.get('uuid') or self._path} {self.last_time}"
        if isinstance(record.get("ordinal"), int) and record["ordinal"] < self._own_from:
            use.changed = []
        call = call._replace(arguments=None)  # they may be large
        self.steps.append(Step(call, use, agent, self.last_time, f"{origin} {call.id}"))
        if not call.id.startswith("line "):
            self._waiting.append(b'_call_output"' if call.id.startswith("exec-") else f'"{call.id}"'.encode())

    def _has_worked(self, step: Step) -> bool:
        """A command that ends with an error, as failing tests do, has mostly done its work before that."""
        transcript, call = self._transcript, step.call
        step.use.printed = transcript.shown(call.id, step.use.printed)
        if call.id not in transcript.failed:
            return True
        step.use.loaded = []
        tool = tool_named(call.tool)
        return bool(transcript.failed[call.id] and tool and tool.kind == "shell")


def _is_idle(part: dict[str, Any]) -> bool:
    """Whether it is a call that can neither have shown a skill nor have changed a file."""
    given = part.get("arguments") or part.get("input") or part.get("command")
    if given is None:
        return False
    name = str(part.get("name", "exec"))
    tool = tool_named("shell" if name == "exec" else name)  # a script shows its commands and patches
    return tool is None or (tool.kind in ("read", "shell") and not _TELLING.search(str(given)))
