"""Reading the history back: what was handed out, what was read, and what each skill's use comes to."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from ..agents.base import Json
from ..agents.settings import text, texts
from ..agents.subagents import preloaded
from ..files import is_inside, read_bytes
from ..settings import Workspace
from ..skills.model import Catalog
from ..skills.names import Names
from ..text import clean, parse_json
from ..tune.coverage import tokens
from .history import MAX_BYTES, log_prefix
from .notices import UNMARKED

_LINE_START = b'{"time":'
_UNTIED_SECONDS = 3600  # an untied handoff may have prompted a read for this long
_ENOUGH = 10  # handoffs and reads since a skill arrived, before its disuse means anything


class Entry:
    def __init__(self, fields: Json) -> None:
        self.time = datetime.strptime(fields["time"], "%Y-%m-%dT%H:%M:%S%z").astimezone()
        self.agent = clean(text(fields.get("agent")))
        self.event = text(fields.get("event")) or "delegate"  # a hook's name, or "read"
        self.session = text(fields.get("session"))
        self.receiver = text(fields.get("receiver"))
        self.reader = self.agent, self.session, self.receiver
        self.subagent = clean(text(fields.get("subagent")))  # its type
        self.task = clean(text(fields.get("task")))  # the agent's label for the call
        self.selected = list(map(clean, texts(fields.get("selected"))))
        self.suggested = list(map(clean, texts(fields.get("suggested"))))
        self.offered = self.selected + self.suggested
        self.read = list(map(clean, texts(fields.get("read"))))
        self.told = texts(fields.get("told"))  # those that forge had named to the reader
        self.is_tied = False  # `read` says what came of this handoff

    def as_json(self) -> dict[str, object]:
        fields = {key: getattr(self, key) for key in ("agent", "subagent", "task", "selected", "suggested")}
        time = f"{self.time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        return {"time": time, **fields, "read": self.read if self.is_tied else None}


class History(NamedTuple):
    handoffs: list[Entry]  # newest first
    reads: list[Entry]

    def unwatched(self) -> list[Entry]:
        """The handoffs whose reads could not be seen, since no tool hook ran."""
        watched = {(read.agent, session) for read in self.reads for session in (read.session, "")}
        return [one for one in self.handoffs if one.event == "delegate" and (one.agent, one.session) not in watched]


class SkillUse(NamedTuple):
    name: str
    handed: int
    suggested: int
    read: int
    unprompted: int
    tokens: int


def read_history(workspace: Workspace, since: float = 0) -> History:
    """This project's, from the time.time() value `since` on. Damaged lines are passed over."""
    entries = sorted(_entries(Path(log_prefix(workspace.project))), key=lambda entry: entry.time)
    _tie_reads(entries)
    recent = [entry for entry in reversed(entries) if entry.time.timestamp() >= since]
    reads = [entry for entry in recent if entry.event == "read"]
    return History([entry for entry in recent if entry.event != "read"], reads)


def _entries(prefix: Path) -> Iterator[Entry]:
    for path in sorted(prefix.parent.glob(f"{prefix.name}*")):
        with suppress(OSError):
            # Split at each line's start, since a write that was cut short leaves no line end before the next.
            for piece in read_bytes(path, MAX_BYTES).split(_LINE_START)[1:]:
                with suppress(ValueError, TypeError, OverflowError, OSError):
                    yield Entry(parse_json(_LINE_START + piece.partition(b"\n")[0]))


def _tie_reads(entries: list[Entry]) -> None:
    """Give each handoff its receiver's reads. One that has no known receiver may have prompted anyone's."""
    by_reader: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for entry in entries:
        if entry.event == "read" and entry.session and entry.receiver != UNMARKED:
            by_reader[entry.reader] += entry.read
    untied: dict[tuple[str, str], float] = {}  # the last time, by agent and skill
    for entry in entries:
        now = entry.time.timestamp()
        if entry.event == "read":
            entry.told += [name for name in entry.read if now - untied.get((entry.agent, name), 0) < _UNTIED_SECONDS]
        elif entry.reader in by_reader:
            entry.is_tied = True
            names = dict.fromkeys(by_reader[entry.reader])
            entry.read = [name for name in names if entry.event == "delegate" or name in entry.offered]
        elif entry.event == "delegate":
            untied |= {(entry.agent, name): now for name in entry.offered}


def skill_uses(catalog: Catalog, history: History) -> list[SkillUse]:
    handed = Counter(name for handoff in history.handoffs for name in handoff.selected)
    suggested = Counter(name for handoff in history.handoffs for name in handoff.suggested)
    read = Counter(name for entry in history.reads for name in entry.read)
    unprompted = Counter(name for entry in history.reads for name in entry.read if name not in entry.told)
    rows = []
    for skill in catalog.skills:
        name = skill.name
        rows.append(SkillUse(name, handed[name], suggested[name], read[name], unprompted[name], tokens(skill)))
    return sorted(rows, key=lambda row: (-(row.handed + row.read), -row.suggested, row.name))


def idle_skills(
    workspace: Workspace, catalog: Catalog, history: History, not_offered: list[str]
) -> dict[str, list[str]]:
    """Those that no agent read or preloaded, as "unused", "too new" or "shared" with other projects."""
    names = Names(catalog)
    reads = [read for read in history.reads if read.read]
    used = {name for read in reads for name in read.read}
    for subagent in {agent.name for agent in catalog.agents} | {handoff.subagent for handoff in history.handoffs}:
        used.update(skill.name for skill in map(names.get, preloaded(workspace, catalog, None, subagent)) if skill)
    work = sorted(entry.time.timestamp() for entry in history.handoffs + reads if entry.event != "start")
    idle: dict[str, list[str]] = defaultdict(list)
    for name in sorted(set(not_offered) - used):
        path = names.listed[name].path
        if not (path and workspace.project and is_inside(path, workspace.project)):
            idle["shared"].append(name)
            continue
        status = Path(path).stat()
        arrived = int(max(status.st_mtime, status.st_ctime))  # a copy may keep its source's mtime
        has_had_time = len(work) >= _ENOUGH and work[-_ENOUGH] >= arrived
        idle["unused" if has_had_time else "too new"].append(name)
    return idle
