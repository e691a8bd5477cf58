"""Running slow calls on threads. Unlike a ThreadPoolExecutor's, these never hold up the exit when a server hangs."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from typing import TypeVar

from ..errors import ForgeError
from ..files import reason_with_path
from .records import Refused

T = TypeVar("T")
R = TypeVar("R")
Progress = Callable[[int, int], None]
_THREADS = 16


def parallel_map(
    work: Callable[[T], R], items: Sequence[T], *, timeout: float = math.inf, progress: Progress | None = None
) -> list[R | ForgeError]:
    """Each item's result or failure, in order. `progress` is called ten times a second, and may raise to give up."""
    futures: list[Future[R | ForgeError]] = [Future() for _ in items]
    waiting = zip(items, futures, strict=True)
    deadline = time.monotonic() + timeout

    def serve() -> None:
        for item, future in waiting:
            try:
                future.set_result(work(item))
            except OSError as error:
                future.set_result(Refused(reason_with_path(error)))
            except ForgeError as error:
                future.set_result(error)
            except Exception as error:
                future.set_exception(error)

    for _ in range(min(_THREADS, len(items))):
        threading.Thread(target=serve, daemon=True).start()
    while (unfinished := wait(futures, 0.1).not_done) and time.monotonic() < deadline:
        if progress:
            progress(len(items) - len(unfinished), len(items))
    return [future.result() if future.done() else Refused("it timed out") for future in futures]


def run_until(work: Callable[[], R], timeout: float = math.inf, progress: Progress | None = None) -> R:
    (result,) = parallel_map(lambda _: work(), [None], timeout=timeout, progress=progress)
    if isinstance(result, ForgeError):
        raise result
    return result
