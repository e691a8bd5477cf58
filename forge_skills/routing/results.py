"""What a delegation returns, and the block that it prints."""

from typing import Literal, NamedTuple

from forge_skills.core.model import Skill
from forge_skills.core.text import one_line

Tier = Literal["load", "recommend", "consider", "ignore"]
LOAD, RECOMMEND, CONSIDER = 0.70, 0.50, 0.30
BLOCK_HEADING = "## Skills to load before work"
SUGGESTIONS_HEADING = "## Skills that may apply"
FILE_HEADING = "## Skills for this file"
MAX_SUGGESTED = 5
_MAX_DESCRIPTION = 1024  # the specification's limit


class Signal(NamedTuple):
    """One reason for a confidence."""

    kind: str  # text, files, work, doubt, lead, judge, rule, command, mcp, forced or sub-skill
    detail: str


class Match(NamedTuple):
    skill: Skill
    confidence: float
    signals: tuple[Signal, ...] = ()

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

    @property
    def block(self) -> str:
        """The text to hand a subagent, or "" when no skill applies."""
        if not self.selected:
            return ""
        paths = "".join(f"- {match.skill.path}\n" for match in self.selected if match.skill.path)
        commands = "".join(f"- {_load_command(match.skill)}\n" for match in self.selected if not match.skill.path)
        parts = [f"{BLOCK_HEADING}\n"]
        if paths:
            parts += [
                "Read these exact files before reading, writing, reviewing, testing, or creating artifacts:\n",
                paths,
            ]
        if commands:
            parts += ["Run these commands and follow what they print:\n", commands]
        return "\n".join(parts)

    @property
    def suggestions(self) -> str:
        """The text that offers the doubtful skills, or "" when there are none."""
        if not self.suggested:
            return ""
        advice = "Read one of these files before you start only if its description fits your task. Often none does."
        items = "".join(_suggestion(match.skill) for match in self.suggested)
        return f"{SUGGESTIONS_HEADING}\n\n{advice}\n\n{items}"

    @property
    def block_with_suggestions(self) -> str:
        return "\n".join(filter(None, (self.block, self.suggestions)))

    def as_json(self) -> dict[str, object]:
        return {
            "selected": [match.as_json() for match in self.selected],
            "candidates": [match.as_json() for match in self.candidates],
            "warnings": self.warnings,
            "suggested": [match.as_json() | {"description": match.skill.description} for match in self.suggested],
            "files": self.files,
        }


def location(skill: Skill) -> str:
    """What a subagent is given to reach a skill: its path, or the command that prints it."""
    return skill.path or _load_command(skill)


def _suggestion(skill: Skill) -> str:
    description = one_line(skill.description)
    if len(description) > _MAX_DESCRIPTION:
        description = f"{description[:_MAX_DESCRIPTION]}… [cut]"
    about = f"{skill.name}: {description}" if description else skill.name
    return f"- {skill.path or f'Run: {_load_command(skill)}'}\n  {about}\n"


def _load_command(prompt: Skill) -> str:
    import shlex

    return f"forge load {shlex.quote(prompt.name)}"
