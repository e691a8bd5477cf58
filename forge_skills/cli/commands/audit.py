import sys
from dataclasses import asdict, astuple

import click

from ...audit.counts import Audit, Counts
from ...settings import Workspace, open_workspace
from ...text import counted
from ..display import ProgressBar, say_table, say_wrapped
from ..options import json_option
from ..output import advise, current_workspace, say, say_json, warn

_BAR_WIDTH = 20


@click.command("audit")
@click.option("--since", type=click.FloatRange(0, min_open=True), metavar="DAYS", help="Only the last DAYS days.")
@json_option
def command(since: float | None, as_json: bool) -> None:
    """Show how often agents changed files without their skill.

    Holds the sessions that Claude Code and Codex have saved for this project against today's rules. It stores nothing,
    and prints no text of a session.
    """
    result = _audited(current_workspace(), since)
    if result.unreadable:
        warn(f"{counted(result.unreadable, 'saved file')} could not be read.")
    skills = sorted(result.by_skill.items(), key=lambda item: (item[1].read_first - item[1].changed, item[0]))
    if as_json:
        rows = [{"name": name, **asdict(counts)} for name, counts in skills]
        totals = {"sessions": len(result.sessions), "unreadable": result.unreadable, "skills": rows}
        for key, counts in ("with_forge", result.with_forge), ("without_forge", result.without_forge):
            totals[key] = {"changed": counts.changed, "read_first": counts.read_first}
        say_json(totals)
        if not result.rules:
            advise(_headline(result))
        return
    say_wrapped(_headline(result))
    for title, counts in ("With forge", result.with_forge), ("Without it", result.without_forge):
        if result.with_forge.changed and counts.changed:
            share = counts.read_first / counts.changed
            say(f"{title}: {counts.read_first:,} of {counts.changed:,} read first ({share:.0%}).")
    if skills:
        say("")
        headings = ["Skill", "Changed", "Read first", "Read later"]
        cells = [[name, *(f"{count:,}" for count in astuple(counts))] for name, counts in skills]
        if sys.stdout.isatty():
            headings.append("█ first ▒ later ░ never")
            cells = [[*row, _bar(result.by_skill[row[0]])] for row in cells]
        say_table(headings, cells)


def say_headline(workspace: Workspace) -> None:
    """For the end of `init`, which may have just written rules."""
    result = _audited(open_workspace(workspace.start), None)
    if result.sessions:
        say_wrapped(_headline(result) + " `forge audit` has the details." * bool(result.by_skill))


def _audited(workspace: Workspace, days: float | None) -> Audit:
    result = Audit(workspace.from_top())
    with ProgressBar("Reading sessions") as progress:
        result.run(days, progress)
    return result


def _headline(result: Audit) -> str:
    sessions = counted(len(result.sessions), "session")
    if not result.sessions:
        advice = "" if result.rules else " It has no rules either, which `forge tune` proposes."
        return f"No session of Claude Code or Codex was found for this project.{advice}"
    if not result.rules:
        return f"This project has {sessions} saved, but no rules to hold them against. `forge tune` proposes rules."
    if not result.by_skill:
        return f"In {sessions}, agents changed no file that a skill governs. Changes older than a skill do not count."
    changes, first = counted(result.total.changed, "change"), result.total.read_first
    return f"In {sessions}, agents made {changes} that a skill governs, and had read it first in {first:,}."


def _bar(counts: Counts) -> str:
    first = round(_BAR_WIDTH * counts.read_first / counts.changed)
    read = round(_BAR_WIDTH * (counts.read_first + counts.read_later) / counts.changed)
    return ("█" * first).ljust(read, "▒").ljust(_BAR_WIDTH, "░")
