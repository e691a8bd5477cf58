"""The registry's files, all in the project's .forge folder."""

import os

from forge_skills.core.files import read_bytes, read_own

FORMAT = 1
REGISTRY = "skill-registry.md"
LOCAL = "skill-registry.local.md"
IGNORE = ".gitignore"
TEMPLATE = "skill-registry.md.j2"
_MAX_BYTES = 2**25


def forge_path(project: str, name: str) -> str:
    return os.path.join(project, ".forge", name)


def stored(project: str, name: str) -> bytes | None:
    """One file's bytes. A link in its place counts as no file, and is replaced."""
    path = forge_path(project, name)
    try:
        if os.path.islink(path):
            return None
        if os.path.islink(os.path.dirname(path)):
            return read_own(path, project, _MAX_BYTES)
        return read_bytes(path, _MAX_BYTES)
    except OSError:
        return None
