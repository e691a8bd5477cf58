"""What each agent in a session, the lead or a subagent, has been told of and has read.

A session is a folder with one for each receiver, and a mark is an empty file in that, named KEY.KIND. Only one hook can
create a file, so parallel hooks need no lock.
"""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from .. import places
from ..checksums import digest_of
from ..files import is_below, list_names, remove_tree
from ..storage import make_private, make_room, owned_path
from ..worktrees import repository_home

if TYPE_CHECKING:
    from ..routing.block import Delegation
    from ..skills.model import Skill

MAX_SESSIONS = 200

# The receivers, which the history names too. The last two are followed by a checksum of the agent's id for them.
SESSION = "session"  # for marks that are nobody's
LEAD = "lead"
UNMARKED = "unmarked"  # whoever is at work, in an agent that does not mark its subagents
TIED = "call-"  # a subagent, known by the call that started it
UNTIED = "agent-"  # a subagent, known only by its own id

HANDED, REMINDED, SUGGESTED, READ, RULED_OUT = "handed", "reminded", "suggested", "read", "ruled-out"  # of a skill
RECEIVER, SEEN, READ_ONLY = "receiver", "seen", "read-only"  # the key for the receiver itself, and its marks


def skill_key(skill: "Skill", project: str | None) -> str:
    """A skill is its file, whatever its name. A worktree's copy is the same skill."""
    if project and is_below(skill.file, project):
        return digest_of(repository_home(project) + skill.file[len(project) :])
    return digest_of(skill.path or skill.name)


class Notices:
    def __init__(self, agent: str, session: str, receiver: str) -> None:
        """Without a session, a receiver or a folder to write in, nothing is remembered."""
        self._folder = ""
        if session and receiver:
            self._folder = os.path.join(owned_path(places.state_folder(), "sessions", f"{agent} {session}"), receiver)

    def mark(self, key: str, kind: str) -> bool:
        """False if the mark was there already."""
        if not self._folder:
            return True
        path = os.path.join(self._folder, f"{key}.{kind}")
        try:
            if not os.path.isdir(session := os.path.dirname(self._folder)):
                make_room(session, MAX_SESSIONS)
            make_private(self._folder)
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
        except OSError:
            return not os.path.exists(path)
        return True

    def has(self, key: str, *kinds: str) -> bool:
        return bool(self._folder) and any(os.path.exists(f"{self._folder}/{key}.{kind}") for kind in kinds)

    def kinds(self, key: str) -> list[str]:
        return [name.partition(".")[2] for name in list_names(self._folder) if name.startswith(f"{key}.")]

    def forget(self) -> None:
        if self._folder:
            remove_tree(self._folder)

    def note(self, result: "Delegation", project: str | None) -> None:
        handed = [match.skill for match in result.selected] + list(result.already_listed)
        suggested = [match.skill for match in result.suggested]
        for kind, skills in (HANDED, handed), (SUGGESTED, suggested), (RULED_OUT, result.ruled_out):
            for skill in skills:
                self.mark(skill_key(skill, project), kind)

    def claim(self, result: "Delegation", project: str | None, fits: Callable[[str], bool]) -> "Delegation":
        """What is new to the receiver and fits, which no other hook then gives. The rest may come another time."""
        kept = result._replace(selected=(), suggested=())
        for match in result.selected + result.suggested:
            kind, more = HANDED, kept._replace(selected=(*kept.selected, match))
            if match in result.suggested:  # it is news again once it is a clear match
                kind, more = SUGGESTED, kept._replace(suggested=(*kept.suggested, match))
            key = skill_key(match.skill, project)
            if not self.has(key, HANDED, READ) and fits(more.block_with_suggestions) and self.mark(key, kind):
                kept = more
        return kept
