"""Rendering and validating a new skill or agent in memory, and installing exactly that."""

import os
import re
import tomllib
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import yaml
from markdown_it import MarkdownIt

from forge_skills.agents.agent_files import AGENT_FORMATS, CLAUDE_NAMES, CLAUDE_TOOLS, Limits, is_known_tool
from forge_skills.agents.table import DEFAULT_HOST, HOST_BY_KEY, SHARED_HOST
from forge_skills.builder.answers import Answers, BadAnswer, Kind, sentence
from forge_skills.errors import ForgeError
from forge_skills.files import real_path, require_inside
from forge_skills.install.transaction import create_all
from forge_skills.places import portable
from forge_skills.routing.delegation import Request, delegate
from forge_skills.routing.words.index import Progress
from forge_skills.settings import Workspace
from forge_skills.skills import fences
from forge_skills.skills.collect import is_plumbing
from forge_skills.skills.header import OverLimit, parse_fields
from forge_skills.skills.model import Catalog
from forge_skills.skills.record import spec_faults
from forge_skills.sources.addresses import Refused, folder_name
from forge_skills.templates import render
from forge_skills.text import one_line

# Template filters that keep any answer text, in YAML, TOML and Markdown.
#
# PyYAML's dumper is not used because it leaves --- inside a value, where several readers take it for the header's end.

_PLAIN = re.compile(r"[A-Za-z](?:[A-Za-z0-9_,()*/ ]|-(?!-))*(?<! )")
_KEYWORDS = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})
_SHORT = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}


def quoted(text: str) -> str:
    """A one-line string that YAML and TOML both read back exactly."""

    def escaped(letter: str) -> str:
        if letter in _SHORT or letter.isprintable():
            return _SHORT.get(letter, letter)
        return f"\\u{ord(letter):04x}" if ord(letter) <= 0xFFFF else f"\\U{ord(letter):08x}"

    return '"' + re.sub("(?<=--)-", r"\\u002d", "".join(map(escaped, text))) + '"'


def yaml_value(value: object) -> str:
    """What follows a key's colon."""
    if isinstance(value, list):
        return "".join(f"\n  -{yaml_value(item)}" for item in value) or " []"
    if isinstance(value, dict):
        return "".join(f"\n  {key}:{yaml_value(item)}" for key, item in value.items())
    if isinstance(value, bool):
        return f" {str(value).lower()}"
    text = str(value)
    return f" {text if _PLAIN.fullmatch(text) and text.lower() not in _KEYWORDS else quoted(text)}"


def toml_lines(text: str) -> str:
    """A multi-line string, for text that has no control characters and ends in a newline."""
    return '"""\n' + re.sub(r'\\|(?<=")"', r"\\\g<0>", text) + '"""'


def paragraph(text: str) -> str:
    """One line that cannot open a heading, a code block or anything else that would swallow what follows."""
    return re.sub(r"^(?=```|~~~|[#<>\[=_*+-])", r"\\", one_line(text))


def rule(text: str, word: str) -> str:
    """Start a rule with MUST or MUST NOT, once."""
    return f"{word} {re.sub(rf'(?i)^{word}:? +', '', text)}"


FILTERS: dict[str, Callable[..., object]] = {
    function.__name__: function for function in (quoted, yaml_value, toml_lines, paragraph, rule)
}


# Checking a rendered file by reading it back, as a host would.


def file_faults(text: str, name: str, *, is_toml: bool = False, named: bool = True) -> list[str]:
    """Every reason not to install this text as the skill or agent `name`."""
    try:
        fields, body = _toml_parts(text) if is_toml else _markdown_parts(text)
    except (ValueError, yaml.YAMLError, OverLimit) as error:
        return [f"the header cannot be parsed: {' '.join(str(error).split())}"]
    faults = []
    description, declared = fields.get("description"), fields.get("name") if named else name
    if not isinstance(description, str) or not description.strip():
        faults.append("the description is empty, or is not text")
        description = ""
    faults += spec_faults(fields, declared if isinstance(declared, str) else "", description, name).values()
    if not has_rules_heading(body):
        faults.append("there is no `## Rules` heading")
    return faults


def has_rules_heading(body: str) -> bool:
    """Whether `## Rules` is a heading of the document itself, rather than text in a code block, quote or comment."""
    tokens = MarkdownIt("commonmark").parse(body)
    return any(
        token.type == "heading_open" and token.markup == "##" and token.level == 0 and tokens[at + 1].content == "Rules"
        for at, token in enumerate(tokens)
    )


def _markdown_parts(text: str) -> tuple[dict[str, Any], str]:
    parts = fences.split(text)
    if parts.header is None or parts.is_damaged:
        raise ValueError("there is none")
    if not parse_fields(text):
        raise ValueError("it is not a YAML mapping")
    fields = yaml.safe_load(parts.header)  # with YAML's types, so that a name read as a number is caught
    return fields or {}, parts.body


def _toml_parts(text: str) -> tuple[dict[str, Any], str]:
    fields = tomllib.loads(text)
    return fields, str(fields.get("developer_instructions", ""))


# Where a new skill or agent would go, and what stands in its way.


def targets(project: str, kind: Kind, answers: Answers) -> dict[str, str]:
    """By host, each skill folder or agent file to create. Claude Code's comes first, and is always there."""
    if kind == "skill":
        paths = {DEFAULT_HOST.key: os.path.join(DEFAULT_HOST.project_skills(project), answers.name)}
        if os.path.isdir(shared := SHARED_HOST.project_skills(project)):
            paths[SHARED_HOST.key] = os.path.join(shared, answers.name)
    else:
        layouts = {key: HOST_BY_KEY[key].agent_files for key in (DEFAULT_HOST.key, *answers.adapters)}
        paths = {
            key: os.path.join(project, *layout.folder.split("/"), answers.name + layout.suffix)
            for key, layout in layouts.items()
            if layout
        }
    first_host: dict[str, str] = {}
    for key, path in paths.items():  # one host's folder is often a link to another's
        first_host.setdefault(os.path.join(real_path(os.path.dirname(path)), os.path.basename(path)), key)
    return {key: paths[key] for key in first_host.values()}


def require_room(project: str, catalog: Catalog, kind: Kind, answers: Answers) -> None:
    """Raise BadAnswer if the name cannot be used here, and WriteRefused if a link leads out of the project."""
    name = answers.name
    if is_plumbing(name) if kind == "skill" else name == "readme":
        raise BadAnswer(f"the name {name} is reserved, and the registry would never list it. Choose another name.")
    try:
        folder_name(name)
    except Refused as error:
        raise BadAnswer(f"{error}. Choose another name.") from error
    paths = targets(project, kind, answers)
    taken = [path for path in paths.values() if os.path.lexists(path)]
    if kind == "skill":
        taken += [s.file for s in catalog.skills if s.in_repository and s.name.casefold() == name.casefold()]
    else:
        folders = {os.path.dirname(path) for path in paths.values()}
        taken += [a.path for a in catalog.agents if a.name == name and os.path.dirname(a.path) in folders]
        if not name.isascii() and (strict := [key for key in paths if AGENT_FORMATS[key].ascii_name]):
            raise BadAnswer(
                f"{HOST_BY_KEY[strict[0]].title} takes only ASCII agent names. Rename it, or leave that out."
            )
    if taken:
        place = portable(taken[0], project)
        is_optional = taken[0] in list(paths.values())[1:] and kind == "agent"
        way_out = "Choose another name, or leave that adapter out." if is_optional else "Choose another name."
        raise BadAnswer(f"{name} already exists, at {place}, and forge never overwrites. {way_out}")
    for path in paths.values():
        require_inside(path, project)


# What a user should know before installing a new skill or agent.


def unknown_tool_warnings(answers: Answers) -> Iterator[str]:
    """A host passes over a name that it does not know, so a slip would cost the tool without a word."""
    known = CLAUDE_NAMES | {tool.lower(): tool for tool in CLAUDE_TOOLS}
    for name in dict.fromkeys(tool.partition("(")[0].strip() for tool in answers.tools):
        if is_known_tool(name):
            continue
        typed = name[:60].lower()
        likely = get_close_matches(typed, known, n=1, cutoff=0.7)
        likely = likely or [tool.lower() for tool in CLAUDE_TOOLS if typed.startswith(tool.lower())]
        if likely:
            yield f"No agent that forge knows has a tool named {name}. Did you mean {known[likely[0]]}?"
        else:
            yield (
                f"No agent that forge knows has a tool named {name}. "
                "Write a command as Bash(git:*), and an MCP tool as mcp__server__tool."
            )


def skill_warnings(
    workspace: Workspace, catalog: Catalog, answers: Answers, *, is_shared: bool, progress: Progress | None
) -> Iterator[str]:
    """`is_shared` says whether hosts that read .agents/skills will find it."""
    for skill in catalog.skills:
        if skill.name == answers.name and skill.path:
            yield f"This hides {portable(skill.path)} from forge, but Claude Code prefers a user's skill of one name."
    for glob in workspace.settings.project_search.exclude:
        if fnmatchcase(answers.name, glob):
            yield f"The name matches the exclude setting {glob}, so the registry will not list it."
    unaware = [HOST_BY_KEY[key].title for key in answers.adapters if not AGENT_FORMATS[key].reads_claude_skills]
    if unaware and not is_shared:
        yield f".claude/skills is not read by {' or '.join(unaware)}. Create .agents/skills first to get a copy there."
    if not answers.trigger:
        yield "There is no trigger, so tasks are routed by the purpose alone."

    # The new description quotes the trigger and so would nearly always score well on it. The question that matters
    # is which skills a task in those words already gets.
    request = Request(answers.trigger or answers.purpose)
    for match in delegate(workspace, catalog, request, progress=progress).candidates[:3]:
        if match.tier == "load" and match.skill.name != answers.name:
            yield (
                f"The existing skill {match.skill.name} already wins this trigger (confidence {match.confidence:.2f}). "
                "Make the trigger more specific, or extend that skill instead."
            )


class Draft(NamedTuple):
    kind: Kind
    files: dict[str, str]  # text by absolute path, Claude Code's first
    warnings: tuple[str, ...]


def draft(
    workspace: Workspace, catalog: Catalog, kind: Kind, answers: Answers, *, progress: Progress | None = None
) -> Draft:
    """Render every file and check it. Nothing in the project is touched."""
    project = workspace.require_project()
    try:
        require_room(project, catalog, kind, answers)
    except BadAnswer as error:
        raise ForgeError(f"Nothing was written: {error}") from error
    paths = targets(project, kind, answers)
    body = render("new/body.md.j2", {**FILTERS, "sentence": sentence}, kind=kind, answers=answers)
    if kind == "agent":
        files = {path: _agent_text(key, path, answers, body) for key, path in paths.items()}
        limits = [warning for key in paths for warning in _tool_warnings(key, answers)]
        return Draft(kind, files, (*unknown_tool_warnings(answers), *limits))
    hosts = [HOST_BY_KEY[key].title for key in answers.adapters]
    text = render("new/skill.md.j2", FILTERS, answers=answers, hosts=hosts, body=body)
    _require_valid(file_faults(text, answers.name))
    is_shared = os.path.isdir(SHARED_HOST.project_skills(project))
    warnings = skill_warnings(workspace, catalog, answers, is_shared=is_shared, progress=progress)
    files = {os.path.join(path, "SKILL.md"): text for path in paths.values()}
    return Draft(kind, files, (*unknown_tool_warnings(answers), *warnings))


def install(workspace: Workspace, made: Draft) -> list[str]:
    """Create every file or none, then refresh the registry. Return warnings."""
    if made.kind == "agent":
        return create_all(workspace, {path: text.encode() for path, text in made.files.items()})
    return create_all(
        workspace, {os.path.dirname(path): {"SKILL.md": text.encode()} for path, text in made.files.items()}
    )


def _limits(key: str, answers: Answers) -> Limits:
    return AGENT_FORMATS[key].limits(answers.tools) if answers.tools else Limits({})


def _agent_text(key: str, path: str, answers: Answers, body: str) -> str:
    form, is_toml = AGENT_FORMATS[key], path.endswith(".toml")
    fields = dict(form.fixed) | _limits(key, answers).fields
    template = "new/agent.toml.j2" if is_toml else "new/agent.md.j2"
    text = render(template, FILTERS, answers=answers, named=form.named, fields=fields, body=body)
    _require_valid(file_faults(text, answers.name, is_toml=is_toml, named=form.named))
    return text


def _tool_warnings(key: str, answers: Answers) -> Iterator[str]:
    limits, host = _limits(key, answers), HOST_BY_KEY[key].title
    if limits.left_out:
        yield f"{host}'s file does not grant {', '.join(limits.left_out)}: forge knows no equal there. Add it by hand."
    if not limits.enforced:
        yield f"{host} has no list of tools, so there the limit is only an instruction."


def _require_valid(faults: list[str]) -> None:
    if faults:
        raise ForgeError(f"Nothing was written, because {', and '.join(faults)}. Change the answers and run again.")
