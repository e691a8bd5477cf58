"""Ordering skills by what they have in common with a project or a search.

Delegate's ranking finds the skills. Their names and descriptions must bear it out, and that is the reason shown.
"""

import re
from collections.abc import Iterator, Sequence

from forge_skills.discover.profile import Profile
from forge_skills.routing.words.index import Progress
from forge_skills.routing.words.ranking import rank_text
from forge_skills.routing.words.stacks import STACKS, Stack
from forge_skills.routing.words.terms import terms, without_go_as_verb
from forge_skills.skills.model import Skill

_CONSIDERED = 200
_SEARCH, _SPEC, _DEPENDENCY, _LANGUAGE, _TOOL = 3.0, 1.6, 1.2, 1.0, 0.5  # points
_MENTIONED = 0.4  # against 1 for a word in the skill's name
_FOREIGN = 0.25  # for a skill that is named for another language
# Packages whose names are everyday words, and so prove nothing in a description.
_EVERYDAY = frozenset(
    """build cache click config context cors coverage crypto debug errors events express format framework glob http
    json log logging mock net next open packaging path process request requests rich schema sync term test testing text
    time url uuid validator web yaml""".split()  # noqa: SIM905
)


def overlaps(skills: Sequence[Skill], profile: Profile, search: str, progress: Progress | None) -> dict[int, str]:
    """The positions of the skills that fit the profile, or of those that match a search, best first, each with why."""
    words = [*(stack.words for stack in profile.stacks), *profile.dependencies, *profile.keywords]
    ranked = list(rank_text(skills, search or " ".join(words), most=_CONSIDERED, progress=progress))
    found = _searched(skills, search, ranked) if search else {}
    languages = {stack.family for stack in (*profile.stacks, *_stacks_in(search))} - {""}
    scores, reasons = {}, {}
    for position in found if search else ranked:
        skill = skills[position]
        evidence = list(_evidence(skill, profile))
        if search:
            evidence.insert(0, (_SEARCH * _share(search, skill), f"search: {found[position]}"))
        if evidence:
            scores[position] = sum(points for points, _ in evidence)
            reasons[position] = "; ".join(why for _, why in evidence)
            made_for = {stack.family for stack in _stacks_in(skill.name)} - {""}
            if languages and made_for and languages.isdisjoint(made_for):
                scores[position] *= _FOREIGN
    order = sorted(scores, key=lambda position: (skills[position].name.lower() != search.lower(), -scores[position]))
    return {position: reasons[position] for position in order}


def _evidence(skill: Skill, profile: Profile) -> Iterator[tuple[float, str]]:
    """Points, and the reason for them."""
    text = _text(skill)
    families = set()
    for stack, file in profile.stacks.items():
        if (share := _stack_share(stack, skill)) and (stack.family or stack.title) not in families:
            families.add(stack.family or stack.title)  # or TypeScript would double JavaScript
            yield share * (_LANGUAGE if stack.family else _TOOL), f"{stack.title} ({file})"
    spaced = f" {' '.join(_words(text))} ".replace("js ", " ")
    needed = [name for name in profile.dependencies if f" {name} " in spaced and name not in _EVERYDAY]
    if needed:
        yield _DEPENDENCY * max(_share(name, skill) for name in needed), f"depends on {', '.join(needed[:3])}"
    if profile.keywords:
        held, named = set(terms(text)), set(terms(skill.name))
        shared = [word for word in profile.keywords if held.issuperset(terms(word))]
        count = len(shared) + sum(named.issuperset(terms(word)) for word in shared)
        if count >= min(2, len(profile.keywords)):  # one shared word is chance
            yield _SPEC * min(1, count / min(5, len(profile.keywords) + 1)), f"spec: {', '.join(shared[:4])}"


def _searched(skills: Sequence[Skill], search: str, ranked: Sequence[int]) -> dict[int, str]:
    """The skills whose name or description has the most words of the search, else those that the ranking found."""
    words = [word for word in search.split() if terms(word)] or search.split()
    hits: dict[int, list[str]] = {position: [] for position in ranked}
    for word in dict.fromkeys(words):
        stack = next((stack for stack in _stacks_in(word) if word.lower().startswith(stack.title.lower())), None)
        end = r"(?![a-z0-9])" if len(word) <= 3 else ""  # too short to stand for the words that it begins
        start = re.compile(rf"(?<![a-z0-9]){re.escape(word.lower())}{end}")
        for position, skill in enumerate(skills):
            if stack:  # "go" is to find golang-testing, and not go-to-market
                has_word = position in hits and _stack_share(stack, skill) > 0
            else:
                has_word = bool(start.search(_text(skill).lower()))
                has_word = has_word or (position in hits and set() < set(terms(word)) <= set(terms(_text(skill))))
            if has_word:
                hits.setdefault(position, []).append(word)
    most = max(map(len, hits.values()), default=0)
    return {position: ", ".join(held) or "in its text" for position, held in hits.items() if len(held) == most}


def _share(phrase: str, skill: Skill) -> float:
    """How much of a skill is about a phrase. One word in a long name, as in acme-flow-grpc-server, is little."""
    is_named_for_it = len(_words(skill.name)) <= 3 and set(terms(phrase)) & set(terms(skill.name))
    return 1 if is_named_for_it else _MENTIONED


def _stack_share(stack: Stack, skill: Skill) -> float:
    if stack in _stacks_in(skill.name):
        return 1
    return _MENTIONED if re.search(rf"(?<!\w)(?:{stack.mention})(?!\w)", without_go_as_verb(_text(skill))) else 0


def _stacks_in(name: str) -> list[Stack]:
    words = set(_words(without_go_as_verb(name)))
    return [stack for stack in STACKS if stack.markers and not words.isdisjoint(stack.words.split())]


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9+#]+", text.lower())


def _text(skill: Skill) -> str:
    return f"{skill.name}\n{skill.description}\n{skill.when_to_use}"
