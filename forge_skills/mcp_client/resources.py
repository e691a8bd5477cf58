"""Listing and reading the resources of granted servers. They are reference content, and never reach the disk."""

import asyncio
import base64
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from mcp import Client, types

from ..errors import ForgeError
from ..settings import Table
from .connection import ServerFault, ask_all, connect, pages
from .grants import MAX_DESCRIPTION


class ResourceList(NamedTuple):
    resources: list[dict[str, Any]]  # as --json prints them
    warning: str | None = None  # why the list is not whole


def list_resources(grants: Mapping[str, Table], limit: int, timeout: float) -> list[ResourceList]:
    """At most `limit` resources of each server. What arrived before a fault or the deadline is kept."""

    async def ask(server: str, grant: Table) -> ResourceList:
        found: list[dict[str, Any]] = []
        try:
            async with connect(grant, timeout) as client:
                return await collect_resources(server, client, found, limit)
        except ServerFault as fault:
            return ResourceList(found, fault.of(server, f"Its list was cut at {len(found):,}."))

    return ask_all(ask, grants)


async def collect_resources(server: str, client: Client, found: list[dict[str, Any]], limit: int) -> ResourceList:
    for is_template in False, True:
        async for page in pages(client.list_resource_templates if is_template else client.list_resources):
            for item in page.resource_templates if is_template else page.resources:
                if len(found) == limit:
                    return ResourceList(found, f"The list of {server} was cut at {limit:,}. Raise --limit.")
                uri = item.uri_template if is_template else item.uri
                description = (item.description or "")[:MAX_DESCRIPTION]
                row = {"server": server, "uri": uri, "name": item.name, "description": description}
                found.append(row | {"mime_type": item.mime_type, "template": is_template})
    return ResourceList(found)


def as_json(listings: Iterable[ResourceList]) -> dict[str, Any]:
    found, warnings = [], []
    for listing in listings:
        found += listing.resources
        if listing.warning:
            warnings.append(listing.warning)
    return {"resources": found, "truncated": bool(warnings), "warnings": warnings}


def read_resource(server: str, grant: Table, uri: str, limit: int, timeout: float) -> dict[str, Any]:
    async def ask() -> dict[str, Any]:
        contents = []
        size = 0
        async with connect(grant, timeout) as client:
            for part in (await client.read_resource(uri)).contents:
                room = max(limit - size, 0)
                if isinstance(part, types.TextResourceContents):
                    body = part.text.encode()
                    shown = {"text": body[:room].decode(errors="ignore")}  # drops half a character
                else:
                    body = base64.b64decode(part.blob)
                    shown = {"blob": base64.b64encode(body[:room]).decode()}
                if room:
                    contents.append({"uri": part.uri, "mime_type": part.mime_type, **shown})
                size += len(body)
        return {"server": server, "contents": contents, "size": size, "truncated": size > limit}

    try:
        return asyncio.run(ask())
    except ServerFault as fault:
        raise ForgeError(fault.of(server, "`forge mcp resources` shows what it offers.")) from fault
