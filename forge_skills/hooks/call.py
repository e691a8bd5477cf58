"""One call of a hook: who made it, from where, and the form that its answer takes."""

import os
import re
import time
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from .. import places
from ..agents.base import Agent, Json
from ..agents.hook_files import hook_paths
from ..checksums import digest_of
from ..files import content, is_below, real_path
from ..text import one_line
from ..worktrees import repository_home
from .history import Origin
from .notices import LEAD, SEEN, SESSION, TIED, UNMARKED, UNTIED, Notices

if TYPE_CHECKING:
    from ..settings import Workspace

_SAME_EVENT_SECONDS = 10


class HookCall:
    postpone: Callable[[float], None]  # gives the hook more seconds

    def __init__(self, agent: Agent, event: str, folder: str | None = None) -> None:
        """`folder` takes the place of the one that the agent names."""
        self.event = event
        self.warnings: list[str] = []
        self.despite_failure = ""  # what the agent is still told if the work gets no further
        self._installed_for = agent
        self._folder = folder
        self.receive({})

    def receive(self, payload: Json) -> None:
        self.payload = payload
        self.agent = self._installed_for.caller(payload)
        self.actor = self.agent.actor(payload)
        self.is_borrowed = self.agent is not self._installed_for  # one agent is running another's hook

    @cached_property
    def place(self) -> tuple[str, str | None]:
        """The real paths of the agent's folder and of the project, which stays the session's when the agent strays."""
        start = real_path(self._folder or self.agent.folder(self.payload) or ".")
        project = places.find_project(start)
        began = self.agent.session_folder(self.payload)
        if self._folder or not os.path.isdir(began):
            return start, project
        began = real_path(began)
        ours = places.find_project(began)
        if ours is None or ours == project or not places.is_marked(ours):
            return start, project
        if project is None or not places.is_marked(project):
            return began, ours
        return start, ours if _is_nested_repository(project, ours) else project

    @property
    def project(self) -> str | None:
        return self.place[1]

    def follow(self, path: str) -> None:
        """Act from the project of a file that lies outside the current one, if it is of the session's repositories."""
        folder = real_path(os.path.dirname(path))
        if self._folder or (self.project and is_below(folder, self.project)):
            return
        theirs = places.find_project(folder)
        if theirs is None or not places.is_marked(theirs):
            return
        known = [self.project]
        for opened in filter(os.path.isdir, self.agent.open_folders(self.payload)):
            known.append(places.find_project(real_path(opened)))
        if repository_home(theirs) in map(repository_home, filter(None, known)):
            self.place = theirs, theirs

    @cached_property
    def workspace(self) -> "Workspace":
        from ..settings import open_workspace

        workspace = open_workspace(self.place[0], project=self.project)
        self.warnings += workspace.settings.warnings
        return workspace

    @cached_property
    def origin(self) -> Origin:
        if not self.agent.marks_subagents:
            receiver = UNMARKED
        elif delegation := self.agent.delegated_by(self.payload):
            receiver = TIED + digest_of(delegation)
        elif self.actor.subagent:
            receiver = UNTIED + digest_of(self.actor.subagent)
        else:
            receiver = LEAD
        return Origin(self.agent.key, self.event, self.actor.subagent_type, "", self.actor.session, receiver)

    def notices(self, receiver: str | None = None) -> Notices:
        return Notices(self.agent.key, self.actor.session, self.origin.receiver if receiver is None else receiver)

    def installs(self, event: str) -> int:
        paths = {*hook_paths(self.agent, None), *hook_paths(self.agent, self.project)}
        return sum(f"hook {self.agent.key} {event}".encode() in content(path) for path in paths)

    @cached_property
    def is_repeat(self) -> bool:
        """With a user's hooks and a project's, an agent may send one event to both. The first to ask answers."""
        if self.installs(self.event) < 2:
            return False
        notices, event = self.notices(SESSION), digest_of(self.payload)
        period = int(time.time() // _SAME_EVENT_SECONDS)
        return notices.has(event, str(period - 1)) or not notices.mark(event, str(period))

    def is_delegation(self) -> bool:
        """An input that names no tool is taken at the word of the hook's matcher."""
        protocol = self.agent.wiring.protocol
        tool = self.payload.get(protocol.tool_name)
        return tool is None or str(tool).lower() in protocol.tools

    def context(self, context: str) -> Json | None:
        return self.reply(self.agent.wiring.protocol.context, context) if context else None

    def reply(self, key: str, value: object) -> Json:
        wiring = self.agent.wiring
        if wiring.protocol.envelope:
            return {wiring.protocol.envelope: {"hookEventName": wiring.hooks[self.event].event, key: value}}
        return (self.empty_reply() or {}) | {key: value}

    def empty_reply(self) -> Json | None:
        go_ahead = self.agent.wiring.protocol.go_ahead
        if go_ahead is None:
            return None
        if self.event == "delegate" and not self.is_delegation():
            return {}  # a loose matcher lets other tools through, and those are not forge's to allow
        return go_ahead.get(self.event, {})

    def failure(self, cause: str) -> Json | None:
        """The reply when the work fails. Nobody sees stderr, so the user is told: at each start, or once a cause."""
        wiring = self.agent.wiring
        message = f"forge's hook failed, so skills may not reach this session. {one_line(cause)[:600]}"
        reply: Json = {}
        if self.event in ("start", "prompt", "tool"):
            reply = self.reply(wiring.protocol.context, f"Tell the user: {message}\n{self.despite_failure}")
        if wiring.notice_key not in ("", wiring.protocol.context):
            reply[wiring.notice_key] = message
        if not reply or self.actor.subagent:
            return self.empty_reply()
        is_news = self.actor.session and self.notices(SESSION).mark(digest_of(cause), SEEN)
        return reply if is_news or self.event == "start" else self.empty_reply()

    def delegate_command(self, subagent: str = "") -> str:
        """What the agent is told to run where no hook can reach a subagent's task."""
        command = f"forge-skills delegate --agent {self.agent.key}"
        if self.workspace.settings.suggest:
            command += " --suggest"
        # A repository names its subagents, and an agent runs this in a shell.
        if re.fullmatch(r"\w[\w.:-]*", subagent):
            command += f" --subagent {subagent}"
        return f'{command} "TASK"'


def _is_nested_repository(inner: str, project: str) -> bool:
    """A submodule or a clone within the project. A linked worktree is the project again, with its own files."""
    top = places.repository_top(inner)
    if top is None or top == project or not is_below(top, project):
        return False
    return repository_home(top) != repository_home(places.repository_top(project) or project)
