import sys

import click

from ...discover.discovery import Candidate, ask, candidates
from ...discover.profile import Profile, read_profile
from ...sources.resolve import HOW_TO_ADD, configured_sources, source_named
from ...text import one_line
from ..display import ProgressBar, brief, say_table
from ..options import json_option, source_timeout, warn_of_replaced_sources
from ..output import advise, current_workspace, say, say_json, warn


@click.command("skill-discover")
@click.argument("words", metavar="[SEARCH]", nargs=-1)
@click.option("--source", "sources", metavar="NAME", multiple=True, help="Ask only this source: a name, URL or path.")
@click.option("--spec", metavar="FILE", help="Take keywords from FILE, not from the current change.")
@click.option("--install", "ids", metavar="ID", multiple=True, help="Install the skill SOURCE/NAME. May be repeated.")
@click.option("--force", is_flag=True, help="With --install, hide a skill of the same name under another root.")
@click.option("--limit", type=click.IntRange(1), default=20, metavar="N", help="Show N local and N offered (20).")
@source_timeout
@json_option
def command(
    words: tuple[str, ...],
    sources: tuple[str, ...],
    spec: str | None,
    ids: tuple[str, ...],
    force: bool,
    limit: int,
    timeout: float,
    as_json: bool,
) -> int:
    """Suggest skills for this project, or install some.

    Lists the skills you have that fit the project's stack and current change, then those that the sources offer.
    SEARCH narrows the list. Nothing is installed without --install.
    """
    if force and not ids:
        raise click.UsageError("--force goes with --install.")
    workspace = current_workspace()
    warn_of_replaced_sources(workspace)
    if ids:
        from .skill import install_ids

        return install_ids(workspace, ids, sources, timeout=timeout, hide=force, as_json=as_json)
    search = one_line(" ".join(words))
    named = [source_named(workspace, word) for word in dict.fromkeys(sources)] or configured_sources(workspace).values()
    chosen = [source._replace(timeout=timeout) for source in named]
    profile = read_profile(workspace, spec)
    with ProgressBar("Asking sources") as progress:
        offers, problems = ask(chosen, progress)
    warn(*(f"source {name} {problem}" for name, problem in problems.items()))
    with ProgressBar("Indexing skills") as progress:
        local, remote = candidates(workspace, profile, search, offers, progress)
    shown = local[:limit] + remote[:limit]
    more = len(local) + len(remote) - len(shown)
    if as_json:
        rows = [candidate._asdict() for candidate in shown]
        messages = [{"source": name, "message": problem} for name, problem in problems.items()]
        say_json({"candidates": rows, "more": more, "profile": profile.as_json(), "problems": messages})
    elif shown:
        _say_candidates(shown, more, profile)
    else:
        say(f"No skill matches {search!r}." if search else "No skills to suggest.")
    if not chosen:
        advise("No source is configured, so only your own skills were searched.", *HOW_TO_ADD)
    return 0


def _say_candidates(shown: list[Candidate], more: int, profile: Profile) -> None:
    if parts := [stack.title for stack in profile.stacks]:
        say(f"Profile: {', '.join(parts)}", "")
    rows = [(row.id, row.name, row.source, brief(row.description), row.why) for row in shown]
    say_table(("ID", "Name", "Source", "Description", "Why"), rows)
    if more:
        say("", f"{more:,} more: add a search, or raise --limit.")
    if not shown[-1].installed and sys.stderr.isatty():  # a script finds only the sources' problems there
        advise("Install one with `forge skill-discover --install ID`.")
