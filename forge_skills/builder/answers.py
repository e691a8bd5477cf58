"""The interview's answers, and what makes one bad. Typed answers and a file's pass the same checks."""

import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from ..agents.subagent_files import AGENT_FORMATS, TOOLS
from ..agents.table import CLAUDE
from ..errors import ForgeError
from ..routing.globs import glob_fault
from ..skills.model import MAX_DESCRIPTION
from ..skills.record import name_fault
from ..text import clean, composed, one_line, parse_json

Kind = Literal["skill", "agent"]
MAX_ANSWERS_BYTES = 2**20
_TOOL = r"(?:[^\s,()]|\((?:[^()]|\([^()]*\))*\))+"  # a word, where brackets may hold spaces and commas
_GLOB = r""""[^"]+"|'[^']+'|(?:\{[^{}]*\}|[^\s,])+"""  # a word, where quotes and braces may


class BadAnswer(ForgeError):
    """The message says what to answer instead."""


class Answers(NamedTuple):
    name: str = ""
    purpose: str = ""
    trigger: str = ""
    paths: tuple[str, ...] = ()  # globs of the files that a skill governs
    tools: tuple[str, ...] = ()
    adapters: tuple[str, ...] = (CLAUDE.key,)  # the agents, under the key that answer files use
    persona: str = ""
    must: tuple[str, ...] = ()
    must_not: tuple[str, ...] = ()

    @property
    def when(self) -> str:
        """The trigger as a sentence, with its words unchanged."""
        if not self.trigger or re.match(r"(?i)use\s+(when|whenever|if|for|this|it|after|before)\b", self.trigger):
            return sentence(self.trigger)
        has_conjunction = re.match(r"(?i)(when|whenever|if|after|before|while)\s", self.trigger)
        return sentence(f"Use {'' if has_conjunction else 'when '}{self.trigger}")

    @property
    def description(self) -> str:
        return f"{sentence(self.purpose)} {self.when}" if self.trigger else self.purpose


def sentence(text: str) -> str:
    return text if not text or text[-1] in ".!?:;…。！？" else f"{text}."


def with_answer(answers: Answers, key: str, value: object) -> Answers:
    """Raises BadAnswer."""
    answers = answers._replace(**{key: _READERS[key](value)})
    if key in ("purpose", "trigger") and len(answers.description) > MAX_DESCRIPTION:
        raise BadAnswer(f"keep the purpose and the trigger to {MAX_DESCRIPTION:,} characters in all.")
    return answers


def parse_answers(text: str, origin: str) -> Answers:
    try:
        given = parse_json(text)
    except ValueError as error:
        raise ForgeError(f"{origin} is not valid JSON: {error}. Fix it and run again.") from error
    if not isinstance(given, dict):
        raise ForgeError(f"{origin} must hold one JSON object.")
    faults = [f"{key}: no such key. Use {', '.join(_READERS)}." for key in given if key not in _READERS]
    answers = Answers()
    for key in Answers._fields:
        try:
            answers = with_answer(answers, key, "" if given.get(key) is None else given[key])
        except BadAnswer as error:
            faults.append(f"{key}: {error}")
    if faults:
        raise ForgeError("\n- ".join([f"Nothing was written. Fix these answers in {origin}:", *faults]))
    return answers


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise BadAnswer("it must be text, in quotes.")
    return clean(value).strip()


def _texts(value: object) -> tuple[str, ...]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise BadAnswer("it must be a list of strings.")
    return tuple(dict.fromkeys(filter(None, map(one_line, items))))


def _name(value: object) -> str:
    name = composed(_text(value), "NFKC")
    if fault := name_fault(name):
        raise BadAnswer(f"{fault}, as in tidy-notes.")
    return name


def _purpose(value: object) -> str:
    if not (purpose := _text(value)):
        raise BadAnswer("the description starts with the purpose, so give one.")
    return purpose


def _paths(value: object) -> tuple[str, ...]:
    globs = _texts(value)
    if isinstance(value, str):
        globs = _texts([glob.strip("\"'`") for glob in re.findall(_GLOB, value)])
    for glob in globs:
        if fault := glob_fault(glob):
            raise BadAnswer(f"the glob {glob[:80]} {fault}. Write it like src/**/*.go, from the project's top.")
    return globs


def _tools(value: object) -> tuple[str, ...]:
    tools = _texts(value)
    if isinstance(value, str) and tools:
        if re.sub(rf"{_TOOL}|[\s,]", "", tools[0]):
            raise BadAnswer("a bracket is unmatched. Write a narrowed tool as Bash(git diff:*).")
        tools = _texts(re.findall(_TOOL, tools[0]))
    known = {tool.lower(): tool for tool in TOOLS}  # agents take a name in one letter case only
    parts = (tool.partition("(") for tool in tools)
    return tuple(dict.fromkeys(known.get(name.lower(), name) + bracket + rest for name, bracket, rest in parts))


def _agents(value: object) -> tuple[str, ...]:
    text = re.sub(r"[ -](code|cli)\b", "", " ".join(_texts(value)).lower())  # as in Claude Code
    chosen = text.replace(",", " ").split()
    if unknown := [word for word in chosen if word not in (*AGENT_FORMATS, "all")]:
        raise BadAnswer(f"there is no adapter {', '.join(unknown)}. Choose from {', '.join(AGENT_FORMATS)}, or all.")
    return tuple(key for key in AGENT_FORMATS if key in chosen or "all" in chosen) or (CLAUDE.key,)


_READERS: dict[str, Callable[[object], Any]] = {
    "name": _name,
    "purpose": _purpose,
    "trigger": _text,
    "paths": _paths,
    "tools": _tools,
    "adapters": _agents,
    "persona": _text,
    "must": _texts,
    "must_not": _texts,
}
