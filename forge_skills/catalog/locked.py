"""The skills that the lock file pins. A teammate can restore them, so they are the repository's even if ignored."""

import os
import re

from forge_skills.core.files import forge_path, is_own, read_json
from forge_skills.core.memo import Memo

Hashes = dict[str, str]  # by a file's path within its skill, with forward slashes
NOT_ON_WINDOWS = r'[<>:"|?*]|[. ]$'


def lock_path(project: str) -> str:
    return forge_path(project, "skills.lock")


def installed_folder(project: str) -> str:
    return forge_path(project, "skills")


def folder_for(name: str) -> str:
    """A skill's name, with a hyphen for each slash and each character that Windows forbids."""
    return re.sub(NOT_ON_WINDOWS, "-", name.replace("/", "-"))


def locked_skills(project: str, memo: Memo) -> dict[str, Hashes] | None:
    """Each skill's Markdown files, by its folder. None if the lock file is damaged, as by a merge conflict."""
    path = lock_path(project)
    if memo.stamp(path) is None or os.path.islink(path) or not is_own(path, project):
        return {}
    skills = memo.read(path, _read_lock)
    if skills is None:
        return None
    return {os.path.join(installed_folder(project), folder): files for folder, files in skills.items()}


def _read_lock(path: str) -> dict[str, Hashes] | None:
    skills = {}
    try:
        for name, entry in read_json(path)["skills"].items():
            folder = folder_for(name)
            if re.fullmatch(r"[^.\\\0][^\\\0]*", folder):
                files = entry["files"].items()
                skills[folder] = {file: str(digest) for file, digest in files if file.lower().endswith(".md")}
    except (OSError, ValueError, TypeError, LookupError, AttributeError):
        return None
    return skills
