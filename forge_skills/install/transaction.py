"""One command's changes to installed skills, made while other commands wait.

A skill's new folder is built in .forge/.staging and renamed into place, and the lock file is written last. After a
kill, repeating the command finishes the job.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ..checksums import content_hash
from ..errors import ForgeError, WriteRefused
from ..files import list_names, reason_with_path, remove_tree, require_inside
from ..git import ignored_paths
from ..lock import locked
from ..registry.refresh import refresh
from ..sources.parallel import Progress
from ..sources.records import Refused
from ..sources.tree import Executable, Tree
from . import lockfile, state
from .edits import Changes, LocalCopy, read_contents
from .locked import Conflicted, lock_path
from .lockfile import Entry
from .scope import Scope

_LOCK_TIMEOUT = 300


class Outcome(NamedTuple):
    name: str
    state: str  # installed, restored, updated, removed, unchanged or failed
    message: str
    notes: Sequence[str] = ()
    details: Mapping[str, Any] = {}  # more keys for the JSON

    def as_json(self) -> dict[str, Any]:
        return {"name": self.name, "state": self.state, "message": self.message, "notes": self.notes, **self.details}


class Transaction:
    def __init__(self, scope: Scope, progress: Progress) -> None:
        self.scope, self.progress = scope, progress
        self.entries: dict[str, Entry] = {}  # as the lock file will have them
        self.relocked: dict[str, Entry | None] = {}
        self.outcomes: list[Outcome] = []
        self.warnings: list[str] = []
        self._stage = Path(scope.top, ".forge", ".staging")
        # It exists while a change is unfinished. A clone can supply a stage, but not this.
        self._marker = state.writable_folder("locks") / f"forge-{content_hash(os.fsencode(scope.top))}"

    @contextmanager
    def running(self, *, may_merge: bool = False) -> Iterator[None]:
        with locked(f"{self._marker}.lock", f"the skills of {self.scope.top}", timeout=_LOCK_TIMEOUT):
            self._clear_stage()
            try:
                self.entries |= lockfile.read_lock(self.scope.top)
            except Conflicted:
                if not may_merge:
                    raise
                self._merge_lock()
            try:
                yield
            finally:
                if self._marker.exists():
                    self._finish()

    def each(self, verb: str, names: Sequence[str], change: Callable[[str], Outcome]) -> None:
        for done, name in enumerate(names):
            self.progress(done, len(names))
            try:
                outcome = self._make_links(change(name))
            except Refused as error:
                outcome = Outcome(name, "failed", f"Cannot {verb} {name}: {error}\nCheck its name and its source.")
            except ForgeError as error:
                outcome = Outcome(name, "failed", str(error))
            except OSError as error:
                advice = "Check permissions and free space."
                outcome = Outcome(name, "failed", f"Cannot {verb} {name}: {reason_with_path(error)}. {advice}")
            self.outcomes.append(outcome)

    def relock(self, name: str, entry: Entry | None) -> None:
        if self.entries.get(name) != entry:
            self._marker.touch()
            self.relocked[name] = entry
            self.entries.pop(name, None)
            if entry:
                self.entries[name] = entry

    def record(self, name: str, entry: Entry, tree: Tree) -> None:
        state.remember(self.scope.folder(name), entry.version, tree)
        self.relock(name, entry)

    def swap(self, copy: LocalCopy, changes: Changes | None, *, discard: bool = False) -> list[str]:
        """Change a skill's folder as a whole, or with None remove it. `discard` sets its files aside. Return notes."""
        folder = copy.folder
        notes = [f"The discarded copy of {folder.name} is in {state.set_aside(folder)}."] if discard else []
        old, new = self._stage / "old" / folder.name, self._stage / "new"
        self._marker.touch()
        old.parent.mkdir(parents=True, exist_ok=True)
        (self._stage / ".gitignore").write_bytes(b"*\n")
        remove_tree(new)
        if changes is not None:
            if folder.is_dir() and not discard:
                state.copy_folder(folder, new)
            _apply(new, changes)
        if os.path.lexists(folder):
            folder.rename(old)
        try:
            if read_contents(old, copy.contents.known) != copy.contents:  # editors and agents take no lock
                raise WriteRefused(f"{folder} was edited just now, so it was left alone. Run the command again.")
            if changes is not None:
                folder.parent.mkdir(exist_ok=True)
                new.rename(folder)
        except BaseException:
            self._put_back()
            raise
        if os.path.lexists(old):
            old.rename(new)  # so that a half-deleted folder is never put back
        return notes

    def for_the_team(self) -> list[Path]:
        """The files that a commit should have. A skill's folder may be ignored whole, since `restore` brings it."""
        entries = {self.scope.folder(name): entry for name, entry in self.relocked.items() if entry}
        ignored = {Path(path).name for path in ignored_paths(self.scope.top, entries)}
        paths = [Path(lock_path(self.scope.top))]
        for folder, entry in entries.items():
            if folder.name not in ignored:
                paths += [folder / file for file in entry.version.files]
        return paths

    def _make_links(self, outcome: Outcome) -> Outcome:
        name, linked, notes = outcome.name, [], list(outcome.notes)
        for agent in self.entries[name].links if name in self.entries else ():
            try:
                if self.scope.make_link(name, agent):
                    linked.append(agent)
            except (OSError, WriteRefused) as error:
                notes.append(f"{name} is not linked for {agent}: {error}")
        if linked:
            outcome = outcome._replace(message=f"{outcome.message} Linked it for {', '.join(linked)}.")
        return outcome._replace(notes=notes)

    def _merge_lock(self) -> None:
        lock = lockfile.merged_lock(self.scope.top)
        self.entries |= lockfile.entries_of(self.scope.top, lock)
        copy = state.set_aside(Path(lock_path(self.scope.top)))
        self._marker.touch()
        lockfile.write_lock(self.scope.top, lock)
        self.warnings.append(f"Merged the lock file: `git add` it and the registry. The conflicted copy is in {copy}.")

    def _finish(self) -> None:
        self._clear_stage()
        if self.relocked:
            lockfile.change_lock(self.scope.top, self.relocked)
        state.evict_versions()
        try:
            refresh(self.scope.workspace)
        except (ForgeError, OSError) as error:
            self.warnings.append(f"The registry is stale until you run `forge skill-registry refresh`: {error}")
        self._marker.unlink()

    def _put_back(self) -> None:
        """Undo a swap that stopped between its two renames."""
        for name in list_names(self._stage / "old"):
            if not os.path.lexists(self.scope.skills_folder / name):
                (self._stage / "old" / name).rename(self.scope.skills_folder / name)

    def _clear_stage(self) -> None:
        if self._marker.exists():
            self._put_back()
        if not self._stage.is_symlink():
            if any(self._stage.glob("old*/*")):
                self.warnings.append(f"What an interrupted command left is now in {state.set_aside(self._stage)}.")
            for name in reversed(list_names(self._stage)):  # .gitignore goes last
                remove_tree(self._stage / name)
        remove_tree(self._stage)


def _apply(folder: Path, changes: Changes) -> None:
    """A file may be a hard link to the user's, so it is replaced and never written into."""
    folder.mkdir(exist_ok=True)
    for name, data in sorted(changes.items(), key=lambda change: change[1] is not None):  # deletions make room
        path = folder / name
        require_inside(path.parent, folder)
        mode = path.stat().st_mode & 0o666 if path.is_file() else 0o666
        if isinstance(data, Executable):
            mode |= (mode & 0o444) >> 2
        remove_tree(path)
        if data is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        while path.parent != folder and not os.listdir(path.parent):
            path = path.parent
            path.rmdir()
