"""Asking granted servers for their lists of prompts, and for one prompt's text."""

import asyncio
import json
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from mcp import Client, types

from ..errors import ForgeError
from ..files import MAX_FILE_BYTES
from ..settings import Settings, Table
from ..skills.model import Skill
from ..text import clean, one_line
from .connection import ServerFault, ask_all, connect, pages
from .grants import MAX_DESCRIPTION, TIMEOUT_SECONDS
from .prompts import Prompt, Snapshot, by_skill_name, grant_digest, read_snapshot, save_snapshot

_MAX_LIST_BYTES = MAX_FILE_BYTES // 2  # the snapshot must stay readable


class Synced(NamedTuple):
    server: str
    prompts: tuple[str, ...]  # their names as skills
    stale: bool
    warning: str | None


def sync(grants: Mapping[str, Table], timeout: float) -> list[Synced]:
    async def ask(server: str, grant: Table) -> Synced:
        warning = None
        try:
            async with connect(grant, timeout) as client:
                await save_prompts(server, grant, client)
        except ServerFault as fault:
            mark_stale(server, fault)
            warning = fault.of(server, "Check it and its grant, then sync again.")
        names = by_skill_name(server, read_snapshot(server).prompts)
        return Synced(server, tuple(sorted(names)), bool(warning), warning)

    return ask_all(ask, grants)


async def save_prompts(server: str, grant: Table, client: Client) -> None:
    """The whole list or a ServerFault: half a list would make prompts vanish that the server still has."""
    found: dict[str, Prompt] = {}
    room = _MAX_LIST_BYTES
    async for page in pages(client.list_prompts):
        for item in page.prompts:
            arguments = tuple((each.name, bool(each.required), each.description or "") for each in item.arguments or ())
            prompt = Prompt(item.name, (item.description or item.title or "")[:MAX_DESCRIPTION], arguments)
            found.setdefault(prompt.name, prompt)
            room -= len(json.dumps(prompt))
            if room < 0:
                raise ServerFault(f"lists more than {_MAX_LIST_BYTES // 2**20} MiB of prompts")
    save_snapshot(server, Snapshot(grant_digest(grant), tuple(sorted(found.values()))))


def mark_stale(server: str, fault: ServerFault) -> None:
    save_snapshot(server, read_snapshot(server)._replace(failure=str(fault)))


def prompt_text(settings: Settings, skill: Skill, arguments: Mapping[str, str]) -> str:
    server = skill.server or ""
    prompt = by_skill_name(server, read_snapshot(server).prompts).get(skill.name)
    if prompt is None:
        raise ForgeError(f"{skill.name} is no longer among the prompts of {server}. Run `forge mcp sync`.")
    faults = [f"has no argument {key}" for key in sorted(arguments.keys() - {key for key, _, _ in prompt.arguments})]
    for key, is_required, about in prompt.arguments:
        if is_required and key not in arguments:
            faults.append(f"is missing the argument {key} ({about.rstrip('.') or 'required'})")
    if faults:
        raise ForgeError(one_line(f"{skill.name} {' and '.join(faults)}. Usage: forge load {skill.name} {prompt.hint}"))

    async def ask() -> types.GetPromptResult:
        async with connect(settings.mcp[server], TIMEOUT_SECONDS) as client:
            return await client.get_prompt(prompt.name, dict(arguments))

    try:
        messages = asyncio.run(ask()).messages
    except ServerFault as fault:
        raise ForgeError(fault.of(server, "`forge mcp sync` shows whether it still has this prompt.")) from fault
    is_dialogue = any(message.role != "user" for message in messages)
    parts = []
    for message in messages:
        speaker = f"[{message.role}]\n" if is_dialogue else ""
        parts.append(speaker + _content(server, message.content).rstrip("\r\n"))
    return clean("\n\n".join(parts).replace("\r\n", "\n")) + "\n"


def _content(server: str, content: types.ContentBlock) -> str:
    if content.type == "text":
        return content.text
    if content.type == "resource_link":
        return f"[Resource: read it with `{one_line(shlex.join(['forge', 'mcp', 'read', server, content.uri]))}`]"
    if content.type == "resource":
        text = getattr(content.resource, "text", "[Binary content, left out.]")
        return f"[Resource {one_line(content.resource.uri)}]\n{text}"
    return f"[{content.type.capitalize()} of type {one_line(content.mime_type)}, left out.]"
