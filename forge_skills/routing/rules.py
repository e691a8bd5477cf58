"""What a project has decided: its [route] rules, and the `paths` in its skills' headers."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from forge_skills.agents.table import LOOK_UP_SUBAGENTS
from forge_skills.budget import Budget
from forge_skills.routing.globs import MAX_GLOBS, GlobMatcher, glob_fault
from forge_skills.routing.results import CONSIDER, Signal
from forge_skills.routing.words.terms import folded, holds_phrase
from forge_skills.settings import RouteRule, Settings
from forge_skills.skills.model import Catalog, Skill
from forge_skills.skills.names import Names

_LOADS, _SUGGESTS = 0.95, 0.6
_MOST_SHARING_A_GLOB = 8

Folders = Mapping[str, Sequence[str]]  # the files in each


class Ruling(NamedTuple):
    """A rule that applies to the task."""

    skill: Skill
    signal: Signal
    confidence: float  # the least that the skill gets


class _Cover(NamedTuple):
    """How a list of globs meets the task's files."""

    glob: str
    detail: str
    confidence: float


class Rules:
    """The rules, as they apply to one task. Paths are spelled from the project's top."""

    def __init__(
        self,
        settings: Settings,
        catalog: Catalog,
        task: str = "",
        files: Sequence[str] = (),
        subagent: str = "",
        *,
        folders: Folders | None = None,
        only_looks: bool = False,
    ) -> None:
        self._settings, self._names, self._task = settings, Names(catalog), task
        self._folders = folders or {}
        self._files = {file for file in files if file not in self._folders}
        self._globs = GlobMatcher(dict.fromkeys(chain(files, *self._folders.values())))
        self._budget = Budget()
        self._subagent = subagent.strip().casefold()
        is_read_only = is_read_only_subagent(settings, subagent)
        self._for_any_task = _SUGGESTS if is_read_only else _LOADS
        self._for_files = _SUGGESTS if is_read_only or only_looks else _LOADS

    def barred(self) -> set[str]:
        """The names of the skills that must not be offered."""
        names = set()
        for name, rule in self._settings.rules.items():
            if (rule.manual or self._first_held(rule.unless)) and (skill := self._names.get(name)):
                names.add(skill.name)
        return names

    def by_task(self) -> Iterator[Ruling]:
        """What `always`, `phrases` and `subagents` call for."""
        for name, rule in self._settings.rules.items():
            for detail, confidence in self._reasons(rule):
                if skill := self._names.get(name):
                    yield Ruling(skill, Signal("rule", f"[route.{name}] {detail}"), confidence)

    def by_files(self) -> Iterator[Ruling]:
        """What `paths` calls for, in rules and in headers."""
        if not self._files and not self._folders:
            return
        for name, rule in self._settings.rules.items():
            if (cover := self._cover(rule.paths)) and (skill := self._names.get(name)):
                yield Ruling(skill, Signal("rule", f"[route.{name}] paths: {cover.detail}"), cover.confidence)
        skills = [skill for skill in self._names.catalog.skills if skill.paths]
        covers = {globs: self._cover(globs, in_header=True) for globs in dict.fromkeys(skill.paths for skill in skills)}
        covered = [(skill, cover) for skill in skills if (cover := covers[skill.paths])]
        sharers = Counter(cover.glob for _, cover in covered)
        for skill, cover in covered:
            # Where a whole collection says **/*.go, the glob cannot choose among its skills, and the text must.
            confidence = CONSIDER if sharers[cover.glob] > _MOST_SHARING_A_GLOB else cover.confidence
            yield Ruling(skill, Signal("files", cover.detail), confidence)

    def warnings(self) -> Iterator[str]:
        for name, rule in self._settings.rules.items():
            if rule.paths and all(glob.startswith("!") for glob in rule.paths):
                yield f'[route.{name}] paths: every glob is an exception, so none matches. Put "**" first.'
            if len(rule.paths) > MAX_GLOBS:
                yield f"[route.{name}] paths: only the first {MAX_GLOBS} globs count."
            for glob in rule.paths[:MAX_GLOBS]:
                if self._budget.allows_compiling(glob) and (fault := glob_fault(glob)):
                    yield f"[route.{name}] paths: the glob {glob[:80]!r} {fault}, so it is ignored."
        if self._budget.has_refused or self._globs.budget.has_refused:
            yield "The globs and phrases take too long to match, so some were ignored. Make them fewer or simpler."

    def _reasons(self, rule: RouteRule) -> Iterator[tuple[str, float]]:
        """Each key of the rule that applies, with the confidence that it gives."""
        if rule.always:
            yield "always", self._for_any_task
        if phrase := self._first_held(rule.phrases):
            yield f'phrases: the task holds "{phrase}"', _LOADS
        for subagent in rule.subagents:
            if self._subagent and subagent.casefold() in (self._subagent, self._subagent.rpartition(":")[2]):
                yield f"subagents: {subagent}", _LOADS

    def _cover(self, globs: Sequence[str], *, in_header: bool = False) -> _Cover | None:
        """Globs that cover only a part of a folder suggest, since the task may be about the rest."""
        hits = self._globs.hits(globs, in_header=in_header)
        for path, glob in hits.items():
            if path in self._files:
                return _Cover(glob, f"{path} matches {glob}", self._for_files)
        partial = None
        for folder, files in self._folders.items() if hits else ():
            inside = [file for file in files if file in hits]
            if 2 * len(inside) > len(files):
                return _Cover(hits[inside[0]], f"most of {folder} matches {hits[inside[0]]}", self._for_files)
            if inside and not partial:
                partial = _Cover(hits[inside[0]], f"a part of {folder} matches {hits[inside[0]]}", _SUGGESTS)
        return partial

    def _first_held(self, phrases: Sequence[str]) -> str | None:
        for phrase in dict.fromkeys(phrases):
            text, wanted = self._folded_task, folded(phrase)
            if not self._budget.allows(len(text) // 16):
                break
            places = text.count(wanted) * len(wanted)  # at most, since they may overlap. Each may lie within a word.
            if places and self._budget.allows(20 * places) and holds_phrase(text, wanted):
                return phrase
        return None

    @cached_property
    def _folded_task(self) -> str:
        return folded(self._task)


class Scope(NamedTuple):
    """The globs by which a file loads a skill."""

    skill: Skill
    globs: Sequence[str]
    in_header: bool


def scopes(settings: Settings, catalog: Catalog) -> list[Scope]:
    """Every list of `paths` that could load its skill."""
    names, barred = Names(catalog), Rules(settings, catalog).barred()
    found = []
    for name, rule in settings.rules.items():
        if rule.paths and (skill := names.get(name)):
            found.append(Scope(skill, rule.paths[:MAX_GLOBS], in_header=False))
    sharers = Counter(glob for skill in catalog.skills for glob in set(skill.paths))
    for skill in catalog.skills:
        if any(sharers[glob] <= _MOST_SHARING_A_GLOB for glob in skill.paths):
            found.append(Scope(skill, skill.paths[:MAX_GLOBS], in_header=True))
    return [scope for scope in found if scope.skill.model_invocable and scope.skill.name not in barred]


def has_paths(settings: Settings, catalog: Catalog) -> bool:
    return any(rule.paths for rule in settings.rules.values()) or any(skill.paths for skill in catalog.skills)


def read_only_types(settings: Settings) -> list[str]:
    """Of subagents, with their letter case folded."""
    types = LOOK_UP_SUBAGENTS if settings.read_only_subagents is None else settings.read_only_subagents
    return [name.casefold() for name in types]


def is_read_only_subagent(settings: Settings, subagent: str) -> bool:
    return subagent.strip().casefold() in read_only_types(settings)
