"""Which hosts are in use, whether their hooks are in place, and what keeps their subagents from reading skills."""

import os
import shutil
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from forge_skills.agents.base import agent_for, all_agents
from forge_skills.agents.settings import load
from forge_skills.agents.subagents import preloaded_by, read_subagent
from forge_skills.files import real_path
from forge_skills.init import hook_files, read_rules
from forge_skills.init.hook_files import installed_commands
from forge_skills.init.plan import Plan, WiredHost
from forge_skills.settings import Workspace
from forge_skills.skills.model import Catalog, Problem
from forge_skills.skills.names import Names

WIRED_HOSTS = {agent.host.key: WiredHost.of(agent.host, agent.wiring) for agent in all_agents()}


class HookFile(NamedTuple):
    path: str
    scope: str  # "project" or "user"
    hooks: tuple[str, ...]  # of start, delegate, prompt and tool


class HookStatus(NamedTuple):
    agent: str  # as --agent takes it
    title: str
    installed: tuple[HookFile, ...]  # empty if the agent has none of forge's hooks
    lost: tuple[HookFile, ...]  # those that init installed and that are gone

    @property
    def user_only(self) -> list[str]:
        """The hooks that it lacks because no project may hold them."""
        wiring = WIRED_HOSTS[self.agent].wiring
        if not self.installed or any(file.scope == "user" for file in self.installed):
            return []
        committed = wiring.in_project().hooks
        return [name for name, hook in wiring.hooks.items() if name not in committed and not hook.on_request]


def hosts_in_use(project: str | None) -> Iterator[WiredHost]:
    """The hosts that have files in the project or in the home folder."""
    for host in WIRED_HOSTS.values():
        in_project = project and any(os.path.exists(os.path.join(project, sign)) for sign in host.wiring.signs)
        if in_project or os.path.isdir(host.user_folder.path()):
            yield host


def hook_status(workspace: Workspace) -> list[HookStatus]:
    """Which hooks are installed where, for each host that is in use or has lost its hooks."""
    in_use = {host.key for host in hosts_in_use(workspace.project)}
    plans = [Plan(project) for project in dict.fromkeys((workspace.project, None))]
    statuses = []
    for host in WIRED_HOSTS.values():
        installed = tuple(file for plan in plans for file in _installed(plan, host))
        lost = tuple(file for plan in plans for file in _lost(plan, host))
        if host.key in in_use or installed or lost:
            statuses.append(HookStatus(host.key, host.title, installed, lost))
    return statuses


def _installed(plan: Plan, host: WiredHost) -> Iterator[HookFile]:
    paths = [hook_files.hook_path(plan, host)]
    if plan.project and host.wiring.local_hook_file:
        paths.append(plan.path(host, host.wiring.local_hook_file))
    for path in paths:
        if hooks := hook_files.installed_hooks(plan, host, path):
            yield _hook_file(plan, path, hooks)


def _lost(plan: Plan, host: WiredHost) -> Iterator[HookFile]:
    here = plan.fitted(host)
    expected = hook_files.receipted_hooks(plan, here)
    if _has_own_commands(plan, host):  # a teammate has no receipt, and that of version 0.1.0 lists no hooks
        expected |= hook_files.essential_hooks(here)
    for file in _installed(plan, host):
        expected -= set(file.hooks)
    if hooks := tuple(name for name in here.wiring.hooks if name in expected):
        yield _hook_file(plan, hook_files.hook_path(plan, host), hooks)


def _hook_file(plan: Plan, path: str, hooks: tuple[str, ...]) -> HookFile:
    return HookFile(path, "project" if plan.project else "user", hooks)


def _has_own_commands(plan: Plan, host: WiredHost) -> bool:
    """Hosts may share a folder through links, and a command in it may have been installed for another of them."""
    ours = set(map(real_path, installed_commands(plan, host)))
    for other in WIRED_HOSTS.values():
        if ours and other.key != host.key and any(_installed(plan, other)):
            ours -= set(map(real_path, installed_commands(plan, other)))
    return bool(ours)


def agent_problems(workspace: Workspace, catalog: Catalog) -> Iterator[Problem]:
    """What `forge doctor` has to say about the hosts in use. A strict check sees only committed files."""
    yield from _missing_preloads(catalog)
    if not workspace.personal:
        plan = Plan(workspace.project)
        for host in WIRED_HOSTS.values():
            shared = [file for file in _installed(plan, host) if file.path == hook_files.hook_path(plan, host)]
            yield from _hook_problems(workspace, host, shared)
        return
    for status in hook_status(workspace):
        for file in status.lost:
            yield _loss(status, file)
        if not status.lost:
            yield from _hook_problems(workspace, WIRED_HOSTS[status.agent], status.installed)
    for host in hosts_in_use(workspace.project):
        yield from read_rules.read_problems(host, workspace, catalog)
        if shutil.which(hook_files.PROGRAM):
            continue
        for project in dict.fromkeys((workspace.project, None)):
            if hook_files.has_hooks(plan := Plan(project), host):
                message = f"{host.title}'s hooks run {hook_files.PROGRAM}, which is not on PATH"
                yield Problem(hook_files.hook_path(plan, host), "warning", message, "Add its folder to PATH.")


def _hook_problems(workspace: Workspace, host: WiredHost, installed: Sequence[HookFile]) -> Iterator[Problem]:
    if not installed:
        return
    agent = agent_for(host.key)
    for path, cause in agent.hook_blockers(workspace).items():
        fix = "Change that setting, or ask whoever manages it."
        yield Problem(path, "warning", f"{host.title} will not run forge's hooks, since {cause}", fix)
    present = {name for file in installed for name in file.hooks}
    for file in installed:
        project = workspace.project if file.scope == "project" else None
        if not agent.reads_comments and not load(file.path, comments=False):
            fault = "it has a comment or a trailing comma"
            message = f"{host.title} ignores this whole file, and forge's hooks in it, since {fault}"
            yield Problem(file.path, "warning", message, "Take that out.")
        if workspace.personal and agent.lacks_trust(file.path, project):
            message = f"{host.title} has no record that you trust these hooks, so it may skip them"
            yield Problem(
                file.path, "note", message, f"Start it, and {host.wiring.next_step or host.wiring.project_step}"
            )
        wiring = host.wiring.in_project() if project else host.wiring
        newer = [name for name, hook in wiring.hooks.items() if hook.optional and name not in present]
        if newer and workspace.settings.file_hook:
            message = f"init has more to add for {host.title}: the {', '.join(newer)} hook, for files' skills and reads"
            yield Problem(file.path, "note", message, f"Run `{_init_command(host.key, file)}`.")


def _missing_preloads(catalog: Catalog) -> Iterator[Problem]:
    names = Names(catalog)
    for subagent in catalog.agents:
        for name in preloaded_by(read_subagent(subagent.path)):
            if names.get(name) is None:
                message = f"the subagent {subagent.name} preloads {name}, which is not among the skills here"
                yield Problem(subagent.path, "note", message, "Correct the name under `skills:`, or add that skill.")


def _init_command(agent: str, file: HookFile) -> str:
    return f"forge init --agent {agent}{' --user' if file.scope == 'user' else ''}"


def _loss(status: HookStatus, file: HookFile) -> Problem:
    message = f"{status.title} has lost hooks that forge installed: {', '.join(file.hooks)}"
    command = _init_command(status.agent, file)
    fix = f"Run `{command}` to put them back. If they were taken out on purpose, add --remove."
    return Problem(file.path, "warning", message, fix)
