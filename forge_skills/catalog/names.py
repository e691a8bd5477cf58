"""Finding the skill that a user means by a name."""

import os

from forge_skills.core.errors import ForgeError
from forge_skills.core.model import Catalog, Skill


class UnknownSkill(ForgeError):
    """No single skill goes by that name."""


def find_skill(catalog: Catalog, name: str) -> Skill:
    """Forgive letter case, a leading slash, a missing `plugin:` and a folder's name. A name is never a path."""
    wanted = name.strip().removeprefix("/").casefold()
    for spelling in (
        lambda skill: skill.name == name,
        lambda skill: skill.name.casefold() == wanted,
        lambda skill: skill.plugin and skill.name.partition(":")[2].casefold() == wanted,
        lambda skill: skill.folder and os.path.basename(skill.folder).casefold() == wanted,
    ):
        matches = list(filter(spelling, catalog.skills))
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise UnknownSkill(f"{name!r} could be {' or '.join(skill.name for skill in matches)}. Name one of them.")
    from difflib import get_close_matches

    nearest = get_close_matches(wanted, [skill.name for skill in catalog.skills])
    advice = f"Did you mean {', '.join(nearest)}?" if nearest else "Run `forge list` to see them all."
    raise UnknownSkill(f"No skill named {name!r}. {advice}")
