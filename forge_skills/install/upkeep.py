"""Restoring, updating and removing installed skills. An edit goes only with `force`, and then a copy is kept."""

import os
from collections.abc import Collection, Sequence

from ..errors import ForgeError
from ..files import list_names
from ..skills.model import Skill
from ..skills.names import spelling
from ..skills.scan import scan
from ..sources import trust
from ..sources.parallel import Progress
from ..sources.records import TIMEOUT
from ..sources.tree import Tree
from ..text import some_of
from . import state
from .edits import NOTHING, Changes, LocalCopy, inspect, merge
from .locked import folder_for, lock_path
from .lockfile import Entry, Version
from .review import file_notes
from .scope import Scope
from .transaction import Outcome, Transaction
from .upstream import Upstream


def select(entries: Collection[str], words: Sequence[str], unlocked: Collection[str] = ()) -> list[str]:
    """The skills that the words name, or all that are locked. The `unlocked` folders go by their exact names."""
    by_spelling = {spelling(folder_for(name)): name for name in entries}
    names = []
    for word in words or entries:
        found = word if word in entries or word in unlocked else by_spelling.get(folder_for(spelling(word)))
        if found is None:
            raise ForgeError(f"forge did not install a skill named {word!r}. `forge skill list` shows what it did.")
        names.append(found)
    return list(dict.fromkeys(names))


class Upkeep(Transaction):
    def __init__(self, scope: Scope, progress: Progress, *, force: bool, timeout: float = TIMEOUT) -> None:
        super().__init__(scope, progress)
        self._force = force
        self._upstream = Upstream(scope, self.entries, timeout)

    def restore(self, words: Sequence[str]) -> None:
        with self.running(may_merge=True):
            if not words:
                self.each("remove", self._leftovers(), self._drop)
            self.each("restore", select(self.entries, words), self._restore)

    def update(self, words: Sequence[str], choice: str) -> None:
        with self.running():
            names = select(self.entries, words)
            self._upstream.ask(names, self.progress)
            self.each("update", names, lambda name: self._update(name, choice))

    def remove(self, words: Sequence[str]) -> None:
        with self.running():
            skills = scan(self.scope.workspace).skills
            unlocked = set(list_names(self.scope.skills_folder)) - set(map(folder_for, self.entries))
            self.each("remove", select(self.entries, words, unlocked), lambda name: self._remove(name, skills))

    def _restore(self, name: str) -> Outcome:
        entry = self.entries[name]
        copy = inspect(self.scope, name, entry.version)
        is_edited = not all(edit.startswith("deleted ") for edit in copy.edits)
        if is_edited and not self._force:
            message = f"{name} has local edits ({some_of(copy.edits)}), so it was left alone."
            if copy.base != entry.version:
                message += " It is behind the lock file: `update` would merge."
            return Outcome(name, "unchanged", message)
        tree = self._upstream.locked(name, copy)
        outcome = Outcome(name, "unchanged", f"{name} already matches the lock file.")
        changes = tree if is_edited else merge(_refillable(copy, entry), {}, tree)[0]
        if changes:
            notes = self.swap(copy, changes, discard=is_edited) + file_notes(name, tree)
            outcome = Outcome(name, "restored", f"Restored {name} at {entry.revision}.", notes)
        self.record(name, entry, tree)
        return outcome

    def _leftovers(self) -> list[str]:
        """What forge installed and the lock file no longer has. A folder that git tracks is the team's own now."""
        names = []
        for folder in state.all_placed().keys() - set(map(self.scope.folder, self.entries)):
            if folder.parent == self.scope.skills_folder and not self.scope.is_tracked(folder):
                names.append(folder.name)
        return sorted(names)

    def _drop(self, name: str) -> Outcome:
        copy = inspect(self.scope, name, NOTHING)
        is_spared = copy.edits or (copy.state != "missing" and not os.path.exists(lock_path(self.scope.top)))
        if is_spared and not self._force:
            message = f"{name} has left the lock file, but may be your own now. `remove --force` removes it."
            return Outcome(name, "unchanged", message)
        return Outcome(name, "removed", f"Removed {name}, which has left the lock file.", self._delete(name, copy))

    def _update(self, name: str, choice: str) -> Outcome:
        old = self.entries[name]
        _, tree, new = self._upstream.latest(name, choice)
        copy = inspect(self.scope, name, old.version, new.version)
        # A new commit or a repacked archive is no update unless it changes this skill's files.
        is_same = old.version.is_same(new.version) and (old.url, old.ref) == (new.url, new.ref)
        new = old if is_same and copy.state != "missing" and not choice else new._replace(links=old.links)
        discard = bool(copy.edits) and self._force
        kept = f" Kept your edits: {some_of(copy.edits)}." if copy.edits and not discard else ""
        outcome = Outcome(name, "unchanged", f"{name} is up to date.{kept}")
        if discard or new != old or copy.base != new.version:
            changes = tree if discard else self._merged(name, copy, tree)
            notes = self.swap(copy, changes, discard=discard) + file_notes(name, tree)
            outcome = Outcome(name, "updated", f"Updated {name} to {new.revision}.{kept}", notes)
        self.record(name, new, tree)
        trust.approve(self._upstream.source(name), new.pin)
        return outcome

    def _merged(self, name: str, copy: LocalCopy, tree: Tree) -> Changes:
        changes, conflicts = merge(copy, self._upstream.base(name, copy), tree)
        if not conflicts:
            return changes
        lines = [f"Cannot update {name}: your local edits conflict with the new version, so it was left as it is."]
        for path, cause in sorted(conflicts.items()):
            lines.append(f"  {path}: {cause}")
        lines.append("Take the source's side there (`outdated --diff` shows it), or pass --force to set edits aside.")
        raise ForgeError("\n".join(lines))

    def _remove(self, name: str, skills: Sequence[Skill]) -> Outcome:
        entry = self.entries.get(name)
        copy = inspect(self.scope, name, entry.version if entry else NOTHING)
        if (copy.edits or not entry) and not self._force:
            cause = f"{name} has local edits ({some_of(copy.edits)})" if entry else f"forge did not install {name}"
            raise ForgeError(f"{cause}, so it was left alone. Pass --force to discard it.")
        notes = self._delete(name, copy)
        for skill in skills:
            if spelling(name) in map(spelling, skill.required_sub_skills) and os.path.exists(skill.file):
                notes.append(f"{name} is needed by {skill.name}.")
        for word in self.scope.workspace.settings.rules:
            if spelling(word) == spelling(name):
                notes.append(f"The rule [route.{word}] is still in config.toml. Delete it if you are done with it.")
        return Outcome(name, "removed", f"Removed {name}.", notes)

    def _delete(self, name: str, copy: LocalCopy) -> list[str]:
        notes = self.swap(copy, None, discard=bool(copy.edits))
        self.scope.remove_links(name)
        state.forget(copy.folder)
        self.relock(name, None)
        return notes


def _refillable(copy: LocalCopy, entry: Entry) -> LocalCopy:
    """As if the missing files and executable bits were new in the locked version."""
    files = {path: digest for path, digest in copy.base.files.items() if path in copy.contents.stamps}
    return copy._replace(base=Version(files, tuple(set(copy.base.executable) - set(entry.version.executable))))
