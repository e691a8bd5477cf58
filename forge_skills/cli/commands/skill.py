import sys

import click

from forge_skills.cli.completion import complete_installed
from forge_skills.cli.display import ProgressBar, say_table
from forge_skills.cli.options import json_option, source_timeout, warn_of_replaced_sources
from forge_skills.cli.output import advise, current_workspace, say, say_json
from forge_skills.install.lockfile import LINKABLE
from forge_skills.text import clean, counted

_names = click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=complete_installed)


@click.group("skill")
def command() -> None:
    """Install skills from a source, and look after them."""


@command.command()
@click.argument("source")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Install every skill that the source offers.")
@click.option(
    "--link",
    "links",
    metavar="AGENT",
    type=click.Choice(LINKABLE),
    multiple=True,
    help=f"Also link each skill into this agent's folder: {', '.join(LINKABLE)}.",
)
@click.option("--force", is_flag=True, help="Hide a skill of the same name under another root.")
@source_timeout
@json_option
def add(
    source: str,
    names: tuple[str, ...],
    everything: bool,
    links: tuple[str, ...],
    force: bool,
    timeout: float,
    as_json: bool,
) -> int:
    """Copy skills into .forge/skills, and lock them.

    SOURCE is OWNER/REPO on GitHub, a URL (also of a folder, as a browser shows it), a folder, or a configured source.
    Without NAME, it installs the source's only skill, or lets you choose.
    """
    from forge_skills.cli.installing import Installer

    if names and everything:
        raise click.UsageError("Give names or --all, not both.")
    workspace = current_workspace()
    warn_of_replaced_sources(workspace)
    installer = Installer(workspace, timeout, links, hide=force, as_json=as_json)
    return installer.add(source, names, everything=everything)


@command.command("list")
@json_option
def list_installed(as_json: bool) -> None:
    """Show the installed skills. Asks no source."""
    from forge_skills.cli.installing import NONE_INSTALLED
    from forge_skills.install.operations import inventory, managed_by_another_tool
    from forge_skills.sources.addresses import Refused
    from forge_skills.sources.tree import some_of

    workspace = current_workspace()
    rows, others = inventory(workspace), []
    try:
        others = managed_by_another_tool(workspace.require_project())
    except Refused as error:
        advise(f"warning: another tool may manage skills here, but its skills-lock.json is ignored: {error}.")
    if as_json:
        more = {"managed_elsewhere": others} if others else {}
        say_json({"skills": [row._asdict() for row in rows], **more})
    elif rows:
        cells = [(row.name, row.source, row.path, row.locked, row.local, ", ".join(row.links)) for row in rows]
        say_table(("Name", "Source", "Path", "Locked", "Local copy", "Links"), cells)
    else:
        say(NONE_INSTALLED)
    if others and not as_json:
        say(
            f"skills-lock.json shows that another tool manages {counted(len(others), 'skill')} here: {some_of(others)}",
            "Update those with that tool (`npx skills`). `forge list` shows every skill, whoever installed it.",
        )


@command.command()
@_names
@click.option("--force", is_flag=True, help="Discard local edits.")
@source_timeout
@json_option
def restore(names: tuple[str, ...], force: bool, timeout: float, as_json: bool) -> int:
    """Bring back exactly the locked files and links. Merges a lock file that is in conflict."""
    from forge_skills.cli.installing import change_each
    from forge_skills.install.operations import Maintainer, merge_conflict

    workspace = current_workspace()
    advise(*merge_conflict(workspace))
    skills = Maintainer(workspace, names, force=force, timeout=timeout)
    return change_each(workspace, "restore", skills.chosen, skills.restore, as_json=as_json)


@command.command()
@_names
@click.option("--force", is_flag=True, hidden=True, expose_value=False)
@click.option("--diff", is_flag=True, help="Show how an update would change each skill's files.")
@source_timeout
@json_option
def outdated(names: tuple[str, ...], diff: bool, timeout: float, as_json: bool) -> int:
    """Show the skills that have a newer version. Changes nothing."""
    from forge_skills.cli.installing import NONE_INSTALLED
    from forge_skills.install.operations import Maintainer, Upstream

    workspace = current_workspace()
    skills = Maintainer(workspace, names, timeout=timeout)
    with ProgressBar("Asking sources") as progress:
        upstream = Upstream(workspace, skills.chosen, timeout, progress)
    rows = [upstream.status(name) for name in skills.chosen]
    behind, unknown = [row for row in rows if row.outdated], [row for row in rows if row.problem]
    diffs = {row.name: skills.diff(row.name, upstream) for row in behind if diff}
    if as_json:
        say_json({"skills": [row._asdict() | {"diff": diffs.get(row.name)} for row in rows]})
    elif behind:
        cells = [(row.name, row.source, row.locked, row.latest or "", row.local) for row in behind]
        say_table(("Name", "Source", "Locked", "Latest", "Local copy"), cells)
        sys.stdout.writelines(f"\n{clean(text)}" for text in diffs.values())
        sys.stdout.flush()
        hint = "" if diff else " To read them first, add --diff here."
        advise(f"`forge skill update` installs the latest versions.{hint}")
    elif not unknown:
        say("Every skill is up to date." if rows else NONE_INSTALLED)
    advise(*(f"forge: Cannot check {row.name}: {row.problem}. Check its source, then try again." for row in unknown))
    return 3 if unknown else 0


@command.command()
@_names
@click.option("--force", is_flag=True, help="Discard local edits, or replace a skill that forge did not install.")
@click.option(
    "--from", "choice", metavar="CHOICE", default="", help="Follow this one of the source's skills of that name."
)
@source_timeout
@json_option
def update(names: tuple[str, ...], force: bool, choice: str, timeout: float, as_json: bool) -> int:
    """Install the latest versions, and lock them."""
    from forge_skills.cli.installing import change_each, choose
    from forge_skills.install.fetch import Undecided
    from forge_skills.install.operations import Maintainer, Plan, Upstream

    if choice and len(names) != 1:
        raise click.UsageError("--from goes with one NAME.")
    workspace = current_workspace()
    skills = Maintainer(workspace, names, force=force)
    wanted = {name: entry for name, entry in skills.chosen.items() if entry or force}
    with ProgressBar("Asking sources") as progress:
        upstream = Upstream(workspace, wanted, timeout, progress)

    def plan(name: str) -> Plan:
        try:
            return skills.update(name, upstream, choice)
        except Undecided as doubt:
            again = ["update", name, *(["--force"] if force else []), "--from"]
            offer = choose(f"Cannot update {name}", doubt, again, may_ask=not as_json)
            return skills.update(name, upstream, offer.skill.name)

    return change_each(workspace, "update", skills.chosen, plan, as_json=as_json)


@command.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=complete_installed)
@click.option("--force", is_flag=True, help="Discard local edits, or remove a skill that forge did not install.")
@json_option
def remove(names: tuple[str, ...], force: bool, as_json: bool) -> int:
    """Delete skills, their links and their lock entries."""
    from forge_skills.cli.installing import change_each
    from forge_skills.install.operations import Maintainer

    workspace = current_workspace()
    skills = Maintainer(workspace, names, force=force)
    return change_each(workspace, "remove", skills.chosen, skills.remove, as_json=as_json)
