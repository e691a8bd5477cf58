"""What `forge skill` and `forge skill-discover --install` share: asking a source, and saying what came of a change."""

from collections.abc import Sequence
from functools import cache

from forge_skills.cli.display import ProgressBar
from forge_skills.cli.output import advise, say, say_json, warn_if_ignored
from forge_skills.install.adding import AddOptions, add
from forge_skills.install.scope import Scope, open_scope
from forge_skills.install.transaction import Transaction
from forge_skills.migrations import migrate
from forge_skills.settings import Workspace
from forge_skills.sources.addresses import without_secrets
from forge_skills.sources.listing import list_source
from forge_skills.sources.parallel import run_until
from forge_skills.sources.records import Listing, Source
from forge_skills.sources.resolve import split_id

NONE_INSTALLED = "No skills are installed from a source. `forge skill add SOURCE` installs some."


def opened(workspace: Workspace, *, is_user: bool = False) -> Scope:
    migrate()
    return open_scope(workspace, is_user=is_user)


def ask_source(source: Source) -> Listing:
    with ProgressBar("Asking the source") as progress:
        listing = run_until(lambda: list_source(source), progress=progress)
    if listing.refused:
        advise(f"warning: source {source.name} {listing.left_out()}")
    return listing


def install_ids(
    workspace: Workspace, ids: Sequence[str], sources: Sequence[str], *, timeout: float, hide: bool, as_json: bool
) -> int:
    ask_once = cache(ask_source)
    by_label = {without_secrets(skill_id): skill_id for skill_id in ids}

    def find(label: str) -> tuple[Listing, str | None]:
        source, name = split_id(workspace, by_label[label], sources)
        return ask_once(source._replace(timeout=timeout)), name

    return report(add(opened(workspace), list(by_label), find, AddOptions(hide=hide), lambda *_: None), as_json=as_json)


def report(done: Transaction, *, as_json: bool) -> int:
    """Return the exit code."""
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
        say(NONE_INSTALLED)
    if done.relocked and not done.scope.is_user:
        warn_if_ignored(done.scope.top, done.for_the_team())
    return 3 if any(outcome.state == "failed" for outcome in done.outcomes) else 0
