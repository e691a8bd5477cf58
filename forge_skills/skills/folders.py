"""The folders under the roots, and those of their members that the catalog does not list."""

import os
import re
from functools import lru_cache
from typing import NamedTuple

from forge_skills import cache
from forge_skills.files import is_skill_md
from forge_skills.memo import Memo
from forge_skills.skills.collect import Exclusions, Reader
from forge_skills.skills.model import Catalog, Root, Skill
from forge_skills.skills.walk import Contents, Walker, leads_to_markdown, list_folder
from forge_skills.text import counted, is_printable_path, one_line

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


class _Layout(NamedTuple):
    """A folder as the cache keeps it, with paths in place of skills."""

    path: str
    root_index: int
    entry: str | None
    members: list[str]


def find_folders(catalog: Catalog) -> tuple[list[Folder], list[Skill]]:
    """Folders and unlisted members, in order of precedence. A name that is taken becomes `folder:name`."""
    layouts, unlisted = _survey(catalog)
    folders = []
    for layout in layouts:
        root = catalog.roots[layout.root_index]
        folders.append(Folder(base_name(layout.path), layout.path, root.path, root.plugin, entry=None, members=()))
    names = _unique_names([*folders, *unlisted], catalog)
    unlisted = [skill._replace(name=names[skill.path]) for skill in unlisted]
    skills = {skill.path: skill for skill in (*catalog.skills, *unlisted)}
    for index, layout in enumerate(layouts):
        entry = skills[layout.entry] if layout.entry else None
        members = tuple(skills[path] for path in layout.members)
        folders[index] = folders[index]._replace(name=names[layout.path], entry=entry, members=members)
    return folders, unlisted


def _unique_names(targets: list[Folder | Skill], catalog: Catalog) -> dict[str | None, str]:
    """By path. Copies at one place under several roots share a name, which the first of them wins."""
    taken = {skill.name.casefold() for skill in catalog.skills}
    taken |= {name.partition(":")[2] for name in taken}
    claims: dict[str, list[Folder | Skill]] = {}
    for target in targets:
        claims.setdefault(_prefixed(target, target.name).casefold(), []).append(target)
    names = {}
    for key, (first, *others) in claims.items():
        is_free = not (isinstance(first, Skill) and key in taken) and all(other.root != first.root for other in others)
        for target in first, *others:
            name = target.name
            if not (is_free and _place(target) == _place(first)) and (parent := os.path.dirname(_place(target))):
                name = f"{base_name(parent)}:{name}"
            names[target.path] = _prefixed(target, name)
    return names


def _place(target: Folder | Skill) -> str:
    return (target.path or "")[len(target.root or "") + 1 :]


def file_name(path: str) -> str:
    return base_name(path)[: -len(".md")]


def base_name(path: str) -> str:
    return one_line(os.path.basename(path))


def _prefixed(target: Folder | Skill, name: str) -> str:
    return f"{target.plugin}:{name}" if target.plugin else name


def _survey(catalog: Catalog) -> tuple[list[_Layout], list[Skill]]:
    """Kept between runs, because a skill that names a missing sub-skill comes here on every delegation."""
    if not catalog.roots:
        return [], []
    project = next((root.checkout for root in catalog.roots if root.scope == "project" and not root.plugin), None)
    memo = Memo(cache.project_cache(project, "folders"), cache.code_digest(*cache.READING_CODE))
    inputs = (
        [tuple(root) for root in catalog.roots],
        cache.digest_of([skill.path for skill in catalog.skills]),
        [problem.path for problem in catalog.problems if problem.kind == "shadowed"],
    )
    result = memo.result(inputs)
    if result is None:
        survey = _Survey(catalog, memo)
        result = {"folders": list(map(tuple, survey.folders)), "unlisted": list(map(tuple, survey.unlisted.values()))}
        memo.save(inputs, result)
    return list(map(_Layout._make, result["folders"])), list(map(Skill._make, result["unlisted"]))


class _Survey:
    """Walks the roots for folders and their members."""

    def __init__(self, catalog: Catalog, memo: Memo) -> None:
        self._memo = memo
        self._walker, self._reader = Walker(memo, []), Reader(memo)
        self._exclusions = lru_cache(Exclusions)  # roots with the same globs share one budget
        self._listed = {skill.path for skill in catalog.skills}
        self._shadowed = {problem.path for problem in catalog.problems if problem.kind == "shadowed"}
        self.folders: list[_Layout] = []
        self.unlisted: dict[str, Skill] = {}  # by path, the members that the catalog does not have
        for position, root in enumerate(catalog.roots):
            self._add_root(position, root)
        self._reader.save()

    def _add_root(self, position: int, root: Root) -> None:
        entries: dict[str, str | None] = {}
        for found in self._walker.walk(root):
            if found.is_foreign and found.path not in self._listed:
                continue
            folder = os.path.dirname(found.path)
            if found.is_entry:
                entries[folder] = found.path
            elif folder != root.path and (found.path in self._listed or not _is_resource(folder, root, entries)):
                entries.setdefault(folder, None)
        members: dict[str, list[str]] = {}
        closed: set[str] = set()
        for folder, entry in entries.items():
            chain = _up_to_root(folder, root)
            if entry and not self._admit(entry, root, is_entry=True):
                closed.add(folder)  # broken or excluded: its other files do not stand in for it
            is_open = closed.isdisjoint(chain) and not any(self._is_excluded(base_name(up), root) for up in chain)
            others = [path for path in self._files(folder) if path != entry]
            others = [path for path in others if path in self._listed or (is_open and self._admit(path, root))]
            heads = [entry] if entry and folder not in closed else []
            members.setdefault(folder, []).extend(heads + others)
            # The folders above do not show a skill's side files.
            shown = heads + [path for path in others if not entry or path in self._listed]
            for above in chain[1:]:
                members.setdefault(above, []).extend(shown)
        for folder, paths in members.items():
            entry = entries.get(folder)
            if paths and folder not in closed and (entry or not self._is_excluded(base_name(folder), root)):
                paths.sort(key=lambda path: (path != entry, _order(path)))
                self.folders.append(_Layout(folder, position, entry, paths))

    def _is_excluded(self, name: str, root: Root) -> bool:
        prefixed = f"{root.plugin}:{name}" if root.plugin else name
        return self._exclusions(root.exclude).problem(root.path, prefixed, name) is not None

    def _files(self, folder: str) -> list[str]:
        try:
            contents = self._memo.read(folder, list_folder, Contents)
        except OSError:
            return []
        return [os.path.join(folder, name) for name in (*contents.files, *contents.links) if name[-3:].lower() == ".md"]

    def _admit(self, path: str, root: Root, *, is_entry: bool = False) -> bool:
        """Whether a file may be loaded, by the catalog's rules less the need for a header."""
        if path in self._listed:
            return True
        base = os.path.basename(path).lower()
        if is_entry:
            if path not in self._shadowed:
                return False
        elif base.startswith(".") or base.partition(".")[0] in _PAPERWORK or not is_printable_path(path):
            return False
        if not is_entry and not self._walker.may_read(path, root):
            return False
        file = self._reader.read(path, is_limited=root.checkout is not None)
        if file.fault or not (file.has_fenced_header or leads_to_markdown(path)):
            return False
        name = file.name or (base_name(os.path.dirname(path)) if is_entry else file_name(path))
        if self._is_excluded(name, root):
            return False
        self.unlisted[path] = file.as_skill(name, path, root)
        return True


def _up_to_root(folder: str, root: Root) -> list[str]:
    """A folder and those above it, short of the root."""
    chain = [folder]
    while len(above := os.path.dirname(chain[-1])) > len(root.path):
        chain.append(above)
    return chain


def _is_resource(folder: str, root: Root, entries: dict[str, str | None]) -> bool:
    return any(is_skill_md(entries.get(up) or "") for up in _up_to_root(folder, root))


def _order(path: str) -> list[list[str | int]]:
    """Name order, in which step-2 comes before step-10."""
    parts = (re.split("([0-9]+)", part) for part in path[:-3].casefold().split(os.sep))
    return [[int(piece) if place % 2 else piece for place, piece in enumerate(pieces)] for pieces in parts]


# The names that completion offers.


class KnownName(NamedTuple):
    name: str
    description: str
    argument_hint: str = ""


def completions(catalog: Catalog, *, for_user: bool = True) -> list[KnownName]:
    """Skills, folders and members, sorted by name.

    With `for_user`, only user-invocable ones. Without it, every name that stands for exactly one skill.
    """

    def wanted(skill: Skill) -> bool:
        return skill.user_invocable or not for_user

    folders, members = find_folders(catalog)
    # The files beside a SKILL.md load by name, but are mostly reference material that would crowd the list.
    quiet = {folder.path for folder in folders if folder.entry and folder.entry.is_skill_md}
    found = [_completion(skill.name, skill) for skill in catalog.skills if wanted(skill)]
    for folder in folders:
        if folder.default is None:
            if for_user and any(map(wanted, folder.members)):
                found.append(KnownName(folder.name, _contents(folder)))
        elif wanted(folder.default) and (folder.entry is None or len(folder.members) > 1):
            found.append(_completion(folder.name, folder.default))
    shadowed = {problem.path for problem in catalog.problems if problem.kind == "shadowed"}
    copies = {skill.digest for skill in catalog.skills}
    found += [
        _completion(member.name, member)
        for member in members
        if wanted(member) and member.folder not in quiet and member.path not in shadowed and member.digest not in copies
    ]
    unique = {offer.name: offer for offer in reversed(found)}
    hidden = {skill.name for skill in catalog.skills if not wanted(skill)}
    return sorted((offer for offer in unique.values() if offer.name not in hidden), key=lambda o: o.name.casefold())


def _completion(name: str, skill: Skill) -> KnownName:
    return KnownName(name, one_line(skill.description), skill.argument_hint)


def _contents(folder: Folder) -> str:
    names = [member.name for member in folder.members if member.user_invocable]
    return f"Folder of {counted(len(names), 'skill')}: {', '.join(names[:10])}"
