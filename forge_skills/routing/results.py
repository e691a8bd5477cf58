"""What a delegation returns, and the block that it prints."""

from typing import Literal, NamedTuple

from forge_skills.core.model import Skill

Tier = Literal["load", "recommend", "consider", "ignore"]
LOAD, RECOMMEND, CONSIDER = 0.70, 0.50, 0.30
BLOCK_HEADING = "## Skills to load before work"


class Signal(NamedTuple):
    """One reason for a confidence."""

    kind: str  # text, command, files, mcp, forced or sub-skill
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

    def as_json(self) -> dict[str, object]:
        return {
            "selected": [match.as_json() for match in self.selected],
            "candidates": [match.as_json() for match in self.candidates],
            "warnings": self.warnings,
        }


def _load_command(prompt: Skill) -> str:
    import shlex

    return f"forge load {shlex.quote(prompt.name)}"
