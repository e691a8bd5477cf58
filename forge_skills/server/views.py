"""What each audience may see. A route gets a View and nothing else, so it has nothing else to give away."""

import asyncio
import os
from collections.abc import Iterable
from functools import cached_property

from forge_skills.catalog.names import UnknownSkill, find_skill
from forge_skills.catalog.scan import Scanner
from forge_skills.core.files import is_below
from forge_skills.core.model import Catalog, Skill
from forge_skills.core.workspace import Workspace, open_workspace
from forge_skills.server.tokens import Audience


class View:
    def __init__(self, workspace: Workspace, catalog: Catalog) -> None:
        self.workspace, self.catalog = workspace, catalog

    @cached_property
    def in_order(self) -> list[Skill]:
        """As `forge list` has them."""
        return sorted(self.catalog.skills, key=lambda skill: (not skill.in_repository, skill.name))

    @cached_property
    def invocable(self) -> list[tuple[str, Skill]]:
        """The skills that a user may call, by their names in lower case."""
        skills = ((skill.name.casefold(), skill) for skill in self.catalog.skills if skill.user_invocable)
        return sorted(skills, key=lambda pair: pair[0])


class _TeamView(View):
    """The project's own skills, in a catalog and settings that are as they would be if no other skill existed."""

    def __init__(self, whole: View) -> None:
        project = whole.workspace.project
        ours = [skill for skill in whole.catalog.skills if skill.in_repository and project]
        # A link can be led elsewhere without the scan noticing, as when a folder is moved out and linked back in.
        roots = {root: os.path.realpath(root) for root in {skill.root or "" for skill in ours}}
        self._links = dict(roots)
        inside = []
        for skill in ours:
            root, paths = skill.root or "", (skill.folder or "", skill.path or "")
            real = {path: os.path.realpath(path) for path in paths}
            self._links |= {path: to for path, to in real.items() if to != roots[root] + path[len(root) :]}
            if all(is_below(to, project or "") for to in real.values()):
                inside.append(skill)
        bare = Catalog(tuple(inside))  # no problems, which name other skills, and no roots, which lead to them
        skills = (skill._replace(required_sub_skills=_known(bare, skill.required_sub_skills)) for skill in inside)
        commands = {command: list(_known(bare, names)) for command, names in whole.workspace.settings.commands.items()}
        settings = whole.workspace.settings._replace(
            commands={command: names for command, names in commands.items() if names}, mcp={}, verify={}, warnings=()
        )
        super().__init__(whole.workspace._replace(settings=settings), Catalog(tuple(skills)))

    def links_hold(self) -> bool:
        return all(os.path.realpath(path) == to for path, to in self._links.items())


def _known(catalog: Catalog, names: Iterable[str]) -> tuple[str, ...]:
    known = []
    for name in names:
        try:
            known.append(find_skill(catalog, name).name)
        except UnknownSkill:
            pass
    return tuple(known)


class Views:
    """Never stale: each request is answered from a look at the disk that began after it arrived."""

    def __init__(self, start: str) -> None:
        self._start, self._scanner, self._turn = start, Scanner(), asyncio.Lock()
        self._whole: View | None = None
        self._team: _TeamView | None = None
        self._arrivals = 0
        self._covered: dict[Audience, int] = {"personal": 0, "team": 0}

    async def current(self, audience: Audience) -> View:
        self._arrivals += 1
        ticket = self._arrivals
        async with self._turn:
            # Requests that queued up during one look share the next.
            view = self._team if audience == "team" else self._whole
            if view is None or self._covered[audience] < ticket:
                arrivals = self._arrivals
                view = await asyncio.to_thread(self._look, audience)
                self._covered["personal"] = self._covered[audience] = arrivals
            return view

    def _look(self, audience: Audience) -> View:
        workspace = open_workspace(self._start)
        catalog = self._scanner.scan(workspace)
        if self._whole is None or self._whole.catalog is not catalog or self._whole.workspace != workspace:
            self._whole, self._team = View(workspace, catalog), None
        if audience == "personal":
            return self._whole
        if self._team is None or not self._team.links_hold():
            self._team = _TeamView(self._whole)
        return self._team
