"""Reading the history back: what was handed out, what was read, and what each skill's use comes to."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from forge_skills.agents.base import Json
from forge_skills.agents.settings import text, texts
from forge_skills.agents.subagents import preloaded
from forge_skills.files import content, is_inside, read_bytes
from forge_skills.hooks.history import MAX_BYTES, log_prefix
from forge_skills.hooks.notices import TIED, UNMARKED, UNTIED
from forge_skills.settings import Workspace
from forge_skills.skills.model import Catalog
from forge_skills.skills.names import Names
from forge_skills.text import clean, parse_json

_LINE_START = b'{"time":'
_BYTES_A_TOKEN = 4
_UNTIED_SECONDS = 3600  # a handoff that cannot be tied to its subagent may have prompted a read for this long
_ENOUGH = 10  # handoffs and reads since a skill arrived, before its disuse means anything


class Entry:
    """A line of the log: a handoff, or what one agent read."""

    def __init__(self, fields: Json) -> None:
        self.time = datetime.strptime(fields["time"], "%Y-%m-%dT%H:%M:%S%z")
        self.local_time = self.time.astimezone()
        self.agent = clean(text(fields.get("agent")))
        self.event = text(fields.get("event")) or "delegate"  # a hook's name, or "read"
        self.session = text(fields.get("session"))
        self.receiver = text(fields.get("receiver"))
        self.subagent = clean(text(fields.get("subagent")))  # its type
        self.task = clean(text(fields.get("task")))  # the agent's label for the call
        self.selected = list(map(clean, texts(fields.get("selected"))))
        self.suggested = list(map(clean, texts(fields.get("suggested"))))
        self.offered = self.selected + self.suggested
        self.read = list(map(clean, texts(fields.get("read"))))
        self.told = list(texts(fields.get("told")))  # those of a read that forge had named to the reader
        self.is_tied = False  # `read` says what came of this handoff
        self.is_watched = False  # the tool hook was running, so a read would have been seen

    @property
    def reader(self) -> tuple[str, str, str]:
        return self.agent, self.session, self.receiver

    def as_json(self) -> dict[str, object]:
        fields = {key: getattr(self, key) for key in ("agent", "subagent", "task", "selected", "suggested")}
        time = self.time.isoformat().replace("+00:00", "Z")
        return {"time": time, **fields, "read": self.read if self.is_tied else None}


class History(NamedTuple):
    handoffs: list[Entry]  # newest first
    reads: list[Entry]


class SkillUse(NamedTuple):
    name: str
    handed: int
    suggested: int
    read: int  # by this many agents
    unprompted: int
    tokens: int


class IdleSkills(NamedTuple):
    unused: list[str]
    too_new: list[str]  # little work has been seen since they arrived
    shared: list[str]  # they lie outside the project, so others may use them


def read_history(workspace: Workspace, since: float = 0) -> History:
    """This project's, from the time.time() value `since` on. Damaged lines are passed over."""
    entries = sorted(_entries(Path(log_prefix(workspace.project))), key=lambda entry: entry.time)
    _find_prompted_reads(entries)
    reads = [entry for entry in entries if entry.event == "read"]
    handoffs = [entry for entry in reversed(entries) if entry.event != "read" and entry.time.timestamp() >= since]
    _tie_reads(handoffs, reads)
    return History(handoffs, [read for read in reads if read.time.timestamp() >= since])


def _entries(prefix: Path) -> Iterator[Entry]:
    for path in sorted(prefix.parent.glob(f"{prefix.name}*")):
        with suppress(OSError):
            # Split at each line's start, since a write that was cut short leaves no line end before the next.
            for piece in read_bytes(path, MAX_BYTES).split(_LINE_START)[1:]:
                with suppress(ValueError, TypeError, OverflowError, OSError):
                    yield Entry(parse_json(_LINE_START + piece.partition(b"\n")[0]))


def _find_prompted_reads(entries: list[Entry]) -> None:
    """Add to `told` what a reader may have had from a handoff that cannot be tied to it."""
    turns: Counter[tuple[str, str, str]] = Counter()
    in_session: set[tuple[str, str, str]] = set()  # an agent, a session and a skill
    untied: dict[tuple[str, str], float] = {}  # the last time, by agent and skill
    for entry in entries:
        now, is_delegation = entry.time.timestamp(), entry.event == "delegate"
        if entry.receiver == UNMARKED:  # each delegation is taken to bring a new reader
            turns[entry.reader] += is_delegation
            entry.receiver += f"-{turns[entry.reader]}"
        for name in entry.offered if is_delegation else ():
            in_session.add((entry.agent, entry.session, name))
            if not entry.receiver:
                untied[entry.agent, name] = now
        for name in entry.read:
            is_recent = now - untied.get((entry.agent, name), 0) < _UNTIED_SECONDS
            if is_recent or (entry.receiver.startswith(UNTIED) and (entry.agent, entry.session, name) in in_session):
                entry.told.append(name)


def _tie_reads(handoffs: list[Entry], reads: list[Entry]) -> None:
    by_reader: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for read in reads:
        by_reader[read.reader] += read.read
    watched = {(read.agent, session) for read in reads for session in (read.session, "")}
    with_untied = {(read.agent, read.session) for read in reads if read.receiver.startswith(UNTIED)}
    for handoff in handoffs:
        session = handoff.agent, handoff.session
        is_tied_call = handoff.receiver.startswith(TIED)
        # A session may end before its lead uses a tool, and an untied subagent may have a session of its own.
        handoff.is_watched = session in watched or (not is_tied_call and (handoff.agent, "") in watched)
        is_known = handoff.reader in by_reader and not handoff.receiver.startswith(UNMARKED)
        is_idle = is_tied_call and handoff.is_watched and session not in with_untied
        if handoff.session and (is_known or is_idle):
            handoff.is_tied = True
            names = dict.fromkeys(by_reader.get(handoff.reader, ()))
            handoff.read = [name for name in names if handoff.event == "delegate" or name in handoff.offered]


def skill_uses(catalog: Catalog, history: History) -> list[SkillUse]:
    """A row for every skill, the most used first."""
    handed = Counter(name for handoff in history.handoffs for name in handoff.selected)
    suggested = Counter(name for handoff in history.handoffs for name in handoff.suggested)
    readers: dict[str, dict[tuple[str, str, str], bool]] = defaultdict(dict)  # whether each came to it unprompted
    for read in history.reads:
        for name in read.read:
            readers[name].setdefault(read.reader, name not in read.told)
    rows = []
    for skill in catalog.skills:
        name, its_readers = skill.name, readers[skill.name].values()
        tokens = len(content(skill.file)) // _BYTES_A_TOKEN
        rows.append(SkillUse(name, handed[name], suggested[name], len(its_readers), sum(its_readers), tokens))
    return sorted(rows, key=lambda row: (-(row.handed + row.read), -row.suggested, row.name))


def idle_skills(workspace: Workspace, catalog: Catalog, history: History, not_offered: list[str]) -> IdleSkills:
    """Those that no agent read or started with, by what the history can say of them."""
    names = Names(catalog)
    reads = [read for read in history.reads if read.read]
    used = {name for read in reads for name in read.read}
    for subagent in {agent.name for agent in catalog.agents} | {handoff.subagent for handoff in history.handoffs}:
        used.update(skill.name for skill in map(names.get, preloaded(workspace, catalog, None, subagent)) if skill)
    work = sorted(entry.time.timestamp() for entry in history.handoffs + reads if entry.event != "start")
    idle = IdleSkills([], [], [])
    for name in sorted(set(not_offered) - used):
        path = names.listed[name].path
        if not (path and workspace.project and is_inside(path, workspace.project)):
            idle.shared.append(name)
            continue
        status = Path(path).stat()
        arrived = int(max(status.st_mtime, status.st_ctime))  # a copy may keep its source's mtime
        if len(work) >= _ENOUGH and work[-_ENOUGH] >= arrived:
            idle.unused.append(name)
        else:
            idle.too_new.append(name)
    return idle
