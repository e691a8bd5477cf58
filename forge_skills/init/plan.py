"""The changes that one `forge init` would make, worked out before any is written, and its receipt for them."""

import difflib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from forge_skills import places
from forge_skills.agents.base import Wiring
from forge_skills.agents.settings import load, texts
from forge_skills.agents.table import Host
from forge_skills.errors import UnsafeEdit, WriteRefused
from forge_skills.files import (
    NOWHERE,
    TOO_MANY_LINKS,
    forge_path,
    is_below,
    is_own,
    read_bytes,
    real_path,
    reason,
    remove_quietly,
    require_inside,
    write_atomically,
)

_RECEIPT_FORMAT = 1
_RECEIPT_IGNORED = b"/.gitignore\n/init.json\n"


class WiredHost(Host):
    """A host that `forge init` can wire."""

    wiring: Wiring

    @classmethod
    def of(cls, host: Host, wiring: Wiring) -> "WiredHost":
        wired = cls(*host)
        wired.wiring = wiring
        return wired


class Change(NamedTuple):
    path: str
    before: str | None  # None where there is no file
    after: str | None
    purposes: tuple[str, ...]


class LeftAlone(NamedTuple):
    path: str
    why: str
    by_hand: str


class Plan:
    def __init__(self, project: str | None) -> None:
        """Without a project, the plan is for the user's own settings."""
        self.project = project
        self.receipt = Receipt(project)
        self.left_alone: list[LeftAlone] = []
        self.notes: list[str] = []  # what the user must still do
        self.warnings: list[str] = []
        self.is_last = False  # this removes the last of what init added, so the receipt goes too
        self._changes: dict[str, Change] = {}  # by real path: hosts often share one folder through links

    @property
    def changes(self) -> list[Change]:
        return [change for change in self._changes.values() if change.before != change.after]

    def path(self, host: Host, relative: str) -> str:
        folder = os.path.join(self.project, host.project_folder or "") if self.project else host.user_folder.path()
        return os.path.join(folder, *relative.split("/"))

    def fitted(self, host: WiredHost) -> WiredHost:
        """The host, with only the hooks that belong where this plan writes."""
        return WiredHost.of(host, host.wiring.in_project()) if self.project else host

    def shown(self, path: str) -> str:
        return places.portable(path, self.project)

    def read(self, path: str) -> str | None:
        """A file's text, with the changes planned so far."""
        change = self._changes.get(real_path(path))
        return change.after if change else _text(path)

    def peek(self, path: str) -> str:
        """The same, or "" for a file that is missing or cannot be read."""
        try:
            return self.read(path) or ""
        except (OSError, UnsafeEdit):
            return ""

    def write(self, path: str, text: str | None, purpose: str) -> None:
        """Plan a file's new text, or with None its removal."""
        if text == (before := self.read(path)):
            return
        if self.project:
            require_inside(path, self.project)
        if os.path.exists(path) and not os.access(path, os.W_OK):
            raise UnsafeEdit("it is read-only")
        earlier = self._changes.get(real := real_path(path), Change(path, before, before, ()))
        self._changes[real] = earlier._replace(after=text, purposes=(*earlier.purposes, purpose))

    @contextmanager
    def attempt(self, path: str, by_hand: str) -> Iterator[None]:
        """If a file cannot be changed, undo what was planned for it, record why, and carry on with the others."""
        facts, changes = set(self.receipt.facts), dict(self._changes)
        try:
            yield
        except (UnsafeEdit, OSError, WriteRefused) as error:
            self.receipt.facts, self._changes = facts, changes
            why = reason(error) if isinstance(error, OSError) else str(error)
            if isinstance(error, WriteRefused):
                real = real_path(path)
                if real == NOWHERE:
                    why = TOO_MANY_LINKS
                else:
                    why = f"a link leads it to {real}, outside the project's own files"
            self.left_alone.append(LeftAlone(path, why, by_hand))

    def diff(self) -> Iterator[str]:
        for change in self.changes:
            old_name = "/dev/null" if change.before is None else self.shown(change.path)
            new_name = "/dev/null" if change.after is None else self.shown(change.path)
            old, new = (change.before or "").splitlines(), (change.after or "").splitlines()
            yield from difflib.unified_diff(old, new, old_name, new_name, lineterm="")

    def apply(self) -> None:
        for change in self.changes:
            if _text(change.path) != change.before:  # hosts rewrite their own settings while they run
                raise WriteRefused(f"{change.path} has just changed. Nothing was written; run forge init again.")
            if change.before is None:
                self._note_empty_folder(change.path)
        if self.receipt.facts:
            self._note_empty_folder(self.receipt.path)
        self.receipt.save(self.receipt.facts | self.receipt.stored)  # first, so that an interrupted run can be undone
        for change in self.changes:
            _write(change)
        for change in self.changes:
            if change.after is None:
                self._prune(os.path.dirname(change.path))
        had_receipt = os.path.exists(self.receipt.path)
        self.receipt.save(set() if self.is_last else self.receipt.facts)
        if had_receipt:
            self._prune(os.path.dirname(self.receipt.path))

    def _note_empty_folder(self, path: str) -> None:
        while not os.path.lexists(path):
            path = os.path.dirname(path)
        if path not in (self.project, places.home()) and os.path.isdir(path) and not os.listdir(path):
            self.receipt.note("empty folder", path)

    def _prune(self, folder: str) -> None:
        """Remove the folders that only forge's files had kept."""
        top = self.project or places.home()
        while is_below(os.path.dirname(folder), top) and folder != top:
            try:
                if os.listdir(folder) or self.receipt.take("empty folder", folder):
                    return
                os.rmdir(folder)
            except OSError:
                return
            folder = os.path.dirname(folder)


class Receipt:
    """What `--remove` could not tell by looking: which rules init added, and which empty things were there before it.

    Hooks and command files are known by their content, so a teammate who has no receipt can remove those too. A
    repository could supply this file, so a path in it is only compared with forge's own paths, and never opened.
    """

    def __init__(self, project: str | None) -> None:
        self._project = project
        folder = forge_path(project, "local") if project else places.config_folder()
        self.path = os.path.join(folder, "init.json")
        stored = load(self.path) if project is None or is_own(self.path, project) else {}
        self.is_too_new = isinstance(stored.get("format"), int) and stored["format"] > _RECEIPT_FORMAT
        facts = stored.get("facts")
        self.facts = {tuple(texts(fact)) for fact in facts} if isinstance(facts, list) else set()
        self.stored = set(self.facts)

    def note(self, kind: str, path: str, *details: str) -> None:
        self.facts.add(self._fact(kind, path, *details))

    def has(self, kind: str, path: str) -> bool:
        return any(fact[:2] == self._fact(kind, path) for fact in self.facts)

    def take(self, kind: str, path: str, *details: str) -> bool:
        """Whether this was noted. It is then forgotten."""
        fact = self._fact(kind, path, *details)
        known = fact in self.facts
        self.facts.discard(fact)
        return known

    def take_all(self, kind: str, path: str) -> list[str]:
        """The details that were noted. They are then forgotten."""
        return [detail for detail in self.details(kind, path) if self.take(kind, path, detail)]

    def details(self, kind: str, path: str) -> list[str]:
        return sorted(fact[2] for fact in self.facts if len(fact) == 3 and fact[:2] == self._fact(kind, path))

    def save(self, facts: set[tuple[str, ...]]) -> None:
        if facts == self.stored:
            return
        files = {self.path: (json.dumps({"format": _RECEIPT_FORMAT, "facts": sorted(facts)}, indent=2) + "\n").encode()}
        if self._project:
            require_inside(folder := os.path.dirname(self.path), self._project)
            if os.path.islink(folder):  # even inside the project, it could lead to someone else's files of these names
                raise WriteRefused(f"{folder} is a link. Remove it and run forge init again.")
            if _is_ours_or_free(ignore_file := os.path.join(folder, ".gitignore")):
                files[ignore_file] = _RECEIPT_IGNORED
        for path, data in files.items():
            if facts:
                write_atomically(path, data)
            else:
                remove_quietly(path)
        self.stored = set(facts)

    def _fact(self, kind: str, path: str, *details: str) -> tuple[str, ...]:
        return kind, places.portable(path, self._project), *details


def _is_ours_or_free(ignore_file: str) -> bool:
    try:
        return read_bytes(ignore_file) == _RECEIPT_IGNORED
    except OSError:
        return not os.path.lexists(ignore_file)


def _write(change: Change) -> None:
    try:
        if change.after is None:
            os.unlink(change.path)
        else:
            write_atomically(real_path(change.path), change.after.encode())  # a link into dotfiles stays a link
    except OSError as error:
        raise WriteRefused(f"Cannot write {change.path}: {reason(error)}. Fix that and run this again.") from error


def _text(path: str) -> str | None:
    try:
        return read_bytes(path).decode()
    except FileNotFoundError:
        return None
    except UnicodeError as error:
        raise UnsafeEdit("it is not UTF-8") from error
