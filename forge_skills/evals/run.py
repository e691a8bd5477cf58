"""One run of the evals: routing each case, and saying what is wrong with the block that it gets."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from ..errors import ForgeError
from ..install.locked import locked_skills
from ..places import portable
from ..routing.block import Match
from ..routing.delegate import Request, delegate
from ..routing.rules import ruled_out
from ..routing.words.index import Progress
from ..settings import Workspace
from ..skills.collect import collect
from ..skills.copies import merged
from ..skills.model import Catalog
from ..skills.names import Names
from ..skills.scan import scan, with_all_packages
from ..watchdog import TimeLimit
from .baseline import Entry, key_of, read_baseline, write_baseline
from .cases import MAX_CASES, Case, Remark, Suite

_DEEPEST_RANK = 50


class Fault(NamedTuple):
    skill: str
    kind: Literal["missing", "unwanted"]
    rank: int | None  # None past _DEEPEST_RANK, and where nothing speaks for the skill
    confidence: float
    suggested: bool
    manual: bool
    taken_by: tuple[str, ...] = ()  # what was loaded in a missing skill's place
    rule: str | None = None  # what loaded an unwanted skill, if the text did not


class Outcome(NamedTuple):
    case: Case
    selected: tuple[str, ...]
    suggested: tuple[str, ...]
    faults: tuple[Fault, ...]  # none if it passed

    def entries(self) -> set[Entry]:
        return {Entry(fault.skill, fault.kind, key_of(self.case)) for fault in self.faults}


class Report(NamedTuple):
    outcomes: list[Outcome]
    baseline: set[Entry]  # after any --accept
    stale: int  # the baseline's entries that this run covered and did not meet
    errors: list[Remark]
    notes: list[Remark]

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.faults]

    @property
    def regressions(self) -> list[Outcome]:
        return [outcome for outcome in self.failures if not self.is_accepted(outcome)]

    def is_accepted(self, outcome: Outcome) -> bool:
        return bool(outcome.faults) and outcome.entries() <= self.baseline

    def confusions(self) -> list[tuple[tuple[str, str], int]]:
        """The wanted skill and the one that took its task, with how often, commonest first."""
        pairs: list[tuple[str, str]] = []
        for outcome in self.failures:
            for fault in outcome.faults:
                pairs += [(fault.skill, other) for other in fault.taken_by]
                if fault.kind == "unwanted":
                    pairs += [(other, fault.skill) for other in outcome.case.meant_for]
        return Counter(sorted(pairs)).most_common()


def evaluate(workspace: Workspace, names: Sequence[str], progress: Progress, *, accept: bool = False) -> Report:
    """Run every case, or those about the named skills. `accept` records the failures, unless a file is broken."""
    project = workspace.require_project()
    baseline = read_baseline(project)
    catalog = scan(workspace)
    in_packages = with_all_packages(workspace, catalog)
    # A skill that a full run leaves out, as ignored or as a package's, can still be tested by name.
    on_disk = collect([root._replace(only="all") for root in catalog.roots if names])
    named = list(map(Names(merged([catalog, on_disk, in_packages])).find, names))
    catalog = merged([catalog, Catalog(tuple(named))]) if named else catalog
    chosen = {skill.name for skill in named}
    manual = {skill.name for skill in catalog.skills if not skill.model_invocable}
    manual |= ruled_out(workspace.settings, catalog)

    suite = Suite(project, Names(merged([catalog, in_packages])), manual)
    with TimeLimit("Reading the cases"):
        suite.add_project_cases()  # all of them, since any may load a chosen skill by mistake
        for skill in sorted(catalog.skills, key=lambda skill: skill.name):
            if not chosen or skill.name in chosen:
                suite.add_skill_cases(skill, is_named=bool(chosen))
    for folder in locked_skills(project) or ():
        if not os.path.exists(folder):
            suite.notes.append(Remark(portable(folder, project), "left out: run `forge skill restore` first."))
    if not chosen:
        suite.add_unreadable_skills(catalog)
    if len(suite.cases) + len(suite.errors) > MAX_CASES:
        raise ForgeError(f"There are more than {MAX_CASES:,} cases. Remove some, or name the skills to test.")

    outcomes = []
    for done, case in enumerate(suite.cases, 1):
        outcome = _outcome(workspace, catalog, manual, case)
        if not chosen or chosen & {case.skill, *case.expect, *(fault.skill for fault in outcome.faults)}:
            outcomes.append(outcome)
        progress(done, len(suite.cases))

    found = {entry for outcome in outcomes for entry in outcome.entries()}
    project_cases = {key_of(outcome.case) for outcome in outcomes if not outcome.case.skill}
    covered = {entry for entry in baseline if not chosen or entry.skill in chosen or entry.case in project_cases}
    if accept and not suite.errors:
        baseline = (baseline - covered) | found
        write_baseline(project, baseline)
    stale = 0 if accept or suite.errors else len(covered - found)
    return Report(outcomes, baseline, stale, suite.errors, suite.notes)


def _outcome(workspace: Workspace, catalog: Catalog, manual: Collection[str], case: Case) -> Outcome:
    """A judge is never asked, so every run gives the same result."""
    is_for_lead = case.skill is not None  # a trigger file holds users' own prompts
    request = Request(case.task, case.files, subagent=case.subagent, candidates=_DEEPEST_RANK, is_for_lead=is_for_lead)
    result = delegate(workspace, catalog, request)
    selected, suggested = _names(result.selected), _names(result.suggested)
    ranks = {match.skill.name: rank for rank, match in enumerate(result.candidates, 1) if match.confidence}
    confidences = {match.skill.name: match.confidence for match in (*result.candidates, *result.selected)}

    def fault(name: str, kind: Literal["missing", "unwanted"]) -> Fault:
        return Fault(name, kind, ranks.get(name), confidences.get(name, 0.0), name in suggested, name in manual)

    welcome = {*case.expect, *case.allow}
    for match in result.selected:
        welcome.update(match.skill.required_sub_skills)  # their parent answers for them
    unasked = [match for match in result.selected if match.skill.name not in welcome]
    faults = [fault(name, "missing")._replace(taken_by=_names(unasked)) for name in case.expect if name not in selected]
    for match in unasked:
        if case.skill in (None, match.skill.name):
            rule = next((signal.detail for signal in match.signals if signal.kind == "rule"), None)
            faults.append(fault(match.skill.name, "unwanted")._replace(rule=rule))
    return Outcome(case, selected, suggested, tuple(faults))


def _names(matches: Iterable[Match]) -> tuple[str, ...]:
    return tuple(match.skill.name for match in matches)
