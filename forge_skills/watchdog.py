"""A hook's last resort against work that overruns its deadline or its memory."""

import sys
import time
from collections.abc import Callable

_MAX_DATA_BYTES = 360 * 2**20  # with Python's own code, the process then stays under 400 MiB

if sys.platform == "win32":
    import _thread

    class Watchdog:
        def __init__(self, seconds: float, give_up: Callable[[], None]) -> None:
            """Call `give_up`, which must end the process, unless disarmed in time."""
            self._end = time.monotonic() + seconds
            self._answering = _thread.allocate_lock()  # only one of the two threads may answer
            _thread.start_new_thread(self._watch, (give_up,))

        def _watch(self, give_up: Callable[[], None]) -> None:
            while (left := self._end - time.monotonic()) > 0:
                time.sleep(left)
            if self._answering.acquire(blocking=False):
                give_up()

        def postpone(self, seconds: float) -> None:
            self._end += seconds

        def disarm(self) -> None:
            self._answering.acquire()

else:
    import resource
    import signal

    class Watchdog:
        def __init__(self, seconds: float, give_up: Callable[[], None]) -> None:
            """Call `give_up`, which must end the process, unless disarmed in time. Until then, memory is limited."""
            # A signal gets through to a runaway regular expression, which would never let a thread run.
            self._handler = signal.signal(signal.SIGALRM, lambda *_: give_up())
            self._end = time.monotonic()
            self.postpone(seconds)
            self._limits = soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
            # Only Linux counts all of the heap, and little else, toward this limit.
            if sys.platform == "linux" and (soft == resource.RLIM_INFINITY or soft > _MAX_DATA_BYTES):
                resource.setrlimit(resource.RLIMIT_DATA, (_MAX_DATA_BYTES, hard))

        def postpone(self, seconds: float) -> None:
            self._end += seconds
            signal.setitimer(signal.ITIMER_REAL, max(self._end - time.monotonic(), 0.001))

        def disarm(self) -> None:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, self._handler)
            if sys.platform == "linux":
                resource.setrlimit(resource.RLIMIT_DATA, self._limits)
