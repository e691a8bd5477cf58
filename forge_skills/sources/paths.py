"""Checking the names and paths that come from sources, archives and lock files."""

import os
import re
import unicodedata
from collections.abc import Iterable

from ..install.locked import NOT_ON_WINDOWS, folder_for
from ..places import DEPENDENCY_FOLDERS
from ..text import is_printable_path
from .records import Refused

_DEVICE = r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)"
_MAX_PART_BYTES = 255
_MAX_DEPTH = 50


def check_path(path: str) -> str:
    """Refuse all but a plain relative path that stays in its folder on every system."""
    parts = path.split("/")
    if ".." in parts or "\\" in path or re.match("/|[A-Za-z]:", path):
        raise Refused(f"the path {path!r} leads outside its folder")
    if any(map(is_git_folder, parts)):
        raise Refused(f"the path {path!r} is one of git's own files")
    if not is_printable_path(path):
        raise Refused(f"the path {path!r} is not a plain file name")
    is_long = len(parts) > _MAX_DEPTH or any(len(os.fsencode(part)) > _MAX_PART_BYTES for part in parts)
    is_reserved = os.name == "nt" and any(re.search(NOT_ON_WINDOWS, part) or re.match(_DEVICE, part) for part in parts)
    if "" in parts or "." in parts or is_long or is_reserved:
        raise Refused(f"the path {path!r} is too long, or not allowed here")
    return path


def is_git_folder(name: str) -> bool:
    # macOS ignores format characters in names; Windows ignores trailing dots and has short names.
    plain = name if name.isascii() else "".join(c for c in name if unicodedata.category(c) != "Cf")
    return plain.lower().rstrip(". ") in (".git", "git~1")


def check_paths(paths: Iterable[str]) -> None:
    """Check one folder's files, which must also stay apart on disks that ignore letter case."""
    files: dict[str, str] = {}
    for path in paths:
        if (other := files.setdefault(folded(check_path(path)), path)) != path:
            raise Refused(f"{other!r} and {path!r} are one file on macOS and Windows")
    for key, path in files.items():
        while key := key.rpartition("/")[0]:
            if key in files:
                raise Refused(f"{path!r} lies below {files[key]!r}, which is a file")


def folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


def folder_key(name: str) -> str:
    """Equal for the skills that would share a folder on some system."""
    return folded(folder_name(name))


def folder_name(name: str) -> str:
    folder = folder_for(check_path(name) if re.search(r"[/\\]", name) else name)
    if name.startswith(".") or (folder.lower() in DEPENDENCY_FOLDERS and folder != "venv"):
        raise Refused(f"the name {name!r} cannot name a skill's folder")
    return check_path(folder)
