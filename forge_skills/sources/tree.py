"""Reading one skill's files from a folder, within limits and without leaving that folder."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from forge_skills.files import NOWHERE, TOO_MANY_LINKS, read_bytes, real_path
from forge_skills.invisible import first_invisible, spell_out
from forge_skills.sources.paths import check_path, check_paths, is_git_folder
from forge_skills.sources.records import Refused
from forge_skills.text import decode

Tree = dict[str, bytes]  # by relative path, with forward slashes
MAX_BYTES = 50 * 2**20
MAX_FILES = 5000
MAX_ENTRIES = 3 * MAX_FILES  # folders included


class Executable(bytes):
    """The bytes of a file that has its executable bit set."""


def sha256(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def check_size(files: int, size: int) -> None:
    if files > MAX_FILES:
        raise Refused(f"it has more than {MAX_FILES:,} files")
    if size > MAX_BYTES:
        raise Refused(f"it is larger than {MAX_BYTES // 2**20} MiB unpacked")


def is_litter(path: str) -> bool:
    """Whether a file is one that Python or a file manager drops by itself."""
    folder, _, name = path.rpartition("/")
    return name in (".DS_Store", "Thumbs.db") or (name.endswith(".pyc") and folder.endswith("__pycache__"))


def read_tree(skill: Path, top: Path, keeps: Callable[[str, Path], bool] = lambda _name, _path: True) -> Tree:
    """The files of a skill's folder, or a lone file as SKILL.md. Both paths are real.

    A link becomes a copy, since links do not survive every checkout, and must stay in `top`. `keeps` is asked about
    each file, folder and link, with its name in the skill and its path on disk.
    """
    tree: Tree = {}
    size = 0
    pending = [("SKILL.md" if skill.is_file() else "", skill)]
    for name, path in pending:
        if name and (is_git_folder(path.name) or not keeps(name, path)):
            continue
        if path.is_symlink():
            pending.append((name, _target(name, path, skill, top)))
        elif path.is_dir():
            prefix = f"{check_path(name)}/" if name else ""
            pending += [(prefix + child.name, child) for child in sorted(path.iterdir())]
        else:
            status = path.stat()
            size += status.st_size
            check_size(len(tree) + 1, size)
            data = read_bytes(path, MAX_BYTES)
            tree[name] = Executable(data) if status.st_mode & 0o100 else data
        if len(pending) > MAX_ENTRIES:
            raise Refused(f"it has more than {MAX_FILES:,} files")
    check_paths(tree)
    return tree


def _target(name: str, link: Path, skill: Path, top: Path) -> Path:
    target = Path(real_path(link))
    if str(target) == NOWHERE:
        raise Refused(f"the link {name!r} leads nowhere: {TOO_MANY_LINKS}")
    if not target.is_relative_to(top) or any(map(is_git_folder, target.relative_to(top).parts)):
        raise Refused(f"the link {name!r} leads outside the source")
    if not link.exists():
        raise Refused(f"the link {name!r} leads nowhere")
    if link.is_relative_to(target) or skill.is_relative_to(target):
        raise Refused(f"the link {name!r} leads to a folder that holds it")
    return target


def hashes(tree: Mapping[str, bytes]) -> dict[str, str]:
    return {path: sha256(tree[path]) for path in sorted(tree)}


def line_end_forms(data: bytes) -> Iterator[bytes]:
    """A file as it is, and as it may have been before git converted its line ends."""
    yield data
    yield (plain := data.replace(b"\r\n", b"\n"))
    yield plain.replace(b"\n", b"\r\n")


def digest_of_hashes(files: Mapping[str, str]) -> str:
    return sha256(os.fsencode("".join(f"{files[path]} {path}\n" for path in sorted(files))))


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
