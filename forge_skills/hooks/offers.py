"""Offering each skill once in a session.

A session is a folder, and an offer an empty file in it. Only one hook can create a file, so no lock is needed.
"""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from forge_skills.core import cache
from forge_skills.core.files import remove_tree
from forge_skills.hooks.history import make_room, state_path

if TYPE_CHECKING:
    from forge_skills.routing.results import Delegation, Match

MAX_SESSIONS = 200
_MAX_SELECTED = 200  # more paths than this would fit in no agent's context
_LOADED, _SUGGESTED = "loaded", "suggested"


class Offers:
    def __init__(self, agent: str, session: str) -> None:
        """Without a session, or a folder to write in, a skill is offered every time."""
        self._folder = state_path("sessions", f"{agent} {session}") if session else None

    def make(self, result: "Delegation", room: int) -> "Delegation":
        """What is new to the session and fits in `room` characters. It is not offered again."""
        return _keeping(_fitted(_keeping(result, self._is_new), room), self._claim)

    def forget(self) -> None:
        """For when the agent has dropped the conversation, and the skills with it."""
        if self._folder and os.path.lexists(self._folder):
            remove_tree(self._folder)

    def _is_new(self, match: "Match", how: str) -> bool:
        """A skill that was only suggested is news once it is a clear match, but not the other way round."""
        if self._folder is None:
            return True
        return not any(os.path.exists(_mark(self._folder, match, earlier)) for earlier in {how, _LOADED})

    def _claim(self, match: "Match", how: str) -> bool:
        if self._folder is None:
            return True
        try:
            if not os.path.isdir(self._folder):
                make_room(self._folder, MAX_SESSIONS)
                os.makedirs(self._folder, mode=0o700, exist_ok=True)
        except OSError:
            return True
        try:
            os.close(os.open(_mark(self._folder, match, how), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
        except OSError as error:
            return not isinstance(error, FileExistsError)
        return True


def _mark(folder: str, match: "Match", how: str) -> str:
    """By path, since two packages may each have a skill of one name."""
    return os.path.join(folder, f"{cache.digest_of(match.skill.path or match.skill.name)}.{how}")


def _keeping(result: "Delegation", keeps: Callable[["Match", str], bool]) -> "Delegation":
    selected = tuple(match for match in result.selected if keeps(match, _LOADED))
    suggested = tuple(match for match in result.suggested if keeps(match, _SUGGESTED))
    return result._replace(selected=selected, suggested=suggested)


def _fitted(result: "Delegation", room: int) -> "Delegation":
    """Leave out whole skills, the most doubtful first. The next prompt that matches them offers them."""
    result = result._replace(selected=result.selected[:_MAX_SELECTED])
    while len(result.block_with_suggestions) > room:
        if result.suggested:
            result = result._replace(suggested=result.suggested[:-1])
        else:
            result = result._replace(selected=result.selected[:-1])
    return result
