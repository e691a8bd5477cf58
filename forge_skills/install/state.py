"""What forge keeps about installs in the user's state folder, because nothing could rebuild it.

`placed` has the hashes of what forge last put in each skill's folder, `versions` the files of each version that it
installed, and `discarded` the edits that --force took away.
"""

import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from glob import escape, glob
from typing import Any

from forge_skills import cache, places
from forge_skills.errors import WriteRefused
from forge_skills.files import read_bytes, read_json, remove_quietly
from forge_skills.install.lockfile import Entry
from forge_skills.sources.tree import MAX_BYTES, Tree, digest_of_hashes, hashes
from forge_skills.storage import KEEP_SECONDS, evict, make_private, write_private

_VERSION = 1


def remember(folder: str, entry: Entry, tree: Tree) -> None:
    """Remember what has just been put in `folder`."""
    with suppress(OSError):  # the skill is in place, and without a record forge only takes more care
        _write_version(_origin(entry), tree)
        _write_record(folder, entry.files, url=entry.url)


def forget(folder: str) -> None:
    remove_quietly(_record_path(folder))


def last_installed(folder: str) -> dict[str, str]:
    """The hashes of what forge last put in `folder`. A pull may have moved the lock file on since."""
    files = _read_record(folder).get("files")
    return files if isinstance(files, dict) else {}


def was_installed_earlier(folder: str, entry: Entry) -> bool:
    """Whether version 0.1.0 put this very entry in `folder`. It kept no list of the sources that the user had named."""
    record = _read_record(folder)
    if "url" in record or record.get("files") != entry.files:
        return False
    return os.path.isdir(_version_path(_origin(entry), entry.files))


def kept_files(entry: Entry) -> Tree:
    """The files of a version that was installed before, if they are still kept. The caller checks their hashes."""
    folder = _version_path(_origin(entry), entry.files)
    try:
        os.utime(folder)
        return {path: read_bytes(os.path.join(folder, _file_name(path)), MAX_BYTES) for path in entry.files}
    except OSError:
        return {}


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


def tidy_state() -> None:
    """Take over what version 0.1.0 kept in the cache, and drop the versions that are long unused."""
    for old in _in_cache("discarded", "*"):
        with suppress(OSError):
            new = os.path.join(_made("discarded"), os.path.basename(old))
            shutil.move(old, tempfile.mkdtemp(prefix=f"{new}-") if os.path.lexists(new) else new)
    for old, folder, files in _old_records("placed", "*", "files"):
        with suppress(OSError):
            new = _record_path(folder)
            if not os.path.exists(new) or os.path.getmtime(new) < os.path.getmtime(old):
                _write_record(folder, files)
            os.remove(old)
    for old, origin, tree in _old_records("installed", "*"):
        with suppress(OSError):
            _write_version(origin, tree)
            os.remove(old)
    evict(os.path.join(places.state_folder(), "versions"), max_seconds=KEEP_SECONDS)


def _in_cache(*pattern: str) -> list[str]:
    return glob(os.path.join(escape(places.cache_folder()), *pattern))


def _old_records(*pattern: str) -> Iterator[tuple[str, Any, Any]]:
    """The path, key and value of each."""
    for path in _in_cache("sources", *pattern):
        try:
            key, value = cache.unpack(read_bytes(path, 2 * MAX_BYTES))
        except (OSError, TypeError, ValueError):
            continue
        yield path, key, value


def _read_record(folder: str) -> dict[str, Any]:
    try:
        record = read_json(_record_path(folder))
        return dict(record) if record["version"] == _VERSION else {}
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def _write_record(folder: str, files: Mapping[str, str], **more: str) -> None:
    record = {"version": _VERSION, "folder": folder, "files": files, **more}
    write_private(_record_path(folder), json.dumps(record).encode())


def _write_version(origin: tuple[str, ...], tree: Tree) -> None:
    """This may be the only copy of that version, and another run may be reading it, so a sound file is left alone."""
    folder = make_private(_version_path(origin, hashes(tree)))
    os.utime(folder)
    for path, data in tree.items():
        kept = os.path.join(folder, _file_name(path))
        if not os.path.isfile(kept) or read_bytes(kept, MAX_BYTES) != data:
            write_private(kept, data)


def _new_folder() -> str:
    date = time.strftime("%Y%m%d-%H%M%S-")
    try:
        return tempfile.mkdtemp(prefix=date, dir=_made("discarded"))
    except OSError:
        return tempfile.mkdtemp(prefix=f"forge-discarded-{date}")


def _made(kind: str) -> str:
    return make_private(os.path.join(places.state_folder(), kind))


def _record_path(folder: str) -> str:
    return os.path.join(places.state_folder(), "placed", f"{_file_name(folder)}.json")


def _version_path(origin: tuple[str, ...], files: Mapping[str, str]) -> str:
    return os.path.join(places.state_folder(), "versions", _file_name(json.dumps([*origin, digest_of_hashes(files)])))


def _origin(entry: Entry) -> tuple[str, ...]:
    return entry.url, entry.pin.url, entry.pin.commit, entry.pin.digest


def _file_name(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]
