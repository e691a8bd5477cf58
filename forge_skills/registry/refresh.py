"""Bringing the registries up to date, at almost no cost when they already are."""

import os
from contextlib import suppress
from typing import NamedTuple

from .. import store
from ..checksums import digest_of
from ..files import forge_path, read_own
from ..settings import Workspace
from ..skills.model import Catalog
from ..skills.scan import scan
from . import LOCAL, LOCAL_IGNORE, OLD_LOCAL, REGISTRY

_MAX_BYTES = 2**25
Files = dict[str, bytes | None]  # by path in .forge, with None where there is no such file


class Refreshed(NamedTuple):
    catalog: Catalog
    path: str | None = None  # the registry to commit, if there is one
    local_path: str | None = None  # the whole index, if the other is not
    changed: bool = False
    notes: tuple[str, ...] = ()  # what the user must be told, such as a command to run


def refresh(workspace: Workspace, *, force: bool = False, unasked: bool = False) -> Refreshed:
    """`force` rereads every skill. `unasked`, for hooks, makes no file that git would see, and changes only rows."""
    catalog = scan(workspace.from_top(), fresh=force)
    project = workspace.project
    if project is None or (unasked and not workspace.marked):
        return Refreshed(catalog)
    # A change that the catalog does not show, as to a hidden skill, may still change what teammates get.
    inputs = catalog.fingerprint, store.changed_at(store.SCANS), repr(workspace.settings.project_search)
    key = project, unasked, workspace.settings.inline_globals
    old = new = stored_files(project)
    last = None if force else store.load("registries", key)
    if last and last["state"] == (inputs, digest_of(old)) and store.are_unchanged(last["stamps"]):
        notes = last["notes"]
    else:
        from .update import Update

        update = Update(workspace, catalog, old)
        update.write(force=force, unasked=unasked)
        new, notes = update.files, tuple(update.notes)
        state = inputs, digest_of(new)
        store.save("registries", key, {"state": state, "stamps": update.stamps(), "notes": notes})
        notes += tuple(update.news)
    path = None if new[REGISTRY] is None else forge_path(project, REGISTRY)
    local_path = None if new[LOCAL] is None else os.path.normpath(forge_path(project, LOCAL))
    return Refreshed(catalog, path, local_path, new != old, notes)


def stored_files(project: str) -> Files:
    """A link in a file's place counts as no file, and is replaced."""
    files: Files = dict.fromkeys((REGISTRY, LOCAL, LOCAL_IGNORE, OLD_LOCAL))
    for name in files:
        path = forge_path(project, name)
        if not os.path.islink(path):
            with suppress(OSError):
                files[name] = read_own(path, project, _MAX_BYTES)
    return files


def registry_notes(workspace: Workspace) -> tuple[str, ...]:
    from .update import Update

    update = Update(workspace, scan(workspace.from_top()), stored_files(workspace.require_project()))
    update.choose_rows()
    return tuple(update.notes)


def differences(workspace: Workspace, *, force: bool = False) -> list[str]:
    from .update import Update

    files = stored_files(workspace.require_project())
    return Update(workspace, scan(workspace.from_top(), fresh=force), files).differences()
