"""Reading the history back: what was handed out, what was read, and what each skill's use comes to."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from forge_skills.agents.settings import text, texts
from forge_skills.files import content
from forge_skills.hooks.history import LINE_START, logs
from forge_skills.hooks.offers import TIED, UNMARKED, UNTIED
from forge_skills.routing.rules import Rules
from forge_skills.settings import Workspace
from forge_skills.skills.model import Catalog, Skill
from forge_skills.text import clean, parse_json

_BYTES_A_TOKEN = 4
_UNTIED_SECONDS = 3600  # a handoff without a session may have prompted a read for this long


class Entry(NamedTuple):
    """A line of the log: a handoff, or what one agent read."""

    time: datetime
    agent: str
    event: str  # "delegate", "prompt", "tool" or "read"
    session: str
    receiver: str
    subagent: str = ""  # its type, if the agent gave one
    task: str = ""  # the agent's label for the call, if it gave one
    selected: tuple[str, ...] = ()
    suggested: tuple[str, ...] = ()
    read: tuple[str, ...] | None = None  # for a handoff, None where no read can be tied to it
    told: tuple[str, ...] = ()  # those of a read that forge had named to the reader
    is_watched: bool = False  # the tool hook ran in its session, so that a read would have been seen

    @property
    def offered(self) -> tuple[str, ...]:
        return *self.selected, *self.suggested

    @property
    def reader(self) -> tuple[str, str, str]:
        return self.agent, self.session, self.receiver

    def as_json(self) -> dict[str, object]:
        return {
            "time": self.time.isoformat().replace("+00:00", "Z"),
            "agent": self.agent,
            "subagent": self.subagent,
            "task": self.task,
            "selected": self.selected,
            "suggested": self.suggested,
            "read": self.read,
        }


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


def read_history(workspace: Workspace, since: float = 0) -> History:
    """This project's, from the time.time() value `since` on. Damaged lines are passed over."""
    entries = [entry for path in logs(workspace.project).values() for entry in _entries_in(path)]
    entries = list(_with_untied_prompts(_with_turns(entries)))
    reads = [entry for entry in entries if entry.event == "read"]
    handoffs = _with_reads([entry for entry in entries if entry.event != "read"], reads)
    return History(
        handoffs=[handoff for handoff in reversed(handoffs) if handoff.time.timestamp() >= since],
        reads=[read for read in reads if read.time.timestamp() >= since],
    )


def _entries_in(path: str) -> Iterator[Entry]:
    # Split at each line's start, since a write that was cut short leaves no line end before the next.
    for piece in content(path).split(LINE_START)[1:]:
        try:
            yield _parsed(LINE_START + piece.partition(b"\n")[0])
        except (ValueError, LookupError, TypeError):
            continue


def _parsed(line: bytes) -> Entry:
    fields = parse_json(line)

    def names(key: str) -> tuple[str, ...]:
        return tuple(map(clean, texts(fields[key])))

    entry = Entry(
        time=datetime.fromisoformat(fields["time"]),
        agent=clean(text(fields["agent"])),
        event=text(fields.get("event")) or "delegate",
        session=text(fields.get("session")),
        receiver=text(fields.get("receiver")),
    )
    if entry.event == "read":
        return entry._replace(read=names("read"), told=names("told"))
    subagent, task = clean(text(fields["subagent"])), clean(text(fields["task"]))
    return entry._replace(subagent=subagent, task=task, selected=names("selected"), suggested=names("suggested"))


def _with_turns(entries: list[Entry]) -> Iterator[Entry]:
    """Where an agent does not mark its subagents, each delegation is taken to bring a new reader."""
    turns: Counter[tuple[str, str, str]] = Counter()
    for entry in entries:
        if entry.receiver != UNMARKED:
            yield entry
            continue
        turns[entry.reader] += entry.event == "delegate"
        yield entry._replace(receiver=f"{UNMARKED}-{turns[entry.reader]}")


def _with_untied_prompts(entries: Iterator[Entry]) -> Iterator[Entry]:
    """A subagent that cannot be tied to its handoff may have been told by any in its session.

    A handoff with no session, as from `delegate --agent`, may have been for anyone.
    """
    offered: dict[tuple[str, str, str], float] = {}  # the last time, by agent, session and skill
    for entry in entries:
        now = entry.time.timestamp()
        if entry.event == "delegate":
            offered |= {(entry.agent, entry.session, name): now for name in entry.offered}
        for name in entry.read or ():
            is_recent = now - offered.get((entry.agent, "", name), 0) < _UNTIED_SECONDS
            is_in_session = (entry.agent, entry.session, name) in offered
            if is_recent or (is_in_session and entry.receiver.startswith(UNTIED)):
                entry = entry._replace(told=(*entry.told, name))
        yield entry


def _with_reads(handoffs: list[Entry], reads: list[Entry]) -> list[Entry]:
    by_reader: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for read in reads:
        by_reader[read.reader] += read.read or ()
    watched = {(read.agent, session) for read in reads for session in (read.session, "")}
    with_untied = {(read.agent, read.session) for read in reads if read.receiver.startswith(UNTIED)}
    tied = []
    for handoff in handoffs:
        session = handoff.agent, handoff.session
        handoff = handoff._replace(is_watched=session in watched and _could_be_seen(handoff, reads))
        names = list(dict.fromkeys(by_reader.get(handoff.reader, ())))
        if handoff.event != "delegate":  # its receiver goes on to other work
            names = [name for name in names if name in handoff.offered]
        is_known = handoff.reader in by_reader and not handoff.receiver.startswith(UNMARKED)
        is_idle = handoff.receiver.startswith(TIED) and session in watched and session not in with_untied
        tied.append(handoff._replace(read=tuple(names)) if handoff.session and (is_known or is_idle) else handoff)
    return tied


def _could_be_seen(handoff: Entry, reads: list[Entry]) -> bool:
    """One without a session, such as an earlier release's, may be from before the tool hook was installed."""
    return bool(handoff.session) or handoff.time >= reads[0].time


def skill_uses(catalog: Catalog, history: History) -> list[SkillUse]:
    """A row for every skill, the most used first."""
    handed = Counter(name for handoff in history.handoffs for name in handoff.selected)
    suggested = Counter(name for handoff in history.handoffs for name in handoff.suggested)
    readers: dict[str, dict[tuple[str, str, str], bool]] = defaultdict(dict)  # whether each came to it unprompted
    for read in history.reads:
        for name in read.read or ():
            readers[name].setdefault(read.reader, name not in read.told)
    rows = []
    for skill in catalog.skills:
        name, its_readers = skill.name, readers[skill.name].values()
        rows.append(SkillUse(name, handed[name], suggested[name], len(its_readers), sum(its_readers), _tokens(skill)))
    return sorted(rows, key=lambda row: (-(row.handed + row.read), -row.suggested, row.name))


def _tokens(skill: Skill) -> int:
    """An MCP prompt has no text until it is asked for."""
    try:
        return os.path.getsize(skill.file) // _BYTES_A_TOKEN
    except OSError:
        return 0


def unused_skills(workspace: Workspace, catalog: Catalog, handoffs: Sequence[Entry]) -> list[str]:
    """The names of the skills that were neither handed out nor suggested. One for manual use never could be."""
    used = {name for handoff in handoffs for name in handoff.offered}
    used |= Rules(workspace.settings, catalog).barred()
    return sorted(skill.name for skill in catalog.skills if skill.model_invocable and skill.name not in used)
