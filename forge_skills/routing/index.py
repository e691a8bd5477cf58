"""The word index: a cache that all of a user's projects share, in which a skill is known by its content.

Skills are indexed in segments. Each is a file that is written whole and never edited, so runs need no lock and an
interrupted build keeps its progress. A catalog uses whichever segments hold its skills and ignores their other
members, so one project's skills never affect another's answers.

A segment is a header, then its buckets of postings, then each skill's traits and text. Every record has a checksum,
and even an empty bucket is stored, so damage can never pass for a word that no skill has.
"""

import io
import os
import re
import time
from binascii import crc32
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import accumulate
from typing import Any, BinaryIO, NamedTuple, TypeVar

from forge_skills.core import cache, places
from forge_skills.core.files import list_names, read_bytes, remove_quietly, write_atomically
from forge_skills.core.model import Skill
from forge_skills.core.text import decode
from forge_skills.routing.terms import folded, is_everyday, terms, usual_shares, words
from forge_skills.routing.work import CHANGE, LOOK_UP, kinds_in, kinds_in_name

# What the index keeps of a skill: its terms by field, and what its description says about when it applies.

# Tags are indexed beside terms, so that a skill is found by a trait even when it shares no word with the task.
TRIGGER, NAME, KIND, INSISTENT = '"', "=", "kind:", "trait:insistent"

_MAX_BODY, _MAX_DESCRIPTION = 256 * 1024, 4 * 1024  # characters: more adds time and no evidence
_MAX_PHRASES = 40
_GIT_TERMS, _MANY_MENTIONS = ("git", "gh", "pr"), 15
# Only indexing needs these, so they are compiled on first use.
_DISCLAIMER = (
    r"(?i)(?:\b(?:(?:do not|don['’]t|never|should not be|must not be|not to be) "
    r"(?:use|trigger|load|invoke|activate|apply)d?"
    r"|(?:does not|doesn['’]t) (?:cover|handle|apply|support)|not (?:for|when|intended|meant|suitable)"
    r"|except|exclud(?:ing|es)|but not|never (?:for|on|with)|not applicable|(?:does not|doesn['’]t) work"
    r"|(?:(?<=[.;,] )|(?<=\())not(?! only| just)"
    r"|(?<=[.;] )(?:skip|avoid) (?:it |this |this skill )?(?:for|when|if))\b(?P<subject>(?:[^.\n]|\.\w)*)"
    r"|(?<=[.;] )for (?P<other>[^.\n]{1,200}?),? (?<!that )(?<!who )(?<!which )(?<!to )(?:see|use) (?!when|this|it\b)"
    r"(?:[^.\n]|\.\w)*"
    r"|(?<=[.;] )(?:use|see) (?!when|this|it\b)\S+ (?:instead )?for (?P<instead>[^.\n]{1,200}?) instead"
    r"|(?<=[.;] )(?P<scope>[^.\n]{1,80}?) (?:is|are) (?:out of scope|not (?:supported|covered)))"
)
_REFERRAL = r"(?i)\([^()]*\)|(?:[—–;→]|--| - |, (?:use|see)\b|\b(?:use|see) \S+ instead).*"
_WHEN_TO_USE = r"(?i)\n#{1,6} [^\n]{0,60}?(?:when to use|use when|use cases|trigger)[^\n]*((?:\n(?!#)[^\n]*){1,40})"
_QUOTED = r"\"([^\"\n]{3,80})\"|“([^”\n]{3,80})”|「([^」\n]{2,80})」|(?<!\w)'([^'\n]{3,80})'(?!\w)"
_TRIGGER_CUE = r"(?i)\b(?:trigger|say|ask|mention|phrase|request|types|invoke|when)"
_CONVENTION = (
    r"(?i)\b(?:conventions?|standards|guidelines|guidance|best.?practices|style guide|idiom\w*|patterns|rules)\b"
)
_WHEN_CHANGING = (
    r"(?i)\b(?:when|whenever|before|for)\b[^.\n]{0,40}?\b(?:writ|edit|modify|chang|touch|work|implement|refactor)ing\b"
)
_INSISTENT = (
    r"\b(?:MUST|ALWAYS|MANDATORY|CRITICAL|BEFORE)\b"
    r"|(?i:\b(?:mandatory|always (?:use|load|apply|when)|(?:any|every|all) (?:task|code|change|feature|work)))"
)
_PLACE = r"(?<![\w/.:*-])(?:[\w.*-]++/[\w.*/-]*|\*?\.[a-z]\w{0,9}\b|[\w*-]++(?:\.[\w-]++){0,4}\.[a-z]{1,6}\b)"


class Traits(NamedTuple):
    name: list[str]  # the terms of its name, less its plugin's or its server's
    stated: list[str]  # the terms of its description, less the everyday ones
    named_kinds: list[str]  # the kinds of work in its name
    kinds: list[str]  # and in the start of its description
    is_convention: bool  # it speaks of conventions or standards
    is_for_changes: bool  # it says "when writing", or the like
    is_insistent: bool  # it says that it must always be used
    about_git: float  # from 0 to 1, by how often it mentions git and pull requests
    places: list[str]  # the folders, files and endings that its description names
    triggers: list[str]  # folded phrases that call for it
    exclusions: list[list[str]]  # the terms of each thing that its description rules out


class Profile(NamedTuple):
    name: list[str]
    description: list[str]
    body: list[str]
    tags: list[str]
    traits: Traits


def profile_of(skill: Skill, body: str) -> Profile:
    """A description's "Do not use for" names other skills' subjects, so its terms are left out.

    The body's "When to use" section is written in the words of tasks, so it counts four times.
    """
    whole = f"{skill.description[:_MAX_DESCRIPTION]}\n{skill.when_to_use[:_MAX_DESCRIPTION]}"
    description = re.sub(_DISCLAIMER, " ", whole)
    name = skill.name.removeprefix("mcp__") if skill.server else skill.name
    own_name = skill.name.rpartition("__" if skill.server else ":")[2]
    stated = terms(description)
    first_sentence = re.split(r"\.\s|:\s|\n", description, maxsplit=1)[0]
    body_terms = _body_terms(body)
    traits = Traits(
        name=terms(own_name),
        stated=[term for term in dict.fromkeys(stated) if not is_everyday(term)],
        named_kinds=_special(kinds_in_name(own_name)),
        kinds=_special(kinds_in(words(first_sentence[:120]))),
        is_convention=bool(re.search(_CONVENTION, f"{own_name} {description}")),
        is_for_changes=bool(re.search(_WHEN_CHANGING, description)),
        is_insistent=bool(re.search(_INSISTENT, description)),
        about_git=min(1.0, sum(map(body_terms.count, _GIT_TERMS)) / _MANY_MENTIONS),
        places=[place.rstrip(".") for place in re.findall(_PLACE, description)[:_MAX_PHRASES]],
        triggers=_triggers(description, re.sub(_DISCLAIMER, " ", f". {skill.when_to_use[:_MAX_DESCRIPTION]}")),
        exclusions=_exclusions(whole, {*stated, *terms(name)}) if description != whole else [],
    )
    tags = [TRIGGER + max(terms(trigger), key=len) for trigger in traits.triggers]
    tags += [NAME + term for term in traits.name]
    tags += [KIND + kind for kind in traits.named_kinds]
    if traits.is_insistent:
        tags.append(INSISTENT)
    return Profile(terms(name), stated, body_terms, list(dict.fromkeys(tags)), traits)


def _body_terms(body: str) -> list[str]:
    body = f"\n{body[:_MAX_BODY]}"
    usage = [found[1] for found in re.finditer(_WHEN_TO_USE, body) if body.count("\n```", 0, found.start()) % 2 == 0]
    return terms(body) + terms("\n".join(usage[:10])) * 3


def _special(kinds: Iterable[str]) -> list[str]:
    return [kind for kind in kinds if kind not in (CHANGE, LOOK_UP)]


def _triggers(description: str, when_to_use: str) -> list[str]:
    """The phrases that are quoted after a word such as "says", and the short items of `when_to_use`."""
    phrases = []
    if cue := re.search(_TRIGGER_CUE, description):
        phrases += ["".join(groups) for groups in re.findall(_QUOTED, description[cue.start() :])]
    phrases += ["".join(groups) for groups in re.findall(_QUOTED, when_to_use)]
    for item in re.split(r"[,;:\n]|\.\s| or ", when_to_use):
        if len(item.split()) <= 6 and not usual_shares().keys() >= set(terms(item)):
            phrases.append(item)
    phrases = [folded(phrase).strip(" -*.,!?…\"'") for phrase in phrases]
    return [phrase for phrase in dict.fromkeys(phrases) if _is_telling(phrase)][:_MAX_PHRASES]


def _is_telling(phrase: str) -> bool:
    """One common word, such as "review", turns up in too many tasks to be a trigger."""
    found = terms(phrase)
    if " " in phrase:
        return bool(found)
    return any(term not in usual_shares() for term in found)


def _exclusions(description: str, own: set[str]) -> list[list[str]]:
    found = []
    for disclaimer in re.finditer(_DISCLAIMER, description):
        subject = re.sub(_REFERRAL, "", "".join(disclaimer.groups("")))
        for item in re.split(r",| or | nor ", subject):
            telling = [term for term in dict.fromkeys(terms(item)) if not is_everyday(term)]
            if not own.issuperset(telling):
                found.append(telling)
            if len(telling) == 2 and telling[-1] not in own and telling[-1] not in usual_shares():
                found.append(telling[-1:])  # "schema migrations" rules out any migration
    return found[:_MAX_PHRASES]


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
_INDEXING_CODE = tuple(f"routing/{name}.py" for name in ("index", "terms", "work"))


def pack(name: int, description: int, body: int) -> int:
    """A term's counts in a skill's three fields, as one number."""
    return min(name, 3) * NAMED + min(description, 15) * STATED + min(body, STATED - 1)


def unpack(counts: int) -> tuple[int, int, int]:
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
            if pairs := segment.postings(term):
                found.update(zip(map(positions.__getitem__, pairs[::2]), pairs[1::2], strict=True))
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
        self._version = cache.code_digest(*cache.READING_CODE) + cache.code_digest(*_INDEXING_CODE)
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
            self._prune(keep={*names, os.path.basename(list_path)})
        return index

    def _complete(self, index: Index, deadline: float | None, progress: Progress | None) -> None:
        self._adopt(index)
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
            segment = self._save(profiles)
            index.add(segment)
            # Work that cannot be kept would have to be done again by every hook.
            if deadline is not None and (segment.path is None or time.monotonic() > deadline):
                break
            self._adopt(index)  # other runs may be building beside this one
        if progress and total:
            progress(total, total)
        index.is_partial = bool(index.missing)
        while keys := list(index.missing)[:_SEGMENT_SKILLS]:
            profiles = {key: profile_of(index.skills[index.missing[key]], "") for key in keys}
            index.add(_Segment(io.BytesIO(_encode(profiles))))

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
            os.makedirs(places.cache_folder(), mode=0o700, exist_ok=True)
            write_atomically(path, data, mode=0o600, durable=False)
        except OSError:
            return _Segment(io.BytesIO(data))
        self._seen.discard(name)
        saved = self._segments([name])
        return saved[0] if saved else _Segment(io.BytesIO(data), path)

    def _prune(self, keep: Collection[str]) -> None:
        """Remove the files that were used longest ago, until the rest are within the bounds."""
        try:
            files = [(entry.stat(), entry) for entry in os.scandir(self._folder)]
        except OSError:
            return
        files.sort(key=lambda file: -file[0].st_mtime)
        size = 0
        for count, (status, entry) in enumerate(files):
            size += status.st_size
            if (size > MAX_BYTES or count >= MAX_FILES) and entry.name not in keep:
                remove_quietly(entry.path)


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
    """Skills of one scope, since projects share their global skills. Runs side by side take different batches."""
    keys = [key for key in index.missing if key not in unreadable]
    if not keys:
        return []
    scope = index.skills[index.missing[keys[0]]].scope
    keys = [key for key in keys if index.skills[index.missing[key]].scope == scope]
    starts = range(0, len(keys), _SEGMENT_SKILLS)
    start = starts[os.getpid() % len(starts)]
    return keys[start : start + _SEGMENT_SKILLS]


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
    from forge_skills.skillfile.fences import split

    if not skill.path or not skill.digest:
        return ""
    try:
        data = read_bytes(skill.path)
    except OSError:
        return None
    if cache.content_hash(data) != skill.digest:
        return None
    return split(decode(data)).body


def _encode(profiles: dict[str, Profile]) -> bytes:
    from array import array

    postings: defaultdict[str, list[int]] = defaultdict(list)
    skill_records: list[object] = []
    lengths = []
    for slot, profile in enumerate(profiles.values()):
        fields = profile.name, profile.description, profile.body
        name, description, body = map(Counter, fields)
        for term in name.keys() | description.keys():
            postings[term] += slot, pack(name[term], description[term], body.pop(term, 0))
        for term, count in body.items():
            postings[term] += slot, count if count < STATED else STATED - 1
        for tag in profile.tags:
            postings[tag] += slot, 1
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
