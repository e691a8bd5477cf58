"""Choosing the skills for one task: those to load, and those to suggest."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from forge_skills.agents.table import Host
from forge_skills.errors import ForgeError
from forge_skills.files import is_below
from forge_skills.routing.block import (
    CONSIDER,
    DOUBTFUL,
    LOAD,
    MAX_SUGGESTED,
    UNFIT,
    Delegation,
    Identity,
    Match,
    Signal,
    skill_identity,
)
from forge_skills.routing.job import Job
from forge_skills.routing.prompt import Named, Sections, look_up_names, read_prompt
from forge_skills.routing.rules import (
    is_read_only_subagent,
    matches_by_files,
    matches_by_task,
    rule_warnings,
    ruled_out,
)
from forge_skills.routing.task import Task
from forge_skills.routing.words.index import Progress
from forge_skills.routing.words.ranking import Circumstances, rank_task
from forge_skills.settings import Workspace
from forge_skills.skills.model import Catalog, Skill
from forge_skills.skills.names import Names
from forge_skills.skills.scan import scan, with_packages
from forge_skills.text import one_line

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
    agent: Host | None = None  # the one that asks, whose off switches apply
    subagent: str | None = None  # its type
    candidates: int = CANDIDATES  # how many to return
    is_for_lead: bool = False  # the task is the user's own prompt, and not a subagent's
    explains: bool = True
    host: Host | None = None


def is_too_large(task: str) -> bool:
    return len(task.encode(errors="replace")) > MAX_TASK_BYTES


def hand_off(
    workspace: Workspace,
    request: Request,
    *,
    catalog: Catalog | None = None,
    suggest: bool = True,
    judge_seconds: float | None = None,
    progress: Progress | None = None,
) -> Delegation:
    """The one way from a task to its skills. It scans unless there is a `catalog`.

    The user's judge is asked only with `judge_seconds`, which is how long it may take.
    """
    if catalog is None:
        catalog = scan(workspace)
    judge = None
    if judge_seconds is not None:
        from forge_skills.routing.judge import ask_judge

        judge = partial(ask_judge, workspace, judge_seconds)
    result = delegate(workspace, catalog, request, progress=progress, judge=judge)
    return result if suggest else result._replace(suggested=())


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
    names = Names(catalog)
    prompt = read_prompt(request.task, names.get)
    subagent = request.subagent or ""
    job = Job(workspace, prompt.task, request.files, subagent, deadline)
    if job.files and workspace.project:
        files = [os.path.join(workspace.project, file) for file in job.files]
        catalog = with_packages(workspace, catalog, files, deadline=deadline)
    if catalog is not names.catalog:  # the files' packages have skills of their own, which the line may name
        names = Names(catalog)
        prompt = read_prompt(request.task, names.get)
    choice = _Choice(workspace, names, request, job.text)
    given = Circumstances(
        project=workspace.project,
        subagent=subagent,
        is_read_only=is_read_only_subagent(workspace.settings, subagent),
        without=choice.barred,
        is_for_subagent=not request.is_for_lead,
        explains=request.explains,
    )
    if prompt.line:
        choice.add_line(prompt.line, "lead")
    if not any(prompt.sections):  # or else the words, and any judge, have had their say
        most = max(request.candidates, choice.limit + MAX_SUGGESTED)
        ranking = rank_task(catalog.skills, job.task, given, most=most, deadline=deadline, progress=progress)
        if ranking.is_partial:
            choice.warnings.append(_PARTIAL)
        if judge and choice.named is None:
            choice.ask(judge, job.text, job.files, _eligible(catalog, job.task, given, deadline))
        choice.add_by_words(ranking.matches)
    choice.add_rulings(matches_by_task(workspace.settings, catalog, job.text, subagent))
    if job.files and (workspace.settings.rules or any(skill.paths for skill in catalog.skills)):
        for match in matches_by_files(workspace, catalog, job.files, job.folders()):
            if job.only_looks or given.is_read_only:
                match = match._replace(confidence=min(match.confidence, DOUBTFUL))
            choice.add_rulings([match])
    choice.add_by_rules()
    return choice.result(prompt.sections)._replace(files=job.files)


def for_files(workspace: Workspace, catalog: Catalog, request: Request) -> Delegation:
    """Only what `paths` loads for the request's files, which are spelled from the project's top."""
    choice = _Choice(workspace, Names(catalog), request, request.task)
    if not is_read_only_subagent(workspace.settings, request.subagent or ""):
        choice.add_rulings(matches_by_files(workspace, catalog, request.files, {}))
    return choice.result(Sections())._replace(suggested=(), files=request.files)


def for_rules(workspace: Workspace, catalog: Catalog, request: Request) -> Delegation:
    """Only what the rules load. The request's files are spelled from the project's top."""
    settings, subagent = workspace.settings, request.subagent or ""
    choice = _Choice(workspace, Names(catalog), request, request.task)
    choice.add_rulings(matches_by_task(settings, catalog, request.task, subagent))
    if not is_read_only_subagent(settings, subagent):
        choice.add_rulings(matches_by_files(workspace, catalog, request.files, {}))
    return choice.result(Sections())._replace(suggested=(), files=request.files)


def off_limits(workspace: Workspace, catalog: Catalog, host: Host | None, subagent: str | None = None) -> set[str]:
    """The names of the skills that no model may choose, whatever the task: for manual use, or switched off."""
    names = {skill.name for skill in catalog.skills if not skill.model_invocable}
    if host:
        from forge_skills.agents.subagents import switched_off

        names |= switched_off(workspace, catalog, host, subagent)
    return names


def with_placeholders(match: Match, workspace: Workspace) -> Match:
    """An agent fills in ${CLAUDE_SKILL_DIR} and its kin only when its own tool loads a skill, never at a read."""
    if not match.skill.placeholders:
        return match
    from forge_skills.skills.load import placeholder_values

    values = placeholder_values(match.skill, match.skill.placeholders, workspace)
    return match._replace(placeholders=tuple(values.items()))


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

    def __init__(self, workspace: Workspace, names: Names, request: Request, task: str) -> None:
        self._workspace, self._names, self._request = workspace, names, request
        self.limit = workspace.settings.limit if request.limit is None else request.limit
        self._ruled_out = ruled_out(workspace.settings, names.catalog, task)
        self.barred = self._ruled_out | off_limits(
            workspace, names.catalog, (request.agent or request.host), request.subagent
        )
        self._forced = list(map(names.find, request.skills))
        self._by_rule: set[str] = set()
        self._matches: dict[str, Match] = {}
        self.named: list[str] | None = None  # the lead's or the judge's choice, if there is one
        self.warnings: list[str] = []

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
        line = look_up_names(names, self._names.get)
        if line.unknown and not line.skills:
            self.warnings.append(
                f"The judge names only {_shown(line.unknown)}, which no skill is called, so words chose."
            )
            return
        self.add_line(line, "judge")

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
                    if skill := self._usable(self._names.get(name), name, f"The command {command}"):
                        self.add(skill, _BY_COMMAND, Signal("command", f"[commands] maps {command} to it"))
                        self._by_rule.add(skill.name)
        self.warnings += rule_warnings(self._workspace.settings)
        for skill in self._forced:
            self.add(skill, 1.0, Signal("forced", "asked for by name"))

    def add_rulings(self, rulings: Iterable[Match]) -> None:
        for ruling in rulings:
            if not self._is_barred(ruling.skill):
                self.add(ruling.skill, ruling.confidence, *ruling.signals)
                if ruling.confidence >= LOAD:
                    self._by_rule.add(ruling.skill.name)

    def result(self, sections: Sections) -> Delegation:
        """What the subagent lacks, given the `sections` that its prompt has."""
        ranked = sorted(map(self._with_servers, self._matches.values()), key=lambda match: -match.confidence)
        needed = self._with_sub_skills(self._chosen(ranked))
        doubtful = [match for match in ranked if match.confidence >= CONSIDER]
        skills = [match.skill for match in (*needed, *doubtful)]
        held = {skill_identity(skill) for skill in skills if sections.loads(skill)}
        held.update(map(skill_identity, self._preloaded()))
        selected = self._new(needed, held)
        held |= {skill_identity(skill) for skill in skills if sections.offers(skill)}
        suggested = self._new(doubtful, held, MAX_SUGGESTED)
        for match in selected:
            if missing := self._missing_servers(match.skill):
                self.warnings.append(f"{match.skill.name} needs the MCP server {missing}, which is not configured.")
        loaded = {match.skill.name: match for match in needed}
        candidates = [loaded.get(match.skill.name, match) for match in ranked]
        candidates.sort(key=lambda match: -match.confidence)
        return Delegation(
            selected=selected,
            candidates=tuple(candidates[: self._request.candidates]),
            warnings=tuple(dict.fromkeys(self.warnings)),
            suggested=suggested,
            already_listed=tuple(filter(sections.loads, self._names.catalog.skills)) if sections.block else (),
            ruled_out=tuple(filter(None, map(self._names.get, sorted(self._ruled_out)))),
        )

    def _preloaded(self) -> list[Skill]:
        """The skills that the subagent's own file gives it."""
        if not self._request.subagent or not self._matches:
            return []
        from forge_skills.agents.subagents import preloaded

        names = preloaded(
            self._workspace, self._names.catalog, self._request.agent or self._request.host, self._request.subagent
        )
        return [skill for skill in map(self._names.get, names) if skill and skill not in self._forced]

    def _new(self, matches: Sequence[Match], held: set[Identity], most: int | None = None) -> tuple[Match, ...]:
        """The matches whose text is not `held` yet, ready to hand over. They are then held too."""
        new: list[Match] = []
        for match in matches:
            if len(new) != most and skill_identity(match.skill) not in held:
                held.add(skill_identity(match.skill))
                new.append(with_placeholders(match, self._workspace))
        return tuple(new)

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

    def _is_barred(self, skill: Skill) -> bool:
        """A name may stand for a folder's member that the catalog does not list, so that is not among `barred`."""
        if skill.name in self.barred or not skill.model_invocable:
            return True
        if skill.name in self._names.listed:
            return False
        return any(is_below(skill.file, folder) for folder in self._barred_folders)

    @cached_property
    def _barred_folders(self) -> list[str]:
        skills = self._names.catalog.skills
        return [os.path.dirname(skill.file) for skill in skills if skill.is_skill_md and skill.name in self.barred]

    def _usable(self, skill: Skill | None, name: str, asker: str) -> Skill | None:
        if skill is None:
            self.warnings.append(f"{asker} requires the skill {name}, which is missing.")
        elif self._is_barred(skill) and skill not in self._forced:
            self.warnings.append(f"{asker} requires {skill.name}, which is for manual use or off. --skill adds it.")
            return None
        return skill

    @cached_property
    def _servers(self) -> set[str]:
        from forge_skills.agents.mcp_servers import configured_servers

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

    def _required_by(self, parent: Skill) -> Iterator[Skill]:
        for name in parent.required_sub_skills:
            if skill := self._usable(self._names.required(name, parent), name, parent.name):
                yield skill
