"""Finding what a user means by a name. Names are only compared, never joined to a path."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from forge_skills.errors import ForgeError
from forge_skills.skills.model import Catalog, Skill
from forge_skills.text import composed

if TYPE_CHECKING:
    from forge_skills.skills.folders import Folder

Target: TypeAlias = "Skill | Folder"
T = TypeVar("T", bound=Target)
_MOST_NAMED = 8


class UnknownSkill(ForgeError):
    """No single skill goes by that name."""


def spelling(name: str) -> str:
    """The form in which names are compared."""
    return composed(name).strip().removeprefix("/").casefold()


class Names:
    """One catalog's names. Make one and pass it on: each table is built once, when a name first needs it.

    Letter case, a leading slash and a missing `plugin:` are forgiven. Folders and their members come from
    `catalog.roots`, so a caller that hides skills must drop their roots as well.
    """

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog

    @cached_property
    def listed(self) -> dict[str, Skill]:
        """The catalog's skills by their exact names."""
        return {skill.name: skill for skill in self.catalog.skills}

    def get(self, name: str) -> Skill | None:
        """What `find` finds, or None, without the cost of working out advice."""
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
        """The one skill that a name stands for. A folder stands for its entry point, or for its only member."""
        found = self.resolve(name)
        if isinstance(found, Skill):
            return found
        if found.default is None:
            raise UnknownSkill(f"{name!r} is a folder with no entry point. Name a member: {_listed(found.members)}.")
        return found.default

    def resolve(self, name: str) -> Target:
        """The one skill, folder or folder's member that a name stands for."""
        matches = self._matches(name)
        if not matches:
            raise UnknownSkill(f"No skill named {name!r}. {self._advice(name)}")
        if len(matches) > 1:
            raise UnknownSkill(f"{name!r} could be {_listed(matches)}. Name one of them.")
        return matches[0]

    def _matches(self, name: str) -> Sequence[Target]:
        """A skill's own name costs no look at the disk."""
        for exact in name, name.strip().removeprefix("/"):
            if exact in self.listed:
                return [self.listed[exact]]
        return self._spelled.get(spelling(name)) or self._aliases.get(spelling(name), [])

    def _advice(self, name: str) -> str:
        from difflib import get_close_matches

        wanted = spelling(name)
        if wanted.strip(".") == "" or "/" in wanted or "\\" in wanted:
            return "Give a name, not a path. Run `forge list` to see them all."
        for problem in self.catalog.problems:
            if problem.kind == "skipped" and spelling(os.path.basename(os.path.dirname(problem.path))) == wanted:
                return f"{problem.path} was skipped: {problem.message}. {problem.fix}"
        folders, members = self._unlisted
        targets: list[Target] = [*members, *folders, *self.catalog.skills]
        known = {spelling(name): target for target in targets for name in _long_and_short(target)}
        close = get_close_matches(wanted[:200], known, n=5, cutoff=0.7)
        close += sorted((key for key in known if key.startswith(wanted) or (wanted[2:] and wanted in key)), key=len)
        close = close or get_close_matches(wanted[:200], known, n=3)
        nearest = list({known[key].name: known[key] for key in close}.values())[:5]
        return f"Did you mean {_listed(nearest)}?" if nearest else "Run `forge list` to see them all."

    @cached_property
    def _spelled(self) -> dict[str, list[Target]]:
        return _grouped(self.catalog.skills, lambda skill: [skill.name])

    @cached_property
    def _unlisted(self) -> "tuple[list[Folder], list[Skill]]":
        from forge_skills.skills.folders import find_folders  # a warm delegation that names a listed skill skips it

        return find_folders(self.catalog)

    @cached_property
    def _aliases(self) -> dict[str, list[Target]]:
        """All the other names. The first reading that fits wins, and among folders and members the first root."""
        folders, members = self._unlisted
        skills = self.catalog.skills
        # A filtered catalog has no folders to look in, but its skills still have theirs.
        entries = [skill for skill in skills if skill.is_skill_md and not self.catalog.roots]
        in_plugins = [skill for skill in skills if skill.plugin]
        files = {}  # each member's other names, which its header cannot change
        for folder in folders:
            for member in folder.members:
                if member is not folder.entry and member.folder == folder.path:
                    stem = os.path.basename(member.file)[: -len(".md")]
                    files[member] = [stem, f"{folder.name}:{stem}"]
        readings = [
            _first_root(_grouped([folder for folder in folders if not folder.plugin], _long_and_short)),
            _first_root(_grouped(entries, lambda skill: [os.path.basename(skill.folder or "")])),
            _grouped(in_plugins, lambda skill: [skill.name.partition(":")[2]]),
            _grouped(folders, _long_and_short),
            _first_root(_grouped(members, _long_and_short)),
            _first_root(_grouped(files, files.__getitem__)),
        ]
        aliases: dict[str, list[Target]] = {}
        for reading in reversed(readings):
            aliases |= reading
        return aliases


def _grouped(targets: Iterable[T], names: Callable[[T], Iterable[str]]) -> dict[str, list[Target]]:
    groups: dict[str, list[Target]] = {}
    for target in targets:
        for name in set(map(spelling, names(target))):
            groups.setdefault(name, []).append(target)
    return groups


def _long_and_short(target: Target) -> list[str]:
    """A folder's or an unlisted member's name, with and without what qualifies it."""
    return [target.name, target.name.rpartition(":")[2]]


def _first_root(groups: dict[str, list[Target]]) -> dict[str, list[Target]]:
    return {name: [each for each in group if each.root == group[0].root] for name, group in groups.items()}


def _listed(targets: Sequence[Target]) -> str:
    names = [target.name for target in targets[:_MOST_NAMED]]
    if len(targets) > _MOST_NAMED:
        names.append(f"{len(targets) - _MOST_NAMED:,} more")
    return f"{', '.join(names[:-1])} or {names[-1]}" if len(names) > 1 else names[0]
