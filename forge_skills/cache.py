"""Disposable files, in <cache folder>/<kind>/<checksum of the owner>. Whatever goes wrong with them costs time only.

Making one clears out others of its kind: those of deleted projects, those of sources that are long unused, and the
oldest of a kind that has grown too large.
"""

import marshal
import os
import sys
from binascii import crc32
from functools import cache
from typing import Any

from forge_skills import __version__, places
from forge_skills.files import list_names, read_bytes, remove_tree
from forge_skills.storage import KEEP_SECONDS as KEEP_SECONDS
from forge_skills.storage import evict, make_private, make_room, write_private

PACKAGE = os.path.dirname(os.path.abspath(__file__))
READING_CODE = ("", "skills", "agents")  # the packages that decide what a scan finds
_MAX_BYTES = 2**30
_MAX_KIND_BYTES = 128 * 2**20
_MAX_PROJECTS = 64
_MAX_SHARED_FILES = 32
_OWNER = "project"
_WITHOUT_SHARING = 2  # marshal's last version that looks for no repeated objects, so equal values give equal bytes


class Damaged(ValueError):
    """Packed bytes do not match their checksum."""


def digest(data: bytes) -> str:
    """A short checksum that notices edits. It is no defence against forgery."""
    return f"{len(data):x}-{crc32(data):08x}"


def content_hash(data: bytes) -> str:
    """Names some bytes in caches that projects share, where a clone must not be able to forge another file's name."""
    import hashlib  # slow to import, and a warm run reads no skill

    return hashlib.sha256(data).hexdigest()[:32]


def digest_of(value: Any) -> str:
    return digest(marshal.dumps(value, _WITHOUT_SHARING))


@cache
def code_digest(*parts: str) -> str:
    """Changes with some of forge's modules or packages, since installs from git differ within one version."""
    files = []
    for part in parts:
        path = os.path.join(PACKAGE, part)
        if part.endswith(".py"):
            files.append(path)
        else:
            files += [f"{path}/{name}" for name in sorted(os.listdir(path)) if name.endswith(".py")]
    stamps = [(found.st_ino, found.st_size, found.st_mtime_ns) for found in map(os.stat, files)]
    return digest_of((__version__, sys.hexversion, sys.getfilesystemencoding(), stamps))


def project_cache(project: str | None, name: str) -> str:
    """The path of one of a project's cache files."""
    owner = project or places.home()
    folder = owned_path(places.cache_folder(), "projects", owner)
    if not os.path.isdir(folder):
        try:
            _forget_deleted_projects(os.path.dirname(folder))
            make_room(folder, _MAX_PROJECTS, max_bytes=_MAX_KIND_BYTES)
            write_private(os.path.join(folder, _OWNER), os.fsencode(owner))
        except OSError:
            pass
    return os.path.join(folder, name)


def shared_cache(kind: str, name: str, *, most: int = _MAX_SHARED_FILES) -> str:
    """The path of a cache file that all of a user's projects share. Of its kind, `most` are kept."""
    path = os.path.join(places.cache_folder(), kind, name)
    if not os.path.exists(path):
        try:
            make_room(path, most, max_bytes=_MAX_KIND_BYTES)
        except OSError:
            pass
    return path


def source_cache(kind: str, owner: str) -> str:
    """The real path of a folder that exists and can be written to. All of a user's projects share it."""
    folder = owned_path(_writable(os.path.join(places.cache_folder(), "sources")), kind, owner)
    try:
        os.utime(folder)
    except OSError:
        os.makedirs(folder, exist_ok=True)
        evict(os.path.dirname(folder), max_seconds=KEEP_SECONDS)
    return folder


def owned_path(top: str, kind: str, owner: str) -> str:
    return os.path.join(top, kind, digest(owner.encode("utf-8", "surrogatepass")))


@cache
def _writable(folder: str) -> str:
    """`folder`, or if that is read-only a temporary one that lasts until forge exits."""
    try:
        make_private(folder)
    except OSError:
        pass
    if not os.path.isdir(folder) or not os.access(folder, os.W_OK):
        import atexit
        import tempfile

        folder = tempfile.mkdtemp(prefix="forge-")
        atexit.register(remove_tree, folder)
    return os.path.realpath(folder)


def _forget_deleted_projects(projects: str) -> None:
    """Short-lived worktrees would otherwise leave a folder each."""
    for name in list_names(projects):
        owner = os.path.join(projects, name, _OWNER)
        if os.path.isfile(owner) and not os.path.exists(os.fsdecode(read_bytes(owner).replace(b"\0", b""))):
            remove_tree(os.path.join(projects, name))


def pack(value: Any, *, quickly: bool = False) -> bytes:
    """Plain data as bytes, behind a checksum. Packing `quickly` suits what is read no more often than it is written."""
    data = marshal.dumps(value, _WITHOUT_SHARING if quickly else marshal.version)
    return crc32(data).to_bytes(4) + data


def unpack(data: bytes) -> Any:
    """What `pack` was given. Raises Damaged for other bytes, since marshal trusts its input."""
    body = memoryview(data)[4:]
    if not body or data[:4] != crc32(body).to_bytes(4):
        raise Damaged
    return marshal.loads(body)


def load(path: str, key: object) -> Any:
    """Return what `store` saved under an equal key, else None."""
    try:
        stored_key, value = unpack(read_bytes(path, _MAX_BYTES))
        if stored_key == key:
            return value
    except (OSError, EOFError, TypeError, ValueError):
        pass
    return None


def store(path: str, key: object, value: Any, *, quickly: bool = False) -> bool:
    """Save plain data: None, numbers, text, bytes, and tuples, lists and dicts of those. False if that failed."""
    data = pack((key, value), quickly=quickly)
    try:
        write_private(path, data)
    except OSError:
        return False
    return True
