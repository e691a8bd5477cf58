import shlex
from collections.abc import Sequence

import click

from ...agents.base import Agent, agent_for, all_agents
from ...agents.hook_files import agents_to_wire
from ...agents.table import WIRED
from ...doctor.unlisted import outside_roots
from ...errors import ForgeError, WriteRefused
from ...init import setup
from ...init.own_files import WORKFLOWS, installed_commands, steps
from ...init.plan import Plan
from ...registry.refresh import refresh
from ...settings import open_workspace
from ...skills.scan import scan, with_all_packages
from ...text import clean
from ..output import advise, current_workspace, say, warn, warn_if_ignored
from ..refresh import summary
from .audit import say_headline
from .tune import offer_tune


@click.command("init")
@click.option(
    "--agent",
    "names",
    type=click.Choice(WIRED, case_sensitive=False),
    multiple=True,
    help="Wire this agent, rather than those that you have. Repeatable.",
)
@click.option("--team", is_flag=True, help="Also wire every agent that the project has files for.")
@click.option("--user", is_flag=True, help="Install in your own settings, for all projects.")
@click.option("--allow-reads", is_flag=True, help="Let subagents read the skill roots outside the project.")
@click.option("--prompts", is_flag=True, help="Offer skills for your own prompts too, each once a session.")
@click.option("--hooks-only", is_flag=True, help="Install the hooks, and none of the slash commands.")
@click.option("--dry-run", is_flag=True, help="Show the diff and write nothing.")
@click.option("--remove", is_flag=True, help="Take out what init added.")
@click.option("--steps", "workflow", type=click.Choice(list(WORKFLOWS)), help="Only print a slash command's steps.")
def command(
    names: tuple[str, ...], user: bool, dry_run: bool, remove: bool, workflow: str | None, **flags: bool
) -> int:
    """Wire forge into your coding agents.

    Adds forge's hooks and the /forge.tune, /forge.discover and /forge.build commands to each agent, and refreshes the
    registry. On a terminal, it then offers to write the project's rules. Exits 3 if a file is left for you to edit.
    """
    if workflow:
        say(*steps(workflow).splitlines())
        return 0
    workspace = current_workspace()
    if not user and workspace.project is None:
        raise ForgeError(f"{workspace.start} is never a project. Change to one, or pass --user for all projects.")
    plan = Plan(None if user else workspace.project)
    agents = [agent_for(name) for name in dict.fromkeys(names)]
    if remove:
        setup.plan_removal(plan, workspace, agents or all_agents(), team=flags["team"])
    else:
        agents = agents or agents_to_wire(plan.project, team=flags["team"])
        setup.plan_install(plan, workspace, agents, **flags)
        if not agents:
            plan.warnings.append(f"found no agent in use. Name one with --agent: {', '.join(WIRED)}.")

    if dry_run:
        for line in plan.diff():
            click.echo(clean(line))  # unlike `say`, this keeps the tabs that a file is indented with
    else:
        plan.apply()
        for change in plan.changes:
            verb = "Created" if change.before is None else "Removed" if change.after is None else "Updated"
            say(f"{verb} {plan.shown(change.path)}")
    if not plan.changes:
        say("Nothing to change.")
    is_adopting = plan.project and not (remove or dry_run)
    team_files = _lead_on(plan, agents) if is_adopting else []

    for path, why in plan.left_alone.items():
        say("", *f"Left {plan.shown(path)} alone: {why}".splitlines())
    if plan.to_do:
        say("", "Still to do:", *(f"- {step}" for step in plan.to_do))
    if plan.project:
        warn_if_ignored(plan.project, team_files)
    warn(*plan.warnings)
    advise(*(f"forge: {plan.shown(path)} needs your edit, as shown above." for path in plan.left_alone))
    return 3 if plan.left_alone else 0


def _lead_on(plan: Plan, agents: Sequence[Agent]) -> list[str]:
    """From the hooks to the registry, the rules and the audit. Returns the files that the team needs."""
    workspace = open_workspace()  # again, since the settings may have changed
    try:
        refreshed = refresh(workspace)
        say(summary(refreshed))
        plan.warnings += refreshed.notes
    except WriteRefused as error:
        plan.warnings.append(f"the registry was not refreshed. {error}")
    catalog = with_all_packages(workspace, scan(workspace))
    unlisted = outside_roots(workspace._replace(personal=False), catalog, packages=())
    if any(finding.kind == "warning" for finding in unlisted):
        plan.to_do.append(
            "Some skills lie where forge does not look. Add the line that `forge doctor` prints, then run `forge tune`."
        )
    elif not any(skill.model_invocable for skill in catalog.skills):
        plan.to_do.append("Add a skill with `forge new skill`, or find some with `forge skill-discover`.")
    if offer_tune(workspace):
        step = "Write the rules that bring each skill to its files: run `forge tune`"
        for agent in agents:
            if installed_commands(agent, plan.project):
                step += f", or {agent.wiring.command_spelling.format('tune')} in {agent.title}"
                break
        plan.to_do.append(f"{step}.")
    try:
        say_headline(workspace)
    except ForgeError as error:
        plan.warnings.append(f"the saved sessions were not audited. {error}")
    team_files = setup.team_files(workspace, agents)
    if files := setup.uncommitted(workspace, team_files):
        plan.to_do.append(f"Commit these for your team: {shlex.join(['git', 'add', *files])}")
    return team_files
