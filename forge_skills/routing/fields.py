"""Which of a skill's words count as its name, its description and its body."""

import re

from forge_skills.core.model import Skill
from forge_skills.routing.terms import terms

_MAX_BODY = 256 * 1024  # characters: more adds time and no evidence
_DISCLAIMER = re.compile(
    r"(?i)(?:\b(?:do not|don't|never) (?:use|trigger|load|invoke|activate|apply)|\bnot (?:for|when|intended)\b"
    r"|(?<=[.;] )for [^.\n]{1,200}?,? (?:see|use) (?!when|this|it\b))(?:[^.\n]|\.\w)*"
)
_WHEN_TO_USE = re.compile(
    r"(?i)\n#{1,6} [^\n]{0,60}?(?:when to use|use when|use cases|trigger)[^\n]*((?:\n(?!#)[^\n]*){1,40})"
)


def fields_of(skill: Skill, body: str) -> tuple[list[str], list[str], list[str]]:
    """A description's "Do not use for" names other skills' subjects, so it is left out.

    The body's "When to use" section is written in the words of tasks, so it counts four times.
    """
    description = _DISCLAIMER.sub(" ", f"{skill.description}\n{skill.when_to_use}")
    body = f"\n{body[:_MAX_BODY]}"
    usage = terms("\n".join(_WHEN_TO_USE.findall(body)))
    name = skill.name.removeprefix("mcp__") if skill.server else skill.name
    return terms(name), terms(description), terms(body) + usage * 3
