"""The folders under the roots, and those of their members that the catalog does not list."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

from forge_skills import store
from forge_skills.checksums import digest_of
from forge_skills.files import is_skill_md
from forge_skills.skills.collect import Collection, exclusion
from forge_skills.skills.model import Catalog, Root, Skill
from forge_skills.skills.reading import Reader, is_markdown
from forge_skills.text import counted, is_printable_path, one_line
from forge_skills.watchdog import TimeLimit

_PAPERWORK = frozenset({"readme", "license", "licence", "changelog", "contributing", "code_of_conduct", "notice"})


class Folder(NamedTuple):
    name: str
    path: str
    root: str
    plugin: str | None
    entry: Skill | None
    members: tuple[Skill, ...]  # in reading order, the entry point first

    @property
    def default(self) -> Skill | None:
        """What the folder's name loads, unless there is a choice to make."""
        return self.entry or (self.members[0] if len(self.members) == 1 else None)


T = TypeVar("T", Folder, Skill)


def find_folders(catalog: Catalog) -> tuple[list[Folder], list[Skill]]:
    """Folders and unlisted members, in order of precedence. A name that is taken becomes `folder:name`."""
    if not catalog.roots:
        return [], []
    listed = [skill.file for skill in catalog.skills]
    shadowed = [problem.path for problem in catalog.problems if problem.kind == "shadowed"]
    # Kept between runs, because a skill that names a missing sub-skill comes here on every delegation.
    key = list(map(tuple, catalog.roots)), digest_of((listed, shadowed)), Skill._fields
    layouts, records = store.remember("folders", key, lambda: _Survey(listed, shadowed).of(catalog.roots))
    unlisted = _qualified(list(map(Skill._make, records)), catalog.skills)
    skills = {skill.path: skill for skill in (*catalog.skills, *unlisted)}
    folders = []
    for path, root, plugin, entry, members in layouts:
        in_order = tuple(skills[member] for member in members)
        folders.append(Folder(_base_name(path), path, root, plugin, skills[entry] if entry else None, in_order))
    return _qualified(folders, ()), unlisted


def _qualified(targets: list[T], skills: Sequence[Skill]) -> list[T]:
    """A name that a skill has, or that a root has twice, gets its folder's before it. A plugin's name goes first."""
    taken = {skill.name.rpartition(":")[2].casefold() for skill in skills}
    counts = Counter((target.root, target.name.casefold()) for target in targets)
    renamed = []
    for target in targets:
        name, parent = target.name, os.path.dirname(target.path or "")
        if parent != target.root and (name.casefold() in taken or counts[target.root, name.casefold()] > 1):
            name = f"{_base_name(parent)}:{name}"
        renamed.append(target._replace(name=f"{target.plugin}:{name}" if target.plugin else name))
    return renamed


def _base_name(path: str) -> str:
    return one_line(os.path.basename(path))


class _Survey:
    """Walks the roots for folders and their members, and gives them as plain data."""

    def __init__(self, listed: list[str], shadowed: list[str]) -> None:
        self._listed, self._shadowed = set(listed), set(shadowed)
        self._reader = Reader()
        self._collection = Collection(self._reader)
        self._limit = TimeLimit("Reading the files beside the skills")
        self._unlisted: list[tuple[Any, ...]] = []

    def of(self, roots: tuple[Root, ...]) -> tuple[Any, store.Stamps]:
        entries: dict[Root, dict[str, str | None]] = {root: {} for root in roots}  # each folder's, if it has one
        for found in self._collection.walk.through(roots).files:
            folder, known = os.path.dirname(found.path), entries[found.root]
            is_listed = found.path in self._listed
            if found.is_entry and (is_listed or not found.is_foreign):
                known[folder] = found.path
            elif folder != found.root.path and not found.is_foreign:
                above = [known.get(up) or "" for up in _up_to_root(folder, found.root)]
                if is_listed or not any(map(is_skill_md, above)):
                    known.setdefault(folder, None)
        with self._limit:
            layouts = [layout for root in roots for layout in self._layouts(root, entries[root])]
        self._reader.save()
        return (layouts, self._unlisted), self._collection.stamps() | self._collection.git_stamps()

    def _layouts(self, root: Root, entries: dict[str, str | None]) -> list[tuple[Any, ...]]:
        members: dict[str, list[str]] = {}
        closed: set[str] = set()
        for folder, entry in entries.items():
            chain = _up_to_root(folder, root)
            if entry and not (entry in self._listed or (entry in self._shadowed and self._admit(entry, root, folder))):
                closed.add(folder)  # broken or excluded: its other files do not stand in for it
            is_open = closed.isdisjoint(chain) and not any(_is_excluded(_base_name(up), root) for up in chain)
            others = []
            for name in self._collection.walk.markdown[folder]:
                path = os.path.join(folder, name)
                is_member = is_open and not name.startswith(".") and name.lower().partition(".")[0] not in _PAPERWORK
                if path != entry and (path in self._listed or (is_member and self._admit(path, root, path[:-3]))):
                    others.append(path)
            heads = [entry] if entry and folder not in closed else []
            members.setdefault(folder, []).extend(heads + others)
            # The folders above do not show a skill's side files.
            shown = heads + [path for path in others if not entry or path in self._listed]
            for above in chain[1:]:
                members.setdefault(above, []).extend(shown)
        layouts = []
        for folder, paths in members.items():
            entry = entries.get(folder)
            if paths and folder not in closed and (entry or not _is_excluded(_base_name(folder), root)):
                paths.sort(key=lambda path: (path != entry, _order(path)))
                layouts.append((folder, root.path, root.plugin, entry, paths))
        return layouts

    def _admit(self, path: str, root: Root, named_after: str) -> bool:
        """Take an unlisted file if it may be loaded, by the catalog's rules less the need for a header."""
        self._limit.next_item()
        file = self._reader.read(path, root.path)
        name = file.name or _base_name(named_after)
        if file.fault or not is_markdown(path, file) or not is_printable_path(path) or _is_excluded(name, root):
            return False
        self._unlisted.append(tuple(file.as_skill(name, path, root)))
        return True


def _is_excluded(name: str, root: Root) -> bool:
    return bool(exclusion(name, root.exclude) or (root.plugin and exclusion(f"{root.plugin}:{name}", root.exclude)))


def _up_to_root(folder: str, root: Root) -> list[str]:
    """A folder and those above it, short of the root."""
    chain = [folder]
    while len(above := os.path.dirname(chain[-1])) > len(root.path):
        chain.append(above)
    return chain


def _order(path: str) -> list[list[str | int]]:
    """Name order, in which step-2 comes before step-10."""
    parts = (re.split("([0-9]+)", part) for part in path[:-3].casefold().split(os.sep))
    return [[int(piece) if place % 2 else piece for place, piece in enumerate(pieces)] for pieces in parts]


class KnownName(NamedTuple):
    name: str
    description: str
    argument_hint: str = ""


def completions(catalog: Catalog, *, for_user: bool = True) -> list[KnownName]:
    """Skills, folders and members, sorted by name.

    With `for_user`, only user-invocable ones. Without it, every name that stands for exactly one skill.
    """
    folders, members = find_folders(catalog)
    # The files beside a SKILL.md load by name, but are mostly reference material that would crowd the list.
    quiet = {folder.path for folder in folders if folder.entry and folder.entry.is_skill_md}
    shadowed = {problem.path for problem in catalog.problems if problem.kind == "shadowed"}
    listed = {skill.digest for skill in catalog.skills}
    meanings = {skill.name: [skill] for skill in catalog.skills}  # the skills that each name may load
    for folder in folders:
        if folder.entry is None or len(folder.members) > 1:
            meanings.setdefault(folder.name, [folder.default] if folder.default else list(folder.members))
    for member in members:
        if member.folder not in quiet and member.path not in shadowed and member.digest not in listed:
            meanings.setdefault(member.name, [member])

    known = []
    for name in sorted(meanings, key=str.casefold):
        skills = [skill for skill in meanings[name] if skill.user_invocable or not for_user]
        if skills and len(meanings[name]) == 1:
            known.append(KnownName(name, one_line(skills[0].description), skills[0].argument_hint))
        elif skills and for_user:
            first = ", ".join(skill.name for skill in skills[:10])
            known.append(KnownName(name, f"Folder of {counted(len(skills), 'skill')}: {first}"))
    return known
