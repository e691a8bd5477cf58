"""The log of what the hooks handed out and what agents read: a file of JSON lines for each project and month.

A hook appends one line in one write, so parallel hooks need no lock.
"""

import json
import os
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from .. import places
from ..checksums import digest_of
from ..storage import make_room, owned_path
from ..worktrees import repository_home

if TYPE_CHECKING:
    from ..routing.block import Delegation
    from ..settings import Workspace

MAX_LOGS, MAX_BYTES = 1000, 256 * 2**20  # of all projects together
_MAX_LABEL = 120
_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)


class Origin(NamedTuple):
    agent: str
    event: str
    subagent: str = ""  # its type
    label: str = ""  # the agent's own name for the call
    session: str = ""
    receiver: str = ""  # as hooks.notices names one, or "" if its tool calls will not show who it is


def record(workspace: "Workspace", result: "Delegation", origin: Origin) -> None:
    """Log a handoff, if the settings and the disk allow. Only a new delegation is logged without any skill."""
    is_new_task = origin.event == "delegate" and not result.already_listed
    if workspace.settings.history and (is_new_task or result.block_with_suggestions):
        selected = [match.skill.name for match in result.selected]
        suggested = [match.skill.name for match in result.suggested]
        _log(workspace.project, origin, selected=selected, suggested=suggested, task=origin.label[:_MAX_LABEL])


def record_reads(project: str | None, origin: Origin, names: Sequence[str] = (), told: Sequence[str] = ()) -> None:
    """`told` are those that forge had named to the reader. With no names, it shows that its reads would be seen."""
    _log(project, origin._replace(event="read"), read=names, told=told)


def log_prefix(project: str | None) -> str:
    """How the paths of all a project's logs begin. Its worktrees share them."""
    return owned_path(places.state_folder(), "history", repository_home(project) if project else places.home())


def _log(project: str | None, origin: Origin, **fields: object) -> None:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    session = origin.session and digest_of(origin.session)
    line = {"time": now, "agent": origin.agent, "event": origin.event, "session": session, "receiver": origin.receiver}
    fields["subagent"] = origin.subagent[:_MAX_LABEL]
    path = f"{log_prefix(project)}_{now[:7]}.jsonl"
    try:
        if not os.path.exists(path):
            make_room(path, MAX_LOGS, max_bytes=MAX_BYTES)
        with open(os.open(path, _APPEND, 0o600), "wb", buffering=0) as log:
            log.write(json.dumps({**line, **fields}, separators=(",", ":")).encode() + b"\n")
    except OSError:
        pass
