"""Ranking skills by a task's words: a fitted model, and a few plain statements that overrule it.

Each reason to need a skill has a logistic model of its own. Their odds add up, so one good reason is enough.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from math import exp, log

from forge_skills.routing.block import CONSIDER, DOUBTFUL, LOAD, RECOMMEND, UNFIT, Match, Signal
from forge_skills.routing.kinds import kinds_of_request
from forge_skills.routing.task import Task
from forge_skills.routing.words.features import (
    CONVENTION,
    KIND,
    OPENING,
    PASSAGE,
    TOPIC,
    WORDING,
    Comparison,
    Values,
)
from forge_skills.routing.words.index import Index, Progress, consult, unpack
from forge_skills.routing.words.profiles import LEAD_ONLY
from forge_skills.routing.words.queries import proper_terms
from forge_skills.routing.words.stacks import STACKS
from forge_skills.routing.words.terms import is_everyday, stem, terms, terms_of, usual_shares, words
from forge_skills.routing.words.weights import WEIGHTS
from forge_skills.skills.model import Skill

# The log odds at each tier's edge. A wrong skill in the block gets read, but a wrong suggestion costs only a line.
_SCALE = ((-12.0, 0.0), (-3.9, CONSIDER), (-2.0, RECOMMEND), (-0.3, LOAD), (2.0, 0.93), (6.0, 0.99))
_ASKED_FOR = 0.9
_LONGEST_EVERYDAY = 6  # letters: "hunt" does not call for job-hunt, as "migration" does for db-migrations
_NOTABLE = 2.0  # how far a reason's log odds may lie behind the best, and still be shown
_BEFORE_AN_ORDER = r"(?:^|[.,;:!?\n-]|\b(?:and|then|please|now|let's|you))\s*"
_FAMILIES = {stem(word): stack.family for stack in STACKS if stack.family for word in stack.words.split()}
_LANGUAGES = frozenset(stem(stack.words.split()[0]) for stack in STACKS if stack.family) | {"c#"}
# Words that products and skills are named after, and that a programmer also uses in quite another sense.
_AMBIGUOUS = """atlas bolt branch brand browser bun canvas chart clean clerk clip commit compact convex cursor deck
drive echo edge excel expo express fiber flask fly forge frame gin graph helm hook index interview issue land
linear lock loop make map mark merge monitor motion neon next note notion office origin paper patch pipeline pitch plane
polish post power prime project prompt publish pull push query railway ray release render resend resume sanity
schedule sentry sheet shell ship signal sketch slack slide solid spark spring square status stitch story stream stripe
swift sync theme ticket trace tree unity vault vector wave word wrap zoom"""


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
    """The `most` likeliest skills by their positions, best first. Those with `barred` names take no part."""
    if not skills or not (task.text.strip() or task.files):
        return {}

    def question(index: Index) -> dict[int, Match]:
        without = left_out(index, task, barred, is_for_subagent)
        comparison = Comparison(index, task, project, without, most)
        matches = _matches(comparison, is_for_subagent)
        for skill in _called(skills, task.asked) - without:
            matches[skill] = _at_least(matches.get(skill, Match(skills[skill], 0.0)), _ASKED_FOR, "the task names it")
        order = sorted(matches, key=lambda skill: (-matches[skill].confidence, skills[skill].name))[:most]
        return {
            skill: matches[skill]._replace(confidence=int(matches[skill].confidence * 1000) / 1000) for skill in order
        }

    return consult(skills, question, progress)


def rank_text(
    skills: Sequence[Skill], text: str, *, most: int = 10, progress: Progress | None = None
) -> dict[int, Match]:
    """The same for plain words, in which nothing is a file or a name."""
    return rank_task(
        skills, Task(text, request=text, request_kinds=kinds_of_request(text)), most=most, progress=progress
    )


def left_out(index: Index, task: Task, barred: Collection[str], is_for_subagent: bool) -> set[int]:
    """A task that asks for `plugin:name` means no other skill of that name."""
    without = _called(index.skills, task.declined)
    if is_for_subagent:
        without.update(index.postings(LEAD_ONLY))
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


def _matches(comparison: Comparison, is_for_subagent: bool) -> dict[int, Match]:
    reasons = {skill: found for skill in comparison.traits if (found := _log_odds(comparison, skill))}
    has_rival = any(_confidence([own[WORDING]]) >= LOAD for own in reasons.values() if WORDING in own)
    written = words(" ".join([comparison.task.request, comparison.task.code, *comparison.queries.files]))
    spellings = {terms_of(word)[0]: word for word in reversed(written) if len(terms_of(word)) == 1}
    matches = {}
    for skill, own in reasons.items():
        signals = tuple(_signals(comparison, skill, own, spellings))
        match = Match(comparison.index.skills[skill], _confidence(own.values()), signals)
        match = _overruled(match, comparison, skill, max(own, key=own.__getitem__), has_rival)
        traits = comparison.traits[skill]
        very_job = {*comparison.queries.request[:3], *comparison.task.subagent_kinds, stem("write")}
        if is_for_subagent and traits.is_for_leads and not very_job.issuperset(traits.name):
            match = _at_most(match, DOUBTFUL, "planning and handing out work are the lead's jobs")
        matches[skill] = match
    return matches


def _log_odds(comparison: Comparison, skill: int) -> dict[str, float]:
    """Of each reason for which there is some evidence."""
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
            return start + (end - start) * max(0.0, log_odds - low) / (high - low)
    return _SCALE[-1][1]


def _overruled(match: Match, comparison: Comparison, skill: int, reason: str, has_rival: bool) -> Match:
    """These are too rare in any data to be fitted. `has_rival` says that the wording clearly asks for some skill."""
    task, opening = comparison.task, set(comparison.queries.request[:OPENING])
    if any(map(opening.issuperset, comparison.traits[skill].exclusions)):
        return _at_most(match, DOUBTFUL, "its description rules this out")
    trigger = comparison.triggers.get(skill, "")
    # A single word calls for a skill only if no other skill has it, even in passing.
    if trigger and (" " in trigger or all(len(comparison.index.postings(term)) <= 1 for term in terms(trigger))):
        is_order = re.search(_BEFORE_AN_ORDER + re.escape(trigger), comparison.said.lower())
        is_subject = opening.issuperset(terms(trigger)) and not all(map(is_everyday, terms(trigger)))
        confidence = LOAD if is_order or (is_subject and not has_rival) else DOUBTFUL
        return _at_least(match, confidence, f'the task holds its trigger "{trigger}"')
    if _is_for_other_language(comparison, skill):
        return _at_most(match, UNFIT, "it is named for another language")
    if match.confidence <= DOUBTFUL:
        return match
    if reason in (TOPIC, CONVENTION) and (task.only_looks or task.is_read_only):
        return _at_most(match, DOUBTFUL, "the task only looks things up")
    if reason in (WORDING, TOPIC) and _shares_too_little(comparison, skill):
        return _at_most(match, DOUBTFUL, "it shares only one word with the task, or only everyday ones")
    return match


def _at_least(match: Match, confidence: float, why: str) -> Match:
    """Skills that are lifted keep the model's order among themselves."""
    lifted = max(match.confidence, confidence + match.confidence / 20)
    return Match(match.skill, lifted, (*match.signals, Signal("text", why)))


def _at_most(match: Match, confidence: float, why: str) -> Match:
    return Match(match.skill, min(match.confidence, confidence), (*match.signals, Signal("doubt", why)))


def _is_for_other_language(comparison: Comparison, skill: int) -> bool:
    queries = comparison.queries
    made_for = {_FAMILIES[term] for term in comparison.traits[skill].name if term in _FAMILIES}
    languages = _LANGUAGES.intersection([*queries.words, *(queries.languages if queries.files else ())])
    fits = any(_FAMILIES[term] in made_for or comparison.scorer.states(skill, term) for term in languages)
    return bool(made_for and languages) and not fits


def _shares_too_little(comparison: Comparison, skill: int) -> bool:
    """One word is enough only if it is a proper name, or the skill is named for it and it has no other sense here."""
    queries, scorer, traits = comparison.queries, comparison.scorer, comparison.traits[skill]
    said = terms(comparison.said)
    held = {term for term in (*queries.topic, *queries.context) if skill in scorer.postings[term]}
    stated = {term for term in held if scorer.states(skill, term)}
    shared = {term for term in held if term not in usual_shares() or (term in stated and not is_everyday(term))}
    labels = {*traits.name, *terms(" ".join(traits.triggers))}
    if shared and shared <= labels.difference(said, queries.paths, queries.context, queries.implied):  # only quoted
        return True
    has_name = stated.issuperset(traits.name)
    if len(shared) != 1 or (has_name and traits.name[1:]):
        return not shared and not has_name
    (term,) = shared
    if term in (*queries.implied, *queries.context, *queries.proper) or not term.isascii():
        return False
    is_proper = term in proper_terms(comparison.index.skills[skill].description)
    if term in terms(_AMBIGUOUS):  # "prepare a release" and "send a slack message", but not "release the lock"
        is_alone = all(other in stated or is_everyday(other) for other in said[1:])
        return not is_alone or (len(stated) == 1 and (is_proper or not has_name))
    long_words = [word for word in words(comparison.index.skills[skill].name) if len(word) > _LONGEST_EVERYDAY]
    is_its_subject = comparison.subject(skill).keys() == {term} or term in map(stem, long_words)
    return len(stated) <= 1 and not is_proper and not is_its_subject


def _signals(comparison: Comparison, skill: int, reasons: Values, spellings: dict[str, str]) -> Iterator[Signal]:
    """Why the model weighed a skill as it did."""
    queries, traits, scorer = comparison.queries, comparison.traits[skill], comparison.scorer
    notable = {reason for reason, log_odds in reasons.items() if log_odds > max(reasons.values()) - _NOTABLE}

    def shared(held: Iterable[str]) -> str:
        """The task's own words that the skill has, rarest first, each under the first field that has it."""
        fields: dict[str, list[str]] = {"name": [], "description": [], "body": []}
        found = [term for term in dict.fromkeys(held) if skill in scorer.postings[term]]
        for term in sorted(found, key=scorer.rarity.__getitem__, reverse=True):
            name, description, _ = unpack(scorer.postings[term][skill])
            fields["name" if name else "description" if description else "body"].append(spellings.get(term, term))
        return "; ".join(f"{field} has {', '.join(found[:8])}" for field, found in fields.items() if found)

    if WORDING in reasons:
        yield Signal("text", shared(queries.words))
    if TOPIC in notable and (in_paths := shared([*queries.paths, *queries.code])):
        yield Signal("files", f"of the words in paths and code, {in_paths}")
    for stack, source in queries.stacks.items():
        if any(term in queries.context and scorer.states(skill, term) for term in terms(stack.title)):
            yield Signal("files", f"{source} is {stack.title}")
    if CONVENTION in notable:
        if queries.share_in(traits.places) or any(scorer.states(skill, term) for term in queries.areas):
            yield Signal("files", "it is described for the files' folder, ending or area")
        if comparison.task.is_change and traits.is_convention:
            yield Signal("work", "the task is a change, and it holds conventions")
    if KIND in notable:
        kinds = [kind for kind in traits.kinds if kind in comparison.task.kinds]
        yield Signal("work", f"it is named for the task's kind of work: {', '.join(kinds)}")
