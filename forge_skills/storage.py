"""The folders in which forge keeps its caches and its state. Each is private, and is kept from growing for ever."""

import os
import stat
import sys
import time
from collections.abc import Collection

from forge_skills.checksums import digest
from forge_skills.files import list_names, remove_tree, write_atomically

KEEP_SECONDS = 90 * 24 * 3600


def owned_path(top: str, kind: str, owner: str) -> str:
    """A place in the cache or the state folder for one owner, such as a project, a session or an address."""
    return os.path.join(top, kind, digest(owner.encode("utf-8", "surrogatepass")))


def make_private(folder: str) -> str:
    """Make a folder, and any that are missing above it, for this user alone. Returns the folder."""
    if not os.path.lexists(parent := os.path.dirname(folder)) and parent != folder:
        make_private(parent)
    os.makedirs(folder, mode=0o700, exist_ok=True)
    return folder


def write_private(path: str, data: bytes, *, durable: bool = False) -> None:
    """Replace a file in one step, for this user alone. What must outlast a power cut is `durable`."""
    make_private(os.path.dirname(path))
    write_atomically(path, data, mode=0o600, durable=durable)


def make_room(path: str, most: int, *, max_bytes: int | None = None) -> None:
    """Prepare the folder for a new entry at `path`, after which it will hold at most `most`."""
    evict(make_private(os.path.dirname(path)), most=most - 1, max_bytes=max_bytes)


def evict(
    folder: str,
    *,
    most: int = sys.maxsize,
    max_bytes: int | None = None,
    max_seconds: float = sys.maxsize,
    keep: Collection[str] = (),
) -> None:
    """Remove the entries that changed longest ago, until the rest are within the limits. Nothing is raised.

    The names in `keep` stay, and size alone never removes the newest entry.
    """
    changed = {name: _changed(os.path.join(folder, name)) for name in list_names(folder)}
    size = 0
    for number, name in enumerate(sorted(changed, key=changed.__getitem__, reverse=True)):
        path = os.path.join(folder, name)
        is_over = number >= most or time.time() - changed[name] > max_seconds
        if max_bytes is not None:
            size += _size(path)
            is_over = is_over or (number > 0 and size > max_bytes)
        if is_over and name not in keep:
            remove_tree(path)


def _changed(path: str) -> float:
    try:
        return os.lstat(path).st_mtime
    except OSError:  # another run has just moved it, and what takes its place will be new
        return time.time()


def _size(path: str) -> int:
    try:
        status = os.lstat(path)
    except OSError:
        return 0
    if stat.S_ISDIR(status.st_mode):
        return sum(_size(os.path.join(path, name)) for name in list_names(path))
    return status.st_size
