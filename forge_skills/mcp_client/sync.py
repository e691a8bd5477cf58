"""Asking granted servers for their lists of prompts, and for one prompt's text."""

import asyncio
import json
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from mcp import Client, types

from forge_skills.errors import ForgeError
from forge_skills.files import MAX_FILE_BYTES
from forge_skills.mcp_client.connection import ServerFault, ask_all, connect, pages
from forge_skills.mcp_client.grants import MAX_DESCRIPTION, TIMEOUT_SECONDS, granted
from forge_skills.mcp_client.prompts import Prompt, Snapshot, by_skill_name, grant_digest, read_snapshot, save_snapshot
from forge_skills.settings import Settings, Table
from forge_skills.skills.model import Skill
from forge_skills.text import clean, counted, one_line

_MAX_PROMPTS = 5_000
_MAX_LIST_BYTES = MAX_FILE_BYTES // 2  # the snapshot must stay readable
_MAX_PROMPT_BYTES = 2**20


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
            warning = mark_stale(server, fault, "Check the server and its grant, then sync again.")
        names = by_skill_name(server, read_snapshot(server).prompts)
        return Synced(server, tuple(sorted(names)), bool(warning), warning)

    return ask_all(ask, grants)


async def save_prompts(server: str, grant: Table, client: Client) -> None:
    """The whole list or a ServerFault: half a list would make prompts vanish that the server still has."""
    found: dict[str, Prompt] = {}
    room = _MAX_LIST_BYTES
    async for page in pages(client.list_prompts):
        for prompt in map(_trimmed, page.prompts):
            found.setdefault(prompt.name, prompt)
            room -= len(json.dumps(prompt))
            if len(found) > _MAX_PROMPTS or room < 0:
                raise ServerFault(f"lists more than {_MAX_PROMPTS:,} prompts or {_MAX_LIST_BYTES // 2**20} MiB")
    save_snapshot(server, Snapshot(grant_digest(grant), tuple(sorted(found.values()))))


def mark_stale(server: str, fault: ServerFault, advice: str) -> str:
    """Keep the last good prompts, and return the warning."""
    snapshot = read_snapshot(server)._replace(failure=str(fault))
    save_snapshot(server, snapshot)
    if snapshot.prompts:
        advice = f"Kept {counted(len(snapshot.prompts), 'prompt')}, marked stale. {advice}"
    return fault.of(server, advice)


def _trimmed(prompt: types.Prompt) -> Prompt:
    arguments = tuple(
        (argument.name, bool(argument.required), (argument.description or "")[:200])
        for argument in prompt.arguments or ()
    )
    return Prompt(prompt.name, (prompt.description or prompt.title or "")[:MAX_DESCRIPTION], arguments)


def prompt_text(settings: Settings, skill: Skill, arguments: Mapping[str, str]) -> str:
    """Call prompts/get on the skill's server, and return the messages as text. Raises ForgeError."""
    return asyncio.run(fetch_prompt(settings, skill, arguments))


async def fetch_prompt(settings: Settings, skill: Skill, arguments: Mapping[str, str]) -> str:
    server = skill.server or ""
    grant = granted(settings, [server])[server]
    prompt = by_skill_name(server, read_snapshot(server).prompts).get(skill.name)
    if prompt is None:
        raise ForgeError(f"{skill.name} is no longer among the prompts of {server}. Run `forge mcp sync`.")
    _check_arguments(skill.name, prompt, arguments)

    try:
        async with connect(grant, TIMEOUT_SECONDS) as client:
            result = await client.get_prompt(prompt.name, dict(arguments))
    except ServerFault as fault:
        advice = "Check the server and the arguments; `forge mcp sync` shows whether it still has this prompt."
        raise ForgeError(fault.of(server, advice)) from fault
    return _as_text(server, result.messages)


def _check_arguments(name: str, prompt: Prompt, given: Mapping[str, str]) -> None:
    faults = []
    missing = []
    for key, required, about in prompt.arguments:
        if required and key not in given:
            missing.append(f"{key} ({about.rstrip('.')})" if about else key)
    if missing:
        noun = "argument" if len(missing) == 1 else "arguments"
        faults.append(f"is missing the {noun} {', '.join(missing)}")
    if unknown := sorted(given.keys() - {key for key, _, _ in prompt.arguments}):
        faults.append(f"has no argument {', '.join(unknown)}")
    if faults:
        raise ForgeError(one_line(f"{name} {' and '.join(faults)}. Usage: forge load {name} {prompt.hint}"))


def _as_text(server: str, messages: list[types.PromptMessage]) -> str:
    is_dialogue = any(message.role != "user" for message in messages)
    parts = []
    for message in messages:
        speaker = f"[{message.role}]\n" if is_dialogue else ""
        parts.append(speaker + _content(server, message.content).rstrip("\r\n"))
    data = "\n\n".join(parts).encode(errors="replace")
    text = clean(data[:_MAX_PROMPT_BYTES].decode(errors="ignore").replace("\r\n", "\n"))
    if len(data) > _MAX_PROMPT_BYTES:
        text += f"\n\n[Cut at {_MAX_PROMPT_BYTES:,} of {len(data):,} bytes.]"
    return text + "\n"


def _content(server: str, content: types.ContentBlock) -> str:
    if content.type == "text":
        return content.text
    if content.type == "resource_link":
        return f"[Resource: read it with `{one_line(shlex.join(['forge', 'mcp', 'read', server, content.uri]))}`]"
    if content.type == "resource":
        text = getattr(content.resource, "text", "[Binary content, left out.]")
        return f"[Resource {one_line(content.resource.uri)}]\n{text}"
    return f"[{content.type.capitalize()} of type {one_line(content.mime_type)}, left out.]"
