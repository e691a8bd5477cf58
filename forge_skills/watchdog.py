"""The one bound on what a clone can cost: a timer. It ends a hook, and makes a command refuse."""

import _thread
import os
import signal
import sys
import time
from collections.abc import Callable

from .errors import ForgeError

_MAX_DATA_BYTES = 360 * 2**20  # with Python's own code, the process then stays under 400 MiB
_CPU_SECONDS = 6.0
_SECONDS_PER_ITEM = 0.002  # several times what an ordinary skill takes


class TooCostly(ForgeError):
    """A project's files ask for more work than any honest ones would."""


class TimeLimit:
    """`with TimeLimit("Reading the skills")` raises TooCostly after some seconds of CPU time. Waiting is free.

    A signal interrupts the main thread anywhere. Other threads, and Windows, stop only at `check` or `next_item`.
    """

    def __init__(self, work: str, advice: str = "Look for very large files, long lists or chains of links.") -> None:
        self.work, self._advice = work, advice
        self._items = 0

    def __enter__(self) -> "TimeLimit":
        self._end = time.thread_time() + max(_CPU_SECONDS, float(os.environ.get("FORGE_TIME_LIMIT") or 0))
        self._has_timer = False
        if sys.platform != "win32" and signal.getsignal(signal.SIGPROF) is not None:  # None is a profiler's
            try:
                self._handler = signal.signal(signal.SIGPROF, self.check)
            except ValueError:  # not the main thread
                return self
            self._timer = signal.setitimer(signal.ITIMER_PROF, 0.5, 0.5)
            self._has_timer = True
        return self

    def __exit__(self, *_: object) -> None:
        if sys.platform != "win32" and self._has_timer:
            signal.setitimer(signal.ITIMER_PROF, *self._timer)
            signal.signal(signal.SIGPROF, self._handler)

    def next_item(self, count: int = 1) -> None:
        """Allow for more files, so that a large collection is not taken for a costly one."""
        self.check(items=self._items + count)

    def check(self, *_: object, items: int = 0) -> None:
        self._items = max(self._items, items)
        if time.thread_time() > self._end + self._items * _SECONDS_PER_ITEM:
            raise TooCostly(f"{self.work} takes too long. {self._advice}")


class Watchdog:
    """Calls `give_up`, which must end the process, unless it is disarmed in time. It also limits memory."""

    def __init__(self, seconds: float, give_up: Callable[[], None]) -> None:
        self._end, self._give_up = time.monotonic(), give_up
        self._answering = _thread.allocate_lock()  # only one of the two may answer
        if sys.platform != "win32":
            # A signal gets through to a runaway regular expression, which would never let a thread run.
            signal.signal(signal.SIGALRM, self._ring)
        self.postpone(seconds)
        if sys.platform == "win32":
            _thread.start_new_thread(self._watch, ())
        if sys.platform == "linux":  # only Linux counts all of the heap, and little else, toward this limit
            import resource

            soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
            if soft == resource.RLIM_INFINITY or soft > _MAX_DATA_BYTES:
                resource.setrlimit(resource.RLIMIT_DATA, (_MAX_DATA_BYTES, hard))

    def postpone(self, seconds: float) -> None:
        self._end += seconds
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_REAL, max(self._end - time.monotonic(), 0.001))

    def disarm(self) -> None:
        self._answering.acquire()

    def _watch(self) -> None:
        while (left := self._end - time.monotonic()) > 0:
            time.sleep(left)
        self._ring()

    def _ring(self, *_: object) -> None:
        if self._answering.acquire(blocking=False):
            self._give_up()
