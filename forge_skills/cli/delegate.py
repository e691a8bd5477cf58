"""What `forge delegate` prints, with or without click."""

import os
import sys
from typing import Any

from ..agents.table import PROFILES
from ..routing.block import RECOMMEND, Delegation
from ..routing.delegate import MAX_TASK_BYTES, Request, delegate, users_judge
from ..skills.scan import scan
from .display import ProgressBar
from .output import advise, current_workspace, read_input, say_json, warn


def run_delegate(
    task: str,
    *,
    agent: str | None = None,
    judge: bool = False,
    suggest: bool = False,
    with_task: bool = False,
    explain: bool = False,
    as_json: bool = False,
    **options: Any,
) -> int:
    task = read_input(MAX_TASK_BYTES, "task") if task == "-" else os.fsencode(task).decode(errors="replace")
    workspace = current_workspace()
    catalog = scan(workspace)
    request = Request(task, agent=PROFILES[agent] if agent else None, suggest=suggest or as_json, **options)
    with ProgressBar("Indexing skills") as progress:
        chooser = users_judge(workspace) if judge else None
        result = delegate(workspace, catalog, request, progress=progress, judge=chooser)
    if agent and not (explain or as_json):  # this is the command that hooks tell agents to run
        from ..hooks.history import Origin, record

        record(workspace, result, Origin(agent, "delegate", request.subagent or ""))
    prompt = result.block_with_suggestions if suggest else result.block
    if with_task:
        prompt = "\n".join(filter(None, (prompt, task.rstrip("\n") + "\n")))
    warn(*result.warnings)
    if as_json:
        say_json(result.as_json() | ({"prompt": prompt} if with_task else {}))
        return 0
    sys.stdout.write(prompt)
    if not result.selected and not (suggest and result.suggested):
        advise(
            "No skill applies to this task."
            if catalog.skills
            else "No skills found. `forge doctor` shows where forge looks."
        )
    chosen = {match.skill.name for match in result.selected}
    others = [match for match in result.candidates if match.confidence >= RECOMMEND and match.skill.name not in chosen]
    if explain:
        advise(*_explanation(result))
    elif others and not suggest:
        names = ", ".join(f"{match.skill.name} ({_shown(match.confidence)})" for match in others)
        advise(f"May also fit: {names}. Add one with --skill NAME.")
    return 0


def _shown(confidence: float) -> str:
    """Rounded down, so that a skill just short of a tier does not seem to have reached it."""
    return f"{confidence:.3f}"[:-1]


def _explanation(result: Delegation) -> list[str]:
    chosen = {match.skill.name: match for match in result.selected}
    lines = []
    for match in ({match.skill.name: match for match in result.candidates} | chosen).values():
        mark = "*" if match.skill.name in chosen else " "
        lines.append(f"{mark} {_shown(match.confidence)} {match.tier:<9} {match.skill.name}")
        lines += [f"    {signal.kind}: {signal.detail}" for signal in match.signals]
    return lines
