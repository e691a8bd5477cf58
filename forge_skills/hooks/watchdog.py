"""A hook's last resort against work that overruns its deadline or its memory."""

import sys
from collections.abc import Callable

_MAX_DATA_BYTES = 360 * 2**20  # with Python's own code, the process then stays under 400 MiB

Disarm = Callable[[], None]

if sys.platform == "win32":
    import _thread
    import time

    def arm(seconds: float, give_up: Callable[[], None]) -> Disarm:
        """Call `give_up`, which must end the process, unless disarmed in time."""
        answering = _thread.allocate_lock()  # only one of the two threads may answer

        def watch() -> None:
            time.sleep(seconds)
            if answering.acquire(blocking=False):
                give_up()

        def disarm() -> None:
            answering.acquire()

        _thread.start_new_thread(watch, ())
        return disarm

else:
    import resource
    import signal

    def arm(seconds: float, give_up: Callable[[], None]) -> Disarm:
        """Call `give_up`, which must end the process, unless disarmed in time. Until then, memory is limited."""
        # A signal gets through to a runaway regular expression, which would never let a thread run.
        handler = signal.signal(signal.SIGALRM, lambda *_: give_up())
        signal.setitimer(signal.ITIMER_REAL, seconds)
        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        # Only Linux counts all of the heap, and little else, toward this limit.
        is_lowered = sys.platform == "linux" and (soft == resource.RLIM_INFINITY or soft > _MAX_DATA_BYTES)
        if is_lowered:
            resource.setrlimit(resource.RLIMIT_DATA, (_MAX_DATA_BYTES, hard))

        def disarm() -> None:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, handler)
            if is_lowered:
                resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))

        return disarm
