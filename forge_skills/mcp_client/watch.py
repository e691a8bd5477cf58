"""Keeping the granted servers' prompts and resource lists current: by their notices, and by a poll regardless."""

import asyncio
import math
from collections.abc import Callable, Mapping
from contextlib import suppress

import anyio
from mcp import Client, MCPError, types
from mcp.client.subscriptions import ListenNotSupportedError

from ..errors import ForgeError
from ..settings import Table, load_settings
from .connection import ServerFault, connect
from .grants import MAX_RESOURCES, TIMEOUT_SECONDS
from .resources import ResourceList, collect_resources
from .sync import mark_stale, save_prompts

_REST_SECONDS = 0.2  # between two readings, however many notices come
_RETRY_SECONDS = 5


class Watcher:
    def __init__(self, poll: float, warn: Callable[[str], None]) -> None:
        self.resources: dict[str, ResourceList] = {}
        self._poll, self._warn = poll, warn

    async def run(self) -> None:
        """Follow each granted server until cancelled. A change in the grants starts them all again."""
        grants: Mapping[str, Table] = {}
        while True:
            followed = grants
            self.resources.clear()
            async with anyio.create_task_group() as tasks:
                for server, grant in followed.items():
                    tasks.start_soon(self._keep_following, server, grant)
                while grants == followed:
                    await anyio.sleep(0.5)
                    with suppress(ForgeError):  # they are being edited, and requests report it
                        grants = load_settings(None).mcp
                tasks.cancel_scope.cancel()

    async def _keep_following(self, server: str, grant: Table) -> None:
        while True:
            try:
                await self._follow(server, grant)
            except ServerFault as fault:
                with suppress(OSError):  # the cache cannot be written
                    mark_stale(server, fault)
                warning = fault.of(server, "Forge keeps trying.")
                last = self.resources.get(server, ResourceList([]))
                if warning != last.warning:
                    self._warn(warning)
                self.resources[server] = last._replace(warning=warning)
            await anyio.sleep(min(_RETRY_SECONDS, self._poll))

    async def _follow(self, server: str, grant: Table) -> None:
        changed = asyncio.Event()

        async def on_message(message: object) -> None:
            if isinstance(message, types.PromptListChangedNotification | types.ResourceListChangedNotification):
                changed.set()

        with anyio.move_on_after(TIMEOUT_SECONDS) as limit:
            async with connect(grant, math.inf, on_message) as client, anyio.create_task_group() as tasks:
                tasks.start_soon(_subscribe, client, changed)
                while True:
                    changed.clear()
                    await save_prompts(server, grant, client)
                    with suppress(MCPError, ValueError):  # the prompts count without them
                        self.resources[server] = await collect_resources(server, client, [], MAX_RESOURCES)
                    limit.deadline = anyio.current_time() + self._poll + TIMEOUT_SECONDS
                    await anyio.sleep(_REST_SECONDS)
                    with anyio.move_on_after(self._poll - _REST_SECONDS):
                        await changed.wait()
        raise ServerFault("did not answer in time")


async def _subscribe(client: Client, changed: asyncio.Event) -> None:
    """Servers of the older generation send notices unasked; the newer send them only on a subscription."""
    with suppress(ListenNotSupportedError, MCPError):
        async with client.listen(prompts_list_changed=True, resources_list_changed=True) as notices:
            changed.set()  # so that no change falls between the first reading and now
            async for _ in notices:
                changed.set()
    changed.set()  # the reading shows whether the server has gone too
