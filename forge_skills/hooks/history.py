"""The log of what the hooks handed out: a file of JSON lines for each project.

A hook appends one line in one write, so parallel hooks need no lock. A full log is renamed, and older ones go.
"""

import json
import os
import time
from typing import TYPE_CHECKING, NamedTuple

from forge_skills.catalog.worktrees import common_folder, git_folder
from forge_skills.core import cache, places
from forge_skills.core.files import remove_quietly, remove_tree
from forge_skills.core.settings import Workspace

if TYPE_CHECKING:
    from forge_skills.routing.results import Delegation


# The folders in which hooks keep what they remember. Each is private, and holds a bounded number of entries.


def state_path(kind: str, owner: str) -> str:
    return cache.owned_path(places.state_folder(), kind, owner)


def make_room(path: str, most: int) -> None:
    """Prepare the folder for a new entry at `path`, by removing the entries that changed longest ago."""
    folder = os.path.dirname(path)
    os.makedirs(places.state_folder(), mode=0o700, exist_ok=True)
    os.makedirs(folder, mode=0o700, exist_ok=True)
    paths = [os.path.join(folder, name) for name in os.listdir(folder)]
    if len(paths) >= most:
        for old in sorted(paths, key=_changed, reverse=True)[most - 1 :]:
            remove_tree(old)


def _changed(path: str) -> float:
    try:
        return os.lstat(path).st_mtime
    except OSError:  # another hook has just removed it
        return 0


MAX_LOG_BYTES = 2**18
MAX_LOGS = 200  # of all projects together
LINE_START = b'{"time":'
_MAX_LABEL = 120
_MAX_NAMES = 100
_APPEND = os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)


class Origin(NamedTuple):
    """The agent's call that a handoff answers."""

    agent: str
    event: str
    subagent: str = ""  # its type
    label: str = ""  # the agent's own name for the call


def record(workspace: Workspace, result: "Delegation", origin: Origin) -> None:
    """Log a handoff, if the settings and the disk allow."""
    if not workspace.settings.history:
        return
    handoff = {
        "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "agent": origin.agent,
        "subagent": origin.subagent[:_MAX_LABEL],
        "task": origin.label[:_MAX_LABEL],
        "selected": [match.skill.name for match in result.selected[:_MAX_NAMES]],
        "suggested": [match.skill.name for match in result.suggested],
        "event": origin.event,
    }
    try:
        _append(log_path(workspace), f"{json.dumps(handoff, separators=(',', ':'))}\n".encode())
    except OSError:
        pass


def log_path(workspace: Workspace) -> str:
    return state_path("history", _owner(workspace.project) if workspace.project else places.home()) + ".jsonl"


def full_logs(path: str) -> list[str]:
    """The logs that were set aside from the one at `path`, newest first."""
    folder, name = os.path.split(path)
    names = [other for other in os.listdir(folder) if other.startswith(f"{name}.")]
    return [os.path.join(folder, other) for other in sorted(names, reverse=True)]


def _append(path: str, line: bytes) -> None:
    try:
        if os.stat(path).st_size >= MAX_LOG_BYTES:
            _set_aside(path)
            make_room(path, MAX_LOGS)
    except FileNotFoundError:
        make_room(path, MAX_LOGS)
    descriptor = os.open(path, _APPEND | os.O_CREAT, 0o600)
    try:
        os.write(descriptor, line)
    finally:
        os.close(descriptor)


def _set_aside(path: str) -> None:
    """Two hooks may both find the log full. The second then moves a new one, so each move takes a name of its own."""
    try:
        os.rename(path, f"{path}.{time.time_ns()}")
    except PermissionError:  # on Windows, while another hook writes; the next one will do it
        return
    kept = 0
    for full in full_logs(path):
        size = os.stat(full).st_size
        if kept >= MAX_LOG_BYTES or size > 2 * MAX_LOG_BYTES:  # no hook made one so large
            remove_quietly(full)
        kept += size


def _owner(project: str) -> str:
    """The project, or its counterpart in the main checkout if it lies in a linked worktree."""
    top = places.repository_top(project)
    own = git_folder(top) if top else None
    if top is None or own is None:
        return project
    common = common_folder(own)
    # A submodule or a bare repository has no checkout around its git folder, which then stands for it.
    main = os.path.dirname(common) if os.path.basename(common) == ".git" else common
    return main + project[len(top) :]
