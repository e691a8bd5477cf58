"""Remembering what was read from disk, for as long as the disk has not changed.

A scan looks at the disk only through a Memo, which stamps each path. If every stamp still holds on the next run, so
does the scan's result. If not, the scan runs again and rereads only the paths whose stamps changed.

The result and the readers' answers are two files, since a warm run needs only the first. Each has its own copy of the
stamps, so they may come from different runs.
"""

import errno
import os
import stat
import time
from collections.abc import Callable
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, TypeVar, cast

from forge_skills import cache
from forge_skills.errors import OutOfTime
from forge_skills.files import NOWHERE, TOO_MANY_LINKS
from forge_skills.links import Links

T = TypeVar("T")

# Clocks on disks tick as slowly as once in two seconds, so a second write can leave a fresh stamp unchanged.
_SETTLE_NS = 2_100_000_000
_LEAST_SECONDS = 0.25
_DISTRUSTED = (0, 0, 0, 0, 0, 0)
_ANSWERS = ".answers"  # the ending of the second file


class Stamp(NamedTuple):
    mode: int
    device: int
    inode: int
    size: int
    mtime_ns: int
    ctime_ns: int


def _stamp(path: str, look: Callable[[str], os.stat_result] = os.stat) -> tuple[int, ...] | None:
    """A Stamp's values as they are stored, which is all that a warm run needs."""
    try:
        s = look(path)
    except (OSError, ValueError):
        return None
    return s.st_mode, s.st_dev, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns


class Memo:
    def __init__(
        self, path: str | None = None, key: object = None, *, fresh: bool = False, deadline: float | None = None
    ) -> None:
        """Without a `path` nothing is kept between runs. With `fresh`, what was kept is not trusted.

        A read that ends after `deadline`, a time.monotonic() value, saves what is known and raises OutOfTime.
        If nothing can be saved it carries on instead, since the next run would get no further.
        """
        self._path, self._key, self._deadline = path, key, deadline
        self._started = time.time_ns()
        self._is_fresh = fresh
        old: tuple[dict[str, Stamp | None], dict[str, str], object, Any] = self._load() or ({}, {}, None, None)
        self._old_stamps, self._old_real_paths, self._old_inputs, self.last_result = old
        self.is_first = path is not None and not fresh and self.last_result is None  # no run has finished here yet
        self.links = Links()
        self._real_paths: dict[str, str] = {}
        self._stamps: dict[str, Stamp | None] = {}
        self._values: dict[str, Any] = {}
        self._distrusted: set[str] = set()
        self._unchanged: dict[str, Stamp | None] = {}  # the old stamps that `result` saw hold before one did not

    def result(self, inputs: object) -> Any:
        """What `save` was last given for equal inputs, if nothing that it was made from has changed. Else None."""
        if self._old_inputs != inputs:
            return None
        for count, (path, stamp) in enumerate(self._old_stamps.items()):
            if _stamp(path) != stamp:
                self._unchanged = dict(islice(self._old_stamps.items(), count))
                return None
        links = Links()  # a server asks one memo again and again
        for path, real in self._old_real_paths.items():
            if links.real_path(path) != real:
                return None
        return self.last_result

    def stamp(self, path: str) -> Stamp | None:
        """The state of a path, following links, or None if there is nothing there."""
        if path in self._stamps:
            return self._stamps[path]
        # The system takes milliseconds over a winding chain of links, so it is never sent along one.
        folder = path.rpartition(os.sep)[0]
        if not self._stamps.get(folder) and self.leads_nowhere(folder):
            return None
        values = self._unchanged.get(path) or _stamp(path, os.lstat)
        if values and (stat.S_ISLNK(values[0]) or os.name == "nt"):  # a junction does not show as a link
            if self.leads_nowhere(path):
                return None
            values = _stamp(path)
        stamp = self._stamps[path] = Stamp._make(values) if values else None
        return stamp

    def leads_nowhere(self, path: str) -> bool:
        """Whether a path's links loop, or are past the limit."""
        return self.links.route(path).real == NOWHERE and self.real_path(path) == NOWHERE

    def real_path(self, path: str) -> str:
        """Where a path leads. No stamp shows that a folder above it was moved away and linked back."""
        if path not in self._real_paths:
            self._real_paths[path] = self.links.real_path(path)
        return self._real_paths[path]

    def read(self, path: str, reader: Callable[[str], T], record: Callable[..., T] | None = None) -> T:
        """Return `reader(path)`, or its earlier answer.

        The reader is a named function. It returns plain data, or a named tuple of plain data whose class is `record`.
        """
        stamp = self.stamp(path)
        if path not in self._stamps:
            raise OSError(errno.ELOOP, TOO_MANY_LINKS, path)
        key = f"{reader.__name__} {path}"
        old_stamps, old_values = self._old_answers
        if key not in self._values and key in old_values and old_stamps[path] == stamp:
            self._values[key] = old_values[key]
        if key in self._values:
            return record(*self._values[key]) if record else cast(T, self._values[key])
        try:
            value = reader(path)
        except OSError:
            self.distrust(path)  # the cause may pass without the stamp changing
            raise
        self._values[key] = tuple(value) if isinstance(value, tuple) else value  # marshal refuses a named tuple
        if stamp and self._deadline is not None and time.monotonic() > self._deadline:
            if self.save(None, None):
                raise OutOfTime("The skills are still being read. The next run carries on.")
            self._deadline = None
        return value

    def before(self, path: str, reader: Callable[[str], object]) -> Any:
        """The reader's answer in the last run, as plain data, whether or not it still holds. Else None."""
        _, old_values = self._old_answers
        return old_values.get(f"{reader.__name__} {path}")

    @cached_property
    def _old_answers(self) -> tuple[dict[str, Stamp | None], dict[str, Any]]:
        return self._load(_ANSWERS) or ({}, {})

    def _load(self, ending: str = "") -> Any:
        return None if self._is_fresh or self._path is None else cache.load(self._path + ending, self._key)

    def seconds_left(self, most: float) -> float:
        """How long another program may take."""
        if self._deadline is None:
            return most
        return max(min(self._deadline - time.monotonic(), most), _LEAST_SECONDS)

    def distrust(self, path: str) -> None:
        """Have the next run look at this path again, whatever its stamp says."""
        self._distrusted.add(path)

    def save(self, inputs: object, result: Any) -> bool:
        """Whether the next run will find it."""
        if self._path is None:
            return False
        early, late = self._started - _SETTLE_NS, time.time_ns() + _SETTLE_NS
        stamps: dict[str, tuple[int, ...] | None] = dict.fromkeys(self._stamps)
        for path, stamp in self._stamps.items():
            if stamp:
                is_fresh = early < stamp.mtime_ns < late or early < stamp.ctime_ns < late
                stamps[path] = _DISTRUSTED if is_fresh else tuple(stamp)
        stamps |= dict.fromkeys(self._distrusted, _DISTRUSTED)
        has_answers = cache.store(self._path + _ANSWERS, self._key, (stamps, self._values), quickly=True)
        return cache.store(self._path, self._key, (stamps, self._real_paths, inputs, result)) and has_answers
