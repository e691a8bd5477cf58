"""Copies in the cache: of what was installed, for `restore`, and of the edits that --force throws away."""

import os
import shutil
import tempfile
import time

from forge_skills.core import cache, places
from forge_skills.core.errors import WriteRefused
from forge_skills.install.lockfile import Entry
from forge_skills.install.sources.caches import cache_path, prune
from forge_skills.install.tree import Tree, digest_of_hashes

_KEEP_SECONDS = 90 * 24 * 3600


def keep(folder: str, entry: Entry, tree: Tree) -> None:
    """Remember what has just been put in `folder`."""
    cache.store(_record_path(folder), folder, entry.files)
    cache.store(_copy_path(entry.files), _key(entry), {path: bytes(memoryview(data)) for path, data in tree.items()})
    prune(cache_path("installed"), _KEEP_SECONDS)


def kept(entry: Entry) -> Tree:
    return cache.load(_copy_path(entry.files), _key(entry)) or {}


def last_installed(folder: str) -> dict[str, str]:
    """The hashes of what forge last put in `folder`. A pull may have moved the lock file on since."""
    return cache.load(_record_path(folder), folder) or {}


def set_aside(path: str) -> str:
    """Copy a folder or file that is about to be discarded, and return where to."""
    try:
        copy = os.path.join(_new_folder(), os.path.basename(path))
        if os.path.isdir(path):
            shutil.copytree(path, copy, symlinks=True)
        else:
            shutil.copy2(path, copy)
    except OSError as error:
        advice = "Check that its files can be read, or delete it yourself."
        raise WriteRefused(f"Cannot keep a copy of {path}, so it was left alone. {advice}") from error
    return copy


def _new_folder() -> str:
    top, date = os.path.join(places.cache_folder(), "discarded"), time.strftime("%Y%m%d-%H%M%S-")
    try:
        os.makedirs(top, exist_ok=True)
        prune(top, _KEEP_SECONDS)
        return tempfile.mkdtemp(prefix=date, dir=top)
    except OSError:  # the stand-in for a read-only cache will not do, since it goes when forge exits
        return tempfile.mkdtemp(prefix=f"forge-discarded-{date}")


def _record_path(folder: str) -> str:
    return os.path.join(cache_path("placed", folder), "files")


def _copy_path(files: dict[str, str]) -> str:
    return os.path.join(cache_path("installed"), digest_of_hashes(files).removeprefix("sha256:"))


def _key(entry: Entry) -> tuple[str, ...]:
    return entry.url, entry.pin.url, entry.pin.commit, entry.pin.digest
