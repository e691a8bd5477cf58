import os
import time
from collections import Counter
from collections.abc import Sequence

import click

from forge_skills.cli.display import say_wrapped
from forge_skills.cli.options import json_option
from forge_skills.cli.output import advise, current_workspace, say, say_json
from forge_skills.hooks.usage import Entry, History, SkillUse, read_history, skill_uses, unused_skills
from forge_skills.skills.scan import scan, unnamed_roots, with_packages
from forge_skills.text import counted, one_line

_SHOWN = 10
_NAMES_SHOWN = 20
_ROWS_SHOWN = 40  # up to this many, the table has the unused skills too
_OFTEN = 3
_LARGE = 5000  # tokens: the most that the Agent Skills specification advises
_ENOUGH = 10  # handoffs and reads, before a skill that none had is worth a word
_RECEIVERS = {"prompt": "your prompt", "tool": "a file"}
_COLUMNS = ("Handed", "Suggested", "Read", "Unprompted", "Tokens")


@click.command("history")
@click.option("--skills", "by_skill", is_flag=True, help="Show each skill's use and size, and what to do about it.")
@click.option("--since", type=click.FloatRange(min=0), metavar="DAYS", help="Count only the last DAYS days.")
@click.option(
    "--limit",
    type=click.IntRange(min=0),
    metavar="N",
    help=f"Show the newest N handoffs ({_SHOWN}, or all with --json).",
)
@json_option
def command(by_skill: bool, since: float | None, limit: int | None, as_json: bool) -> None:
    """Show which skills were handed out, and which were read.

    Lists this project's handoffs, newest first, then the skills that none of them had.
    """
    workspace = current_workspace()
    catalog = scan(workspace)
    history = read_history(workspace, 0 if since is None else time.time() - since * 24 * 3600)
    unused = unused_skills(workspace, catalog, history.handoffs)
    if by_skill or as_json:  # a task anywhere in a monorepo may have had a package's skills
        packages = [os.path.join(workspace.require_project(), root) for root in unnamed_roots(workspace)]
        catalog = with_packages(workspace, catalog, packages)
    if not workspace.settings.history:
        advise("Nothing new is recorded, because of `history = false` under [hooks].")
    if as_json:
        handoffs = [handoff.as_json() for handoff in history.handoffs[:limit]]
        rows = [row._asdict() for row in skill_uses(catalog, history)]
        say_json({"handoffs": handoffs, "unused": unused, "skills": rows})
        return
    if not history.handoffs and not (by_skill and history.reads):
        say("No handoffs yet." if since is None else f"No handoffs in the last {since:g} days.")
        advise("The hooks record them as you work. `forge doctor` says whether they are installed.")
    elif not by_skill:
        _say_handoffs(history.handoffs, _SHOWN if limit is None else limit, unused)
    if by_skill and catalog.skills:
        _say_skills(skill_uses(catalog, history), history, unused)


def _say_handoffs(handoffs: Sequence[Entry], limit: int, unused: Sequence[str]) -> None:
    shown = handoffs[:limit]
    for handoff in shown:
        _say_handoff(handoff)
    if shown:
        say("")
    total = f"{counted(len(handoffs), 'handoff')} since {_first_day(handoffs)}"
    say(f"{total}." if len(shown) == len(handoffs) else f"{len(shown):,} of {total}. --limit shows more.")
    _say_names("Never handed out", unused)
    advise("`forge history --skills` shows each skill's use, and what to do about it.")


def _say_handoff(handoff: Entry) -> None:
    to = _RECEIVERS.get(handoff.event) or handoff.subagent or "a subagent"
    label = f": {handoff.task}" if handoff.task else ""
    when = f"{handoff.time.astimezone():%Y-%m-%d %H:%M}  "
    say_wrapped(when + one_line(f"{handoff.agent}, {to}{label}"), hanging=len(when))
    for title, names in ("  handed:    ", handoff.selected), ("  suggested: ", handoff.suggested):
        if names:
            say_wrapped(title + ", ".join(names), hanging=len(title))
    if not handoff.offered:
        say("  no skill")
    if handoff.read or (handoff.read is not None and handoff.offered):
        title = "  read:      "
        say_wrapped(title + (", ".join(handoff.read) or "none"), hanging=len(title))


def _say_skills(rows: Sequence[SkillUse], history: History, unused: Sequence[str]) -> None:
    watched = [handoff for handoff in history.handoffs if handoff.is_watched]
    unseen = {name for handoff in history.handoffs if not handoff.is_watched for name in handoff.offered}
    used = [row for row in rows if row.handed or row.suggested or row.read]
    shown = rows if len(rows) <= _ROWS_SHOWN else used
    width = max((len(row.name) for row in shown), default=0)
    table = [["Skill".ljust(width), *_COLUMNS]]
    for row in shown:
        is_seen = row.read or (history.reads and row.name not in unseen)
        reads = [f"{row.read:,}", f"{row.unprompted:,}"] if is_seen else ["?", "?"]
        cells = [f"{row.handed:,}", f"{row.suggested:,}", *reads, f"{row.tokens:,}"]
        table.append([row.name.ljust(width), *map(str.rjust, cells, map(len, _COLUMNS))])
    say(*map("  ".join, table), "")
    _say_totals(rows, history)

    suggestions = Counter(name for handoff in watched for name in handoff.suggested)
    _say_names(
        "Often read without forge's word",
        [row.name for row in rows if row.unprompted >= _OFTEN or (row.unprompted > 1 and not row.handed)],
        "Give each a rule, so that every agent that needs it gets it. /forge.tune proposes them.",
    )
    _say_names(
        "Suggested and never read",
        [row.name for row in rows if suggestions[row.name] >= _OFTEN and not row.read and row.name not in unseen],
        "Make the description say when it applies, or add an `unless` rule.",
    )
    _say_names(
        "Large and often handed",
        [row.name for row in rows if row.tokens > _LARGE and row.handed >= _OFTEN],
        "Move the details to files that SKILL.md links to, or narrow the rule.",
    )
    read = {row.name for row in rows if row.read}
    is_early = len(history.handoffs) + sum(row.read for row in rows) < _ENOUGH
    _say_names(
        "Never used" if history.reads and len(watched) == len(history.handoffs) else "Never handed out",
        [name for name in unused if name not in read],
        "It is too early to judge them." if is_early else "Give each a rule if your work needs it, or remove it.",
    )


def _say_totals(rows: Sequence[SkillUse], history: History) -> None:
    if history.handoffs:
        tokens = sum(row.handed * row.tokens for row in rows)
        handoffs = counted(len(history.handoffs), "handoff")
        say_wrapped(f"{handoffs} since {_first_day(history.handoffs)}, with about {tokens:,} tokens of skills to read.")
    tied = [handoff for handoff in history.handoffs if handoff.read is not None]
    if handed := [name in (handoff.read or ()) for handoff in tied for name in handoff.selected]:
        say_wrapped(
            f"Where reads are tied to a handoff, agents read {sum(handed):,} of the {len(handed):,} handed out."
        )
    if blind := sorted({handoff.agent for handoff in history.handoffs if not handoff.is_watched}):
        say_wrapped(f"? stands where forge could not see the reads of {', '.join(blind)}. `forge doctor` may say why.")


def _first_day(handoffs: Sequence[Entry]) -> str:
    return f"{min(handoff.time for handoff in handoffs).astimezone():%Y-%m-%d}"


def _say_names(title: str, names: Sequence[str], advice: str = "") -> None:
    if not names:
        return
    more = len(names) - _NAMES_SHOWN
    say(f"{title} ({len(names):,}):")
    say_wrapped(", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more, in --json" if more > 0 else ""), indent=2)
    if advice:
        say_wrapped(advice, indent=2)
