"""The word index: a cache that all of a user's projects share, in which a skill is known by its content.

Skills are indexed in segments. Each is a file that is written whole and never edited, so readers need no lock and an
interrupted build keeps its progress. A catalog uses whichever segments hold its skills and ignores their other
members, so one project's skills never affect another's answers.

A segment is a header, then its buckets of postings, then each skill's traits and text. Every record has a checksum,
and even an empty bucket is stored, so damage can never pass for a word that no skill has.
"""

import io
import os
import time
from binascii import crc32
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import ExitStack, suppress
from itertools import accumulate
from typing import Any, BinaryIO, TypeVar

from forge_skills import cache, places
from forge_skills.errors import WriteRefused
from forge_skills.files import list_names, read_bytes, remove_quietly
from forge_skills.routing.words.profiles import NAME, TRIGGER, Profile, Traits, profile_of
from forge_skills.skills.model import Skill
from forge_skills.storage import evict, make_private, write_private
from forge_skills.text import decode

T = TypeVar("T")
Progress = Callable[[int, int], None]  # skills indexed, skills to index
Postings = dict[int, int]  # a term's packed counts, by the skill's position in the catalog

STATED = 1 << 10  # packed counts from here up are of a term that the description or the name has
NAMED = 1 << 14  # and from here up, the name

MAX_BYTES, MAX_FILES = 256 * 2**20, 600  # of the whole index
_SEGMENT_SKILLS = 400
_SMALL_SEGMENT, _MAX_SMALL_SEGMENTS = 40, 12
_TERMS_A_BUCKET = 8
_MAX_ORDERED_TERMS = 3000
_DAY = 24 * 3600
_LONGEST_WAIT = 30  # seconds
_INDEXING_CODE = "routing/words"  # the whole package, so that no module can be forgotten


def unpack(counts: int) -> tuple[int, int, int]:
    """A term's counts in a skill's name, description and body."""
    return counts // NAMED, counts % NAMED // STATED, counts % STATED


class _Damaged(Exception):
    """A segment's file, which is the argument, cannot be trusted."""


class _Segment:
    def __init__(self, file: BinaryIO, path: str | None = None) -> None:
        """A segment without a path is held in memory."""
        self.file, self.path = file, path
        size = int.from_bytes(file.read(4))
        self._start = 4 + size
        self.keys, self.lengths, self._buckets, offsets = self._read(4, min(size, 2**22))
        self._offsets = memoryview(offsets).cast("I")
        self._records: dict[int, Any] = {}

    def postings(self, term: str) -> Sequence[int]:
        """Slots and packed counts, by turns."""
        return memoryview(self._record(_hash(term) % self._buckets).get(term, b"")).cast("H")

    def traits(self, slot: int) -> Traits:
        return Traits._make(self._record(self._buckets + 2 * slot))

    def text(self, slot: int) -> str:
        return str(self._record(self._buckets + 2 * slot + 1))

    def _record(self, number: int) -> Any:
        if number not in self._records:
            start, end = self._offsets[number], self._offsets[number + 1]
            self._records[number] = self._read(self._start + start, end - start)
        return self._records[number]

    def _read(self, start: int, size: int) -> Any:
        self.file.seek(start)
        try:
            return cache.unpack(self.file.read(size))
        except cache.Damaged:
            raise _Damaged(self.path) from None


class Index:
    """The index of one catalog. Skills are known by their position in it."""

    def __init__(self, skills: Sequence[Skill]) -> None:
        self.skills = skills
        self.lengths = [(0, 0, 0)] * len(skills)  # each skill's terms in its name, description and body
        self.is_partial = False  # some skills are known by their names and descriptions alone
        self.missing = {_key(skill): position for position, skill in enumerate(skills)}
        self.segments: dict[_Segment, list[int]] = {}  # the position of each slot's skill, or -1
        self._postings: dict[str, Postings] = {}
        self._texts: dict[int, str] = {}
        self._homes: dict[int, _Segment] = {}

    def add(self, segment: _Segment) -> None:
        positions = self.segments[segment] = [self.missing.pop(key, -1) for key in segment.keys]
        for position, lengths in zip(positions, segment.lengths, strict=True):
            if position >= 0:
                self.lengths[position], self._homes[position] = lengths, segment

    def postings(self, term: str) -> Postings:
        if term in self._postings:
            return self._postings[term]
        found = self._postings[term] = {}
        for segment, positions in self.segments.items():
            numbers = iter(segment.postings(term))
            for slot in numbers:
                found[positions[slot]] = next(numbers)
        found.pop(-1, None)
        return found

    def traits(self, position: int) -> Traits:
        segment = self._homes[position]
        return segment.traits(self.segments[segment].index(position))

    def text(self, position: int) -> str:
        """A skill's terms in order, each with a space on both sides."""
        if position not in self._texts:
            segment = self._homes[position]
            self._texts[position] = segment.text(self.segments[segment].index(position))
        return self._texts[position]


def consult(
    skills: Sequence[Skill],
    question: Callable[[Index], T],
    *,
    deadline: float | None = None,
    progress: Progress | None = None,
) -> T:
    """Index the skills that are new, and put a question to the index.

    Skills still unread at `deadline`, a time.monotonic() value, count with their names and descriptions alone.
    """
    damaged: set[str] = set()
    while True:
        store = _Store(damaged)
        try:
            return question(store.index_of(skills, deadline, progress))
        except _Damaged as error:
            damaged.add(error.args[0])
            remove_quietly(error.args[0])
        finally:
            store.close()


class _Store:
    """The folder of segments. A catalog's list of its segments is kept there too, so a warm run opens no others."""

    def __init__(self, damaged: Collection[str]) -> None:
        self._folder = os.path.join(places.cache_folder(), "index")
        self._version = cache.code_digest(*cache.READING_CODE) + cache.code_digest(_INDEXING_CODE)
        self._damaged = damaged
        self._seen: set[str] = set()
        self._open: list[_Segment] = []

    def close(self) -> None:
        for segment in self._open:
            segment.file.close()

    def index_of(self, skills: Sequence[Skill], deadline: float | None, progress: Progress | None) -> Index:
        index = Index(skills)
        list_path = os.path.join(self._folder, f"{cache.digest_of(''.join(index.missing))}.list")
        for segment in self._segments(cache.load(list_path, self._version) or ()):
            index.add(segment)
        if index.missing:
            self._complete(index, deadline, progress)
            names = [os.path.basename(segment.path) for segment in index.segments if segment.path]
            cache.store(list_path, self._version, names)
            evict(self._folder, most=MAX_FILES, max_bytes=MAX_BYTES, keep={*names, os.path.basename(list_path)})
        return index

    def _complete(self, index: Index, deadline: float | None, progress: Progress | None) -> None:
        self._adopt(index)
        if index.missing:
            with _in_turn(self._folder, deadline, len(index.missing)):
                self._adopt(index)  # what another run built meanwhile
                self._build(index, deadline, progress)
        index.is_partial = bool(index.missing)
        while keys := list(index.missing)[:_SEGMENT_SKILLS]:
            profiles = {key: profile_of(index.skills[index.missing[key]], "") for key in keys}
            index.add(_Segment(io.BytesIO(_encode(profiles))))

    def _build(self, index: Index, deadline: float | None, progress: Progress | None) -> None:
        total = len(index.missing)
        unreadable: set[str] = set()
        while keys := _next_batch(index, unreadable):
            if progress:
                progress(total - len(index.missing), total)
            profiles = {}
            for key in keys:
                skill = index.skills[index.missing[key]]
                if (body := _body(skill)) is None:
                    unreadable.add(key)
                else:
                    profiles[key] = profile_of(skill, body)
                if deadline is not None and time.monotonic() > deadline:
                    break
            index.add(self._save(profiles))
            if deadline is not None and time.monotonic() > deadline:
                break
        if progress and total:
            progress(total, total)

    def _adopt(self, index: Index) -> None:
        """Use the stored segments that are mostly of missing skills. Small ones are indexed anew once they pile up."""
        stored = self._segments(name for name in list_names(self._folder) if name.startswith(self._version))
        wanted = {segment: sum(key in index.missing for key in segment.keys) for segment in stored}
        small = 0
        for segment in sorted(stored, key=lambda segment: -wanted[segment]):
            if 2 * sum(key in index.missing for key in segment.keys) > len(segment.keys):
                small += len(segment.keys) < _SMALL_SEGMENT
                if small <= _MAX_SMALL_SEGMENTS:
                    index.add(segment)

    def _segments(self, names: Iterable[str]) -> list[_Segment]:
        """Open those of the files that are sound and not open yet."""
        found = []
        for name in names:
            path = os.path.join(self._folder, name)
            if name in self._seen or path in self._damaged:
                continue
            self._seen.add(name)
            try:
                found.append(_open_segment(path))
            except (OSError, _Damaged):
                remove_quietly(path)
        self._open += found
        return found

    def _save(self, profiles: dict[str, Profile]) -> _Segment:
        data = _encode(profiles)
        name = f"{self._version}-{cache.content_hash(''.join(profiles).encode(errors='replace'))}"
        path = os.path.join(self._folder, name)
        try:
            write_private(path, data)
        except OSError:
            return _Segment(io.BytesIO(data))
        self._seen.discard(name)
        saved = self._segments([name])
        return saved[0] if saved else _Segment(io.BytesIO(data), path)


def _in_turn(folder: str, deadline: float | None, skills: int) -> ExitStack:
    """Wait for any other run that is building, since subagents that start together need the same index."""
    turn = ExitStack()
    if skills >= _SMALL_SEGMENT:
        from forge_skills.lock import locked_project

        seconds = _LONGEST_WAIT if deadline is None else deadline - time.monotonic()
        with suppress(OSError, WriteRefused):  # the lock only saves work
            turn.enter_context(locked_project(make_private(folder), "the index", timeout=seconds))
    return turn


def _open_segment(path: str) -> _Segment:
    file = open(path, "rb", buffering=0)  # noqa: SIM115 - the store closes it
    try:
        if time.time() - os.fstat(file.fileno()).st_mtime > _DAY and os.access(path, os.W_OK):
            os.utime(path)  # marks it as in use
        return _Segment(file, path)
    except BaseException:
        file.close()
        raise


def _next_batch(index: Index, unreadable: Collection[str]) -> list[str]:
    """Skills of one scope, since projects share their global skills."""
    keys = [key for key in index.missing if key not in unreadable]
    if not keys:
        return []
    scope = index.skills[index.missing[keys[0]]].scope
    return [key for key in keys if index.skills[index.missing[key]].scope == scope][:_SEGMENT_SKILLS]


def _key(skill: Skill) -> str:
    """What identifies a skill's indexed text."""
    if skill.digest and (skill.path or skill.server):  # forge worked that digest out itself
        return f"{skill.digest} {skill.name}"
    stated = repr((skill.description, skill.when_to_use, skill.server))
    return f"{cache.content_hash(stated.encode(errors='replace'))} {skill.name}"


def _hash(term: str) -> int:
    """A term's tags are kept beside it, so one read finds them all."""
    return crc32(term.lstrip(TRIGGER + NAME).encode(errors="replace"))


def _body(skill: Skill) -> str | None:
    """None if the skill's file has changed since the scan."""
    from forge_skills.skills.fences import split

    if not skill.path or not skill.digest:
        return ""
    try:
        data = read_bytes(skill.path)
    except OSError:
        return None
    if cache.content_hash(data) != skill.digest:
        return None
    return split(decode(data)).body


def _packed_counts(profile: Profile) -> dict[str, int]:
    """A term's counts in a skill's three fields, as one number that `unpack` takes apart."""
    packed = dict(profile.body_counts)
    if max(packed.values(), default=0) >= STATED:
        packed = {term: min(count, STATED - 1) for term, count in packed.items()}
    for field, unit, most in (profile.description, STATED, 15), (profile.name, NAMED, 3):
        for term, count in Counter(field).items():
            packed[term] = packed.get(term, 0) + unit * min(count, most)
    packed |= dict.fromkeys(profile.tags, 1)
    return packed


def _encode(profiles: dict[str, Profile]) -> bytes:
    from array import array

    postings: defaultdict[str, list[int]] = defaultdict(list)
    skill_records: list[object] = []
    lengths = []
    for slot, profile in enumerate(profiles.values()):
        fields = profile.name, profile.description, profile.body
        for term, counts in _packed_counts(profile).items():
            postings[term] += slot, counts
        text = " . ".join(" ".join(field[:_MAX_ORDERED_TERMS]) for field in fields)
        skill_records += tuple(profile.traits), f" {text} "
        lengths.append(tuple(map(len, fields)))
    buckets: list[dict[str, bytes]] = [{} for _ in range(len(postings) // _TERMS_A_BUCKET + 1)]
    for term, pairs in postings.items():
        buckets[_hash(term) % len(buckets)][term] = array("H", pairs).tobytes()
    records = list(map(cache.pack, [*buckets, *skill_records]))
    offsets = array("I", accumulate(map(len, records), initial=0)).tobytes()
    header = cache.pack((list(profiles), lengths, len(buckets), offsets))
    return b"".join([len(header).to_bytes(4), header, *records])
