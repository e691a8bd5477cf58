"""Keeping other forge processes away while something changes. The system releases a killed holder's lock."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from forge_skills import places
from forge_skills.cache import digest
from forge_skills.errors import WriteRefused

_BUSY = "Another forge command is still changing {}. Try again when it ends."


@contextmanager
def locked(path: str, what: str, *, timeout: float) -> Iterator[None]:
    """Hold the lock file `path`, making its folder if need be. `what` names the thing that it protects."""
    import filelock  # slow to import, and most runs lock no file

    os.makedirs(os.path.dirname(path), exist_ok=True)
    try:
        lock = filelock.FileLock(path).acquire(timeout=timeout)
    except filelock.Timeout as error:
        raise WriteRefused(_BUSY.format(what)) from error
    with lock:
        yield


@contextmanager
def locked_project(project: str, what: str, *, timeout: float) -> Iterator[None]:
    """Lock the folder itself, which leaves no file and holds between processes whose homes differ or are read-only."""
    if sys.platform != "win32":
        import fcntl

        deadline = time.monotonic() + timeout
        descriptor = os.open(project, os.O_RDONLY)
        try:
            while True:
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError as error:
                    if time.monotonic() > deadline:
                        raise WriteRefused(_BUSY.format(what)) from error
                    time.sleep(0.02)
                except OSError:
                    break  # network disks, like Windows, lock files only
                else:
                    yield
                    return
        finally:
            os.close(descriptor)
    path = os.path.join(places.state_folder(), "locks", digest(os.fsencode(project)), "project.lock")
    with locked(path, what, timeout=timeout):
        yield
