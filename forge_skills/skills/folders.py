"""The folders under the roots, and those of their members that the catalog does not list."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from ..files import is_skill_md
from ..text import counted, is_printable_path, one_line
from ..watchdog import TimeLimit
from .collect import exclusion
from .model import Catalog, Root, Skill
from .reading import Reader, is_markdown
from .walk import walk

_PAPERWORK = ("", "readme", "license", "licence", "changelog", "contributing", "code_of_conduct", "notice")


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
    walked, reader = walk(catalog.roots), Reader()
    skills = {skill.file: skill for skill in catalog.skills}
    loadable = skills.keys() | {problem.path for problem in catalog.problems if problem.kind == "shadowed"}
    entries = {os.path.dirname(found.path): found.path for found in walked.files if found.is_entry}
    roots = {os.path.dirname(found.path): found.root for found in walked.files}
    unlisted = []
    members: dict[tuple[str, Root], list[str]] = {}
    with TimeLimit("Reading the files beside the skills") as limit:
        for folder, root in roots.items():
            entry = entries.get(folder)
            if folder == root.path and not entry:
                continue
            chain = _up_to_root(folder, root)
            above = [entries[up] for up in chain if up in entries]
            is_resource = not entry and any(map(is_skill_md, above))
            # The other files of a broken or excluded skill do not stand in for it.
            is_closed = not loadable.issuperset(above) or any(_is_excluded(_base_name(up), root) for up in chain)
            paths = [os.path.join(folder, name) for name in walked.markdown[folder]]
            for path in filter(None, dict.fromkeys([entry, *paths])):
                limit.next_item()
                if path not in skills:
                    member = None if is_closed or is_resource else _member(path, root, reader, path == entry)
                    if member is None:
                        continue
                    unlisted.append(member)
                is_side_file = entry and path != entry and path not in skills  # which the folders above do not show
                for up in [folder] if is_side_file else chain:
                    members.setdefault((up, root), []).append(path)
    reader.save()

    unlisted = _qualified(unlisted, catalog.skills)
    skills |= {member.file: member for member in unlisted}
    folders = []
    for (folder, root), paths in members.items():
        entry = entries.get(folder, "")
        if not entry or entry in skills:
            paths.sort(key=lambda path: (path != entry, _order(path)))
            in_order = tuple(skills[path] for path in paths)
            folders.append(Folder(_base_name(folder), folder, root.path, root.plugin, skills.get(entry), in_order))
    return _qualified(folders, ()), unlisted


def _member(path: str, root: Root, reader: Reader, is_entry: bool) -> Skill | None:
    """An unlisted file may be loaded by the catalog's rules, less the need for a header."""
    if _base_name(path).lower().partition(".")[0] in _PAPERWORK or not is_printable_path(path):
        return None
    file = reader.read(path, root.path)
    name = file.name or _base_name(os.path.dirname(path) if is_entry else path[: -len(".md")])
    if file.fault or not is_markdown(path, file) or _is_excluded(name, root):
        return None
    return file.as_skill(name, path, root)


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


def _is_excluded(name: str, root: Root) -> bool:
    return bool(exclusion(name, root.exclude, root.plugin))


def _up_to_root(folder: str, root: Root) -> list[str]:
    chain = [folder]
    while len(above := os.path.dirname(chain[-1])) > len(root.path):
        chain.append(above)
    return chain


def _order(path: str) -> list[list[str | int]]:
    parts = (re.split("([0-9]+)", part) for part in path[:-3].casefold().split(os.sep))
    return [[int(piece) if place % 2 else piece for place, piece in enumerate(pieces)] for pieces in parts]


class KnownName(NamedTuple):
    name: str
    description: str
    argument_hint: str = ""


def completions(catalog: Catalog, *, for_user: bool = True) -> list[KnownName]:
    """With `for_user`, the user-invocable skills, folders and members. Without it, each name of exactly one skill."""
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
