"""Keeping other forge processes away while something changes. The system releases a killed holder's lock."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from .errors import WriteRefused


@contextmanager
def locked(path: str, what: str, *, timeout: float) -> Iterator[None]:
    import filelock  # slow to import, and most runs lock no file

    os.makedirs(os.path.dirname(path), exist_ok=True)
    try:
        with filelock.FileLock(path, timeout):
            yield
    except filelock.Timeout as error:
        raise WriteRefused(f"Another forge command is still changing {what}. Try again when it ends.") from error
