"""Planning `forge init`, and its undoing."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from forge_skills.agents.table import COMMAND_SKILLS
from forge_skills.config_editor import ConfigText
from forge_skills.errors import ForgeError
from forge_skills.files import forge_path, is_below, real_path
from forge_skills.git import ask_for_paths, ask_git
from forge_skills.init import hook_files, read_rules
from forge_skills.init.hook_files import installed_commands, set_commands
from forge_skills.init.plan import Plan, WiredHost
from forge_skills.init.status import WIRED_HOSTS
from forge_skills.registry import IGNORE, LOCAL, REGISTRY
from forge_skills.settings import Workspace, load_settings, project_settings_path, user_settings_path
from forge_skills.skills.scan import scan

# Changing [registry] in config.toml, and changing it back.

_TEAM_MODE, _OWN_COMMANDS = "team mode", "forge's own commands stay out of the registry"
# The receipt holds the key's earlier value, or one of these.
_NO_FILE, _NO_SECTION, _NO_KEY = "no file", "no section", "no key"


def set_team_mode(plan: Plan) -> None:
    with _editing(plan, 'Add this by hand:\n[registry]\nglobals = "local"\n') as path:
        config = ConfigText(plan.read(path) or "")
        earlier = (config.table("registry") or {}).get("globals")
        if earlier != "local":
            plan.receipt.note(_TEAM_MODE, path, earlier or _what_is_missing(plan, path, config))
            config.set("registry", "globals", "local")
            plan.write(path, str(config), _TEAM_MODE)


def unset_team_mode(plan: Plan, *, whoever_set_it: bool) -> None:
    with _editing(plan, 'Take out globals = "local" by hand.') as path:
        config = ConfigText(plan.read(path) or "")
        earlier = plan.receipt.take_all(_TEAM_MODE, path)
        if (config.table("registry") or {}).get("globals") != "local" or not (earlier or whoever_set_it):
            return
        if earlier == ["inline"]:
            config.set("registry", "globals", "inline")
            plan.write(path, str(config), _TEAM_MODE)
        else:
            _remove_key(plan, path, config, "globals", earlier, _TEAM_MODE)


def exclude_own_commands(plan: Plan, *, may_remove: bool) -> None:
    """While some agent has forge's commands as skills, a setting that every release obeys keeps them unlisted."""
    hosts = [host for host in WIRED_HOSTS.values() if host.wiring.command_form == "skill"]
    if any(installed_commands(plan, host) for host in hosts):
        _add_exclusions(plan)
    elif may_remove and all(name in plan.peek(_settings_path(plan)) for name in COMMAND_SKILLS):
        _remove_exclusions(plan)


def _add_exclusions(plan: Plan) -> None:
    with _editing(plan, f"Have exclude under [registry] list {', '.join(COMMAND_SKILLS)}.") as path:
        config = ConfigText(plan.read(path) or "")
        present = (config.table("registry") or {}).get("exclude")
        lacking = [name for name in COMMAND_SKILLS if name not in (present or [])]
        if not lacking:
            return
        plan.receipt.note(_OWN_COMMANDS, path, _what_is_missing(plan, path, config) if present is None else "list")
        config.set("registry", "exclude", [*(present or []), *lacking])
        plan.write(path, str(config), _OWN_COMMANDS)


def _remove_exclusions(plan: Plan) -> None:
    with _editing(plan, f"Have exclude under [registry] not list {', '.join(COMMAND_SKILLS)}.") as path:
        config = ConfigText(plan.read(path) or "")
        present = (config.table("registry") or {}).get("exclude") or []
        others = [name for name in present if name not in COMMAND_SKILLS]
        if others == present:
            return
        earlier = plan.receipt.take_all(_OWN_COMMANDS, path)
        if others or earlier == ["list"]:
            config.set("registry", "exclude", others)
            plan.write(path, str(config), _OWN_COMMANDS)
        else:
            _remove_key(plan, path, config, "exclude", earlier, _OWN_COMMANDS)


def _what_is_missing(plan: Plan, path: str, config: ConfigText) -> str:
    """What a new key needs made. Where init made that for another key, whichever is removed last takes it along."""
    if plan.read(path) is None:
        return _NO_FILE
    if config.table("registry") is None:
        return _NO_SECTION
    made = plan.receipt.details(_TEAM_MODE, path) + plan.receipt.details(_OWN_COMMANDS, path)
    return next((state for state in made if state in (_NO_FILE, _NO_SECTION)), _NO_KEY)


def _remove_key(plan: Plan, path: str, config: ConfigText, key: str, earlier: list[str], purpose: str) -> None:
    config.remove("registry", key, keep_table=earlier not in ([], [_NO_FILE], [_NO_SECTION]))
    keeps_file = str(config) or earlier == [_NO_SECTION]
    plan.write(path, str(config) if keeps_file else None, purpose)


def _settings_path(plan: Plan) -> str:
    return project_settings_path(plan.project) if plan.project else user_settings_path()


@contextmanager
def _editing(plan: Plan, by_hand: str) -> Iterator[str]:
    """If the settings cannot be changed safely, the plan leaves them alone."""
    path = _settings_path(plan)
    with plan.attempt(path, by_hand):
        yield path


# Seeing that git will take the team's files.


def to_commit(plan: Plan, workspace: Workspace, hosts: Sequence[WiredHost], *, with_registry: bool) -> list[str]:
    """The team's files that are new to git or changed, spelled from the current folder."""
    project = workspace.require_project()
    paths = [path for path in map(real_path, _team_files(plan, project, hosts)) if is_below(path, project)]
    names = [f":(literal){path}" for path in paths if with_registry or os.path.basename(path) != REGISTRY]
    files = ask_for_paths(workspace.start, "ls-files", "--others", "--modified", "--exclude-standard", "--", *names)
    return sorted(set(files or ()))


def ignored_files(plan: Plan, project: str, paths: Iterable[str]) -> Iterator[str]:
    """A warning for each of git's rules that ignores some of these files."""
    real_paths = dict.fromkeys(map(real_path, paths))  # git refuses a path that goes through a link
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


# Planning.


def plan_install(
    workspace: Workspace,
    hosts: Sequence[WiredHost],
    *,
    user: bool,
    team_mode: bool,
    allow_reads: bool,
    prompts: bool,
    hooks_only: bool,
) -> Plan:
    plan = _new_plan(workspace, user)
    settings = load_settings(plan.project)
    catalog = scan(workspace)
    for host in hosts:
        prompt_hook = hook_files.wants_prompt_hook(plan, host, flag=prompts, setting=settings.prompt_hook)
        if prompts and "prompt" not in host.wiring.hooks:
            plan.warnings.append(f"{host.title} gets no prompt hook, since it has none that can add to a prompt.")
        _add_hooks(plan, host, [name for name, hook in host.wiring.hooks.items() if prompt_hook or not hook.on_request])
        if not hooks_only:
            set_commands(plan, host, wanted=True)
        rules = host.wiring.read_rules
        if not (allow_reads and rules and (user or rules.local_file)):
            plan.notes += [f"{p.message}. {p.fix}" for p in read_rules.read_problems(host, workspace, catalog)]
    if allow_reads:  # last, since a command that is installed as a skill may have made a new root
        for host in hosts:
            read_rules.allow_reads(plan, host, workspace, catalog)
    if team_mode:
        set_team_mode(plan)
    exclude_own_commands(plan, may_remove=False)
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
    withheld = [name for name in asked if name not in here.wiring.hooks]
    if not all(hook_files.has_hooks(Plan(None), host, name) for name in withheld):
        events = " and ".join(f"{name} ({wiring.hooks[name].event})" for name in withheld)
        flag = " --prompts" if "prompt" in withheld else ""
        plan.notes.append(
            f"{host.title}: run `forge init --user --agent {host.key}{flag}` for the {events} hooks. "
            "It fails a call when their program is missing, so committed ones would stop teammates who lack forge."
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
    exclude_own_commands(plan, may_remove=True)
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
