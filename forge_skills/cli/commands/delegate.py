import re
from typing import Any

import click

from ...agents.table import WIRED
from ..completion import complete_skill
from ..delegate import run_delegate


class _TaskCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A brief may open with a bullet or a rule. No option has a space in its name, so that is the task."""
        briefs = [argument for argument in args if re.match(r"-[^=\s]*\s", argument)]
        if len(briefs) == 1 and "--" not in args:
            args = [*(argument for argument in args if argument not in briefs), "--", *briefs]
        return super().parse_args(ctx, args)


@click.command("delegate", cls=_TaskCommand)
@click.argument("task")
@click.option("--file", "files", metavar="PATH", multiple=True, help="A file that the task is about. Repeatable.")
@click.option("--command", metavar="NAME", help="The slash command that the task runs under.")
@click.option(
    "--skill",
    "skills",
    metavar="NAME",
    multiple=True,
    shell_complete=complete_skill,
    help="Force a skill in. Repeatable.",
)
@click.option("--limit", metavar="N", type=click.IntRange(min=1), help="Select at most N skills, plus sub-skills.")
@click.option(
    "--agent",
    type=click.Choice(WIRED),
    help="Leave out the skills that are switched off in this agent.",
)
@click.option("--subagent", metavar="TYPE", help="The type of subagent that gets the task, such as Explore.")
@click.option("--judge", is_flag=True, help="Let a model choose. It is sent the task, and draws on your plan.")
@click.option("--suggest", is_flag=True, help="After the block, offer the doubtful skills with their descriptions.")
@click.option("--with-task", is_flag=True, help="Append the task, making a whole prompt.")
@click.option("--explain", is_flag=True, help="Show each candidate's confidence and signals on stderr.")
@click.option("--json", "as_json", is_flag=True, help="Print the selection and the candidates as JSON.")
def command(**options: Any) -> int:
    """Print the paths of the skills that a subagent should read.

    TASK is the subagent's task, or - to read it from stdin. When no skill applies, stdout is empty.

    A line `Skills: NAME, NAME` or `Skills: none` in the task makes the choice, beside the project's rules.
    """
    return run_delegate(**options)
