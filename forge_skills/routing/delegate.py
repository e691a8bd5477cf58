"""The one way from a task to its skills, for the command line, hooks, library, servers and evals."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from ..agents.table import Profile
from ..errors import ForgeError
from ..files import is_below
from ..settings import Workspace
from ..skills.copies import for_agent
from ..skills.model import Catalog, Skill
from ..skills.names import Names
from ..skills.scan import with_packages
from ..text import one_line
from ..watchdog import TimeLimit
from . import rules
from .block import CONSIDER, DOUBTFUL, LOAD, MAX_SUGGESTED, UNFIT, Delegation, Match, Signal, lists

if TYPE_CHECKING:
    from .task import Task
    from .words.index import Progress

MAX_TASK_BYTES = 2**20
CANDIDATES = 10
_RANKED_FOR_JUDGE = 200
_BY_COMMAND, _BY_NAME = 0.98, 0.97
_WITHOUT_SERVER = 0.8  # leaves a clear match loaded, and demotes a doubtful one

# Takes the task, its files and the skills that may be chosen, likeliest first. Returns names, or raises ForgeError.
Judge = Callable[[str, Sequence[str], Sequence[Skill]], Sequence[str]]


class Request(NamedTuple):
    task: str
    files: tuple[str, ...] = ()
    command: str | None = None
    skills: tuple[str, ...] = ()  # forced in
    limit: int | None = None
    agent: Profile | None = None  # the one that asks, whose off switches and own copies apply
    subagent: str | None = None  # its type
    candidates: int = CANDIDATES  # how many to return
    suggest: bool = True
    is_for_lead: bool = False  # the task is the user's own prompt, and not a subagent's


def is_too_large(task: str) -> bool:
    return len(task.encode(errors="replace")) > MAX_TASK_BYTES


def users_judge(workspace: Workspace, seconds: float | None = None) -> Judge:
    from .judge import ask_judge

    return partial(ask_judge, workspace, seconds or workspace.settings.judge.timeout)


def delegate(
    workspace: Workspace,
    catalog: Catalog,
    request: Request,
    *,
    progress: "Progress | None" = None,
    judge: Judge | None = None,
) -> Delegation:
    """What the rules call for, and the choice of the first that has one: the lead, the `judge` or the words."""
    from .task import read_task  # the tool hook needs only `for_rules`

    if is_too_large(request.task):
        raise ForgeError("The task is larger than 1 MiB. Pass a shorter one.")
    with TimeLimit("Reading the task"):
        task = read_task(request.task, workspace, request.files, request.subagent or "", Names(catalog).get)
    if task.all_files and workspace.project:
        catalog = with_packages(workspace, catalog, [os.path.join(workspace.project, file) for file in task.all_files])
    with TimeLimit("Matching the rules"):
        choice = _Choice(workspace, catalog, request, task.text)
        by_files = _matches_by_files(workspace, choice.catalog, task, request.subagent or "")
        choice.warnings += [*task.warnings, *rules.rule_warnings(workspace.settings)]
    if task.skills_line is not None:
        choice.add_named(task.skills_line, "lead")
    if not task.block and not task.suggestions:  # or else the words, and any judge, have had their say
        _add_by_words_or_judge(choice, task, judge, progress)
    choice.add_by_rules(by_files)
    return choice.result(task.block, task.suggestions)._replace(files=task.all_files)


def for_rules(workspace: Workspace, catalog: Catalog, request: Request) -> Delegation:
    """Only what the rules load. The request's files are spelled from the project's top."""
    choice = _Choice(workspace, catalog, request, request.task)
    files = () if rules.is_read_only_subagent(workspace.settings, request.subagent or "") else request.files
    choice.add_by_rules(rules.matches_by_files(workspace, choice.catalog, files, {}))
    return choice.result()._replace(suggested=(), files=request.files)


def _matches_by_files(workspace: Workspace, catalog: Catalog, task: "Task", subagent: str) -> list[Match]:
    """Files that the task only looks at, or may not mean, suggest their skills."""
    from .task import file_groups

    if not any(rule.paths for rule in workspace.settings.rules.values()) and not any(s.paths for s in catalog.skills):
        return []  # spares a look into the folders
    groups = file_groups(workspace, task.files + task.doubtful)
    sure = rules.matches_by_files(workspace, catalog, task.all_files, groups)
    doubtful = rules.matches_by_files(workspace, catalog, task.doubtful, groups)
    if task.only_looks or rules.is_read_only_subagent(workspace.settings, subagent):
        sure, doubtful = [], sure + doubtful
    return sure + [match._replace(confidence=min(match.confidence, DOUBTFUL)) for match in doubtful]


def _add_by_words_or_judge(choice: "_Choice", task: "Task", judge: Judge | None, progress: "Progress | None") -> None:
    from .words.ranking import rank_task

    rank = partial(
        rank_task,
        choice.catalog.skills,
        task,
        project=choice.workspace.project,
        barred=choice.barred,
        is_for_subagent=not choice.request.is_for_lead,
        progress=progress,
    )
    if judge and choice.named is None:
        likeliest = [match.skill for match in rank(most=_RANKED_FOR_JUDGE).values()]
        skills = dict.fromkeys([*likeliest, *choice.catalog.skills])
        if eligible := [skill for skill in skills if skill.name not in choice.barred]:
            try:
                choice.add_named(judge(task.text, task.all_files, eligible), "judge")
            except ForgeError as error:
                choice.warnings.append(f"The judge gave no answer, so words chose. {error}")
    choice.add_by_words(rank(most=max(choice.request.candidates, choice.limit + MAX_SUGGESTED)).values())


class _Choice:
    """Puts together what the rules, the lead, a judge and the words call for."""

    def __init__(self, workspace: Workspace, catalog: Catalog, request: Request, task: str) -> None:
        catalog = for_agent(catalog, request.agent.key if request.agent else None)
        self.workspace, self.catalog, self.request = workspace, catalog, request
        self.limit = workspace.settings.limit if request.limit is None else request.limit
        self.named: list[str] | None = None  # the lead's or the judge's choice, if there is one
        self.warnings: list[str] = []
        self._names = Names(catalog)
        self._forced = list(map(self._names.find, request.skills))
        self._by_rule: set[str] = set()
        self._matches: dict[str, Match] = {}
        self._by_task = rules.matches_by_task(workspace.settings, catalog, task, request.subagent or "")
        self._ruled_out = rules.ruled_out(workspace.settings, catalog, task)
        self.barred = self._ruled_out | {skill.name for skill in catalog.skills if not skill.model_invocable}
        if request.agent:
            from ..agents.subagents import switched_off

            self.barred |= switched_off(workspace, catalog, request.agent, request.subagent)

    def add_named(self, names: Sequence[str], chooser: str) -> None:
        """`chooser` is "lead" or "judge". A list of mostly other things, such as a CV's, is no choice."""
        whose = "The Skills: line" if chooser == "lead" else "The judge"
        unknown = [repr(one_line(name)[:80]) for name in names if not self._names.get(name)]
        if unknown:
            advice = "Run `forge list` to see the names."
            self.warnings.append(f"{whose} names {', '.join(unknown[:8])}, which no single skill is called. {advice}")
        if 2 * len(unknown) > len(names) and (chooser == "lead" or len(unknown) == len(names)):
            self.warnings.append(f"{whose} is ignored, since most of its names are not skills, so words chose.")
            return
        self.named = []
        for skill in dict.fromkeys(filter(None, map(self._names.get, names))):
            if self._is_barred(skill):
                self.warnings.append(f"{whose} names {skill.name}, which is for manual use or off, so it is left out.")
            else:
                self.named.append(skill.name)
                self._add(skill, _BY_NAME, Signal(chooser, f"the {chooser} chose it"))

    def add_by_words(self, matches: Iterable[Match]) -> None:
        """Once a lead or a judge has chosen, what words would have loaded is only suggested."""
        for match in matches:
            if self.named is None or match.skill.name in self.named:
                self._add(match.skill, match.confidence, *match.signals)
            elif match.confidence >= LOAD:
                self._add(match.skill, DOUBTFUL, *match.signals, Signal("doubt", "it was not among those chosen"))
            else:
                self._add(match.skill, min(match.confidence, UNFIT), *match.signals)

    def add_by_rules(self, by_files: list[Match]) -> None:
        asked = (self.request.command or "").strip().removeprefix("/").casefold()
        for command, names in self.workspace.settings.commands.items():
            if asked and command.removeprefix("/").casefold() == asked:
                for name in names:
                    if skill := self._usable(self._names.get(name), name, f"The command {command}"):
                        self._add(skill, _BY_COMMAND, Signal("command", f"[commands] maps {command} to it"))
                        self._by_rule.add(skill.name)
        for match in self._by_task + by_files:
            if not self._is_barred(match.skill):
                self._add(match.skill, match.confidence, *match.signals)
                if match.confidence >= LOAD:
                    self._by_rule.add(match.skill.name)
        for skill in self._forced:
            self._add(skill, 1.0, Signal("forced", "asked for by name"))

    def result(self, block: str = "", suggestions: str = "") -> Delegation:
        """What the subagent lacks, given the sections that its prompt has already."""
        ranked = sorted(map(self._with_servers, self._matches.values()), key=lambda match: -match.confidence)
        needed = self._with_sub_skills(self._chosen(ranked))
        doubtful = [match for match in ranked if match.confidence >= CONSIDER]
        listed = [skill for skill in self.catalog.skills if lists(block, skill)] if block else []
        held = set(map(_identity, listed + self._preloaded()))
        selected = tuple(self._new([match for match in needed if not lists(block, match.skill)], held))
        held.update(_identity(match.skill) for match in doubtful if lists(f"{block}\n{suggestions}", match.skill))
        suggested = tuple(islice(self._new(doubtful, held), MAX_SUGGESTED))
        for match in selected:
            if missing := self._missing_servers(match.skill):
                self.warnings.append(f"{match.skill.name} needs the MCP server {missing}, which is not configured.")
        loaded = {match.skill.name: match for match in needed}
        candidates = [loaded.get(match.skill.name, match) for match in ranked]
        candidates.sort(key=lambda match: -match.confidence)
        return Delegation(
            selected=selected,
            candidates=tuple(candidates[: self.request.candidates]),
            warnings=tuple(dict.fromkeys(self.warnings)),
            suggested=suggested if self.request.suggest else (),
            already_listed=tuple(listed),
            ruled_out=tuple(filter(None, map(self._names.get, sorted(self._ruled_out)))),
        )

    def _add(self, skill: Skill, confidence: float, *signals: Signal) -> None:
        old = self._matches.get(skill.name, Match(skill, 0.0))
        self._matches[skill.name] = Match(skill, max(old.confidence, confidence), old.signals + signals)

    def _is_barred(self, skill: Skill) -> bool:
        """A name may stand for a folder's member that the catalog does not list. It is barred with its folder."""
        if skill in self._forced:
            return False
        if skill.name in self.barred or not skill.model_invocable:
            return True
        if skill.name in self._names.listed:
            return False
        entries = [other for other in self.catalog.skills if other.name in self.barred and other.is_skill_md]
        return any(is_below(skill.file, os.path.dirname(entry.file)) for entry in entries)

    def _usable(self, skill: Skill | None, name: str, asker: str) -> Skill | None:
        if skill is None:
            self.warnings.append(f"{asker} requires the skill {name}, which is missing.")
        elif self._is_barred(skill):
            self.warnings.append(f"{asker} requires {skill.name}, which is for manual use or off. --skill adds it.")
            return None
        return skill

    def _chosen(self, ranked: list[Match]) -> list[Match]:
        """Forced skills, the rules', the named and the words'. The settings' limit cuts only the last of these."""
        by_name = {match.skill.name: match for match in ranked}
        clear = [match.skill.name for match in ranked if match.confidence >= LOAD]
        chosen = {skill.name: by_name[skill.name] for skill in self._forced}
        for name in [name for name in clear if name in self._by_rule] + (self.named or []):
            if self.request.limit is None or len(chosen) < self.limit:
                chosen.setdefault(name, by_name[name])
        for name in clear:
            if len(chosen) < self.limit:
                chosen.setdefault(name, by_name[name])
        return list(chosen.values())

    def _with_sub_skills(self, chosen: list[Match]) -> list[Match]:
        """Put each skill after all that it requires. The walk is a loop, since a chain can be any length."""
        own = {match.skill.name: match for match in chosen}
        ordered: list[Match] = []
        seen: set[str] = set()
        stack = [(match, False) for match in reversed(chosen)]
        while stack:
            match, is_ready = stack.pop()
            parent = match.skill
            if is_ready:
                ordered.append(match)
            elif parent.name not in seen:
                seen.add(parent.name)
                stack.append((match, True))
                signal = Signal("sub-skill", f"required by {parent.name}")
                for name in reversed(parent.required_sub_skills):
                    if skill := self._usable(self._names.required(name, parent), name, parent.name):
                        stack.append((own.get(skill.name, Match(skill, match.confidence, (signal,))), False))
        return ordered

    def _preloaded(self) -> list[Skill]:
        if not self.request.subagent or not self._matches:
            return []
        from ..agents.subagents import preloaded

        names = preloaded(self.workspace, self.catalog, self.request.agent, self.request.subagent)
        return [skill for skill in map(self._names.get, names) if skill and skill not in self._forced]

    def _new(self, matches: Sequence[Match], held: set[tuple[str, str]]) -> Iterator[Match]:
        """The matches whose text is not `held` yet, ready to hand over. They are then held too."""
        for match in matches:
            if _identity(match.skill) in held:
                continue
            held.add(_identity(match.skill))
            if match.skill.placeholders:  # an agent fills them in when its own tool loads a skill, but not at a read
                from ..skills.load import placeholder_values

                values = placeholder_values(match.skill, match.skill.placeholders, self.workspace)
                match = match._replace(placeholders=tuple(values.items()))
            yield match

    @cached_property
    def _servers(self) -> set[str]:
        from ..agents.mcp_servers import configured_servers

        return configured_servers(self.workspace)

    def _missing_servers(self, skill: Skill) -> str:
        if not self.workspace.personal:
            return ""  # which servers are set up differs from one machine to the next
        return ", ".join(server for server in skill.required_mcp if server.lower() not in self._servers)

    def _with_servers(self, match: Match) -> Match:
        if missing := self._missing_servers(match.skill):
            signal = Signal("mcp", f"{missing} is not configured")
            return Match(match.skill, round(match.confidence * _WITHOUT_SERVER, 3), (*match.signals, signal))
        return match


def _identity(skill: Skill) -> tuple[str, str]:
    """What the copies of one skill share, when several plugins ship it byte for byte."""
    if skill.path and skill.digest:
        return skill.name.rpartition(":")[2], skill.digest
    return skill.name, ""
