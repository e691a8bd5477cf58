"""Finding what a user means by a name. Names are only compared, never joined to a path."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from forge_skills.errors import ForgeError
from forge_skills.skills.model import Catalog, Skill
from forge_skills.text import composed

if TYPE_CHECKING:
    from forge_skills.skills.folders import Folder

Target: TypeAlias = "Skill | Folder"
T = TypeVar("T")
_MOST_NAMED = 8


class UnknownSkill(ForgeError):
    """No single skill goes by that name."""


def spelling(name: str) -> str:
    """The form in which names are compared."""
    return composed(name).strip().removeprefix("/").casefold()


def _grouped(targets: Iterable[T], keys: Callable[[T], Iterable[str]]) -> dict[str, list[T]]:
    groups: dict[str, list[T]] = {}
    for target in targets:
        for key in set(keys(target)):
            groups.setdefault(key, []).append(target)
    return groups


class Names:
    """One catalog's names. Make one and pass it on: each table is built once, when a name first needs it.

    Letter case, a leading slash and a missing `plugin:` are forgiven. Folders and their members come from
    `catalog.roots`, so a caller that hides skills must drop their roots as well.
    """

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._found: dict[str, Sequence[Target]] = {}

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
        if name not in self._found:
            self._found[name] = next(filter(None, self._readings(name)), ())
        return self._found[name]

    def _readings(self, name: str) -> Iterator[Sequence[Target]]:
        """What the name could mean, likeliest reading first. A skill's own name costs no look at the disk."""
        for exact in name, name.strip().removeprefix("/"):
            yield [self.listed[exact]] if exact in self.listed else []
        wanted = spelling(name)
        yield self._skills.get(wanted, [])
        folders, members = self._folders.get(wanted, []), self._members.get(wanted, [])
        yield _first_root([folder for folder in folders if not folder.plugin])
        if not self.catalog.roots:  # a filtered catalog has no folders to look in, but its skills still have theirs
            yield _first_root(self._entries.get(wanted, []))
        yield self._in_plugins.get(wanted, [])
        yield folders
        yield _first_root([member for member in members if not member.plugin])
        yield members
        yield _first_root(self._files.get(wanted, []))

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
        known = {spelling(target.name.partition(":")[2]): target for target in targets if ":" in target.name}
        known |= {spelling(target.name): target for target in targets}
        close = get_close_matches(wanted[:200], known, n=5, cutoff=0.7)
        close += sorted((key for key in known if key.startswith(wanted) or (wanted[2:] and wanted in key)), key=len)
        close = close or get_close_matches(wanted[:200], known, n=3)
        nearest = list({known[key].name: known[key] for key in close}.values())[:5]
        return f"Did you mean {_listed(nearest)}?" if nearest else "Run `forge list` to see them all."

    @cached_property
    def _skills(self) -> dict[str, list[Skill]]:
        return _grouped(self.catalog.skills, lambda skill: [spelling(skill.name)])

    @cached_property
    def _entries(self) -> dict[str, list[Skill]]:
        entries = (skill for skill in self.catalog.skills if skill.is_skill_md)
        return _grouped(entries, lambda skill: [spelling(os.path.basename(skill.folder or ""))])

    @cached_property
    def _in_plugins(self) -> dict[str, list[Skill]]:
        skills = (skill for skill in self.catalog.skills if skill.plugin)
        return _grouped(skills, lambda skill: [spelling(skill.name.partition(":")[2])])

    @cached_property
    def _unlisted(self) -> "tuple[list[Folder], list[Skill]]":
        # Imported late, because a warm delegation that names a listed skill never gets here.
        from forge_skills.skills.folders import find_folders

        return find_folders(self.catalog)

    @cached_property
    def _folders(self) -> "dict[str, list[Folder]]":
        return _grouped(self._unlisted[0], _long_and_short)

    @cached_property
    def _members(self) -> dict[str, list[Skill]]:
        return _grouped(self._unlisted[1], _long_and_short)

    @cached_property
    def _files(self) -> dict[str, list[Skill]]:
        """By a file's name, whatever its header says, and by `folder:member` where the short form would have done."""
        from forge_skills.skills.folders import file_name

        files: dict[str, list[Skill]] = {}
        for folder in self._unlisted[0]:
            for member in folder.members:
                if member is not folder.entry and member.path and member.folder == folder.path:
                    stem = file_name(member.path)
                    for name in stem, f"{folder.name}:{stem}":
                        files.setdefault(spelling(name), []).append(member)
        return files


def _long_and_short(target: Target) -> list[str]:
    """A folder's or an unlisted member's name, with and without what qualifies it."""
    return [spelling(target.name), spelling(target.name.rpartition(":")[2])]


def _first_root(targets: Sequence[Target]) -> list[Target]:
    """As with skills, an earlier root wins a name."""
    return [target for target in targets if target.root == targets[0].root]


def _listed(targets: Sequence[Target]) -> str:
    names = [target.name for target in targets[:_MOST_NAMED]]
    if len(targets) > _MOST_NAMED:
        names.append(f"{len(targets) - _MOST_NAMED:,} more")
    return f"{', '.join(names[:-1])} or {names[-1]}" if len(names) > 1 else names[0]
