"""The word index: an SQLite cache that is brought up to date skill by skill.

Skills are added in segments, each one transaction, so an interrupted build keeps its progress. Rows are never
edited: a changed skill joins a new segment, and its old postings are ignored until their segment is dropped.
"""

import marshal
import sqlite3
from array import array
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from forge_skills.core import cache
from forge_skills.core.errors import ForgeError
from forge_skills.core.files import remove_quietly
from forge_skills.core.model import Skill

Progress = Callable[[int, int], None]  # skills indexed, skills to index
Lengths = tuple[int, int, int]  # a skill's terms in its name, description and body

_SCHEMA = """
CREATE TABLE IF NOT EXISTS segments (id INTEGER PRIMARY KEY AUTOINCREMENT, code TEXT, skills BLOB);
CREATE TABLE IF NOT EXISTS postings (segment INTEGER, term TEXT, slots BLOB, PRIMARY KEY (segment, term)) WITHOUT ROWID;
"""
_WAIT_SECONDS = 1.0
_TERMS_PER_QUERY = 900  # under the lowest limit that SQLite has had on parameters


class IndexNotReady(ForgeError):
    """The deadline came before the index was complete. What was indexed is kept."""


class Postings(NamedTuple):
    """The part of the index that one task needs. Skills are known by their position in the catalog."""

    lengths: list[Lengths]
    counts: dict[str, dict[int, int]]  # by term and skill; see `pack`


def pack(name: int, description: int, body: int) -> int:
    """A term's counts in a skill's three fields, as one number."""
    return min(name, 3) << 14 | min(description, 15) << 10 | min(body, 1023)


def unpack(counts: int) -> tuple[int, int, int]:
    return counts >> 14, counts >> 10 & 15, counts & 1023


def key_of(skill: Skill) -> str:
    """What identifies a skill's indexed text."""
    return f"{skill.digest or cache.digest_of(skill.description)} {skill.name}"


def look_up(
    path: str,
    skills: Sequence[Skill],
    terms: Collection[str],
    *,
    deadline: float | None = None,
    progress: Progress | None = None,
) -> Postings:
    """Update the index at `path` to hold `skills`, then fetch the postings of `terms`."""
    for attempt in path, path, ":memory:":
        try:
            database = sqlite3.connect(attempt, timeout=_WAIT_SECONDS, isolation_level=None)
            try:
                return _look_up(database, skills, terms, deadline, progress)
            finally:
                database.close()
        except (sqlite3.Error, ValueError, EOFError, TypeError, IndexError) as error:
            if attempt == ":memory:":
                raise
            if not getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
                for suffix in "", "-journal":
                    remove_quietly(path + suffix)
    raise AssertionError("unreachable")


def read_segments(database: sqlite3.Connection) -> dict[int, list[tuple[str, Lengths]]]:
    """Each segment's skills, by slot. A segment written by other code has none that count."""
    code = code_version()
    rows = database.execute("SELECT id, code, skills FROM segments ORDER BY id")
    return {segment: marshal.loads(skills) if written_by == code else [] for segment, written_by, skills in rows}


def code_version() -> str:
    return cache.code_digest("routing/terms.py", "routing/index.py", "routing/indexing.py", "catalog/fences.py")


def _look_up(
    database: sqlite3.Connection,
    skills: Sequence[Skill],
    terms: Collection[str],
    deadline: float | None,
    progress: Progress | None,
) -> Postings:
    database.executescript(_SCHEMA)
    keys = list(map(key_of, skills))
    database.execute("BEGIN")  # segments and postings must be read from one state
    segments = read_segments(database)
    if not {key for members in segments.values() for key, _ in members}.issuperset(keys):
        from forge_skills.routing.indexing import update

        database.execute("COMMIT")
        segments = update(database, dict(zip(keys, skills, strict=True)), deadline, progress)

    unplaced = {key: position for position, key in enumerate(keys)}
    lengths: list[Lengths] = [(0, 0, 0)] * len(skills)
    positions: dict[int, list[int]] = {}
    for segment, members in segments.items():
        positions[segment] = [unplaced.pop(key, -1) for key, _ in members]
        for position, (_, length) in zip(positions[segment], members, strict=True):
            if position >= 0:
                lengths[position] = length

    counts: dict[str, dict[int, int]] = {term: {} for term in terms}
    wanted = list(counts)
    for start in range(0, len(wanted), _TERMS_PER_QUERY):
        some = wanted[start : start + _TERMS_PER_QUERY]
        query = (
            "SELECT segment, term, slots FROM postings "
            f"WHERE segment IN ({','.join(map(str, segments))}) AND term IN ({','.join('?' * len(some))})"
        )
        for segment, term, packed in database.execute(query, some):
            slots = array("H", packed)  # slot and counts by turns
            counts[term].update(zip(map(positions[segment].__getitem__, slots[::2]), slots[1::2], strict=True))
    for postings in counts.values():
        postings.pop(-1, None)
    database.execute("COMMIT")
    return Postings(lengths, counts)
