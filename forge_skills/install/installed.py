"""An installed skill's folder, and how it differs from its lock entry."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress

from forge_skills.agents.table import HOST_BY_KEY
from forge_skills.errors import WriteRefused
from forge_skills.files import NOWHERE, read_bytes, real_path, reason, require_inside
from forge_skills.install.locked import installed_folder
from forge_skills.install.lockfile import Entry
from forge_skills.install.state import last_installed
from forge_skills.sources.addresses import folder_name
from forge_skills.sources.tree import MAX_BYTES, Tree, hashes, is_litter, line_end_forms, sha256, walk

_UNKNOWN = "?"  # stands for the hash of a link, or of anything else that forge never installs


def skills_folder(project: str) -> str:
    folder = installed_folder(project)
    require_inside(os.path.dirname(folder), project)
    require_inside(folder, project)
    return folder


def skill_folder(project: str, name: str) -> str:
    return os.path.join(skills_folder(project), folder_name(name))


def present_hashes(folder: str, locked: Mapping[str, str]) -> dict[str, str]:
    """The hash of each file that is in `folder` now. Line ends that git converted do not count as edits."""
    if os.path.islink(folder) or not os.path.isdir(folder):
        return {".": _UNKNOWN} if os.path.lexists(folder) else {}
    found = {}
    for path, entry in walk(folder):
        if path in locked or not is_litter(path):
            found[path] = _UNKNOWN if entry.is_symlink() else _hash(entry.path, locked.get(path))
    return found


def edits(present: Mapping[str, str], locked: Mapping[str, str]) -> list[str]:
    """Each difference, such as "changed SKILL.md". A folder that is gone altogether has none."""
    found = []
    for path in sorted(present.keys() | locked.keys()) if present else ():
        if path == ".":
            found.append("replaced the folder")
        elif path not in locked:
            found.append(f"added {path}")
        elif path not in present:
            found.append(f"deleted {path}")
        elif present[path] != locked[path]:
            found.append(f"changed {path}")
    return found


def local_state(folder: str, entry: Entry) -> str:
    """One of unchanged, edited, missing, and stale for a copy that a pull has left behind."""
    try:
        present = present_hashes(folder, entry.files)
    except OSError:  # forge installs no folder that cannot be read
        return "edited"
    if present == entry.files:
        return "unchanged"
    if not present:
        return "missing"
    return "stale" if present == last_installed(folder) else "edited"


def locked_files(folder: str, entry: Entry) -> Tree:
    """What `folder` now holds at the locked paths, whether edited or not."""
    tree = {}
    if os.path.isdir(folder) and not os.path.islink(folder):
        for path, file in walk(folder):
            if path in entry.files and not file.is_symlink():
                with suppress(OSError):
                    tree[path] = read_bytes(file.path, MAX_BYTES)
    return tree


def is_exact(folder: str, entry: Entry) -> bool:
    """Whether `folder` has the locked bytes and no others, and its scripts can be run."""
    if hashes(locked_files(folder, entry)) != entry.files or present_hashes(folder, entry.files) != entry.files:
        return False
    return os.name == "nt" or all(os.stat(os.path.join(folder, path)).st_mode & 0o100 for path in entry.executable)


def _hash(path: str, locked: str | None) -> str:
    try:
        data = read_bytes(path, MAX_BYTES)
    except OSError:
        return _UNKNOWN
    return locked if locked and locked in map(sha256, line_end_forms(data)) else sha256(data)


# The links that show an installed skill to an agent. A lock file names agents and no paths, so it aims none.


def link_path(project: str, name: str, agent: str) -> str:
    return os.path.join(HOST_BY_KEY[agent].project_skills(project), folder_name(name))


def is_linked(project: str, name: str, agent: str) -> bool:
    """Whether the agent's folder leads to the skill, by a link of its own or by one above it."""
    target = real_path(os.path.join(skills_folder(project), folder_name(name)))
    return real_path(link_path(project, name, agent)) == target != NOWHERE


def require_linkable(project: str, name: str, agent: str) -> None:
    path = link_path(project, name, agent)
    require_inside(os.path.dirname(path), project)
    if os.path.lexists(path) and not is_linked(project, name, agent):
        raise WriteRefused(f"{path} already exists, and forge does not replace it with a link. Move it first.")
    above = os.path.dirname(path)
    while not os.path.lexists(above):
        above = os.path.dirname(above)
    if not os.path.isdir(above):
        raise WriteRefused(f"{above} is not a folder, so it cannot hold a link. Move it first.")


def make_links(project: str, name: str, agents: Iterable[str]) -> list[str]:
    """Make the links that are missing. Return a message for each that cannot be made."""
    failures = []
    for agent in agents:
        path = link_path(project, name, agent)
        try:
            if not is_linked(project, name, agent):
                require_linkable(project, name, agent)
                os.makedirs(os.path.dirname(path), exist_ok=True)
                os.symlink(_relative_target(project, path), path, target_is_directory=True)
        except WriteRefused as error:
            failures.append(f"{name} is not linked for {agent}: {error}")
        except OSError as error:
            advice = "Check permissions (on Windows, Developer Mode), then run `forge skill restore`."
            failures.append(f"{name} is not linked for {agent}: {path}: {reason(error)}. {advice}")
    return failures


def own_links(project: str, name: str, agents: Iterable[str]) -> list[str]:
    """The links that are as forge makes them. Whatever else has taken their place is the user's."""
    found = set()
    for agent in agents:
        folder, file = os.path.split(link_path(project, name, agent))
        path = os.path.join(real_path(folder), file)
        try:
            require_inside(folder, project)
            if os.path.normpath(os.readlink(path)) == _relative_target(project, path):
                found.add(path)
        except (OSError, WriteRefused):
            pass
    return sorted(found)


def _relative_target(project: str, link: str) -> str:
    folder, name = os.path.split(link)
    return os.path.relpath(os.path.join(real_path(skills_folder(project)), name), real_path(folder))
