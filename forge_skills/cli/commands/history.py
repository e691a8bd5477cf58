from collections.abc import Sequence

import click

from forge_skills.catalog.scan import scan
from forge_skills.cli.display import say_wrapped
from forge_skills.cli.options import json_option
from forge_skills.cli.output import advise, current_workspace, say, say_json
from forge_skills.core.text import counted, one_line
from forge_skills.hooks.usage import Handoff, read_handoffs, unused_skills

_SHOWN = 10
_NAMES_SHOWN = 20


@click.command("history")
@click.option(
    "--limit",
    type=click.IntRange(min=0),
    metavar="N",
    help=f"Show the newest N handoffs ({_SHOWN}, or all with --json).",
)
@json_option
def command(limit: int | None, as_json: bool) -> None:
    """Show what the hooks handed out.

    Lists this project's handoffs, newest first, then the skills that none of them loaded or suggested.
    """
    workspace = current_workspace()
    handoffs = read_handoffs(workspace)
    unused = unused_skills(workspace, scan(workspace), handoffs)
    if not workspace.settings.history:
        advise("Nothing new is recorded, because of `history = false` under [hooks].")
    if as_json:
        say_json({"handoffs": [handoff.as_json() for handoff in handoffs[:limit]], "unused": unused})
        return
    if not handoffs:
        say("No handoffs yet.")
        advise("The hooks record them. `forge doctor` says whether they are installed.")
        return
    shown = handoffs[: _SHOWN if limit is None else limit]
    for handoff in shown:
        _say_handoff(handoff)
    _say_summary(handoffs, len(shown), unused)


def _say_handoff(handoff: Handoff) -> None:
    to = "your prompt" if handoff.is_prompt else handoff.subagent or "a subagent"
    label = f": {handoff.task}" if handoff.task else ""
    when = f"{handoff.time.astimezone():%Y-%m-%d %H:%M}  "
    say_wrapped(when + one_line(f"{handoff.agent}, {to}{label}"), hanging=len(when))
    for title, names in ("  loaded:    ", handoff.selected), ("  suggested: ", handoff.suggested):
        if names:
            say_wrapped(title + ", ".join(names), hanging=len(title))
    if not handoff.selected and not handoff.suggested:
        say("  no skill")


def _say_summary(handoffs: Sequence[Handoff], shown: int, unused: Sequence[str]) -> None:
    total = f"{counted(len(handoffs), 'handoff')} since {handoffs[-1].time.astimezone():%Y-%m-%d}"
    if shown:
        say("")
    say(f"{total}." if shown == len(handoffs) else f"{shown:,} of {total}. --limit shows more.")
    loaded = {name for handoff in handoffs for name in handoff.selected}
    suggested = {name for handoff in handoffs for name in handoff.suggested}
    _say_names("Suggested, but never loaded", sorted(suggested - loaded))
    _say_names("Never handed out", unused)


def _say_names(title: str, names: Sequence[str]) -> None:
    if not names:
        return
    more = len(names) - _NAMES_SHOWN
    say(f"{title} ({len(names):,}):")
    say_wrapped(", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more, in --json" if more > 0 else ""), indent=2)
