"""A skill's files in memory, gathered within limits from a folder, an archive or a commit."""

import hashlib
import os
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from forge_skills.files import NOWHERE, TOO_MANY_LINKS, is_below, read_bytes
from forge_skills.invisible import first_invisible, spell_out
from forge_skills.links import Links
from forge_skills.places import is_marked
from forge_skills.sources.addresses import Refused, check_path, check_paths, is_git_folder
from forge_skills.text import decode

Tree = dict[str, bytes]  # by relative path, with forward slashes
MAX_BYTES = 50 * 2**20
MAX_FILES = 5000
_MAX_HOPS = 40


class Executable(bytes):
    """The bytes of a file that has its executable bit set."""


class Members(NamedTuple):
    """What a folder holds, before its links are replaced by copies."""

    files: Tree
    links: dict[str, str]


class Budget:
    """Counts one skill's files and bytes, so that the limits apply before anything is read."""

    def __init__(self) -> None:
        self._files = self._bytes = 0

    def spend(self, size: int) -> None:
        self._files, self._bytes = self._files + 1, self._bytes + max(size, 0)
        if self._files > MAX_FILES:
            raise Refused(f"it has more than {MAX_FILES:,} files")
        if self._bytes > MAX_BYTES:
            raise Refused(f"it is larger than {MAX_BYTES // 2**20} MiB unpacked")


def sha256(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def hashes(tree: Mapping[str, bytes]) -> dict[str, str]:
    return {path: sha256(tree[path]) for path in sorted(tree)}


def line_end_forms(data: bytes) -> Iterator[bytes]:
    """A file as it is, and as it may have been before git converted its line ends."""
    yield data
    yield (plain := data.replace(b"\r\n", b"\n"))
    yield plain.replace(b"\n", b"\r\n")


def digest_of_hashes(files: Mapping[str, str]) -> str:
    return sha256(os.fsencode("".join(f"{files[path]} {path}\n" for path in sorted(files))))


def with_mode(data: bytes, mode: int) -> bytes:
    return Executable(data) if mode & 0o100 else data


def follow(path: str, links: Mapping[str, str]) -> str | None:
    """Where `path` leads within a tree that has these links: "" for its top, None for outside or a loop."""
    done: list[str] = []
    ahead, hops = path.split("/")[::-1], 0
    while ahead:
        part = ahead.pop()
        if part == "..":
            if not done:
                return None
            done.pop()
        elif (target := links.get("/".join((*done, part)))) is not None:
            hops += 1
            if hops > _MAX_HOPS or target.startswith("/") or "\\" in target or target[1:2] == ":":
                return None
            ahead += target.split("/")[::-1]
        elif part not in ("", "."):
            done.append(part)
    return "/".join(done)


def flatten(members: Members) -> Tree:
    """Replace each link with a copy of what it leads to, since links do not survive every checkout."""
    check_paths([*members.files, *members.links])
    tree, budget = {}, Budget()
    for place, path in originals("", sorted([*members.files, *members.links]), members.links).items():
        tree[place] = members.files[path]
        budget.spend(len(tree[place]))
    return tree


def within(paths: Sequence[str], place: str) -> Sequence[str]:
    """Those of the sorted `paths` that are `place` or lie below it."""
    if not place:
        return paths
    start = bisect_left(paths, place)
    if start < len(paths) and paths[start] == place:
        return [place]
    return paths[bisect_left(paths, f"{place}/") : bisect_left(paths, f"{place}0")]  # 0 sorts just after the slash


def originals(folder: str, paths: Sequence[str], links: Mapping[str, str]) -> dict[str, str]:
    """For each file of `folder`, by its path in there, which of the sorted `paths` it is once links are followed."""
    found, budget = {}, Budget()
    pending = [("", folder, "")]  # where a copy goes, what it is a copy of, and the link that asked for it
    while pending:
        place, target, link = pending.pop()
        below = f"{target}/" if target else ""
        inner = within(paths, target)
        if link and not inner:
            raise Refused(f"the link {link!r} leads nowhere")
        for path in inner:
            budget.spend(0)
            copy = place if path == target else f"{place}/{path[len(below) :]}".lstrip("/")
            copy = check_path(copy or "SKILL.md")  # a skill may be a lone file
            if path not in links:
                found[copy] = path
                continue
            end = follow(path, links)
            if end is None:
                raise Refused(f"the link {copy!r} leads outside the source")
            if not end or path.startswith(f"{end}/") or f"{folder}/".startswith(f"{end}/"):
                raise Refused(f"the link {copy!r} leads to a folder that holds it")
            pending.append((copy, end, copy))
    check_paths(found)
    return found


def is_litter(path: str) -> bool:
    """Whether a file is one that Python or a file manager drops by itself."""
    folder, _, name = path.rpartition("/")
    return name in (".DS_Store", "Thumbs.db") or (name.endswith(".pyc") and folder.endswith("__pycache__"))


def walk(folder: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Everything below `folder` by relative path, without entering links or git's own folders."""
    prefixes = [""]
    while prefixes:
        prefix = prefixes.pop()
        with os.scandir(os.path.join(folder, prefix)) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False) and not is_git_folder(entry.name):
                    prefixes.append(f"{prefix}{entry.name}/")
                else:
                    yield prefix + entry.name, entry


def read_folder(folder: str, source: str) -> Tree:
    """The files of a skill's `folder`, with copies of what its links lead to within the folder `source`."""
    links = Links()
    folder = links.real_path(folder)
    limit = _checkout(folder, links.real_path(source))
    tree, budget = {}, Budget()
    pending = [("", folder)]
    while pending:
        prefix, real_folder = pending.pop()
        for path, entry in walk(real_folder):
            place, real = prefix + path, links.real_path(entry.path)
            if is_git_folder(entry.name) or is_litter(place):
                continue
            if real == NOWHERE:
                raise Refused(f"the link {place!r} leads nowhere: {TOO_MANY_LINKS}")
            if not is_below(real, limit):
                raise Refused(f"the link {place!r} leads outside the source")
            is_private = os.path.basename(real).startswith(".") and not is_below(real, folder)
            if is_private or any(map(is_git_folder, real[len(limit) :].split(os.sep))):
                raise Refused(f"the link {place!r} leads outside the skill's folder to a hidden file")
            if not os.path.exists(real):
                raise Refused(f"the link {place!r} leads nowhere")
            status = os.stat(real)
            budget.spend(status.st_size)
            if os.path.isfile(real):
                tree[place] = with_mode(read_bytes(real, MAX_BYTES), status.st_mode)
            elif not os.path.isdir(real):
                raise Refused(f"{place!r} is not a regular file")
            elif is_below(entry.path, real) or is_below(folder, real):
                raise Refused(f"the link {place!r} leads to a folder that holds it")
            else:
                pending.append((f"{check_path(place)}/", real))
    return tree


def _checkout(folder: str, source: str) -> str:
    """How far a link may lead. A clone can name any folder as a source, so its links must not leave the clone."""
    while folder != source and is_below(folder, source) and not is_marked(folder):
        folder = os.path.dirname(folder)
    return folder


# What a user should hear about a skill's files: scripts, LFS pointers, invisible characters and changes.

_SCRIPT_SUFFIXES = (
    *(".sh", ".bash", ".zsh", ".fish", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".lua"),
    *(".ps1", ".bat", ".cmd", ".exe", ".jar"),
)
_SHOWN = 10
_MAX_COMPARED_LINES = 5000  # the time can grow with their square
_LFS_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\r?\n")


def scripts_in(tree: Tree) -> list[str]:
    return sorted(
        path
        for path, data in tree.items()
        if isinstance(data, Executable)
        or data.startswith(b"#!")
        or path.lower().endswith(_SCRIPT_SUFFIXES)
        or (path.startswith("scripts/") and not path.lower().endswith(".md"))
    )


def script_notes(name: str, tree: Tree) -> list[str]:
    """One line on a skill's scripts, or none."""
    scripts = scripts_in(tree)
    if not scripts:
        return []
    return [f"{name} carries scripts, and forge ran none of them. Read them before an agent does: {some_of(scripts)}"]


def some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:_SHOWN]) + (", ..." if len(names) > _SHOWN else "")


def as_text(path: str, data: bytes) -> str | None:
    """None for a binary file. An agent reads Markdown whatever it holds."""
    text = decode(data)
    is_text = path.lower().endswith(".md") or ("\0" not in text and "\ufffd" not in text)
    return text if is_text else None


def oddities(name: str, tree: Tree) -> list[str]:
    """A warning for the files that are Git LFS pointers, and one for those with invisible characters."""
    pointers, hiding = [], []
    for path, data in sorted(tree.items()):
        if _LFS_POINTER.match(data):
            pointers.append(path)
        elif first_invisible(path):
            hiding.append(f"{path!a} (in its name)")
        elif where := first_invisible(as_text(path, data) or ""):
            hiding.append(f"{path} ({where})")
    warnings = []
    if pointers:
        warnings.append(f"{name} has Git LFS pointers in place of these files: {', '.join(pointers)}")
    if hiding:
        warnings.append(f"{name} has invisible Unicode characters, which can hide instructions: {', '.join(hiding)}")
    return warnings


def differences(folder: str, old: Tree, new: Tree) -> Iterator[str]:
    """The lines of a unified diff, with each invisible character spelled out."""
    for path in sorted(old.keys() | new.keys()):
        before, after = old.get(path, b""), new.get(path, b"")
        notes = []
        if isinstance(after, Executable) and not isinstance(before, Executable):
            notes.append("It becomes executable.")
        if old.get(path) == new.get(path) and not notes:
            continue
        old_text, new_text = as_text(path, before), as_text(path, after)
        if new_text is None:
            notes.append(f"It is a binary file of {len(after):,} bytes.")
        elif old_text != new_text:
            notes += _hunks(old_text or "", new_text)
        elif before != after:
            notes.append("Only its line ends or its encoding change.")
        from_file = f"a/{folder}/{path}" if path in old else "/dev/null"
        to_file = f"b/{folder}/{path}" if path in new else "/dev/null"
        yield from map(spell_out, (f"--- {from_file}", f"+++ {to_file}", *notes))


def _hunks(old: str, new: str) -> list[str]:
    from difflib import unified_diff

    before, after = (text.removesuffix("\n").split("\n") if text else [] for text in (old, new))
    if min(len(before), len(after)) > _MAX_COMPARED_LINES:  # then all of it is shown, so that length hides nothing
        return [*_hunks(old, ""), *_hunks("", new)]
    return list(unified_diff(before, after, lineterm=""))[2:]
