"""Changing one key of a config.toml, and no other byte of it."""

import json
import os
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from difflib import SequenceMatcher
from functools import partial
from itertools import dropwhile, takewhile

import tomlkit
from tomlkit.exceptions import TOMLKitError

from forge_skills import places
from forge_skills.errors import ForgeError, UnsafeEdit, WriteRefused
from forge_skills.files import read_bytes, reason, write_atomically
from forge_skills.lock import locked
from forge_skills.settings import Table, user_settings_path

_BOM = "\ufeff"


class ConfigText:
    """The text of a config.toml. A change that would touch anything else raises UnsafeEdit."""

    def __init__(self, text: str) -> None:
        self._bom = _BOM if text.startswith(_BOM) else ""
        self._text = text.removeprefix(_BOM)
        self._newline = "\r\n" if "\r\n" in text else "\n"

    def __str__(self) -> str:
        return self._bom + self._text

    def table(self, name: str) -> Table | None:
        found: Table | None = _parse(self._text).get(name)
        return found

    def set(self, table: str, key: str, value: str | list[str] | Table) -> None:
        if isinstance(value, dict):
            self.remove(table, key)
        text = self._text + self._newline if self._text else ""
        text += self._section(table, key, value)
        try:
            _parse(text)
        except UnsafeEdit:  # the table is there already, in a form that cannot be extended from below
            document = self._document()
            present = document[table].get(key)
            if isinstance(value, list) and isinstance(present, list):
                _change_in_place(present, value)
            else:
                document[table][key] = value
            text = document.as_string()
        self._accept(text, table, key, value)

    def remove(self, table: str, key: str, *, keep_table: bool = False) -> None:
        """Remove a key. A section that `set` appended goes whole, unless `keep_table` is given."""
        old = (self.table(table) or {}).get(key)
        if old is None:
            return
        section = self._section(table, key, old)
        if not keep_table and (self._newline + self._text).endswith(self._newline + section):
            text = self._text.removesuffix(section).removesuffix(self._newline)
        else:
            document = self._document()
            del document[table][key]
            text = _with_comments_restored(self._text, document.as_string())
        self._accept(text, table, key, None)

    def _section(self, table: str, key: str, value: str | list[str] | Table) -> str:
        return tomlkit.dumps({table: {key: value}}).replace("\n", self._newline)

    def _document(self) -> tomlkit.TOMLDocument:
        with suppress(TOMLKitError):
            document = tomlkit.parse(self._text)
            if document.as_string() == self._text:
                return document
        raise UnsafeEdit("its TOML would not survive a rewrite")

    def _accept(self, text: str, table: str, key: str, value: str | list[str] | Table | None) -> None:
        """Take the new text, once a second parser agrees that only the key has changed."""
        before, after = _parse(self._text), _parse(text)
        before.setdefault(table, {}).pop(key, None)
        written = after.setdefault(table, {}).pop(key, None)
        as_text = partial(json.dumps, sort_keys=True, default=repr)  # since nan differs from itself
        if written != value or as_text(before) != as_text(after):
            raise UnsafeEdit("other settings would change")
        self._text = text


def edited(data: bytes, change: Callable[[tomlkit.TOMLDocument], object]) -> bytes:
    """A TOML file after a change, with its comments, line ends and byte order mark kept. Raises UnsafeEdit."""
    try:
        text = data.decode()
        before = text.removeprefix(_BOM).replace("\r\n", "\n")
        document = tomlkit.parse(before)
        change(document)
        after = _with_comments_restored(before, document.as_string())
        tomllib.loads(after)
    except UnicodeDecodeError as error:
        raise UnsafeEdit("it is not saved as UTF-8") from error
    except (TOMLKitError, tomllib.TOMLDecodeError) as error:
        raise UnsafeEdit(f"its TOML cannot be rewritten: {error}") from error
    if "\r\n" in text:
        after = after.replace("\n", "\r\n")
    return (_BOM + after if text.startswith(_BOM) else after).encode()


@contextmanager
def changing_user_file(path: str) -> Iterator[None]:
    """Lock the user's settings folder for a change to the file `path`."""
    try:
        with locked(os.path.join(places.config_folder(), ".lock"), path, timeout=30):
            yield
    except OSError as error:
        raise WriteRefused(f"Cannot change {path}: {reason(error)}. Check its permissions.") from error


def change_user_settings(table: str, key: str, value: Table | None) -> None:
    """Add or replace `[table.key]` in the user's config.toml, or with None remove it."""
    path = os.path.realpath(user_settings_path())  # a link into a dotfiles repository stays a link
    with changing_user_file(path):
        exists = os.path.exists(path)
        try:
            config = ConfigText(read_bytes(path).decode() if exists else "")
            if value is None:
                config.remove(table, key)
            else:
                config.set(table, key, value)
        except UnicodeDecodeError as error:
            raise ForgeError(f"Cannot change {path}: it is not UTF-8. Save it as UTF-8, and try again.") from error
        except UnsafeEdit as error:
            raise ForgeError(f"Cannot change [{table}.{key}] in {path} safely: {error}. Edit it by hand.") from error
        write_atomically(path, str(config).encode(), mode=None if exists else 0o600)  # a grant may hold a key


def _change_in_place(present: list[str], wanted: list[str]) -> None:
    """This keeps the comments between the items. New ones go last."""
    for item in [item for item in present if item not in wanted]:
        present.remove(item)
    present.extend([item for item in wanted if item not in present])


def _parse(text: str) -> Table:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UnsafeEdit(f"it is not valid TOML: {error}") from error


def _with_comments_restored(before: str, after: str) -> str:
    """tomlkit takes the comments above a table to belong to the table before it, and deletes them with that."""
    old, new = before.split("\n"), after.split("\n")
    lines: list[str] = []
    for change, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if change != "equal":
            kept = list(takewhile(_is_comment_or_blank, reversed(old[start:end])))
            lines += dropwhile(lambda line: not line.strip(), reversed(kept))
        lines += new[new_start:new_end]
    return "\n".join(lines)


def _is_comment_or_blank(line: str) -> bool:
    return line.lstrip()[:1] in ("", "#")
