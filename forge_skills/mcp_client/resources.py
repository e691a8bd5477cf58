"""Listing and reading the resources of granted servers. They are reference content, and never reach the disk."""

import asyncio
import base64
from collections.abc import Mapping
from typing import Any, NamedTuple

from mcp import Client, types

from forge_skills.errors import ForgeError
from forge_skills.mcp_client.connection import ServerFault, ask_all, connect, pages
from forge_skills.mcp_client.grants import MAX_DESCRIPTION, MAX_RESOURCES
from forge_skills.settings import Table


class Resource(NamedTuple):
    server: str
    uri: str
    name: str
    description: str
    mime_type: str | None
    template: bool  # the URI has {blanks} to fill in


class ResourceList(NamedTuple):
    resources: list[Resource]
    warning: str | None = None  # why the list is not whole


class Reading(NamedTuple):
    contents: list[dict[str, Any]]  # uri, mime_type, and text or a base64 blob
    size: int  # in bytes, before any cut
    truncated: bool


def list_resources(grants: Mapping[str, Table], limit: int, timeout: float) -> list[ResourceList]:
    """At most `limit` resources of each server. What arrived before a fault or the deadline is kept."""

    async def ask(server: str, grant: Table) -> ResourceList:
        found: list[Resource] = []
        try:
            async with connect(grant, timeout) as client:
                is_whole = await collect_resources(server, client, found, limit)
        except ServerFault as fault:
            if found:
                return ResourceList(found, fault.of(server, f"Its list was cut at {len(found):,}."))
            return ResourceList(found, fault.of(server))
        if is_whole:
            return ResourceList(found)
        return ResourceList(found, f"The list of {server} was cut at {limit:,}. Raise --limit.")

    return ask_all(ask, grants)


async def collect_resources(server: str, client: Client, found: list[Resource], limit: int) -> bool:
    """Add resources and then templates to `found`, and return whether that was all of them."""
    seen = set()
    for is_template in False, True:
        async for page in pages(client.list_resource_templates if is_template else client.list_resources):
            for item in page.resource_templates if is_template else page.resources:
                uri = _bounded(item.uri_template if is_template else item.uri)
                if uri in seen:
                    continue
                if len(found) == limit:
                    return False
                seen.add(uri)
                kind = _bounded(item.mime_type) or None
                found.append(Resource(server, uri, _bounded(item.name), _bounded(item.description), kind, is_template))
    return True


def _bounded(text: str | None) -> str:
    text = text or ""
    return text if len(text) <= MAX_DESCRIPTION else text[:MAX_DESCRIPTION] + " [cut]"


def read_resource(server: str, grant: Table, uri: str, limit: int, timeout: float) -> Reading:
    async def ask() -> types.ReadResourceResult:
        async with connect(grant, timeout) as client:
            return await client.read_resource(uri)

    try:
        parts = asyncio.run(ask()).contents
        bodies = [_bytes_of(part) for part in parts]
    except ServerFault as fault:
        raise ForgeError(fault.of(server, "`forge mcp resources` shows what it offers.")) from fault
    contents: list[dict[str, Any]] = []
    room = limit
    for part, body in zip(parts[:MAX_RESOURCES], bodies, strict=False):
        if room <= 0:
            break
        content = {"uri": _bounded(part.uri), "mime_type": _bounded(part.mime_type) or None}
        if isinstance(part, types.TextResourceContents):
            contents.append(content | {"text": body[:room].decode(errors="ignore")})  # drops half a character
        else:
            contents.append(content | {"blob": base64.b64encode(body[:room]).decode()})
        room -= len(body)
    return Reading(contents, sum(map(len, bodies)), room < 0 or len(contents) < len(parts))


def _bytes_of(part: types.TextResourceContents | types.BlobResourceContents) -> bytes:
    if isinstance(part, types.TextResourceContents):
        return part.text.encode(errors="replace")
    try:
        return base64.b64decode(part.blob)
    except ValueError as error:
        raise ServerFault("sent a blob that is not base64") from error
