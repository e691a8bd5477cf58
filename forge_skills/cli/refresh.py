"""What `forge skill-registry refresh` prints, with or without click."""

from forge_skills.cli.output import advise, current_workspace, say, say_json
from forge_skills.errors import WriteRefused
from forge_skills.registry import LOCAL, REGISTRY
from forge_skills.registry.refresh import Refreshed, refresh
from forge_skills.skills.model import NOT_UNICODE, Catalog
from forge_skills.text import counted


def run_refresh(*, force: bool, quiet: bool, as_json: bool) -> int:
    try:
        result = refresh(current_workspace(), force=force, unasked=quiet)
    except WriteRefused as error:
        if not quiet:
            raise
        advise(f"forge: {error}")  # a read-only checkout must not fail every session's start
        return 0
    if as_json:
        say_json(_as_json(result))
    elif not quiet:
        say(summary(result))
    advise(*(f"forge: {note}" for note in result.notes))
    paths = [problem.path for problem in result.catalog.problems if problem.message == NOT_UNICODE]
    if paths and not quiet:
        advise(f"warning: {counted(len(paths), 'file')} not saved as UTF-8, such as {paths[0]}. Save each as UTF-8.")
    if result.foreign_rows and not quiet:
        advise(
            f"This replaced {counted(result.foreign_rows, 'global row')} from another machine. To keep global skills "
            'out of the committed file, run `forge init --team`, or set globals = "local" in .forge/config.toml.'
        )
    return 0


def counts(catalog: Catalog) -> dict[str, int]:
    """How many skills come from the project, global roots, plugins and MCP servers."""
    found = dict.fromkeys(("project", "global", "plugin", "mcp"), 0)
    for skill in catalog.skills:
        found["mcp" if skill.server else "plugin" if skill.plugin else skill.scope] += 1
    return found


def summary(result: Refreshed) -> str:
    if result.path is None:
        return "Nothing written: the home folder and / are never projects."
    found = counts(result.catalog)
    personal = f"{found['global']:,} global" + (f", {found['plugin']:,} plugin" if found["plugin"] else "")
    if found["global"] or found["plugin"]:
        personal += f" in .forge/{LOCAL}" if result.local_path else " in the same file"
    skipped = result.catalog.skipped
    return (
        f"{'Wrote' if result.changed else 'Unchanged:'} .forge/{REGISTRY}: "
        f"{counted(len(result.catalog.skills) - found['mcp'], 'skill')} ({found['project']:,} project, {personal}), "
        f"{skipped:,} skipped{' (see `forge doctor`)' if skipped else ''}."
    )


def _as_json(result: Refreshed) -> dict[str, object]:
    return {
        "path": result.path,
        "local_path": result.local_path,
        "changed": result.changed,
        "counts": counts(result.catalog),
        "skipped": result.catalog.skipped,
        "problems": [problem._asdict() for problem in result.catalog.problems if problem.kind != "excluded"],
    }
