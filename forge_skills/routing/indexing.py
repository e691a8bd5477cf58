"""Adding skills to the word index."""

import marshal
import sqlite3
import time
from array import array
from collections import Counter, defaultdict

from forge_skills.catalog.fences import split
from forge_skills.core import cache
from forge_skills.core.files import read_bytes
from forge_skills.core.model import Skill
from forge_skills.core.text import decode
from forge_skills.routing.fields import fields_of
from forge_skills.routing.index import (
    BUCKETS,
    SPAN,
    IndexNotReady,
    Progress,
    Segments,
    as_record,
    bucket_of,
    pack,
    read_segments,
    seal_of,
)

_SEGMENT_SKILLS = 400  # at most SPAN - BUCKETS
_SMALL_SEGMENT = 40
_MAX_SMALL_SEGMENTS = 12
_MAX_ORDERED_TERMS = 3000


def update(
    database: sqlite3.Connection, wanted: dict[str, Skill], deadline: float | None, progress: Progress | None
) -> Segments:
    """Index the skills that are missing, and return the segments with a transaction open on them."""
    database.execute("PRAGMA synchronous = OFF")  # a killed process still rolls back; a damaged file is rebuilt
    tried: set[str] = set()
    total = 0
    while True:
        database.execute("BEGIN IMMEDIATE")
        segments = read_segments(database)
        if not tried:
            _drop_wasteful(database, segments, wanted)
        indexed = {key for members in segments.values() for key, _ in members} | tried
        missing = [key for key in wanted if key not in indexed]
        total = max(total, len(missing))
        if progress:
            progress(total - len(missing), total)
        if not missing:
            database.execute("COMMIT")
            database.execute("BEGIN")
            if read_segments(database) == segments:
                return segments
            database.execute("COMMIT")  # another run got in between
            continue
        if tried and _is_past(deadline):
            database.execute("COMMIT")
            raise IndexNotReady(f"{len(missing):,} skills are still to be indexed. The next run carries on.")
        batch = {}
        for key in missing[:_SEGMENT_SKILLS]:
            tried.add(key)
            if (fields := _fields(wanted[key])) is not None:
                batch[key] = fields
            if _is_past(deadline):
                break
        _add_segment(database, batch)
        database.execute("COMMIT")


def _is_past(deadline: float | None) -> bool:
    return deadline is not None and time.monotonic() > deadline


def _drop_wasteful(database: sqlite3.Connection, segments: Segments, wanted: dict[str, Skill]) -> None:
    """Drop segments that are mostly dead, and small ones once they pile up. Their live skills are indexed anew."""
    live = {segment: sum(key in wanted for key, _ in members) for segment, members in segments.items()}
    small = {segment for segment, count in live.items() if count < _SMALL_SEGMENT}
    for segment, count in live.items():
        if count * 2 <= len(segments[segment]) or (segment in small and len(small) > _MAX_SMALL_SEGMENTS):
            database.execute("DELETE FROM records WHERE id >= ? AND id < ?", (segment * SPAN, (segment + 1) * SPAN))
            database.execute("DELETE FROM segments WHERE id = ?", (segment,))
            del segments[segment]


def _fields(skill: Skill) -> tuple[list[str], ...] | None:
    """A skill's terms by field, or None if its file has changed since the scan."""
    body = ""
    if skill.path:
        try:
            data = read_bytes(skill.path)
        except OSError:
            return None
        if skill.digest and cache.digest(data) != skill.digest:
            return None
        body = split(decode(data)).body
    return fields_of(skill, body)


def _add_segment(database: sqlite3.Connection, batch: dict[str, tuple[list[str], ...]]) -> None:
    postings: defaultdict[str, list[int]] = defaultdict(list)
    for slot, fields in enumerate(batch.values()):
        name, description, body = map(Counter, fields)
        for term in name.keys() | description.keys():
            postings[term] += slot, pack(name[term], description[term], body.pop(term, 0))
        for term, count in body.items():
            postings[term] += slot, count if count < 1024 else pack(0, 0, count)
    members = marshal.dumps([(key, tuple(map(len, fields))) for key, fields in batch.items()])
    segment = database.execute("INSERT INTO segments VALUES (NULL, ?, ?)", (seal_of(members), members)).lastrowid
    assert segment
    buckets: list[dict[str, bytes]] = [{} for _ in range(BUCKETS)]
    for term, slots in postings.items():
        buckets[bucket_of(term)][term] = array("H", slots).tobytes()
    texts = (" . ".join(" ".join(field[:_MAX_ORDERED_TERMS]) for field in fields) for fields in batch.values())
    records = enumerate([*buckets, *(f" {text} " for text in texts)], segment * SPAN)
    database.executemany("INSERT INTO records VALUES (?, ?)", (as_record(*record) for record in records))
