"""Turning a task into the queries that skills are measured against. A query is a set of weighted terms."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, pairwise
from math import sqrt

from ...files import list_names
from ..kinds import DEBUG, PLAN, REVIEW, opening_words
from ..task import Task
from .index import Index
from .stacks import Stack, stack_of_marker, stacks_of_file
from .terms import terms, usual_shares

Query = Mapping[str, float]
Passage = tuple[str, ...]

_HALF_WEIGHT_AT = 20  # people say what they want first: a term this far into a passage counts half
_LATE_WEIGHT, _CODE_WEIGHT, _GUESSED_WEIGHT = 0.4, 0.3, 0.4
_MAX_FILES = 40  # more say nothing new
_MAX_SENTENCES, _END_SENTENCES = 20, 4
_CAPITALISED = r"(?<=[a-z,] )[A-Z]\w+|\b[A-Za-z]{0,20}[a-z][A-Z]\w*"
_CAMEL_CASE = r"\b[A-Z]?[a-z]{2,40}(?:[A-Z][a-z]{2,40})+\b"
_HUMP = r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])"
# Where an area's files lie or how they end, by the words that skills use for it.
_AREAS = {
    "frontend ui": "svelte vue tsx jsx css scss html erb astro razor",
    "backend": "cs java kt rb php ex go",
    "test": "test tests spec e2e",
    "documentation": "docs doc mdx rst",
    "github actions workflow ci": "workflows",
    "database": "sql prisma migrations migrate",
    "i18n translation": "locales locale translations",
}
_AREA_BY_SIGN = {sign: area for area, signs in _AREAS.items() for sign in signs.split()}
_FILLER = frozenset(terms("src lib pkg packages crates apps internal main index mod init"))
_FORMATS = (".csv", ".docx", ".ipynb", ".pdf", ".pptx", ".tex", ".xls", ".xlsm", ".xlsx")
_INSTRUCTIONS = ("agents.md", "claude.md", "gemini.md", "skill.md")


class Queries:
    def __init__(self, task: Task, index: Index, project: str | None) -> None:
        files = [file for file in task.files if os.path.basename(file).lower() not in _INSTRUCTIONS]
        self.files = files[:: len(files) // _MAX_FILES + 1]
        self._read_files(project if task.is_change else None)

        names = re.findall(_CAMEL_CASE, task.request)
        # A name from code that no skill has, such as EmptyState, says nothing against any of them.
        unknown = {name for name in set(names) if not any(map(index.postings, terms(name)))}
        request = re.sub(_CAMEL_CASE, lambda name: "" if name[0] in unknown else name[0], task.request)
        opening = " ".join(opening_words(task.request))
        implied = [kind for kind in (REVIEW, DEBUG, PLAN) if task.kinds.get(kind, 0) > 0.7 and kind not in opening]
        implied += [stack.words for stack, file in self.stacks.items() if file.lower().endswith(_FORMATS)]
        self.implied = terms(" ".join(implied))  # the kind of work, and a document's format
        self.request, self.parts = _passages(f"{' '.join(implied)} {request}")
        self.words = _by_count(self.request)
        capitalised = dict.fromkeys(terms(" ".join(re.findall(_CAPITALISED, request))))  # such as MongoDB or Android
        self.proper = [term for term in capitalised if term in self.words and term not in usual_shares()]

        self.code = _by_count(_split_terms(f"{' '.join(names)} {task.code}"[:4000]), most=50)

        self.leading = {}  # the request's terms, leaning to those that come early
        for term, weight in query_of(self.request).items():
            self.leading[term] = _LATE_WEIGHT * self.words[term] + (1 - _LATE_WEIGHT) * weight
        self.topic = dict(self.leading)  # the request, the paths and the code together
        for query, scale in (self.paths, 1.0), (self.code, _CODE_WEIGHT):
            for term, weight in query.items():
                self.topic[term] = self.topic.get(term, 0.0) + scale * weight

    def share_in(self, places: Sequence[str]) -> float:
        """The share of the files that lie in some folders, or have some names or endings."""
        endings = tuple(place.lstrip("*") for place in places if place.startswith((".", "*.")) and "/" not in place)
        starts = [f"/{start}" for place in places if len(start := place.partition("*")[0]) > 1]
        inside = [file for file in self.files if file.endswith(endings) or any(start in f"/{file}" for start in starts)]
        return len(inside) / max(1, len(self.files))

    def _read_files(self, project: str | None) -> None:
        """If no file shows a language, the languages are those of `project`, and count for less."""
        self.stacks: dict[Stack, str] = {}  # each with what shows it
        languages, areas, path_terms = [], [], []
        pairs: list[tuple[str, str]] = []
        for file in self.files:
            stacks = stacks_of_file(file)
            self.stacks = dict.fromkeys(stacks, file) | self.stacks
            languages.append(_stack_terms(stacks))
            areas.append(terms(" ".join(_AREA_BY_SIGN.get(sign, "") for sign in re.split("[/._-]", file.lower()))))
            without_ending = os.path.splitext(file)[0]
            path_terms.append([term for term in _split_terms(without_ending) if term not in _FILLER])
            pairs += pairwise(terms(without_ending))
        self.languages, self.areas, self.paths = _by_share(languages), _by_share(areas), _by_share(path_terms)
        self.path_pairs = [pair for pair in dict.fromkeys(pairs) if self.paths.keys() >= set(pair)]
        if not self.stacks and project:
            for name in list_names(project):
                if (stack := stack_of_marker(name)) and stack.family:
                    self.stacks[stack] = f"the project's {name}"
            self.languages = {term: sqrt(_GUESSED_WEIGHT / len(self.stacks)) for term in _stack_terms(self.stacks)}
        self.context = self.areas | self.languages


def query_of(passage: Sequence[str]) -> dict[str, float]:
    counted = _by_count(passage)
    weights: dict[str, float] = {}
    for place, term in enumerate(passage):
        weights.setdefault(term, counted[term] / (1 + place / _HALF_WEIGHT_AT))
    return weights


def _by_count(found: Sequence[str], most: int | None = None) -> dict[str, float]:
    """Weights go from 1 towards 2."""
    return {term: 2 * count / (count + 1) for term, count in Counter(found).most_common(most)}


def _by_share(terms_by_file: list[list[str]]) -> dict[str, float]:
    counts = Counter(chain(*map(dict.fromkeys, terms_by_file)))
    return {term: sqrt(count / len(terms_by_file)) for term, count in counts.most_common(60)}


def _passages(request: str) -> tuple[Passage, dict[Passage, bool]]:
    """The whole request, and its parts, each with whether it is a paragraph.

    The parts are its sentences, its paragraphs and their tails and, if it is short, its clauses. That finds a job
    inside a long brief, or beside another job.
    """
    sentences: dict[str, Passage] = {}
    paragraphs, tails = [], []
    for paragraph in re.split(r"\n[ \t]*\n", request):
        own = {text: found for text in re.split(r"[.!?;:](?:\s+|$)|\n", paragraph) if (found := tuple(terms(text)))}
        sentences |= own
        paragraphs.append(tuple(chain(*own.values())))
        if len(sentences) <= _MAX_SENTENCES:
            tails += [tuple(chain(*list(own.values())[start:])) for start in range(1, len(own) - 1)]
    whole = tuple(chain(*sentences.values()))
    parts = list(sentences.values())
    if len(parts) > _MAX_SENTENCES:  # too many to score one by one: the paragraphs and the two ends stand for them
        parts[_END_SENTENCES:-_END_SENTENCES] = []
        paragraphs[_MAX_SENTENCES:-_END_SENTENCES] = []
        tails = []
    if len(sentences) <= 2:
        for text in sentences:
            parts += [tuple(terms(clause)) for clause in re.split(r",? (?:and|then|also|plus) |, ", text)]
    return whole, {part: part in paragraphs for part in parts + paragraphs + tails if part and part != whole}


def _split_terms(code: str) -> list[str]:
    """The terms of names from code, each cut at its capitals and also whole."""
    parts = terms(re.sub(_HUMP, " ", code))
    known = set(parts)
    return parts + [term for term in terms(code) if term not in known]


def _stack_terms(stacks: Iterable[Stack]) -> list[str]:
    return terms(" ".join(f"{stack.title} {stack.words.split()[0]}" for stack in stacks))
