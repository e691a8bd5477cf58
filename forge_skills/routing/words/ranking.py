"""Ranking skills for a task by what it says."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from forge_skills.routing.block import DOUBTFUL, LOAD, UNFIT, Match, Signal
from forge_skills.routing.task import Task, subject_of
from forge_skills.routing.words.index import Index, Progress, consult, unpack
from forge_skills.routing.words.model import CONVENTION, KIND, TOPIC, WORDING, FeatureMaker, Verdict, weigh
from forge_skills.routing.words.profiles import LEAD_ONLY
from forge_skills.routing.words.scorer import OPENING, Comparison, Passage
from forge_skills.routing.words.terms import (
    AMBIGUOUS_WORDS,
    ARTICLES,
    FAMILIES,
    LANGUAGES,
    is_everyday,
    terms,
    terms_of,
    usual_shares,
    words,
)
from forge_skills.routing.words.weights import WEIGHTS
from forge_skills.routing.words.work import asks_for, orders_only_a_look, work_of
from forge_skills.skills.model import Skill

# The plain statements that overrule the model: an author's triggers and exclusions, and a clash of language or sense.
#
# They are too rare in any data to be fitted, and too clear to need it.

_LIFTED_SPREAD = 0.05
_BEFORE_AN_ORDER = (
    ". ",
    ", ",
    "; ",
    ": ",
    "! ",
    "? ",
    "- ",
    " and ",
    " then ",
    " please ",
    " now ",
    " let's ",
    " you ",
)
_SHORT_REQUEST = 30  # terms: in a longer one the model has enough to go on


def bounded(match: Match, comparison: Comparison, skill: int, verdict: Verdict, *, has_rival: bool) -> Match:
    """`has_rival` says that the request's wording clearly asks for some skill."""
    opening = set(comparison.queries.request[:OPENING])
    if any(opening.issuperset(exclusion) for exclusion in comparison.traits[skill].exclusions):
        return _at_most(match, DOUBTFUL, "its description rules this out")
    trigger = comparison.triggers.get(skill)
    if trigger and _is_its_own(comparison, trigger):
        is_subject = opening.issuperset(terms(trigger)) and not all(map(is_everyday, terms(trigger)))
        is_meant = _is_an_order(comparison.said, trigger) or (is_subject and not has_rival)
        return at_least(match, LOAD if is_meant else DOUBTFUL, f'the task holds its trigger "{trigger}"')
    if _is_for_other_language(comparison, skill):
        return _at_most(match, UNFIT, "it is named for another language")
    if match.confidence <= DOUBTFUL:
        return match
    if comparison.work.only_looks and verdict.reason == CONVENTION:
        return _at_most(match, DOUBTFUL, "conventions are for changes, and this is a look-up")
    is_by_files = verdict.reason == TOPIC and comparison.subject.is_in_project
    if comparison.work.only_looks and is_by_files and orders_only_a_look(comparison.task.request):
        return _at_most(match, DOUBTFUL, "the task only looks at the files")
    if _has_only_everyday_words(comparison, skill) and verdict.reason == WORDING:
        return _at_most(match, DOUBTFUL, "it shares only everyday words with the task")
    if _is_only_quoted(comparison, skill):
        return _at_most(match, DOUBTFUL, "the task only quotes its name or trigger")
    if word := _everyday_name(comparison, skill):
        return _at_most(match, DOUBTFUL, f'"{word}" may be the everyday word')
    return match


def at_least(match: Match, confidence: float, why: str) -> Match:
    """Skills that are lifted keep the model's order among themselves."""
    lifted = max(match.confidence, confidence + match.confidence * _LIFTED_SPREAD)
    return Match(match.skill, lifted, (*match.signals, Signal("text", why)))


def _at_most(match: Match, confidence: float, why: str) -> Match:
    return Match(match.skill, min(match.confidence, confidence), (*match.signals, Signal("doubt", why)))


def _is_its_own(comparison: Comparison, trigger: str) -> bool:
    """A single word calls for a skill only if no other skill has it, even in passing."""
    if len(words(trigger)) > 1:
        return True
    return all(len(comparison.index.postings(term)) <= 1 for term in terms(trigger))


def _is_an_order(said: str, trigger: str) -> bool:
    """Whether a trigger starts its clause, unlike the "free trial" of "an email about the free trial"."""
    return f". {said}".partition(trigger)[0].endswith(_BEFORE_AN_ORDER)


def _is_only_quoted(comparison: Comparison, skill: int) -> bool:
    """Whether the skill's name and triggers are all that the task shares with it, and only in quoted or pasted text."""
    traits, queries = comparison.traits[skill], comparison.queries
    labels = {*traits.name, *terms(" ".join(traits.triggers))}
    stated = {term for term in queries.topic if comparison.states(skill, term)}
    shared = {term for term in stated if term in labels or term not in usual_shares()}
    if not shared or not shared <= labels or any(comparison.states(skill, term) for term in queries.context):
        return False
    own = {*terms(comparison.said), *queries.paths, *comparison.work.implied, *comparison.subject.formats}
    return shared.isdisjoint(own)


def _for_subagent(match: Match, comparison: Comparison, skill: int) -> Match:
    job = comparison.traits[skill].lead_job
    if not job or asks_for(job, comparison.said, comparison.work):
        return match
    has_other_job = comparison.work.first is not None
    return _at_most(match, UNFIT if has_other_job else DOUBTFUL, f"it is for {job}, which is the lead's job")


def _is_for_other_language(comparison: Comparison, skill: int) -> bool:
    made_for = {FAMILIES[term] for term in comparison.traits[skill].name if term in FAMILIES}
    if not made_for:
        return False
    languages = LANGUAGES.intersection(comparison.queries.words)
    if not comparison.subject.is_guessed:
        languages |= LANGUAGES.intersection(comparison.subject.languages)
    fits = (FAMILIES[language] in made_for or comparison.states(skill, language) for language in languages)
    return bool(languages) and not any(fits)


def _has_only_everyday_words(comparison: Comparison, skill: int) -> bool:
    held = comparison.queries.words
    if held.keys() >= set(comparison.traits[skill].name):
        return False
    return all(is_everyday(term) for term in held if skill in comparison.scorer.postings[term])


def _everyday_name(comparison: Comparison, skill: int) -> str | None:
    """A name's word such as "linear" or "release", if it is all that the task shares and is used in another sense.

    That shows in a small letter where the skill has a capital, or in a strange neighbour, as in "release the lock".
    """
    queries, name, request = comparison.queries, comparison.traits[skill].name, comparison.task.request
    if len(queries.request) > _SHORT_REQUEST or (len(name) > 1 and queries.words.keys() >= set(name)):
        return None
    shared = [term for term in queries.words if comparison.states(skill, term) and not is_everyday(term)]
    if len(shared) != 1 or shared[0] not in name or shared[0] in queries.proper or shared[0] in queries.context:
        return None
    said = [word for word in words(request) if word not in ARTICLES]
    place = next((place for place, word in enumerate(said) if list(terms_of(word)) == shared), None)
    if place is None or len(said) == 1 or said[place].removesuffix("s") not in AMBIGUOUS_WORDS.split():
        return None
    neighbours = terms(" ".join(said[max(place - 1, 1) : place + 2]))  # the first word is mostly a verb
    if sum(comparison.states(skill, term) for term in neighbours if term in queries.words) > 1:
        return None
    is_strange = any(skill not in comparison.index.postings(term) and not is_everyday(term) for term in neighbours)
    capitalised = said[place].title()
    mid_sentence = comparison.index.skills[skill].description.replace(". ", ".")
    is_product = f" {capitalised}" in mid_sentence and capitalised not in request
    is_destination = said[place - 1] in ("to", "on", "from", "via") and place == len(said) - 1
    return said[place] if is_strange or (is_product and not is_destination) else None


# Saying why the model weighed a skill as it did.

_WORDS_SHOWN = 8
_NOTABLE_REASON, _NOTABLE_DOUBT = 2.0, 0.3  # in log odds: behind the best reason, and taken off
_DOUBTS = {
    "read_only": "the subagent only looks things up",
    "look_up": "the task only looks things up",
    "reviewing": "the task is a review",
    "chore": "the task is a chore",
    "other_kind": "it is named for another kind of work",
    "other_action": "it is named for an action that the task does not ask for",
    "takes_arguments": "it is a command that takes arguments",
    "about_git": "it is about git, and the task is about files",
    "elsewhere": "it is for other files",
}


class Explainer:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        written = words(f"{comparison.task.text} {' '.join(comparison.subject.files)}")
        self._spelled = {found[0]: word for word in reversed(written) if len(found := terms_of(word)) == 1}

    def signals(self, skill: int, verdict: Verdict, passages: list[Passage]) -> Iterator[Signal]:
        comparison = self._comparison
        queries, subject, traits = comparison.queries, comparison.subject, comparison.traits[skill]
        best = max(verdict.reasons.values())
        notable = {reason for reason, log_odds in verdict.reasons.items() if log_odds > best - _NOTABLE_REASON}
        if passages:
            passage = passages[verdict.passage].terms if WORDING in notable else queries.request
            yield Signal("text", self._shared_words(skill, passage))
        if TOPIC in notable and (shared := self._shared_words(skill, [*queries.paths, *queries.code])):
            yield Signal("files", f"of the words in paths and code, {shared}")
        for stack, source in subject.stacks.items():
            if any(term in queries.context and comparison.states(skill, term) for term in terms(stack.title)):
                yield Signal("files", f"{source} is {stack.title}")
        if CONVENTION in notable:
            if any(comparison.states(skill, term) for term in subject.areas):
                yield Signal("files", "it is for the files' area of the project")
            if subject.share_in(traits.places):
                yield Signal("files", "its description names the files' folder or ending")
            if comparison.work.is_change and (traits.is_convention or traits.is_insistent):
                yield Signal("work", "the task is a change, and it holds conventions")
        if KIND in notable:
            kinds = [kind for kind in traits.named_kinds if kind in comparison.work.kinds]
            yield Signal("work", f"it is named for the task's kind of work: {', '.join(kinds)}")
        if doubts := [_DOUBTS[name] for name, cost in verdict.doubts.items() if cost < -_NOTABLE_DOUBT]:
            yield Signal("doubt", "; ".join(doubts))

    def _shared_words(self, skill: int, held: Iterable[str]) -> str:
        """The task's own words that the skill holds, rarest first, each under the first field that has it."""
        scorer = self._comparison.scorer
        fields: dict[str, list[str]] = {"name": [], "description": [], "body": []}
        shared = [term for term in dict.fromkeys(held) if skill in scorer.postings[term]]
        for term in sorted(shared, key=scorer.rarity.__getitem__, reverse=True):
            name, description, _ = unpack(scorer.postings[term][skill])
            field = "name" if name else "description" if description else "body"
            fields[field].append(self._spelled.get(term, term))
        return "; ".join(f"{field} has {', '.join(found[:_WORDS_SHOWN])}" for field, found in fields.items() if found)


_ASKED_FOR = 0.9  # the least confidence


class Circumstances(NamedTuple):
    """What is known beside the task's own text and files."""

    project: str | None = None
    subagent: str = ""
    is_read_only: bool = False
    without: Collection[str] = ()  # the names of skills that may not be offered
    is_for_subagent: bool = False
    explains: bool = True  # each match says what the model saw in it


class Ranking(NamedTuple):
    matches: list[Match]  # best first
    is_partial: bool = False  # time ran out, so some skills counted with their names and descriptions alone


def rank(skills: Sequence[Skill], text: str, *, most: int = 10, progress: Progress | None = None) -> list[Match]:
    """The `most` skills that match some plain words best. Names must be unique."""
    return rank_task(skills, Task(text, request=text), Circumstances(), most=most, progress=progress).matches


def rank_text(
    skills: Sequence[Skill], text: str, *, most: int = 10, progress: Progress | None = None
) -> dict[int, Match]:
    """The `most` skills that match some plain words best, by their positions, best first. Names may repeat."""
    matches = rank(skills, text, most=most, progress=progress)
    positions = {id(skill): position for position, skill in enumerate(skills)}
    return {positions[id(match.skill)]: match for match in matches}


def rank_task(
    skills: Sequence[Skill],
    task: Task,
    given: Circumstances,
    *,
    most: int = 10,
    deadline: float | None = None,
    progress: Progress | None = None,
) -> Ranking:
    if not skills or not (task.text.strip() or task.files or any(task.mentions.asked)):
        return Ranking([])

    def question(index: Index) -> Ranking:
        return Ranking(_best_matches(compare(index, task, given, most), given, most), index.is_partial)

    return consult(skills, question, deadline=deadline, progress=progress)


def compare(index: Index, task: Task, given: Circumstances, most: int = 10) -> Comparison:
    without = _called(index.skills, task.mentions.declined) | _namesakes(index.skills, task.mentions.asked)
    if given.is_for_subagent:
        without |= index.postings(LEAD_ONLY).keys()
    if given.without:
        without |= {position for position, skill in enumerate(index.skills) if skill.name in given.without}
    work = work_of(task.request, given.subagent, is_read_only=given.is_read_only, has_files=bool(task.files))
    subject = subject_of(task, given.project if work.is_change else None)
    return Comparison(index, task, subject, work, most=max(most, 10), without=without)


def _best_matches(comparison: Comparison, given: Circumstances, most: int) -> list[Match]:
    skills, maker = comparison.index.skills, FeatureMaker(comparison)
    verdicts = {}
    for position in comparison.traits:
        features = maker.features(position)
        if features.reasons:
            verdicts[position] = weigh(features, WEIGHTS)
    has_rival = any(verdict.confidence >= LOAD and verdict.reason == WORDING for verdict in verdicts.values())
    matches = {}
    for position, verdict in verdicts.items():
        match = bounded(Match(skills[position], verdict.confidence), comparison, position, verdict, has_rival=has_rival)
        matches[position] = _for_subagent(match, comparison, position) if given.is_for_subagent else match
    for position in _called(skills, comparison.task.mentions.asked) - comparison.without:
        match = matches.get(position, Match(skills[position], 0.0))
        matches[position] = at_least(match, _ASKED_FOR, "the task names it")

    explainer = Explainer(comparison) if given.explains else None
    best = []
    for position in sorted(matches, key=lambda position: (-matches[position].confidence, skills[position].name))[:most]:
        match = matches[position]
        why: Iterable[Signal] = ()
        if explainer and position in verdicts:
            why = explainer.signals(position, verdicts[position], maker.passages[position])
        best.append(Match(match.skill, int(match.confidence * 1000) / 1000, (*why, *match.signals)))
    return best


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


def _namesakes(skills: Sequence[Skill], asked: Collection[str]) -> set[int]:
    """A task that asks for `plugin:name` means no other skill of that name."""
    qualified = [name for name in asked if ":" in name]
    bare = {skills[position].name.lower().rpartition(":")[2] for position in _called(skills, qualified)}
    if not bare:
        return set()
    alike = {position for position, skill in enumerate(skills) if skill.name.lower().rpartition(":")[2] in bare}
    return {position for position in alike if skills[position].name.lower() not in asked}
