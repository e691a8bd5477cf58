"""Ordering skills by their overlap with a profile.

Each part of the profile is put to delegate's ranking as a query of its own, since one long query would let a spec
drown out a stack. A skill earns points by its place in each answer, provided that its name or description bears the
match out; that evidence is also the reason that is shown.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from forge_skills.core.model import Skill
from forge_skills.discover.profile import Marker, Profile
from forge_skills.discover.stacks import is_mentioned, stacks_in_name
from forge_skills.routing.index import Progress
from forge_skills.routing.ranking import rank
from forge_skills.routing.terms import count_terms

Evidence = tuple[float, str] | None  # a strength of up to 1, and the reason

_CONSIDERED = 80  # of each answer
_HALVING_PLACE = 15
_SEARCH, _SPEC, _DEPENDENCY, _LANGUAGE, _TOOL = 3.0, 1.6, 1.1, 1.0, 0.5
_FAR, _FOREIGN, _MENTIONED = 0.6, 0.25, 0.45
_MAX_STACKS = 6
# Packages whose names are everyday words, and so prove nothing in a description.
_EVERYDAY = frozenset(
    """build cache click config context cors coverage crypto debug errors events express format framework glob http
    json log logging mock net next open packaging path process request requests rich schema sync term test testing text
    time url uuid validator web yaml""".split()  # noqa: SIM905
)


class Overlap(NamedTuple):
    position: int  # in the skills that were given
    why: str


class _Need(NamedTuple):
    query: str
    weight: float
    evidence: Callable[[Skill, int], Evidence]  # given a skill and its place in the answer


def overlaps(
    skills: Sequence[Skill], profile: Profile, search: str, index_path: str, progress: Progress | None = None
) -> list[Overlap]:
    """The skills that overlap with the profile, best first. With a search, those that match it instead."""
    positions = {skill.name: position for position, skill in enumerate(skills)}

    def answer(query: str, most: int) -> list[int]:
        matches = rank(skills, query, index_path, most=most, progress=progress) if skills and count_terms(query) else []
        return [positions[match.skill.name] for match in matches]

    found = _searched(skills, search, answer(search, _CONSIDERED)) if search else {}
    if search and not found:
        return []
    scores = {position: _SEARCH * _worth(place) for place, position in enumerate(found)}
    reasons = {position: [f"search: {words}"] for position, words in found.items()}
    for need in _needs(profile):
        order = answer(need.query, _CONSIDERED)
        if search:  # a match keeps its reasons even if it is far down this answer
            places = dict.fromkeys(found, _CONSIDERED) | {p: place for place, p in enumerate(order) if p in found}
        else:
            places = {position: place for place, position in enumerate(order)}
        for position, place in places.items():
            if evidence := need.evidence(skills[position], place):
                scores[position] = scores.get(position, 0) + need.weight * evidence[0] * _worth(place)
                reasons.setdefault(position, []).append(evidence[1])
    families = {marker.stack.family for marker in profile.markers} - {""}
    for position in scores:
        made_for = {stack.family for stack in stacks_in_name(skills[position].name)} - {""}
        if families and made_for and families.isdisjoint(made_for):
            scores[position] *= _FOREIGN
    exact = search.casefold()
    order = sorted(scores, key=lambda p: (skills[p].name.strip().casefold() != exact, -scores[p], skills[p].name))
    return [Overlap(position, "; ".join(reasons[position])) for position in order]


def _worth(place: int) -> float:
    return _HALVING_PLACE / (_HALVING_PLACE + place)


def _stated(skill: Skill) -> str:
    return f"{skill.name}\n{skill.description}\n{skill.when_to_use}"


@cache
def _terms(text: str) -> frozenset[str]:
    return frozenset(count_terms(text))


def _having(words: Sequence[str], text: str) -> list[str]:
    terms = _terms(text)
    return [word for word in words if _terms(word) and _terms(word) <= terms]


def _searched(skills: Sequence[Skill], search: str, order: list[int]) -> dict[int, str]:
    """The skills that state the most words of the search, with those words. A word's start is enough."""
    words = [word for word in search.split() if _terms(word)] or search.split()
    starts = {word: _start(word.casefold()) for word in words}
    hits = {position: set(_having(words, _stated(skills[position]))) for position in order}
    for position, skill in enumerate(skills):
        text = _stated(skill).casefold()
        for word, start in starts.items():
            # Where the words could be compared, that verdict stands: it knows the verb "go" from the language.
            if word.casefold() in text and (len(word) > 2 or position not in hits) and start.search(text):
                hits.setdefault(position, set()).add(word)
    most = max(map(len, hits.values()), default=0)
    if not most:  # only bodies speak of it
        return dict.fromkeys(order, f"{search} (in its text)")
    return {p: ", ".join(word for word in words if word in held) for p, held in hits.items() if len(held) == most}


def _start(word: str) -> re.Pattern[str]:
    is_short = re.fullmatch("[a-z0-9]{1,3}", word)  # too short to stand for the words that it begins
    return re.compile(f"(?<![a-z0-9]){re.escape(word)}{'(?![a-z0-9])' if is_short else ''}")


def _needs(profile: Profile) -> Iterator[_Need]:
    any_near = any(marker.is_near and marker.stack.family for marker in profile.markers)
    for marker in profile.markers[:_MAX_STACKS]:
        weight = (_LANGUAGE if marker.stack.family else _TOOL) * (_FAR if any_near and not marker.is_near else 1)
        yield _Need(" ".join(marker.stack.words.split()[:2]), weight, _stack_evidence(marker))
    if profile.dependencies:
        yield _Need(" ".join(profile.dependencies), _DEPENDENCY, _dependency_evidence(profile))
    if profile.keywords:
        yield _Need(" ".join(profile.keywords), _SPEC, _keyword_evidence(profile.keywords))


def _stack_evidence(marker: Marker) -> Callable[[Skill, int], Evidence]:
    def evidence(skill: Skill, _: int) -> Evidence:
        why = f"{marker.stack.title} ({marker.file})"
        if marker.stack in stacks_in_name(skill.name):
            return 1, why
        return (_MENTIONED, why) if is_mentioned(marker.stack, _stated(skill)) else None

    return evidence


def _dependency_evidence(profile: Profile) -> Callable[[Skill, int], Evidence]:
    stacks = [marker.stack for marker in profile.markers]

    def evidence(skill: Skill, _: int) -> Evidence:
        name, stated = (f" {' '.join(re.findall('[a-z0-9]+', text.lower()))} " for text in (skill.name, _stated(skill)))
        held = [phrase for phrase in profile.dependencies if f" {phrase} " in stated or f" {phrase}js " in stated]
        if any(phrase in _EVERYDAY for phrase in held) and not any(is_mentioned(s, _stated(skill)) for s in stacks):
            held = [phrase for phrase in held if phrase not in _EVERYDAY]
        named = [phrase for phrase in held if f" {phrase} " in name or f" {phrase}js " in name]
        held = list(dict.fromkeys(named + [phrase for phrase in held if phrase not in _EVERYDAY]))
        return (1 if named else _MENTIONED, f"depends on {', '.join(held[:3])}") if held else None

    return evidence


def _keyword_evidence(keywords: Sequence[str]) -> Callable[[Skill, int], Evidence]:
    def evidence(skill: Skill, place: int) -> Evidence:
        named, held = _having(keywords, skill.name), _having(keywords, _stated(skill))
        count = len(held) + len(named)
        if count < (1 if place < 3 else 2):  # further down, one shared word is chance
            return None
        return min(1, count / min(5, len(keywords) + 1)), f"spec: {', '.join(list(dict.fromkeys(named + held))[:4])}"

    return evidence
