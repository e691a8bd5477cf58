import os

import click

from ...evals.baseline import BASELINE
from ...evals.run import Fault, Report, evaluate
from ...settings import open_workspace
from ...text import counted
from ..completion import complete_skill
from ..display import ProgressBar, advise_wrapped, brief, say_wrapped
from ..options import json_option
from ..output import advise, say, say_json, warn, warn_if_ignored

_PAIRS_SHOWN = 5
_SCOPE = "This predicts forge's routing, not which skills a model would pick."
_HOW_TO_START = (
    'Add to .forge/evals.json: [{"task": "...", "expect": ["NAME"]}]',
    'or to a skill\'s evals/triggers.json: [{"query": "...", "should_trigger": true}]',
    "`forge doctor` names skills that forge does not list.",
)


@click.command("eval")
@click.argument("names", metavar="[SKILL]...", nargs=-1, shell_complete=complete_skill)
@click.option("--accept", is_flag=True, help="Record today's failures in the baseline.")
@json_option
def command(names: tuple[str, ...], accept: bool, as_json: bool) -> int:
    """Test that tasks reach the right skills.

    Routes the cases in .forge/evals.json and in each skill's evals folder, offline, over the project's own skills and
    settings. Exits 1 for a broken file, or for a failure that .forge/evals.baseline.json does not list.
    """
    workspace = open_workspace(personal=False).from_top()
    project = workspace.require_project()
    warn(*workspace.settings.warnings)
    with ProgressBar("Routing cases") as progress:
        report = evaluate(workspace, names, progress, accept=accept)
    for note in report.notes:
        advise_wrapped(f"note: {note.file}: {note.message}")
    if as_json:
        say_json(_as_json(report))
    elif report.outcomes or report.errors:
        _say_failures(report)
        _say_summary(report, is_written=accept and not report.errors)
    if accept and report.errors:
        advise("Nothing was accepted. Fix the errors first.")
    elif accept:
        warn_if_ignored(project, [os.path.join(project, BASELINE)])
    if not report.outcomes and not report.errors:
        advise("There are no cases to run.", *_HOW_TO_START)
    return 1 if report.errors or report.regressions else 0


def _say_failures(report: Report) -> None:
    """Those in the baseline come first, so that the ones to act on are still on the screen."""
    for outcome in sorted(report.failures, key=report.is_accepted, reverse=True):
        say(outcome.case.file)
        label = "known" if report.is_accepted(outcome) else "FAIL"
        say_wrapped(f'{label:<6}"{brief(outcome.case.task)}"', indent=2, hanging=8)
        for fault in outcome.faults:
            say_wrapped(_explained(fault), indent=8, hanging=10)
    for error in report.errors:
        say_wrapped(f"error: {error.file}: {error.message}", hanging=2)


def _explained(fault: Fault) -> str:
    rank = f"rank {fault.rank}, confidence {fault.confidence:.2f}" if fault.rank else "not ranked"
    if fault.kind == "unwanted":
        return f"{fault.skill} should not load: {rank}" + (f", by {fault.rule}" if fault.rule else "")
    if fault.manual:
        return f"{fault.skill} is for manual use, so no task loads it"
    instead = f"; taken by {', '.join(fault.taken_by)}" if fault.taken_by else ""
    return f"wanted {fault.skill}: {rank}, {'suggested' if fault.suggested else 'not suggested'}{instead}"


def _say_summary(report: Report, *, is_written: bool) -> None:
    failed, new = len(report.failures), len(report.regressions)
    counts = f"{len(report.outcomes) - failed:,} passed, {failed:,} failed"
    if failed > new:
        counts += f" ({failed - new:,} in the baseline, {new:,} new)"
    if report.errors:
        counts += f", {counted(len(report.errors), 'error')}"
    say(f"{counts}.")
    if is_written:
        say(f"Wrote {BASELINE}. Commit it.")
    elif new and not report.errors:
        say_wrapped("Add a [route] rule, reword a description, or keep the failures with --accept.")
    elif report.stale:
        say(f"The baseline lists {counted(report.stale, 'failure')} no longer seen. Update it with --accept.")
    say(_SCOPE)
    if confusions := report.confusions():
        say("", "Most often confused:")
    for (wanted, taken_by), cases in confusions[:_PAIRS_SHOWN]:
        say_wrapped(f"{taken_by} took {counted(cases, 'task')} meant for {wanted}", indent=2, hanging=4)


def _as_json(report: Report) -> dict[str, object]:
    cases = []
    for outcome in report.outcomes:
        verdict = {"passed": not outcome.faults, "accepted": report.is_accepted(outcome)}
        block = {"selected": outcome.selected, "suggested": outcome.suggested}
        cases.append(outcome.case._asdict() | verdict | block | {"faults": [each._asdict() for each in outcome.faults]})
    return {
        "passed": len(report.outcomes) - len(report.failures),
        "failed": len(report.failures),
        "cases": cases,
        "regressions": len(report.regressions),
        "stale": report.stale,
        "confused": [{"wanted": a, "taken_by": b, "cases": count} for (a, b), count in report.confusions()],
        "errors": [error._asdict() for error in report.errors],
        "notes": [note._asdict() for note in report.notes],
        "scope": _SCOPE,
    }
