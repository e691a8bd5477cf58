"""Finding the folders that the globs in `extra-roots` name."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from forge_skills import store
from forge_skills.files import is_below, is_inside, is_skill_md, list_names
from forge_skills.places import DEPENDENCY_FOLDERS
from forge_skills.watchdog import TimeLimit

_MAX_LEVELS = 8  # that ** stands for
_WILDCARD = re.compile(r"[*?[]")
_ADVICE = "Name the folders more closely, with * in place of **."


def expand(patterns: Sequence[str], base: str, *, stays_inside: bool) -> list[str]:
    """`base` is the project or home, whose own path is never read as a glob. A plain path need not exist."""
    stamps: store.Stamps = {}

    def matching(folders: list[str], part: str, *, follows_links: bool = True) -> list[str]:
        found = []
        for folder in folders:
            limit.check()
            stamps[folder] = store.stamp(folder)
            for entry in _entries(folder):
                # A folder may really be named [id].
                if entry.name != part and not (_is_open(entry.name, part) and fnmatchcase(entry.name, part)):
                    continue
                if entry.is_symlink():
                    stamps[entry.path] = store.stamp(entry.path)
                    is_allowed = follows_links and (is_inside(entry.path, base) or not stays_inside)
                    if is_allowed and os.path.isdir(entry.path):
                        found.append(entry.path)
                elif entry.is_dir():
                    found.append(entry.path)
        return found

    def folders_of(pattern: str) -> list[str]:
        if is_skill_md(pattern):  # it names the folders that have one
            folders = folders_of(os.path.dirname(pattern))
            stamps.update(store.stamps(folders))
            return [folder for folder in folders if any(map(is_skill_md, list_names(folder)))]
        wildcard = _WILDCARD.search(pattern, len(base) if is_below(pattern, base) else 0)
        if wildcard is None:
            return [pattern]
        top = os.path.dirname(pattern[: wildcard.end()])
        folders = [top] if is_inside(top, base) or not stays_inside else []
        for part in filter(None, pattern[len(top) :].split(os.sep)):
            if part != "**":
                folders = matching(folders, part)
                continue
            level = folders
            for _ in range(_MAX_LEVELS):
                level = matching(level, "*", follows_links=False)
                folders = list(dict.fromkeys(folders + level))
        return sorted(folders, key=lambda path: path.split(os.sep))

    def search() -> tuple[list[str], store.Stamps]:
        return [folder for pattern in patterns for folder in folders_of(pattern)], stamps

    with TimeLimit("Searching for the folders that extra-roots names", _ADVICE) as limit:
        return list(store.remember("roots", (patterns, base), search))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def _is_open(name: str, part: str) -> bool:
    """As in a shell, only a part that starts with a dot matches a hidden folder."""
    return name.lower() not in (*DEPENDENCY_FOLDERS, ".git") and (part.startswith(".") or not name.startswith("."))
