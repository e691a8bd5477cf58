"""Reading the files that a walk finds. What was parsed is kept by root, so an edit costs one file."""

import os
import time
from typing import Any

from .. import store
from ..files import Unsuitable, read_bytes, real_path, reason
from .record import SkillFile

_SAVE_EVERY_SECONDS = 1.0  # so that a run which is cut short leaves less for the next


def read_file(path: str) -> SkillFile:
    try:
        data = read_bytes(path)
    except Unsuitable as error:
        return SkillFile(fault=reason(error), fix="Make it a regular file within the limit.", is_over_limit=True)
    except OSError as error:
        return SkillFile(fault=f"cannot be read: {reason(error)}", fix="Check the file's permissions.")
    from . import parse  # loads YAML

    if path.endswith(".toml"):
        return parse.read_toml_subagent(data)
    return parse.read_skill_file(data)


def is_markdown(path: str, file: SkillFile) -> bool:
    """A link may lead to any file, such as a key or settings."""
    if (file.has_header and "fence" not in file.repairs) or not os.path.islink(path):
        return True
    return real_path(path).lower().endswith((".md", ".markdown", ".mdx"))


class Reader:
    """Call `save` when done. With `fresh`, nothing that was kept is trusted."""

    def __init__(self, *, fresh: bool = False) -> None:
        self.stamps: store.Stamps = {}  # of the files that were read
        self._fresh = fresh
        self._kept: dict[str, dict[str, Any]] = {}  # by root, each file's stamp and fields
        self._changed: set[str] = set()
        self._saved_at = time.monotonic()

    def read(self, path: str, root: str) -> SkillFile:
        if root not in self._kept:
            self._kept[root] = {} if self._fresh else store.load("files", root) or {}
        old_stamp, fields = self._kept[root].get(path, (store.UNTRUSTED, ()))
        self.stamps[path] = store.stamp(path)
        if self.stamps[path] == old_stamp != store.UNTRUSTED:
            return SkillFile(*fields)
        file = read_file(path)
        if file.fault.startswith("cannot be read"):  # the cause may pass without the stamp changing
            self.stamps[path] = store.UNTRUSTED
        self._kept[root][path] = self.stamps[path], tuple(file)
        self._changed.add(root)
        if time.monotonic() > self._saved_at + _SAVE_EVERY_SECONDS:
            self.save()
        return file

    def save(self) -> None:
        while self._changed:
            root = self._changed.pop()
            store.save("files", root, {path: kept for path, kept in self._kept[root].items() if os.path.exists(path)})
        self._saved_at = time.monotonic()
