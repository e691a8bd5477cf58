"""How the user has edited an installed skill, and how its folder must change to keep that in a new version."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ..files import read_bytes
from ..git import TIMEOUT, run_git
from ..sources.paths import folded
from ..sources.records import Refused
from ..sources.tree import MAX_BYTES, Executable, Tree, check_size, is_litter, sha256
from . import state
from .lockfile import Version, version_of
from .scope import Scope

Changes = Mapping[str, bytes | None]  # by path, a file's new bytes, or None to delete it
NOTHING = Version({})
_CACHE_FOLDERS = ("node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache")
_IN_VENV = r"(?i)bin|scripts|lib(64)?|include|share|etc|pyvenv\.cfg|cachedir\.tag|\..*"
_NO_FOLDER = "it is no folder that can be read"


class Contents(NamedTuple):
    known: frozenset[str]  # the paths that some version of the skill has
    files: Tree  # the plain files at those paths
    stamps: dict[str, tuple[int, int]]  # the time and size of every file and link; "." if the folder is one of those

    def has(self, path: str, version: Version) -> bool:
        """Whether a path is as a version has it, or lacks it. Line ends that git converted make no difference."""
        if path not in version.files:
            return path not in self.stamps
        return path in self.files and version.files[path] in map(sha256, _line_end_forms(self.files[path]))

    def edits(self, version: Version) -> list[str]:
        if "." in self.stamps:
            return [_NO_FOLDER]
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


def inspect(scope: Scope, name: str, locked: Version, coming: Version = NOTHING) -> LocalCopy:
    """A pull moves a folder along with the lock file only if git tracks it. Otherwise it is as forge last left it."""
    folder = scope.folder(name)
    placed = state.placed(folder) or state.orphans().get(folder.name) or locked
    known = frozenset({*locked.files, *placed.files, *coming.files})
    try:
        contents = read_contents(folder, known)
    except OSError:  # forge installs no folder that cannot be read
        contents = Contents(known, {}, {".": (0, 0)})
    if not contents.stamps:
        return LocalCopy(folder, contents, "missing", NOTHING, [])
    if not contents.edits(locked):
        return LocalCopy(folder, contents, "unchanged", locked, [])
    if placed.files != locked.files and scope.is_tracked(folder):
        placed = locked
    if not contents.edits(placed):
        return LocalCopy(folder, contents, "stale", placed, [])
    return LocalCopy(folder, contents, "edited", placed, contents.edits(placed))


def read_contents(folder: Path, known: frozenset[str]) -> Contents:
    contents = Contents(known, {}, {})
    if folder.is_dir() and not folder.is_symlink():
        for path, entry in _walk(folder, "", _parents(known)):
            if path not in known and is_litter(path):
                continue
            status = entry.stat(follow_symlinks=False)
            contents.stamps[path] = status.st_mtime_ns, status.st_size
            if path in known and not entry.is_symlink():
                with suppress(OSError):  # then it counts as changed
                    data = read_bytes(entry.path, MAX_BYTES)
                    contents.files[path] = _marked(data, is_executable=bool(status.st_mode & 0o100))
    elif os.path.lexists(folder):
        contents.stamps["."] = 0, 0
    return contents


def _walk(folder: Path, prefix: str, known_folders: set[str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    for entry in list(os.scandir(folder)):
        path = prefix + entry.name
        if not entry.is_dir(follow_symlinks=False) or entry.name == ".git":
            yield path, entry
        elif path in known_folders or not _is_cache(Path(entry)):
            yield from _walk(Path(entry), f"{path}/", known_folders)


def _is_cache(folder: Path) -> bool:
    if (folder / "pyvenv.cfg").is_file():  # a virtual environment, unless the user keeps files in it too
        return all(re.fullmatch(_IN_VENV, name) for name in os.listdir(folder))
    return folder.name in _CACHE_FOLDERS or (folder / "CACHEDIR.TAG").is_file()


def files_of(version: Version, at_hand: Tree) -> Tree:
    """Those of a version's files that are at hand, under any name, or that forge has kept."""
    by_hash: dict[str, bytes] = {}
    for data in at_hand.values():
        by_hash |= {sha256(form): form for form in _line_end_forms(data)}
    tree: Tree = {}
    size = 0
    for path, digest in version.files.items():
        found = by_hash[digest] if digest in by_hash else state.kept(digest)
        if found is not None:
            size += len(found)
            check_size(len(tree), size)  # a lock file may give one large file many names
            tree[path] = _marked(found, is_executable=path in version.executable)
    return tree


def merge(copy: LocalCopy, old: Tree, new: Tree) -> tuple[Changes, dict[str, str]]:
    """The changes, and by path the cause of each conflict. `old` has what could be found of the base version."""
    contents, base, latest = copy.contents, copy.base, version_of(new)
    if "." in contents.stamps:
        return {}, {copy.folder.name: _NO_FOLDER}
    changes: dict[str, bytes | None] = {}
    conflicts = {}
    for path in sorted(base.files.keys() | new.keys()):
        ours, theirs = contents.files.get(path), new.get(path)
        try:
            if contents.has(path, base) or contents.has(path, latest):
                data = theirs
            elif base.files.get(path) == latest.files.get(path):
                data = ours
            elif path not in base.files:
                raise Refused("added on both sides")
            else:
                data = _merge_file(old.get(path), ours, theirs)
        except Refused as conflict:
            conflicts[path] = str(conflict)
            continue
        is_executable = isinstance(ours, Executable)
        if ours is None or (isinstance(theirs, Executable) != (path in base.executable) and os.name != "nt"):
            is_executable = isinstance(theirs, Executable)
        if data is not None and (data != ours or is_executable != isinstance(ours, Executable)):
            changes[path] = _marked(data, is_executable=is_executable)
        elif data is None and ours is not None:
            changes[path] = None
    for path in _obstructed(copy, changes):
        conflicts[path] = "a file or folder of yours is in its way"
    return changes, conflicts


def _obstructed(copy: LocalCopy, changes: Changes) -> list[str]:
    """The new files that have no free place, on any disk."""
    staying = {folded(path) for path in copy.contents.stamps if path not in changes}
    taken = staying | _parents(staying)
    found = []
    for path in changes.keys() - copy.contents.stamps.keys():
        if folded(path) in taken or _parents([folded(path)]) & staying:
            found.append(path)
    return found


def _merge_file(base: bytes | None, ours: bytes | None, theirs: bytes | None) -> bytes:
    if theirs is None:
        raise Refused("you changed it, and the source deleted it")
    if ours is None:
        raise Refused("you deleted or replaced it, and the source changed it")
    if base is None:
        raise Refused("changed on both sides, and the version that you edited is gone")
    if b"\0" in base + ours + theirs:
        raise Refused("changed on both sides, and binary")
    if state.kept(sha256(_receipt(base, ours, theirs))):
        return ours
    merged = _git_merge(base, ours, theirs)
    if merged is None and b"\r\n" in base + ours + theirs:  # a checkout or an editor converted the line ends
        merged = _git_merge(*(data.replace(b"\r\n", b"\n") for data in (base, ours, theirs)))
        if merged and ours.count(b"\r\n") * 2 > ours.count(b"\n"):
            merged = merged.replace(b"\n", b"\r\n")
    if merged is None:
        raise Refused("the same lines changed on both sides")
    with suppress(OSError):
        state.keep(_receipt(base, merged, theirs))
    return merged


def _receipt(base: bytes, merged: bytes, theirs: bytes) -> bytes:
    """Shows that a file has a change already. After a kill, git might apply it twice where lines repeat."""
    return " ".join(map(sha256, (base, merged, theirs))).encode()


def _git_merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    files = {"ours": ours, "base": base, "theirs": theirs}
    with TemporaryDirectory() as folder:
        for name, data in files.items():
            Path(folder, name).write_bytes(data)
        done = run_git(["merge-file", "--stdout", *files], folder, os.environ, timeout=TIMEOUT)
    return None if done.returncode else done.stdout


def _parents(paths: Iterable[str]) -> set[str]:
    parents = set()
    for path in paths:
        while path := path.rpartition("/")[0]:
            parents.add(path)
    return parents


def _line_end_forms(data: bytes) -> Iterator[bytes]:
    """A file as it is, and as it may have been before git converted its line ends."""
    yield data
    plain = data.replace(b"\r\n", b"\n")
    yield plain
    yield plain.replace(b"\n", b"\r\n")


def _marked(data: bytes, *, is_executable: bool) -> bytes:
    return Executable(data) if is_executable else bytes(memoryview(data))
