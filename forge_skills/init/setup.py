"""Planning `forge init`, and its undoing."""

import re
from collections.abc import Sequence
from pathlib import Path

import tomlkit

from ..agents.base import Agent, all_agents
from ..agents.hook_files import has_hook, hook_paths, hooks_in
from ..agents.settings import load, setting
from ..agents.table import COMMAND_SKILLS
from ..config_editor import edited
from ..files import content, forge_path, is_below, list_names, real_path
from ..git import ask_for_paths
from ..places import project_settings_path, user_settings_path
from ..registry import LOCAL, LOCAL_IGNORE, OLD_LOCAL, REGISTRY
from ..settings import Workspace, load_settings
from ..skills.scan import scan
from . import read_rules
from .hook_entries import set_hooks
from .own_files import installed_commands, set_commands
from .plan import Plan
from .status import path_problem

_MARK = "set by forge init"  # tells that setting from one that the team wrote


def plan_install(
    plan: Plan,
    workspace: Workspace,
    agents: Sequence[Agent],
    *,
    team: bool,
    allow_reads: bool,
    prompts: bool,
    hooks_only: bool,
) -> None:
    catalog = scan(workspace)
    prompts = prompts or load_settings(plan.project).prompt_hook
    for agent in agents:
        _add_hooks(plan, agent, prompts=prompts)
        if not hooks_only:
            set_commands(plan, agent, wanted=True)
        if allow_reads and (path := read_rules.rules_file(agent, plan.project)):
            read_rules.allow_reads(plan, agent, path, workspace, catalog)
        else:
            for problem in read_rules.read_problems(agent, workspace, catalog):
                plan.to_do.append(f"{problem.message}. {problem.fix}")
    if team and _stored(plan, "registry.globals") != "local":
        _set(plan, "globals", "local")
    if agents and (missing := path_problem(workspace)):
        plan.warnings.append(f"{missing.message}. {missing.fix}")


def _add_hooks(plan: Plan, agent: Agent, *, prompts: bool) -> None:
    wiring, changes = agent.wiring, len(plan.changes)
    if _stored(plan, "hooks.prompt") is not False:
        prompts = prompts or "prompt" in hooks_in(agent, agent.path(plan.project, wiring.hook_file))
    hooks = wiring.hooks_for(plan.project, prompts=prompts)
    set_hooks(plan, agent, hooks)
    step = wiring.next_step or (plan.project and wiring.project_step)
    if step and len(plan.changes) > changes:
        plan.to_do.append(f"{agent.title}: {step}")
    withheld = [name for name in wiring.hooks_for(None, prompts=prompts) if name not in hooks]
    if not all(has_hook(agent, name, None) for name in withheld):
        command = f"forge init --user --agent {agent.key}{' --prompts' if prompts else ''}"
        plan.to_do.append(
            f"{agent.title}: run `{command}` for its other hooks ({', '.join(withheld)}). "
            "Committed ones would stop teammates who lack forge."
        )


def plan_removal(plan: Plan, workspace: Workspace, agents: Sequence[Agent], *, team: bool) -> None:
    catalog = scan(workspace)
    for agent in agents:
        set_hooks(plan, agent, {})
        set_commands(plan, agent, wanted=False)
        if path := read_rules.rules_file(agent, plan.project):
            read_rules.disallow_reads(plan, agent, path, catalog)
    others = [agent for agent in all_agents() if agent not in agents]
    is_wired = any(hooks_in(agent, path) for agent in others for path in hook_paths(agent, plan.project))
    is_last = bool(plan.changes) and not is_wired and not plan.left_alone
    is_ours = _MARK.encode() in content(_settings_path(plan))
    if (team or (is_last and is_ours)) and _stored(plan, "registry.globals") == "local":
        _set(plan, "globals", None)
    if is_last:
        if _stored(plan, "registry.exclude") == list(COMMAND_SKILLS):  # as releases before 0.3 wrote it
            _set(plan, "exclude", None)
        for path in _generated_files(plan.project):
            with plan.attempt(path, "Remove it by hand."):
                plan.write(path, None)


def _generated_files(project: str | None) -> list[str]:
    files = [read_rules.receipt_path(project)]
    if project is None:
        return files
    local = forge_path(project, "local")
    if real_path(local) != local:  # a link could lead to someone else's files of these names
        return []
    files += [forge_path(project, name) for name in (REGISTRY, LOCAL, OLD_LOCAL)]
    if set(list_names(local)) <= {REGISTRY, "init.json", ".gitignore"}:
        files.append(forge_path(project, LOCAL_IGNORE))
    return files


def _set(plan: Plan, key: str, value: str | None) -> None:
    def change(document: tomlkit.TOMLDocument) -> None:
        registry = document.setdefault("registry", {})
        if value is None:
            del registry[key]
        else:
            registry[key] = tomlkit.item(value).comment(_MARK)
        if not registry:
            del document["registry"]

    path = _settings_path(plan)
    by_hand = f'set {key} = "{value}"' if value else f"take out {key}"
    with plan.attempt(path, f"Under [registry], {by_hand} by hand."):
        text = edited((plan.read(path) or "").encode(), change).decode()
        plan.write(path, re.sub(r"(\r?\n)+\Z", r"\1", text) if text.strip() else None)


def _stored(plan: Plan, dotted: str) -> object:
    return setting(load(_settings_path(plan)), dotted)


def _settings_path(plan: Plan) -> str:
    return project_settings_path(plan.project) if plan.project else user_settings_path()


def team_files(workspace: Workspace, agents: Sequence[Agent]) -> list[str]:
    project = workspace.require_project()
    paths = [project_settings_path(project)]
    if not workspace.settings.inline_globals:  # else it lists the user's own skills
        paths.append(forge_path(project, REGISTRY))
    for agent in agents:
        paths += agent.path(project, agent.wiring.hook_file), *installed_commands(agent, project)
    return [path for path in map(real_path, paths) if is_below(path, project) and Path(path).is_file()]


def uncommitted(workspace: Workspace, paths: list[str]) -> list[str]:
    if not paths:
        return []
    options = "--others", "--modified", "--exclude-standard"
    found = ask_for_paths(workspace.start, "ls-files", *options, "--", *(f":(literal){path}" for path in paths))
    return sorted(set(found or ()))
