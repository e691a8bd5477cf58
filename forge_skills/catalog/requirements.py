"""Finding the skill that a name in `required-sub-skills` stands for."""

from forge_skills.catalog.names import look_up
from forge_skills.core.model import Catalog, Skill


class Requirements:
    """Resolves each name once: a catalog may hold thousands of requirements, and any of them may be missing."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._known: dict[str, Skill | None] = {skill.name: skill for skill in catalog.skills}

    def find(self, name: str, parent: Skill) -> Skill | None:
        # A plugin means its own skill before a namesake elsewhere.
        if parent.plugin and (sibling := self._known.get(f"{parent.plugin}:{name}")):
            return sibling
        if name not in self._known:
            self._known[name] = look_up(self._catalog, name)
        return self._known[name]
