"""Reading files straight from a commit. There is no checkout, so no filter, hook or line-end setting takes part."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from forge_skills.core.files import MAX_FILE_BYTES
from forge_skills.install.paths import Refused, path_fault
from forge_skills.install.sources.running import GitFailed, git
from forge_skills.install.sources.waiting import after
from forge_skills.install.tree import Budget, Members, Tree, flatten, follow, with_mode

_LINK, _SUBMODULE = 0o120000, 0o160000
_SECONDS = 120
_MAX_EXPORT_FILES = 200_000
_MAX_LINK_BYTES = 4096


class _Entry(NamedTuple):
    path: str
    mode: int
    id: str
    size: int


def read_skill(repository: str, commit: str, path: str) -> Tree:
    """The files of the folder at `path`, or a lone file there as SKILL.md."""
    prefix, budget = f"{path}/" if path else "", Budget()
    entries = [entry for entry in _entries(repository, commit) if f"{entry.path}/".startswith(prefix)]
    if not entries:
        raise Refused(f"commit {commit[:12]} has nothing at {path!r}")
    for entry in entries:
        budget.spend(entry.size)
        if entry.mode == _SUBMODULE:
            raise Refused(f"{entry.path!r} is a submodule, whose files are not in the repository")
    members = Members({}, {})
    for entry, data in zip(entries, _contents(repository, entries), strict=True):
        relative = entry.path[len(prefix) :] or "SKILL.md"
        if entry.mode == _LINK:
            members.links[relative] = os.fsdecode(data[:_MAX_LINK_BYTES])
        else:
            members.files[relative] = with_mode(data, entry.mode)
    return flatten(members)


def export(repository: str, commit: str, folder: str) -> None:
    """Write out what a listing reads: Markdown, plugin manifests, and the links that stay in the repository."""
    entries = [entry for entry in _entries(repository, commit) if _is_listed(entry)]
    if len(entries) > _MAX_EXPORT_FILES:
        raise Refused("the repository holds too much Markdown to search")
    os.makedirs(folder)
    folder, links = os.path.realpath(folder), {}
    for entry, data in zip(entries, _contents(repository, entries), strict=True):
        if entry.mode == _LINK:
            links[entry.path] = os.fsdecode(data)
            continue
        path = os.path.join(folder, *entry.path.split("/"))
        with suppress(FileExistsError, NotADirectoryError, IsADirectoryError):  # names that differ in case alone
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "xb") as file:
                file.write(data)
    for link in links:  # last, so that nothing is written through one
        path, target = os.path.join(folder, *link.split("/")), follow(link, links)
        parent = os.path.dirname(path)
        if target is not None and not (target and path_fault(target)) and os.path.realpath(parent) == parent:
            with suppress(OSError):
                os.makedirs(parent, exist_ok=True)
                os.symlink(os.path.relpath(os.path.join(folder, target), parent), path)


def _is_listed(entry: _Entry) -> bool:
    if entry.mode == _LINK:
        return entry.size <= _MAX_LINK_BYTES and not path_fault(entry.path)
    is_read = entry.path.lower().endswith(".md") or ".claude-plugin/" in entry.path
    return is_read and entry.mode != _SUBMODULE and entry.size <= MAX_FILE_BYTES and not path_fault(entry.path)


def _entries(repository: str, commit: str) -> list[_Entry]:
    entries = []
    for line in git(repository, "ls-tree", "-r", "-l", "-z", commit, is_late=after(_SECONDS)).split(b"\0")[:-1]:
        details, _, path = line.partition(b"\t")
        mode, _, name, size = details.decode().split()
        entries.append(_Entry(os.fsdecode(path), int(mode, 8), name, int(size) if size.isdigit() else 0))
    return entries


def _contents(repository: str, entries: Sequence[_Entry]) -> list[bytes]:
    names = "".join(f"{entry.id}\n" for entry in entries).encode()
    output = git(repository, "cat-file", "--batch", is_late=after(_SECONDS), feed=names)
    contents, position = [], 0
    for entry in entries:
        header = f"{entry.id} blob {entry.size}\n".encode()
        if not output.startswith(header, position):
            raise GitFailed(f"git cannot read {entry.path!r}")
        position += len(header) + entry.size + 1
        contents.append(output[position - entry.size - 1 : position - 1])
    return contents
