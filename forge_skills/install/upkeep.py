"""Restoring, updating and removing installed skills. An edit goes only with `force`, and then a copy is kept."""

import os
from collections.abc import Mapping, Sequence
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
from forge_skills.install.transaction import Outcome, Progress, Transaction, changing
from forge_skills.install.upstream import Upstream
from forge_skills.install.versions import Version
from forge_skills.skills.model import Skill
from forge_skills.skills.names import Names, spelling
from forge_skills.skills.scan import scan
from forge_skills.sources.listing import place_of
from forge_skills.sources.paths import folder_name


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


def restore(scope: Scope, words: Sequence[str], progress: Progress, *, force: bool, timeout: float) -> Transaction:
    def restore_one(name: str) -> Outcome:
        entry = transaction.entries.get(name)
        if entry is None:
            raise ForgeError(f"forge did not install {name}, so the lock has nothing to restore. Name another skill.")
        copy = inspect(scope, scope.folder(name), entry.version)
        is_edited = not all(edit.startswith("deleted ") for edit in copy.edits)
        if is_edited and not force:
            message = f"{name} has local edits ({some_of(copy.edits)}), so it was left alone."
            if copy.base != entry.version:
                message += f" The lock file has another version: `{scope.command('update', name)}` merges."
            return transaction.with_links(Outcome(name, "unchanged", message))
        tree = upstream.locked(name, copy)
        outcome = Outcome(name, "restored", f"Restored {name} at {entry.revision}.", file_notes(name, tree))
        if is_edited:
            outcome = outcome._replace(notes=[_discard(transaction, copy, dict(tree)), *outcome.notes])
        elif changes := merge(_refillable(copy, entry), {}, tree).changes:
            transaction.swap(copy, changes)
        else:
            outcome = Outcome(name, "unchanged", f"{name} already matches the lock file.")
        transaction.record(name, entry, tree)
        return transaction.with_links(outcome)

    with changing(scope, may_merge=True) as transaction:
        upstream = Upstream(scope, transaction.entries, timeout)
        if not words:
            transaction.each("remove", _leftovers(transaction), lambda name: _drop(transaction, name, force), progress)
        transaction.each("restore", select(scope, transaction.entries, words), restore_one, progress)
    return transaction


def _refillable(copy: LocalCopy, entry: Entry) -> LocalCopy:
    """As if the missing files and executable bits were new in the locked version."""
    files = {path: digest for path, digest in copy.base.files.items() if path in copy.contents.stamps}
    return copy._replace(base=Version(files, tuple(set(copy.base.executable) - set(entry.version.executable))))


def _leftovers(transaction: Transaction) -> list[str]:
    """The folders that forge installed and that have left the lock file. One that git tracks is the team's own now."""
    scope = transaction.scope
    folders = state.all_placed().keys() - set(map(scope.folder, transaction.entries))
    return sorted(path.name for path in folders if path.parent == scope.skills_folder and not scope.is_tracked(path))


def _drop(transaction: Transaction, name: str, force: bool) -> Outcome:
    scope = transaction.scope
    copy = inspect(scope, scope.folder(name), NOTHING)
    is_spared = copy.edits or (copy.state != "missing" and not os.path.exists(lock_path(scope.top)))
    if is_spared and not force:
        remove = scope.command("remove", name, "--force")
        return Outcome(name, "unchanged", f"{name} has left the lock file, but may be yours. `{remove}` removes it.")
    return Outcome(name, "removed", f"Removed {name}, which has left the lock file.", _delete(transaction, copy))


def update(
    scope: Scope, words: Sequence[str], progress: Progress, *, force: bool, timeout: float, choice: str = ""
) -> Transaction:
    def update_one(name: str) -> Outcome:
        old = _entry_unless_forced(transaction, name, force)
        try:
            skill, tree, new = upstream.latest(name, choice)
        except Undecided as doubt:
            again = scope.command("update", name, *(["--force"] if force else []), "--from")
            raise ForgeError(f"Cannot update {name}: {doubt.advice(again)}") from doubt
        new = old if old and _is_current(old, new) else new._replace(links=old.links if old else ())
        copy = inspect(scope, scope.folder(name), old.version if old else NOTHING, new.version)
        before = f" from {old.revision}" if old and old.revision != new.revision else ""
        message, notes = f"Updated {name}{before} to {new.revision}.", file_notes(name, tree)
        if new == old and copy.base == old.version and not (copy.edits and force):
            message = f"{name} has no newer version, and keeps its edits." if copy.edits else f"{name} is up to date."
            return transaction.with_links(Outcome(name, "unchanged", message))
        if copy.edits and force:
            notes.insert(0, _discard(transaction, copy, dict(tree)))
        else:
            changes, conflicts = merge(copy, upstream.base(name, copy) if copy.edits else {}, tree)
            if conflicts:
                raise ForgeError(_conflict_report(scope, name, conflicts))
            transaction.swap(copy, changes)
            if copy.edits:
                message += f" Kept your edits: {some_of(copy.edits)}."
        transaction.record(name, new, tree)
        upstream.approve(name, new)
        if missing := missing_skills(skill, names):
            notes.append(f"{name} needs skills that you do not have: {', '.join(missing)}.")
        return transaction.with_links(Outcome(name, "updated", message, notes))

    with changing(scope) as transaction:
        chosen = select(scope, transaction.entries, words)
        names = Names(scan(scope.workspace))
        upstream = Upstream(scope, transaction.entries, timeout)
        upstream.ask(chosen, progress)
        transaction.each("update", chosen, update_one, progress)
    return transaction


def _is_current(locked: Entry, latest: Entry) -> bool:
    """A new commit or a repacked archive is no update unless it changes this skill's files."""
    has_moved = locked.pin.type != "index" and place_of(locked.pin) != place_of(latest.pin)
    is_same_source = (locked.url, locked.ref) == (latest.url, latest.ref)
    return locked.version.is_same(latest.version) and is_same_source and not has_moved


def _conflict_report(scope: Scope, name: str, conflicts: Mapping[str, str]) -> str:
    lines = [f"Cannot update {name}: your local edits conflict with the new version, so it was left as it is."]
    for path, cause in sorted(conflicts.items()):
        lines.append(f"  {path}: {cause}")
    lines.append(f"`{scope.command('outdated', name, '--diff')}` shows the source's changes.")
    lines.append("Make those files agree with them, or pass --force to set all your edits aside.")
    return "\n".join(lines)


def remove(scope: Scope, words: Sequence[str], progress: Progress, *, force: bool) -> Transaction:
    def remove_one(name: str) -> Outcome:
        entry = _entry_unless_forced(transaction, name, force)
        copy = inspect(scope, scope.folder(name), entry.version if entry else NOTHING)
        if copy.edits and not force:
            edits = some_of(copy.edits)
            raise ForgeError(f"{name} has local edits ({edits}), so it was left alone. Pass --force to discard them.")
        mentions = _mentions(scope, name, copy.folder, names)
        notes = _delete(transaction, copy)
        transaction.relock(name, None)
        return Outcome(name, "removed", f"Removed {name}.", notes + mentions)

    with changing(scope) as transaction:
        names = Names(scan(scope.workspace))
        transaction.each("remove", select(scope, transaction.entries, words), remove_one, progress)
    return transaction


def _mentions(scope: Scope, name: str, folder: Path, names: Names) -> list[str]:
    """What still names a skill, or one within it, by any name that `delegate` takes."""

    def is_meant(word: str, user: Skill | None = None) -> bool:
        found = names.required(word, user) if user else names.get(word)
        return is_below(found.path or "", folder) if found else spelling(word) == spelling(name)

    notes = []
    for skill in names.catalog.skills:
        is_user = any(is_meant(need, skill) for need in skill.required_sub_skills)
        if is_user and not is_below(skill.file, folder) and os.path.exists(skill.file):
            notes.append(f"{name} is needed by {skill.name}.")
    settings = scope.workspace.settings
    for table, words in ("route", settings.rules), ("verify", settings.verify):
        for word in filter(is_meant, words):
            notes.append(f"Your settings still have [{table}.{word}]. Delete it, unless the skill is coming back.")
    return notes


def _entry_unless_forced(transaction: Transaction, name: str, force: bool) -> Entry | None:
    if name not in transaction.entries and not force:
        raise ForgeError(f"forge did not install {name}, so it was left alone. Pass --force to discard it.")
    return transaction.entries.get(name)


def _delete(transaction: Transaction, copy: LocalCopy) -> list[str]:
    notes = []
    if copy.edits:
        notes.append(_discard(transaction, copy, None))
    else:
        transaction.swap(copy, None)
    remove_links(transaction.scope, copy.folder)
    state.forget(copy.folder)
    return notes


def _discard(transaction: Transaction, copy: LocalCopy, files: Changes | None) -> str:
    kept = state.set_aside(copy.folder)
    transaction.swap(copy, files, afresh=True)
    return f"The discarded copy of {copy.folder.name} is in {kept}."
