"""Adding entries to the lists in a host's JSON settings, and taking them out without a trace."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from forge_skills.errors import UnsafeEdit
from forge_skills.init.plan import Plan

# Editing JSON in place, so that every byte outside the edit stays and removing an addition restores the file.

Keys = Sequence[str | int]
_GAP = re.compile(r"[\ufeff \t\r\n,:]*")


class _Child(NamedTuple):
    key: str | int
    start: int  # of its key, in an object
    value_start: int
    end: int


class _Container(NamedTuple):
    start: int  # of its opening bracket
    children: list[_Child]
    end: int  # of its closing bracket


class JsonText:
    def __init__(self, text: str) -> None:
        self.text = text
        self.get(())

    def get(self, keys: Keys) -> Any:
        """The value at `keys`, or None if an object on the way lacks the key."""
        try:
            value = json.loads(self.text.removeprefix("\ufeff"), object_pairs_hook=_without_repeats)
        except (ValueError, RecursionError) as error:
            raise UnsafeEdit(f"it is not plain JSON ({error})") from error
        for depth, key in enumerate(keys):
            if isinstance(key, str) and not isinstance(value, dict):
                raise UnsafeEdit(f"{'.'.join(map(str, keys[:depth])) or 'its content'} is not an object")
            if isinstance(key, str) and key not in value:
                return None
            value = value[key]
        return value

    def items(self, keys: Keys) -> list[Any]:
        value = self.get(keys)
        if not isinstance(value, list) and (value is not None or keys[-1] in (self.get(keys[:-1]) or {})):
            raise UnsafeEdit(f"{'.'.join(map(str, keys))} is not a list")
        return value or []

    def put(self, keys: Keys, value: object) -> None:
        """Add a key that is not there yet, and any objects that lead to it."""
        if self.get(keys[:-1]) is None:
            self.put(keys[:-1], {keys[-1]: value})
        else:
            self._insert(keys[:-1], f"{json.dumps(keys[-1])}: ", value)

    def append(self, keys: Keys, value: object) -> None:
        if self.get(keys) is None:
            self.put(keys, [value])
        else:
            self._insert(keys, "", value)

    def delete(self, keys: Keys) -> None:
        parent = self._open(keys[:-1])
        children = parent.children
        at = [child.key for child in children].index(keys[-1])
        if at:
            self._splice(children[at - 1].end, children[at].end, "")
        elif children[1:]:
            self._splice(children[0].start, children[1].start, "")
        else:
            self._splice(parent.start + 1, parent.end, "")

    def _insert(self, keys: Keys, label: str, value: object) -> None:
        """Add a last child, laid out as its siblings are: on a line of its own, or on theirs."""
        parent = self._open(keys)
        newline = "\r\n" if "\r\n" in self.text else "\n"
        first_indent = re.search(r"\n([ \t]+)\S", self.text)
        step = first_indent[1] if first_indent else "  "
        inline = label + json.dumps(value, ensure_ascii=False)
        block = "\n" + label + json.dumps(value, indent=step, ensure_ascii=False)
        if parent.children:
            last = parent.children[-1]
            if "\n" in self.text[parent.start : last.start]:
                self._splice(last.end, last.end, "," + block.replace("\n", newline + self._indent_at(last.start)))
            else:
                self._splice(last.end, last.end, ", " + inline)
        elif first_indent or not keys:  # the file is indented, or is empty
            margin = newline + self._indent_at(parent.start)
            self._splice(parent.start + 1, parent.end, block.replace("\n", margin + step) + margin)
        else:
            self._splice(parent.start + 1, parent.end, inline)

    def _open(self, keys: Keys) -> _Container:
        start = self._skip(0)
        if keys:
            start = next(child.value_start for child in self._open(keys[:-1]).children if child.key == keys[-1])
        read = json.JSONDecoder().raw_decode
        children: list[_Child] = []
        at = self._skip(start + 1)
        while self.text[at] not in "]}":
            key, after_key = read(self.text, at) if self.text[start] == "{" else (len(children), at)
            value_start = self._skip(after_key)
            children.append(_Child(key, at, value_start, read(self.text, value_start)[1]))
            at = self._skip(children[-1].end)
        return _Container(start, children, at)

    def _skip(self, at: int) -> int:
        gap = _GAP.match(self.text, at)
        return gap.end() if gap else at

    def _indent_at(self, at: int) -> str:
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _splice(self, start: int, end: int, new: str) -> None:
        self.text = self.text[:start] + new + self.text[end:]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError("an object has the same key twice")
    return found


class SettingsFile:
    def __init__(self, plan: Plan, path: str, required: Mapping[str, object] | None = None) -> None:
        """`required` holds the keys that the host wants in any such file."""
        self._plan, self._path, self._required = plan, path, required or {}
        self._before = plan.read(path)
        self.json = JsonText(self._before if self._before and self._before.strip() else "{}\n")
        self._unchanged = self.json.text

    def add(self, keys: Sequence[str], entry: object) -> None:
        receipt = self._plan.receipt
        self.json.items(keys)  # raises unless there is a list here, or room for one
        if self._before is not None and self._is_bare() and self.json.text == self._unchanged:
            receipt.note("empty file", self._path)
            if not self._before.strip():
                receipt.note("blank file", self._path)
        for key, value in self._required.items():
            if key not in self.json.get(()):
                self.json.put([key], value)
                receipt.note("added key", self._path, key)
        for depth in range(1, len(keys) + 1):
            if self.json.get(keys[:depth]) in ({}, []):
                receipt.note("empty key", self._path, *keys[:depth])
        self.json.append(keys, entry)

    def remove(self, keys: Keys) -> None:
        """Take out an entry, and each list or object around it that was made for it."""
        self.json.delete(keys)
        while (keys := keys[:-1]) and not self.json.get(keys):
            if self._plan.receipt.take("empty key", self._path, *map(str, keys)):
                break
            self.json.delete(keys)

    def drop_required(self) -> None:
        for key in self._required:
            if self._plan.receipt.take("added key", self._path, key) and key in self.json.get(()):
                self.json.delete([key])

    def save(self, purpose: str) -> None:
        text: str | None = self.json.text
        if text == self._unchanged:
            return
        if self._is_bare() and not self._plan.receipt.take("empty file", self._path) and not os.path.islink(self._path):
            text = None
        elif self._is_bare() and self._plan.receipt.take("blank file", self._path):
            text = ""
        self._plan.write(self._path, text, purpose)

    def _is_bare(self) -> bool:
        """Whether the file holds nothing but the required keys."""
        return all(item in self._required.items() for item in self.json.get(()).items())


def lines_to_add(settings: object) -> str:
    return f"Merge this into it by hand:\n{json.dumps(settings, indent=2, ensure_ascii=False)}"
