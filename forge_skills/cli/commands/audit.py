import sys
from collections.abc import Sequence
from typing import Any

import click

from forge_skills.audit.counts import Audit, Change, audit
from forge_skills.cli.display import ProgressBar, say_table, say_wrapped
from forge_skills.cli.output import advise, current_workspace, say, say_json
from forge_skills.settings import Workspace, open_workspace
from forge_skills.skills.scan import scan
from forge_skills.text import counted

_BAR_WIDTH = 20


@click.command("audit")
@click.option("--since", type=click.FloatRange(0, min_open=True), metavar="DAYS", help="Only the last DAYS days.")
@click.option("--json", "as_json", is_flag=True, help="Print the counts as JSON.")
def command(since: float | None, as_json: bool) -> None:
    """Show how often agents changed files without their skill.

    Holds the sessions that Claude Code and Codex have saved for this project against today's rules. It stores nothing,
    and prints no text of a session.
    """
    result = _audited(current_workspace(), since)
    if result.unreadable:
        advise(f"warning: {counted(result.unreadable, 'saved file')} could not be read.")
    by_skill: dict[str, list[Change]] = {}
    by_forge: dict[bool, list[Change]] = {True: [], False: []}
    for change in result.changes:
        by_skill.setdefault(change.skill.name, []).append(change)
        by_forge[result.sessions[change.session]].append(change)
    rows: list[dict[str, Any]] = [{"name": name, **_counts(changes)} for name, changes in sorted(by_skill.items())]
    rows.sort(key=lambda row: row["read_first"] - row["changed"])
    if as_json:
        totals: dict[str, object] = {"sessions": len(result.sessions), "unreadable": result.unreadable, "skills": rows}
        for key, changes in ("with_forge", by_forge[True]), ("without_forge", by_forge[False]):
            totals[key] = {"changed": len(changes), "read_first": _counts(changes)["read_first"]}
        say_json(totals)
        if not result.has_rules:
            advise(_headline(result))
        return
    say_wrapped(_headline(result))
    if by_forge[True]:
        for title, changes in ("With forge", by_forge[True]), ("Without it", by_forge[False]):
            if changes:
                first = _counts(changes)["read_first"]
                say(f"{title}: {first:,} of {len(changes):,} read first ({first / len(changes):.0%}).")
    if rows:
        say("")
        headings = ["Skill", "Changed", "Read first", "Read later"]
        cells = [[row["name"], *(f"{count:,}" for count in list(row.values())[1:])] for row in rows]
        if sys.stdout.isatty():
            headings.append("█ first ▒ later ░ never")
            cells = [[*row, _bar(by_skill[row[0]])] for row in cells]
        say_table(headings, cells)


def say_headline(workspace: Workspace) -> None:
    """For the end of `init`. It is silent if no session is saved."""
    if workspace.project:
        result = _audited(open_workspace(workspace.project), None)
        if result.sessions:
            say_wrapped(_headline(result) + " `forge audit` has the details." * bool(result.changes))


def _audited(workspace: Workspace, days: float | None) -> Audit:
    with ProgressBar("Reading sessions") as progress:
        return audit(workspace.from_top(), scan(workspace.from_top()), days, progress)


def _counts(changes: Sequence[Change]) -> dict[str, int]:
    first = sum(change.read_first for change in changes)
    later = sum(change.read_later for change in changes)
    return {"changed": len(changes), "read_first": first, "read_later": later}


def _headline(result: Audit) -> str:
    sessions = counted(len(result.sessions), "session")
    if not result.has_rules:
        return f"This project has {sessions} saved, but no rules to hold them against. `forge tune` proposes rules."
    if not result.sessions:
        return "No session of Claude Code or Codex was found for this project."
    if not result.changes:
        return f"In {sessions}, agents changed no file that a skill governed at the time."
    changes, first = counted(len(result.changes), "change"), _counts(result.changes)["read_first"]
    return f"In {sessions}, agents made {changes} that a skill governs, and had read it first in {first:,}."


def _bar(changes: Sequence[Change]) -> str:
    counts = _counts(changes)
    first = round(_BAR_WIDTH * counts["read_first"] / len(changes))
    read = round(_BAR_WIDTH * (counts["read_first"] + counts["read_later"]) / len(changes))
    return ("█" * first).ljust(read, "▒").ljust(_BAR_WIDTH, "░")
