"""Changing an agent's JSON settings, while every value that stays keeps its text and its layout."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ..agents.base import Json
from ..errors import UnsafeEdit
from ..text import parse_json
from .plan import Plan

_SPACE = "\ufeff \t\r\n"
_GAP = re.compile(r"[ \t\r\n,:]*")


@contextmanager
def editing(plan: Plan, path: str) -> Iterator[Json]:
    """Give a file's settings to change in place. A file that the change leaves empty is removed."""
    text = plan.read(path) or ""
    if not text.strip(_SPACE):
        text = "{}\n"
    try:
        settings = parse_json(text, object_pairs_hook=_without_repeats)
    except ValueError as error:
        raise UnsafeEdit(f"it is not plain JSON ({error})") from error
    if not isinstance(settings, dict):
        raise UnsafeEdit("its content is not an object")
    yield settings
    changed = rewritten(text, settings)
    if changed != text:
        plan.write(path, changed if settings or Path(path).is_symlink() else None)


def list_at(settings: Json, table: str, key: str) -> list[Any]:
    if not isinstance(settings.setdefault(table, {}), dict):
        raise UnsafeEdit(f"{table} is not an object")
    found = settings[table].setdefault(key, [])
    if not isinstance(found, list):
        raise UnsafeEdit(f"{table}.{key} is not a list")
    return found


def drop_if_empty(settings: Json, table: str, key: str) -> None:
    if not settings[table][key]:
        del settings[table][key]
    if not settings[table]:
        del settings[table]


def lines_to_add(settings: Json) -> str:
    return f"Merge this into it by hand:\n{json.dumps(settings, indent=2, ensure_ascii=False)}"


def rewritten(text: str, value: Json) -> str:
    """The text of one JSON object, changed as little as will make it say `value`."""
    first_indent = re.search(r"\n([ \t]+)\S", text)
    source = text.strip(_SPACE)
    newline = "\r\n" if "\r\n" in text else "\n"
    return text.replace(source, _merged(source, value, newline, first_indent[1] if first_indent else "  "), 1)


class _Member(NamedTuple):
    key: str | None  # None in a list
    gap: str  # what lies before it, with any comma
    label: str  # its key and colon
    source: str  # its value


def _merged(source: str, new: Any, margin: str, indent: str) -> str:
    """`margin` starts a line at this value's level. It is empty within a value that is written on one line."""
    old: Any = json.loads(source)
    if old == new:
        return source
    if not (old and new and type(old) in (dict, list) and type(old) is type(new)):
        return _dumped(new, margin, indent)
    members = list(_members(source))
    first_gap = members[0].gap
    line_start = re.search(r"\r?\n[ \t]*\Z", first_gap)
    inner_margin = line_start[0] if line_start else ""
    text = source[0]
    for position, item in enumerate(new):
        if isinstance(new, dict):
            value, label = new[item], f"{json.dumps(item)}: "
            member = next((member for member in members if member.key == item), None)
        elif len(new) == len(old):
            value, label, member = item, "", members[position]
        else:
            value, label, member = item, "", members[old.index(item)] if item in old else None
        if position == 0:
            text += first_gap
        else:
            text += member.gap if member and "," in member.gap else "," + (inner_margin or " ")
        if member:
            text += member.label + _merged(member.source, value, inner_margin, indent)
        else:
            text += label + _dumped(value, inner_margin, indent)
    return text + source[len(source[:-1].rstrip()) :]


def _members(source: str) -> Iterator[_Member]:
    read = json.JSONDecoder().raw_decode
    end = 1
    while source[start := _after_gap(source, end)] not in "]}":
        key, after_key = read(source, start) if source[0] == "{" else (None, start)
        gap, value_start = source[end:start], _after_gap(source, after_key)
        _, end = read(source, value_start)
        yield _Member(key, gap, source[start:value_start], source[value_start:end])


def _after_gap(source: str, position: int) -> int:
    gap = _GAP.match(source, position)
    return gap.end() if gap else position


def _dumped(value: object, margin: str, indent: str) -> str:
    return json.dumps(value, indent=indent if margin else None, ensure_ascii=False).replace("\n", margin)


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError("an object has the same key twice")
    return found
