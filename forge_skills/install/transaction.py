"""Changing a project's skills, each whole or not at all, under a lock, and recovering from a run that was killed.

`Batch.swap` stages a new folder and adds a line to a journal. It moves the old folder into the stage, and the new one
into its place. That last move is the point of no return. `_settle` then undoes each change that stopped before it, and
writes the others to the lock file at once. It ends every batch, and after a kill the next command starts with it.
"""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from typing import NamedTuple, TypeVar

from forge_skills.errors import ForgeError, WriteRefused
from forge_skills.files import (
    TEMPORARY,
    forge_path,
    list_names,
    read_bytes,
    reason,
    reason_with_path,
    remove_quietly,
    remove_tree,
    require_inside,
)
from forge_skills.install.installed import own_links, present_hashes, skill_folder, skills_folder
from forge_skills.install.locked import MAX_LOCK_BYTES, lock_path
from forge_skills.install.lockfile import LINKABLE, Entry, LockFile, parse_entry
from forge_skills.lock import locked_project
from forge_skills.registry.refresh import refresh
from forge_skills.settings import Workspace
from forge_skills.sources.addresses import Refused, check_paths, folded, folder_name
from forge_skills.sources.tree import Executable, Tree
from forge_skills.sources.trust import is_tracked
from forge_skills.text import parse_json

T = TypeVar("T")
Content = bytes | Mapping[str, bytes]
_OLD, _NEW, _JOURNAL, _IGNORE = "old", "new", "journal", ".gitignore"  # what a stage holds
_JOURNAL_VERSION = 1
_LOCK_TIMEOUT = 300


class _Change(NamedTuple):
    """A line of the journal."""

    slot: int
    name: str
    entry: Entry | None  # None for a removal
    relocks: bool  # False if the entry was so already, and a pull's newer one must stand


def holding_lock(project: str) -> AbstractContextManager[None]:
    return locked_project(project, f"the skills of {project}", timeout=_LOCK_TIMEOUT)


@contextmanager
def changing(workspace: Workspace) -> Iterator["Batch"]:
    """Lock the project's skills, and first finish or undo what a killed run left."""
    project = workspace.require_project()
    with holding_lock(project):
        batch = Batch(project)
        _recover(workspace, batch.stage)
        try:
            yield batch
        finally:
            if batch.stage.is_open:
                batch.warnings = _to_the_end(lambda: _settle(workspace, batch.stage))


def _to_the_end(work: Callable[[], T]) -> T:
    """Put off Ctrl-C, for brief work that can be repeated and would leave the lock file or the registry stale."""
    try:
        return work()
    except KeyboardInterrupt:
        work()
        raise


class Batch:
    """The changes that are made within one `changing`."""

    def __init__(self, project: str) -> None:
        self.project, self.stage = project, Stage(project)
        self.warnings: list[str] = []  # whole once `changing` has ended
        self._slots = 0

    @cached_property
    def lock(self) -> LockFile:
        """As it will be written."""
        return LockFile(self.project)

    @cached_property
    def folders(self) -> dict[str, str]:
        """What .forge/skills held at first, by `folded` name."""
        return {folded(name): name for name in list_names(skills_folder(self.project))}

    def relock(self, name: str, entry: Entry) -> None:
        """Change a skill's entry and none of its files."""
        self._slots += 1
        with self.stage.moving(lock_path(self.project)):
            self._log(name, entry)
        self.lock.set(name, entry)

    def swap(self, name: str, entry: Entry | None, tree: Tree | None, seen: dict[str, str]) -> None:
        """Give a skill this entry and these files; None for both removes it.

        `seen` has the hashes of the files that the caller found in the folder, and is willing to lose.
        """
        target = skill_folder(self.project, name)
        self._slots += 1
        old, new = self.stage.slot(_OLD, self._slots), self.stage.slot(_NEW, self._slots)
        with self.stage.moving(target):
            if tree is not None:
                self.stage.put(new, tree)
            self._log(name, entry)
            if os.path.lexists(target):
                self.stage.move(target, old)
                if present_hashes(old, seen) != seen:  # editors and agents do not take the lock
                    raise WriteRefused(f"{target} was edited just now, so it was left alone. Run the command again.")
            if tree is not None:
                self.stage.move(new, target)
        self.lock.set(name, entry)

    def _log(self, name: str, entry: Entry | None) -> None:
        line = {
            "version": _JOURNAL_VERSION,
            "slot": self._slots,
            "name": name,
            "entry": entry and entry.as_json(),
            "relocks": self.lock.entries.get(name) != entry,
        }
        # Each line starts with its line end, so that one which a full disk cut short spoils no other.
        _write(self.stage.slot(_JOURNAL), f"\n{json.dumps(line)}".encode(), "ab")


def create_all(workspace: Workspace, targets: Mapping[str, Content]) -> list[str]:
    """Create every target or none, then refresh the registry. Return warnings.

    A key is an absolute path in the project. A value is a file's bytes, or a folder as bytes by relative path.
    """
    project = workspace.require_project()
    with changing(workspace) as batch:
        for path, content in targets.items():
            require_inside(path, project)
            _require_free(path)
            try:
                check_paths(() if isinstance(content, bytes) else content)
            except Refused as error:
                raise WriteRefused(f"Cannot write {path}: {error}. Rename that file.") from error
        stage = batch.stage
        with stage.moving(" and ".join(targets)):
            staged = [stage.slot(_NEW, number) for number in range(len(targets))]
            for source, content in zip(staged, targets.values(), strict=True):
                stage.put(source, content)
            for source, path in zip(staged, targets, strict=True):
                stage.move(source, path)
        with suppress(KeyboardInterrupt):  # too late to stop: the caller must hear that the files are in place
            return refresh_registry(workspace)
        return []


def refresh_registry(workspace: Workspace) -> list[str]:
    """Refresh the registry. The files are in place by now, so a failure is only a warning."""
    try:
        _to_the_end(lambda: refresh(workspace))
    except (ForgeError, OSError) as error:
        cause = str(error).rstrip(".")
        return [f"The registry was not refreshed: {cause}. Then run `forge skill-registry refresh`."]
    return []


def _recover(workspace: Workspace, stage: "Stage") -> None:
    """Settle the stage of a run that was killed. One that came with a clone is not obeyed."""
    if not os.path.lexists(stage.folder):
        return
    forge = os.path.dirname(stage.folder)
    require_inside(forge, workspace.require_project())
    is_foreign = os.path.islink(stage.folder) or is_tracked(stage.folder)
    if is_foreign is None:
        raise ForgeError(f"Git cannot say whether {stage.folder} came with the repository. Mend git, or delete it.")
    if is_foreign:
        stage.clear()
        return
    for name in os.listdir(forge):
        if name.endswith(TEMPORARY):  # the kill came while the lock file or the registry was being written
            remove_quietly(os.path.join(forge, name))
    _settle(workspace, stage, was_killed=True)


def _settle(workspace: Workspace, stage: "Stage", *, was_killed: bool = False) -> list[str]:
    """Undo or finish each change in the journal, refresh the registry, and only then clear the stage."""
    project = workspace.require_project()
    try:
        finished = [change for change in _read_journal(stage) if not _undo_if_unfinished(project, stage, change)]
        warnings = _write_entries(project, finished)
    except OSError as error:
        advice = "Check permissions and free space. The next `forge skill` command will finish the change."
        raise WriteRefused(f"Cannot write {reason_with_path(error)}. {advice}") from error
    if finished or was_killed:
        warnings += refresh_registry(workspace)
    stage.clear()
    return warnings


def _undo_if_unfinished(project: str, stage: "Stage", change: _Change) -> bool:
    target = skill_folder(project, change.name)
    old, new = stage.slot(_OLD, change.slot), stage.slot(_NEW, change.slot)
    is_unfinished = os.path.lexists(new if change.entry else target)
    if is_unfinished and os.path.lexists(old) and not os.path.lexists(target):
        os.renames(old, target)
    return is_unfinished


def _write_entries(project: str, finished: list[_Change]) -> list[str]:
    """The lock file is read afresh, since a pull may have changed it meanwhile."""
    if not finished:
        return []
    lock = LockFile(project)
    before = dict(lock.entries)
    for change in finished:
        if change.entry is None:  # first, so that a kill leaves no link that the lock file has forgotten
            locked = before.get(change.name)
            for link in own_links(project, change.name, locked.links if locked else LINKABLE):
                os.remove(link)
        if change.relocks:
            with suppress(Refused):  # the pull gave its folder to another skill
                lock.set(change.name, change.entry)
    return lock.save() if lock.entries != before else []


def _read_journal(stage: "Stage") -> Iterator[_Change]:
    if not os.path.isfile(path := stage.slot(_JOURNAL)):
        return
    for line in read_bytes(path, MAX_LOCK_BYTES).splitlines():
        with suppress(ValueError, LookupError, TypeError, AttributeError, Refused):  # cut short, so nothing had moved
            fields = parse_json(line)
            name, entry = fields["name"], fields["entry"]
            folder_name(name)
            entry = parse_entry(name, entry) if entry else None
            # Version 0.1.0 wrote one line, without the first key and the last.
            yield _Change(int(fields.get("slot", 0)), name, entry, fields.get("relocks", True))


class Stage:
    """The hidden folder where files are made whole before they are renamed into place."""

    def __init__(self, project: str) -> None:
        self._project, self.folder = project, forge_path(project, ".staging")
        self.is_open = False
        self._moves: list[tuple[str, str]] = []
        self._made: list[str] = []

    def slot(self, kind: str, number: int = 0) -> str:
        return os.path.join(self.folder, f"{kind}-{number}" if number else kind)

    @contextmanager
    def moving(self, subject: str) -> Iterator[None]:
        """Make the stage if need be. If the block fails, each of its moves is undone."""
        self._moves.clear()
        try:
            if not self.is_open:
                require_inside(os.path.dirname(self.folder), self._project)
                self.is_open = True
                self._make_folders(self.folder)
                _write(self.slot(_IGNORE), b"*\n")  # it hides the folder from git, itself included
            yield
        except BaseException as error:
            for source, target in reversed(self._moves):
                if not os.path.lexists(source):
                    os.rename(target, source)
            if isinstance(error, OSError):
                advice = "Check permissions and free space."
                raise WriteRefused(f"Cannot change {subject}: {reason(error)}. {advice}") from error
            raise

    def put(self, path: str, content: Content) -> None:
        """Write a file, or a folder of files whose paths have been checked."""
        if isinstance(content, bytes):
            _write(path, content)
        else:
            for relative, data in content.items():
                _write(os.path.join(path, *relative.split("/")), data)

    def move(self, source: str, target: str) -> None:
        """Rename, but never over something else."""
        self._make_folders(os.path.dirname(target))
        _require_free(target)
        self._moves.append((source, target))  # first, since Ctrl-C can come between any two lines
        os.rename(source, target)

    def clear(self) -> None:
        """The journal goes first, since it must not describe a half-removed stage, and git's rule goes last."""
        if not os.path.islink(self.folder):
            for name in sorted(list_names(self.folder), key=lambda name: (name != _JOURNAL, name == _IGNORE)):
                remove_tree(os.path.join(self.folder, name))
        remove_tree(self.folder)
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


def _write(path: str, data: bytes, how: str = "xb") -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    mode = 0o777 if isinstance(data, Executable) else 0o666
    with open(path, how, opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
