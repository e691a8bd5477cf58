"""Changing a config.toml, and keeping the user's comments and layout."""

import os
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from difflib import SequenceMatcher
from itertools import dropwhile, takewhile

import tomlkit
from tomlkit.exceptions import TOMLKitError

from . import places
from .errors import ForgeError, UnsafeEdit, WriteRefused
from .files import read_bytes, reason, write_atomically
from .lock import locked
from .settings import Table

_BOM = "\ufeff"


def edited(data: bytes, change: Callable[[tomlkit.TOMLDocument], object], more: str = "") -> bytes:
    """A TOML file after a change, and with `more` at its end. Comments and line ends stay. Raises UnsafeEdit."""
    try:
        text = data.decode()
        before = text.removeprefix(_BOM).replace("\r\n", "\n")
        document = tomlkit.parse(before)
        if document.as_string() != before:
            raise UnsafeEdit("its TOML would not survive a rewrite")
        change(document)
        after = _with_comments_restored(before, document.as_string())
        if _values(tomllib.loads(after)) != _values(document.unwrap()):  # a new table can swallow dotted keys
            raise UnsafeEdit("other settings would change")
        if more:
            after = f"{after.rstrip()}\n\n{more}".lstrip("\n")
            tomllib.loads(after)
    except UnicodeDecodeError as error:
        raise UnsafeEdit("it is not UTF-8") from error
    except (TOMLKitError, tomllib.TOMLDecodeError) as error:
        raise UnsafeEdit(f"it is not valid TOML: {error}") from error
    if "\r\n" in text:
        after = after.replace("\n", "\r\n")
    return (_BOM + after if text.startswith(_BOM) else after).encode()


@contextmanager
def changing_user_file(path: str) -> Iterator[None]:
    try:
        with locked(os.path.join(places.config_folder(), ".lock"), path, timeout=30):
            yield
    except OSError as error:
        raise WriteRefused(f"Cannot change {path}: {reason(error)}. Check its permissions.") from error


def change_user_settings(table: str, key: str, value: Table | None) -> None:
    """Add or replace `[table.key]` in the user's config.toml, or with None remove it."""

    def remove(document: tomlkit.TOMLDocument) -> None:
        document.get(table, {}).pop(key, None)

    def add(document: tomlkit.TOMLDocument) -> None:
        document.setdefault(table, tomlkit.table(is_super_table=True))[key] = value

    path = os.path.realpath(places.user_settings_path())  # a link into a dotfiles repository stays a link
    with changing_user_file(path):
        exists = os.path.exists(path)
        try:
            data = edited(read_bytes(path) if exists else b"", remove)
            if value is not None:
                data = edited(data, add)
        except UnsafeEdit as error:
            raise ForgeError(f"Cannot change [{table}.{key}] in {path}: {error}. Edit it by hand.") from error
        write_atomically(path, data, mode=None if exists else 0o600)  # a grant may hold a key


def _values(value: object, key: str = "") -> set[tuple[str, str]]:
    """Each value with its dotted key. An empty table has none."""
    if not isinstance(value, dict):
        return {(key, str(value))}
    return {pair for name, item in value.items() for pair in _values(item, f"{key}.{name}")}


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
