import click

from ...mcp_client.grants import require_extra
from ..output import current_workspace, warn


@click.command("serve")
@click.option("--port", metavar="N", type=click.IntRange(0, 65535), default=7437, help="7437, or 0 for a free one.")
@click.option("--poll", metavar="SECONDS", type=click.FloatRange(0.1), default=10, help="How often to ask MCP servers.")
def command(port: int, poll: float) -> None:
    """Serve the catalog to local clients over HTTP.

    Prints its address. Clients send a bearer token from tokens.json, beside your settings; /docs describes the routes.
    """
    require_extra()
    from ...server.daemon import serve

    serve(current_workspace().start, port, poll, click.echo, warn)
