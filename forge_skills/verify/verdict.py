"""One verdict for each skill, by the strongest method that it allows."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import regex

from ..agents.settings import table, texts
from ..agents.tools import ToolUse, line_count
from ..errors import ForgeError
from ..files import is_skill_md, real_path
from ..settings import Table, Workspace
from ..skills.model import Catalog, Skill
from ..skills.names import Names, spelling
from ..text import one_line
from .mentions import last_mention, without_echoes
from .transcript import Call, Said, Transcript, read_transcript, tool_named

_SECONDS, _SECONDS_PER_CHARACTER = 3.0, 1e-6  # for one pattern
_LOOKING_TOOL = re.compile(r"grep|glob|search|list|(?:^|[_.])(?:read|view|open)", re.IGNORECASE)
_SEARCH_COMMAND = re.compile(r"""\b((?:[ef]?grep|rg)(?: +-[\w=-]+)* +)(?:"[^"\n]*"|'[^'\n]*')""")
_READ_LINE = re.compile(r"\W*(?:read(?:_?file|ing)?|view|cat)\b[\s(:`'\"]*(.*?\.md)[\s)`'\".]*", re.IGNORECASE)
_PATCH = re.compile(r"\*\*\* Begin Patch.*?(?:\*\*\* End Patch|\Z)", re.DOTALL)
_NOT_WRITTEN = {"old_string", "oldString", "old_str", "old_text", "oldText", "workdir"}
MAX_INPUT_BYTES = 64 * 2**20
# Fixed ranks for the methods, not measured probabilities.
BY_PATTERNS, BY_READ, BY_MENTION = 0.95, 0.80, 0.60


class Verdict(NamedTuple):
    name: str
    path: str | None
    followed: bool | None  # None where the skill's patterns could not be applied
    method: Literal["patterns", "read", "mention"]
    confidence: float
    evidence: tuple[str, ...]


def verify(workspace: Workspace, catalog: Catalog, names: Sequence[str], output: str) -> list[Verdict]:
    checks = workspace.settings.verify
    known = Names(catalog)
    skills = [_resolve(known, name) if name in checks else known.find(name) for name in names]
    by_skill = {_resolve(known, name).name: check for name, check in checks.items()} | dict(checks)
    transcript = read_transcript(output)
    verdicts = []
    for skill in dict.fromkeys(skills):
        check = by_skill.get(skill.name, {})
        if any(check.values()):
            verdicts.append(_by_patterns(skill, check, transcript))
        else:
            verdicts.append(_by_traces(skill, transcript, workspace))
    return verdicts


def _resolve(known: Names, name: str) -> Skill:
    """Patterns need no file, so they also serve where the skill is not installed, as on a build server."""
    return known.get(name) or Skill(name, "global", "", None)


def _by_patterns(skill: Skill, check: Table, transcript: Transcript) -> Verdict:
    required, forbidden = check.get("require", []), check.get("forbid", [])
    needed = check.get("at-least", len(required))
    pieces = work(transcript)
    try:
        if needed > len(required):
            raise ForgeError(f"at-least is {needed}, more than the patterns in require. Lower it")
        found = {pattern: _first_match(pattern, pieces, transcript) for pattern in (*required, *forbidden)}
    except ForgeError as error:
        return Verdict(skill.name, skill.path, None, "patterns", 0.0, (f"{error} under [verify] in config.toml.",))
    count = sum(bool(found[pattern]) for pattern in required)
    lines = [f"found {count}/{len(required)} required patterns, {needed} needed"] if required else []
    for pattern in required:
        lines.append(f"found '{pattern}' at {found[pattern]}" if found[pattern] else f"missing '{pattern}'")
    for pattern in forbidden:
        lines.append(f"forbidden '{pattern}' at {found[pattern]}" if found[pattern] else f"no '{pattern}'")
    followed = count >= needed and not any(map(found.get, forbidden))
    return Verdict(skill.name, skill.path, followed, "patterns", BY_PATTERNS, tuple(lines))


def _first_match(pattern: str, pieces: list[Said], transcript: Transcript) -> str:
    """Where it is, or "". A repository chooses the pattern, so the search has a time limit."""
    seconds = _SECONDS + _SECONDS_PER_CHARACTER * sum(len(piece.text) for piece in pieces)
    deadline = time.monotonic() + seconds
    try:
        re.compile(pattern)  # the settings hold Python's own kind, whose errors are plainer
        compiled = regex.compile(pattern, regex.IGNORECASE | regex.MULTILINE)
        for piece in pieces:
            if found := compiled.search(piece.text, timeout=max(deadline - time.monotonic(), 0.001)):
                return _quote(transcript, piece, *found.span())
    except TimeoutError as error:
        raise ForgeError(f"the pattern '{pattern}' timed out after {seconds:.0f} seconds. Simplify it") from error
    except (re.error, regex.error, OverflowError, RecursionError) as error:
        raise ForgeError(f"the pattern '{pattern}' is invalid: {error}. Correct it") from error
    return ""


def work(transcript: Transcript) -> list[Said]:
    """What the subagent said, wrote and ran. Text that it searched for, deleted or left alone is not its work."""
    pieces = [Said(said.line, without_echoes(said.text)) for said in transcript.said]
    for call in transcript.calls:
        written = [] if _LOOKING_TOOL.search(call.tool) else list(_strings(call.arguments))
        if "*** Begin Patch" in written:  # a script gave the patch line by line
            written = ["\n".join(written)]
        for text in written:
            text = _PATCH.sub(lambda patch: re.sub(r"(?m)^(?:[- ]|@@).*|^\+", "", patch[0]), without_echoes(text))
            if (tool := tool_named(call.tool)) and tool.kind == "shell":
                text = _SEARCH_COMMAND.sub(r"\1", text)
            pieces.append(Said(call.line, text))
    return sorted(pieces, key=lambda piece: piece.line)


def _strings(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            pending += reversed([item for key, item in value.items() if key not in _NOT_WRITTEN])
        elif isinstance(value, list):
            pending += reversed(value)


def _by_traces(skill: Skill, transcript: Transcript, workspace: Workspace) -> Verdict:
    if read := find_read(transcript, skill, workspace.top):
        return Verdict(skill.name, skill.path, True, "read", BY_READ, (read,))
    if transcript.has_turns:  # a read would have shown, so the agent's word for it is not taken
        return Verdict(skill.name, skill.path, False, "read", BY_READ, ("the transcript has no read of all of it",))
    said = transcript.said[-1]._replace(text=without_echoes(transcript.said[-1].text))
    mention = last_mention(said.text, _names(skill))
    evidence = "no read of its file, and no mention of it as a skill"
    if mention:
        evidence = "denied at " * mention.is_denial + _quote(transcript, said, mention.start, mention.end)
    return Verdict(skill.name, skill.path, bool(mention and not mention.is_denial), "mention", BY_MENTION, (evidence,))


def find_read(transcript: Transcript, skill: Skill, project: str) -> str | None:
    calls = list(transcript.calls)
    for said in [] if transcript.has_turns else transcript.said:  # a terminal shows calls as "Read(PATH)"
        for number, line in enumerate(without_echoes(said.text).split("\n"), said.line):
            if shown := _READ_LINE.fullmatch(line[:1000]):
                calls.append(Call(number, "Read", shown[1], "", ""))
    file, count, lines = real_path(skill.file), line_count(skill.file), 0
    for call in calls:
        if call.id in transcript.failed:
            continue
        use = call.use(call.folder if os.path.isdir(call.folder) else project)
        use.printed = transcript.shown(call.id, use.printed)
        for path, _ in use.printed:
            if skill.path and real_path(path) == file:
                lines = use.lines_read(path, count, lines)
        if lines == count or _is_loaded(call, use, skill):
            return f"line {call.line}: {call.tool} {one_line(' '.join(_strings(call.arguments)))[:300]}"
    return None


def _is_loaded(call: Call, use: ToolUse, skill: Skill) -> bool:
    given = use.skills + use.loaded
    if call.tool.endswith("skill_load") and all(map(is_skill_md, texts(table(call.arguments).get("file")))):
        given = texts(table(call.arguments).get("name"))
    return skill.path in given or not set(map(spelling, given)).isdisjoint(map(spelling, _names(skill)))


def _names(skill: Skill) -> list[str]:
    return [skill.name, skill.name.partition(":")[2]] if skill.plugin else [skill.name]


def _quote(transcript: Transcript, piece: Said, start: int, end: int) -> str:
    line = piece.line + (0 if transcript.has_turns else piece.text.count("\n", 0, start))
    before = piece.text[max(0, start - 40) : start].rpartition("\n")[2]
    after = piece.text[end : end + 60].partition("\n")[0]
    return f"line {line}: {one_line(before + piece.text[start : min(end, start + 120)] + after)}"
