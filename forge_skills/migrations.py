"""Changes to what earlier releases stored for a user. Each step runs once, in order, and new ones go last.

A step must be safe to repeat, since a run can be killed. No hook imports this module.
"""

import marshal
import shutil
from binascii import crc32
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import places
from .errors import ForgeError
from .files import content, remove_tree
from .install import state, upstream
from .install.lockfile import Version, read_lock
from .install.scope import open_scope
from .settings import open_workspace
from .sources.trust import carry_over
from .storage import make_private, write_private


def migrate() -> None:
    record = state.state_path("migrated")
    done = content(record).decode(errors="replace").split()
    for number, step in _STEPS.items():
        if str(number) not in done:
            with suppress(OSError):  # as in a read-only home; the next run tries again
                step()
                done.append(str(number))
                write_private(str(record), "\n".join(done).encode())


def _move_out_of_the_cache() -> None:
    """Version 0.1.0 kept discarded edits, and what it had installed, in the cache."""
    for old in Path(places.cache_folder()).glob("discarded/*"):
        shutil.move(old, Path(make_private(str(state.state_path("discarded"))), old.name))
    for folder, files in _cached_records("placed/*/files"):
        if state.placed(Path(folder)) is None:
            state.remember(Path(folder), Version(files), {})
    for _, tree in _cached_records("installed/*"):
        for data in tree.values():
            state.keep(data)


def _cached_records(pattern: str) -> Iterator[Any]:
    for path in Path(places.cache_folder(), "sources").glob(pattern):
        data = path.read_bytes()
        if data[4:] and data[:4] == crc32(data[4:]).to_bytes(4):  # marshal trusts its input
            yield marshal.loads(data[4:])


def _name_versions_by_content() -> None:
    """Version 0.2.0 kept a folder for each version."""
    for folder in list(state.state_path("versions").glob("*/")):
        for file in folder.iterdir():
            state.keep(file.read_bytes())
        remove_tree(folder)


def _narrow_approvals() -> None:
    """Version 0.2.0 approved a whole source for every project. What was installed from it stays approved."""
    for project in {folder.parents[2] for folder in state.all_placed()}:
        with suppress(ForgeError):  # the project is gone or damaged, so the user is asked again
            scope = open_scope(open_workspace(project))
            for name, entry in read_lock(scope.top).items():
                if state.placed(scope.folder(name)):
                    carry_over(upstream.source_of(scope, entry, {}), entry.pin)


_STEPS = {1: _move_out_of_the_cache, 2: _name_versions_by_content, 3: _narrow_approvals}
