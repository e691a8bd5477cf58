"""Which hosts are in use, whether their hooks are in place, and what keeps their subagents from reading skills."""

import os
import shutil
from collections.abc import Iterator
from typing import NamedTuple

from forge_skills.core.model import Catalog, Problem
from forge_skills.core.settings import Workspace
from forge_skills.hosts.base import all_agents
from forge_skills.setup import hook_files, read_rules
from forge_skills.setup.hook_files import installed_commands
from forge_skills.setup.plan import Plan, WiredHost

WIRED_HOSTS = {agent.host.key: WiredHost.of(agent.host, agent.wiring) for agent in all_agents()}


class HookFile(NamedTuple):
    path: str
    scope: str  # "project" or "user"
    hooks: tuple[str, ...]  # of start, delegate and prompt


class HookStatus(NamedTuple):
    agent: str  # as --agent takes it
    title: str
    installed: tuple[HookFile, ...]  # empty if the agent has none of forge's hooks
    lost: tuple[HookFile, ...]  # those that init installed and that are gone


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
        expected |= here.wiring.hooks.keys() - {"prompt"}
    for file in _installed(plan, host):
        expected -= set(file.hooks)
    if hooks := tuple(name for name in here.wiring.hooks if name in expected):
        yield _hook_file(plan, hook_files.hook_path(plan, host), hooks)


def _hook_file(plan: Plan, path: str, hooks: tuple[str, ...]) -> HookFile:
    return HookFile(path, "project" if plan.project else "user", hooks)


def _has_own_commands(plan: Plan, host: WiredHost) -> bool:
    """Hosts may share a folder through links, and a command in it may have been installed for another of them."""
    ours = set(map(os.path.realpath, installed_commands(plan, host)))
    for other in WIRED_HOSTS.values():
        if ours and other.key != host.key and any(_installed(plan, other)):
            ours -= set(map(os.path.realpath, installed_commands(plan, other)))
    return bool(ours)


def host_problems(workspace: Workspace, catalog: Catalog) -> Iterator[Problem]:
    """What `forge doctor` has to say about the hosts in use."""
    for status in hook_status(workspace):
        for file in status.lost:
            yield _loss(status, file)
    for host in hosts_in_use(workspace.project):
        yield from read_rules.read_problems(host, workspace, catalog)
        if shutil.which(hook_files.PROGRAM):
            continue
        for project in dict.fromkeys((workspace.project, None)):
            if hook_files.has_hooks(plan := Plan(project), host):
                message = f"{host.title}'s hooks run {hook_files.PROGRAM}, which is not on PATH"
                yield Problem(hook_files.hook_path(plan, host), "warning", message, "Add its folder to PATH.")


def _loss(status: HookStatus, file: HookFile) -> Problem:
    message = f"{status.title} has lost hooks that forge installed: {', '.join(file.hooks)}"
    command = f"forge init --agent {status.agent}{' --user' if file.scope == 'user' else ''}"
    fix = f"Run `{command}` to put them back. If they were taken out on purpose, add --remove."
    return Problem(file.path, "warning", message, fix)
