"""Changing a project's skills all at once or not at all, under a lock, and recovering from a run that was killed.

`swap` stages a new folder, a new lock file and a journal. It moves the old folder into the stage, moves the new one
into its place, and renames the lock file. The last move of a folder is the point of no return: the next run undoes a
change that stopped before it, and finishes one that stopped after it.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import NamedTuple

from forge_skills.catalog.locked import lock_path
from forge_skills.core.errors import ForgeError, WriteRefused
from forge_skills.core.files import (
    TEMPORARY,
    read_bytes,
    reason,
    remove_quietly,
    remove_tree,
    require_inside,
    write_atomically,
)
from forge_skills.core.lock import locked_project
from forge_skills.core.settings import Workspace
from forge_skills.install.installed import own_links, present_hashes, skill_folder
from forge_skills.install.lockfile import LINKABLE, Entry, lock_with, parse_entry, read_lock
from forge_skills.registry.refresh import refresh
from forge_skills.sources.addresses import Refused, check_paths, folder_name
from forge_skills.sources.tree import Executable, Tree

Content = bytes | Mapping[str, bytes]
_STAGE = os.path.join(".forge", ".staging")
_OLD, _NEW, _LOCK, _JOURNAL, _IGNORE = "old", "new", "lock", "journal", ".gitignore"  # what a stage holds
_JOURNAL_VERSION = 1
_LOCK_TIMEOUT = 300
_swapped: ContextVar[list[str] | None] = ContextVar("swapped", default=None)  # set within `refreshing_once`


class _Change(NamedTuple):
    name: str
    entry: Entry | None  # None for a removal


@contextmanager
def changing(workspace: Workspace) -> Iterator[None]:
    """Lock the project's skills, and first finish or undo what a killed run left."""
    project = workspace.require_project()
    with locked_project(project, f"the skills of {project}", timeout=_LOCK_TIMEOUT):
        stage = os.path.join(project, _STAGE)
        if os.path.lexists(stage):
            forge = os.path.dirname(stage)
            require_inside(forge, project)
            _recover(project, stage)
            for name in os.listdir(forge):
                if name.endswith(TEMPORARY):  # the kill came while the registry was being written
                    remove_quietly(os.path.join(forge, name))
            refresh_registry(workspace)
            _clear(stage)
        yield


@contextmanager
def refreshing_once(workspace: Workspace, count: int) -> Iterator[list[str]]:
    """Let the swaps of `count` skills share one refresh of the registry. The list gets its warnings at the end."""
    swapped: list[str] = []
    warnings: list[str] = []
    token = _swapped.set(swapped if count > 1 else None)
    try:
        yield warnings
    finally:
        _swapped.reset(token)
        if swapped:
            with changing(workspace):
                warnings += refresh_registry(workspace)


def relock(project: str, name: str, entry: Entry) -> None:
    """Within `changing`, change a skill's entry and none of its files."""
    if lock := lock_with(project, name, entry):
        require_inside(lock_path(project), project)
        write_atomically(lock_path(project), lock)


def swap(workspace: Workspace, name: str, entry: Entry | None, tree: Tree | None, seen: dict[str, str]) -> list[str]:
    """Within `changing`, give a skill this entry and these files; None for both removes it. Return warnings.

    `seen` has the hashes of the files that the caller found in the folder, and is willing to lose.
    """
    project = workspace.require_project()
    target = skill_folder(project, name)
    lock = lock_with(project, name, entry)
    journal = {"version": _JOURNAL_VERSION, "name": name, "entry": entry and entry.as_json()}
    try:
        with Stage(project) as stage:
            new = None if tree is None else stage.put(_NEW, tree)
            new_lock = None if lock is None else stage.put(_LOCK, lock)
            stage.put(_JOURNAL, json.dumps(journal).encode())
            if entry is None:  # before the folder, so that a kill leaves no link that the lock file has forgotten
                locked = read_lock(project).get(name)
                for slot, link in enumerate(own_links(project, name, locked.links if locked else LINKABLE)):
                    stage.move(link, os.path.join(stage.folder, f"link-{slot}"))
            if os.path.lexists(target):
                old = os.path.join(stage.folder, _OLD)
                stage.move(target, old)
                if present_hashes(old, seen) != seen:  # editors and agents do not take the lock
                    raise WriteRefused(f"{target} was edited just now, so it was left alone. Run the command again.")
            if new:
                stage.move(new, target)
            try:
                if new_lock:
                    os.replace(new_lock, lock_path(project))
            finally:
                if not (new_lock and os.path.exists(new_lock)):  # Ctrl-C may come just after the rename
                    stage.commit()
            if (swapped := _swapped.get()) is None:
                return refresh_registry(workspace)
            swapped.append(name)
            return []
    except OSError as error:
        raise WriteRefused(f"Cannot change {target}: {reason(error)}. Check permissions and free space.") from error


def create_all(workspace: Workspace, targets: Mapping[str, Content]) -> list[str]:
    """Create every target or none, then refresh the registry. Return warnings.

    A key is an absolute path in the project. A value is a file's bytes, or a folder as bytes by relative path.
    """
    project = workspace.require_project()
    with changing(workspace):
        for path, content in targets.items():
            require_inside(path, project)
            _require_free(path)
            try:
                check_paths(() if isinstance(content, bytes) else content)
            except Refused as error:
                raise WriteRefused(f"Cannot write {path}: {error}. Rename that file.") from error
        path = os.path.join(project, ".forge")
        try:
            with Stage(project) as stage:
                staged = [stage.put(str(slot), content) for slot, content in enumerate(targets.values())]
                for source, path in zip(staged, targets, strict=True):
                    stage.move(source, path)
                stage.commit()
                with suppress(KeyboardInterrupt):  # too late to stop: the caller must hear that the files are in place
                    return refresh_registry(workspace)
                return []
        except OSError as error:
            raise WriteRefused(f"Cannot write {path}: {reason(error)}. Check permissions and free space.") from error


def refresh_registry(workspace: Workspace) -> list[str]:
    """Refresh the registry. The files are in place by now, so a failure is only a warning."""
    try:
        try:
            refresh(workspace)
        except KeyboardInterrupt:  # it is brief, and stopping now would leave the registry stale
            refresh(workspace)
            raise
    except (ForgeError, OSError) as error:
        cause = str(error).rstrip(".")
        return [f"The registry was not refreshed: {cause}. Then run `forge skill-registry refresh`."]
    return []


def _recover(project: str, stage: str) -> None:
    """A repository can ship a journal, so this must do nothing that a commit could not: it replaces no skill."""
    if os.path.islink(stage) or not (change := _read_journal(stage)):
        return
    read_lock(project)
    name, entry = change.name, change.entry
    target = skill_folder(project, name)
    old, new, staged_lock = (os.path.join(stage, part) for part in (_OLD, _NEW, _LOCK))
    is_unfinished = os.path.lexists(new if entry else target)
    if is_unfinished:
        if os.path.lexists(old) and not os.path.lexists(target):
            os.renames(old, target)
    # The staged lock file is not used as it is, since a pull may have changed the real one meanwhile.
    elif os.path.lexists(staged_lock) and (lock := lock_with(project, name, entry)):
        write_atomically(staged_lock, lock)
        os.replace(staged_lock, lock_path(project))


def _read_journal(stage: str) -> _Change | None:
    try:
        change = json.loads(read_bytes(os.path.join(stage, _JOURNAL)))
        name, fields = change["name"], change["entry"]
        folder_name(name)
        return _Change(name, parse_entry(name, fields) if fields else None)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, Refused):
        return None  # it was cut short, so nothing had moved yet


class Stage:
    """The hidden folder where files are made whole before they are renamed into place. Use it within `changing`.

    If its block fails before `commit`, each move is undone and each new folder removed.
    """

    def __init__(self, project: str) -> None:
        self._project, self.folder = project, os.path.join(project, _STAGE)
        self._moves: list[tuple[str, str]] = []
        self._made: list[str] = []

    def __enter__(self) -> "Stage":
        require_inside(os.path.dirname(self.folder), self._project)
        _clear(self.folder)
        try:
            self._make_folders(self.folder)
            self.put(_IGNORE, b"*\n")  # it hides the folder from git, itself included
        except BaseException:
            self.__exit__()
            raise
        return self

    def put(self, name: str, content: Content) -> str:
        """Write a file, or a folder of files whose paths have been checked. Return where it is."""
        path = os.path.join(self.folder, name)
        if isinstance(content, bytes):
            _write(path, content)
        else:
            for relative, data in content.items():
                _write(os.path.join(path, *relative.split("/")), data)
        return path

    def move(self, source: str, target: str) -> None:
        """Rename, but never over something else."""
        self._make_folders(os.path.dirname(target))
        _require_free(target)
        self._moves.append((source, target))  # first, since Ctrl-C can come between any two lines
        os.rename(source, target)

    def commit(self) -> None:
        self._moves.clear()

    def __exit__(self, *_: object) -> None:
        for source, target in reversed(self._moves):
            if not os.path.lexists(source):
                os.rename(target, source)  # if this fails the stage stays, for the next run to recover from
        _clear(self.folder)
        for folder in reversed(self._made):
            with suppress(OSError):
                os.rmdir(folder)

    def _make_folders(self, folder: str) -> None:
        if not os.path.isdir(folder):
            self._make_folders(os.path.dirname(folder))
            self._made.append(folder)
            os.makedirs(folder, exist_ok=True)


def _require_free(path: str) -> None:
    if os.path.lexists(path):
        raise WriteRefused(f"{path} already exists, and forge does not overwrite it. Move it, or use another name.")


def _write(path: str, data: bytes) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    mode = 0o777 if isinstance(data, Executable) else 0o666
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _clear(folder: str) -> None:
    """Remove a stage. The journal goes first, since it must not describe a half-removed one, and git's rule last."""
    if os.path.isdir(folder) and not os.path.islink(folder):
        for name in sorted(os.listdir(folder), key=lambda name: (name != _JOURNAL, name == _IGNORE)):
            remove_tree(os.path.join(folder, name))
    remove_tree(folder)
