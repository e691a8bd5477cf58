"""Finding the folders that the globs in `extra-roots` name."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase

from forge_skills import store
from forge_skills.files import is_below, is_skill_md, list_names
from forge_skills.places import DEPENDENCY_FOLDERS
from forge_skills.watchdog import TimeLimit

_MAX_LEVELS = 8  # that ** stands for
_ADVICE = "Name the folders more closely, with * in place of **."


def expand(patterns: Sequence[str], base: str, *, stays_inside: bool) -> list[str]:
    """`base` is the project or home, whose own path is never read as a glob. A plain path need not exist."""
    with TimeLimit("Searching for the folders that extra-roots names", _ADVICE) as limit:
        search = _Search(base, stays_inside, limit)
        paths: list[str] = store.remember("roots", (patterns, base), lambda: (search.all(patterns), search.stamps))
    return paths


class _Search:
    def __init__(self, base: str, stays_inside: bool, limit: TimeLimit) -> None:
        self.stamps: store.Stamps = {}
        self._base, self._stays_inside, self._limit = base, stays_inside, limit

    def all(self, patterns: Sequence[str]) -> list[str]:
        return [folder for pattern in patterns for folder in self._folders(pattern)]

    def _folders(self, pattern: str) -> list[str]:
        """A pattern that ends in /SKILL.md names the folders that have one."""
        if is_skill_md(pattern):
            folders = self._folders(os.path.dirname(pattern))
            return [folder for folder in folders if any(map(is_skill_md, self._names(folder)))]
        top = self._base if is_below(pattern, self._base) else os.path.splitdrive(pattern)[0] + os.sep
        if not _is_glob(pattern[len(top) :]):
            return [pattern]
        folders = [top]
        for part in filter(None, pattern[len(top) :].split(os.sep)):
            if part != "**":
                folders = self._matching(folders, part)
                continue
            level = folders
            for _ in range(_MAX_LEVELS):
                level = [path for path in self._matching(level, "*") if not os.path.islink(path)]
                folders = list(dict.fromkeys(folders + level))
        return sorted(folders, key=lambda path: path.split(os.sep))

    def _matching(self, folders: list[str], part: str) -> list[str]:
        found = []
        for folder in folders:
            names = {part}  # a folder may really be named [id]
            if _is_glob(part):
                names |= {name for name in self._names(folder) if _is_open(name, part) and fnmatchcase(name, part)}
            for name in names:
                path = os.path.join(folder, name)
                if os.path.islink(path) or not _is_glob(part):
                    self.stamps[path] = store.stamp(path)
                if os.path.isdir(path) and not (self._stays_inside and self._leads_out(path)):
                    found.append(path)
        return found

    def _leads_out(self, path: str) -> bool:
        return os.path.islink(path) and not is_below(os.path.realpath(path), self._base)

    def _names(self, folder: str) -> list[str]:
        self._limit.check()
        self.stamps[folder] = store.stamp(folder)
        return list_names(folder)


def _is_glob(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


def _is_open(name: str, part: str) -> bool:
    """As in a shell, only a part that starts with a dot matches a hidden folder."""
    return name.lower() not in (*DEPENDENCY_FOLDERS, ".git") and (part.startswith(".") or not name.startswith("."))
