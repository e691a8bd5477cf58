"""Which agents are in use, and which of forge's hooks their files run."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..files import content
from ..text import decode
from .base import Agent, Json, all_agents
from .settings import load, table, text


class Action(NamedTuple):
    hook: str  # forge's name for it
    event: str
    entry: int  # in the event's list
    position: int  # in the entry's own list, where it has one
    matcher: str
    fields: Json


def agents_to_wire(project: str | None, *, team: bool = False) -> list[Agent]:
    """Those that this user has. If there are none, or for a team, also those that the project has files for."""
    users = [agent for agent in all_agents() if os.path.isdir(agent.path(None, ""))]
    if project is None or (users and not team):
        return users
    return [agent for agent in all_agents() if agent in users or _has_files(agent, project)]


def _has_files(agent: Agent, project: str) -> bool:
    return any(os.path.exists(os.path.join(project, sign)) for sign in agent.wiring.signs)


def has_hook(agent: Agent, hook: str, project: str | None) -> bool:
    return any(hook in hooks_in(agent, path) for path in {*hook_paths(agent, None), *hook_paths(agent, project)})


def hook_paths(agent: Agent, project: str | None) -> list[str]:
    """The files that may hold a project's hooks, or without one the user's. init writes the first."""
    paths = [agent.path(project, agent.wiring.hook_file)]
    if project and agent.wiring.local_file:
        paths.append(agent.path(project, agent.wiring.local_file))
    return paths


def hooks_in(agent: Agent, path: str) -> tuple[str, ...]:
    if agent.wiring.hook_form == "script":
        found = re.findall(r"""ask\(\s*["'](\w+)""", decode(content(path)))
    else:
        found = [action.hook for action in forge_actions(agent, load(path))]
    return tuple(name for name in agent.wiring.hooks if name in found)


def forge_actions(agent: Agent, settings: Json) -> Iterator[Action]:
    """Those under any event. A user may have given the program a path or a launcher."""
    command = rf"""\bforge(?:-skills)?(?:\.exe)?["']? (?:.* )?hook {agent.key} (\w+)"""
    for event, entries in table(settings, "hooks").items():
        for number, entry in enumerate(entries if isinstance(entries, list) else []):
            group = table(entry).get("hooks")
            actions = group if isinstance(group, list) else [entry]
            for position, action in enumerate(map(table, actions)):
                if found := re.search(command, text(action.get("command"))):
                    matcher = text(entry.get("matcher"))
                    yield Action(found[1], event, number, position, matcher, action)
