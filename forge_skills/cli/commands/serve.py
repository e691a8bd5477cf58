import sys

import click

from forge_skills.cli.output import advise, current_workspace, say
from forge_skills.mcp_client.grants import require_extra


@click.command("serve")
@click.option("--port", metavar="N", type=click.IntRange(0, 65535), default=7437, help="7437, or 0 for a free one.")
@click.option(
    "--poll",
    metavar="SECONDS",
    type=click.FloatRange(0.1, 86400),
    default=10,
    help="How often to ask MCP servers for changes that they did not announce (10).",
)
def command(port: int, poll: float) -> None:
    """Serve the catalog to local clients over HTTP.

    Prints its address. Clients send a bearer token from tokens.json, beside your settings; /docs describes the routes.
    """
    require_extra()
    from forge_skills.server.daemon import serve
    from forge_skills.server.tokens import tokens_path

    def announce(address: str) -> None:
        say(address)
        sys.stdout.flush()
        advise(f"The routes are described at {address}/docs, and the tokens are in {tokens_path()}. Ctrl-C stops.")

    serve(current_workspace().start, port, poll, announce, lambda warning: advise(f"warning: {warning}"))
