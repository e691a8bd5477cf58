"""Reading the files that a walk finds. What was parsed is kept by root, so an edit costs one file."""

import os
import time
from typing import Any

from forge_skills import store
from forge_skills.checksums import content_hash
from forge_skills.files import Unsuitable, read_bytes, real_path, reason
from forge_skills.skills.record import SkillFile

_SAVE_EVERY_SECONDS = 1.0  # so that a run which is cut short leaves less for the next


def read_file(path: str, before: SkillFile | None = None, *, is_subagent: bool = False) -> SkillFile:
    """A file that cannot be read has a fault. `before` is returned if the bytes are the same as then."""
    try:
        data = read_bytes(path)
    except Unsuitable as error:
        return SkillFile(fault=reason(error), fix="Make it a regular file within the limit.", is_over_limit=True)
    except OSError as error:
        return SkillFile(fault=f"cannot be read: {reason(error)}", fix="Check the file's permissions.")
    if before and before.digest == content_hash(data):
        return before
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

    def __init__(self, *, fresh: bool = False, keeps: bool = True) -> None:
        self.stamps: store.Stamps = {}  # of the files that were read
        self._fresh, self._keeps = fresh, keeps
        self._roots: dict[object, dict[str, Any]] = {}  # each file's stamp and fields, by its path
        self._changed: set[object] = set()
        self._saved_at = time.monotonic()

    def read(self, path: str, root: str, *, is_subagent: bool = False) -> SkillFile:
        key = root, is_subagent
        if key not in self._roots:
            self._roots[key] = (self._keeps and not self._fresh and store.load("files", key)) or {}
        old_stamp, fields = self._roots[key].get(path, (None, None))
        before = SkillFile(*fields) if fields else None
        stamp = self.stamps[path] = store.stamp(path)
        if before and stamp == old_stamp != store.UNTRUSTED:
            return before
        file = read_file(path, before, is_subagent=is_subagent)
        if file.fault.startswith("cannot be read"):  # the cause may pass without the stamp changing
            stamp = self.stamps[path] = store.UNTRUSTED
        if (stamp, file) != (old_stamp, before):
            self._roots[key][path] = stamp, tuple(file)
            self._changed.add(key)
        if time.monotonic() > self._saved_at + _SAVE_EVERY_SECONDS:
            self.save()
        return file

    def save(self) -> None:
        for key in self._changed if self._keeps else ():
            files = self._roots[key]
            for path in files.keys() - self.stamps.keys():
                if not os.path.exists(path):
                    del files[path]
            store.save("files", key, files)
        self._changed.clear()
        self._saved_at = time.monotonic()
