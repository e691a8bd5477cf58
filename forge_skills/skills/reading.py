"""Reading the files that a walk finds. What was parsed is kept by root, so an edit costs one file."""

import os
import time
from typing import Any

from forge_skills import store
from forge_skills.files import Unsuitable, read_bytes, real_path, reason
from forge_skills.skills.record import SkillFile

_SAVE_EVERY_SECONDS = 1.0  # so that a run which is cut short leaves less for the next


def read_file(path: str, *, is_subagent: bool = False) -> SkillFile:
    """A file that cannot be read has a fault."""
    try:
        data = read_bytes(path)
    except Unsuitable as error:
        return SkillFile(fault=reason(error), fix="Make it a regular file within the limit.", is_over_limit=True)
    except OSError as error:
        return SkillFile(fault=f"cannot be read: {reason(error)}", fix="Check the file's permissions.")
    from forge_skills.skills import parse  # loads YAML

    if is_subagent:
        return parse.read_subagent_file(data, is_toml=path.endswith(".toml"))
    return parse.read_skill_file(data)


def is_markdown(path: str, file: SkillFile) -> bool:
    """A link may lead to any file, such as a key or settings."""
    if file.has_fenced_header or not os.path.islink(path):
        return True
    return real_path(path).lower().endswith((".md", ".markdown", ".mdx"))


class Reader:
    """Call `save` when done. With `fresh`, nothing that was kept is trusted."""

    def __init__(self, *, fresh: bool = False) -> None:
        self.stamps: store.Stamps = {}  # of the files that were read
        self._fresh = fresh
        self._kept: dict[object, dict[str, Any]] = {}  # by root, each file's stamp and fields
        self._changed: set[object] = set()
        self._saved_at = time.monotonic()

    def read(self, path: str, root: str, *, is_subagent: bool = False) -> SkillFile:
        key = root, is_subagent
        if key not in self._kept:
            self._kept[key] = {} if self._fresh else store.load("files", key) or {}
        old_stamp, fields = self._kept[key].get(path, (store.UNTRUSTED, ()))
        self.stamps[path] = store.stamp(path)
        if self.stamps[path] == old_stamp != store.UNTRUSTED:
            return SkillFile(*fields)
        file = read_file(path, is_subagent=is_subagent)
        if file.fault.startswith("cannot be read"):  # the cause may pass without the stamp changing
            self.stamps[path] = store.UNTRUSTED
        self._kept[key][path] = self.stamps[path], tuple(file)
        self._changed.add(key)
        if time.monotonic() > self._saved_at + _SAVE_EVERY_SECONDS:
            self.save()
        return file

    def save(self) -> None:
        while self._changed:
            key = self._changed.pop()
            store.save("files", key, {path: kept for path, kept in self._kept[key].items() if os.path.exists(path)})
        self._saved_at = time.monotonic()
