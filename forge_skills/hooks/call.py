"""One call of a hook: who made it, from where, and the form that its answer takes.

No answer skips a question that the user would have been asked.
"""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from forge_skills import places
from forge_skills.agents.base import Agent, Json
from forge_skills.files import content, is_below, real_path
from forge_skills.worktrees import repository_home

if TYPE_CHECKING:
    from forge_skills.settings import Workspace


class HookCall:
    def __init__(self, agent: Agent, event: str, *, deadline: float, folder: str | None = None) -> None:
        """`folder` takes the place of the one that the agent names."""
        self.event = event
        self.deadline = deadline  # a time.monotonic() value after which reading and indexing stop
        self.payload: Json = {}
        self.agent = agent.caller(self.payload)
        self.warnings: list[str] = []
        self.unfinished: Json | None = None  # the answer if the work gets no further
        self.ask_for_time: Callable[[float], float] = lambda seconds: seconds  # gives the seconds that are granted
        self._installed_for, self._folder = agent, folder

    def receive(self, payload: Json) -> None:
        self.payload = payload
        self.agent = self._installed_for.caller(payload)

    def fallback(self) -> Json | None:
        """The reply when there is nothing to add, or the work fails or runs out of time. None prints nothing."""
        go_ahead = self.agent.wiring.protocol.go_ahead
        if self.unfinished or go_ahead is None:
            return self.unfinished
        if self.event == "delegate" and self.is_for_a_subagent():
            return go_ahead["delegate"]
        # A loose matcher lets other tools through, and those are not forge's to allow.
        return {} if self.event == "delegate" else go_ahead.get(self.event, {})

    def context(self, context: str) -> Json:
        return self.reply(self.agent.wiring.protocol.context, context)

    def reply(self, key: str, value: object) -> Json:
        wiring = self.agent.wiring
        if wiring.protocol.envelope:
            return {wiring.protocol.envelope: {"hookEventName": wiring.hooks[self.event].event, key: value}}
        required = (wiring.protocol.go_ahead or {}).get(self.event, {})
        return required | {key: value}

    def is_for_a_subagent(self) -> bool:
        """An input that names no tool is taken at the word of the hook's matcher."""
        protocol = self.agent.wiring.protocol
        tool = self.payload.get(protocol.tool_name)
        return tool is None or str(tool).lower() in protocol.tools

    def place(self) -> tuple[str, str | None]:
        """The real paths of the agent's folder and of the project, which stays the session's when the agent strays."""
        start = real_path(self._folder or self.agent.folder(self.payload) or ".")
        project = places.find_project(start)
        began = "" if self._folder else self.agent.session_folder(self.payload)
        if not os.path.isdir(began):
            return start, project
        began = real_path(began)
        ours = places.find_project(began)
        if ours is None or ours == project or not places.is_marked(ours):
            return start, project
        if project is None or not places.is_marked(project):
            return began, ours
        return start, ours if _is_nested_repository(project, ours) else project

    def follow(self, path: str) -> None:
        """Act from the project of a file that lies outside the current one, if it is of the session's repositories."""
        project = self.place()[1]
        folder = real_path(os.path.dirname(path))
        if self._folder or (project and is_below(folder, project)):
            return
        theirs = places.find_project(folder)
        if theirs is None or not places.is_marked(theirs):
            return
        opened = [real_path(folder) for folder in self.agent.open_folders(self.payload) if os.path.isdir(folder)]
        known = filter(None, (project, *map(places.find_project, opened)))
        if repository_home(theirs) in map(repository_home, known):
            self._folder = theirs

    def workspace(self) -> "Workspace":
        from forge_skills.settings import open_workspace

        start, project = self.place()
        workspace = open_workspace(start, project=project)
        self.warnings += workspace.settings.warnings
        return workspace

    def delegate_command(self, workspace: "Workspace", subagent: str = "") -> str:
        """What the agent is told to run where no hook can reach a subagent's task."""
        command = f"forge-skills delegate --agent {self.agent.host.key}"
        if workspace.settings.suggest:
            command += " --suggest"
        # A repository names its subagents, and an agent runs this in a shell.
        if subagent[:1].isalnum() and all(letter.isalnum() or letter in "-_.:" for letter in subagent):
            command += f" --subagent {subagent}"
        return f'{command} "TASK"'

    def is_duplicate(self, project: str | None) -> bool:
        """Whether this is another agent's hook, and the caller has one of its own that will answer too."""
        return self.agent is not self._installed_for and self.has_hook(self.event, project)

    def has_hook(self, event: str, project: str | None) -> bool:
        """Whether the caller's own settings run one of forge's hooks."""
        host, wiring = self.agent.host, self.agent.wiring
        paths = [os.path.join(host.user_folder.path(), wiring.hook_file)]
        if project and host.project_folder:
            names = filter(None, (wiring.hook_file, wiring.local_hook_file))
            paths += [os.path.join(project, host.project_folder, name) for name in names]
        command = f"hook {host.key} {event}".encode()
        return any(command in content(path) for path in paths)


def _is_nested_repository(inner: str, project: str) -> bool:
    """A submodule or a clone within the project. A linked worktree is the project again, with its own files."""
    top = places.repository_top(inner)
    if top is None or top == project or not is_below(top, project):
        return False
    return repository_home(top) != repository_home(places.repository_top(project) or project)
