"""Running one exchange with servers from ordinary code."""

import asyncio
import os
import signal
import threading
from collections.abc import Awaitable, Iterable
from typing import TypeVar

T = TypeVar("T")


def run(work: Awaitable[T]) -> T:
    """As asyncio.run, but SIGTERM first stops the servers: in sessions of their own, stuck ones would outlive us."""
    is_ours = (
        threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    )

    async def guarded() -> T:
        task = asyncio.current_task()
        if task and is_ours and os.name == "posix":
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        return await work

    try:
        return asyncio.run(guarded())
    except asyncio.CancelledError:
        signal.raise_signal(signal.SIGTERM)  # the loop has put the default action back
        raise


def run_together(works: Iterable[Awaitable[T]]) -> list[T]:
    """Let each come to its end before any error is raised, or the others would be cut off while stopping a server."""

    async def gathered() -> list[T]:
        results = []
        for outcome in await asyncio.gather(*works, return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
            results.append(outcome)
        return results

    return run(gathered())
