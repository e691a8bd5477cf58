import json
import sys
from pathlib import Path

import click

from ...builder.answers import MAX_ANSWERS_BYTES, Answers, Kind, parse_answers
from ...errors import ForgeError
from ...files import read_bytes, reason
from ...places import portable
from ...registry.refresh import refresh
from ...skills.scan import scan
from ...text import decode
from ..output import advise, can_ask, current_workspace, read_input, say, warn, warn_if_ignored


@click.command("new")
@click.argument("kind", type=click.Choice(["skill", "agent"]))
@click.option("--answers", "file", metavar="FILE", type=click.Path(), help="Take the answers from JSON; - is stdin.")
@click.option("--dry-run", is_flag=True, help="Print the file's exact text, and write nothing.")
@click.option("--yes", is_flag=True, help="Install without asking.")
def command(kind: Kind, file: str | None, dry_run: bool, yes: bool) -> None:
    """Build a skill or a subagent by interview.

    The file is validated and previewed, and installed in the project only once you confirm. Nothing is overwritten.
    The answers' keys are name, purpose, trigger, paths, tools, adapters, persona, must and must_not.
    """
    from ...builder.drafts import draft, install, require_room

    if file is None and not can_ask():
        raise click.UsageError("The interview needs a terminal. Pass the answers with --answers FILE.")
    workspace = current_workspace()
    project, catalog = workspace.require_project(), scan(workspace)
    if file is None:
        from ..interview import interview

        answers = interview(kind, lambda answers: require_room(workspace, catalog, kind, answers))
    else:
        answers = _read_answers(file)
    made = draft(workspace, catalog, kind, answers)
    _preview(made.files, project, dry_run=dry_run)
    advise("")
    warn(*made.warnings)
    if dry_run:
        return
    if not yes:
        if not can_ask():
            raise ForgeError("Nothing was written: there is no terminal to confirm on. Add --yes to install.")
        from ..interactive import confirm

        if not confirm(f"Install the {kind} {answers.name}?", default=True):
            advise(f"Nothing was written. To change an answer, edit this and give it to `forge new {kind} --answers`:")
            advise(json.dumps(answers._asdict(), ensure_ascii=False))
            return
    install(project, made.files)
    say(*(f"Created {path}" for path in made.files))
    warn_if_ignored(project, made.files)
    try:
        refresh(workspace)
    except ForgeError as error:
        warn(f"The registry was not refreshed. {error}")


def _read_answers(file: str) -> Answers:
    if file == "-":
        return parse_answers(read_input(MAX_ANSWERS_BYTES, "input"), "the input")
    try:
        return parse_answers(decode(read_bytes(file, MAX_ANSWERS_BYTES)), file)
    except OSError as error:
        raise ForgeError(f"Cannot read {file}: {reason(error)}. Name a JSON file, or - for stdin.") from error


def _preview(files: dict[Path, str], project: str, *, dry_run: bool) -> None:
    """It goes to stderr. In a dry run the first file is the result, and goes to stdout."""
    for number, (path, text) in enumerate(files.items()):
        advise("", f"==> {portable(path, project)} <==")
        print(text, end="", file=sys.stdout if dry_run and number == 0 else sys.stderr, flush=True)
