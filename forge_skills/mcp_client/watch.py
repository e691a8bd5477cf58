"""Keeping the granted servers' prompts and resource lists current: by their notices, and by a poll regardless."""

import asyncio
import itertools
import math
from collections.abc import Callable, Mapping
from contextlib import suppress

import anyio
from mcp import Client, MCPError, types
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost

from forge_skills.errors import ForgeError
from forge_skills.mcp_client.connection import ServerFault, connect
from forge_skills.mcp_client.grants import MAX_RESOURCES, TIMEOUT_SECONDS
from forge_skills.mcp_client.prompts import forget_all_but
from forge_skills.mcp_client.resources import Resource, ResourceList, collect_resources
from forge_skills.mcp_client.sync import mark_stale, save_prompts
from forge_skills.settings import Table, load_settings

_REST_SECONDS = 0.2  # between two readings, however many notices come
_LONGEST_RETRY_SECONDS = 30
_RESOURCES_SECONDS = 5  # they must not hold up the prompts


class Watcher:
    def __init__(self, poll: float, warn: Callable[[str], None]) -> None:
        self.resources: dict[str, ResourceList] = {}
        self._poll, self._warn = poll, warn
        self._failures: dict[str, int] = {}  # in a row; only the first is worth a warning

    async def run(self) -> None:
        """Follow each granted server until cancelled. A change in the grants starts them all again."""
        grants = _grants_now({})
        while True:
            followed = grants
            async with anyio.create_task_group() as tasks:
                for server, grant in followed.items():
                    tasks.start_soon(self._keep_following, server, grant)
                while (grants := _grants_now(followed)) == followed:
                    await anyio.sleep(1)
                tasks.cancel_scope.cancel()
            self.resources.clear()
            forget_all_but(grants)

    async def _keep_following(self, server: str, grant: Table) -> None:
        self._failures[server] = 0
        while True:
            try:
                await self._follow(server, grant)
            except ForgeError as error:
                warning = str(error)
                if isinstance(error, ServerFault):
                    warning = error.of(server)
                    with suppress(ForgeError):  # the cache cannot be written
                        warning = mark_stale(server, error, "Forge keeps trying.")
                self.resources[server] = self.resources.get(server, ResourceList([]))._replace(warning=warning)
                if not self._failures[server]:
                    self._warn(warning)
            await anyio.sleep(min(2 ** self._failures[server], self._poll, _LONGEST_RETRY_SECONDS))
            self._failures[server] += 1

    async def _follow(self, server: str, grant: Table) -> None:
        changed = asyncio.Event()

        async def on_message(message: object) -> None:
            if isinstance(message, types.PromptListChangedNotification | types.ResourceListChangedNotification):
                changed.set()

        with anyio.move_on_after(TIMEOUT_SECONDS) as limit:
            async with connect(grant, math.inf, on_message) as client, anyio.create_task_group() as tasks:
                tasks.start_soon(self._subscribe, client, changed)
                for reading in itertools.count():
                    changed.clear()
                    limit.deadline = anyio.current_time() + TIMEOUT_SECONDS
                    await save_prompts(server, grant, client)
                    limit.deadline = math.inf
                    if reading:  # one answer does not end an outage: the server may fail soon after every start
                        self._failures[server] = 0
                    self.resources[server] = await _resources(server, client)
                    await anyio.sleep(_REST_SECONDS)
                    with anyio.move_on_after(self._poll - _REST_SECONDS):
                        await changed.wait()
        raise ServerFault(f"did not finish answering within {TIMEOUT_SECONDS:g} s")

    async def _subscribe(self, client: Client, changed: asyncio.Event) -> None:
        """Servers of the older generation send notices unasked; the newer send them only on a subscription."""
        with suppress(ListenNotSupportedError, MCPError):
            while True:
                with suppress(SubscriptionLost):
                    async with client.listen(prompts_list_changed=True, resources_list_changed=True) as notices:
                        changed.set()  # so that no change falls between the first reading and now
                        async for _ in notices:
                            changed.set()
                changed.set()  # the reading shows whether the server has gone too
                await anyio.sleep(self._poll)


def _grants_now(last: Mapping[str, Table]) -> Mapping[str, Table]:
    try:
        return load_settings(None).mcp
    except ForgeError:  # being edited; requests report it
        return last


async def _resources(server: str, client: Client) -> ResourceList:
    found: list[Resource] = []
    with suppress(MCPError, ServerFault, ValueError), anyio.move_on_after(_RESOURCES_SECONDS):
        if await collect_resources(server, client, found, MAX_RESOURCES):
            return ResourceList(found)
    return ResourceList(found, f"The list of {server} was cut at {len(found):,}. See `forge mcp resources`.")
