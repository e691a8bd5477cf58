"""Reading the history back: what was handed out, and what never was."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from forge_skills.core.files import read_bytes
from forge_skills.core.model import Catalog
from forge_skills.core.settings import Workspace
from forge_skills.core.text import clean
from forge_skills.hooks.history import LINE_START, full_logs, log_path
from forge_skills.hosts.settings import text, texts
from forge_skills.routing.rules import Rules


class Handoff(NamedTuple):
    time: datetime
    agent: str
    subagent: str  # its type, if the agent gave one
    task: str  # the agent's label for the call, if it gave one
    selected: tuple[str, ...]
    suggested: tuple[str, ...]
    is_prompt: bool  # for the user's own prompt, and not a subagent's

    def as_json(self) -> dict[str, object]:
        return {
            "time": self.time.isoformat().replace("+00:00", "Z"),
            "agent": self.agent,
            "subagent": self.subagent,
            "task": self.task,
            "selected": self.selected,
            "suggested": self.suggested,
        }


def read_handoffs(workspace: Workspace) -> list[Handoff]:
    """This project's, newest first. Damaged lines are passed over."""
    path = log_path(workspace)
    try:
        paths = [path, *full_logs(path)]
    except OSError:
        return []
    return [handoff for log in paths for handoff in _read(log)]


def _read(path: str) -> Iterator[Handoff]:
    try:
        data = read_bytes(path)
    except OSError:
        return
    # Split at each line's start, since a write that was cut short leaves no line end before the next.
    for piece in reversed(data.split(LINE_START)[1:]):
        try:
            yield _parsed(LINE_START + piece.partition(b"\n")[0])
        except (ValueError, LookupError, TypeError, RecursionError):
            continue


def _parsed(line: bytes) -> Handoff:
    fields = json.loads(line)
    return Handoff(
        time=datetime.fromisoformat(fields["time"]),
        agent=clean(text(fields["agent"])),
        subagent=clean(text(fields["subagent"])),
        task=clean(text(fields["task"])),
        selected=tuple(map(clean, texts(fields["selected"]))),
        suggested=tuple(map(clean, texts(fields["suggested"]))),
        is_prompt=fields.get("event") == "prompt",
    )


def unused_skills(workspace: Workspace, catalog: Catalog, handoffs: Sequence[Handoff]) -> list[str]:
    """The names of the skills that were neither loaded nor suggested. One that is for manual use never could be."""
    used = {name for handoff in handoffs for name in (*handoff.selected, *handoff.suggested)}
    used |= Rules(workspace.settings, catalog, task="", files=(), subagent="").barred()
    return sorted(skill.name for skill in catalog.skills if skill.model_invocable and skill.name not in used)
