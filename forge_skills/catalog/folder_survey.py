"""Surveying the roots for folders that can be loaded by name, and for their members."""

import os
import re
from typing import Any

from forge_skills.catalog.collect import exclusion_of, leads_to_markdown, read_skill_file
from forge_skills.catalog.folders import base_name, file_name
from forge_skills.catalog.memo import Memo
from forge_skills.catalog.walk import Walker, list_folder
from forge_skills.core.model import Catalog, Root, Skill
from forge_skills.core.text import is_printable_path

_PAPERWORK = frozenset({"readme", "license", "licence", "changelog", "contributing", "code_of_conduct", "notice"})


class Survey:
    """Collects plain data, which a Memo can keep."""

    def __init__(self, catalog: Catalog, memo: Memo) -> None:
        self._memo = memo
        self._walker = Walker(memo, [])
        self._listed = {skill.path for skill in catalog.skills}
        self._shadowed = {problem.path for problem in catalog.problems if problem.kind == "shadowed"}
        self.folders: list[tuple[str, int, str | None, list[str]]] = []  # path, root's position, entry, members
        self.unlisted: dict[str, tuple[Any, ...]] = {}  # by path, the members that the catalog does not have
        for position, root in enumerate(catalog.roots):
            self._add_root(position, root)

    def _add_root(self, position: int, root: Root) -> None:
        entries: dict[str, str | None] = {}
        for found in self._walker.walk(root):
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
            is_open = closed.isdisjoint(chain) and not any(_is_excluded(base_name(up), root) for up in chain)
            others = [path for path in self._files(folder) if path != entry]
            others = [path for path in others if path in self._listed or (is_open and self._admit(path, root))]
            heads = [entry] if entry and folder not in closed else []
            members.setdefault(folder, []).extend(heads + others)
            # To the folders above, a skill's side files are its own business.
            shown = heads + [path for path in others if not entry or path in self._listed]
            for above in chain[1:]:
                members.setdefault(above, []).extend(shown)
        for folder, paths in members.items():
            entry = entries.get(folder)
            if paths and folder not in closed and (entry or not _is_excluded(base_name(folder), root)):
                paths.sort(key=lambda path: (path != entry, _order(path)))
                self.folders.append((folder, position, entry, paths))

    def _files(self, folder: str) -> list[str]:
        try:
            files, _, links = self._memo.read(folder, list_folder)
        except OSError:
            return []
        return [os.path.join(folder, name) for name in (*files, *links) if name[-3:].lower() == ".md"]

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
        try:
            fault, record = self._memo.read(path, read_skill_file)
        except OSError:
            return False
        if fault:
            return False
        has_header, repairs, declared, description, details = record
        if (not has_header or "fence" in repairs) and not leads_to_markdown(path):
            return False
        name = declared or (base_name(os.path.dirname(path)) if is_entry else file_name(path))
        if _is_excluded(name, root):
            return False
        self.unlisted[path] = tuple(Skill(name, root.scope, description, path, root.path, root.plugin, None, *details))
        return True


def _up_to_root(folder: str, root: Root) -> list[str]:
    """A folder and those above it, short of the root."""
    chain = [folder]
    while len(above := os.path.dirname(chain[-1])) > len(root.path):
        chain.append(above)
    return chain


def _is_resource(folder: str, root: Root, entries: dict[str, str | None]) -> bool:
    return any(os.path.basename(entries.get(up) or "").lower() == "skill.md" for up in _up_to_root(folder, root))


def _is_excluded(name: str, root: Root) -> bool:
    return exclusion_of(f"{root.plugin}:{name}" if root.plugin else name, name, root.exclude) is not None


def _order(path: str) -> list[list[str | int]]:
    """Name order, in which step-2 comes before step-10."""
    parts = (re.split("([0-9]+)", part) for part in path[:-3].casefold().split(os.sep))
    return [[int(piece) if place % 2 else piece for place, piece in enumerate(pieces)] for pieces in parts]
