"""Fetching a prompt's text. This module imports without the extra, so that it can say how to install it."""

import shlex
from collections.abc import Mapping
from typing import TYPE_CHECKING

from forge_skills.catalog.prompts import Prompt, by_skill_name, read_snapshot
from forge_skills.core.errors import ForgeError
from forge_skills.core.model import Skill
from forge_skills.core.settings import Settings
from forge_skills.core.text import clean, one_line
from forge_skills.mcp_client import limits
from forge_skills.mcp_client.grants import granted, require_extra

if TYPE_CHECKING:
    from mcp import types


def prompt_text(settings: Settings, skill: Skill, arguments: Mapping[str, str]) -> str:
    """Call prompts/get on the skill's server, and return the messages as text. Raises ForgeError."""
    require_extra()
    from forge_skills.mcp_client.connection import run

    return run(fetch_prompt(settings, skill, arguments))


async def fetch_prompt(settings: Settings, skill: Skill, arguments: Mapping[str, str]) -> str:
    from forge_skills.mcp_client.connection import ServerFault, connect, failure

    server = skill.server or ""
    grant = granted(settings, [server])[server]
    snapshot = read_snapshot(server)
    prompt = by_skill_name(server, snapshot.prompts).get(skill.name) if snapshot else None
    if prompt is None:
        raise ForgeError(f"{skill.name} is no longer among the prompts of {server}. Run `forge mcp sync`.")
    _check_arguments(skill.name, prompt, arguments)

    try:
        async with connect(grant, limits.TIMEOUT_SECONDS) as connection:
            result = await connection.client.get_prompt(prompt.name, dict(arguments))
    except ServerFault as fault:
        advice = "Check the server and the arguments; `forge mcp sync` shows whether it still has this prompt."
        raise ForgeError(failure(server, fault, advice)) from fault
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


def _as_text(server: str, messages: "list[types.PromptMessage]") -> str:
    is_dialogue = any(message.role != "user" for message in messages)
    parts = []
    for message in messages:
        speaker = f"[{message.role}]\n" if is_dialogue else ""
        parts.append(speaker + _content(server, message.content).rstrip("\r\n"))
    data = "\n\n".join(parts).encode(errors="replace")
    text = clean(data[: limits.MAX_PROMPT_BYTES].decode(errors="ignore").replace("\r\n", "\n"))
    if len(data) > limits.MAX_PROMPT_BYTES:
        text += f"\n\n[Cut at {limits.MAX_PROMPT_BYTES:,} of {len(data):,} bytes.]"
    return text + "\n"


def _content(server: str, content: "types.ContentBlock") -> str:
    if content.type == "text":
        return content.text
    if content.type == "resource_link":
        return f"[Resource: read it with `{one_line(shlex.join(['forge', 'mcp', 'read', server, content.uri]))}`]"
    if content.type == "resource":
        text = getattr(content.resource, "text", "[Binary content, left out.]")
        return f"[Resource {one_line(content.resource.uri)}]\n{text}"
    return f"[{content.type.capitalize()} of type {one_line(content.mime_type)}, left out.]"
