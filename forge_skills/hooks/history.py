"""The log of what the hooks handed out and what agents read: numbered files of JSON lines for each project.

A hook appends one line in one write to the last file, or starts the next if that is full. No file is ever renamed, so
parallel hooks need no lock, and the order does not depend on the clock.
"""

import json
import os
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from forge_skills import cache, places
from forge_skills.files import list_names, remove_quietly
from forge_skills.storage import evict, make_private
from forge_skills.worktrees import repository_home

if TYPE_CHECKING:
    from forge_skills.routing.results import Delegation
    from forge_skills.settings import Workspace

MAX_LOG_BYTES = 2**20
MAX_LOGS = 200  # of all projects together
LINE_START = b'{"time":'
_FORMAT = 2  # a line of the first has no "format", "session" or "receiver", and is never a read
_MAX_LABEL = 120
_MAX_NAMES = 100
_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)


class Origin(NamedTuple):
    """The agent's call that a line is about."""

    agent: str
    event: str
    subagent: str = ""  # its type
    label: str = ""  # the agent's own name for the call
    session: str = ""
    receiver: str = ""  # as hooks.offers names one


def record(workspace: "Workspace", result: "Delegation", origin: Origin) -> None:
    """Log a handoff, if the settings and the disk allow. One that only repeats a pasted block is not new."""
    if not workspace.settings.history or (result.already_listed and not result.selected):
        return
    handoff = {
        "subagent": origin.subagent[:_MAX_LABEL],
        "task": origin.label[:_MAX_LABEL],
        "selected": [match.skill.name for match in result.selected[:_MAX_NAMES]],
        "suggested": [match.skill.name for match in result.suggested],
    }
    _log(workspace.project, origin, handoff)


def record_reads(project: str | None, origin: Origin, names: Sequence[str] = (), told: Sequence[str] = ()) -> None:
    """`told` are those that forge had named to the reader. With no names, it shows that its reads would be seen."""
    _log(project, origin._replace(event="read"), {"read": names[:_MAX_NAMES], "told": told[:_MAX_NAMES]})


def log_path(project: str | None, number: int = 0) -> str:
    stem = cache.owned_path(places.state_folder(), "history", repository_home(project) if project else places.home())
    return f"{stem}.{number}.jsonl" if number else f"{stem}.jsonl"


def logs(project: str | None) -> dict[int, str]:
    """A project's logs by their numbers, oldest first."""
    folder, first = os.path.split(log_path(project))
    stem = first.removesuffix("jsonl")
    found = {}
    for name in list_names(folder):
        if not name.startswith(stem):
            continue
        before, _, after = name.removeprefix(stem).partition(".")
        if name == first:
            found[0] = name
        elif before.isdecimal():
            found[int(before)] = name
        elif after.isdecimal():  # version 0.1.0 set a full log aside under the time in nanoseconds
            found[int(after) - 2**64] = name
    return {number: os.path.join(folder, found[number]) for number in sorted(found)}


def _log(project: str | None, origin: Origin, fields: dict[str, object] | dict[str, Sequence[str]]) -> None:
    line = {
        "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "format": _FORMAT,
        "agent": origin.agent,
        "event": origin.event,
        "session": origin.session and cache.digest_of(origin.session),
        "receiver": origin.receiver,
        **fields,
    }
    try:
        descriptor = os.open(_open_log(project), _APPEND, 0o600)
        try:
            os.write(descriptor, f"{json.dumps(line, separators=(',', ':'))}\n".encode())
        finally:
            os.close(descriptor)
    except OSError:
        pass


def _open_log(project: str | None) -> str:
    """The path to append to. Whoever starts a new log removes all but the one before it."""
    present = logs(project)
    last = max(present, default=-1)
    if last >= 0 and os.stat(present[last]).st_size < MAX_LOG_BYTES:
        return present[last]
    for number, old in present.items():
        if number < last:
            remove_quietly(old)
    path = log_path(project, max(last + 1, 0))
    own = os.path.basename(present.get(last, "")), os.path.basename(path)
    evict(make_private(os.path.dirname(path)), most=MAX_LOGS - 1, keep=own)
    return path
