"""What each agent in a session, the lead or a subagent, has been told of and has read.

A session is a folder with one for each receiver, and a mark is an empty file in that. Only one hook can create a file,
so no lock is needed.
"""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from forge_skills import cache, places
from forge_skills.agents.base import Agent, Json
from forge_skills.files import list_names, remove_tree
from forge_skills.storage import make_private, make_room

if TYPE_CHECKING:
    from forge_skills.routing.results import Delegation, Match
    from forge_skills.skills.model import Skill

MAX_SESSIONS = 200
_MAX_SELECTED = 200  # more paths than this would fit in no agent's context

# The receivers. The last two are followed by a checksum of the agent's id for them.
LEAD = "lead"
UNMARKED = "unmarked"  # whoever is at work, in an agent that does not mark its subagents
TIED = "call-"  # a subagent, known by the call that started it
UNTIED = "agent-"

HANDED, SUGGESTED, READ = "handed", "suggested", "read"  # the marks for a skill
RECEIVER, SEEN, READ_ONLY = "receiver", "seen", "read-only"  # the key for the receiver itself, and its marks


def receiver_of(agent: Agent, payload: Json) -> str:
    """The one who made a tool call."""
    if not agent.marks_subagents:
        return UNMARKED
    if delegation := agent.delegated_by(payload):
        return TIED + cache.digest_of(delegation)
    subagent = agent.actor(payload).subagent
    return UNTIED + cache.digest_of(subagent) if subagent else LEAD


def receiver_of_task(agent: Agent, payload: Json) -> str:
    """The one whom a delegation starts, or "" if its tool calls will not show that."""
    if not agent.marks_subagents:
        return UNMARKED
    delegation = agent.delegation_id(payload)
    return TIED + cache.digest_of(delegation) if delegation else ""


def skill_key(skill: "Skill", project: str | None) -> str:
    """By path, since two packages may each have a skill of one name. A worktree's copy has the same key."""
    return cache.digest_of(places.portable(skill.path, project) if skill.path else skill.name)


class Offers:
    def __init__(self, agent: str, session: str, receiver: str = LEAD, project: str | None = None) -> None:
        """Without a session, a receiver or a folder to write in, a skill is offered every time."""
        self._project = project
        self._folder = None
        if session and receiver:
            top = cache.owned_path(places.state_folder(), "sessions", f"{agent} {session}")
            self._folder = os.path.join(top, receiver)

    def make(self, result: "Delegation", room: int) -> "Delegation":
        """What is new to the receiver and fits in `room` characters. It is not offered again."""
        return _keeping(_fitted(_keeping(result, self._is_new), room), self._claim)

    def note(self, result: "Delegation") -> None:
        """Remember what the receiver is given in another way, such as in its prompt."""
        _keeping(result._replace(selected=result.selected[:_MAX_SELECTED]), self._claim)
        for skill in result.already_listed[:_MAX_SELECTED]:
            self.mark(skill_key(skill, self._project), HANDED)

    def forget(self) -> None:
        if self._folder and os.path.lexists(self._folder):
            remove_tree(self._folder)

    def has(self, key: str, *kinds: str) -> bool:
        folder = self._folder
        return folder is not None and any(os.path.exists(os.path.join(folder, f"{key}.{kind}")) for kind in kinds)

    def keys(self, *kinds: str) -> set[str]:
        """All that have one of these marks."""
        marks = (name.partition(".") for name in (list_names(self._folder) if self._folder else ()))
        return {key for key, _, kind in marks if kind in kinds}

    def mark(self, key: str, kind: str) -> bool:
        """False if the mark was there already."""
        if self._folder is None:
            return True
        try:
            if not os.path.isdir(session := os.path.dirname(self._folder)):
                make_room(session, MAX_SESSIONS)
            make_private(self._folder)
        except OSError:
            return True
        try:
            os.close(os.open(os.path.join(self._folder, f"{key}.{kind}"), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
        except OSError as error:
            return not isinstance(error, FileExistsError)
        return True

    def _is_new(self, match: "Match", kind: str) -> bool:
        """A skill that was only suggested is news once it is a clear match, but not the other way round."""
        return not self.has(skill_key(match.skill, self._project), kind, HANDED, READ)

    def _claim(self, match: "Match", kind: str) -> bool:
        return self.mark(skill_key(match.skill, self._project), kind)


def _keeping(result: "Delegation", keeps: Callable[["Match", str], bool]) -> "Delegation":
    selected = tuple(match for match in result.selected if keeps(match, HANDED))
    suggested = tuple(match for match in result.suggested if keeps(match, SUGGESTED))
    return result._replace(selected=selected, suggested=suggested)


def _fitted(result: "Delegation", room: int) -> "Delegation":
    """Leave out whole skills, the most doubtful first. The next prompt or file that matches them offers them."""
    result = result._replace(selected=result.selected[:_MAX_SELECTED])
    while result.block_with_suggestions and len(result.block_with_suggestions) > room:
        if result.suggested:
            result = result._replace(suggested=result.suggested[:-1])
        else:
            result = result._replace(selected=result.selected[:-1])
    return result
