"""What the model sees of each shortlisted skill: the evidence for each of four reasons to need it."""

from collections.abc import Mapping
from itertools import chain
from math import log, log1p, sqrt
from typing import NamedTuple

from ..kinds import DOCUMENT, SHIP, TEST
from ..paths import is_in_project
from ..quotes import unquoted
from ..rules import first_phrase
from ..task import Task
from . import profiles
from .index import STATED, Index
from .queries import Passage, Queries, Query
from .scorer import Scorer, Scores
from .terms import terms, usual_shares

WORDING = "wording"  # a passage of the request asks for what the skill does
TOPIC = "topic"  # the task is about the part of the project that the skill is about
CONVENTION = "convention"  # the task changes code of the language or area that the skill governs
KIND = "kind"  # the skill is named for the task's kind of work, such as a review
PASSAGE = "passage"  # the weights by which the best passage adds to the wording
OPENING = 20  # terms: the part of a request that says what is wanted

Values = Mapping[str, float]  # by feature

# Words of a skill's name that say nothing of its subject.
_GENERIC_WORDS = """architecture assistant best bestpractices code coding conventions core dev development engineer
engineering expert framework guide guidelines helper implementation management patterns practices pro quality reference
rules skill specialist standards style system systematic toolkit tools workflow writer writing"""
_KIND_WORDS = """audit cause debug debugging docs documentation plan planning refactor release review reviewer root
simplification simplifier simplify test testing"""
_GENERIC, _KINDS = frozenset(terms(_GENERIC_WORDS)), frozenset(terms(_KIND_WORDS))
_SPARE, _BY_FILES, _BY_KIND = 6, 5, 4  # skills shortlisted beyond those asked for, and in each further way
_LONG_REQUEST = 50  # terms. Beyond this, chance matches and several right skills both grow likelier.
_KEPT_IN_PART = 3  # skills that one part of a request can speak for


class Features(NamedTuple):
    reasons: dict[str, Values]  # only those for which there is some evidence
    passages: list[Values]


class Comparison:
    def __init__(self, index: Index, task: Task, project: str | None, without: set[int], most: int = 10) -> None:
        self.index, self.task, self._without = index, task, without
        self.queries = queries = Queries(task, index, project)
        self.scorer = scorer = Scorer(index, chain(queries.topic, queries.context, *queries.parts))
        self.said = unquoted(task.request)  # what the request says in its own voice
        self.triggers = self._triggers()
        self.traits = {skill: index.traits(skill) for skill in self._shortlist(max(most, 10))}
        scorer.focus({skill: traits.name for skill, traits in self.traits.items()})

        self._opening = dict.fromkeys(queries.request[:OPENING], 1.0)
        self._long = max(0.0, log(max(1, len(queries.request)) / _LONG_REQUEST))
        self._whole = scorer.passage_scores(queries.request, paired=8)
        self._topic = scorer.scores(queries.topic)
        self._words = scorer.scores(queries.words)
        self._passages: dict[int, list[Values]] = {skill: [] for skill in self.traits}
        if self._whole:
            self._add_passage(queries.request, self._whole, len(self._whole))
            for part in queries.parts:
                self._add_passage(part, scorer.passage_scores(part, paired=_KEPT_IN_PART), _KEPT_IN_PART)

    def features(self, skill: int) -> Features:
        reasons = {
            WORDING: self._wording(skill),
            TOPIC: self._topic_values(skill),
            CONVENTION: self._convention(skill),
            KIND: self._kind(skill),
        }
        return Features({reason: values for reason, values in reasons.items() if values}, self._passages[skill])

    def _shortlist(self, most: int) -> list[int]:
        found = self.scorer.shortlist(self.queries.leading, most + _SPARE, self._without)
        found += self.scorer.shortlist(self.queries.paths, _BY_FILES, self._without)
        found += self.scorer.shortlist(self.queries.context, _BY_FILES, self._without)
        for kind in self.task.kinds:  # a short name says little more than its kind
            tagged = sorted(self.index.postings(profiles.KIND + kind).keys() - self._without)
            found += sorted(tagged, key=lambda skill: self.index.lengths[skill][0])[:_BY_KIND]
        return list(dict.fromkeys([*found, *self.triggers]))

    def _triggers(self) -> dict[int, str]:
        """The skills that have a trigger phrase which the task says, and does not deny."""
        tagged: set[int] = set()
        for term in self.queries.words:
            tagged.update(self.index.postings(profiles.TRIGGER + term))
        found = {}
        for skill in sorted(tagged - self._without):
            phrase = first_phrase(self.index.traits(skill).triggers, self.said)
            if phrase and not any(f"{denial} {phrase}" in self.said.lower() for denial in (" not", "n't", "never")):
                found[skill] = phrase
        return found

    def _add_passage(self, passage: Passage, scores: Scores, most: int) -> None:
        rarity, whole = self.scorer.rarity, self._whole
        is_part = scores is not whole
        distinct = dict.fromkeys(passage)
        unknown = sum([rarity[term] for term in distinct if not self.scorer.postings[term]])
        mass = sum([rarity[term] for term in distinct])
        share = log(_uncommon(passage) / _uncommon(self.queries.request))
        favourite = whole.best_first()[0]
        order = scores.best_first()
        for skill in order[:most]:
            score = scores[skill] + 0.5
            lead = scores[skill] - max([scores[other] for other in order[:2] if other != skill], default=0.0)
            rarest = max([rarity[term] for term in distinct if self.scorer.states(skill, term)], default=0.0)
            values = {
                "score": log(score),
                "lead": min(max(lead, 0.0), 4.0),
                "behind": min(max(-lead, 0.0), 6.0),
                # How well the whole request's best skill explains this passage too.
                "rival": 0.0 if skill == favourite else min(3.0, scores[favourite] / score),
                "rarest": rarest,
                "rarest_for_size": rarest / self.scorer.top_rarity,
                "unknown": unknown / mass,  # the share of the passage that no skill mentions
                "share": share,  # of the request's uncommon terms, which a brief's standing instructions have few of
                "paragraph": self.queries.parts.get(passage, False),
                "in_whole": log((whole[skill] + 0.5) / (whole[favourite] + 0.5)) * is_part,
                "long_score": self._long * log(score),
                "long_part": self._long * is_part,
            }
            self._passages[skill].append(values)

    def _wording(self, skill: int) -> Values:
        if not self._passages[skill]:
            return {}
        rarity, proper = self.scorer.rarity, self.queries.proper
        foreign = sum([rarity[term] for term in proper if skill not in self.scorer.postings[term]])
        return {
            "anywhere": log1p(self._words[skill]),
            "covered": self._covered(skill, self._opening),
            # Proper names in the request that the skill never mentions.
            "foreign": foreign / (self.scorer.top_rarity + 1 + sum([rarity[term] for term in proper])),
            "body_length": log1p(self.index.lengths[skill][2]),
            "long": self._long,
            "in_project": any(map(is_in_project, self.queries.files)),  # then its words mostly describe code
            "trigger": skill in self.triggers,
            "read_only": self.task.is_read_only,
        }

    def _topic_values(self, skill: int) -> Values:
        if not self._topic[skill]:
            return {}
        queries, traits = self.queries, self.traits[skill]
        return {
            "score": log1p(self._topic[skill]),
            "share_of_best": _share_of_best(self._topic, skill),
            "covered": self._covered(skill, queries.topic),
            "name_in_opening": self._subject_in(skill, self._opening),
            "name_in_paths": self._subject_in(skill, queries.paths),
            "paths_stated": self._stated(skill, queries.paths),
            "paths_covered": self._covered(skill, queries.paths),
            "path_pairs": self.scorer.pairs(skill, queries.path_pairs, queries.paths),
            "code_stated": self._stated(skill, queries.code),
            "for_changes": traits.is_for_changes,
            "convention": traits.is_convention,
            "body_length": log1p(self.index.lengths[skill][2]),
            "change": self.task.is_change,
            "read_only": self.task.is_read_only,
        }

    def _convention(self, skill: int) -> Values:
        queries, postings, traits = self.queries, self.scorer.postings, self.traits[skill]
        place = queries.share_in(traits.places)
        if not place and not any(skill in postings[term] for term in queries.context):
            return {}
        languages = []
        for term, weight in queries.languages.items():
            if self.scorer.states(skill, term):  # a language that many skills state says less of each
                languages.append(weight / sqrt(sum([counts >= STATED for counts in postings[term].values()])))
        areas = [weight for term, weight in queries.areas.items() if self.scorer.states(skill, term)]
        beyond = [weight for term, weight in self._subject(skill).items() if term not in queries.context]
        return {
            "language_stated": max(languages, default=0.0),
            "area_stated": max(areas, default=0.0),
            "place": sqrt(place),  # its description names the files' folder or ending
            "named_for_it": self._subject_in(skill, queries.context),
            "narrower": max(beyond, default=0.0),  # its name says more than the language, as go-testing does
            "generic_name": not _GENERIC.isdisjoint(traits.name),
            "convention": traits.is_convention,
            "change": self.task.is_change,
            "read_only": self.task.is_read_only,
            "topic": _share_of_best(self._topic, skill),
        }

    def _kind(self, skill: int) -> Values:
        task, queries, traits = self.task, self.queries, self.traits[skill]
        shared = task.kinds.keys() & traits.kinds
        if not shared:
            return {}
        beyond = [term for term in traits.name if term not in _KINDS and term not in _GENERIC]
        narrower = sum([0.3 if term in queries.topic or term in queries.context else 1.0 for term in beyond])
        return {
            "asked": max(task.kinds[kind] for kind in shared),
            "subagent": not shared.isdisjoint(task.subagent_kinds),
            "narrower": min(2.0, narrower),  # its name says more than the kind, above all what the task does not say
            "routine": not shared.isdisjoint((TEST, DOCUMENT, SHIP)),
            "share_of_best": _share_of_best(self._whole, skill),
        }

    def _subject(self, skill: int) -> dict[str, float]:
        """The terms that set a name apart: "billing" in acme-billing-patterns, where many names start with acme."""
        weights = {}
        for term in self.traits[skill].name:
            if term not in _GENERIC:
                namesakes = len(self.index.postings(profiles.NAME + term))
                weights[term] = (1 - usual_shares().get(term, 0.0)) / sqrt(namesakes or 1)
        return weights

    def _subject_in(self, skill: int, query: Query) -> float:
        weights = self._subject(skill)
        held = sum([weight * min(1.0, query.get(term, 0.0)) for term, weight in weights.items()])
        return held / max(0.7, sum(weights.values()))

    def _covered(self, skill: int, query: Query) -> float:
        """How much of a description the query holds, rare terms counting most."""
        stated = self.traits[skill].stated
        held = sum([self.scorer.rarity[term] * min(1.0, query[term]) for term in stated if term in query])
        return held / sqrt(8 + len(stated)) / self.scorer.top_rarity

    def _stated(self, skill: int, query: Query) -> float:
        """How much of the query the name or the description holds."""
        masses = {term: weight * self.scorer.rarity[term] for term, weight in query.items()}
        held = sum([mass for term, mass in masses.items() if self.scorer.states(skill, term)])
        return held / sum(masses.values()) if held else 0.0


def _share_of_best(scores: Scores, skill: int) -> float:
    return scores[skill] / (max(scores.values(), default=0.0) + 0.5)


def _uncommon(passage: Passage) -> float:
    common = usual_shares()
    return 0.5 + len([term for term in passage if term not in common])
