"""An installed skill's folder, and how the user has edited it."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from forge_skills.files import read_bytes
from forge_skills.install import state
from forge_skills.install.lockfile import read_lock
from forge_skills.install.scope import Scope
from forge_skills.install.versions import Version, line_end_forms, marked
from forge_skills.sources.tree import MAX_BYTES, Tree, is_litter, sha256

NOTHING = Version({})
_CACHE_FOLDERS = frozenset({"node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"})
_CACHE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")


class Contents(NamedTuple):
    """What a folder holds, less its caches."""

    known: frozenset[str]  # the paths that some version of the skill has
    files: Tree  # the plain files at those paths
    stamps: dict[str, tuple[int, int]]  # the time and size of every file and link; "." if the folder is one of those

    def has(self, path: str, version: Version) -> bool:
        """Whether a path is as a version has it, or lacks it. Line ends that git converted make no difference."""
        if path not in version.files:
            return path not in self.stamps
        return path in self.files and version.files[path] in map(sha256, line_end_forms(self.files[path]))

    def edits(self, version: Version) -> list[str]:
        if "." in self.stamps:
            return ["it is no folder that can be read"]
        found = []
        for path in sorted(self.stamps.keys() | version.files.keys()):
            if path not in version.files:
                found.append(f"added {path}")
            elif path not in self.stamps:
                found.append(f"deleted {path}")
            elif not self.has(path, version):
                found.append(f"changed {path}")
        return found


class LocalCopy(NamedTuple):
    folder: Path
    contents: Contents
    state: str  # unchanged, edited, missing, or stale for one that a pull has left behind
    base: Version  # the version that it started from
    edits: list[str]  # since then, such as "changed SKILL.md"


class Listed(NamedTuple):
    name: str
    source: str  # its name in the settings, else its address
    url: str
    ref: str
    path: str  # within the source
    locked: str
    local: str
    folder: str
    links: tuple[str, ...]


def inventory(scope: Scope) -> list[Listed]:
    rows = []
    for name, entry in read_lock(scope.top).items():
        copy = inspect(scope, name, entry.version)
        origin = entry.source or entry.url, entry.url, entry.ref, entry.pin.path
        rows.append(Listed(name, *origin, entry.revision, copy.state, str(copy.folder), entry.links))
    return rows


def inspect(scope: Scope, name: str, locked: Version, coming: Version = NOTHING) -> LocalCopy:
    """A pull moves a folder along with the lock file only if git tracks it. Otherwise it is as forge last left it."""
    folder = scope.folder(name)
    placed = state.placed(folder) or locked
    known = frozenset({*locked.files, *placed.files, *coming.files})
    try:
        contents = read_contents(folder, known)
    except OSError:  # forge installs no folder that cannot be read
        contents = Contents(known, {}, {".": (0, 0)})
    if not contents.stamps:
        return LocalCopy(folder, contents, "missing", NOTHING, [])
    if not contents.edits(locked):
        return LocalCopy(folder, contents, "unchanged", locked, [])
    if not contents.edits(placed):
        return LocalCopy(folder, contents, "stale", placed, [])
    base = locked
    if placed.files != locked.files and not scope.is_tracked(folder):
        base = placed
    return LocalCopy(folder, contents, "edited", base, contents.edits(base))


def read_contents(folder: Path, known: frozenset[str]) -> Contents:
    contents = Contents(known, {}, {})
    if folder.is_dir() and not folder.is_symlink():
        for path, entry in _walk(folder, "", parents_of(known)):
            if path not in known and is_litter(path):
                continue
            status = entry.stat(follow_symlinks=False)
            contents.stamps[path] = status.st_mtime_ns, status.st_size
            if path in known and not entry.is_symlink():
                with suppress(OSError):  # then it counts as changed
                    data = read_bytes(entry.path, MAX_BYTES)
                    contents.files[path] = marked(data, is_executable=bool(status.st_mode & 0o100))
    elif os.path.lexists(folder):
        contents.stamps["."] = 0, 0
    return contents


def parents_of(paths: Iterable[str]) -> set[str]:
    parents = set()
    for path in paths:
        while path := path.rpartition("/")[0]:
            parents.add(path)
    return parents


def _walk(folder: Path, prefix: str, known_folders: Collection[str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    for entry in list(os.scandir(folder)):
        path = prefix + entry.name
        if not entry.is_dir(follow_symlinks=False) or entry.name == ".git":
            yield path, entry
        elif path in known_folders or not _is_cache(Path(entry)):
            yield from _walk(Path(entry), f"{path}/", known_folders)


def _is_cache(folder: Path) -> bool:
    return folder.name in _CACHE_FOLDERS or any((folder / mark).is_file() for mark in _CACHE_MARKS)
