"""Measuring how well skills match a query, which is a set of weighted terms."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import chain, pairwise
from math import log, log1p, sqrt
from typing import NamedTuple

from forge_skills.routing.task import Subject, Task, split_terms, unquoted
from forge_skills.routing.words.index import NAMED, STATED, Index, Postings, unpack
from forge_skills.routing.words.profiles import INSISTENT, KIND, NAME, TRIGGER
from forge_skills.routing.words.terms import GENERIC_NAME_WORDS, folded, holds_phrase, terms, usual_shares
from forge_skills.routing.words.work import Work

Query = Mapping[str, float]

PRIOR_SKILLS = 30  # every catalog is treated as if it also held this many ordinary skills
_RARE_SHARE = 0.02  # of those, the share that have a term which is on no list of common words
_USUAL_PROBABILITY = 0.003  # of a term in a skill that has it
_PRIOR_LENGTHS = 3  # ordinary skills in each average length, so that one long body does not look huge
_MANY_HOLDERS = 100  # when shortlisting by a term that more skills have, a passing mention does not count
_PASSING_MENTION = 3
_LENGTH_ALLOWANCE = 6  # average bodies: one that much longer has its rough score halved
_HALF_WEIGHT_AT = 20  # people say what they want first: a term this far into a passage counts half
_PAIR_SATURATION = 1.5


class _Field(NamedTuple):
    """How a skill's name, description or body is weighed."""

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


class Evidence(NamedTuple):
    """One skill against one query."""

    likelihood: float = 0.0  # how much likelier the query's terms are in this skill than in the catalog
    strength: float = 0.0  # BM25 over name, description and body
    stated: float = 0.0  # the share of the query that its name or description holds
    rarest: float = 0.0  # the rarity of the rarest term there


def repeated(count: int) -> float:
    """The weight of a term that is there `count` times: from 1 towards 2."""
    return 2 * count / (count + 1)


def query_of(terms: Sequence[str]) -> dict[str, float]:
    """A term weighs more when it is repeated, and less when it first comes late."""
    weights: dict[str, float] = {}
    repeats = Counter(terms)
    for place, term in enumerate(terms):
        if term not in weights:
            weights[term] = repeated(repeats[term]) / (1 + place / _HALF_WEIGHT_AT)
    return weights


class Scorer:
    """Shortlists skills roughly from the whole catalog, then measures only those."""

    def __init__(self, index: Index, terms: Iterable[str]) -> None:
        self.index = index
        self.size = len(index.skills)
        self.postings = {term: index.postings(term) for term in terms}
        self.rarity = {term: self._rarity_of(term, len(found)) for term, found in self.postings.items()}
        self.top_rarity = self._rarity_of("", 1)
        totals = map(sum, zip(*index.lengths, strict=True))
        self._averages = [
            (total + _PRIOR_LENGTHS * field.usual_length) / (self.size + _PRIOR_LENGTHS)
            for total, field in zip(totals, _FIELDS, strict=True)
        ]
        self._worths: dict[str, list[tuple[int, float, float, bool]]] = {}
        self._rough_worths = _RoughWorths()
        self._pairs: dict[tuple[int, str, str], int] = {}

    def shortlist(self, query: Query, most: int, without: Collection[int]) -> list[int]:
        """The positions of the `most` likeliest skills."""
        rough: dict[int, float] = {}
        worths = self._rough_worths
        for term, weight in query.items():
            found = self.postings[term]
            weight *= self.rarity[term]
            least = min(_PASSING_MENTION * (len(found) // _MANY_HOLDERS), STATED - 1)
            for skill, counts in found.items():
                if counts > least:
                    rough[skill] = rough.get(skill, 0.0) + weight * worths[counts]
        usual = _LENGTH_ALLOWANCE * self._averages[2]
        scores = {
            skill: rough[skill] / (usual + self.index.lengths[skill][2]) for skill in sorted(rough.keys() - without)
        }
        return sorted(scores, key=scores.__getitem__, reverse=True)[:most]

    def focus(self, skills: Collection[int]) -> None:
        """Work out each term's worth in these skills, which are then the ones that `measure` knows."""
        scales = {skill: self._scales(self.index.lengths[skill]) for skill in skills}
        average_shares, _ = self._scales(self._averages)
        for term, found in self.postings.items():
            worths = self._worths[term] = []
            if holders := [skill for skill in skills if skill in found]:
                background = self._background(term, found, average_shares)
            for skill in holders:
                name, description, body = unpack(found[skill])
                shares, dampings = scales[skill]
                probability = name * shares[0] + description * shares[1] + body * shares[2]
                saturation = (
                    _NAME.weight * name / (name + dampings[0])
                    + _DESCRIPTION.weight * description / (description + dampings[1])
                    + _BODY.weight * body / (body + dampings[2])
                )
                worths.append((skill, log1p(0.5 * probability / background), saturation, bool(name or description)))

    def measure(self, query: Query) -> dict[int, Evidence]:
        """Evidence for each of the skills in focus that has a term of the query."""
        sums: dict[int, list[float]] = {}
        length = rare_length = mass = 0.0
        for term, weight in query.items():
            rarity = self.rarity[term]
            rare_weight = weight * rarity
            length += weight * weight
            rare_length += rare_weight * rare_weight
            mass += rare_weight
            for skill, odds, saturation, is_stated in self._worths[term]:
                total = sums.get(skill) or sums.setdefault(skill, [0.0] * 4)
                total[0] += weight * odds
                total[1] += rare_weight * saturation
                if is_stated:
                    total[2] += rare_weight
                    if rarity > total[3]:
                        total[3] = rarity
        length, rare_length = sqrt(length), sqrt(rare_length)
        return {
            skill: Evidence(likelihood / length, strength / rare_length, stated / mass, rarest)
            for skill, (likelihood, strength, stated, rarest) in sums.items()
        }

    def pairs(self, skill: int, pairs: Iterable[tuple[str, str]], query: Query) -> float:
        """The weight of the query's neighbouring terms that are neighbours in the skill too."""
        together = 0.0
        for left, right in pairs:
            if skill in self.postings[left] and skill in self.postings[right]:
                if (skill, left, right) not in self._pairs:
                    text, pair = self.index.text(skill), f" {left} {right}"
                    # Most are absent, and a search that ends in a letter shows that sooner.
                    self._pairs[skill, left, right] = text.count(f"{pair} ") if pair in text else 0
                times = self._pairs[skill, left, right]
                together += (query[left] + query[right]) * times / (times + _PAIR_SATURATION)
        if not together:
            return 0.0
        return together / sqrt(sum((weight * self.rarity[term]) ** 2 for term, weight in query.items()))

    def _rarity_of(self, term: str, holders: int) -> float:
        expected = holders + PRIOR_SKILLS * usual_shares().get(term, _RARE_SHARE)
        return log((self.size + PRIOR_SKILLS + 1) / expected)

    def _scales(self, lengths: Sequence[float]) -> tuple[list[float], list[float]]:
        """By field: the probability that one use of a term adds, and BM25's damping."""
        fields = list(zip(_FIELDS, lengths, self._averages, strict=True))
        shares = [field.mixture / (length + field.smoothing) for field, length, _ in fields]
        dampings = [field.saturation + field.length_penalty * length / average for field, length, average in fields]
        return shares, dampings

    def _background(self, term: str, found: Postings, shares: Sequence[float]) -> float:
        """A term's probability in the catalog as a whole."""
        stated = [counts for counts in found.values() if counts >= STATED]
        names = sum([counts // NAMED for counts in stated])
        descriptions = sum([counts % NAMED // STATED for counts in stated])
        bodies = sum(found.values()) - names * NAMED - descriptions * STATED
        total = names * shares[0] + descriptions * shares[1] + bodies * shares[2]
        usual = PRIOR_SKILLS * usual_shares().get(term, _RARE_SHARE) * _USUAL_PROBABILITY
        return (total + usual) / (self.size + PRIOR_SKILLS)


class _RoughWorths(dict[int, float]):
    """A term's worth by its packed counts alone, worked out when first needed."""

    def __missing__(self, counts: int) -> float:
        name, description, body = unpack(counts)
        self[counts] = 0.7 * bool(name) + description / (description + 1) + body / (body + 4)
        return self[counts]


# Turning a task into the queries that skills are measured against.

OPENING = 20  # terms: the part of a request that says what is wanted

_SENTENCE_END = re.compile(r"[.!?;:](?:\s+|$)|\n")
_CAPITALISED = re.compile(r"(?<=[a-z,] )[A-Z]\w+|\b[A-Za-z]{0,20}[a-z][A-Z]\w*")
_CAMEL_CASE = re.compile(r"\b[A-Z]?[a-z]{2,40}(?:[A-Z][a-z]{2,40})+\b")
_CLAUSE_END = r",? (?:and|then|also|plus) |, "
_MAX_SENTENCES, _END_SENTENCES = 20, 4
_MAX_SENTENCES_FOR_CLAUSES = 2
_MAX_CODE, _MAX_CODE_TERMS, _MAX_IDENTIFIERS = 4000, 50, 40  # characters, terms and names
_LATE_WEIGHT, _CODE_WEIGHT = 0.4, 0.3  # in the query for the task's topic


class Passage(NamedTuple):
    terms: tuple[str, ...]
    is_paragraph: bool = False  # one of several


class Queries(NamedTuple):
    passages: list[Passage]  # the whole request first
    proper: list[str]  # the terms of names such as MongoDB or Android, told by their capitals
    words: Query  # the request's terms, wherever they stand
    shortlisting: Query  # the same, leaning to those that come early
    paths: Query
    path_pairs: list[tuple[str, str]]
    code: Query
    identifiers: list[str]  # whole names from code and of files, such as RetryPolicy
    context: Query  # the files' languages and areas
    topic: Query  # the request, the paths and the code together

    @property
    def request(self) -> tuple[str, ...]:
        return self.passages[0].terms

    def all_terms(self) -> Iterable[str]:
        clauses = (passage.terms for passage in self.passages)
        return dict.fromkeys(chain(self.topic, self.context, self.identifiers, *clauses))


def queries_of(task: Task, subject: Subject, work: Work, is_known: Callable[[str], bool]) -> Queries:
    """`is_known` says whether any skill has a term."""
    names = _CAMEL_CASE.findall(task.request)
    # A name from code that no skill has heard of, such as EmptyState, says nothing against any of them.
    unheard = {name for name in set(names) if not any(map(is_known, terms(name)))}
    request = _CAMEL_CASE.sub(lambda found: "" if found[0] in unheard else found[0], task.request)
    parts = passages(f"{' '.join(work.implied + subject.formats)} {request}")
    words = {term: repeated(count) for term, count in Counter(parts[0].terms).items()}

    code_terms = Counter(split_terms(f"{' '.join(names)} {task.code}"[:_MAX_CODE]))
    code = {term: repeated(count) for term, count in code_terms.most_common()[:_MAX_CODE_TERMS]}
    file_names = " ".join(file.rpartition("/")[2] for file in subject.files)
    names += _CAMEL_CASE.findall(f"{file_names} {task.code}")
    paths = {term: sqrt(share) for term, share in subject.words.items()}
    pairs = (pair for file in subject.files for pair in pairwise(terms(file.rpartition(".")[0] or file)))

    early = query_of(parts[0].terms)
    shortlisting = {term: _LATE_WEIGHT * words[term] + (1 - _LATE_WEIGHT) * early[term] for term in words}
    topic = dict(shortlisting)
    for term, weight in paths.items():
        topic[term] = topic.get(term, 0.0) + weight
    for term, weight in code.items():
        topic[term] = topic.get(term, 0.0) + _CODE_WEIGHT * weight
    capitalised = dict.fromkeys(terms(" ".join(_CAPITALISED.findall(request))))
    return Queries(
        passages=parts,
        proper=[term for term in capitalised if term in words and term not in usual_shares()],
        words=words,
        shortlisting=shortlisting,
        paths=paths,
        path_pairs=[pair for pair in dict.fromkeys(pairs) if pair[0] in paths and pair[1] in paths],
        code=code,
        identifiers=list(dict.fromkeys(terms(" ".join(names))))[:_MAX_IDENTIFIERS],
        context={term: sqrt(share) for term, share in (subject.areas | subject.languages).items()},
        topic=topic,
    )


def passages(request: str) -> list[Passage]:
    """The whole request, then its sentences, its paragraphs and their tails and, if it is short, its clauses.

    That finds a job inside a long brief, or beside another job.
    """
    paragraphs = [
        {text: tuple(found) for text in _SENTENCE_END.split(paragraph) if (found := terms(text))}
        for paragraph in "\n".join(map(str.rstrip, request.split("\n"))).split("\n\n")
    ]
    sentences = {text: found for paragraph in paragraphs for text, found in paragraph.items()}
    whole = _joined(sentences.values())
    entire = [_joined(paragraph.values()) for paragraph in paragraphs]
    parts = [*sentences.values(), *entire]
    if len(sentences) <= _MAX_SENTENCES_FOR_CLAUSES:
        parts += [tuple(terms(clause)) for text in sentences for clause in re.split(_CLAUSE_END, text)]
    if len(sentences) <= _MAX_SENTENCES:
        for paragraph in paragraphs:
            parts += [_joined([*paragraph.values()][start:]) for start in range(1, len(paragraph) - 1)]
    else:  # too many to score one by one: the paragraphs and the two ends stand for them
        ends = parts[:_END_SENTENCES] + parts[len(sentences) - _END_SENTENCES : len(sentences)]
        parts = ends + entire[:_MAX_SENTENCES] + entire[-_END_SENTENCES:]
    return [Passage(whole)] + [Passage(part, part in entire) for part in dict.fromkeys(parts) if part and part != whole]


def _joined(parts: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(chain.from_iterable(parts))


# Comparing one task with the catalog: a shortlist of skills, and their scores for each of the task's queries.

GENERIC = frozenset(terms(GENERIC_NAME_WORDS))

# A skill's score for a query: the weights under which authors' prompts put their own skill first.
_LIKELIHOOD, _STRENGTH, _NAME_SHARE, _PAIRS, _THINNESS = 1.59, 1.76, 1.45, 2.91, 5.21
_THIN_BODY = 100  # terms: a body of this length is half thin
_SPARE, _BY_FILES, _BY_TRAIT = 6, 5, 4  # skills shortlisted beyond those asked for, and in each further way
_PAIRED = 8  # skills. Word pairs are slow to look for, so only the best few earn by them.


class Scores:
    """The shortlisted skills that have a term of one query."""

    def __init__(self, evidence: dict[int, Evidence], scores: dict[int, float]) -> None:
        self.evidence, self._scores = evidence, scores
        self.order = sorted(scores, key=scores.__getitem__, reverse=True)
        self.best, self._second, *_ = [*map(scores.__getitem__, self.order[:2]), 0.0, 0.0]

    def of(self, skill: int) -> float:
        return self._scores.get(skill, 0.0)

    def lead(self, skill: int) -> float:
        """Over the best of the others. It is negative for a skill that is behind."""
        score = self.of(skill)
        return score - (self._second if score == self.best else self.best)

    def share_of_best(self, skill: int) -> float:
        return self.of(skill) / (self.best + 0.5)

    def stated(self, skill: int) -> float:
        return self.evidence[skill].stated if skill in self.evidence else 0.0


class Comparison:
    """Skills are known by their position in the catalog. Those in `without` take no part."""

    def __init__(self, index: Index, task: Task, subject: Subject, work: Work, *, most: int, without: set[int]) -> None:
        self.index, self.task, self.subject, self.work = index, task, subject, work
        self.without = without
        self.queries = queries_of(task, subject, work, lambda term: bool(index.postings(term)))
        self.scorer = Scorer(index, self.queries.all_terms())
        self.said = folded(unquoted(task.request))  # what the request says in its own voice
        self.triggers = self._triggers()
        self.traits = {skill: index.traits(skill) for skill in self._shortlist(most)}
        self.scorer.focus(self.traits)
        self.thinness = {skill: _THIN_BODY / (_THIN_BODY + index.lengths[skill][2]) for skill in self.traits}
        self.name_subjects = {skill: self._subject_of_name(traits.name) for skill, traits in self.traits.items()}
        self._name_shares: dict[str, list[tuple[int, float]]] = {}  # by term: its share of each name that has it
        for skill, traits in self.traits.items():
            weights = _name_weights(traits.name)
            for term, weight in weights.items():
                self._name_shares.setdefault(term, []).append((skill, weight / max(1.0, sum(weights.values()))))

    def states(self, skill: int, term: str) -> bool:
        """Whether the skill's name or description has a term of the task."""
        return self.scorer.postings[term].get(skill, 0) >= STATED

    def name_shares(self, held: Iterable[str]) -> dict[int, float]:
        """The share of each skill's name that is among some distinct terms."""
        shares: dict[int, float] = {}
        for term in held:
            for skill, share in self._name_shares.get(term, ()):
                shares[skill] = shares.get(skill, 0.0) + share
        return shares

    def scores(self, query: Query) -> Scores:
        evidence = self.scorer.measure(query)
        return Scores(evidence, self._weighed(evidence, query))

    def passage_scores(self, passage: Sequence[str], paired: int = _PAIRED) -> Scores:
        """As `scores`, with credit for word order, and an allowance for a skill that has no body to match."""
        query = query_of(passage)
        evidence = self.scorer.measure(query)
        scores = self._weighed(evidence, query)
        for skill in scores:
            scores[skill] += _THINNESS * self.thinness[skill]
        pairs = list(dict.fromkeys(pairwise(passage)))
        for skill in sorted(scores, key=scores.__getitem__, reverse=True)[:paired]:
            scores[skill] += _PAIRS * self.scorer.pairs(skill, pairs, query)
        return Scores(evidence, scores)

    def _weighed(self, evidence: dict[int, Evidence], query: Query) -> dict[int, float]:
        scores = {skill: _LIKELIHOOD * own.likelihood + _STRENGTH * own.strength for skill, own in evidence.items()}
        for skill, share in self.name_shares(query).items():
            if skill in scores:
                scores[skill] += _NAME_SHARE * share
        return scores

    def _shortlist(self, most: int) -> list[int]:
        queries, scorer = self.queries, self.scorer
        found = scorer.shortlist(queries.shortlisting, most + _SPARE, self.without)
        found += scorer.shortlist(queries.paths, _BY_FILES, self.without)
        found += scorer.shortlist(queries.context, _BY_FILES, self.without)
        tags = [KIND + kind for kind in self.work.kinds]
        if self.work.is_change:
            tags.append(INSISTENT)
        for tag in tags:  # a short name says little more than its kind
            found += sorted(self._tagged(tag), key=lambda skill: (self.index.lengths[skill][0], skill))[:_BY_TRAIT]
        return list(dict.fromkeys([*found, *self.triggers]))

    def _tagged(self, tag: str) -> list[int]:
        return [skill for skill in self.index.postings(tag) if skill not in self.without]

    def _triggers(self) -> dict[int, str]:
        """The skills that have a trigger phrase which the task says."""
        found = {}
        for skill in sorted({skill for term in self.queries.words for skill in self._tagged(TRIGGER + term)}):
            if held := [phrase for phrase in self.index.traits(skill).triggers if _is_said(self.said, phrase)]:
                found[skill] = max(held, key=len)
        return found

    def _subject_of_name(self, name: list[str]) -> dict[str, float]:
        """The terms that set a name apart: "billing" in acme-billing-patterns, where many names start with acme."""
        weights = _name_weights(term for term in name if term not in GENERIC)
        return {term: weight / sqrt(len(self.index.postings(NAME + term)) or 1) for term, weight in weights.items()}


def _is_said(text: str, phrase: str) -> bool:
    """Whether the text holds a phrase, and does not deny it."""
    return holds_phrase(text, phrase) and not any(f"{denial} {phrase}" in text for denial in (" not", "n't", "never"))


def _name_weights(name: Iterable[str]) -> dict[str, float]:
    return {term: 1 - usual_shares().get(term, 0.0) for term in name}
