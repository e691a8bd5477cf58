"""The folders in which forge keeps its caches and its state. Each is private, and is kept from growing for ever."""

import os
import time
from collections.abc import Collection
from contextlib import suppress

from .checksums import digest
from .files import list_names, remove_tree, write_atomically

_ANY = float("inf")
KEEP_SECONDS = 90 * 24 * 3600


def owned_path(top: str, kind: str, owner: str) -> str:
    """A place in the cache or the state folder for one owner, such as a project, a session or an address."""
    return os.path.join(top, kind, digest(owner.encode("utf-8", "surrogatepass")))


def make_private(folder: str) -> str:
    """Unlike `makedirs`, this gives the mode to the missing folders above it too."""
    if not os.path.lexists(parent := os.path.dirname(folder)) and parent != folder:
        make_private(parent)
    os.makedirs(folder, mode=0o700, exist_ok=True)
    return folder


def write_private(path: str, data: bytes) -> None:
    make_private(os.path.dirname(path))
    write_atomically(path, data, mode=0o600, durable=False)


def make_room(path: str, most: int, *, max_bytes: float = _ANY) -> None:
    """Prepare the folder for a new entry at `path`, after which it will hold at most `most`."""
    evict(make_private(os.path.dirname(path)), most=most - 1, max_bytes=max_bytes)


def evict(
    folder: str, *, most: float = _ANY, max_bytes: float = _ANY, max_seconds: float = _ANY, keep: Collection[str] = ()
) -> None:
    """Remove the entries that changed longest ago, until the rest are within the limits. Nothing is raised.

    The names in `keep` stay. Size counts only for files, and alone never removes the newest.
    """
    entries = {}
    for name in list_names(folder):
        with suppress(OSError):  # another run has just moved it
            entries[name] = os.lstat(os.path.join(folder, name))
    size = 0
    for number, name in enumerate(sorted(entries, key=lambda name: -entries[name].st_mtime)):
        size += entries[name].st_size
        is_old = time.time() - entries[name].st_mtime > max_seconds
        if name not in keep and (is_old or number >= most or (number > 0 and size > max_bytes)):
            remove_tree(os.path.join(folder, name))
