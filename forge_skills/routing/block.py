"""What a delegation returns, and the block that it prints."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..skills.model import Skill, described
from ..text import code_span

Tier = Literal["load", "recommend", "consider", "ignore"]
LOAD, RECOMMEND, CONSIDER = 0.70, 0.50, 0.30
DOUBTFUL, UNFIT = LOAD - 0.1, CONSIDER - 0.05  # the first may still be suggested
BLOCK_HEADING = "## Skills to load before work"
SUGGESTIONS_HEADING = "## Skills that may apply"
FILE_HEADING = "## Skills for this file"
MAX_SUGGESTED = 5


class Signal(NamedTuple):
    kind: str  # text, files, work, doubt, lead, judge, rule, command, mcp, forced or sub-skill
    detail: str


class Match(NamedTuple):
    skill: Skill
    confidence: float
    signals: tuple[Signal, ...] = ()
    placeholders: tuple[tuple[str, str], ...] = ()  # those in the skill's text, each with its value

    @property
    def tier(self) -> Tier:
        if self.confidence >= RECOMMEND:
            return "load" if self.confidence >= LOAD else "recommend"
        return "consider" if self.confidence >= CONSIDER else "ignore"

    def as_json(self) -> dict[str, object]:
        return {
            "name": self.skill.name,
            "path": self.skill.path,
            "scope": self.skill.scope,
            "confidence": self.confidence,
            "tier": self.tier,
            "signals": [signal._asdict() for signal in self.signals],
        }


class Delegation(NamedTuple):
    selected: tuple[Match, ...]  # in reading order
    candidates: tuple[Match, ...]  # the best ten, best first, selected or not
    warnings: tuple[str, ...] = ()
    suggested: tuple[Match, ...] = ()  # for the subagent to judge by their descriptions, best first
    files: tuple[str, ...] = ()  # those that the task was taken to be about, from the project's top
    already_listed: tuple[Skill, ...] = ()  # in a block that the prompt came with
    ruled_out: tuple[Skill, ...] = ()  # for this task, by a rule's `manual` or `unless`

    @property
    def block(self) -> str:
        """The text to hand a subagent, or "" when no skill applies."""
        return _block([match._replace(placeholders=()) for match in self.selected])

    @property
    def suggestions(self) -> str:
        if not self.suggested:
            return ""
        advice = "Read one of these files before you start only if its description fits your task. Often none does."
        items = "".join(map(_suggestion, self.suggested))
        return f"{SUGGESTIONS_HEADING}\n\n{advice}\n\n{items}"

    @property
    def block_with_suggestions(self) -> str:
        """In this text, the block too gives the values of its skills' placeholders."""
        return "\n".join(filter(None, (_block(self.selected), self.suggestions)))

    def as_json(self) -> dict[str, object]:
        return {
            "selected": [match.as_json() for match in self.selected],
            "candidates": [match.as_json() for match in self.candidates],
            "warnings": self.warnings,
            "suggested": [match.as_json() | {"description": match.skill.description} for match in self.suggested],
            "files": self.files,
        }


def lists(section: str, skill: Skill) -> bool:
    place = _location(skill)
    return place in section and bool(re.search(rf"(?<![\w.-]){re.escape(place)}(?![\w:-])", section))


def item(match: Match) -> str:
    return f"- {_location(match.skill)}\n{_values(match)}"


def _block(matches: Sequence[Match]) -> str:
    if not matches:
        return ""
    parts = [f"{BLOCK_HEADING}\n"]
    if paths := "".join(item(match) for match in matches if match.skill.path):
        parts += ["Read these exact files before reading, writing, reviewing, testing, or creating artifacts:\n", paths]
    if commands := "".join(item(match) for match in matches if not match.skill.path):
        parts += ["Run these commands and follow what they print:\n", commands]
    return "\n".join(parts)


def _suggestion(match: Match) -> str:
    skill = match.skill
    where = skill.path or f"Run: {_location(skill)}"
    return f"- {where}\n  {described(skill)}\n{_values(match)}"


def _values(match: Match) -> str:
    return "".join(f"  In it, ${{{name}}} stands for {code_span(value)}\n" for name, value in match.placeholders)


def _location(skill: Skill) -> str:
    if skill.path:
        return skill.path
    import shlex

    return f"forge load {shlex.quote(skill.name)}"
