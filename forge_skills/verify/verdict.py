"""One verdict for each skill, by the strongest method that it allows."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from forge_skills import places
from forge_skills.agents.settings import table, texts
from forge_skills.errors import ForgeError
from forge_skills.files import is_skill_md, real_path
from forge_skills.settings import Table, Workspace
from forge_skills.skills.model import Catalog, Skill
from forge_skills.skills.names import Names, spelling
from forge_skills.text import one_line
from forge_skills.verify.mentions import mentions
from forge_skills.verify.transcript import Call, Said, Transcript

# Searching with a repository's regular expressions. They run in a child process, as `re` has no timeout.

_SECONDS = 3.0
_SECONDS_PER_CHARACTER = 1e-6
_WORKER = """
import json, re, signal, sys
patterns, texts, seconds = json.loads(sys.stdin.buffer.read())
if hasattr(signal, "alarm"):
    signal.alarm(int(seconds) + 5)  # in case forge is killed first
for pattern in patterns:
    try:
        search = re.compile(pattern, re.IGNORECASE | re.MULTILINE).search
        answer = next(([at, *found.span()] for at, text in enumerate(texts) if (found := search(text))), None)
    except Exception as error:
        answer = str(error) or type(error).__name__
    print(json.dumps(answer), flush=True)
"""


class Hit(NamedTuple):
    text_number: int
    start: int
    end: int


class BadPattern(ForgeError):
    """A pattern is invalid, or did not finish in time."""


def first_hits(patterns: Sequence[str], texts: Sequence[str]) -> list[Hit | None]:
    """Each pattern's first match, in any letter case."""
    seconds = _SECONDS + _SECONDS_PER_CHARACTER * sum(map(len, texts))
    job = json.dumps([patterns, texts, seconds]).encode()
    try:
        command = [sys.executable, "-I", "-S", "-c", _WORKER]
        output = subprocess.run(command, input=job, capture_output=True, timeout=seconds).stdout
    except subprocess.TimeoutExpired as stopped:
        output = stopped.stdout or b""
    answers = [json.loads(line) for line in output.split(b"\n")[:-1]]
    for pattern, answer in zip(patterns, answers, strict=False):
        if isinstance(answer, str):
            raise BadPattern(f"the pattern '{pattern}' is invalid: {answer}. Correct it")
    if len(answers) < len(patterns):
        raise BadPattern(f"the pattern '{patterns[len(answers)]}' timed out after {seconds:.0f} seconds. Simplify it")
    return [answer and Hit(*answer) for answer in answers]


# Taking forge's own block and suggestions out of a text. An echo of them proves nothing.
#
# The sentences are those of routing/results.py, which this layer may not import. A test keeps the two alike.

_BLOCK_SENTENCES = (
    "Skills to load before work",
    "Read these exact files before reading, writing, reviewing, testing, or creating artifacts:",
    "Run these commands and follow what they print:",
)
_SUGGESTION_SENTENCES = (
    "Skills that may apply",
    "Read one of these files before you start only if its description fits your task.",
    "Often none does.",
)

# An echo may be quoted, indented, put on one line, or have its line ends written as \n.
_GAP = r"(?:[\s>*]|\\n)"
_LINE_END = r"(?:\n|\\n)"
_PATH = r"`?(?:[/~\\]|\.\S|\w:).{0,1000}?\.(?i:md)(?![\w./-])`?"
_COMMAND = r"(?:Run: )?`?forge\S* load (?:'[^'\n]*'|[^\s\\]+)"
_ITEM = rf"[-*] (?:{_PATH}|{_COMMAND})"
_NAME_AND_DESCRIPTION = r"[^\s-][^\n\\]{0,200}?: (?:(?!\\n).)*"
_NAME_ALONE = rf"[\w:.-]+(?=$|{_LINE_END}| - )"
_ABOUT = rf"(?:{_LINE_END}[ >]* )? (?:{_NAME_ALONE}|{_NAME_AND_DESCRIPTION})"


def _section(sentences: tuple[str, ...], item: str) -> str:
    sentence = "|".join(f"{_GAP}+".join(map(re.escape, text.split())) for text in sentences)
    return rf"(?:{sentence})(?:{_GAP}*(?:{sentence}|{item}))*"


_BLOCK = _section(_BLOCK_SENTENCES, _ITEM)
_SUGGESTIONS = _section(_SUGGESTION_SENTENCES, f"{_ITEM}(?:{_ABOUT})?")
_ECHO = re.compile(f"{_BLOCK}|{_SUGGESTIONS}", re.MULTILINE)


def without_echoes(text: str) -> str:
    """An echo's line ends stay, to keep the numbering."""
    return _ECHO.sub(lambda echo: "\n" * echo[0].count("\n"), text)


# Finding a subagent's own work, its reads of a skill and its mentions of one.

_READ_TOOL = re.compile(r"(?:^|[_.])(?:read|view|open)(?:_?(?:many_|text_)?files?)?$", re.IGNORECASE)
_SKILL_TOOL = re.compile(r"(?:activate_|load_|use_)?skill", re.IGNORECASE)
_LOAD_TOOL = re.compile(r"(?:^|[_./:-])skill_load$")  # forge's own, after whatever a host puts before an MCP tool
_SHELL_TOOL = re.compile("bash|shell|exec|command|terminal", re.IGNORECASE)
_SEARCH_TOOL = re.compile("grep|glob|search|list", re.IGNORECASE)
_SEARCH_COMMAND = re.compile(r"""\b((?:[ef]?grep|rg)(?: +-[\w=-]+)* +)(?:"[^"\n]*"|'[^'\n]*')""")
_READ_COMMAND = re.compile(r"(?<![\w./-])(?:cat|bat|head|tail|less|more|nl|sed(?! +-i)|type|Get-Content) ")
_READ_LINE = re.compile(r"\W*(?:read(?:_?file|ing)?|view|cat)\b", re.IGNORECASE)  # as a terminal shows a tool call
_READ_FAILED = re.compile(r"\b(?:failed|error|denied|not|no such|ENOENT)\b|n't", re.IGNORECASE)
_PATCH = re.compile(r"\*\*\* Begin Patch.*?(?:\*\*\* End Patch|\Z)", re.DOTALL)
_NOT_WRITTEN = {"old_string", "oldString", "old_str", "old_text", "oldText", "workdir"}


class Finding(NamedTuple):
    is_denial: bool
    evidence: str


def work(transcript: Transcript) -> list[Said]:
    """What the subagent said, wrote and ran. Text that it searched for, deleted or left alone is not its work."""
    pieces = [Said(said.line, without_echoes(said.text)) for said in transcript.said]
    for call in transcript.calls:
        if _READ_TOOL.search(call.tool) or _SEARCH_TOOL.search(call.tool):
            continue
        written = list(_strings(call.arguments))
        if "*** Begin Patch" in written:  # a script gave the patch line by line
            written = ["\n".join(written)]
        for text in written:
            text = _PATCH.sub(lambda patch: re.sub(r"(?m)^(?:[- ]|@@).*", "", patch[0]), without_echoes(text))
            if _SHELL_TOOL.search(call.tool):
                text = _SEARCH_COMMAND.sub(r"\1", text)
            pieces.append(Said(call.line, text))
    return sorted(pieces, key=lambda piece: piece.line)


def find_read(transcript: Transcript, skill: Skill, project: str | None) -> str | None:
    spellings = _spellings(skill, project)
    for number, folder in transcript.loaded:
        if f"{folder}/{os.path.basename(skill.file)}".replace("\\", "/") in spellings:
            return f"line {number}: loaded by the agent from {one_line(folder)}"
    for call in transcript.calls:
        if call.id in transcript.failed:
            continue
        file = _file_pattern(spellings | _from_workdir(call, skill))
        if file.search(transcript.complaints.get(call.id, "").replace("\\", "/")):
            continue
        if found := _reads_in(call, skill, file):
            return f"line {call.line}: {call.tool} {one_line(found[0])[:300]}"
    if not transcript.is_structured:
        file = _file_pattern(spellings)
        for number, line in enumerate(without_echoes(transcript.said[0].text).split("\n"), 1):
            if _READ_LINE.match(line):
                rest, count = file.subn("", line.replace("\\", "/"))
                if count and not _READ_FAILED.search(rest):
                    return f"line {number}: {one_line(line)[:300]}"
    return None


def _reads_in(call: Call, skill: Skill, file: re.Pattern[str]) -> list[str]:
    """The parts of a call that read the skill."""
    if _LOAD_TOOL.search(call.tool):
        arguments = table(call.arguments)
        if not all(map(is_skill_md, texts(arguments.get("file")))):
            return []
        return [name for name in texts(arguments.get("name")) if _is_name(name, skill) or file.fullmatch(name)]
    if _SKILL_TOOL.fullmatch(call.tool):
        return [text for text in _strings(call.arguments) if _is_name(text, skill)]
    if _READ_TOOL.search(call.tool):
        return [text for text in _strings(call.arguments) if file.search(text.replace("\\", "/"))]
    if not _SHELL_TOOL.search(call.tool):
        return []
    names = "|".join(map(re.escape, _names(skill)))
    load = re.compile(rf"\bforge(?:-skills)? load ['\"]?/?(?:{names})(?![\w:-])(?!.*--path)")
    command = _PATCH.sub("", without_echoes(" ".join(_strings(call.arguments)))).replace("\\", "/")
    steps = [step.partition(">")[0] for step in re.split(r"[;&|\n]", command)]
    return [step for step in steps if load.search(step) or (_READ_COMMAND.search(step) and file.search(step))]


def find_mention(transcript: Transcript, skill: Skill) -> Finding | None:
    """The first mention that stands. A denial takes back those before it, and only a claim of use overturns it."""
    finding = None
    for said in transcript.said:
        piece = said._replace(text=without_echoes(said.text))
        for start, end, stance in mentions(piece.text, _names(skill)):
            if finding is None or stance == ("claim" if finding.is_denial else "denial"):
                finding = Finding(stance == "denial", quote(transcript, piece, start, end))
    return finding


def quote(transcript: Transcript, piece: Said, start: int, end: int) -> str:
    """Where in the input a match is, and its surroundings on that line."""
    line = piece.line + (0 if transcript.is_structured else piece.text.count("\n", 0, start))
    before = piece.text[max(0, start - 40) : start].rpartition("\n")[2]
    after = piece.text[end : end + 60].partition("\n")[0]
    return f"line {line}: {one_line(before + piece.text[start : min(end, start + 120)] + after)}"


def _names(skill: Skill) -> list[str]:
    return [skill.name, skill.name.partition(":")[2]] if skill.plugin else [skill.name]


def _is_name(text: str, skill: Skill) -> bool:
    return spelling(text) in map(spelling, _names(skill))


def _file_pattern(spellings: set[str]) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w./~-])(?:\./)?(?:{'|'.join(map(re.escape, sorted(spellings)))})(?![\w-]|\.\w)")


def _from_workdir(call: Call, skill: Skill) -> set[str]:
    """The skill's path from the folder that a command was run in."""
    folders = filter(os.path.isabs, texts(table(call.arguments).get("workdir")))
    try:
        return {os.path.relpath(skill.path, folder).replace(os.sep, "/") for folder in folders if skill.path}
    except ValueError:  # on another drive
        return set()


def _spellings(skill: Skill, project: str | None) -> set[str]:
    if not skill.path:
        return {"\0"}  # an MCP prompt has no file to read
    paths = {skill.path, real_path(skill.path)}
    spellings = {places.portable(path, base) for path in paths for base in (project, None)}
    spellings |= {spelling.replace("~", "$HOME", 1) for spelling in spellings if spelling.startswith("~/")}
    return spellings | {path.replace(os.sep, "/") for path in paths}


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
    transcript = Transcript(output)
    verdicts = []
    for skill in dict.fromkeys(skills):
        check = by_skill.get(skill.name, {})
        if any(check.values()):
            verdicts.append(_by_patterns(skill, check, transcript))
        else:
            verdicts.append(_by_traces(skill, transcript, workspace.project))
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
            raise BadPattern(f"at-least is {needed}, more than the patterns in require. Lower it")
        hits = first_hits([*required, *forbidden], [piece.text for piece in pieces])
    except BadPattern as error:
        return Verdict(skill.name, skill.path, None, "patterns", 0.0, (f"{error} under [verify] in config.toml.",))
    quotes = [hit and quote(transcript, pieces[hit.text_number], hit.start, hit.end) for hit in hits]
    found, broken = quotes[: len(required)], quotes[len(required) :]
    count = sum(map(bool, found))
    lines = [f"found {count}/{len(required)} required patterns, {needed} needed"] if required else []
    lines += [f"found '{p}' at {at}" if at else f"missing '{p}'" for p, at in zip(required, found, strict=True)]
    lines += [f"forbidden '{p}' at {at}" if at else f"no '{p}'" for p, at in zip(forbidden, broken, strict=True)]
    return Verdict(skill.name, skill.path, count >= needed and not any(broken), "patterns", BY_PATTERNS, tuple(lines))


def _by_traces(skill: Skill, transcript: Transcript, project: str | None) -> Verdict:
    if read := find_read(transcript, skill, project):
        return Verdict(skill.name, skill.path, True, "read", BY_READ, (read,))
    mention = find_mention(transcript, skill)
    if mention and not mention.is_denial:
        return Verdict(skill.name, skill.path, True, "mention", BY_MENTION, (mention.evidence,))
    evidence = f"denied at {mention.evidence}" if mention else "no read of its file, and no mention of it as a skill"
    return Verdict(skill.name, skill.path, False, "mention", BY_MENTION, (evidence,))
