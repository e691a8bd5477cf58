"""Scoring answers against their cases' labels."""

import random
import statistics
from collections import defaultdict
from typing import NamedTuple

from cases import Case, Pools, folder_of, installed, request_of

from forge_skills import Delegation
from forge_skills.routing.delegate import Judge, delegate

RESAMPLES = 1000
TOTALS = {
    "f1": "F1",
    "precision": "Precision",
    "recall": "Recall",
    "reach": "Reach",
    "offered": "Skills offered a task",
    "clean": "Needs no skill: gets no wrong one",
}


class Answer(NamedTuple):
    """What a ranker said of a case. Skills are known by their folders."""

    case: Case
    ranked: list[str]
    selected: list[str]
    suggested: list[str]


def answer_of(case: Case, result: Delegation) -> Answer:
    lists = result.candidates, result.selected, result.suggested
    return Answer(case, *([folder_of(match.skill) for match in matches] for matches in lists))


def answers_to(cases: list[Case], pools: Pools, judge: Judge | None = None) -> list[Answer]:
    """What forge, as it is installed, says of each case."""
    answers = []
    for workspace, catalog, mine in installed(cases, pools):
        for case in mine:
            answers.append(answer_of(case, delegate(workspace, catalog, request_of(case, workspace), judge=judge)))
    return answers


def figures(answers: list[Answer]) -> dict[str, float]:
    """Reach is the share of needed skills that are selected or suggested. Clean is over the cases that need none."""
    right = wrong = needed = reached = offered = first = exact = clean = avoided = 0
    for case, ranked, selected, suggested in answers:
        gold, bad = set(case.gold), set(selected) - {*case.gold, *case.ok}
        right += len(gold.intersection(selected))
        wrong += len(bad)
        needed += len(gold)
        reached += len(gold.intersection(selected + suggested))
        offered += len(selected + suggested)
        first += not gold.isdisjoint(ranked[:1])
        exact += gold.issubset(selected) and not bad
        clean += not gold and not bad
        avoided += set(case.must_not).isdisjoint(selected)
    with_gold = sum(bool(answer.case.gold) for answer in answers)
    return {
        "precision": right / max(1, right + wrong),
        "recall": right / max(1, needed),
        "f1": 2 * right / max(1, right + wrong + needed),
        "hit@1": first / max(1, with_gold),
        "clean": clean / max(1, len(answers) - with_gold),
        "reach": reached / max(1, needed),
        "offered": offered / len(answers),
        "right": exact / len(answers),
        "avoided": avoided / len(answers),
    }


def intervals(answers: list[Answer]) -> dict[str, tuple[float, float]]:
    """Each figure's 95% interval. Whole projects are resampled, since the tasks of one resemble each other."""
    projects = defaultdict(list)
    for answer in answers:
        projects[answer.case.pool].append(answer)
    rng = random.Random(0)
    samples = defaultdict(list)
    for _ in range(RESAMPLES):
        drawn = rng.choices(list(projects.values()), k=len(projects))
        for key, value in figures([answer for project in drawn for answer in project]).items():
            samples[key].append(value)
    cuts = {key: statistics.quantiles(values, n=40) for key, values in samples.items()}
    return {key: (points[0], points[-1]) for key, points in cuts.items()}


def print_totals(columns: dict[str, list[Answer]]) -> None:
    """A Markdown table with a column for each list of answers. It names no task, skill or project."""
    table = [_totals(answers) for answers in columns.values()]
    print(f"| | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    for label in table[0]:
        print(f"| {label} | {' | '.join(column[label] for column in table)} |")


def _totals(answers: list[Answer]) -> dict[str, str]:
    measured, spread, sets = figures(answers), intervals(answers), by_set(answers)
    totals = {"Tasks": f"{len(answers):,}", "Projects": str(len({answer.case.pool for answer in answers}))}
    for key, label in TOTALS.items():
        low, high = spread[key]
        totals[label] = f"{measured[key]:.2f} ({low:.2f} to {high:.2f})"
    for name, label in ("plan", "Steps of plans: F1"), ("commit", "Commit messages: F1"):
        totals[label] = f"{figures(sets[name])['f1']:.2f}" if name in sets else ""
    return totals


def by_set(answers: list[Answer]) -> dict[str, list[Answer]]:
    """The real tasks are also gathered as the set "real"."""
    groups = defaultdict(list)
    for answer in answers:
        groups[answer.case.set].append(answer)
        if answer.case.is_real:
            groups["real"].append(answer)
    return groups
