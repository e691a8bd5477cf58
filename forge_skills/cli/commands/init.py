import os
import shlex
from collections.abc import Sequence

import click

from forge_skills.agents.table import WIRED
from forge_skills.cli.output import advise, current_workspace, say
from forge_skills.cli.refresh import summary
from forge_skills.errors import WriteRefused
from forge_skills.files import forge_path
from forge_skills.init.plan import Plan, WiredHost
from forge_skills.registry import REGISTRY
from forge_skills.registry.refresh import refresh
from forge_skills.settings import open_workspace
from forge_skills.skills.scan import scan
from forge_skills.text import clean


@click.command("init")
@click.option(
    "--agent",
    "names",
    type=click.Choice(WIRED, case_sensitive=False),
    multiple=True,
    help="Wire this agent, rather than those in use. Repeatable.",
)
@click.option("--team", is_flag=True, help="Keep global skills out of the committed registry.")
@click.option("--user", is_flag=True, help="Install in your own settings, for all projects.")
@click.option("--allow-reads", is_flag=True, help="Let subagents read the skill roots outside the project.")
@click.option("--prompts", is_flag=True, help="Offer skills for your own prompts too, each once a session.")
@click.option("--hooks-only", is_flag=True, help="Install the hooks, and none of the slash commands.")
@click.option("--dry-run", is_flag=True, help="Show the diff and write nothing.")
@click.option("--remove", is_flag=True, help="Take out what init added.")
def command(
    names: tuple[str, ...],
    team: bool,
    user: bool,
    allow_reads: bool,
    prompts: bool,
    hooks_only: bool,
    dry_run: bool,
    remove: bool,
) -> int:
    """Wire forge into your coding agents.

    Merges forge's hooks and the /forge.tune, /forge.discover and /forge.build commands into each agent's settings,
    then refreshes the registry. Exits 3 if a file had to be left for you to edit.
    """
    from forge_skills.init.setup import plan_install, plan_removal
    from forge_skills.init.status import WIRED_HOSTS, hosts_in_use

    workspace = current_workspace()
    hosts = [WIRED_HOSTS[name] for name in dict.fromkeys(names)]
    if remove:
        plan = plan_removal(workspace, hosts or list(WIRED_HOSTS.values()), user=user, team_mode=team)
    else:
        hosts = hosts or list(hosts_in_use(workspace.project))
        plan = plan_install(
            workspace, hosts, user=user, team_mode=team, allow_reads=allow_reads, prompts=prompts, hooks_only=hooks_only
        )
        if not hosts:
            plan.warnings.append(f"found no agent in use. Name one with --agent: {', '.join(WIRED)}.")
    if dry_run:
        # Unlike `say`, this keeps the tabs that a file is indented with.
        click.echo("".join(f"{line}\n" for line in map(clean, plan.diff())) or "Nothing to change.\n", nl=False)
    else:
        plan.apply()
        _say_changes(plan)
        _refresh(plan, only_if_there=remove)
    for file in plan.left_alone:
        say("", *f"Left {plan.shown(file.path)} alone: {file.why}. {file.by_hand}".splitlines())
    if plan.notes:
        say("", "Still to do:", *(f"- {note}" for note in plan.notes))
    if hosts and not (remove or dry_run):
        _say_next_steps(plan, hosts)
    advise(*(f"warning: {warning}" for warning in plan.warnings))
    advise(*(f"forge: {plan.shown(file.path)} needs your edit, as shown above." for file in plan.left_alone))
    return 3 if plan.left_alone else 0


def _say_changes(plan: Plan) -> None:
    for change in plan.changes:
        verb = "Created" if change.before is None else "Removed" if change.after is None else "Updated"
        say(f"{verb} {plan.shown(change.path)} ({'; '.join(change.purposes)})")
    if not plan.changes:
        say("Nothing to change.")


def _say_next_steps(plan: Plan, hosts: Sequence[WiredHost]) -> None:
    from forge_skills.init.hook_files import installed_commands
    from forge_skills.init.setup import to_commit

    workspace = open_workspace()
    skills = scan(workspace).skills
    steps = []
    if plan.project:
        has_personal_skills = any(skill.path and not skill.in_repository for skill in skills)
        has_personal_rows = has_personal_skills and not workspace.settings.team
        if files := to_commit(plan, workspace, hosts, with_registry=not has_personal_rows):
            steps.append(f"Commit these for your team: {shlex.join(['git', 'add', *files])}")
        if has_personal_rows:
            steps.append("The registry lists your own skills too. To commit it without them, run `forge init --team`.")
    if not any(skill.model_invocable for skill in skills):
        steps.append(
            "Add a skill with `forge new skill`, or find some with `forge skill-discover`. Then run /forge.tune."
        )
    elif not workspace.settings.rules:
        others = {host.wiring.command_spelling.format("tune"): host.title for host in hosts}
        others.pop("/forge.tune", None)
        spelled = "".join(f" ({spelling} in {title})" for spelling, title in others.items())
        step = f"Start your agent and run /forge.tune{spelled}. It writes the rules that bring each skill to its files."
        if not any(installed_commands(plan, host) for host in hosts):
            step += " `forge init` without --hooks-only installs that command."
        steps.append(step)
    if steps:
        say("", "Next:", *(f"- {step}" for step in steps))


def _refresh(plan: Plan, *, only_if_there: bool) -> None:
    workspace = open_workspace()  # again, since team mode may have changed
    if not workspace.project or not (plan.project or workspace.marked):
        return
    if only_if_there and not (plan.changes and os.path.exists(forge_path(workspace.project, REGISTRY))):
        return
    try:
        say(summary(refresh(workspace)))
    except WriteRefused as error:
        plan.warnings.append(f"the registry was not refreshed. {error}")
