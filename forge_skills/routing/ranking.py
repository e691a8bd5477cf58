"""Ranking skills by the text of a task."""

import math
from collections.abc import Collection, Sequence

from forge_skills.core.model import Skill
from forge_skills.routing.index import Progress, look_up, unpack
from forge_skills.routing.results import Match, Signal
from forge_skills.routing.terms import count_terms


def rank(
    skills: Sequence[Skill],
    text: str,
    index_path: str = ":memory:",
    *,
    most: int = 10,
    without: Collection[str] = (),
    deadline: float | None = None,
    progress: Progress | None = None,
) -> list[Match]:
    """The `most` skills that match `text` best, best first, less those named in `without`.

    Names must be unique. `index_path` is a cache file that belongs to this set of skills.
    """
    query = count_terms(text)
    lengths, counts = look_up(index_path, skills, query, deadline=deadline, progress=progress)
    size = max(30, len(skills))
    averages = [max(1, sum(field) / len(skills)) for field in zip(*lengths, strict=True)]
    scores: dict[int, float] = {}
    stated: dict[int, list[str]] = {}
    norm = 0.0
    for term, repeats in query.items():
        weight = (
            math.log(1 + (size - len(counts[term]) + 0.5) / (len(counts[term]) + 0.5)) * 4 * repeats / (repeats + 3)
        )
        norm += weight**2
        for position, packed in counts[term].items():
            fields = zip(unpack(packed), lengths[position], averages, (1, 1, 0.6), (0.75, 0.75, 1), strict=True)
            scores[position] = scores.get(position, 0) + weight * sum(
                w * tf / (tf + 5 * (1 - b + b * length / average)) for tf, length, average, w, b in fields if tf
            )
            if packed >> 10:
                stated.setdefault(position, []).append(term)
    order = sorted((p for p in scores if skills[p].name not in without), key=lambda p: (-scores[p], skills[p].name))
    matches = []
    for position in order[:most]:
        strength = max(scores[position] / math.sqrt(norm), len(stated.get(position, ())) / len(query))
        confidence = min(0.99, strength * 1.4) * (scores[position] / scores[order[0]]) ** 2
        signal = Signal("text", ", ".join(stated.get(position, ())))
        matches.append(Match(skills[position], round(confidence, 3), (signal,)))
    return matches
