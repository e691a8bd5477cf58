"""One run of the evals, from the files to the report."""

import json
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from forge_skills.errors import ForgeError
from forge_skills.evals.cases import BrokenFile, Case, Remark, Suite, read_document, with_all_packages
from forge_skills.files import real_path, write_own
from forge_skills.install.locked import locked_skills
from forge_skills.install.operations import managed_by_another_tool
from forge_skills.memo import Memo
from forge_skills.places import is_in_dependency, portable
from forge_skills.routing.delegation import CANDIDATES, Request
from forge_skills.routing.handoff import hand_off
from forge_skills.routing.results import Delegation, Match
from forge_skills.routing.rules import Rules
from forge_skills.routing.words.index import Progress
from forge_skills.settings import Workspace
from forge_skills.skills.model import Catalog, Skill
from forge_skills.skills.names import Names, UnknownSkill
from forge_skills.skills.scan import Scanner, merged, scan
from forge_skills.sources.addresses import Refused
from forge_skills.text import one_line

# Routing one case, and saying what is wrong with the block that it gets.

FaultKind = Literal["missing", "unwanted"]
DEEPEST_RANK = 50


class Fault(NamedTuple):
    skill: str
    kind: FaultKind
    rank: int | None  # None past DEEPEST_RANK, and where nothing speaks for the skill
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


class CaseRunner:
    """Routes cases by the project's rules and by words. A judge is never asked, so every run gives the same result."""

    def __init__(self, workspace: Workspace, catalog: Catalog, manual: Collection[str]) -> None:
        self._workspace, self._catalog, self._manual = workspace, catalog, manual
        self._names = Names(catalog)

    def outcome(self, case: Case) -> Outcome:
        result = self._route(case, CANDIDATES)
        selected, suggested = _names(result.selected), _names(result.suggested)
        unasked = self._unasked(case, result)
        missing = [name for name in case.expect if name not in selected]
        unwanted = [match for match in unasked if case.skill in (None, match.skill.name)]

        ranking = result.candidates
        if len(ranking) == CANDIDATES and not set(missing) <= set(_names(ranking)):
            # Only now, so that the verdict rests on the very request that `delegate` makes.
            ranking = self._route(case, DEEPEST_RANK).candidates
        ranks = {match.skill.name: rank for rank, match in enumerate(ranking, 1) if match.confidence}
        confidences = {match.skill.name: match.confidence for match in (*ranking, *result.selected)}

        def fault(name: str, kind: FaultKind) -> Fault:
            return Fault(
                name, kind, ranks.get(name), confidences.get(name, 0.0), name in suggested, name in self._manual
            )

        faults = [fault(name, "missing")._replace(taken_by=_names(unasked)) for name in missing]
        faults += [fault(match.skill.name, "unwanted")._replace(rule=_rule(match)) for match in unwanted]
        return Outcome(case, selected, suggested, tuple(faults))

    def _route(self, case: Case, candidates: int) -> Delegation:
        is_for_lead = case.skill is not None  # a trigger file holds users' own prompts
        request = Request(case.task, case.files, subagent=case.subagent, candidates=candidates, is_for_lead=is_for_lead)
        return hand_off(self._workspace, request, catalog=self._catalog)

    def _unasked(self, case: Case, result: Delegation) -> list[Match]:
        """What the task itself loaded, less the skills that the case names and their sub-skills."""
        welcome = {*case.expect, *case.allow}
        pending = [match.skill for match in result.selected if match.skill.name in welcome]
        while pending:
            parent = pending.pop()
            for name in parent.required_sub_skills:
                skill = self._names.required(name, parent)
                if skill and skill.name not in welcome:
                    welcome.add(skill.name)
                    pending.append(skill)
        triggered = [match for match in result.selected if any(signal.kind != "sub-skill" for signal in match.signals)]
        return [match for match in triggered if match.skill.name not in welcome]


def _names(matches: Iterable[Match]) -> tuple[str, ...]:
    return tuple(match.skill.name for match in matches)


def _rule(match: Match) -> str | None:
    return next((signal.detail for signal in match.signals if signal.kind == "rule"), None)


# The failures that a project has accepted. An entry names no file or position, so cases may move freely.

BASELINE = ".forge/evals.baseline.json"
VERSION = 1
_MAX_BYTES = 32 * 2**20


class CaseKey(NamedTuple):
    source: str  # "project" or "skill"
    task: str
    files: tuple[str, ...]
    subagent: str


class Entry(NamedTuple):
    """One fault of one case, so that a case which already fails can still get worse."""

    skill: str
    fault: str
    case: CaseKey


def key_of(case: Case) -> CaseKey:
    source = "skill" if case.skill else "project"
    return CaseKey(source, one_line(case.task), tuple(sorted(set(case.files))), one_line(case.subagent or ""))


def entries_of(outcome: Outcome) -> set[Entry]:
    return {Entry(fault.skill, fault.kind, key_of(outcome.case)) for fault in outcome.faults}


def read_baseline(project: str) -> set[Entry]:
    path = os.path.join(project, BASELINE)
    if not os.path.lexists(path):
        return set()
    try:
        return _parse(read_document(path, project, _MAX_BYTES))
    except BrokenFile as error:
        raise ForgeError(f"{BASELINE}: {error} Restore it, or delete it and run `forge eval --accept`.") from error


def write_baseline(project: str, entries: Iterable[Entry]) -> None:
    document = {
        "version": VERSION,
        "generated_by": "forge eval --accept",
        "failures": [_row(entry) for entry in sorted(entries)],
    }
    text = json.dumps(document, ensure_ascii=False, indent=2) + "\n"
    data = text.encode(errors="backslashreplace")  # which spells half a surrogate pair as JSON does
    write_own(os.path.join(project, BASELINE), project, data)


def _row(entry: Entry) -> dict[str, object]:
    row = {"skill": entry.skill, "fault": entry.fault, **entry.case._asdict()}
    return {key: value for key, value in row.items() if value or key == "task"}


def _parse(document: Any) -> set[Entry]:
    version = document.get("version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise ForgeError(f"{BASELINE} has version {version}, from a newer forge. Upgrade forge to use it.")
    if version != VERSION or not isinstance(document.get("failures"), list):
        raise BrokenFile('it needs a "version" and a list of "failures".')
    return set(map(_entry, document["failures"]))


def _entry(row: Any) -> Entry:
    match row:
        case {"skill": str(skill), "fault": str(fault), "source": str(source), "task": str(task)}:
            files, subagent = row.get("files", []), row.get("subagent", "")
            if isinstance(files, list) and all(isinstance(text, str) for text in (*files, subagent)):
                return Entry(skill, fault, CaseKey(source, task, tuple(files), subagent))
    raise BrokenFile("one of its failures is damaged.")


SCOPE = "This predicts forge's routing, not which skills a model would pick."


class Confusion(NamedTuple):
    wanted: str
    taken_by: str
    cases: int


class Report(NamedTuple):
    outcomes: list[Outcome]
    baseline: set[Entry]  # after any --accept
    stale: int  # the baseline's entries that this run covered and did not meet
    errors: list[Remark]
    notes: list[Remark]
    is_baseline_written: bool
    installed: Collection[str]  # the skills that come from elsewhere, and so are not the project's to reword

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.faults]

    @property
    def regressions(self) -> list[Outcome]:
        return [outcome for outcome in self.failures if not self.is_accepted(outcome)]

    def is_accepted(self, outcome: Outcome) -> bool:
        return bool(outcome.faults) and entries_of(outcome) <= self.baseline

    def confusions(self) -> list[Confusion]:
        """Which skill took which one's tasks, commonest first."""
        pairs: Counter[tuple[str, str]] = Counter()
        for outcome in self.failures:
            for fault in outcome.faults:
                pairs.update((fault.skill, other) for other in fault.taken_by)
                if fault.kind == "unwanted":
                    pairs.update((other, fault.skill) for other in outcome.case.meant_for)
        confusions = [Confusion(wanted, other, cases) for (wanted, other), cases in sorted(pairs.items())]
        return sorted(confusions, key=lambda confusion: -confusion.cases)

    def as_json(self) -> dict[str, object]:
        return {
            "passed": len(self.outcomes) - len(self.failures),
            "failed": len(self.failures),
            "cases": [self._case_json(outcome) for outcome in self.outcomes],
            "regressions": len(self.regressions),
            "stale": self.stale,
            "confused": [confusion._asdict() for confusion in self.confusions()],
            "errors": [error._asdict() for error in self.errors],
            "notes": [note._asdict() for note in self.notes],
            "scope": SCOPE,
        }

    def _case_json(self, outcome: Outcome) -> dict[str, object]:
        return {
            **outcome.case._asdict(),
            "passed": not outcome.faults,
            "accepted": self.is_accepted(outcome),
            "selected": outcome.selected,
            "suggested": outcome.suggested,
            "faults": [fault._asdict() for fault in outcome.faults],
        }


def evaluate(
    workspace: Workspace, names: Sequence[str] = (), *, accept: bool = False, progress: Progress | None = None
) -> Report:
    """Run every case, or those about the named skills. `accept` records the failures, unless a file is broken."""
    project = workspace.require_project()
    baseline = read_baseline(project)
    catalog = scan(workspace)
    on_disk = Scanner().scan_roots([root._replace(only="all") for root in catalog.roots])
    named = [_find_named(workspace, merged([catalog, on_disk]), name) for name in names]
    if named:
        catalog = merged([catalog, Catalog(tuple(named))])
    chosen = {skill.name for skill in named}
    manual = {skill.name for skill in catalog.skills if not skill.model_invocable}
    manual |= Rules(workspace.settings, catalog, task="", files=(), subagent="").barred()
    suite = _gather(workspace, catalog, chosen, manual)
    suite.notes += _absence_notes(project, catalog, on_disk)

    runner = CaseRunner(workspace, catalog, manual)
    outcomes = []
    for done, case in enumerate(suite.cases, 1):
        outcome = runner.outcome(case)
        if not chosen or not chosen.isdisjoint(_skills_at_stake(outcome)):
            outcomes.append(outcome)
        if progress:
            progress(done, len(suite.cases))

    found = {entry for outcome in outcomes for entry in entries_of(outcome)}
    covered = _covered(baseline, chosen, outcomes)
    is_written = accept and not suite.errors
    if is_written:
        baseline = (baseline - covered) | found
        write_baseline(project, baseline)
    stale = 0 if is_written or suite.errors else len(covered - found)
    return Report(outcomes, baseline, stale, suite.errors, suite.notes, is_written, _installed(project, catalog))


def _installed(project: str, catalog: Catalog) -> set[str]:
    """By forge, by another tool, or as part of a dependency."""
    locked = locked_skills(project, Memo()) or {}
    installed: set[str] = set()
    with suppress(Refused):  # `skill list` warns of a damaged file
        installed.update(managed_by_another_tool(project))
    for skill in catalog.skills:
        folder = real_path(os.path.dirname(skill.file))
        if folder in locked or is_in_dependency(folder, project):
            installed.add(skill.name)
    return installed


def _find_named(workspace: Workspace, catalog: Catalog, name: str) -> Skill:
    """A skill that a full run leaves out, as ignored or as a package's, can still be tested by name."""
    try:
        return Names(catalog).get(name) or Names(with_all_packages(workspace, catalog)).find(name)
    except UnknownSkill as error:
        raise UnknownSkill(f"{error} Only the project's own can be tested, not global or plugin skills.") from error


def _absence_notes(project: str, catalog: Catalog, on_disk: Catalog) -> Iterator[Remark]:
    """The skills that this run lacks, although the user may be counting on them."""
    listed = {skill.name for skill in catalog.skills}
    left_out = [skill.file for skill in on_disk.skills if skill.name not in listed]
    if left_out:
        why = "git ignores it, or it lies outside the project. Name a skill to test it anyway."
        yield _left_out(project, left_out, why)
    unrestored = [folder for folder in locked_skills(project, Memo()) or () if not os.path.exists(folder)]
    if unrestored:
        yield _left_out(project, unrestored, "it is locked, but not restored. Run `forge skill restore` first.")


def _left_out(project: str, paths: Collection[str], why: str) -> Remark:
    others = f", with {len(paths) - 1:,} more" if len(paths) > 1 else ""
    return Remark(portable(min(paths), project), f"left out{others}: {why}")


def _gather(workspace: Workspace, catalog: Catalog, chosen: Collection[str], manual: Collection[str]) -> Suite:
    suite = Suite(workspace, catalog, manual)
    suite.add_project_cases()  # all of them, since any may load a chosen skill by mistake
    for skill in sorted(catalog.skills, key=lambda skill: skill.name):
        if not chosen or skill.name in chosen:
            suite.add_skill_cases(skill, is_named=bool(chosen))
    if not chosen:
        suite.add_unreadable_skills()
    return suite


def _skills_at_stake(outcome: Outcome) -> Iterable[str]:
    if outcome.case.skill:
        return [outcome.case.skill]
    return [*outcome.case.expect, *(fault.skill for fault in outcome.faults)]


def _covered(baseline: set[Entry], chosen: Collection[str], outcomes: Iterable[Outcome]) -> set[Entry]:
    """The entries that this run has put to the test."""
    if not chosen:
        return baseline
    project_cases = {key_of(outcome.case) for outcome in outcomes if not outcome.case.skill}
    return {entry for entry in baseline if entry.skill in chosen or entry.case in project_cases}
