"""Choosing the skills for one task: those to load, and those to suggest."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from forge_skills.catalog.scan import with_packages
from forge_skills.core.errors import ForgeError
from forge_skills.core.files import is_below
from forge_skills.core.model import Catalog, Skill
from forge_skills.core.settings import Workspace
from forge_skills.hosts.table import Host
from forge_skills.routing.index import Progress
from forge_skills.routing.ranking import Circumstances, rank_task
from forge_skills.routing.results import CONSIDER, LOAD, MAX_SUGGESTED, Delegation, Match, Signal
from forge_skills.routing.rules import Rules
from forge_skills.routing.task import read_task

if TYPE_CHECKING:
    from forge_skills.catalog.names import Requirements

MAX_TASK_BYTES = 2**20
CANDIDATES = 10
_BY_COMMAND = 0.98
_WITHOUT_SERVER = 0.8  # leaves a clear match loaded, and demotes a doubtful one
_PARTIAL = "Some skills are not indexed yet, so they were matched by their names and descriptions alone."


# Takes the task, its files and the skills that may be chosen, likeliest first. Returns names, or raises ForgeError.
Judge = Callable[[str, Sequence[str], Sequence[Skill]], Sequence[str]]


class Request(NamedTuple):
    task: str
    files: tuple[str, ...] = ()
    command: str | None = None
    skills: tuple[str, ...] = ()  # forced in
    limit: int | None = None
    host: Host | None = None  # the agent that asks, whose off switches apply
    subagent: str | None = None  # its type
    candidates: int = CANDIDATES  # how many to return


def is_too_large(task: str) -> bool:
    return len(task.encode(errors="replace")) > MAX_TASK_BYTES


def delegate(
    workspace: Workspace,
    catalog: Catalog,
    request: Request,
    *,
    deadline: float | None = None,
    progress: Progress | None = None,
    judge: Judge | None = None,
) -> Delegation:
    """`deadline` is a time.monotonic() value after which skills that are not indexed yet count without their bodies."""
    if is_too_large(request.task):
        raise ForgeError("The task is larger than 1 MiB. Pass a shorter one.")
    task = read_task(request.task, workspace, request.files)
    if task.files and workspace.project:
        files = [os.path.join(workspace.project, file) for file in task.files]
        catalog = with_packages(workspace, catalog, files, deadline=deadline)
    rules = Rules(workspace.settings, catalog, request.task, task.files, request.subagent or "")
    choice = _Choice(workspace, catalog, request, rules)
    given = Circumstances(
        project=workspace.project,
        subagent=request.subagent or "",
        is_read_only=rules.is_read_only,
        without=choice.barred,
        elsewhere=rules.elsewhere(),
    )
    most = max(request.candidates, choice.limit + MAX_SUGGESTED)
    ranking = rank_task(catalog.skills, task, given, most=most, deadline=deadline, progress=progress)
    for match in ranking.matches:
        choice.add(match.skill, match.confidence, *match.signals)
    choice.add_by_rules()
    result = choice.result()._replace(files=task.files)
    if ranking.is_partial:
        return result._replace(warnings=(*result.warnings, _PARTIAL))
    return result


class _Choice:
    """The matches and warnings of one delegation, as each signal adds to them."""

    def __init__(self, workspace: Workspace, catalog: Catalog, request: Request, rules: Rules) -> None:
        self._workspace, self._catalog, self._request, self._rules = workspace, catalog, request, rules
        self.limit = workspace.settings.limit if request.limit is None else request.limit
        self.barred = rules.barred() | {skill.name for skill in catalog.skills if not skill.model_invocable}
        self._forced = list(map(self._find, request.skills))
        self._by_rule: set[str] = set()
        self._matches: dict[str, Match] = {}
        self._warnings: list[str] = []
        if request.host:
            from forge_skills.catalog.roots import main_of
            from forge_skills.hosts.switches import switched_off

            self.barred |= switched_off(request.host, workspace, catalog, request.subagent, main_of(workspace))

    def add(self, skill: Skill, confidence: float, *signals: Signal) -> None:
        old = self._matches.get(skill.name, Match(skill, 0.0))
        self._matches[skill.name] = Match(skill, max(old.confidence, confidence), old.signals + signals)

    def add_by_rules(self) -> None:
        asked = (self._request.command or "").strip().removeprefix("/").casefold()
        for command, names in self._workspace.settings.commands.items():
            if asked and command.removeprefix("/").casefold() == asked:
                for name in names:
                    if skill := self._usable(self._rules.find(name), name, f"The command {command}"):
                        self.add(skill, _BY_COMMAND, Signal("command", f"[commands] maps {command} to it"))
                        self._by_rule.add(skill.name)
        for ruling in self._rules.rulings:
            if not self._is_barred(ruling.skill):
                self.add(ruling.skill, ruling.confidence, ruling.signal)
                if ruling.confidence >= LOAD:
                    self._by_rule.add(ruling.skill.name)
        self._warnings += self._rules.warnings()
        for skill in self._forced:
            self.add(skill, 1.0, Signal("forced", "asked for by name"))

    def result(self) -> Delegation:
        ranked = sorted(map(self._with_servers, self._matches.values()), key=lambda match: -match.confidence)
        selected = self._with_sub_skills(self._chosen(ranked))
        for match in selected:
            if missing := self._missing_servers(match.skill):
                self._warnings.append(f"{match.skill.name} needs the MCP server {missing}, which is not configured.")
        loaded = {match.skill.name: match for match in selected}
        doubtful = [match for match in ranked if match.skill.name not in loaded and match.confidence >= CONSIDER]
        candidates = [loaded.get(match.skill.name, match) for match in ranked]
        candidates.sort(key=lambda match: -match.confidence)
        return Delegation(
            selected=tuple(selected),
            candidates=tuple(candidates[: self._request.candidates]),
            warnings=tuple(dict.fromkeys(self._warnings)),
            suggested=tuple(doubtful[:MAX_SUGGESTED]),
        )

    def _chosen(self, ranked: list[Match]) -> list[Match]:
        """Forced skills, then those of rules, then the text's. Only a limit given with the request cuts a rule's."""
        by_name = {match.skill.name: match for match in ranked}
        chosen = {skill.name: by_name[skill.name] for skill in self._forced}
        for match in sorted(ranked, key=lambda match: match.skill.name not in self._by_rule):
            is_exempt = match.skill.name in self._by_rule and self._request.limit is None
            if match.confidence >= LOAD and (is_exempt or len(chosen) < self.limit):
                chosen.setdefault(match.skill.name, match)
        return list(chosen.values())

    def _find(self, name: str) -> Skill:
        from forge_skills.catalog.names import find_skill

        return find_skill(self._catalog, name)

    def _is_barred(self, skill: Skill) -> bool:
        """A name may stand for a folder's member that the catalog does not list, so that is not among `barred`."""
        if skill.name in self.barred or not skill.model_invocable:
            return True
        if skill.name in self._listed:
            return False
        return any(is_below(skill.path or "", folder) for folder in self._barred_folders)

    @cached_property
    def _listed(self) -> set[str]:
        return {skill.name for skill in self._catalog.skills}

    @cached_property
    def _barred_folders(self) -> list[str]:
        paths = [skill.path for skill in self._catalog.skills if skill.path and skill.name in self.barred]
        return [os.path.dirname(path) for path in paths if os.path.basename(path).lower() == "skill.md"]

    def _usable(self, skill: Skill | None, name: str, asker: str) -> Skill | None:
        if skill is None:
            self._warnings.append(f"{asker} requires the skill {name}, which is missing.")
        elif self._is_barred(skill) and skill not in self._forced:
            self._warnings.append(f"{asker} requires {skill.name}, which is for manual use or off. --skill adds it.")
            return None
        return skill

    @cached_property
    def _servers(self) -> set[str]:
        from forge_skills.hosts.mcp_servers import configured_servers

        return configured_servers(self._workspace)

    def _missing_servers(self, skill: Skill) -> str:
        if not self._workspace.personal:
            return ""  # which servers are set up differs from one machine to the next
        return ", ".join(server for server in skill.required_mcp if server.lower() not in self._servers)

    def _with_servers(self, match: Match) -> Match:
        if not match.skill.required_mcp or not self._workspace.personal:
            return match
        missing = self._missing_servers(match.skill)
        if not missing:
            signal = Signal("mcp", f"{', '.join(match.skill.required_mcp)} is configured")
            return match._replace(signals=(*match.signals, signal))
        signal = Signal("mcp", f"{missing} is not configured")
        return Match(match.skill, round(match.confidence * _WITHOUT_SERVER, 3), (*match.signals, signal))

    def _with_sub_skills(self, chosen: list[Match]) -> list[Match]:
        """Put each skill after all that it requires. The walk is a loop, since a chain can be any length."""
        own = {match.skill.name: match for match in chosen}
        ordered: list[Match] = []
        seen: set[str] = set()
        stack = [(match, False) for match in reversed(chosen)]
        while stack:
            match, is_ready = stack.pop()
            if is_ready:
                ordered.append(match)
            elif match.skill.name not in seen:
                seen.add(match.skill.name)
                stack.append((match, True))
                signal = Signal("sub-skill", f"required by {match.skill.name}")
                for skill in reversed(list(self._required_by(match.skill))):
                    stack.append((own.get(skill.name, Match(skill, match.confidence, (signal,))), False))
        return ordered

    @cached_property
    def _requirements(self) -> "Requirements":
        from forge_skills.catalog.names import Requirements

        return Requirements(self._catalog)

    def _required_by(self, parent: Skill) -> Iterator[Skill]:
        for name in parent.required_sub_skills:
            if skill := self._usable(self._requirements.find(name, parent), name, parent.name):
                yield skill
