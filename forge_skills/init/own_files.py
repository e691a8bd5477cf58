"""The files that forge writes whole: slash commands, the skills that stand in for them, and OpenCode's plugin.

Each has a checksum of its words in a comment. A formatter leaves that true, and a user's edit does not.
"""

import re
import zlib
from collections.abc import Iterator

from ..agents.base import Agent
from ..files import content
from ..templates import render
from .plan import Plan

WORKFLOWS = {
    "tune": "Propose rules that bring this project's skills to their files.",
    "discover": "Find skills for the current work, and install those that you pick.",
    "build": "Build a new skill or agent by interview.",
}
_MARK = re.compile(r"Written by forge init, format (\d+), checksum ([0-9a-f-]*)")


def steps(workflow: str) -> str:
    """What a command file has its agent fetch, so that the file itself is the same in every release."""
    return render(f"workflows/forge.{workflow}.md.j2", arguments="the words that came with the user's command, if any")


def set_commands(plan: Plan, agent: Agent, *, wanted: bool) -> None:
    for path, workflow, template in _command_files(agent, plan.project):
        if not wanted:
            set_own_file(plan, path, None)
        elif template != "openai.yaml" or agent.key == "codex":  # no other agent reads that file
            text = render(f"agents/{template}.j2", agent=agent.key, name=workflow, description=WORKFLOWS[workflow])
            set_own_file(plan, path, text)


def installed_commands(agent: Agent, project: str | None) -> list[str]:
    return [path for path, _, _ in _command_files(agent, project) if b"Written by forge init" in content(path)]


def _command_files(agent: Agent, project: str | None) -> Iterator[tuple[str, str, str]]:
    form = agent.wiring.command_form
    for workflow in WORKFLOWS:
        if form == "skill":  # a skill's name may not have a dot
            yield agent.path(project, f"skills/forge-{workflow}/SKILL.md"), workflow, "skill.md"
            yield agent.path(project, f"skills/forge-{workflow}/agents/openai.yaml"), workflow, "openai.yaml"
        else:
            yield agent.path(project, f"commands/forge.{workflow}.{form}"), workflow, f"command.{form}"


def set_own_file(plan: Plan, path: str, text: str | None) -> None:
    """Write, update or (with None) remove the file, unless it is the user's by now."""
    with plan.attempt(path, "Move it aside and run forge init again." if text else "Remove it by hand."):
        present = plan.read(path)
        if present is not None and not _is_unedited(present):
            if text:
                plan.warnings.append(f"kept {plan.shown(path)}, which has your edits. Delete it to get forge's anew.")
            elif _MARK.search(present):
                plan.warnings.append(f"kept {plan.shown(path)}, which has your edits.")
        elif text is None:
            plan.write(path, None)
        elif present is None or _checksum(present) != _checksum(text):
            plan.write(path, _MARK.sub(f"Written by forge init, format 2, checksum {_checksum(text)}", text))


def _is_unedited(text: str) -> bool:
    mark = _MARK.search(text)
    if mark and mark[1] == "1":  # of the exact text
        data = text.replace(mark[0], mark[0].removesuffix(mark[2])).replace("\r\n", "\n").encode()
        return mark[2] == f"{len(data):x}-{zlib.crc32(data):08x}"
    return mark is not None and mark[2] == _checksum(text)


def _checksum(text: str) -> str:
    """Users commit these files, so the formula must never change."""
    words = re.findall(r"[^\W_]+", _MARK.sub("", text))
    return f"{zlib.crc32(' '.join(sorted(words)).encode()):08x}"
