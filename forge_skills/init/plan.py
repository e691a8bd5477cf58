"""The changes that one `forge init` would make, worked out before any is written."""

import difflib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from .. import places
from ..errors import UnsafeEdit, WriteRefused
from ..files import is_own, read_bytes, real_path, reason, write_atomically


class Change(NamedTuple):
    path: str
    before: str | None  # None where there is no file
    after: str | None


class Plan:
    def __init__(self, project: str | None) -> None:
        """Without a project, the plan is for the user's own settings."""
        self.project = project
        self.left_alone: dict[str, str] = {}  # why each file could not be changed, and what to do by hand
        self.to_do: list[str] = []
        self.warnings: list[str] = []
        self._changes: dict[str, Change] = {}  # by real path: agents often share one folder through links

    @property
    def changes(self) -> list[Change]:
        return [change for change in self._changes.values() if change.before != change.after]

    def shown(self, path: str) -> str:
        return places.portable(path, self.project)

    def read(self, path: str) -> str | None:
        change = self._changes.get(real_path(path))
        return change.after if change else _text(path)

    def write(self, path: str, text: str | None) -> None:
        """Plan a file's new text, or with None its removal."""
        before = self.read(path)
        if text == before:
            return
        if self.project and not is_own(path, self.project):
            raise UnsafeEdit(f"a link leads it to {real_path(path)}, outside the project's own files")
        if Path(path).exists() and not os.access(path, os.W_OK):
            raise UnsafeEdit("it is read-only")
        earlier = self._changes.get(real_path(path), Change(path, before, before))
        self._changes[real_path(path)] = earlier._replace(after=text)

    @contextmanager
    def attempt(self, path: str, by_hand: str) -> Iterator[None]:
        """If a file cannot be changed, undo what was planned for it, record why, and carry on with the others."""
        changes = dict(self._changes)
        try:
            yield
        except (UnsafeEdit, OSError) as error:
            self._changes = changes
            why = reason(error) if isinstance(error, OSError) else error
            self.left_alone[path] = f"{why}. {by_hand}"

    def diff(self) -> Iterator[str]:
        for change in self.changes:
            old_name = "/dev/null" if change.before is None else self.shown(change.path)
            new_name = "/dev/null" if change.after is None else self.shown(change.path)
            old, new = (change.before or "").splitlines(), (change.after or "").splitlines()
            yield from difflib.unified_diff(old, new, old_name, new_name, lineterm="")

    def apply(self) -> None:
        for change in self.changes:
            if _text(change.path) != change.before:  # agents rewrite their own settings while they run
                raise WriteRefused(f"{change.path} has just changed. Nothing was written; run forge init again.")
        for path, _, text in self.changes:
            try:
                if text is None:
                    self._remove(Path(path))
                else:
                    write_atomically(real_path(path), text.encode())  # a link into dotfiles stays a link
            except OSError as error:
                raise WriteRefused(f"Cannot write {path}: {reason(error)}. Fix that and run this again.") from error

    def _remove(self, file: Path) -> None:
        file.unlink()
        with suppress(OSError):
            for folder in file.parents:
                if str(folder) in (self.project, places.home()):
                    break
                folder.rmdir()


def _text(path: str) -> str | None:
    try:
        return read_bytes(path).decode()
    except FileNotFoundError:
        return None
    except UnicodeError as error:
        raise UnsafeEdit("it is not UTF-8") from error
