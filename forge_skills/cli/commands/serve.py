import sys

import click

from forge_skills.cli.output import advise, current_workspace, say
from forge_skills.mcp_client.grants import POLL_SECONDS, require_extra


@click.command("serve")
@click.option(
    "--port",
    metavar="N",
    type=click.IntRange(0, 65535),
    default=7437,
    show_default=True,
    help="The port on 127.0.0.1; 0 takes a free one.",
)
@click.option(
    "--poll",
    metavar="SECONDS",
    type=click.FloatRange(0.1, 86400),
    default=POLL_SECONDS,
    show_default=True,
    help="How often to ask MCP servers for changes that they did not announce.",
)
def command(port: int, poll: float) -> None:
    """Serve the catalog to local clients over HTTP.

    Prints its address. Clients send a bearer token from tokens.json, beside your settings; /docs describes the routes.
    """
    require_extra()
    from forge_skills.server.daemon import serve, tokens_path

    def announce(address: str) -> None:
        say(address)
        sys.stdout.flush()
        advise(f"The routes are described at {address}/docs, and the tokens are in {tokens_path()}. Ctrl-C stops.")

    serve(current_workspace().start, port, poll, announce, lambda warning: advise(f"warning: {warning}"))
