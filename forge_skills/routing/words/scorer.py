"""Measuring how well skills match a query."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from itertools import pairwise
from math import log, log1p, sqrt
from typing import NamedTuple

from .index import STATED, Index, unpack
from .queries import Query, query_of
from .terms import usual_shares

_PRIOR_SKILLS = 30  # every catalog is treated as if it also held this many ordinary skills
_RARE_SHARE = 0.02  # of those, the share that have a term which is on no list of common words
_USUAL_PROBABILITY = 0.003  # of a term in a skill that has it
_PRIOR_LENGTHS = 3  # ordinary skills in each average length, so that one long body does not look huge
_LENGTH_ALLOWANCE = 6  # average bodies: one that much longer has its rough score halved
_SHORT_BODY = 100  # terms: a body of this length gets half of the allowance for having none
_PAIR_SATURATION = 1.5
# A skill's score for a query: the weights under which authors' prompts put their own skill first.
_LIKELIHOOD, _BM25, _NAME_SHARE, _PAIRS, _NO_BODY = 1.59, 1.76, 1.45, 2.91, 5.21


class _Field(NamedTuple):
    usual_length: int  # in terms
    mixture: float  # its share of the skill's language model
    smoothing: int  # terms added to its length there
    weight: float  # in BM25
    saturation: float  # BM25's k1 * (1 - b)
    length_penalty: float  # BM25's k1 * b


_NAME = _Field(usual_length=2, mixture=0.05, smoothing=2, weight=1.0, saturation=1.25, length_penalty=3.75)
_DESCRIPTION = _Field(usual_length=30, mixture=0.3, smoothing=20, weight=1.0, saturation=1.25, length_penalty=3.75)
_BODY = _Field(usual_length=700, mixture=0.6, smoothing=200, weight=0.6, saturation=0.5, length_penalty=4.5)
_FIELDS = _NAME, _DESCRIPTION, _BODY


class Scores(dict[int, float]):
    """Of the skills in focus that have a term of one query. Any other scores 0."""

    def __missing__(self, skill: int) -> float:
        return 0.0

    def best_first(self) -> list[int]:
        return sorted(self, key=self.__getitem__, reverse=True)


class Scorer:
    """Shortlists skills roughly from the whole catalog, then measures only those."""

    def __init__(self, index: Index, terms: Iterable[str]) -> None:
        self._index = index
        self._size = len(index.skills) + _PRIOR_SKILLS
        self.postings = {term: index.postings(term) for term in terms}
        self.rarity = {term: self._rarity_of(term, len(found)) for term, found in self.postings.items()}
        self.top_rarity = self._rarity_of("", 1)
        self._averages = []
        for field, lengths in zip(_FIELDS, zip(*index.lengths, strict=True), strict=True):
            total = sum(lengths) + _PRIOR_LENGTHS * field.usual_length
            self._averages.append(total / (len(lengths) + _PRIOR_LENGTHS))
        self._evidence: dict[str, list[tuple[int, float, float, float]]] = {}
        self._text = cache(index.text)

    def shortlist(self, query: Query, most: int, without: Collection[int]) -> list[int]:
        rough = Scores()
        for term, weight in query.items():
            found = self.postings[term]
            weight *= self.rarity[term]
            least = min(3 * (len(found) // 100), STATED - 1)  # where hundreds have a term, a mention does not count
            for skill, counts in found.items():
                if counts > least:
                    rough[skill] += weight * _rough_score(counts)
        scores = Scores()
        for skill in sorted(rough.keys() - without):
            scores[skill] = rough[skill] / (_LENGTH_ALLOWANCE * self._averages[2] + self._index.lengths[skill][2])
        return scores.best_first()[:most]

    def focus(self, names: Mapping[int, list[str]]) -> None:
        """Work out what each term says for some skills, which are given with the terms of their names."""
        scales = {skill: self._scales(self._index.lengths[skill]) for skill in names}
        for term, found in self.postings.items():
            self._evidence[term] = []
            holders = [skill for skill in names if skill in found]
            background = self._background(term) if holders else 0.0
            for skill in holders:
                probability = bm25 = 0.0
                for field, count, (share, damping) in zip(_FIELDS, unpack(found[skill]), scales[skill], strict=True):
                    probability += count * share
                    bm25 += field.weight * count / (count + damping)
                likelihood = log1p(0.5 * probability / background)  # against the catalog as a whole
                self._evidence[term].append((skill, likelihood, bm25, _share_of_name(term, names[skill])))

    def scores(self, query: Query) -> Scores:
        length = sqrt(sum([weight**2 for weight in query.values()]))
        rare_length = self._rare_length(query)
        scores = Scores()
        for term, weight in query.items():
            by_likelihood = _LIKELIHOOD * weight / length
            by_bm25 = _BM25 * weight * self.rarity[term] / rare_length
            for skill, likelihood, bm25, name_share in self._evidence[term]:
                scores[skill] += by_likelihood * likelihood + by_bm25 * bm25 + _NAME_SHARE * name_share
        return scores

    def passage_scores(self, passage: Sequence[str], paired: int) -> Scores:
        """As `scores`, with an allowance for having no body to match. The best few also earn by word order."""
        query = query_of(passage)
        scores = self.scores(query)
        for skill in scores:
            scores[skill] += _NO_BODY * _SHORT_BODY / (_SHORT_BODY + self._index.lengths[skill][2])
        pairs = list(dict.fromkeys(pairwise(passage)))
        for skill in scores.best_first()[:paired]:
            scores[skill] += _PAIRS * self.pairs(skill, pairs, query)
        return scores

    def pairs(self, skill: int, pairs: Iterable[tuple[str, str]], query: Query) -> float:
        """The weight of the query's neighbouring terms that are neighbours in the skill too."""
        together = 0.0
        for left, right in pairs:
            if skill in self.postings[left] and skill in self.postings[right]:
                times = self._text(skill).count(f" {left} {right} ")
                together += (query[left] + query[right]) * times / (times + _PAIR_SATURATION)
        return together / self._rare_length(query) if together else 0.0

    def states(self, skill: int, term: str) -> bool:
        return self.postings[term].get(skill, 0) >= STATED

    def _rare_length(self, query: Query) -> float:
        return sqrt(sum([(weight * self.rarity[term]) ** 2 for term, weight in query.items()]))

    def _rarity_of(self, term: str, holders: int) -> float:
        return log((self._size + 1) / (holders + _PRIOR_SKILLS * usual_shares().get(term, _RARE_SHARE)))

    def _scales(self, lengths: Sequence[float]) -> list[tuple[float, float]]:
        """By field: the probability that one use of a term adds, and BM25's damping."""
        scales = []
        for field, length, average in zip(_FIELDS, lengths, self._averages, strict=True):
            damping = field.saturation + field.length_penalty * length / average
            scales.append((field.mixture / (length + field.smoothing), damping))
        return scales

    def _background(self, term: str) -> float:
        total = _PRIOR_SKILLS * usual_shares().get(term, _RARE_SHARE) * _USUAL_PROBABILITY
        (in_name, _), (in_description, _), (in_body, _) = self._scales(self._averages)
        for counts, skills in Counter(self.postings[term].values()).items():
            name, description, body = unpack(counts)
            total += skills * (name * in_name + description * in_description + body * in_body)
        return total / self._size


def _share_of_name(term: str, name: list[str]) -> float:
    if term not in name:
        return 0.0
    weights = {own: 1 - usual_shares().get(own, 0.0) for own in name}
    return weights[term] / max(1.0, sum(weights.values()))


@cache
def _rough_score(counts: int) -> float:
    name, description, body = unpack(counts)
    return 0.7 * bool(name) + description / (description + 1) + body / (body + 4)
