"""The fitted model: from features to the probability that a task needs a skill.

There are four reasons to need one, and each has a logistic model of its own. The reasons' odds add up, so one good
reason is enough. Doubts then count against all of them. `benchmarks/fit.py` fits them together and writes `weights.py`.
"""

from collections.abc import Mapping
from itertools import pairwise
from math import exp, log, log1p, sqrt
from typing import NamedTuple

from forge_skills.routing.results import CONSIDER, LOAD, RECOMMEND
from forge_skills.routing.words.index import STATED, unpack
from forge_skills.routing.words.profiles import Traits
from forge_skills.routing.words.scorer import GENERIC, OPENING, Comparison, Passage, Query, Scores
from forge_skills.routing.words.terms import ACTION_WORDS, KIND_WORDS, terms, usual_shares
from forge_skills.routing.words.work import LOOK_UP, REVIEW, ROUTINE, TEST

WORDING = "wording"  # a passage of the request asks for what the skill does
TOPIC = "topic"  # the task is about the part of the project that the skill is about
CONVENTION = "convention"  # the task changes code of the language or area that the skill governs
KIND = "kind"  # the skill is named for the task's kind of work, such as a review
PASSAGE, DOUBTS = "passage", "doubts"  # the other two groups of weights

Values = Mapping[str, float]  # by feature

# The log odds at each tier's edge. A wrong skill in the block gets read, but a wrong suggestion costs only a line.
_SCALE = ((-12.0, 0.0), (-3.9, CONSIDER), (-2.0, RECOMMEND), (-0.3, LOAD), (2.0, 0.93), (6.0, 0.99))


class Features(NamedTuple):
    """One skill against one task."""

    reasons: dict[str, Values]  # only those for which there is some evidence
    passages: list[Values]  # the best of these adds to the wording
    doubts: Values


class Verdict(NamedTuple):
    confidence: float
    reasons: dict[str, float]  # the log odds of each
    passage: int  # the place of the best one
    doubts: dict[str, float]  # what each takes off the log odds

    @property
    def reason(self) -> str:
        """The best one."""
        return max(self.reasons, key=self.reasons.__getitem__)


def weigh(features: Features, weights: Mapping[str, Values]) -> Verdict:
    """There must be at least one reason."""
    reasons = {name: weights[name]["bias"] + _sum(values, weights[name]) for name, values in features.reasons.items()}
    passages = [_sum(values, weights[PASSAGE]) for values in features.passages]
    if passages:
        reasons[WORDING] += max(passages)
    doubts = {name: weights[DOUBTS][name] * value for name, value in features.doubts.items() if value}
    best = max(reasons.values())
    log_odds = best + log(sum([exp(own - best) for own in reasons.values()])) + sum(doubts.values())
    return Verdict(_confidence(log_odds), reasons, passages.index(max(passages)) if passages else 0, doubts)


def _sum(values: Values, weights: Values) -> float:
    return sum([weights[name] * value for name, value in values.items()])


def _confidence(log_odds: float) -> float:
    for (low, start), (high, end) in pairwise(_SCALE):
        if log_odds <= high:
            return start + (end - start) * max(0.0, log_odds - low) / (high - low)
    return _SCALE[-1][1]


# What the model sees of each shortlisted skill: the evidence for each reason to need it, and the doubts.

_KINDS, _ACTIONS = frozenset(terms(KIND_WORDS)), frozenset(terms(ACTION_WORDS))
_LONG_REQUEST = 50  # terms. Beyond this, chance matches and several right skills both grow likelier.
_KEPT_IN_PART = 3  # skills that one part of a request can speak for
_FIRST_TERMS = 8  # in which a request names its action
_MANY_USES = 11  # of a language's name in a body


class FeatureMaker:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._queries, self._subject, self._work = comparison.queries, comparison.subject, comparison.work
        self._scorer, self._lengths = comparison.scorer, comparison.index.lengths
        request = self._queries.request
        self._opening = dict.fromkeys(request[:OPENING], 1.0)
        self._long = max(0.0, log(max(1, len(request)) / _LONG_REQUEST))
        self._uncommon = _uncommon(request)
        self._whole = comparison.passage_scores(request)
        self._topic = comparison.scores(self._queries.topic)
        self._words = comparison.scores(self._queries.words)
        self._paths = comparison.scores(self._queries.paths)
        self._code = comparison.scores(self._queries.code)
        self.passages: dict[int, list[Passage]] = {skill: [] for skill in comparison.traits}
        self._passage_values: dict[int, list[Values]] = {skill: [] for skill in comparison.traits}
        if self._whole.order:
            whole, *parts = self._queries.passages
            self._add_passage(whole, self._whole, self._whole.order)
            for part in parts:
                scores = comparison.passage_scores(part.terms, _KEPT_IN_PART)
                self._add_passage(part, scores, scores.order[:_KEPT_IN_PART])

    def features(self, skill: int) -> Features:
        traits = self._comparison.traits[skill]
        reasons = {
            WORDING: self._wording(skill, traits),
            TOPIC: self._topic_values(skill, traits),
            CONVENTION: self._convention(skill, traits),
            KIND: self._kind(skill, traits),
        }
        present = {name: values for name, values in reasons.items() if values}
        return Features(present, self._passage_values[skill], self._doubts(skill, traits))

    def _add_passage(self, passage: Passage, scores: Scores, skills: list[int]) -> None:
        rarity, whole = self._scorer.rarity, self._whole
        is_part = scores is not whole
        distinct = dict.fromkeys(passage.terms)
        mass = sum([rarity[term] for term in distinct])
        unheard = sum([rarity[term] for term in distinct if not self._scorer.postings[term]]) / mass
        share = log(_uncommon(passage.terms) / self._uncommon)
        name_shares = self._comparison.name_shares(distinct)
        favourite = whole.order[0]
        for skill in skills:
            evidence, score, lead = scores.evidence[skill], scores.of(skill) + 0.5, scores.lead(skill)
            values = {
                "score": log(score),
                "lead": min(max(lead, 0.0), 4.0),
                "behind": min(max(-lead, 0.0), 6.0),
                # How well the whole request's best skill explains this passage too.
                "rival": 0.0 if skill == favourite else min(3.0, scores.of(favourite) / score),
                "rarest": evidence.rarest,
                "rarest_for_size": evidence.rarest / self._scorer.top_rarity,
                "stated": log1p(evidence.stated * mass),
                "thin_name": self._comparison.thinness[skill] * name_shares.get(skill, 0.0),
                "unheard": unheard,  # the share of the passage that no skill mentions
                "share": share,  # of the request's uncommon terms, which a brief's standing instructions have few of
                "paragraph": passage.is_paragraph,
                "in_whole": log((whole.of(skill) + 0.5) / (whole.best + 0.5)) * is_part,
                "long_score": self._long * log(score),
                "long_part": self._long * is_part,
            }
            self._passage_values[skill].append(values)
            self.passages[skill].append(passage)

    def _wording(self, skill: int, traits: Traits) -> Values | None:
        if not self.passages[skill]:
            return None
        rarity, proper = self._scorer.rarity, self._queries.proper
        foreign = sum([rarity[term] for term in proper if skill not in self._scorer.postings[term]])
        _, description, body = self._lengths[skill]
        return {
            "anywhere": log1p(self._words.of(skill)),
            "covered": self._covered(traits, self._opening),
            # Proper names in the request that the skill never mentions.
            "foreign": foreign / (self._scorer.top_rarity + 1 + sum([rarity[term] for term in proper])),
            "description_length": log1p(description),
            "body_length": log1p(body),
            "long": self._long,
            "in_project": self._subject.is_in_project,  # then its words mostly describe code
            "language": _in_name(traits, self._subject.languages),
            "trigger": skill in self._comparison.triggers,
        }

    def _topic_values(self, skill: int, traits: Traits) -> Values | None:
        if not self._topic.of(skill):
            return None
        queries, postings = self._queries, self._scorer.postings
        rare_names = [1 / len(postings[name]) for name in queries.identifiers if skill in postings[name]]
        return {
            "score": log1p(self._topic.of(skill)),
            "share_of_best": self._topic.share_of_best(skill),
            "lead": min(max(self._topic.lead(skill), 0.0), 3.0),
            "covered": self._covered(traits, queries.topic),
            "name_in_opening": self._name_subject_in(skill, self._opening),
            "name_in_paths": self._name_subject_in(skill, queries.paths),
            "paths_stated": self._paths.stated(skill),
            "paths_covered": self._covered(traits, queries.paths),
            "path_pairs": self._scorer.pairs(skill, queries.path_pairs, queries.paths),
            "code_stated": self._code.stated(skill),
            "identifiers": log1p(sum(rare_names)),
            "for_changes": traits.is_for_changes,
            "convention": traits.is_convention,
            "body_length": log1p(self._lengths[skill][2]),
            "in_project": self._subject.is_in_project,
            "change": self._work.is_change,
        }

    def _convention(self, skill: int, traits: Traits) -> Values | None:
        subject, context, postings = self._subject, self._queries.context, self._scorer.postings
        place = subject.share_in(traits.places)
        is_insistent = traits.is_insistent and self._work.is_change
        if not (place or is_insistent or any(skill in postings[term] for term in context)):
            return None
        stated, used = [0.0], [0.0]
        for term in subject.languages:
            _, _, uses = unpack(postings[term].get(skill, 0))
            used.append(context[term] * min(1.0, log1p(uses) / log1p(_MANY_USES)))
            if self._comparison.states(skill, term):  # a language that many skills state says less of each
                stated.append(context[term] / sqrt(sum([counts >= STATED for counts in postings[term].values()])))
        areas_stated = [context[term] for term in subject.areas if self._comparison.states(skill, term)]
        beyond = [weight for term, weight in self._comparison.name_subjects[skill].items() if term not in context]
        return {
            "language_named": _in_name(traits, subject.languages),
            "language_stated": max(stated),
            "language_used": max(used),
            "area_named": _in_name(traits, {term: share for term, share in subject.areas.items() if term != TEST}),
            "area_stated": max(areas_stated, default=0.0),
            "place": sqrt(place),  # its description names the files' folder or ending
            "named_for_it": self._name_subject_in(skill, context),
            "narrower": max(beyond, default=0.0),  # its name says more than the language, as go-testing does
            "generic_name": not GENERIC.isdisjoint(traits.name),
            "convention": traits.is_convention,
            "insistent": is_insistent,
            "change": self._work.is_change,
            "files": log1p(len(subject.files)),
            "topic": self._topic.share_of_best(skill),
        }

    def _kind(self, skill: int, traits: Traits) -> Values | None:
        work, queries = self._work, self._queries
        shared = [kind for kind in traits.named_kinds if kind in work.kinds]
        if not shared:
            return None
        beyond = [term for term in traits.name if term not in _KINDS and term not in GENERIC]
        narrower = sum([0.3 if term in queries.topic or term in queries.context else 1.0 for term in beyond])
        return {
            "asked": max(work.kinds[kind] for kind in shared),
            "first": work.first in shared,
            "subagent": not work.of_subagent.isdisjoint(shared),
            "narrower": min(2.0, narrower),  # its name says more than the kind, above all what the task does not say
            "routine": not ROUTINE.isdisjoint(shared),
            "share_of_best": self._whole.share_of_best(skill),
            "length": log1p(len(queries.request)),
        }

    def _doubts(self, skill: int, traits: Traits) -> Values:
        work, files = self._work, self._subject.files
        not_its_kind = 1 - max([work.kinds.get(kind, 0.0) for kind in traits.named_kinds], default=0.0)
        actions = _ACTIONS.intersection(traits.name)
        names_places = any(place.startswith(".") or place.endswith("/") for place in traits.places)
        return {
            "read_only": work.is_read_only * not_its_kind,
            "look_up": (work.first == LOOK_UP) * not_its_kind,
            "reviewing": work.kinds.get(REVIEW, 0.0) * (REVIEW not in traits.named_kinds),
            "chore": work.is_chore,
            "other_kind": any(kind not in work.kinds for kind in traits.named_kinds),
            "other_action": bool(actions) and actions.isdisjoint(self._queries.request[:_FIRST_TERMS]),
            "takes_arguments": bool(self._comparison.index.skills[skill].argument_hint),
            "about_git": traits.about_git * bool(files),
            "elsewhere": bool(files) and names_places and not self._subject.share_in(traits.places),
        }

    def _name_subject_in(self, skill: int, query: Query) -> float:
        """How much of what sets the skill's name apart the query holds."""
        weights = self._comparison.name_subjects[skill]
        held = sum([weight * min(1.0, query[term]) for term, weight in weights.items() if term in query])
        return held / max(0.7, sum(weights.values()))

    def _covered(self, traits: Traits, query: Query) -> float:
        """How much of a description the query holds, rare terms counting most."""
        held = sum([self._scorer.rarity[term] * min(1.0, query[term]) for term in traits.stated if term in query])
        return held / sqrt(8 + len(traits.stated)) / self._scorer.top_rarity


def _in_name(traits: Traits, shares: Mapping[str, float]) -> float:
    return max([sqrt(shares[term]) for term in traits.name if term in shares], default=0.0)


def _uncommon(passage: tuple[str, ...]) -> float:
    common = usual_shares()
    return 0.5 + len([term for term in passage if term not in common])
