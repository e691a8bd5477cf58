import signal
import sys

import click

from ...config_editor import change_user_settings
from ...errors import ForgeError
from ...files import remove_quietly
from ...mcp_client import grants
from ...mcp_client.grants import granted, require_extra
from ...mcp_client.prompts import snapshot_path
from ...places import user_settings_path
from ...text import clean, counted
from ..display import say_table
from ..options import json_option
from ..output import advise, current_workspace, say, say_json, warn

_NONE_GRANTED = "No MCP server is granted. Grant one with `forge mcp grant NAME`."
_timeout = click.option(
    "--timeout", metavar="SECONDS", type=click.FloatRange(0.1), default=grants.TIMEOUT_SECONDS, help="Per server (20)."
)


@click.group("mcp")
def command() -> None:
    """Use MCP prompts as skills, or serve the catalog over MCP."""


@command.command()
@click.argument("name")
@click.option("--yes", "-y", is_flag=True, help="Show the server's command, but do not ask.")
def grant(name: str, yes: bool) -> None:
    """Let forge use a server from the project's .mcp.json.

    Shows what would run, asks, and copies the entry to your own settings. The grant holds in every project.
    """
    workspace = current_workspace()
    entry = grants.offered(workspace, name)
    if workspace.settings.mcp.get(name) == entry:
        say(f"{name} is already granted.")
        return
    advise(f".mcp.json describes {name} as:", *(f"  {line}" for line in grants.describe_grant(entry)))
    if name in workspace.settings.mcp:
        advise(f"This replaces your present grant for {name}.")
    if not yes:
        advise("Let forge use this, as you? [y/N]")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise ForgeError("Nothing was granted. Answer y, or pass --yes, to grant it.")
    change_user_settings("mcp", name, entry)
    say(f"Granted {name} in {user_settings_path()}.")
    advise("Run `forge mcp sync` to list its prompts as skills.")


@command.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Remove a server's grant, and its prompts with it."""
    granted(current_workspace().settings, [name])
    change_user_settings("mcp", name, None)
    remove_quietly(snapshot_path(name))
    say(f"Revoked {name}.")


@command.command()
@click.argument("servers", metavar="[SERVER]...", nargs=-1)
@_timeout
@json_option
def sync(servers: tuple[str, ...], timeout: float, as_json: bool) -> None:
    """Read the granted servers' prompts into the catalog.

    Each becomes the skill mcp__SERVER__PROMPT. A server that fails costs one warning, and keeps its last prompts.
    """
    require_extra()
    from ...mcp_client import sync as syncing

    results = syncing.sync(granted(current_workspace().settings, servers), timeout)
    if as_json:
        say_json({"servers": [result._asdict() for result in results]})
    else:
        for result in results:
            stale = " (stale)" if result.stale else ""
            say(f"{result.server}: {counted(len(result.prompts), 'prompt')}{stale}")
    warn(*(result.warning for result in results if result.warning))
    if not results:
        advise(_NONE_GRANTED)


@command.command()
@click.argument("servers", metavar="[SERVER]...", nargs=-1)
@click.option("--limit", metavar="N", type=click.IntRange(1), default=grants.MAX_RESOURCES, help="Per server (200).")
@_timeout
@json_option
def resources(servers: tuple[str, ...], limit: int, timeout: float, as_json: bool) -> int:
    """List the granted servers' resources."""
    require_extra()
    from ...mcp_client import resources

    listings = resources.list_resources(granted(current_workspace().settings, servers), limit, timeout)
    answer = resources.as_json(listings)
    rows = [(row["server"], row["uri"], row["name"], row["description"]) for row in answer["resources"]]
    if as_json:
        say_json(answer)
    elif rows:
        say_table(("Server", "URI", "Name", "Description"), rows)
    elif not answer["warnings"]:
        advise("No resources are offered." if listings else _NONE_GRANTED)
    warn(*answer["warnings"])
    return 3 if listings and len(answer["warnings"]) == len(listings) and not rows else 0


@command.command()
@click.argument("words", metavar="[SERVER] URI", nargs=-1, required=True)
@click.option("--max-bytes", metavar="N", type=click.IntRange(1), default=2**18, help="Cut at N bytes (256 KiB).")
@_timeout
@json_option
def read(words: tuple[str, ...], max_bytes: int, timeout: float, as_json: bool) -> None:
    """Print one resource.

    SERVER may be left out when only one is granted. Binary content is printed only with --json, as base64.
    """
    require_extra()
    from ...mcp_client.resources import read_resource

    *servers, uri = words
    chosen = granted(current_workspace().settings, servers[:1])
    if not chosen:
        raise ForgeError(_NONE_GRANTED)
    if len(servers) > 1 or len(chosen) > 1:
        raise click.UsageError("Name one server and one URI. `forge mcp resources` lists both.")
    [(server, entry)] = chosen.items()
    reading = read_resource(server, entry, uri, max_bytes, timeout)
    if as_json:
        say_json(reading)
    for part in [] if as_json else reading["contents"]:
        if "text" in part:
            sys.stdout.write(clean(part["text"].replace("\r\n", "\n")).removesuffix("\n") + "\n")
        else:
            advise(f"{part['uri']} is binary. --json gives it as base64.")
    if reading["truncated"]:
        warn(f"The content, {reading['size']:,} bytes in all, was cut at {max_bytes:,}. Raise --max-bytes.")


@command.command()
def serve() -> None:
    """Offer the catalog to an agent over stdio.

    The agent gets the tools skill_search and skill_load. This is the command to put in its MCP settings.
    """
    require_extra()
    from ...server.mcp_tools import tool_server

    for number in signal.SIGINT, signal.SIGTERM:  # the SDK reads stdin in a thread that no exception interrupts
        signal.signal(number, signal.SIG_DFL)
    tool_server(current_workspace().start).run()
