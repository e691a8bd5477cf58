import sys
from collections.abc import Sequence
from functools import cache

import click

from ...errors import ForgeError
from ...install import adding, edits, fetch, locked, lockfile
from ...install.scope import Scope, open_scope
from ...install.transaction import Transaction
from ...install.upkeep import Upkeep, select
from ...install.upstream import Upstream
from ...migrations import migrate
from ...settings import Workspace
from ...skills.model import Skill
from ...sources import addresses, parallel, resolve
from ...sources.listing import list_source
from ...sources.records import Listing, Refused, Source
from ...text import clean, some_of
from ..completion import complete_installed
from ..display import ProgressBar, brief, say_table
from ..options import json_option, source_timeout, warn_of_replaced_sources
from ..output import advise, can_ask, current_workspace, say, say_json, warn, warn_if_ignored

_NONE_INSTALLED = "No skills are installed from a source. `forge skill add SOURCE` installs some."
_names = click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=complete_installed)
_force = click.option("--force", is_flag=True, help="Discard local edits.")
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
    type=click.Choice(lockfile.LINKABLE),
    multiple=True,
    help=f"Link each skill for this agent, not for those that `init` would wire: {', '.join(lockfile.LINKABLE)}.",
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
    scope = _opened(workspace, is_user=user)
    resolve.refuse_skill_id(workspace, word)
    source = resolve.source_named(workspace, word)._replace(timeout=timeout)
    try:
        listing = _ask_source(source)
        offers = [] if names else fetch.public_offers(listing)
    except Refused as error:
        advice = "Check the address, and that you may read it. A skill's name goes after a space."
        raise ForgeError(f"Cannot install from {source.shown or source.name}: {error}. {advice}") from error
    if everything or len(offers) == 1:
        names = tuple(offer.name for offer in offers)
    elif not names:
        names = _pick(source.name, [offer.skill for offer in offers], as_json=as_json)
    with ProgressBar("Installing") as progress:
        installer = adding.Installer(scope, progress, links if links or no_link else None, hide=force)
        installer.add(names, lambda name: (listing, name))
    return _report(installer, as_json=as_json)


def _pick(source: str, skills: list[Skill], *, as_json: bool) -> tuple[str, ...]:
    if can_ask() and not as_json:
        from ..interactive import pick  # slow to import

        return tuple(skill.name for skill in pick(f"Which skills from {source}?", skills, "installs"))
    if as_json:
        choices = [{"name": skill.name, "description": skill.description} for skill in skills]
        say_json({"skills": [], "choices": choices})
    else:
        say_table(("Name", "Description"), [(skill.name, brief(skill.description)) for skill in skills])
    raise ForgeError(f"{source} has {len(skills):,} skills. Name some after it, or pass --all.")


@command.command("list")
@_user
@json_option
def list_installed(user: bool, as_json: bool) -> None:
    """Show the installed skills. Asks no source."""
    scope = _opened(current_workspace(), is_user=user)
    rows, cells = [], []
    for name, entry in lockfile.read_lock(scope.top).items():
        source, copy = entry.source or entry.url, edits.inspect(scope, name, entry.version)
        row = {"name": name, "source": source, "url": entry.url, "ref": entry.ref, "path": entry.pin.path}
        row |= {"locked": entry.revision, "local": copy.state, "folder": str(copy.folder)}
        rows.append({**row, "links": entry.links})
        cells.append((name, source, entry.pin.path, entry.revision, copy.state, ", ".join(entry.links)))
    others = locked.managed_by_another_tool(scope.top)
    if as_json:
        more = {"managed_elsewhere": others} if others else {}
        say_json({"skills": rows, **more})
    elif rows:
        say_table(("Name", "Source", "Path", "Locked", "Local copy", "Links"), cells)
    else:
        say(_NONE_INSTALLED)
    if others and not as_json:
        say(f"skills-lock.json shows that another tool manages {some_of(others)}.")


@command.command()
@_names
@_force
@_user
@source_timeout
@json_option
def restore(names: tuple[str, ...], force: bool, user: bool, timeout: float, as_json: bool) -> int:
    """Bring skills and links in step with the lock file, leaving edits alone. Merges a lock file in conflict."""
    with ProgressBar("Restoring") as progress:
        upkeep = Upkeep(_opened(current_workspace(), is_user=user), progress, force=force, timeout=timeout)
        upkeep.restore(names)
    return _report(upkeep, as_json=as_json)


@command.command()
@_names
@click.option("--diff", is_flag=True, help="Show how an update would change each skill's files.")
@_user
@source_timeout
@json_option
def outdated(names: tuple[str, ...], diff: bool, user: bool, timeout: float, as_json: bool) -> int:
    """Show the skills that have a newer version, and their sources' new skills. Changes nothing."""
    scope = _opened(current_workspace(), is_user=user)
    entries = lockfile.read_lock(scope.top)
    chosen = select(entries, names)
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
        advise(f"`forge skill update{' --user' if user else ''}` installs the latest versions; --diff here shows them.")
    elif not unknown:
        say("Every skill is up to date." if rows else _NONE_INSTALLED)
    if not as_json:
        for source, offered in new_skills.items():
            say(f"{source} has more skills to add: {some_of(offered)}")
    advise(*(f"forge: Cannot check {row.name}: {row.problem}. Check its source, then try again." for row in unknown))
    return 3 if unknown else 0


@command.command()
@_names
@_force
@click.option("--from", "choice", metavar="CHOICE", default="", help="Follow this one of the source's namesakes.")
@_user
@source_timeout
@json_option
def update(names: tuple[str, ...], force: bool, choice: str, user: bool, timeout: float, as_json: bool) -> int:
    """Install the latest versions, merged with your edits, and lock them."""
    if choice and len(names) != 1:
        raise click.UsageError("--from goes with one NAME.")
    with ProgressBar("Updating") as progress:
        upkeep = Upkeep(_opened(current_workspace(), is_user=user), progress, force=force, timeout=timeout)
        upkeep.update(names, choice)
    return _report(upkeep, as_json=as_json)


@command.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=complete_installed)
@click.option("--force", is_flag=True, help="Discard local edits, or remove a skill that forge did not install.")
@_user
@json_option
def remove(names: tuple[str, ...], force: bool, user: bool, as_json: bool) -> int:
    """Delete skills, their links and their lock entries."""
    with ProgressBar("Removing") as progress:
        upkeep = Upkeep(_opened(current_workspace(), is_user=user), progress, force=force)
        upkeep.remove(names)
    return _report(upkeep, as_json=as_json)


def _opened(workspace: Workspace, *, is_user: bool = False) -> Scope:
    migrate()
    return open_scope(workspace, is_user=is_user)


def _ask_source(source: Source) -> Listing:
    with ProgressBar("Asking the source") as progress:
        listing = parallel.run_until(lambda: list_source(source), progress=progress)
    if listing.refused:
        warn(f"source {source.name} {listing.left_out()}")
    return listing


def install_ids(
    workspace: Workspace, ids: Sequence[str], sources: Sequence[str], *, timeout: float, hide: bool, as_json: bool
) -> int:
    ask_once = cache(_ask_source)
    by_label = {addresses.without_secrets(skill_id): skill_id for skill_id in ids}

    def find(label: str) -> tuple[Listing, str | None]:
        source, name = resolve.split_id(workspace, by_label[label], sources)
        return ask_once(source._replace(timeout=timeout)), name

    installer = adding.Installer(_opened(workspace), lambda *_: None, hide=hide)
    installer.add(list(by_label), find)
    return _report(installer, as_json=as_json)


def _report(done: Transaction, *, as_json: bool) -> int:
    for outcome in done.outcomes:
        if outcome.state == "failed":
            advise(*f"forge: {outcome.message}".split("\n"))
        elif not as_json:
            say(*outcome.message.split("\n"))
        advise(*outcome.notes)
    advise(*done.warnings)
    if as_json:
        say_json({"skills": [outcome.as_json() for outcome in done.outcomes]})
    elif not done.outcomes:
        say(_NONE_INSTALLED)
    if done.relocked and not done.scope.is_user:
        warn_if_ignored(done.scope.top, done.for_the_team())
    return 3 if any(outcome.state == "failed" for outcome in done.outcomes) else 0
