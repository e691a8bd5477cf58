"""The word index: one SQLite file that all of a user's projects share, in which a skill is known by its content.

Skills are added in batches and never changed, so a run that is stopped keeps its progress. A catalog ignores the rows
of other skills, so one project's skills never affect another's answers.
"""

import json
import os
import sqlite3
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TypeVar

from ... import store
from ...checksums import content_hash
from ...files import content, remove_quietly
from ...skills.model import Skill
from ...storage import evict, make_private
from ...text import decode
from .profiles import Profile, Traits, profile_of

T = TypeVar("T")
Progress = Callable[[int, int], None]  # skills indexed, skills to index
Postings = dict[int, int]  # a term's packed counts, by the skill's position in the catalog

STATED = 1 << 10  # packed counts from here up are of a term that the description or the name has
NAMED = 1 << 14  # and from here up, the name

_BATCH = 500
_MAX_BYTES, _BYTES_A_SKILL = 256 * 2**20, 2**15  # past that, the index starts afresh
_MAX_ORDERED_TERMS = 3000
_TABLES = """
CREATE TABLE IF NOT EXISTS skill (key, id, batch, name, description, body, PRIMARY KEY (key, id)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS detail (id INTEGER PRIMARY KEY, traits, text);
CREATE TABLE IF NOT EXISTS posting (term, batch, pairs, PRIMARY KEY (term, batch)) WITHOUT ROWID;
"""


def consult(skills: Sequence[Skill], question: Callable[["Index"], T], progress: Progress | None = None) -> T:
    """Index the skills that are new, and put a question to the index. A file that fails costs time only."""
    path = store.path_of("index", "words")
    try:
        evict(make_private(os.path.dirname(path)), most=4)  # older installs' files
        if os.path.exists(path) and os.path.getsize(path) > _MAX_BYTES + _BYTES_A_SKILL * len(skills):
            os.unlink(path)
        with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as database:
            return question(Index(database, skills, progress))
    except (OSError, sqlite3.OperationalError):  # the folder is read-only or full
        pass
    except (sqlite3.DatabaseError, ValueError):  # the file is damaged
        remove_quietly(path)
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        return question(Index(database, skills, progress))


def unpack(counts: int) -> tuple[int, int, int]:
    """A term's counts in a skill's name, description and body."""
    return counts // NAMED, counts % NAMED // STATED, counts % STATED


class Index:
    def __init__(self, database: sqlite3.Connection, skills: Sequence[Skill], progress: Progress | None) -> None:
        self.skills = skills
        self.lengths = [(0, 0, 0)] * len(skills)  # each skill's terms in its name, description and body
        self._database = database
        self._ids = [0] * len(skills)
        self._positions: dict[int, int] = {}  # by id
        self._batches: set[int] = set()
        self._postings: dict[str, Postings] = {}
        self._missing = _by_key(skills)
        database.executescript(_TABLES)
        self._find_missing()
        total = len(self._missing)
        while self._missing:
            if progress:
                progress(total - len(self._missing), total)
            database.execute("BEGIN IMMEDIATE")  # subagents that start together take turns, and use each other's work
            self._find_missing()
            self._add_batch(list(self._missing)[:_BATCH])
            database.execute("COMMIT")
        if progress and total:
            progress(total, total)

    def postings(self, term: str) -> Postings:
        if term not in self._postings:
            found = self._postings[term] = {}
            for batch, pairs in self._database.execute("SELECT batch, pairs FROM posting WHERE term = ?", (term,)):
                numbers = iter(array("I", pairs) if batch in self._batches else ())
                for skill_id in numbers:
                    found[self._positions.get(skill_id, -1)] = next(numbers)
            found.pop(-1, None)
        return self._postings[term]

    def traits(self, position: int) -> Traits:
        (traits,) = self._database.execute("SELECT traits FROM detail WHERE id = ?", (self._ids[position],)).fetchone()
        return Traits._make(json.loads(traits))

    def text(self, position: int) -> str:
        (text,) = self._database.execute("SELECT text FROM detail WHERE id = ?", (self._ids[position],)).fetchone()
        return str(text)

    def _find_missing(self) -> None:
        query = "SELECT skill.* FROM json_each(?) AS wanted JOIN skill ON skill.key = wanted.value"
        for key, skill_id, batch, *lengths in self._database.execute(query, (json.dumps(list(self._missing)),)):
            if key in self._missing:
                self._place(key, skill_id, batch, lengths)

    def _place(self, key: str, skill_id: int, batch: int, lengths: Sequence[int]) -> None:
        position = self._missing.pop(key)
        self._ids[position] = skill_id
        self._positions[skill_id] = position
        self._batches.add(batch)
        self.lengths[position] = lengths[0], lengths[1], lengths[2]

    def _add_batch(self, keys: list[str]) -> None:
        from ...skills.fences import split

        (batch,) = self._database.execute("SELECT coalesce(max(id), 0) + 1 FROM detail").fetchone()
        postings: defaultdict[str, list[int]] = defaultdict(list)
        for skill_id, key in enumerate(keys, batch):
            skill = self.skills[self._missing[key]]
            data = content(skill.path) if skill.path and skill.digest else b""
            profile = profile_of(skill, split(decode(data)).body)
            fields = profile.name, profile.description, profile.body
            lengths = list(map(len, fields))
            text = " . ".join(" ".join(field[:_MAX_ORDERED_TERMS]) for field in fields)
            self._database.execute(
                "INSERT INTO detail VALUES (?, ?, ?)", (skill_id, json.dumps(profile.traits), f" {text} ")
            )
            if not (skill.path and skill.digest) or content_hash(data) == skill.digest:  # or it changed since the scan
                self._database.execute("INSERT INTO skill VALUES (?, ?, ?, ?, ?, ?)", (key, skill_id, batch, *lengths))
            for term, counts in _packed_counts(profile).items():
                postings[term] += skill_id, counts
            self._place(key, skill_id, batch, lengths)
        rows = ((term, batch, array("I", postings[term])) for term in sorted(postings))
        self._database.executemany("INSERT INTO posting VALUES (?, ?, ?)", rows)


def _by_key(skills: Sequence[Skill]) -> dict[str, int]:
    """Each skill's position, by what identifies its indexed text. Twins, as two sources may offer, are told apart."""
    positions: dict[str, int] = {}
    for position, skill in enumerate(skills):
        key = skill.digest
        if not (key and (skill.path or skill.server)):  # trust only a digest that forge worked out itself
            key = content_hash(ascii((skill.description, skill.when_to_use, skill.server)).encode())
        key += ascii(skill.name)
        while key in positions:
            key += "+"
        positions[key] = position
    return positions


def _packed_counts(profile: Profile) -> dict[str, int]:
    """A term's counts in a skill's three fields, as one number that `unpack` takes apart."""
    packed = dict(profile.body_counts)
    if max(packed.values(), default=0) >= STATED:
        packed = {term: min(count, STATED - 1) for term, count in packed.items()}
    for field, unit, most in (profile.description, STATED, 15), (profile.name, NAMED, 3):
        for term, count in Counter(field).items():
            packed[term] = packed.get(term, 0) + unit * min(count, most)
    packed.update(dict.fromkeys(profile.tags, 1))
    return packed
