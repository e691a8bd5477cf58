"""The skills that the lock file pins. A teammate can restore them, so they are the repository's even if ignored."""

import os
import re
from typing import Any

from ..errors import ForgeError
from ..files import forge_path, is_own, read_own, reason
from ..places import state_folder
from ..text import decode, parse_json

Hashes = dict[str, str]  # by a file's path within its skill, with forward slashes
NOT_ON_WINDOWS = r'[<>:"|?*]|[. ]$'
_MAX_LOCK_BYTES = 2**26
LOCK_ADVICE = "Fix it, or get the last good one back from git."


class Conflicted(ForgeError):
    """The lock file holds git's conflict markers."""


def lock_path(project: str) -> str:
    return forge_path(project, "skills.lock")


def installed_folder(project: str) -> str:
    return forge_path(project, "skills")


def kept_path(digest: str) -> str:
    """Where the user's state folder has an installed file, by its hash. A clone's lock file cannot aim this."""
    return os.path.join(state_folder(), "versions", os.path.basename(digest.removeprefix("sha256:")))


def folder_for(name: str) -> str:
    return re.sub(NOT_ON_WINDOWS, "-", name.replace("/", "-"))


def load_lock(project: str) -> Any:
    path = lock_path(project)
    if not os.path.lexists(path):
        return {"version": 2, "skills": {}}
    if os.path.islink(path):
        raise ForgeError(f"{path} is a link. Replace it with a real file.")
    try:
        text = decode(read_own(path, project, _MAX_LOCK_BYTES), "strict")  # since it is written back
        return parse_json(text)
    except OSError as error:
        raise ForgeError(f"Cannot read {path}: {reason(error)}. {LOCK_ADVICE}") from error
    except UnicodeDecodeError as error:
        raise ForgeError(f"{path} is not Unicode text. Save it as UTF-8.") from error
    except ValueError as error:
        if "\n<<<<<<<" in f"\n{text}":
            raise Conflicted(f"{path} has a merge conflict. Run `forge skill restore` to merge it.") from error
        raise ForgeError(f"{path} is not valid JSON ({error}). {LOCK_ADVICE}") from error


def locked_skills(project: str) -> dict[str, Hashes] | None:
    """Each skill's files, by the path of its folder. None if the lock file is damaged, as by a merge conflict."""
    path = lock_path(project)
    if os.path.islink(path) or not is_own(path, project):
        return {}
    skills = {}
    try:
        for name, entry in load_lock(project)["skills"].items():
            folder = folder_for(name)
            if re.fullmatch(r"[^.\\\0][^\\\0]*", folder):
                skills[os.path.join(installed_folder(project), folder)] = dict(entry["files"].items())
    except (ForgeError, TypeError, LookupError, AttributeError):
        return None
    return skills


def managed_by_another_tool(project: str) -> list[str]:
    """The skills in the lock file of the `skills` command, if it has a sound one."""
    try:
        lock = parse_json(read_own(os.path.join(project, "skills-lock.json"), project), comments=True)
        return sorted(lock["skills"].keys())
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return []
