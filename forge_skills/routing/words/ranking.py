"""Ranking skills by a task's words: a fitted model, and a few plain statements that overrule it.

Each reason to need a skill has a logistic model of its own. Their odds add up, so one good reason is enough.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from math import exp, log

from ...skills.model import Skill
from ..block import CONSIDER, DOUBTFUL, LOAD, RECOMMEND, UNFIT, Match, Signal
from ..kinds import kinds_of_request
from ..task import Task
from .features import CONVENTION, KIND, OPENING, PASSAGE, TOPIC, WORDING, Comparison, Values
from .index import Index, Progress, consult, unpack
from .profiles import LEAD_ONLY, LEADS_JOB
from .stacks import STACKS
from .terms import is_everyday, stem, term_of, terms, usual_shares, words
from .weights import WEIGHTS

# The log odds at each tier's edge. A wrong skill in the block gets read, but a wrong suggestion costs only a line.
_SCALE = ((-12.0, 0.0), (-3.9, CONSIDER), (-2.0, RECOMMEND), (-0.3, LOAD), (2.0, 0.93), (6.0, 0.99))
_ASKED_FOR = 0.9
_BEFORE_AN_ORDER = r"(?:^|[.,;:!?\n-]|\b(?:and|then|please|now|let's|you))\s*"
_FAMILIES = {stem(word): stack.family for stack in STACKS if stack.family for word in stack.words.split()}


def rank_task(
    skills: Sequence[Skill],
    task: Task,
    *,
    project: str | None = None,
    barred: Collection[str] = (),
    is_for_subagent: bool = False,
    most: int = 10,
    progress: Progress | None = None,
) -> dict[int, Match]:
    if not skills or not (task.text.strip() or task.files):
        return {}

    def question(index: Index) -> dict[int, Match]:
        without = left_out(index, task, barred, is_for_subagent)
        comparison = Comparison(index, task, project, without, most)
        matches = _matches(comparison)
        for skill in _called(skills, task.asked) - without:
            matches[skill] = _at_least(matches.get(skill, Match(skills[skill], 0.0)), _ASKED_FOR, "the task names it")
        order = sorted(matches, key=lambda skill: (-matches[skill].confidence, skills[skill].name))[:most]
        return {skill: matches[skill] for skill in order}

    return consult(skills, question, progress)


def rank_text(
    skills: Sequence[Skill], text: str, *, most: int = 10, progress: Progress | None = None
) -> dict[int, Match]:
    task = Task(text, request=text, request_kinds=kinds_of_request(text))
    return rank_task(skills, task, most=most, progress=progress)


def left_out(index: Index, task: Task, barred: Collection[str], is_for_subagent: bool) -> set[int]:
    """A task that asks for `plugin:name` means no other skill of that name."""
    without = _called(index.skills, task.declined)
    if is_for_subagent:
        without.update(index.postings(LEAD_ONLY))
        # A subagent's task speaks of plans and reviews that are not its job, unless it opens with them.
        job = {*terms(task.request[:100])[:3], *task.subagent_kinds}
        if stem("execute") not in job:
            job.add(stem("write"))  # to draft or design a plan is to write one
        for position in index.postings(LEADS_JOB).keys() - _called(index.skills, task.asked):
            if not job.issuperset(index.traits(position).name):
                without.add(position)
    qualified = _called(index.skills, {name for name in task.asked if ":" in name})
    bare = {index.skills[position].name.rpartition(":")[2] for position in qualified}
    for position, skill in enumerate(index.skills) if barred or bare else ():
        is_namesake = skill.name.rpartition(":")[2] in bare and skill.name.lower() not in task.asked
        if is_namesake or skill.name in barred:
            without.add(position)
    return without


def _called(skills: Sequence[Skill], names: Collection[str]) -> set[int]:
    """The skills that go by these names. A plugin's answers without its prefix, unless another has that name."""
    if not names:
        return set()
    found = {position for position, skill in enumerate(skills) if skill.name.lower() in names}
    rest = set(names) - {skills[position].name.lower() for position in found}
    for position, skill in enumerate(skills):
        if skill.plugin and skill.name.partition(":")[2].lower() in rest:
            found.add(position)
    return found


def _matches(comparison: Comparison) -> dict[int, Match]:
    spellings: dict[str, str] = {}
    for word in words(" ".join([comparison.task.request, *comparison.queries.files])):
        spellings.setdefault(term_of(word), word)
    matches = {}
    for skill in comparison.traits:
        if reasons := _log_odds(comparison, skill):
            signals = tuple(_signals(comparison, skill, reasons, spellings))
            match = Match(comparison.index.skills[skill], _confidence(reasons.values()), signals)
            matches[skill] = _overruled(match, comparison, skill, max(reasons, key=reasons.__getitem__))
    return matches


def _log_odds(comparison: Comparison, skill: int) -> dict[str, float]:
    features = comparison.features(skill)
    reasons = {name: WEIGHTS[name]["bias"] + _weighed(values, name) for name, values in features.reasons.items()}
    if features.passages:
        reasons[WORDING] += max(_weighed(values, PASSAGE) for values in features.passages)
    return reasons


def _weighed(values: Values, group: str) -> float:
    return sum([WEIGHTS[group][name] * value for name, value in values.items()])


def _confidence(reasons: Iterable[float]) -> float:
    log_odds = log(sum([exp(min(max(own, -50), 50)) for own in reasons]))
    for (low, start), (high, end) in pairwise(_SCALE):
        if log_odds <= high:
            return round(start + (end - start) * max(0.0, log_odds - low) / (high - low), 3)
    return _SCALE[-1][1]


def _overruled(match: Match, comparison: Comparison, skill: int, reason: str) -> Match:
    """These are too rare in any data to be fitted."""
    traits = comparison.traits[skill]
    if any(map(set(comparison.queries.request[:OPENING]).issuperset, traits.exclusions)):
        return _at_most(match, DOUBTFUL, "its description rules this out")
    trigger = comparison.triggers.get(skill)
    # A single word calls for a skill only if no other skill has it, even in passing.
    if trigger and (" " in trigger or all(len(comparison.index.postings(term)) <= 1 for term in terms(trigger))):
        is_order = re.search(_BEFORE_AN_ORDER + re.escape(trigger), comparison.said.lower())
        return _at_least(match, LOAD if is_order else DOUBTFUL, f'the task holds its trigger "{trigger}"')
    if _is_for_other_language(comparison, skill):
        return _at_most(match, UNFIT, "it is named for another language")
    if match.confidence < LOAD:
        return match
    if reason == CONVENTION and comparison.task.is_read_only:
        return _at_most(match, DOUBTFUL, "the subagent only looks things up")
    if reason in (TOPIC, CONVENTION) and comparison.task.only_looks:
        return _at_most(match, DOUBTFUL, "the task only looks things up")
    if reason in (WORDING, TOPIC) and _shares_too_little(comparison, skill):
        return _at_most(match, DOUBTFUL, "it shares only one word with the task, or only everyday ones")
    return match


def _at_least(match: Match, confidence: float, why: str) -> Match:
    """Skills that are lifted keep the model's order among themselves."""
    lifted = max(match.confidence, round(confidence + match.confidence / 20, 3))
    return Match(match.skill, lifted, (*match.signals, Signal("text", why)))


def _at_most(match: Match, confidence: float, why: str) -> Match:
    return Match(match.skill, min(match.confidence, confidence), (*match.signals, Signal("doubt", why)))


def _is_for_other_language(comparison: Comparison, skill: int) -> bool:
    queries = comparison.queries
    made_for = {_FAMILIES[term] for term in comparison.traits[skill].name if term in _FAMILIES}
    languages = _FAMILIES.keys() & {*queries.words, *(queries.languages if queries.files else ())}
    fits = any(_FAMILIES[term] in made_for or comparison.scorer.states(skill, term) for term in languages)
    return bool(made_for and languages) and not fits


def _shares_too_little(comparison: Comparison, skill: int) -> bool:
    """One word is enough only if it is plainly a term of art, or is the skill's name and all that the task is about."""
    queries, scorer, traits = comparison.queries, comparison.scorer, comparison.traits[skill]
    held = {term for term in (*queries.topic, *queries.context) if skill in scorer.postings[term]}
    stated = {term for term in held if scorer.states(skill, term)}
    shared = {term for term in held if term not in usual_shares() or (term in stated and not is_everyday(term))}
    own, labels = terms(comparison.said), {*traits.name, *terms(" ".join(traits.triggers))}
    if shared and shared <= labels.difference(own, queries.paths, queries.context, queries.implied):
        return True  # its name and triggers are only quoted
    has_name = stated.issuperset(traits.name)
    if len(shared) != 1 or (has_name and traits.name[1:]):
        return not shared and not has_name
    (term,) = shared
    acronyms = terms(" ".join(re.findall(r"\b\w+[A-Z]\w*", comparison.index.skills[skill].description)))
    if term in (*acronyms, *_FAMILIES, *queries.implied, *queries.context, *queries.proper) or not term.isascii():
        return False
    if term in traits.name:  # "add a migration" and "prepare a release", but not "release the lock"
        is_long = term in terms(" ".join(re.findall(r"\w{8,}", comparison.said)))
        is_alone = all(other in held or is_everyday(other) for other in own[1:])
        return not is_long and not (is_alone and (has_name or stated - shared))
    return len(stated) <= 1


def _signals(comparison: Comparison, skill: int, reasons: Values, spellings: dict[str, str]) -> Iterator[Signal]:
    queries, traits, scorer = comparison.queries, comparison.traits[skill], comparison.scorer
    for kind, prefix, query in ("text", "", queries.words), ("files", "of the words in paths, ", queries.paths):
        fields: dict[str, list[str]] = {"name": [], "description": [], "body": []}
        for term in sorted(query, key=scorer.rarity.__getitem__, reverse=True):
            for field, count in zip(fields.values(), unpack(scorer.postings[term].get(skill, 0)), strict=True):
                if count:
                    field.append(spellings.get(term, term))
                    break
        if shared := "; ".join(f"{field} has {', '.join(found[:8])}" for field, found in fields.items() if found):
            yield Signal(kind, prefix + shared)
    for stack, source in queries.stacks.items():
        if any(term in queries.context and scorer.states(skill, term) for term in terms(stack.title)):
            yield Signal("files", f"{source} is {stack.title}")
    if CONVENTION in reasons and comparison.task.is_change and traits.is_convention:
        yield Signal("work", "the task is a change, and it holds conventions")
    if KIND in reasons:
        yield Signal("work", f"it is named for the task's kind of work: {', '.join(traits.kinds)}")
