"""What forge keeps about installs in the user's state folder, because nothing could rebuild it.

`placed` says which version each skill's folder started from, `versions` has the files of those versions by their
hashes, and `discarded` the edits that --force took away.
"""

import json
import os
import shutil
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from .. import places
from ..checksums import content_hash
from ..errors import WriteRefused
from ..files import read_bytes, read_json, remove_quietly
from ..sources.tree import MAX_BYTES, Tree, sha256
from ..storage import KEEP_SECONDS, evict, make_private, write_private
from .locked import kept_path
from .lockfile import Version


def state_path(*names: str) -> Path:
    return Path(places.state_folder(), *names)


def writable_folder(kind: str) -> Path:
    """A folder of the state's, or the system's temporary one where home is read-only, as in an agent's sandbox."""
    with suppress(OSError):
        if os.access(make_private(str(state_path(kind))), os.W_OK):
            return state_path(kind)
    return Path(tempfile.gettempdir())


def remember(folder: Path, version: Version, tree: Tree) -> None:
    with suppress(OSError):  # the skill is in place, and without a record forge only takes more care
        if placed(folder) != version:
            record = {"version": 1, "folder": str(folder), **version._asdict()}
            write_private(str(_record_path(folder)), json.dumps(record).encode())
        for data in tree.values():
            keep(data)


def forget(folder: Path) -> None:
    remove_quietly(_record_path(folder))


def placed(folder: Path) -> Version | None:
    """The version that forge last put in `folder`. A pull may have moved the lock file on since."""
    return _read_record(_record_path(folder)).get(folder)


def all_placed() -> dict[Path, Version]:
    found: dict[Path, Version] = {}
    for path in state_path("placed").glob("*.json"):
        found |= _read_record(path)
    return found


@cache
def orphans() -> dict[str, Version]:
    """By name, the records of folders that are gone, as when their project was moved."""
    return {folder.name: version for folder, version in all_placed().items() if not folder.parent.exists()}


def keep(data: bytes) -> None:
    if kept(sha256(data)) is None:
        write_private(kept_path(sha256(data)), data)


def kept(digest: str) -> bytes | None:
    path = kept_path(digest)
    with suppress(OSError):
        data = read_bytes(path, MAX_BYTES)
        if sha256(data) == digest:
            os.utime(path)
            return data
    return None


def evict_versions() -> None:
    """A merge needs the version that a folder started from, however old, and its source may no longer have it."""
    needed: set[str] = set()
    for folder, version in all_placed().items():
        if os.path.exists(folder):
            needed.update(Path(kept_path(digest)).name for digest in version.files.values())
    evict(str(state_path("versions")), max_seconds=KEEP_SECONDS, keep=needed)


def set_aside(path: Path) -> Path:
    try:
        copy = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=writable_folder("discarded")))
        if path.is_dir() and not path.is_symlink():
            return copy_folder(path, copy / path.name)
        return Path(shutil.copy2(path, copy, follow_symlinks=False))
    except OSError as error:
        advice = "Check that its files can be read, or delete it yourself."
        raise WriteRefused(f"Cannot keep a copy of {path}, so it was left alone. {advice}") from error


def copy_folder(folder: Path, target: Path) -> Path:
    return Path(shutil.copytree(folder, target, symlinks=True, copy_function=_link_or_copy))


def _link_or_copy(source: str, target: str) -> None:
    """A hard link costs nothing, however large node_modules is. Some disks have none."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def _read_record(path: Path) -> dict[Path, Version]:
    try:
        record = read_json(path)
        return {Path(record["folder"]): Version(dict(record["files"]), tuple(record.get("executable", ())))}
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def _record_path(folder: Path) -> Path:
    return state_path("placed", f"{content_hash(os.fsencode(folder))}.json")
