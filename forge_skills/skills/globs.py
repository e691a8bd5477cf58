"""Finding the folders that a glob in `extra-roots` names."""

import os
import stat
from collections.abc import Iterator
from fnmatch import fnmatchcase

from forge_skills.budget import is_glob
from forge_skills.files import is_below, is_skill_md
from forge_skills.memo import Memo
from forge_skills.places import DEPENDENCY_FOLDERS
from forge_skills.skills.walk import Contents, list_folder

MAX_FOLDERS = 20_000  # for all the globs of one settings file
MAX_LEVELS = 8  # that ** stands for
_NAMES_PER_FOLDER = 20  # matching this many names costs about as much as listing a folder


class Globs:
    def __init__(self, base: str, memo: Memo, *, stays_inside: bool) -> None:
        """`base` is the project or home. Its own path is never read as a glob."""
        self._base, self._memo, self._stays_inside = base, memo, stays_inside
        self._work = 0.0

    @property
    def is_spent(self) -> bool:
        return self._work > MAX_FOLDERS

    def expand(self, pattern: str) -> list[str]:
        """The folders that match, sorted. A plain path stands for itself, whether or not it exists.

        A pattern that ends in /SKILL.md names the folders that have one.
        """
        if is_skill_md(pattern):
            folders = self.expand(os.path.dirname(pattern))
            return [folder for folder in folders if self._has_skill_md(folder)]
        top = self._base if is_below(pattern, self._base) else os.path.splitdrive(pattern)[0] + os.sep
        if not is_glob(pattern[len(top) :]):
            return [pattern]
        folders = [top]
        for part in filter(None, pattern[len(top) :].split(os.sep)):
            folders = self._below(folders) if part == "**" else [*self._matching(folders, part)]
        return sorted(filter(self._is_allowed, folders), key=lambda path: path.split(os.sep))

    def _matching(self, folders: list[str], part: str) -> Iterator[str]:
        for folder in folders:
            names = {part}  # a folder may really be named [id]
            if is_glob(part):
                contents = self._contents(folder)
                candidates = (*contents.folders, *contents.links)
                names |= {name for name in candidates if _is_open(name, part) and fnmatchcase(name, part)}
            for name in sorted(names):
                path = os.path.join(folder, name)
                stamp = self._memo.stamp(path)
                if stamp and stat.S_ISDIR(stamp.mode) and (not os.path.islink(path) or self._is_allowed(path)):
                    yield path

    def _below(self, folders: list[str]) -> list[str]:
        """Some folders and all those in them, shallow ones first. Links are not followed."""
        found = dict.fromkeys(folders)
        for _ in range(MAX_LEVELS):
            inner = (os.path.join(top, name) for top in folders for name in self._contents(top).folders)
            folders = [path for path in inner if path not in found and _is_open(os.path.basename(path), "*")]
            found |= dict.fromkeys(folders)
        return list(found)

    def _has_skill_md(self, folder: str) -> bool:
        contents = self._contents(folder)
        return any(map(is_skill_md, (*contents.files, *contents.links)))

    def _contents(self, folder: str) -> Contents:
        try:
            if not self.is_spent:
                contents = self._memo.read(folder, list_folder, Contents)
                self._work += 1 + (len(contents.folders) + len(contents.links)) / _NAMES_PER_FOLDER
                return contents
        except OSError:
            pass
        return Contents((), (), ())

    def _is_allowed(self, path: str) -> bool:
        return not self._stays_inside or is_below(self._memo.real_path(path), self._base)


def _is_open(name: str, part: str) -> bool:
    """As in a shell, only a part that starts with a dot matches a hidden folder."""
    return name.lower() not in (*DEPENDENCY_FOLDERS, ".git") and (part.startswith(".") or not name.startswith("."))
