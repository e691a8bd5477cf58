import shlex
import sys

import click

from forge_skills.cli.completion import complete_installed
from forge_skills.cli.display import ProgressBar, brief, say_table
from forge_skills.cli.installing import NONE_INSTALLED, ask_source, opened, report
from forge_skills.cli.options import json_option, source_timeout, warn_of_replaced_sources
from forge_skills.cli.output import advise, can_ask, current_workspace, say, say_json
from forge_skills.errors import ForgeError
from forge_skills.install import adding
from forge_skills.install.choosing import public_offers
from forge_skills.install.local_copy import inventory
from forge_skills.install.locked import managed_by_another_tool
from forge_skills.install.lockfile import LINKABLE, read_lock
from forge_skills.install.review import some_of
from forge_skills.install.transaction import changing
from forge_skills.install.upkeep import Upkeep, select
from forge_skills.install.upstream import Upstream
from forge_skills.skills.model import Skill
from forge_skills.sources.records import Refused
from forge_skills.sources.resolve import given_apart, refuse_skill_id, source_named
from forge_skills.text import clean, counted

_names = click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=complete_installed)
_user = click.option("--user", is_flag=True, help="Act on ~/.forge/skills, which all of your projects get.")


@click.group("skill")
def command() -> None:
    """Install skills from a source, and look after them."""


@command.command()
@click.argument("word", metavar="SOURCE")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Install every skill that the source offers.")
@click.option(
    "--link",
    "links",
    metavar="AGENT",
    type=click.Choice(LINKABLE),
    multiple=True,
    help=f"Link each skill for this agent, not for those that `init` would wire: {', '.join(LINKABLE)}.",
)
@click.option("--no-link", is_flag=True, help="Link each skill into no agent's folder.")
@click.option("--force", is_flag=True, help="Hide a skill of the same name under another root.")
@_user
@source_timeout
@json_option
def add(
    word: str,
    names: tuple[str, ...],
    everything: bool,
    links: tuple[str, ...],
    no_link: bool,
    force: bool,
    user: bool,
    timeout: float,
    as_json: bool,
) -> int:
    """Copy skills into .forge/skills, lock them, and link them where agents look.

    SOURCE is OWNER/REPO on GitHub, a URL (also of a folder, as a browser shows it), a folder, or a configured source.
    Without NAME, it installs the source's only skill, or lets you choose.
    """
    if names and everything:
        raise click.UsageError("Give names or --all, not both.")
    if links and no_link:
        raise click.UsageError("Give --link or --no-link, not both.")
    workspace = current_workspace()
    warn_of_replaced_sources(workspace)
    scope = opened(workspace, is_user=user)
    options = adding.AddOptions(links if links or no_link else None, hide=force)
    refuse_skill_id(workspace, word)
    source = source_named(workspace, word)._replace(timeout=timeout)
    try:
        listing = ask_source(source)
        offers = [] if names else public_offers(listing)
    except Refused as error:
        read_as = f" ({source.shown})" if source.type != "path" and source.shown not in source.name else ""
        apart = given_apart(word) if source.page and not names else ""
        advice = f"Check the address, and that you may read it. {apart}".rstrip()
        raise ForgeError(f"Cannot install from {source.name}{read_as}: {error}. {advice}") from error
    if everything or len(offers) == 1:
        names = tuple(offer.name for offer in offers)
    elif not names:
        names = _pick(source.name, [offer.skill for offer in offers], options.command(scope, source), as_json=as_json)
    with ProgressBar("Installing") as progress:
        done = adding.add(scope, names, lambda name: (listing, name), options, progress)
    return report(done, as_json=as_json)


def _pick(source: str, skills: list[Skill], again: str, *, as_json: bool) -> tuple[str, ...]:
    if can_ask() and not as_json:
        from forge_skills.cli.interactive import pick  # slow to import

        return tuple(skill.name for skill in pick(f"Which skills from {source}?", skills, "installs"))
    if as_json:
        choices = [{"name": skill.name, "description": skill.description} for skill in skills]
        say_json({"skills": [], "choices": choices})
    else:
        say_table(("Name", "Description"), [(skill.name, brief(skill.description)) for skill in skills])
    example = f"{again} {shlex.quote(skills[0].name)}"
    raise ForgeError(f"{source} has {len(skills):,} skills. Pass --all, or name some:\n  {example}")


@command.command("list")
@_user
@json_option
def list_installed(user: bool, as_json: bool) -> None:
    """Show the installed skills. Asks no source."""
    scope = opened(current_workspace(), is_user=user)
    rows, others = inventory(scope), []
    try:
        others = managed_by_another_tool(scope.top)
    except ForgeError as error:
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
        say(f"skills-lock.json shows that another tool manages {counted(len(others), 'skill')} here: {some_of(others)}")


@command.command()
@_names
@click.option("--force", is_flag=True, help="Discard local edits.")
@_user
@source_timeout
@json_option
def restore(names: tuple[str, ...], force: bool, user: bool, timeout: float, as_json: bool) -> int:
    """Bring skills and links in step with the lock file, leaving edits alone. Merges a lock file in conflict."""
    scope = opened(current_workspace(), is_user=user)
    with ProgressBar("Restoring") as progress, changing(scope, may_merge=True) as transaction:
        Upkeep(transaction, progress, force=force, timeout=timeout).restore(names)
    return report(transaction, as_json=as_json)


@command.command()
@_names
@click.option("--diff", is_flag=True, help="Show how an update would change each skill's files.")
@_user
@source_timeout
@json_option
def outdated(names: tuple[str, ...], diff: bool, user: bool, timeout: float, as_json: bool) -> int:
    """Show the skills that have a newer version, and their sources' new skills. Changes nothing."""
    scope = opened(current_workspace(), is_user=user)
    entries = read_lock(scope.top)
    chosen = select(scope, entries, names)
    upstream = Upstream(scope, entries, timeout)
    with ProgressBar("Asking sources") as progress:
        upstream.ask(chosen, progress)
    rows = [upstream.status(name, with_diff=diff) for name in chosen]
    behind, unknown = [row for row in rows if row.outdated], [row for row in rows if row.problem]
    new_skills = upstream.new_skills()
    if as_json:
        say_json({"skills": [row._asdict() for row in rows], "new_skills": new_skills})
    elif behind:
        cells = [(row.name, row.source, row.locked, row.latest or "", row.local) for row in behind]
        say_table(("Name", "Source", "Locked", "Latest", "Local copy"), cells)
        sys.stdout.writelines(f"\n{clean(row.diff)}" for row in behind if row.diff)
        sys.stdout.flush()
        hint = "" if diff else " To read them first, add --diff here."
        advise(f"`{scope.command('update')}` installs the latest versions.{hint}")
    elif not unknown:
        say("Every skill is up to date." if rows else NONE_INSTALLED)
    if not as_json:
        for source, offered in new_skills.items():
            say(f"{source} has {counted(len(offered), 'more skill')} that you could add: {some_of(offered)}")
    advise(*(f"forge: Cannot check {row.name}: {row.problem}. Check its source, then try again." for row in unknown))
    return 3 if unknown else 0


@command.command()
@_names
@click.option("--force", is_flag=True, help="Discard local edits, or replace a skill that forge did not install.")
@click.option("--from", "choice", metavar="CHOICE", default="", help="Follow this one of the source's namesakes.")
@_user
@source_timeout
@json_option
def update(names: tuple[str, ...], force: bool, choice: str, user: bool, timeout: float, as_json: bool) -> int:
    """Install the latest versions, merged with your edits, and lock them."""
    if choice and len(names) != 1:
        raise click.UsageError("--from goes with one NAME.")
    scope = opened(current_workspace(), is_user=user)
    with ProgressBar("Updating") as progress, changing(scope) as transaction:
        Upkeep(transaction, progress, force=force, timeout=timeout).update(names, choice)
    return report(transaction, as_json=as_json)


@command.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=complete_installed)
@click.option("--force", is_flag=True, help="Discard local edits, or remove a skill that forge did not install.")
@_user
@json_option
def remove(names: tuple[str, ...], force: bool, user: bool, as_json: bool) -> int:
    """Delete skills, their links and their lock entries."""
    scope = opened(current_workspace(), is_user=user)
    with ProgressBar("Removing") as progress, changing(scope) as transaction:
        Upkeep(transaction, progress, force=force).remove(names)
    return report(transaction, as_json=as_json)
