"""Working out how a skill's folder must change to have a new version and keep the user's edits."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from forge_skills.git import TIMEOUT, run_git
from forge_skills.install import state
from forge_skills.install.local_copy import LocalCopy, parents_of
from forge_skills.install.versions import marked, version_of
from forge_skills.sources.paths import folded
from forge_skills.sources.tree import Executable, Tree, sha256

Changes = Mapping[str, bytes | None]  # by path, a file's new bytes, or None to delete it


class Merge(NamedTuple):
    changes: Changes
    conflicts: dict[str, str]  # by path, the cause


class _Conflict(Exception):
    pass


def merge(copy: LocalCopy, old: Tree, new: Tree) -> Merge:
    """`old` has those files of the copy's base version that could be found."""
    contents, base, latest = copy.contents, copy.base, version_of(new)
    if "." in contents.stamps:
        return Merge({}, {copy.folder.name: "it is no folder that can be read"})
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
                raise _Conflict("added on both sides")
            else:
                data = _merge_file(old.get(path), ours, theirs)
        except _Conflict as conflict:
            conflicts[path] = str(conflict)
            continue
        is_executable = isinstance(ours, Executable)
        if ours is None or (isinstance(theirs, Executable) != (path in base.executable) and os.name != "nt"):
            is_executable = isinstance(theirs, Executable)
        if data is not None and (data != ours or is_executable != isinstance(ours, Executable)):
            changes[path] = marked(data, is_executable=is_executable)
        elif data is None and ours is not None:
            changes[path] = None
    for path in _obstructed(copy, changes):
        conflicts[path] = "a file or folder of yours is in its way"
    return Merge(changes, conflicts)


def _obstructed(copy: LocalCopy, changes: Changes) -> list[str]:
    """The new files that have no free place, on any disk."""
    staying = {folded(path) for path in copy.contents.stamps if path not in changes}
    taken = staying | parents_of(staying)
    found = []
    for path in changes.keys() - copy.contents.stamps.keys():
        if folded(path) in taken or parents_of([folded(path)]) & staying:
            found.append(path)
    return found


def _merge_file(base: bytes | None, ours: bytes | None, theirs: bytes | None) -> bytes:
    if theirs is None:
        raise _Conflict("you changed it, and the source deleted it")
    if ours is None:
        raise _Conflict("you deleted or replaced it, and the source changed it")
    if base is None:
        raise _Conflict("changed on both sides, and the version that you edited is no longer to be had")
    if b"\0" in base + ours + theirs:
        raise _Conflict("changed on both sides, and not text that git can merge")
    if state.kept(sha256(_receipt(base, ours, theirs))):
        return ours
    merged = _git_merge(base, ours, theirs)
    if merged is None and b"\r\n" in base + ours + theirs:  # a checkout or an editor converted the line ends
        merged = _git_merge(*(data.replace(b"\r\n", b"\n") for data in (base, ours, theirs)))
        if merged and ours.count(b"\r\n") * 2 > ours.count(b"\n"):
            merged = merged.replace(b"\n", b"\r\n")
    if merged is None:
        raise _Conflict("the same lines changed on both sides")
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
