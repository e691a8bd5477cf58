"""What `forge skill-registry refresh` prints, with or without click."""

from ..errors import WriteRefused
from ..registry import LOCAL, REGISTRY
from ..registry.refresh import Refreshed, refresh
from ..skills.model import NOT_UNICODE, Catalog
from ..skills.scan import scan
from ..text import counted
from .output import advise, current_workspace, say, say_json, warn


def run_refresh(*, force: bool, quiet: bool, as_json: bool) -> int:
    workspace = current_workspace()
    is_stray = quiet and not workspace.marked and not any(skill.in_repository for skill in scan(workspace).skills)
    try:
        result = refresh(workspace, force=force, unasked=is_stray)
    except WriteRefused as error:
        if not quiet:
            raise
        advise(f"forge: {error}")  # a read-only checkout must not fail every session's start
        return 0
    if as_json:
        catalog = result.catalog
        files = {"path": result.path, "local_path": result.local_path, "changed": result.changed}
        say_json({**files, "counts": counts(catalog), "skipped": catalog.skipped, "problems": problems(catalog)})
    elif not quiet:
        say(summary(result))
    advise(*(f"forge: {note}" for note in result.notes))
    paths = [problem.path for problem in result.catalog.problems if problem.message == NOT_UNICODE]
    if paths and not quiet:
        warn(f"{counted(len(paths), 'file')} not saved as UTF-8, such as {paths[0]}. Save each as UTF-8.")
    return 0


def counts(catalog: Catalog) -> dict[str, int]:
    found = dict.fromkeys(("project", "global", "plugin", "mcp"), 0)
    for skill in catalog.skills:
        found["mcp" if skill.server else "plugin" if skill.plugin else skill.scope] += 1
    return found


def problems(catalog: Catalog) -> list[dict[str, str]]:
    return [problem._asdict() for problem in catalog.problems if problem.kind != "excluded"]


def summary(result: Refreshed) -> str:
    if not (result.path or result.local_path):
        return "Nothing written: the home folder and / are never projects."
    found = counts(result.catalog)
    total = counted(len(result.catalog.skills) - found.pop("mcp"), "skill")
    origins = ", ".join(f"{count:,} {origin}" for origin, count in found.items() if count or origin != "plugin")
    where = f".forge/{REGISTRY}" if result.path else ""
    if result.local_path:
        shared = f"{where} (what git would commit) and " if where else ""
        where = f"{shared}.forge/{LOCAL} (all; git ignores it)"
    skipped = f"{result.catalog.skipped:,} skipped"
    if result.catalog.skipped:
        skipped += " (see `forge doctor`)"
    return f"{'Wrote' if result.changed else 'Unchanged:'} {where}: {total} ({origins}), {skipped}."
