"""Asking the sources, and listing what would help. Only the sources' own addresses go over the network."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from forge_skills.discover.profile import MARKED_STACKS, Marker, Profile, is_mentioned, stack_called, stacks_in_name
from forge_skills.errors import ForgeError
from forge_skills.invisible import first_invisible
from forge_skills.routing.words.index import Progress
from forge_skills.routing.words.ranking import rank
from forge_skills.routing.words.terms import terms
from forge_skills.settings import Workspace
from forge_skills.skills.model import Skill
from forge_skills.skills.scan import scan
from forge_skills.sources.listing import list_source
from forge_skills.sources.parallel import parallel_map
from forge_skills.sources.records import Offer, Source
from forge_skills.sources.resolve import id_of
from forge_skills.sources.trust import approve

# The parts of a profile, each as a query, a weight and a test of whether a skill's own words bear a match out.


class Reason(NamedTuple):
    strength: float  # up to 1
    text: str


_SPEC, _DEPENDENCY, _LANGUAGE, _TOOL = 1.6, 1.2, 1.0, 0.5
_FAR = 0.6  # a stack in another part of the repository
_MENTIONED, _ONE_OF_MANY = 0.4, 0.1  # against 1 for a word in the skill's name
_MAX_STACKS = 6
# Packages whose names are everyday words, and so prove nothing in a description.
_EVERYDAY = frozenset(
    """build cache click config context cors coverage crypto debug errors events express format framework glob http
    json log logging mock net next open packaging path process request requests rich schema sync term test testing text
    time url uuid validator web yaml""".split()  # noqa: SIM905
)


class Need(NamedTuple):
    group: str  # only a skill's best result in each group counts, or TypeScript would double JavaScript
    query: str
    weight: float
    reason: Callable[[Skill, int], Reason | None]  # given a skill and its place in the answer to the query
    halving_place: int = 15  # the place that is worth half as much as the first


def needs(profile: Profile) -> Iterator[Need]:
    any_near = any(marker.is_near and marker.stack.family for marker in profile.markers)
    for marker in profile.markers[:_MAX_STACKS]:
        weight = (_LANGUAGE if marker.stack.family else _TOOL) * (_FAR if any_near and not marker.is_near else 1)
        # How often a skill repeats its language's name says little, so places count for less here.
        query = " ".join(marker.stack.words.split()[:2])
        yield Need(marker.stack.family or marker.stack.title, query, weight, _stack_reason(marker), halving_place=60)
    if profile.dependencies:
        yield Need("dependencies", " ".join(profile.dependencies), _DEPENDENCY, _dependency_reason(profile))
    if profile.keywords:
        yield Need("spec", " ".join(profile.keywords), _SPEC, _keyword_reason(profile.keywords))


def stated(skill: Skill) -> str:
    return f"{skill.name}\n{skill.description}\n{skill.when_to_use}"


def having(words: Sequence[str], text: str) -> list[str]:
    """Those of `words` that `text` has, in any inflection."""
    held = _terms(text)
    return [word for word in words if _terms(word) and _terms(word) <= held]


@lru_cache(maxsize=4096)
def _terms(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def _stack_reason(marker: Marker) -> Callable[[Skill, int], Reason | None]:
    why = f"{marker.stack.title} ({marker.file})"
    rivals = [stack for stack in MARKED_STACKS if marker.stack.family and stack.family not in ("", marker.stack.family)]

    def reason(skill: Skill, _: int) -> Reason | None:
        if marker.stack in stacks_in_name(skill.name):
            return Reason(1, why)
        if not is_mentioned(marker.stack, text := stated(skill)):
            return None
        return Reason(_ONE_OF_MANY if any(is_mentioned(rival, text) for rival in rivals) else _MENTIONED, why)

    return reason


def _dependency_reason(profile: Profile) -> Callable[[Skill, int], Reason | None]:
    stacks = [marker.stack for marker in profile.markers]

    def reason(skill: Skill, _: int) -> Reason | None:
        name, words = (f" {' '.join(re.findall('[a-z0-9]+', text.lower()))} " for text in (skill.name, stated(skill)))
        held = [phrase for phrase in profile.dependencies if f" {phrase} " in words or f" {phrase}js " in words]
        if any(phrase in _EVERYDAY for phrase in held) and not any(is_mentioned(s, stated(skill)) for s in stacks):
            held = [phrase for phrase in held if phrase not in _EVERYDAY]
        named = [phrase for phrase in held if f" {phrase} " in name or f" {phrase}js " in name]
        held = list(dict.fromkeys(named + [phrase for phrase in held if phrase not in _EVERYDAY]))
        # One word in a long name, as in acme-flow-grpc-server, is seldom what the skill is about.
        strength = max(_MENTIONED, min(1, 2 / len(name.split()))) if named else _MENTIONED
        return Reason(strength, f"depends on {', '.join(held[:3])}") if held else None

    return reason


def _keyword_reason(keywords: Sequence[str]) -> Callable[[Skill, int], Reason | None]:
    def reason(skill: Skill, place: int) -> Reason | None:
        named, held = having(keywords, skill.name), having(keywords, stated(skill))
        count = len(held) + len(named)
        if count < (1 if place < 3 else 2):  # further down, one shared word is chance
            return None
        shown = list(dict.fromkeys(named + held))[:4]
        return Reason(min(1, count / min(5, len(keywords) + 1)), f"spec: {', '.join(shown)}")

    return reason


# Narrowing skills to those that a search asks for.


def searched(skills: Sequence[Skill], search: str, ranked: Sequence[int]) -> dict[int, str]:
    """The positions of the skills that state the most words of the search, best first, each with those words.

    `ranked` is the ranking's answer to the search. It knows inflections and bodies, but not a word's mere start.
    """
    words = list(dict.fromkeys([word for word in search.split() if terms(word)] or search.split()))
    texts = [stated(skill).casefold() for skill in skills]
    hits: dict[int, list[str]] = {position: [] for position in ranked}
    for word in words:
        for position in _stating(word, skills, texts, ranked):
            hits.setdefault(position, []).append(word)
    most = max(map(len, hits.values()), default=0)
    if not most:
        return dict.fromkeys(ranked, f"{search} (in its text)")
    best = [position for position, held in hits.items() if len(held) == most]
    best.sort(key=lambda position: -sum(word.casefold() in skills[position].name.casefold() for word in hits[position]))
    return {position: ", ".join(hits[position]) for position in best}


def _stating(word: str, skills: Sequence[Skill], texts: Sequence[str], ranked: Sequence[int]) -> list[int]:
    folded = word.casefold()
    if stack := stack_called(word):  # "go" is to find golang-testing, and not go-to-market
        holders = sorted({*ranked, *(position for position, text in enumerate(texts) if stack.title.lower() in text)})
        return [p for p in holders if stack in stacks_in_name(skills[p].name) or is_mentioned(stack, stated(skills[p]))]
    is_short = re.fullmatch("[a-z0-9]{1,3}", folded)  # too short to stand for the words that it begins
    start = re.compile(f"(?<![a-z0-9]){re.escape(folded)}{'(?![a-z0-9])' if is_short else ''}")
    found = {position for position, text in enumerate(texts) if folded in text and start.search(text)}
    return sorted(found | {p for p in ranked if p not in found and having([word], stated(skills[p]))})


# Ordering skills by their overlap with a profile.
#
# Each part of the profile is put to delegate's ranking as a query of its own, since one long query would let a spec
# drown out a stack. A skill earns points by its place in each answer, provided that its name or description bears the
# match out; that evidence is also the reason that is shown.

_CONSIDERED = 80  # of each answer
_SEARCH_WEIGHT, _SEARCH_HALVING_PLACE = 2.0, 15
_FOREIGN = 0.25  # for a skill that is made for another language


class Overlap(NamedTuple):
    position: int  # in the skills that were given
    why: str


def overlaps(skills: Sequence[Skill], profile: Profile, search: str, progress: Progress | None = None) -> list[Overlap]:
    """The skills that overlap with the profile, best first. With a search, those that match it instead."""
    if not skills:
        return []
    positions = {skill.name: position for position, skill in enumerate(skills)}

    def places(query: str) -> dict[int, int]:
        matches = rank(skills, query, most=_CONSIDERED, progress=progress)
        return {positions[match.skill.name]: place for place, match in enumerate(matches)}

    found = searched(skills, search, list(places(search))) if search else {}
    if search and not found:
        return []
    scores = {p: _SEARCH_WEIGHT / (1 + place / _SEARCH_HALVING_PLACE) for place, p in enumerate(found)}
    reasons = {position: [f"search: {words}"] for position, words in found.items()}
    answers = [(need, places(need.query)) for need in needs(profile)]
    for position in found or {position for _, answer in answers for position in answer}:
        points: dict[str, float] = {}
        for need, answer in answers:
            place = answer.get(position, _CONSIDERED)
            if reason := need.reason(skills[position], place):
                earned = need.weight * reason.strength / (1 + place / need.halving_place)
                points[need.group] = max(earned, points.get(need.group, 0))
                reasons.setdefault(position, []).append(reason.text)
        if points:
            scores[position] = scores.get(position, 0) + sum(points.values())
    wanted = {stack.family for stack in (*(marker.stack for marker in profile.markers), *stacks_in_name(search))} - {""}
    for position in scores:
        made_for = {stack.family for stack in stacks_in_name(skills[position].name)} - {""}
        if wanted and made_for and wanted.isdisjoint(made_for):
            scores[position] *= _FOREIGN
    exact = search.casefold()
    order = sorted(scores, key=lambda p: (skills[p].name.strip().casefold() != exact, -scores[p], skills[p].name))
    return [Overlap(position, "; ".join(reasons[position])) for position in order]


LOCAL = "local"


class Candidate(NamedTuple):
    id: str
    name: str
    source: str
    description: str
    why: str
    installed: bool = False
    path: str | None = None  # of a skill that is installed


class Offered(NamedTuple):
    source: Source
    offer: Offer


class Answers(NamedTuple):
    offered: list[Offered]
    problems: dict[str, str]  # one line at most for each source


def ask(sources: Sequence[Source], progress: Progress | None = None) -> Answers:
    offered, problems = [], {}
    for source, listing in zip(sources, parallel_map(list_source, sources, progress=progress), strict=True):
        if isinstance(listing, ForgeError):
            problems[source.name] = f"skipped: {listing}"
            continue
        if not source.named_in:  # the user has typed it, to see all that it has
            approve(source)
        offered += [Offered(listing.source, offer) for offer in listing.offers if not offer.skill.internal]
        if listing.refused:
            problems[source.name] = listing.left_out()
        elif not listing.offers:
            problems[source.name] = "has no skills"
    return Answers(offered, problems)


def candidates(
    workspace: Workspace, profile: Profile, search: str, answers: Answers, progress: Progress | None = None
) -> tuple[list[Candidate], list[Candidate]]:
    """The relevant skills that the user has, and those that the sources offer, each best first."""
    have = scan(workspace).skills
    offered = [each.offer.skill for each in answers.offered]
    ours = overlaps(have, profile, search, progress)
    theirs = overlaps(_named_apart(offered), profile, search, progress)
    if not search:  # with nothing to go by, an empty table would hide what there is
        is_blank = not profile.markers and not profile.keywords
        why = "no stack or spec to match" if is_blank else "no overlap with this project"
        if not ours and (is_blank or not offered):
            ours = _by_name(have, why)
        theirs = theirs or _by_name(offered, why)

    local = []
    for overlap in ours:
        skill = have[overlap.position]
        skill_id = f"{LOCAL}/{skill.name}"
        local.append(Candidate(skill_id, skill.name, LOCAL, skill.description, overlap.why, True, skill.path))
    taken = {candidate.name for candidate in local} | {skill.name for skill in have if skill.in_repository}
    remote = []
    for overlap in theirs:
        source, offer = answers.offered[overlap.position]
        skill, why = offer.skill, overlap.why
        if first_invisible(skill.name + skill.description):
            why += "; its description has invisible Unicode characters"
        if skill.name not in taken:
            remote.append(Candidate(id_of(source, offer), skill.name, source.name, skill.description, why))
    return local, remote


def _by_name(skills: Sequence[Skill], why: str) -> list[Overlap]:
    return [Overlap(position, why) for position in sorted(range(len(skills)), key=lambda p: skills[p].name)]


def _named_apart(skills: Sequence[Skill]) -> list[Skill]:
    """Ranking wants unique names, and sources may share some. Trailing spaces add no word to match."""
    seen: Counter[str] = Counter()
    apart = []
    for skill in skills:
        repeats = seen[skill.name]
        seen[skill.name] += 1
        apart.append(skill._replace(name=skill.name + " " * repeats) if repeats else skill)
    return apart
