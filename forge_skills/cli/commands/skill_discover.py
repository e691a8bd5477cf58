import sys
from typing import TYPE_CHECKING

import click

from forge_skills.cli.display import ProgressBar, brief, say_table
from forge_skills.cli.options import json_option, source_timeout, warn_of_replaced_sources
from forge_skills.cli.output import advise, current_workspace, say, say_json
from forge_skills.places import portable
from forge_skills.settings import Workspace
from forge_skills.text import one_line

if TYPE_CHECKING:
    from forge_skills.discover.discovery import Candidate
    from forge_skills.discover.profile import Profile

_LIMIT = 20


@click.command("skill-discover")
@click.argument("words", metavar="[SEARCH]", nargs=-1)
@click.option("--source", "sources", metavar="NAME", multiple=True, help="Ask only this source: a name, URL or path.")
@click.option("--spec", metavar="FILE", help="Take keywords from FILE, not from the current change.")
@click.option(
    "--install",
    "ids",
    metavar="ID",
    multiple=True,
    help="Copy the skill SOURCE/NAME into .forge/skills. May be repeated.",
)
@click.option("--force", is_flag=True, help="With --install, hide a skill of the same name under another root.")
@click.option(
    "--limit", type=click.IntRange(1), default=_LIMIT, metavar="N", help="Show N local and N offered skills (20)."
)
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
        from forge_skills.cli.installing import Installer

        return Installer(workspace, timeout, hide=force, as_json=as_json).install_ids(ids, sources)
    _discover(workspace, one_line(" ".join(words)), sources, spec, limit, timeout, as_json=as_json)
    return 0


def _discover(
    workspace: Workspace,
    search: str,
    words: tuple[str, ...],
    spec: str | None,
    limit: int,
    timeout: float,
    *,
    as_json: bool,
) -> None:
    from forge_skills.discover.discovery import ask, candidates
    from forge_skills.discover.profile import read_profile
    from forge_skills.sources.resolve import HOW_TO_ADD, chosen_sources

    sources = [source._replace(timeout=timeout) for source in chosen_sources(workspace, words)]
    profile = read_profile(workspace, spec)
    with ProgressBar("Asking sources") as progress:
        answers = ask(sources, progress)
    advise(*(f"warning: source {name} {problem}" for name, problem in answers.problems.items()))
    with ProgressBar("Indexing skills") as progress:
        local, remote = candidates(workspace, profile, search, answers, progress)
    shown = local[:limit] + remote[:limit]
    more = len(local) + len(remote) - len(shown)
    if as_json:
        problems = [{"source": name, "message": problem} for name, problem in answers.problems.items()]
        rows = [candidate._asdict() for candidate in shown]
        say_json({"candidates": rows, "more": more, "profile": profile.as_json(), "problems": problems})
    else:
        _say_candidates(shown, more, profile, workspace, search)
    if not sources:
        advise("No source is configured, so only your own skills were searched.", *HOW_TO_ADD)


def _say_candidates(shown: "list[Candidate]", more: int, profile: "Profile", workspace: Workspace, search: str) -> None:
    if not shown:
        say(f"No skill matches {search!r}." if search else "No skills to suggest.")
        return
    parts = [marker.stack.title for marker in profile.markers]
    parts += [portable(profile.spec, workspace.project)] if profile.spec else []
    say(*[f"Profile: {', '.join(parts)}", ""] if parts else [])
    rows = [(row.id, row.name, row.source, brief(row.description), row.why) for row in shown]
    say_table(("ID", "Name", "Source", "Description", "Why"), rows)
    if more:
        say("", f"{more:,} more: add a search, or raise --limit.")
    if not shown[-1].installed and sys.stderr.isatty():  # a script finds only the sources' problems there
        advise("Install one with `forge skill-discover --install ID`.")
