"""The one way from a task to its skills, for the command line, hooks, library, servers and evals."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from forge_skills.agents.table import Profile
from forge_skills.errors import ForgeError
from forge_skills.routing import rules
from forge_skills.routing.block import DOUBTFUL, MAX_SUGGESTED, Delegation, Match
from forge_skills.routing.choice import Choice
from forge_skills.settings import Workspace
from forge_skills.skills.copies import for_agent
from forge_skills.skills.model import Catalog, Skill
from forge_skills.skills.names import Names
from forge_skills.skills.scan import scan, with_packages
from forge_skills.watchdog import TimeLimit

if TYPE_CHECKING:
    from forge_skills.routing.task import Task
    from forge_skills.routing.words.index import Progress

MAX_TASK_BYTES = 2**20
CANDIDATES = 10
_RANKED_FOR_JUDGE = 200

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
    is_for_lead: bool = False  # the task is the user's own prompt, and not a subagent's


def is_too_large(task: str) -> bool:
    return len(task.encode(errors="replace")) > MAX_TASK_BYTES


def hand_off(
    workspace: Workspace,
    request: Request,
    *,
    catalog: Catalog | None = None,
    suggest: bool = True,
    judge_seconds: float | None = None,
    progress: "Progress | None" = None,
) -> Delegation:
    """Scan unless there is a `catalog`, and delegate. The user's judge is asked only if it has `judge_seconds`."""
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
    progress: "Progress | None" = None,
    judge: Judge | None = None,
) -> Delegation:
    """What the rules call for, and the choice of the first that has one: the lead, the `judge` or the words."""
    from forge_skills.routing.task import read_task  # the tool hook needs only `for_rules`

    if is_too_large(request.task):
        raise ForgeError("The task is larger than 1 MiB. Pass a shorter one.")
    with TimeLimit("Reading the task"):
        task = read_task(request.task, workspace, request.files, request.subagent or "", Names(catalog).get)
    if task.all_files and workspace.project:
        catalog = with_packages(workspace, catalog, [os.path.join(workspace.project, file) for file in task.all_files])
    with TimeLimit("Matching the rules"):
        choice = Choice(workspace, for_agent(catalog, request.agent and request.agent.key), request, task.text)
        by_rules = rules.matches_by_task(workspace.settings, choice.catalog, task.text, request.subagent or "")
        by_rules += _matches_by_files(workspace, choice.catalog, task, request.subagent or "")
        choice.warnings += [*task.warnings, *rules.rule_warnings(workspace.settings)]
    if task.skills_line is not None:
        choice.add_skills_line(task.skills_line)
    if not task.block and not task.suggestions:  # or else the words, and any judge, have had their say
        _add_by_words_or_judge(choice, task, judge, progress)
    choice.add_by_rules(by_rules)
    return choice.result(task.block, task.suggestions)._replace(files=task.all_files)


def for_rules(workspace: Workspace, catalog: Catalog, request: Request) -> Delegation:
    """Only what the rules load. The request's files are spelled from the project's top."""
    subagent = request.subagent or ""
    choice = Choice(workspace, for_agent(catalog, request.agent and request.agent.key), request, request.task)
    matches = rules.matches_by_task(workspace.settings, choice.catalog, request.task, subagent)
    if not rules.is_read_only_subagent(workspace.settings, subagent):
        matches += rules.matches_by_files(workspace, choice.catalog, request.files, {})
    choice.add_by_rules(matches)
    return choice.result()._replace(suggested=(), files=request.files)


def _matches_by_files(workspace: Workspace, catalog: Catalog, task: "Task", subagent: str) -> list[Match]:
    """Files that the task only looks at, or may not mean, suggest their skills."""
    from forge_skills.routing.task import file_groups

    if not any(rule.paths for rule in workspace.settings.rules.values()) and not any(s.paths for s in catalog.skills):
        return []  # spares a look into the folders
    groups = file_groups(workspace, task.files + task.doubtful)
    sure = rules.matches_by_files(workspace, catalog, task.all_files, groups)
    doubtful = rules.matches_by_files(workspace, catalog, task.doubtful, groups)
    if task.only_looks or rules.is_read_only_subagent(workspace.settings, subagent):
        sure, doubtful = [], sure + doubtful
    return sure + [match._replace(confidence=min(match.confidence, DOUBTFUL)) for match in doubtful]


def _add_by_words_or_judge(choice: Choice, task: "Task", judge: Judge | None, progress: "Progress | None") -> None:
    from forge_skills.routing.words.ranking import rank_task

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
                choice.add_judges_names(judge(task.text, task.all_files, eligible))
            except ForgeError as error:
                choice.warnings.append(f"The judge gave no answer, so words chose. {error}")
    choice.add_by_words(rank(most=max(choice.request.candidates, choice.limit + MAX_SUGGESTED)).values())
