"""Narrowing skills to those that a search asks for."""

import re
from collections.abc import Sequence

from forge_skills.core.model import Skill
from forge_skills.discover.needs import having, stated
from forge_skills.discover.stacks import is_mentioned, stack_called, stacks_in_name
from forge_skills.routing.terms import terms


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
