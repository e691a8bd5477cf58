"""The state of an installed skill's folder, compared with its lock entry."""

import os
from collections.abc import Mapping

from forge_skills.core.files import read_bytes, require_inside
from forge_skills.install.paths import folder_name
from forge_skills.install.tree import MAX_BYTES, is_litter, sha256, walk

_UNKNOWN = "?"  # stands for the hash of a link, or of anything else that forge never installs


def skills_folder(project: str) -> str:
    folder = os.path.join(project, ".forge", "skills")
    require_inside(os.path.dirname(folder), project)
    require_inside(folder, project)
    return folder


def skill_folder(project: str, name: str) -> str:
    return os.path.join(skills_folder(project), folder_name(name))


def present_hashes(folder: str, locked: Mapping[str, str]) -> dict[str, str]:
    """The hash of each file that is in `folder` now."""
    if os.path.islink(folder) or not os.path.isdir(folder):
        return {".": _UNKNOWN} if os.path.lexists(folder) else {}
    found = {}
    for path, entry in walk(folder):
        if path in locked or not is_litter(path):
            found[path] = _UNKNOWN if entry.is_symlink() else _hash(entry.path, locked.get(path))
    return found


def edits(present: Mapping[str, str], locked: Mapping[str, str]) -> list[str]:
    """Each difference, such as "changed SKILL.md". A folder that is gone altogether has none."""
    return [
        f"{'added' if path not in locked else 'changed' if path in present else 'deleted'} {path}"
        if path != "."
        else "replaced the folder"
        for path in sorted(present.keys() | locked.keys() if present else ())
        if present.get(path) != locked.get(path)
    ]


def _hash(path: str, locked: str | None) -> str:
    try:
        data = read_bytes(path, MAX_BYTES)
    except OSError:
        return _UNKNOWN
    # Git for Windows converts the line ends of a committed skill, which is nobody's edit.
    if os.linesep == "\r\n" and locked and sha256(data.replace(b"\r\n", b"\n")) == locked:
        return locked
    return sha256(data)
