import time

import click

from ...agents.base import all_agents
from ...agents.hook_files import has_hook
from ...hooks.usage import Entry, History, SkillUse, idle_skills, read_history, skill_uses
from ...routing.rules import ruled_out
from ...settings import Workspace
from ...skills.scan import scan, with_all_packages
from ...text import counted, one_line, some_of
from ..display import say_table, say_wrapped
from ..options import json_option
from ..output import advise, current_workspace, say, say_json

_SHOWN = 10
_OFTEN = 3
_LARGE = 5000  # tokens: the most that the Agent Skills specification advises
_RECEIVERS = {"start": "the lead", "prompt": "your prompt", "tool": "a file"}
_COLUMNS = ("Skill", "Handed", "Suggested", "Read", "Unprompted", "Tokens")


@click.command("history")
@click.option("--skills", "by_skill", is_flag=True, help="Show each skill's use and size, and what to do about it.")
@click.option("--since", type=click.FloatRange(min=0), metavar="DAYS", help="Count only the last DAYS days.")
@click.option("--limit", type=click.IntRange(min=0), metavar="N", help="Show N handoffs (10, or all with --json).")
@json_option
def command(by_skill: bool, since: float | None, limit: int | None, as_json: bool) -> None:
    """Show which skills were handed out, and which were read.

    Lists this project's handoffs, newest first, then the skills that none of them had.
    """
    workspace = current_workspace()
    catalog = scan(workspace)
    history = read_history(workspace, 0 if since is None else time.time() - since * 24 * 3600)
    left_out = ruled_out(workspace.settings, catalog).union(*(handoff.offered for handoff in history.handoffs))
    unused = sorted(skill.name for skill in catalog.skills if skill.model_invocable and skill.name not in left_out)
    if by_skill or as_json:  # a task anywhere in a monorepo may have had a package's skills
        catalog = with_all_packages(workspace, catalog)
    if not workspace.settings.history:
        advise("Nothing new is recorded, because of `history = false` under [hooks].")
    if as_json:
        handoffs = [handoff.as_json() for handoff in history.handoffs[:limit]]
        rows = [row._asdict() for row in skill_uses(catalog, history)]
        say_json({"handoffs": handoffs, "unused": unused, "skills": rows})
        return
    if not history.handoffs and not (by_skill and history.reads):
        say("No handoffs yet." if since is None else f"No handoffs in the last {since:g} days.")
        advise("The hooks record them as you work. For earlier sessions, run `forge audit`.")
    elif not by_skill:
        _say_handoffs(history.handoffs, _SHOWN if limit is None else limit)
        _say_names("Never handed out" if since is None else "Not handed out in that time", unused)
        advise("`forge history --skills` shows each skill's use, and what to do about it.")
    if by_skill and catalog.skills:
        _say_skills(skill_uses(catalog, history), history)
        _say_unused(workspace, idle_skills(workspace, catalog, history, unused), history, since)


def _say_handoffs(handoffs: list[Entry], limit: int) -> None:
    for handoff in handoffs[:limit]:
        to = _RECEIVERS.get(handoff.event) or handoff.subagent or "a subagent"
        label = f": {handoff.task}" if handoff.task else ""
        when = f"{handoff.time:%Y-%m-%d %H:%M}  "
        say_wrapped(when + one_line(f"{handoff.agent}, {to}{label}"), hanging=len(when))
        read = handoff.read or (["none"] if handoff.is_tied and handoff.offered else [])
        if not handoff.offered:
            say("  no skill")
        for title, names in ("handed:", handoff.selected), ("suggested:", handoff.suggested), ("read:", read):
            if names:
                say_wrapped(f"  {title:11}{', '.join(names)}", hanging=13)
    total = _total(handoffs)
    say("", f"{total}." if len(handoffs) <= limit else f"{limit:,} of {total}. --limit shows more.")


def _say_skills(rows: list[SkillUse], history: History) -> None:
    blind = history.unwatched()
    unseen = {name for handoff in blind for name in handoff.offered}
    table = []
    for row in rows:
        is_seen = row.read or (history.reads and row.name not in unseen)
        reads = [f"{row.read:,}", f"{row.unprompted:,}"] if is_seen else ["?", "?"]
        table.append([row.name, f"{row.handed:,}", f"{row.suggested:,}", *reads, f"{row.tokens:,}"])
    say_table(_COLUMNS, table)
    say("")
    if history.handoffs:
        tokens = sum(row.handed * row.tokens for row in rows)
        say_wrapped(f"{_total(history.handoffs)}, with about {tokens:,} tokens of skills to read.")
    if read := [name in handoff.read for handoff in history.handoffs if handoff.is_tied for name in handoff.selected]:
        say_wrapped(f"Where reads are tied to a handoff, agents read {sum(read):,} of the {len(read):,} handed out.")
    if agents := ", ".join(sorted({handoff.agent for handoff in blind})):
        say_wrapped(f"? stands where forge could not see the reads of {agents}. `forge doctor` may say why.")

    sought = [row.name for row in rows if row.unprompted >= _OFTEN or (row.unprompted > 1 and not row.handed)]
    ignored = [row.name for row in rows if row.suggested >= _OFTEN and not row.read and row.name not in unseen]
    large = [row.name for row in rows if row.tokens > _LARGE and row.handed >= _OFTEN]
    _say_names("Often read without forge's word", sought, "Give each a rule. `forge tune` proposes them.")
    _say_names("Suggested and never read", ignored, "Say in its description when it applies, or add `unless`.")
    _say_names("Large and often handed", large, "Move the details to files that SKILL.md links to, or narrow the rule.")


def _say_unused(workspace: Workspace, idle: dict[str, list[str]], history: History, since: float | None) -> None:
    """Removal is advised only where a use would have shown."""
    used_by = {entry.agent for entry in (*history.handoffs, *history.reads)}
    title, advice = "Never used", "Give each a rule if your work needs it"
    if since is not None:
        title = "Not used in that time"
    elif not history.reads or history.unwatched():
        title = "Never handed out"
    elif all(has_hook(agent, "prompt", workspace.project) for agent in all_agents() if agent.key in used_by):
        advice += ", or remove it unless a teammate uses it"
    else:
        advice += ". A skill that you start by typing its name is seen only after `forge init --prompts`"
    _say_names(title, idle["unused"], f"{advice}.")
    _say_names("Not used so far", idle["too new"], "It is too early to judge them.")
    _say_names("Not used in this project", idle["shared"], "They are not the project's own, and may serve others.")


def _total(handoffs: list[Entry]) -> str:
    return f"{counted(len(handoffs), 'handoff')} since {handoffs[-1].time:%Y-%m-%d}"


def _say_names(title: str, names: list[str], advice: str = "") -> None:
    if not names:
        return
    say(f"{title} ({len(names):,}):")
    say_wrapped(some_of(names, 20), indent=2)
    if advice:
        say_wrapped(advice, indent=2)
