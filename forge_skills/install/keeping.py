"""Copies in the cache: of what was installed, for `restore`, and of the edits that --force throws away."""

import os
import shutil
import time

from forge_skills.core import cache
from forge_skills.install.lockfile import Entry
from forge_skills.install.sources.caches import cache_path, prune
from forge_skills.install.tree import Tree, digest_of_hashes

_KEEP_SECONDS = 90 * 24 * 3600


def keep(entry: Entry, tree: Tree) -> None:
    cache.store(_copy_path(entry.files), _key(entry), {path: bytes(memoryview(data)) for path, data in tree.items()})
    prune(cache_path("installed"), _KEEP_SECONDS)


def kept(entry: Entry) -> Tree | None:
    tree: Tree | None = cache.load(_copy_path(entry.files), _key(entry))
    return tree


def was_installed(files: dict[str, str]) -> bool:
    """Whether forge once installed exactly these files, so that they are nobody's work."""
    return os.path.isfile(_copy_path(files))


def set_aside(folder: str) -> str | None:
    """Copy a folder that is about to be discarded, and return where to. None if that fails."""
    if os.path.islink(folder) or not os.path.isdir(folder):
        return None
    try:
        prune(top := cache_path("discarded"), _KEEP_SECONDS)
        place = os.path.join(top, f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}", os.path.basename(folder))
        return shutil.copytree(folder, place, symlinks=True)
    except OSError:
        return None


def _copy_path(files: dict[str, str]) -> str:
    return os.path.join(cache_path("installed"), digest_of_hashes(files).removeprefix("sha256:"))


def _key(entry: Entry) -> tuple[str, ...]:
    return entry.url, entry.pin.url, entry.pin.commit, entry.pin.digest
