"""One command's changes to installed skills, made while other commands wait.

A skill's new folder is built in .forge/.staging and renamed into place, and the lock file is written last. After a
kill, repeating the command finishes the job.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from forge_skills.checksums import content_hash
from forge_skills.errors import ForgeError, WriteRefused
from forge_skills.files import list_names, reason_with_path, remove_tree, require_inside
from forge_skills.git import ignored_paths
from forge_skills.install import state
from forge_skills.install.links import make_links
from forge_skills.install.local_copy import LocalCopy, read_contents
from forge_skills.install.lock_conflict import merge_lock
from forge_skills.install.locked import Conflicted, lock_path
from forge_skills.install.lockfile import Entry, change_lock, read_lock
from forge_skills.install.merge import Changes
from forge_skills.install.scope import Scope
from forge_skills.lock import locked
from forge_skills.registry.refresh import refresh
from forge_skills.sources.records import Refused
from forge_skills.sources.tree import Executable, Tree

Progress = Callable[[int, int], None]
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
    def __init__(self, scope: Scope, marker: Path) -> None:
        self.scope = scope
        self.entries: dict[str, Entry] = {}  # as the lock file will have them
        self.relocked: dict[str, Entry | None] = {}
        self.outcomes: list[Outcome] = []
        self.warnings: list[str] = []
        self._stage = scope.skills_folder.with_name(".staging")
        self._marker = marker  # it exists while a change is unfinished, and a clone cannot supply it

    def each(self, verb: str, names: Sequence[str], change: Callable[[str], Outcome], progress: Progress) -> None:
        """One skill's failure does not stop the others."""
        for done, name in enumerate(names):
            progress(done, len(names))
            try:
                outcome = change(name)
            except Refused as error:
                advice = "Check the name and the source."
                outcome = Outcome(name, "failed", f"Cannot {verb} {name}: {error}. Nothing of it changed. {advice}")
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
        """Note that a skill's folder now starts from this version."""
        state.remember(self.scope.folder(name), entry.version, tree)
        self.relock(name, entry)

    def with_links(self, outcome: Outcome) -> Outcome:
        """Make the links that a skill's entry names, and add that to its outcome."""
        linked, notes = make_links(self.scope, self.scope.folder(outcome.name), self.entries[outcome.name].links)
        if linked:
            outcome = outcome._replace(message=f"{outcome.message} Linked it for {', '.join(linked)}.")
        return outcome._replace(notes=[*outcome.notes, *notes])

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

    def begin(self, *, may_merge: bool) -> None:
        if self._marker.exists():
            self._put_back()
        self._clear_stage()
        try:
            self.entries = read_lock(self.scope.top)
        except Conflicted:
            if not may_merge:
                raise
            self._marker.touch()
            self.warnings.append(merge_lock(self.scope.top))
            self.entries = read_lock(self.scope.top)

    def finish(self) -> None:
        if not self._marker.exists():
            return
        self._put_back()
        if self.relocked:
            change_lock(self.scope.top, self.relocked)
        self._clear_stage()
        state.evict_versions()
        try:
            refresh(self.scope.workspace)
        except (ForgeError, OSError) as error:
            cause = str(error).rstrip(".")
            self.warnings.append(f"The registry was not refreshed: {cause}. Then run `forge skill-registry refresh`.")
        self._marker.unlink()

    def _put_back(self) -> None:
        """Undo a swap that stopped between its two renames."""
        for name in list_names(self._stage / "old"):
            if not os.path.lexists(self.scope.skills_folder / name):
                (self._stage / "old" / name).rename(self.scope.skills_folder / name)

    def _clear_stage(self) -> None:
        if not self._stage.is_symlink():
            if any(self._stage.glob("old*/*")):
                self.warnings.append(f"What an interrupted command left is now in {state.set_aside(self._stage)}.")
            for name in reversed(list_names(self._stage)):  # .gitignore goes last
                remove_tree(self._stage / name)
        remove_tree(self._stage)


@contextmanager
def changing(scope: Scope, *, may_merge: bool = False) -> Iterator[Transaction]:
    """With `may_merge`, a lock file that git left in conflict is merged first."""
    path = state.writable_folder("locks") / f"forge-{content_hash(os.fsencode(scope.top))}.lock"
    with locked(str(path), f"the skills of {scope.top}", timeout=_LOCK_TIMEOUT):
        transaction = Transaction(scope, path.with_suffix(".unfinished"))
        transaction.begin(may_merge=may_merge)
        try:
            yield transaction
        finally:
            transaction.finish()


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
