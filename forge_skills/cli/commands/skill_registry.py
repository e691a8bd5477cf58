import click

from ...registry import REGISTRY
from ...registry.refresh import differences
from ..options import json_option
from ..output import advise, current_workspace, say, say_json
from ..refresh import run_refresh


@click.group("skill-registry")
def command() -> None:
    """Keep the index .forge/skill-registry.md."""


@command.command()
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if the project's rows are out of date.")
@click.option("--force", is_flag=True, help="Read every skill again, trusting no cache.")
@click.option("--quiet", is_flag=True, help="For hooks: print no summary, and leave folders that are no project alone.")
@json_option
def refresh(check: bool, force: bool, quiet: bool, as_json: bool) -> int:
    """Scan project and global skills, and write the registry."""
    if not check:
        return run_refresh(force=force, quiet=quiet, as_json=as_json)
    found = differences(current_workspace(), force=force)
    if as_json:
        say_json({"current": not found, "differences": found})
    elif found or not quiet:
        say(*found or [f".forge/{REGISTRY} is up to date."])
    if found:
        advise("The registry is out of date. Run `forge skill-registry refresh` and commit the result.")
    return 1 if found else 0
