"""Planning `forge init`, and its undoing."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from forge_skills.catalog.scan import scan
from forge_skills.core.config_editor import ConfigText
from forge_skills.core.errors import ForgeError
from forge_skills.core.files import forge_path, is_below
from forge_skills.core.git import ask_git
from forge_skills.core.settings import Workspace, load_settings, project_settings_path, user_settings_path
from forge_skills.registry import IGNORE, LOCAL, REGISTRY
from forge_skills.setup import hook_files, read_rules
from forge_skills.setup.checkup import WIRED_HOSTS
from forge_skills.setup.hook_files import installed_commands, set_commands
from forge_skills.setup.plan import Plan, WiredHost

# Switching team mode on in config.toml, and back, and seeing that git will take the team's files.

_PURPOSE = "team mode"
# The receipt holds the key's earlier value, or one of these.
_NO_FILE, _NO_SECTION, _NO_KEY = "no file", "no section", "no key"


def set_team_mode(plan: Plan) -> None:
    with _editing(plan, 'Add this by hand:\n[registry]\nglobals = "local"\n') as path:
        text = plan.read(path)
        config = ConfigText(text or "")
        registry = config.table("registry")
        if text is None:
            earlier = _NO_FILE
        elif registry is None:
            earlier = _NO_SECTION
        else:
            earlier = registry.get("globals", _NO_KEY)
        if earlier == "local":
            return
        config.set("registry", "globals", "local")
        plan.write(path, str(config), _PURPOSE)
        plan.receipt.note(_PURPOSE, path, earlier)


def unset_team_mode(plan: Plan, *, whoever_set_it: bool) -> None:
    with _editing(plan, 'Take out globals = "local" by hand.') as path:
        earlier = list(plan.receipt.details(_PURPOSE, path))
        for state in earlier:
            plan.receipt.take(_PURPOSE, path, state)
        config = ConfigText(plan.read(path) or "")
        registry = config.table("registry") or {}
        if registry.get("globals") != "local" or not (earlier or whoever_set_it):
            return
        if earlier == ["inline"]:
            config.set("registry", "globals", "inline")
        else:
            config.remove("registry", "globals", keep_table=earlier not in ([], [_NO_FILE], [_NO_SECTION]))
        keeps_file = str(config) or earlier == [_NO_SECTION]
        plan.write(path, str(config) if keeps_file else None, _PURPOSE)


def ignored_files(plan: Plan, project: str, paths: Iterable[str]) -> Iterator[str]:
    """A warning for each of git's rules that ignores some of these files."""
    real_paths = dict.fromkeys(map(os.path.realpath, paths))  # git refuses a path that goes through a link
    names = [plan.shown(path) for path in real_paths if is_below(path, project)]
    done = ask_git(project, "check-ignore", "--verbose", "-z", "--stdin", feed=os.fsencode("\0".join(names)))
    fields = os.fsdecode(done.stdout).split("\0") if done else []
    by_rule: dict[str, list[str]] = {}
    for start in range(0, len(fields) - 3, 4):
        source, line, pattern, name = fields[start : start + 4]
        if not pattern.startswith("!"):
            by_rule.setdefault(f"`{pattern}` at {source}:{line}", []).append(name)
    for rule, ignored in by_rule.items():
        yield (
            f"git ignores {', '.join(ignored)}, which your team needs, by the rule {rule}. "
            "Narrow the rule, or use `git add --force`."
        )


@contextmanager
def _editing(plan: Plan, by_hand: str) -> Iterator[str]:
    """Yield the path of the settings. If they cannot be changed safely, the plan leaves them alone."""
    path = project_settings_path(plan.project) if plan.project else user_settings_path()
    with plan.attempt(path, by_hand):
        yield path


def plan_install(
    workspace: Workspace, hosts: Sequence[WiredHost], *, user: bool, team_mode: bool, allow_reads: bool, prompts: bool
) -> Plan:
    plan = _new_plan(workspace, user)
    settings = load_settings(plan.project)
    catalog = scan(workspace)
    for host in hosts:
        prompt_hook = hook_files.wants_prompt_hook(plan, host, flag=prompts, setting=settings.prompt_hook)
        if prompts and "prompt" not in host.wiring.hooks:
            plan.warnings.append(f"{host.title} gets no prompt hook, since it has none that can add to a prompt.")
        _add_hooks(plan, host, [name for name in host.wiring.hooks if name != "prompt" or prompt_hook])
        set_commands(plan, host, wanted=True)
        rules = host.wiring.read_rules
        if not (allow_reads and rules and (user or rules.local_file)):
            plan.notes += [f"{p.message}. {p.fix}" for p in read_rules.read_problems(host, workspace, catalog)]
    if allow_reads:  # last, since a command that is installed as a skill may have made a new root
        for host in hosts:
            read_rules.allow_reads(plan, host, workspace, catalog)
    if team_mode:
        set_team_mode(plan)
    if plan.project and not os.path.lexists(forge_path(plan.project, REGISTRY)):
        plan.receipt.note("registry", forge_path(plan.project, REGISTRY))
    if plan.project and (team_mode or settings.team):
        plan.warnings += ignored_files(plan, plan.project, _team_files(plan, plan.project, hosts))
    if not shutil.which(hook_files.PROGRAM):
        plan.warnings.append(f"{hook_files.PROGRAM} is not on PATH, so the hooks cannot run. Add its folder to PATH.")
    return plan


def _team_files(plan: Plan, project: str, hosts: Sequence[WiredHost]) -> Iterator[str]:
    """The files that teammates need, whether this run wrote them or an earlier one did."""
    for host in hosts:
        if hook_files.has_hooks(plan, host):
            yield hook_files.hook_path(plan, host)
        yield from installed_commands(plan, host)
    if plan.peek(project_settings_path(project)):
        yield project_settings_path(project)
    yield forge_path(project, REGISTRY)
    yield forge_path(project, IGNORE)


def _add_hooks(plan: Plan, host: WiredHost, asked: list[str]) -> None:
    """Add those of the hooks that belong here, and note what the user must still do."""
    wiring, here = host.wiring, plan.fitted(host)
    changes = len(plan.changes)
    hook_files.add_hooks(plan, here, [name for name in asked if name in here.wiring.hooks])
    step = wiring.next_step or (plan.project and wiring.project_step)
    if step and len(plan.changes) > changes:
        plan.notes.append(f"{host.title}: {step}")
    withheld = [name for name in asked if here.wiring.hooks.get(name) != wiring.hooks[name]]
    if not all(hook_files.has_hooks(Plan(None), host, name) for name in withheld):
        events = " and ".join(f"{name} ({wiring.hooks[name].event})" for name in withheld)
        flag = " --prompts" if "prompt" in withheld else ""
        plan.notes.append(
            f"{host.title}: run `forge init --user --agent {host.key}{flag}` for the {events} hook. "
            "It blocks when such a hook is missing, so a committed one would stop teammates who lack forge."
        )


def plan_removal(workspace: Workspace, hosts: Sequence[WiredHost], *, user: bool, team_mode: bool) -> Plan:
    plan = _new_plan(workspace, user)
    for host in hosts:
        hook_files.remove_hooks(plan, plan.fitted(host))
        set_commands(plan, host, wanted=False)
        read_rules.set_read_rules(plan, host, [])
    last = not any(hook_files.has_hooks(plan, host) for host in WIRED_HOSTS.values())
    # Another host's read rules can outlive its hooks, as on a branch that has none.
    plan.is_last = last and not plan.left_alone and not any(fact[:1] == ("read rule",) for fact in plan.receipt.facts)
    if last or team_mode:
        unset_team_mode(plan, whoever_set_it=team_mode)
    if last and plan.project and plan.receipt.take("registry", forge_path(plan.project, REGISTRY)):
        for name in REGISTRY, LOCAL, IGNORE:
            with plan.attempt(path := forge_path(plan.project, name), "Remove it by hand."):
                if name != IGNORE or plan.read(path) == f"/{LOCAL}\n":
                    plan.write(path, None, "the registry")
    return plan


def _new_plan(workspace: Workspace, user: bool) -> Plan:
    if not user and workspace.project is None:
        raise ForgeError(f"{workspace.start} is never a project. Change to one, or pass --user for all projects.")
    plan = Plan(None if user else workspace.project)
    if plan.receipt.is_too_new:
        raise ForgeError(f"A newer forge wrote {plan.receipt.path}. Upgrade forge.")
    return plan
