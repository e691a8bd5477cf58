"""Running slow calls in parallel, on threads that never hold up the process's exit."""

import queue
import threading
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from forge_skills.errors import ForgeError
from forge_skills.files import reason_with_path
from forge_skills.sources.addresses import Refused

T = TypeVar("T")
R = TypeVar("R")
_THREADS = 16


def parallel_map(
    work: Callable[[T], R],
    items: Sequence[T],
    *,
    is_late: Callable[[], bool] = lambda: False,
    progress: Callable[[int, int], None] | None = None,
) -> list[R | ForgeError]:
    """Each item's result or failure, in order. Once `is_late`, whatever is unfinished has timed out."""
    waiting = list(enumerate(items))[::-1]
    finished: queue.SimpleQueue[tuple[int, R | Exception]] = queue.SimpleQueue()

    def serve() -> None:
        while True:
            try:
                position, item = waiting.pop()
            except IndexError:
                return
            try:
                finished.put((position, work(item)))
            except Exception as error:
                finished.put((position, error))

    for _ in range(min(_THREADS, len(items))):
        threading.Thread(target=serve, daemon=True).start()
    results: dict[int, R | ForgeError] = {}
    while len(results) < len(items) and not is_late():
        try:
            position, result = finished.get(timeout=0.1)
            results[position] = _as_failure(result) if isinstance(result, Exception) else result
        except queue.Empty:
            pass
        if progress:
            progress(len(results), len(items))
    waiting.clear()
    return [results.get(position, Refused("it timed out")) for position in range(len(items))]


def run_until(
    work: Callable[[], R],
    is_late: Callable[[], bool] = lambda: False,
    progress: Callable[[int, int], None] | None = None,
) -> R:
    """One call's result, unless it is late."""
    (result,) = parallel_map(lambda _: work(), [None], is_late=is_late, progress=progress)
    if isinstance(result, ForgeError):
        raise result
    return result


def after(seconds: float) -> Callable[[], bool]:
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() > deadline


def _as_failure(error: Exception) -> ForgeError:
    if isinstance(error, OSError):
        return Refused(reason_with_path(error))
    if isinstance(error, ForgeError):
        return error
    raise error
