"""Choosing the skills for one task: those to load, and those to suggest."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from forge_skills.catalog.scan import with_packages
from forge_skills.core.errors import ForgeError
from forge_skills.core.files import is_below
from forge_skills.core.model import Catalog, Skill
from forge_skills.core.settings import Workspace
from forge_skills.core.text import one_line
from forge_skills.hosts.table import Host
from forge_skills.routing.index import Progress
from forge_skills.routing.prompt import Named, Sections, look_up_names, read_prompt
from forge_skills.routing.ranking import DOUBTFUL, UNFIT, Circumstances, rank_task
from forge_skills.routing.results import CONSIDER, LOAD, MAX_SUGGESTED, Delegation, Match, Signal
from forge_skills.routing.rules import Rules
from forge_skills.routing.task import Task, read_task

if TYPE_CHECKING:
    from forge_skills.catalog.names import Requirements

MAX_TASK_BYTES = 2**20
CANDIDATES = 10
_BY_COMMAND = 0.98
_BY_CHOOSER = 0.97
_RANKED_FOR_JUDGE = 200
_UNKNOWN_SHOWN, _LONGEST_SHOWN = 8, 80  # names, and characters of each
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
    is_for_lead: bool = False  # the task is the user's own prompt, and not a subagent's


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
    """What the rules call for, and the choice of the first that has one: the lead, the `judge` or the words.

    `deadline` is a time.monotonic() value after which skills that are not indexed yet count without their bodies.
    """
    if is_too_large(request.task):
        raise ForgeError("The task is larger than 1 MiB. Pass a shorter one.")
    prompt = read_prompt(request.task, partial(_look_up, catalog))
    task = read_task(prompt.task, workspace, request.files)
    if task.files and workspace.project:
        files = [os.path.join(workspace.project, file) for file in task.files]
        catalog = with_packages(workspace, catalog, files, deadline=deadline)
    rules = Rules(workspace.settings, catalog, prompt.task, task.files, request.subagent or "")
    choice = _Choice(workspace, catalog, request, rules)
    given = Circumstances(
        project=workspace.project,
        subagent=request.subagent or "",
        is_read_only=rules.is_read_only,
        without=choice.barred,
        elsewhere=rules.elsewhere(),
    )
    if prompt.line:
        choice.add_line(prompt.line, "lead")
    if not any(prompt.sections):  # or else the words, and any judge, have had their say
        most = max(request.candidates, choice.limit + MAX_SUGGESTED)
        ranking = rank_task(catalog.skills, task, given, most=most, deadline=deadline, progress=progress)
        if ranking.is_partial:
            choice.warnings.append(_PARTIAL)
        if judge and choice.named is None:
            choice.ask(judge, prompt.task, task.files, _eligible(catalog, task, given, deadline))
        choice.add_by_words(ranking.matches)
    choice.add_by_rules()
    return choice.result(prompt.sections)._replace(files=task.files)


def _look_up(catalog: Catalog, name: str) -> Skill | None:
    from forge_skills.catalog.names import look_up

    return look_up(catalog, name)


def _eligible(catalog: Catalog, task: Task, given: Circumstances, deadline: float | None) -> list[Skill]:
    """The skills that a judge may choose, those that words rank best first."""
    ranking = rank_task(catalog.skills, task, given, most=_RANKED_FOR_JUDGE, deadline=deadline)
    ordered = dict.fromkeys([*(match.skill for match in ranking.matches), *catalog.skills])
    return [skill for skill in ordered if skill.name not in given.without]


def _shown(names: Sequence[str]) -> str:
    shown = ", ".join(repr(one_line(name)[:_LONGEST_SHOWN]) for name in names[:_UNKNOWN_SHOWN])
    return f"{shown} and more" if len(names) > _UNKNOWN_SHOWN else shown


class _Choice:
    """The matches and warnings of one delegation, as each signal adds to them."""

    def __init__(self, workspace: Workspace, catalog: Catalog, request: Request, rules: Rules) -> None:
        self._workspace, self._catalog, self._request, self._rules = workspace, catalog, request, rules
        self.limit = workspace.settings.limit if request.limit is None else request.limit
        self.barred = rules.barred() | {skill.name for skill in catalog.skills if not skill.model_invocable}
        self._forced = list(map(self._find, request.skills))
        self._by_rule: set[str] = set()
        self._matches: dict[str, Match] = {}
        self.named: list[str] | None = None  # the lead's or the judge's choice, if there is one
        self.warnings: list[str] = []
        if request.host:
            from forge_skills.catalog.roots import main_of
            from forge_skills.hosts.switches import switched_off

            self.barred |= switched_off(request.host, workspace, catalog, request.subagent, main_of(workspace))

    def add(self, skill: Skill, confidence: float, *signals: Signal) -> None:
        old = self._matches.get(skill.name, Match(skill, 0.0))
        self._matches[skill.name] = Match(skill, max(old.confidence, confidence), old.signals + signals)

    def add_line(self, line: Named, chooser: str) -> None:
        """`chooser` is "lead" or "judge". Only the lead's line may be meant for something else."""
        whose = "The Skills: line" if chooser == "lead" else "The judge"
        if line.unknown:
            advice = "Run `forge list` to see the names."
            self.warnings.append(f"{whose} names {_shown(line.unknown)}, which no single skill is called. {advice}")
        if chooser == "lead" and not line.counts:
            self.warnings.append("The Skills: line is ignored, since most of its names are not skills.")
            return
        self.named = []
        for skill in dict.fromkeys(line.skills):
            if self._is_barred(skill) and skill not in self._forced:
                self.warnings.append(f"{whose} names {skill.name}, which is for manual use or off, so it is left out.")
            else:
                self.named.append(skill.name)
                self.add(skill, _BY_CHOOSER, Signal(chooser, f"the {chooser} chose it"))

    def ask(self, judge: Judge, task: str, files: Sequence[str], skills: Sequence[Skill]) -> None:
        if not skills:
            return
        try:
            names = judge(task, files, skills)
        except ForgeError as error:
            self.warnings.append(f"The judge gave no answer, so words chose. {error}")
            return
        self.add_line(look_up_names(names, self._rules.find), "judge")

    def add_by_words(self, matches: Sequence[Match]) -> None:
        """Once a lead or a judge has chosen, what words would have loaded is only suggested."""
        for match in matches:
            if self.named is None or match.skill.name in self.named:
                self.add(match.skill, match.confidence, *match.signals)
            elif match.confidence >= LOAD:
                self.add(match.skill, DOUBTFUL, *match.signals, Signal("doubt", "it was not among those chosen"))
            else:
                self.add(match.skill, min(match.confidence, UNFIT), *match.signals)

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
        self.warnings += self._rules.warnings()
        for skill in self._forced:
            self.add(skill, 1.0, Signal("forced", "asked for by name"))

    def result(self, present: Sections) -> Delegation:
        ranked = sorted(map(self._with_servers, self._matches.values()), key=lambda match: -match.confidence)
        selected = self._with_sub_skills(self._chosen(ranked))
        loaded = {match.skill.name: match for match in selected}
        selected = [match for match in selected if not present.loads(match.skill)]
        for match in selected:
            if missing := self._missing_servers(match.skill):
                self.warnings.append(f"{match.skill.name} needs the MCP server {missing}, which is not configured.")
        doubtful = [match for match in ranked if match.skill.name not in loaded and match.confidence >= CONSIDER]
        doubtful = [match for match in doubtful if not present.offers(match.skill)]
        candidates = [loaded.get(match.skill.name, match) for match in ranked]
        candidates.sort(key=lambda match: -match.confidence)
        return Delegation(
            selected=tuple(selected),
            candidates=tuple(candidates[: self._request.candidates]),
            warnings=tuple(dict.fromkeys(self.warnings)),
            suggested=tuple(doubtful[:MAX_SUGGESTED]),
        )

    def _chosen(self, ranked: list[Match]) -> list[Match]:
        """Forced skills, the rules', the named and the words'. The settings' limit cuts only the last of these."""
        by_name = {match.skill.name: match for match in ranked}
        clear = [match.skill.name for match in ranked if match.confidence >= LOAD]
        called_for = [name for name in clear if name in self._by_rule] + (self.named or [])
        chosen = {skill.name: by_name[skill.name] for skill in self._forced}
        for name in called_for:
            if self._request.limit is None or len(chosen) < self.limit:
                chosen.setdefault(name, by_name[name])
        for name in clear:
            if len(chosen) < self.limit:
                chosen.setdefault(name, by_name[name])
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
            self.warnings.append(f"{asker} requires the skill {name}, which is missing.")
        elif self._is_barred(skill) and skill not in self._forced:
            self.warnings.append(f"{asker} requires {skill.name}, which is for manual use or off. --skill adds it.")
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
