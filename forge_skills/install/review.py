"""What a user should hear about a skill's files: scripts, oddities, links that lead out, and an update's changes."""

import posixpath
import re
from collections.abc import Iterator
from difflib import unified_diff
from urllib.parse import unquote

from ..doctor.links import is_too_much, relative_links
from ..invisible import first_invisible, spell_out
from ..sources.tree import Executable, Tree
from ..text import decode, some_of

_SCRIPT = re.compile(r"(?i)\.(sh|bash|zsh|fish|py|[mc]?js|ts|rb|pl|php|lua|ps1|bat|cmd|exe|jar)$|^scripts/(?!.*\.md$)")
_LFS_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\r?\n")
_PATH_IN_BACKTICKS = re.compile(r"`(\.\./[\w./-]{1,300}\.\w+)`")
_MAX_COMPARED_LINES = 5000  # the time can grow with their square


def scripts_in(tree: Tree) -> list[str]:
    scripts = []
    for path, data in sorted(tree.items()):
        if isinstance(data, Executable) or data.startswith(b"#!") or _SCRIPT.search(path):
            scripts.append(path)
    return scripts


def file_notes(name: str, tree: Tree) -> list[str]:
    notes, pointers, hiding = [], [], []
    for path, data in sorted(tree.items()):
        if _LFS_POINTER.match(data):
            pointers.append(path)
        elif first_invisible(path):
            hiding.append(f"{path!a} (in its name)")
        elif where := first_invisible(_as_text(path, data) or ""):
            hiding.append(f"{path} ({where})")
    if scripts := some_of(scripts_in(tree)):
        notes.append(f"{name} carries scripts, and forge ran none of them. Read them before an agent does: {scripts}")
    if pointers:
        notes.append(f"{name} has Git LFS pointers in place of these files: {', '.join(pointers)}")
    if hiding:
        notes.append(f"{name} has invisible Unicode characters, which can hide instructions: {', '.join(hiding)}")
    return notes


def links_out(tree: Tree) -> list[str]:
    found = set()
    for path, data in tree.items():
        text = decode(data) if path.lower().endswith(".md") else ""
        if "../" not in text:
            continue
        targets = _PATH_IN_BACKTICKS.findall(text)
        if not is_too_much(text):
            targets += [unquote(link.target) for link in relative_links(text)]
        for target in targets:
            found.add(posixpath.normpath(posixpath.join(posixpath.dirname(path), target)))
    return sorted(path for path in found if path.startswith("../"))


def differences(folder: str, old: Tree, new: Tree) -> Iterator[str]:
    for path in sorted(old.keys() | new.keys()):
        before, after = old.get(path, b""), new.get(path, b"")
        notes = []
        if isinstance(after, Executable) and not isinstance(before, Executable):
            notes.append("It becomes executable.")
        if old.get(path) == new.get(path) and not notes:
            continue
        old_text, new_text = _as_text(path, before), _as_text(path, after)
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
    before, after = (text.removesuffix("\n").split("\n") if text else [] for text in (old, new))
    if min(len(before), len(after)) > _MAX_COMPARED_LINES:  # then all of it is shown, so that length hides nothing
        return [*_hunks(old, ""), *_hunks("", new)]
    return list(unified_diff(before, after, lineterm=""))[2:]


def _as_text(path: str, data: bytes) -> str | None:
    """None for a binary file. An agent reads Markdown whatever it holds."""
    text = decode(data)
    is_text = path.lower().endswith(".md") or ("\0" not in text and "\ufffd" not in text)
    return text if is_text else None
