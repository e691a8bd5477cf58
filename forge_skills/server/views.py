"""What each audience may see. A route gets a View and nothing else, so it has nothing else to give away."""

import os
import re
from bisect import bisect_left, bisect_right
from functools import cached_property
from typing import Literal, get_args

from forge_skills.errors import ForgeError
from forge_skills.files import is_below
from forge_skills.routing.delegation import Request, delegate
from forge_skills.routing.handoff import hand_off
from forge_skills.routing.results import Delegation
from forge_skills.routing.task import read_task
from forge_skills.settings import Workspace, open_workspace
from forge_skills.skills.model import NO_GIT, Catalog, Skill
from forge_skills.skills.names import Names
from forge_skills.skills.scan import Scanner, with_packages
from forge_skills.text import one_line

Audience = Literal["personal", "team"]
AUDIENCES: tuple[Audience, ...] = get_args(Audience)
_NOWHERE = os.path.join(__file__, "project")  # nothing can lie below a file


class View:
    def __init__(self, workspace: Workspace, catalog: Catalog) -> None:
        self.workspace, self.catalog = workspace, catalog

    @cached_property
    def in_order(self) -> list[Skill]:
        """As `forge list` has them."""
        return sorted(self.catalog.skills, key=lambda skill: (not skill.in_repository, skill.name))

    def delegate(self, request: Request) -> Delegation:
        return hand_off(self.workspace, request, catalog=self.catalog)

    def completions(self, prefix: str) -> list[dict[str, str]]:
        """The user-invocable skills whose names start with `prefix` in any letter case, by name."""
        prefix = prefix.casefold()

        def start_of(completion: dict[str, str]) -> str:
            return completion["name"].casefold()[: len(prefix)]

        first = bisect_left(self._completions, prefix, key=start_of)
        end = bisect_right(self._completions, prefix, key=start_of)
        return self._completions[first:end]

    @cached_property
    def _completions(self) -> list[dict[str, str]]:
        skills = sorted(self.catalog.skills, key=lambda skill: skill.name.casefold())
        return [_completion(skill) for skill in skills if skill.user_invocable]


def _completion(skill: Skill) -> dict[str, str]:
    description = one_line(skill.description)
    return {"name": skill.name, "scope": skill.scope, "description": description, "argument_hint": skill.argument_hint}


class _TeamView(View):
    """What the repository holds, routed as if no other skill, setting or file existed."""

    def __init__(self, workspace: Workspace, committed: Catalog) -> None:
        if any(problem.message == NO_GIT for problem in committed.problems):
            raise ForgeError(NO_GIT)
        bare = Catalog(committed.skills)  # no problems, which name other files, and no roots, which lead to them
        names = Names(bare)

        def required_by(skill: Skill) -> tuple[str, ...]:
            return tuple(name for name in skill.required_sub_skills if names.required(name, skill))

        skills = (skill._replace(required_sub_skills=required_by(skill)) for skill in bare.skills)
        commands = {command: list(filter(names.get, listed)) for command, listed in workspace.settings.commands.items()}
        settings = workspace.settings._replace(commands=commands)
        super().__init__(workspace._replace(settings=settings), Catalog(tuple(skills)))

    def delegate(self, request: Request) -> Delegation:
        """Routing looks for a task's paths on disk, so it gets an empty project, and no path that leads elsewhere."""
        named = read_task(" ".join(filter(_may_lead_out, request.task.split()))).files
        files = tuple(map(self._confined, (*request.files, *named)))
        text = re.sub(r"\S+", lambda word: "" if _may_lead_out(word[0]) else word[0], request.task)
        empty = self.workspace._replace(start=_NOWHERE, project=_NOWHERE)
        return delegate(empty, self.catalog, request._replace(task=text, files=files))

    def _confined(self, file: str) -> str:
        """A file from the project's top, or only its name if it is spelled outside."""
        top = self.workspace.project or self.workspace.start
        path = os.path.normpath(os.path.join(self.workspace.start, file))
        if is_below(path, top) and not file.startswith("~/"):
            return os.path.relpath(path, top)
        return os.sep + os.path.basename(path)


def _may_lead_out(word: str) -> bool:
    separators = word.count("/") + word.count("\\")
    return separators > 1 or (separators == 1 and (".." in word or ":" in word))


class Views:
    """Never stale: each request is answered from a scan that began after it arrived."""

    def __init__(self, start: str) -> None:
        self._start = start
        self._scanners = {"personal": Scanner(), "team": Scanner()}
        self._latest: dict[Audience, tuple[Workspace, Catalog, View]] = {}

    def current(self, audience: Audience) -> View:
        """Blocks the event loop: every route would wait for the scan anyway, and in a thread it takes longer."""
        workspace = open_workspace(self._start, personal=audience == "personal")
        catalog = self._scanners[audience].scan(workspace)
        if not workspace.personal:  # such a scan is the same from any folder
            catalog = with_packages(workspace, catalog, [workspace.start])
        if self._latest.get(audience, ())[:2] != (workspace, catalog):
            view = View(workspace, catalog) if workspace.personal else _TeamView(workspace, catalog)
            self._latest[audience] = workspace, catalog, view
        return self._latest[audience][2]
