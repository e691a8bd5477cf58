"""The cache: plain data in <cache folder>/<kind>/<checksum of the key>. Whatever goes wrong with it costs time only.

The files are marshal's, because importing sqlite3 alone would make the tool hook a third slower.
"""

import marshal
import os
import sys
import time
from binascii import crc32
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from . import __version__, places
from .checksums import digest_of
from .files import read_bytes, remove_tree
from .storage import KEEP_SECONDS, evict, make_private, owned_path, write_private

Stamp = tuple[int, ...] | None  # what `stat` says of a path, or None if nothing is there
Stamps = dict[str, Stamp]

SCANS = "scans"  # the kind that is saved whenever a run finds that skills have changed
_MAX_FILES, _MAX_BYTES = 256, 256 * 2**20  # of one kind
# Installs from git differ within one version, and each has its own time.
_INSTALL = (__version__, sys.hexversion, sys.getfilesystemencoding(), __file__, os.stat(__file__).st_mtime_ns)
# Clocks on disks tick as slowly as once in two seconds, so a second write can leave a recent stamp as it was.
_TICK_NS = 2_100_000_000
UNTRUSTED = (0,)  # equals no stamp that `stat` gives


def load(kind: str, key: object) -> Any:
    try:
        data = read_bytes(path_of(kind, key), _MAX_BYTES)
    except OSError:
        return None
    body = memoryview(data)[4:]
    if not body or data[:4] != crc32(body).to_bytes(4):  # marshal trusts its input
        return None
    saved_key, value = marshal.loads(body)
    return value if saved_key == key else None


def save(kind: str, key: Any, value: Any) -> None:
    """Keys and values are None, numbers, text, bytes, and plain tuples, lists and dicts."""
    path = path_of(kind, key)
    is_new = not os.path.exists(path)
    body = marshal.dumps((key, value))
    with suppress(OSError):
        write_private(path, crc32(body).to_bytes(4) + body)
    if is_new:
        evict(os.path.dirname(path), most=_MAX_FILES, max_bytes=_MAX_BYTES, max_seconds=KEEP_SECONDS)


def path_of(kind: str, key: object) -> str:
    return os.path.join(places.cache_folder(), kind, digest_of((_INSTALL, key)))


def changed_at(kind: str) -> int:
    try:
        return os.stat(os.path.join(places.cache_folder(), kind)).st_mtime_ns
    except OSError:
        return 0


def stamp(path: str) -> Stamp:
    """Take it before reading the path. Links are followed."""
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return None
    now = time.time_ns()
    if abs(now - found.st_mtime_ns) < _TICK_NS or abs(now - found.st_ctime_ns) < _TICK_NS:
        return UNTRUSTED
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def are_unchanged(saved: Stamps) -> bool:
    return all(old != UNTRUSTED and old == stamp(path) for path, old in saved.items())


def remember(kind: str, key: object, make: Callable[[], tuple[Any, Stamps]], *, fresh: bool = False) -> Any:
    """The value that `make` gives, which is made again only when one of the stamps that it gave has changed."""
    saved = None if fresh else load(kind, key)
    if saved and are_unchanged(saved[1]):
        return saved[0]
    made = make()
    if made != saved:
        save(kind, key, made)
    return made[0]


def folder(kind: str, owner: str) -> str:
    """The real path of a folder for a source. Where the cache is read-only, it lasts until forge exits."""
    import atexit  # the hooks never come here
    import tempfile

    path = owned_path(os.path.join(places.cache_folder(), "sources"), kind, owner)
    with suppress(OSError):
        os.utime(make_private(path))
        evict(os.path.dirname(path), max_seconds=KEEP_SECONDS)
    if not os.access(path, os.W_OK):
        path = tempfile.mkdtemp(prefix="forge-")
        atexit.register(remove_tree, path)
    return os.path.realpath(path)
