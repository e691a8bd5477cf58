"""What each audience may see. A route gets a View and nothing else, so it has nothing else to give away."""

import os
import re
from typing import NamedTuple

from ..errors import ForgeError
from ..files import NOWHERE, is_below
from ..routing.block import Delegation
from ..routing.delegate import Request, delegate
from ..routing.paths import named_files
from ..settings import Workspace, open_workspace
from ..skills.model import NO_GIT, Catalog
from ..skills.names import Names
from ..skills.scan import scan, with_packages


class View(NamedTuple):
    workspace: Workspace
    catalog: Catalog

    def delegate(self, request: Request) -> Delegation:
        if self.workspace.personal:
            return delegate(self.workspace, self.catalog, request)
        # Routing looks for a task's paths on disk, so the team gets an empty project, and no path that leads elsewhere.
        named = named_files(" ".join(filter(_may_lead_out, request.task.split())))
        files = tuple(map(self._confined, (*request.files, *named)))
        text = re.sub(r"\S+", lambda word: "" if _may_lead_out(word[0]) else word[0], request.task)
        empty = self.workspace._replace(start=NOWHERE, project=NOWHERE)
        return delegate(empty, self.catalog, request._replace(task=text, files=files))

    def _confined(self, file: str) -> str:
        """A file from the project's top, or only its name if it is spelled outside."""
        top = self.workspace.top
        path = os.path.normpath(os.path.join(self.workspace.start, file))
        if is_below(path, top) and not file.startswith("~/"):
            return os.path.relpath(path, top)
        return os.sep + os.path.basename(path)


def open_view(start: str, *, personal: bool) -> View:
    """Never stale, since it scans. The team sees what the repository holds, as if no other skill or setting existed."""
    workspace = open_workspace(start, personal=personal)
    catalog = scan(workspace)
    if personal:
        return View(workspace, catalog)
    catalog = with_packages(workspace, catalog, [workspace.start])  # the team's scan is the same from any folder
    if any(problem.message == NO_GIT for problem in catalog.problems):
        raise ForgeError(NO_GIT)
    names = Names(Catalog(catalog.skills))  # no problems, which name other files, and no roots, which lead to them
    skills = []
    for skill in catalog.skills:
        if skill.required_sub_skills:
            known = tuple(name for name in skill.required_sub_skills if names.required(name, skill))
            skill = skill._replace(required_sub_skills=known)
        skills.append(skill)
    commands = {command: list(filter(names.get, listed)) for command, listed in workspace.settings.commands.items()}
    return View(workspace._replace(settings=workspace.settings._replace(commands=commands)), Catalog(tuple(skills)))


def _may_lead_out(word: str) -> bool:
    separators = word.count("/") + word.count("\\")
    return separators > 1 or (separators == 1 and (".." in word or ":" in word))
