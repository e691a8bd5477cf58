"""Which of forge's hooks each agent has, and what keeps them from working."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..agents.base import Agent, agent_for, all_agents
from ..agents.hook_files import agents_to_wire, forge_actions, hook_paths, hooks_in
from ..agents.plugins import enabled_plugins
from ..agents.settings import load
from ..agents.subagents import preloaded
from ..files import is_inside, real_path
from ..settings import Workspace
from ..skills.model import Catalog, Problem
from ..skills.names import Names
from ..text import one_line
from .hook_entries import PROGRAM, is_unedited
from .own_files import installed_commands
from .read_rules import read_problems


class HookFile(NamedTuple):
    path: str
    scope: str  # "project" or "user"
    hooks: tuple[str, ...]


class HookStatus(NamedTuple):
    agent: str  # as --agent takes it
    title: str
    installed: list[HookFile]  # empty if the agent has none of forge's hooks
    lost: list[HookFile]  # those that are missing from an install
    user_only: list[str]  # the hooks that it lacks because no project may hold them


def hook_status(workspace: Workspace) -> list[HookStatus]:
    in_use = agents_to_wire(workspace.project)
    statuses = [_status(agent, workspace) for agent in all_agents()]
    return [status for status in statuses if agent_for(status.agent) in in_use or status.installed or status.lost]


def _status(agent: Agent, workspace: Workspace) -> HookStatus:
    status = HookStatus(agent.key, agent.title, installed=[], lost=[], user_only=[])
    for project in dict.fromkeys((workspace.project, None)):
        scope, paths = "project" if project else "user", hook_paths(agent, project)
        present: set[str] = set()
        for path in paths:
            if hooks := hooks_in(agent, path):
                status.installed.append(HookFile(path, scope, hooks))
                present.update(hooks)
        # A command that is reached through a link may have been installed for another agent.
        has_commands = any(real_path(path) == path for path in installed_commands(agent, project))
        missing = tuple(name for name in agent.wiring.hooks_for(project) if name not in present)
        if missing and (present or has_commands):
            status.lost.append(HookFile(paths[0], scope, missing))
    if status.installed and status.installed[-1].scope == "project":
        committed = agent.wiring.hooks_for(workspace.project)
        status.user_only.extend(name for name in agent.wiring.hooks_for(None) if name not in committed)
    return status


def agent_problems(workspace: Workspace, catalog: Catalog) -> Iterator[Problem]:
    yield from _missing_preloads(workspace, catalog)
    if not workspace.personal:
        for agent in all_agents():
            if hooks_in(agent, path := agent.path(workspace.project, agent.wiring.hook_file)):
                yield from _blockers(agent, workspace, [path])
        return
    for agent, plugin in enabled_plugins(workspace):
        if not Path(plugin.folder).is_dir():
            message = f"the plugin {plugin.name} is enabled, but {one_line(plugin.folder)} is not here"
            yield Problem(agent.profile.user_folder.path(), "warning", message, "Install it again from here.")
    needs_path = []
    for status in hook_status(workspace):
        agent = agent_for(status.agent)
        yield from read_problems(agent, workspace, catalog)
        for file in status.lost:
            command = f"forge init --agent {agent.key}{' --user' if file.scope == 'user' else ''}"
            message = f"{agent.title} lacks some of forge's hooks: {', '.join(file.hooks)}"
            yield Problem(file.path, "warning", message, f"Run `{command}`. To take forge out instead, add --remove.")
        if status.installed:
            yield from _blockers(agent, workspace, [file.path for file in status.installed])
        for file in status.installed:
            if agent.lacks_trust(workspace.project if file.scope == "project" else None):
                message = f"{agent.title} has no record that you trust and enable these hooks, so it may skip them"
                step = agent.wiring.next_step or agent.wiring.project_step
                yield Problem(file.path, "note", message, f"Start it, and {step}")
            if agent.wiring.hook_form == "script" or any(map(is_unedited, forge_actions(agent, load(file.path)))):
                needs_path.append(file.path)
    if needs_path and (problem := path_problem(workspace)):
        yield problem._replace(path=needs_path[0])


def _missing_preloads(workspace: Workspace, catalog: Catalog) -> Iterator[Problem]:
    names = Names(catalog)
    for subagent in catalog.agents:
        for name in preloaded(workspace, catalog, None, subagent.name):
            if names.get(name) is None:
                message = f"the subagent {subagent.name} preloads {name}, which is not among the skills here"
                yield Problem(subagent.path, "note", message, "Correct the name under `skills:`, or add that skill.")


def _blockers(agent: Agent, workspace: Workspace, hook_files: list[str]) -> Iterator[Problem]:
    blockers = agent.hook_blockers(agent.layers(workspace))
    for path in hook_files:
        if not agent.reads_comments and not load(path, comments=False):
            blockers[path] = "this file has a comment or a trailing comma"
    for path, cause in blockers.items():
        fix = "Change that, or ask whoever manages it."
        yield Problem(path, "warning", f"{agent.title} will not run forge's hooks, since {cause}", fix)


def path_problem(workspace: Workspace) -> Problem | None:
    """Agents are also started from other shells and from the desktop, which lack what only this one has on PATH."""
    folders = [folder for folder in os.get_exec_path() if shutil.which(PROGRAM, path=folder)]
    if any(_is_ordinary(folder, workspace) for folder in folders):
        return None
    cause = f"is on PATH only in this shell, from {folders[0]}" if folders else "is not on PATH"
    fix = "Install forge with `pipx install` or `uv tool install`, and put the folder that they name on PATH."
    return Problem("", "warning", f"the hooks run {PROGRAM}, which {cause}", fix)


def _is_ordinary(folder: str, workspace: Workspace) -> bool:
    """Whether a folder on PATH is neither an activated environment's nor one that uvx or `pipx run` has cached."""
    passing = [os.environ.get(name) for name in ("VIRTUAL_ENV", "UV_CACHE_DIR", "XDG_CACHE_HOME")]
    passing += [str(Path.home() / cache) for cache in (".cache", "Library/Caches", "AppData/Local/uv/cache")]
    if os.environ.get("CONDA_DEFAULT_ENV") != "base":
        passing.append(os.environ.get("CONDA_PREFIX"))
    if workspace.marked:
        passing.append(workspace.project)
    if not Path(folder).is_absolute() or "archive-v0" in Path(folder).parts:
        return False
    return not any(is_inside(folder, top) for top in passing if top)
