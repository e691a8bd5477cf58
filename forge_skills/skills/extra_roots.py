"""Finding the folders that the globs in `extra-roots` name."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from forge_skills.files import is_below, is_inside, is_skill_md, list_names
from forge_skills.places import DEPENDENCY_FOLDERS, home
from forge_skills.watchdog import TimeLimit

_MAX_LEVELS = 8  # that ** stands for
_WILDCARD = re.compile(r"[*?[]")


def expand(patterns: Sequence[str], project: str | None) -> list[str]:
    """A project's globs stay inside it, and its own path is never read as one. A plain path need not exist."""
    with TimeLimit("Searching for extra-roots", "Name the folders more closely, with * in place of **.") as limit:
        return [folder for pattern in patterns for folder in _folders(pattern, project, limit)]


def _folders(pattern: str, project: str | None, limit: TimeLimit) -> list[str]:
    if is_skill_md(pattern):  # it names the folders that have one
        folders = _folders(os.path.dirname(pattern), project, limit)
        return [folder for folder in folders if any(map(is_skill_md, list_names(folder)))]
    base = project or home()
    wildcard = _WILDCARD.search(pattern, len(base) if is_below(pattern, base) else 0)
    if wildcard is None:
        return [pattern]
    top = os.path.dirname(pattern[: wildcard.end()])
    folders = [top]
    for part in filter(None, pattern[len(top) :].split(os.sep)):
        limit.check()
        if part != "**":
            folders = _matching(folders, part)
            continue
        level = folders
        for _ in range(_MAX_LEVELS):
            level = [path for path in _matching(level, "*") if not os.path.islink(path)]
            folders = list(dict.fromkeys(folders + level))
    inside = [folder for folder in folders if project is None or is_inside(folder, project)]
    return sorted(inside, key=lambda path: path.split(os.sep))


def _matching(folders: list[str], part: str) -> list[str]:
    """As in a shell, only a part that starts with a dot matches a hidden folder. A folder may really be named [id]."""
    found = []
    for folder in folders:
        _, names, _ = next(os.walk(folder), ("", [], []))
        for name in names:
            is_open = name.lower() not in (*DEPENDENCY_FOLDERS, ".git") and (part[0] == "." or name[0] != ".")
            if name == part or (is_open and fnmatchcase(name, part)):
                found.append(os.path.join(folder, name))
    return found
