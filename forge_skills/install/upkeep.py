"""Restoring, updating and removing installed skills. An edit goes only with `force`, and then a copy is kept."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

from forge_skills.errors import ForgeError
from forge_skills.files import is_below, list_names
from forge_skills.install import state
from forge_skills.install.adding import missing_skills
from forge_skills.install.choosing import Undecided
from forge_skills.install.links import remove_links
from forge_skills.install.local_copy import NOTHING, LocalCopy, inspect
from forge_skills.install.locked import lock_path
from forge_skills.install.lockfile import Entry
from forge_skills.install.merge import Changes, merge
from forge_skills.install.review import file_notes, some_of
from forge_skills.install.scope import Scope
from forge_skills.install.transaction import Outcome, Progress, Transaction
from forge_skills.install.upstream import Upstream
from forge_skills.install.versions import Version
from forge_skills.skills.model import Skill
from forge_skills.skills.names import Names, spelling
from forge_skills.skills.scan import scan
from forge_skills.sources.listing import place_of
from forge_skills.sources.paths import folder_name
from forge_skills.sources.records import TIMEOUT
from forge_skills.sources.tree import Tree


def select(scope: Scope, entries: Mapping[str, Entry], words: Sequence[str]) -> list[str]:
    """The skills that the words name, or all that are locked. A folder that forge did not install goes by its name."""
    unlocked = set(list_names(scope.skills_folder)) - set(map(folder_name, entries))
    by_spelling = {}
    for name, entry in entries.items():
        for word in name, folder_name(name), entry.name, f"{entry.source}/{name}":
            by_spelling[spelling(word)] = name
    names = []
    for word in words or entries:
        if word in entries or word in unlocked:
            names.append(word)
        elif spelling(word) in by_spelling:
            names.append(by_spelling[spelling(word)])
        else:
            raise ForgeError(f"No installed skill named {word!r}. `{scope.command('list')}` shows those that are.")
    return list(dict.fromkeys(names))


class Upkeep:
    def __init__(self, transaction: Transaction, progress: Progress, *, force: bool, timeout: float = TIMEOUT) -> None:
        self._transaction, self._scope, self._entries = transaction, transaction.scope, transaction.entries
        self._progress, self._force = progress, force
        self._upstream = Upstream(self._scope, self._entries, timeout)

    def restore(self, words: Sequence[str]) -> None:
        if not words:
            self._transaction.each("remove", self._leftovers(), self._drop, self._progress)
        self._transaction.each("restore", select(self._scope, self._entries, words), self._restore, self._progress)

    def update(self, words: Sequence[str], choice: str) -> None:
        names = select(self._scope, self._entries, words)
        self._upstream.ask(names, self._progress)
        self._transaction.each("update", names, partial(self._update, choice=choice), self._progress)

    def remove(self, words: Sequence[str]) -> None:
        self._transaction.each("remove", select(self._scope, self._entries, words), self._remove, self._progress)

    def _restore(self, name: str) -> Outcome:
        entry = self._entries.get(name)
        if entry is None:
            raise ForgeError(f"forge did not install {name}, so the lock has nothing to restore. Name another skill.")
        copy = inspect(self._scope, name, entry.version)
        is_edited = not all(edit.startswith("deleted ") for edit in copy.edits)
        if is_edited and not self._force:
            message = f"{name} has local edits ({some_of(copy.edits)}), so it was left alone."
            if copy.base != entry.version:
                message += f" It is behind the lock file: `{self._scope.command('update', name)}` merges."
            return self._transaction.with_links(Outcome(name, "unchanged", message))
        tree = self._upstream.locked(name, copy)
        outcome = Outcome(name, "unchanged", f"{name} already matches the lock file.")
        changes = tree if is_edited else merge(_refillable(copy, entry), {}, tree).changes
        if changes:
            notes = self._transaction.swap(copy, changes, discard=is_edited) + file_notes(name, tree)
            outcome = Outcome(name, "restored", f"Restored {name} at {entry.revision}.", notes)
        self._transaction.record(name, entry, tree)
        return self._transaction.with_links(outcome)

    def _leftovers(self) -> list[str]:
        """What forge installed and the lock file no longer has. A folder that git tracks is the team's own now."""
        names = []
        for folder in state.all_placed().keys() - set(map(self._scope.folder, self._entries)):
            if folder.parent == self._scope.skills_folder and not self._scope.is_tracked(folder):
                names.append(folder.name)
        return sorted(names)

    def _drop(self, name: str) -> Outcome:
        copy = inspect(self._scope, name, NOTHING)
        is_spared = copy.edits or (copy.state != "missing" and not os.path.exists(lock_path(self._scope.top)))
        if is_spared and not self._force:
            advice = f"`{self._scope.command('remove', name, '--force')}` removes it."
            return Outcome(name, "unchanged", f"{name} has left the lock file, but may be your own now. {advice}")
        return Outcome(name, "removed", f"Removed {name}, which has left the lock file.", self._delete(name, copy))

    def _update(self, name: str, choice: str) -> Outcome:
        old = self._entry_unless_forced(name)
        try:
            skill, tree, new = self._upstream.latest(name, choice)
        except Undecided as doubt:
            options = ["--force", "--from"] if self._force else ["--from"]
            again = self._scope.command("update", name, *options)
            raise ForgeError(f"Cannot update {name}: {doubt.advice(again)}") from doubt
        if old:
            new = old if _is_current(old, new) else new._replace(links=old.links)
        copy = inspect(self._scope, name, old.version if old else NOTHING, new.version)
        discard = bool(copy.edits) and self._force
        kept = f" Kept your edits: {some_of(copy.edits)}." if copy.edits and not discard else ""
        outcome = Outcome(name, "unchanged", f"{name} is up to date.{kept}")
        if discard or new != old or copy.base != new.version:
            changes = tree if discard else self._merged(name, copy, tree)
            notes = self._transaction.swap(copy, changes, discard=discard) + file_notes(name, tree)
            if skill.required_sub_skills and (missing := missing_skills(skill, self._names)):
                notes.append(f"{name} needs skills that you do not have: {', '.join(missing)}.")
            before = f" from {old.revision}" if old and old.revision != new.revision else ""
            outcome = Outcome(name, "updated", f"Updated {name}{before} to {new.revision}.{kept}", notes)
        self._transaction.record(name, new, tree)
        self._upstream.approve(name, new)
        return self._transaction.with_links(outcome)

    def _merged(self, name: str, copy: LocalCopy, tree: Tree) -> Changes:
        changes, conflicts = merge(copy, self._upstream.base(name, copy) if copy.edits else {}, tree)
        if not conflicts:
            return changes
        lines = [f"Cannot update {name}: your local edits conflict with the new version, so it was left as it is."]
        for path, cause in sorted(conflicts.items()):
            lines.append(f"  {path}: {cause}")
        lines.append(f"`{self._scope.command('outdated', name, '--diff')}` shows the source's changes.")
        lines.append("Take them where they clash with yours and update again, or pass --force to set your edits aside.")
        raise ForgeError("\n".join(lines))

    def _remove(self, name: str) -> Outcome:
        entry = self._entry_unless_forced(name)
        copy = inspect(self._scope, name, entry.version if entry else NOTHING)
        if copy.edits and not self._force:
            edits = some_of(copy.edits)
            raise ForgeError(f"{name} has local edits ({edits}), so it was left alone. Pass --force to discard them.")
        mentions = self._mentions(name, copy.folder)
        return Outcome(name, "removed", f"Removed {name}.", self._delete(name, copy) + mentions)

    def _delete(self, name: str, copy: LocalCopy) -> list[str]:
        notes = self._transaction.swap(copy, None, discard=bool(copy.edits))
        remove_links(self._scope, copy.folder)
        state.forget(copy.folder)
        self._transaction.relock(name, None)
        return notes

    def _mentions(self, name: str, folder: Path) -> list[str]:
        """What still names a skill, or one within it, by any name that `delegate` takes."""

        def is_meant(word: str, user: Skill | None = None) -> bool:
            found = self._names.required(word, user) if user else self._names.get(word)
            return is_below(found.path or "", folder) if found else spelling(word) == spelling(name)

        notes = []
        for skill in self._names.catalog.skills:
            is_user = any(is_meant(need, skill) for need in skill.required_sub_skills)
            if is_user and not is_below(skill.file, folder) and os.path.exists(skill.file):
                notes.append(f"{name} is needed by {skill.name}.")
        settings = self._scope.workspace.settings
        for table, words in ("route", settings.rules), ("verify", settings.verify):
            for word in filter(is_meant, words):
                notes.append(f"The rule [{table}.{word}] is still in config.toml. Delete it if you are done with it.")
        return notes

    def _entry_unless_forced(self, name: str) -> Entry | None:
        if name not in self._entries and not self._force:
            raise ForgeError(f"forge did not install {name}, so it was left alone. Pass --force to discard it.")
        return self._entries.get(name)

    @cached_property
    def _names(self) -> Names:
        return Names(scan(self._scope.workspace))


def _refillable(copy: LocalCopy, entry: Entry) -> LocalCopy:
    """As if the missing files and executable bits were new in the locked version."""
    files = {path: digest for path, digest in copy.base.files.items() if path in copy.contents.stamps}
    return copy._replace(base=Version(files, tuple(set(copy.base.executable) - set(entry.version.executable))))


def _is_current(locked: Entry, latest: Entry) -> bool:
    """A new commit or a repacked archive is no update unless it changes this skill's files."""
    has_moved = locked.pin.type != "index" and place_of(locked.pin) != place_of(latest.pin)
    is_same_source = (locked.url, locked.ref) == (latest.url, latest.ref)
    return locked.version.is_same(latest.version) and is_same_source and not has_moved
