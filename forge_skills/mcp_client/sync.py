"""What forge asks of granted servers: their resources, their prompts, and word of changes to either."""

import asyncio
import base64
import itertools
import json
import shlex
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import anyio
import anyio.abc
import anyio.lowlevel
from mcp import Client, MCPError, types
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost

from forge_skills.errors import ForgeError
from forge_skills.files import MAX_FILE_BYTES
from forge_skills.mcp_client.connection import Connection, ServerFault, connect, failure, pages, run, run_together
from forge_skills.mcp_client.grants import (
    MAX_DESCRIPTION,
    MAX_PROMPT_BYTES,
    MAX_PROMPTS,
    MAX_RESOURCES,
    TIMEOUT_SECONDS,
    forget_all_but,
    granted,
    mark_stale,
    save_snapshot,
)
from forge_skills.mcp_client.prompts import Prompt, Snapshot, by_skill_name, grant_digest, read_snapshot
from forge_skills.settings import Settings, Table, load_settings
from forge_skills.skills.model import Skill
from forge_skills.text import clean, counted, one_line

# Listing and reading resources. They are reference content: nothing here reaches the catalog or the disk.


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

    @property
    def failed(self) -> bool:
        return bool(self.warning) and not self.resources


class Reading(NamedTuple):
    contents: list[dict[str, Any]]  # uri, mime_type, and text or a base64 blob
    size: int  # in bytes, before any cut
    truncated: bool


def list_resources(grants: Mapping[str, Table], limit: int, timeout: float) -> list[ResourceList]:
    """At most `limit` resources of each server. What arrived before a fault or the deadline is kept."""

    async def ask(server: str, grant: Table) -> ResourceList:
        found: list[Resource] = []
        try:
            async with connect(grant, timeout) as connection:
                is_whole = await collect_resources(server, connection.client, found, limit)
        except ServerFault as fault:
            if found:
                return ResourceList(found, failure(server, fault, f"Its list was cut at {len(found):,}."))
            return ResourceList(found, failure(server, fault))
        if is_whole:
            return ResourceList(found)
        return ResourceList(found, f"The list of {server} was cut at {limit:,}. Raise --limit.")

    return run_together(ask(server, grant) for server, grant in grants.items())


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
        async with connect(grant, timeout) as connection:
            return await connection.client.read_resource(uri)

    try:
        parts = run(ask()).contents
        bodies = [_bytes_of(part) for part in parts]
    except ServerFault as fault:
        raise ForgeError(failure(server, fault, "`forge mcp resources` shows what it offers.")) from fault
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


# Reading the lists of prompts into their snapshots.

_MAX_LIST_BYTES = MAX_FILE_BYTES // 2  # the snapshot must stay readable


class Synced(NamedTuple):
    server: str
    prompts: tuple[str, ...]  # their names as skills
    stale: bool
    warning: str | None


def sync(grants: Mapping[str, Table], timeout: float) -> list[Synced]:
    """Ask every server at once, so that the slowest sets the wait."""
    return run_together(_sync_one(server, grant, timeout) for server, grant in grants.items())


async def _sync_one(server: str, grant: Table, timeout: float) -> Synced:
    warning = None
    try:
        async with connect(grant, timeout) as connection:
            snapshot = Snapshot(grant_digest(grant), await list_prompts(connection.client))
    except ServerFault as fault:
        snapshot = mark_stale(server, str(fault))
        warning = stale_warning(server, fault, snapshot, "Check the server and its grant, then sync again.")
    else:
        save_snapshot(server, snapshot)
        if junk := connection.clues.junk_lines:
            warning = f"The MCP server {server} sent {counted(junk, 'line')} that forge ignored as not being MCP."
    return Synced(server, tuple(sorted(by_skill_name(server, snapshot.prompts))), bool(snapshot.failure), warning)


def stale_warning(server: str, fault: ServerFault, snapshot: Snapshot, advice: str) -> str:
    kept = f"Kept {counted(len(snapshot.prompts), 'prompt')}, marked stale. " if snapshot.prompts else ""
    return failure(server, fault, kept + advice)


async def list_prompts(client: Client) -> tuple[Prompt, ...]:
    """The whole list or a ServerFault: half a list would make prompts vanish that the server still has."""
    found: dict[str, Prompt] = {}
    room = _MAX_LIST_BYTES
    async for page in pages(client.list_prompts):
        for prompt in map(_trimmed, page.prompts):
            found.setdefault(prompt.name, prompt)
            room -= len(json.dumps(prompt))
            if len(found) > MAX_PROMPTS or room < 0:
                raise ServerFault(f"lists more than {MAX_PROMPTS:,} prompts or {_MAX_LIST_BYTES // 2**20} MiB")
    return tuple(found[name] for name in sorted(found))


def _trimmed(prompt: types.Prompt) -> Prompt:
    arguments = tuple(
        (argument.name, bool(argument.required), (argument.description or "")[:200])
        for argument in prompt.arguments or ()
    )
    return Prompt(prompt.name, (prompt.description or prompt.title or "")[:MAX_DESCRIPTION], arguments)


# Keeping snapshots and resource lists current: by notices where a server sends them, and by a poll regardless.

Warn = Callable[[str], None]

_GRANT_SECONDS = 1.0
_REST_SECONDS = 0.2  # between two readings, however many notices come
_LONGEST_RETRY_SECONDS = 30.0
_SIDE_JOB_SECONDS = 5.0  # for subscribing and for resources, neither of which may hold up the prompts
_NOTICES = (types.PromptListChangedNotification, types.ResourceListChangedNotification)


async def watch_grants(poll: float, resources: dict[str, ResourceList], warn: Warn) -> None:
    """Follow each granted server until cancelled, starting and stopping as the user's settings change."""
    running: dict[str, _Follower] = {}
    async with anyio.create_task_group() as tasks:
        while True:
            try:
                grants = load_settings(None).mcp
            except ForgeError:  # being edited; requests report it
                grants = {server: follower.grant for server, follower in running.items()}
            for server, follower in list(running.items()):
                if grants.get(server) != follower.grant:
                    follower.scope.cancel()
                    del running[server]
                    resources.pop(server, None)
                    forget_all_but(grants)
            for server in grants.keys() - running.keys():
                running[server] = _Follower(server, grants[server], poll, resources, warn)
                tasks.start_soon(running[server].run)
            await anyio.sleep(_GRANT_SECONDS)


class _Follower:
    def __init__(self, server: str, grant: Table, poll: float, resources: dict[str, ResourceList], warn: Warn) -> None:
        self.grant = grant
        self.scope = anyio.CancelScope()
        self._server = server
        self._poll = poll
        self._resources = resources
        self._warn = warn
        self._changed = asyncio.Event()
        self._failures = 0  # in a row; only the first is worth a warning

    async def run(self) -> None:
        with self.scope:
            while True:
                try:
                    await self._follow()
                except ForgeError as error:
                    await anyio.lowlevel.checkpoint_if_cancelled()  # a revoked server leaves no snapshot
                    self._report(error)
                backoff = 2 ** min(self._failures - 1, 10)
                await anyio.sleep(min(backoff, self._poll, _LONGEST_RETRY_SECONDS))

    def _report(self, error: ForgeError) -> None:
        warning = str(error)
        if isinstance(error, ServerFault):
            try:
                snapshot = mark_stale(self._server, str(error))
                warning = stale_warning(self._server, error, snapshot, "Forge keeps trying.")
            except ForgeError as second:
                warning = str(second)
            last = self._resources.get(self._server, ResourceList([]))
            self._resources[self._server] = last._replace(warning=warning)
        if not self._failures:
            self._warn(warning)
        self._failures += 1

    def _on_notice(self, notice: object) -> None:
        if isinstance(notice, _NOTICES):
            self._changed.set()

    async def _follow(self) -> None:
        async with (
            connect(self.grant, TIMEOUT_SECONDS, self._on_notice) as connection,
            anyio.create_task_group() as tasks,
        ):
            await tasks.start(self._listen, connection)  # before the first reading, so that no change falls between
            for reading in itertools.count():
                self._changed.clear()
                connection.set_timeout(TIMEOUT_SECONDS)
                prompts = await list_prompts(connection.client)
                save_snapshot(self._server, Snapshot(grant_digest(self.grant), prompts))
                if reading:  # one answer does not end an outage: the server may fail soon after every start
                    self._failures = 0
                connection.set_timeout()
                self._resources[self._server] = await self._list_resources(connection)
                await anyio.sleep(min(_REST_SECONDS, self._poll))
                with anyio.move_on_after(self._poll - _REST_SECONDS):
                    await self._changed.wait()

    async def _listen(self, connection: Connection, *, task_status: anyio.abc.TaskStatus[None]) -> None:
        """Servers of the older generation send notices unasked; the newer send them only on a subscription."""
        first = True
        while True:
            try:
                with anyio.move_on_after(_SIDE_JOB_SECONDS) as timeout:
                    subscription = connection.client.listen(prompts_list_changed=True, resources_list_changed=True)
                    async with subscription as notices:
                        timeout.deadline = float("inf")
                        if first:
                            first = False
                            task_status.started()
                        async for _ in notices:
                            self._changed.set()
                        self._changed.set()
            except (ListenNotSupportedError, MCPError):
                pass
            except SubscriptionLost:
                self._changed.set()  # the reading shows whether the server has gone too
            if first:
                return task_status.started()
            await anyio.sleep(self._poll)

    async def _list_resources(self, connection: Connection) -> ResourceList:
        found: list[Resource] = []
        try:
            with anyio.move_on_after(_SIDE_JOB_SECONDS):
                if await collect_resources(self._server, connection.client, found, MAX_RESOURCES):
                    return ResourceList(found)
        except (MCPError, ServerFault, ValueError):
            pass
        return ResourceList(found, f"The list of {self._server} was cut at {len(found):,}. See `forge mcp resources`.")


# Fetching one prompt's text.


def prompt_text(settings: Settings, skill: Skill, arguments: Mapping[str, str]) -> str:
    """Call prompts/get on the skill's server, and return the messages as text. Raises ForgeError."""
    return run(fetch_prompt(settings, skill, arguments))


async def fetch_prompt(settings: Settings, skill: Skill, arguments: Mapping[str, str]) -> str:
    server = skill.server or ""
    grant = granted(settings, [server])[server]
    snapshot = read_snapshot(server)
    prompt = by_skill_name(server, snapshot.prompts).get(skill.name) if snapshot else None
    if prompt is None:
        raise ForgeError(f"{skill.name} is no longer among the prompts of {server}. Run `forge mcp sync`.")
    _check_arguments(skill.name, prompt, arguments)

    try:
        async with connect(grant, TIMEOUT_SECONDS) as connection:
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


def _as_text(server: str, messages: list[types.PromptMessage]) -> str:
    is_dialogue = any(message.role != "user" for message in messages)
    parts = []
    for message in messages:
        speaker = f"[{message.role}]\n" if is_dialogue else ""
        parts.append(speaker + _content(server, message.content).rstrip("\r\n"))
    data = "\n\n".join(parts).encode(errors="replace")
    text = clean(data[:MAX_PROMPT_BYTES].decode(errors="ignore").replace("\r\n", "\n"))
    if len(data) > MAX_PROMPT_BYTES:
        text += f"\n\n[Cut at {MAX_PROMPT_BYTES:,} of {len(data):,} bytes.]"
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
