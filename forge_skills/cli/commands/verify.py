import sys

import click

from ...skills.scan import scan
from ...verify.verdict import MAX_INPUT_BYTES, verify
from ..completion import complete_skill
from ..options import json_option
from ..output import advise, current_workspace, read_input, say, say_json, warn

_WORDS = {True: "followed", False: "NOT followed", None: "not checked"}
_SIGNS = {"read": "read", "mention": "mentioned"}  # these show only that a subagent met a skill


@click.command("verify")
@click.argument("names", metavar="SKILL...", nargs=-1, required=True, shell_complete=complete_skill)
@json_option
def command(names: tuple[str, ...], as_json: bool) -> int:
    """Check that a subagent read or followed its skills.

    Reads its output or transcript on stdin. Each skill is judged by its patterns under [verify] in config.toml, else by
    a read of its file, else by a mention. Exits 1 if any fails.
    """
    if sys.stdin and sys.stdin.isatty():
        raise click.UsageError("Pipe in the subagent's output or transcript: forge verify SKILL < FILE")
    workspace = current_workspace()
    output = read_input(MAX_INPUT_BYTES, "transcript")
    if not output.strip():  # a broken pipeline would otherwise pass every forbid pattern without a word
        warn("the input is empty. Pipe in the subagent's output or transcript.")
    verdicts = verify(workspace, scan(workspace), names, output)
    outcomes = {verdict.followed for verdict in verdicts}
    if as_json:
        say_json({"followed": outcomes == {True}, "skills": [verdict._asdict() for verdict in verdicts]})
    for verdict in verdicts:
        if not as_json:
            outcome = f"{_WORDS[verdict.followed]} ({verdict.method}, "
            if verdict.followed and verdict.method in _SIGNS:
                outcome = f"{_SIGNS[verdict.method]} ("
            say(f"{verdict.name}: {outcome}confidence {verdict.confidence:.2f})")
            say(*(f"  {line}" for line in verdict.evidence))
        if verdict.followed is None:
            advise(f"forge: {verdict.name}: {verdict.evidence[0]}")
    return 1 if False in outcomes else 3 if None in outcomes else 0
