"""Finding the skill that a name in `required-sub-skills` stands for."""

import os
from collections.abc import Sequence
from functools import cached_property

from forge_skills.catalog.names import spelling
from forge_skills.core.model import Skill


class Requirements:
    """Looks names up in tables: a catalog may hold thousands of requirements, and any of them may be missing."""

    def __init__(self, skills: Sequence[Skill]) -> None:
        self._by_name = {skill.name: skill for skill in skills}

    def find(self, name: str, parent: Skill) -> Skill | None:
        # A plugin means its own skill before a namesake elsewhere.
        sibling = self._by_name.get(f"{parent.plugin}:{name}") if parent.plugin else None
        return sibling or self._by_name.get(name) or self._by_other_spelling.get(spelling(name))

    @cached_property
    def _by_other_spelling(self) -> dict[str, Skill]:
        """Names in any letter case, then folders' names, then names without their `plugin:`."""
        skills = self._by_name.values()
        spellings = [(skill.name, skill) for skill in skills]
        spellings += [
            (os.path.basename(skill.folder or ""), skill)
            for skill in skills
            if os.path.basename(skill.path or "").lower() == "skill.md" and not skill.plugin
        ]
        spellings += [(skill.name.partition(":")[2], skill) for skill in skills if skill.plugin]
        return {spelling(name): skill for name, skill in reversed(spellings)}
