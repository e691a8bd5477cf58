"""The options that several commands share."""

import click

from ..settings import Workspace
from ..sources.records import TIMEOUT
from .output import warn

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
source_timeout = click.option(
    "--timeout",
    type=click.FloatRange(0.1, 3600),
    default=TIMEOUT,
    metavar="SECONDS",
    help="How long a source may take to answer (10).",
)


def warn_of_replaced_sources(workspace: Workspace) -> None:
    settings = workspace.settings
    for name, table in settings.project_sources.items():
        if settings.user_sources.get(name, table) != table:
            warn(f"the project's source {name} replaces your own of that name.")
