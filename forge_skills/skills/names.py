"""Finding what a user means by a name. Names are only compared, never joined to a path."""

import os
from collections import ChainMap
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

from ..errors import ForgeError
from ..text import composed
from .model import Catalog, Skill

if TYPE_CHECKING:
    from .folders import Folder

Target: TypeAlias = "Skill | Folder"
_MOST_NAMED = 8
_SEE_ALL = "Run `forge list` to see them all."


class UnknownSkill(ForgeError):
    """No single skill goes by that name."""


def spelling(name: str) -> str:
    return composed(name).strip().removeprefix("/").casefold()


class Names:
    """One catalog's names. Folders come from `catalog.roots`, so a caller that hides skills must drop those too."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog

    @cached_property
    def listed(self) -> dict[str, Skill]:
        return {skill.name: skill for skill in self.catalog.skills}

    def get(self, name: str) -> Skill | None:
        matches = self._matches(name)
        if len(matches) != 1:
            return None
        return matches[0] if isinstance(matches[0], Skill) else matches[0].default

    def required(self, name: str, parent: Skill) -> Skill | None:
        """The skill that `parent` means by a name. A plugin means its own before a namesake elsewhere."""
        if parent.plugin and (sibling := self.listed.get(f"{parent.plugin}:{name}")):
            return sibling
        return self.get(name)

    def find(self, name: str) -> Skill:
        """A folder stands for its entry point, or for its only member."""
        found = self.resolve(name)
        if isinstance(found, Skill):
            return found
        if found.default is None:
            raise UnknownSkill(f"{name!r} is a folder with no entry point. Name a member: {_listed(found.members)}.")
        return found.default

    def resolve(self, name: str) -> Target:
        matches = self._matches(name)
        if not matches:
            raise UnknownSkill(f"No skill named {name!r}. {self._advice(spelling(name))}")
        if len(matches) > 1:
            raise UnknownSkill(f"{name!r} could be {_listed(matches)}. Name one of them.")
        return matches[0]

    def _matches(self, name: str) -> Sequence[Target]:
        """A skill's own name costs no look at the disk."""
        if exact := self.listed.get(name) or self.listed.get(name.strip().removeprefix("/")):
            return [exact]
        if skills := self._spelled.get(spelling(name)):
            return skills
        others = self._aliases.get(spelling(name), [])
        # The first root wins a name, but no plugin comes before another.
        return [other for other in others if others[0].plugin or other.root == others[0].root]

    def _advice(self, wanted: str) -> str:
        from difflib import get_close_matches

        if wanted.strip(".") == "" or "/" in wanted or "\\" in wanted:
            return f"Give a name, not a path. {_SEE_ALL}"
        for problem in self.catalog.problems:
            if problem.kind == "skipped" and spelling(os.path.basename(os.path.dirname(problem.path))) == wanted:
                return f"{problem.path} was skipped: {problem.message}. {problem.fix}"
        known = self._aliases | self._spelled
        close = get_close_matches(wanted[:200], known) + sorted((key for key in known if wanted in key), key=len)
        nearest = list({known[key][0].name: known[key][0] for key in close}.values())[:5]
        return f"Did you mean {_listed(nearest)}?" if nearest else _SEE_ALL

    @cached_property
    def _spelled(self) -> dict[str, list[Target]]:
        return _grouped((skill.name, skill) for skill in self.catalog.skills)

    @cached_property
    def _aliases(self) -> dict[str, list[Target]]:
        """All the other names. The first reading that fits wins."""
        from .folders import find_folders  # a warm delegation that names a listed skill skips it

        folders, members = find_folders(self.catalog)
        skills = self.catalog.skills
        files = []
        for folder in folders:
            for member in folder.members:
                if member is not folder.entry and member.folder == folder.path:
                    stem = os.path.basename(member.file)[: -len(".md")]
                    files += [(stem, member), (f"{folder.name}:{stem}", member)]
        readings = ChainMap(
            _long_and_short(folder for folder in folders if not folder.plugin),
            _grouped((skill.name.partition(":")[2], skill) for skill in skills if skill.plugin),
            _long_and_short(folders),
            _grouped((os.path.basename(skill.folder or ""), skill) for skill in skills if skill.is_skill_md),
            _long_and_short(members),
            _grouped(files),
        )
        return dict(readings)


def _grouped(named: Iterable[tuple[str, Target]]) -> dict[str, list[Target]]:
    groups: dict[str, list[Target]] = {}
    for name, target in named:
        groups.setdefault(spelling(name), []).append(target)
    return groups


def _long_and_short(targets: Iterable[Target]) -> dict[str, list[Target]]:
    return _grouped((name, target) for target in targets for name in {target.name, target.name.rpartition(":")[2]})


def _listed(targets: Sequence[Target]) -> str:
    names = [target.name for target in targets[:_MOST_NAMED]]
    if len(targets) > _MOST_NAMED:
        names.append(f"{len(targets) - _MOST_NAMED:,} more")
    return f"{', '.join(names[:-1])} or {names[-1]}" if len(names) > 1 else names[0]
