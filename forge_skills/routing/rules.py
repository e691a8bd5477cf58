"""What a project has decided: its [route] rules, and the `paths` in its skills' headers."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from ..agents.table import LOOK_UP_SUBAGENTS
from ..settings import Settings, Workspace
from ..skills.model import Catalog, Skill
from ..skills.names import Names
from .block import CONSIDER, DOUBTFUL, Match, Signal
from .globs import GlobMatcher, glob_fault

Groups = Mapping[str, Sequence[str]]  # the files behind each folder or glob that a task names

_BY_RULE = 0.95
_MOST_SHARING_A_GLOB = 8
_TOKEN = r"(?:(?=[\0-\u0dff])\w)+|\S"  # from U+0E00 on come the scripts that put no spaces between words


class Scope(NamedTuple):
    skill: Skill
    globs: Sequence[str]
    rule: str = ""  # the NAME of its [route.NAME], unless the globs are in the skill's header

    @property
    def in_header(self) -> bool:
        return not self.rule


def scopes(settings: Settings, catalog: Catalog) -> list[Scope]:
    """Every list of `paths` that loads its skill. A skill may have one in a rule, and one in its header."""
    names = Names(catalog)
    found = []
    for name, rule in settings.rules.items():
        if rule.paths and (skill := names.get(name)):
            found.append(Scope(skill, rule.paths, name))
    shared = shared_globs(catalog)
    for skill in catalog.skills:
        own = [glob for glob in skill.paths if glob not in shared]
        if not all(glob.startswith("!") for glob in own):
            found.append(Scope(skill, own))
    manual = ruled_out(settings, catalog)
    return [scope for scope in found if scope.skill.model_invocable and scope.skill.name not in manual]


def shared_globs(catalog: Catalog) -> set[str]:
    """Where a whole collection's headers say **/*.go, the glob cannot choose among its skills, so it only suggests."""
    sharers = Counter(chain.from_iterable(set(skill.paths) for skill in catalog.skills if skill.paths))
    return {glob for glob, count in sharers.items() if count > _MOST_SHARING_A_GLOB and not glob.startswith("!")}


def always_skills(settings: Settings, catalog: Catalog) -> list[Skill]:
    manual = ruled_out(settings, catalog)
    skills = dict.fromkeys(match.skill for match in matches_by_task(settings, catalog, "", ""))
    return [skill for skill in skills if skill.model_invocable and skill.name not in manual]


def ruled_out(settings: Settings, catalog: Catalog, task: str = "") -> set[str]:
    """The names of the skills that `manual` keeps out, and that `unless` keeps out of this task."""
    names = Names(catalog)
    found = set()
    for name, rule in settings.rules.items():
        if (rule.manual or first_phrase(rule.unless, task)) and (skill := names.get(name)):
            found.add(skill.name)
    return found


def matches_by_task(settings: Settings, catalog: Catalog, task: str, subagent: str) -> list[Match]:
    names = Names(catalog)
    subagent = subagent.strip().casefold()
    matches = []
    for name, rule in settings.rules.items():
        reasons = {}
        if rule.always:
            reasons["always"] = DOUBTFUL if is_read_only_subagent(settings, subagent) else _BY_RULE
        if phrase := first_phrase(rule.phrases, task):
            reasons[f'phrases: the task holds "{phrase}"'] = _BY_RULE
        for kind in rule.subagents:
            if subagent and kind.casefold() in (subagent, subagent.rpartition(":")[2]):
                reasons[f"subagents: {kind}"] = _BY_RULE
        for reason, confidence in reasons.items():
            if skill := names.get(name):
                matches.append(Match(skill, confidence, (Signal("rule", f"[route.{name}] {reason}"),)))
    return matches


def matches_by_files(workspace: Workspace, catalog: Catalog, files: Sequence[str], groups: Groups) -> list[Match]:
    if not files:
        return []
    members = {file: groups.get(file, [file]) for file in files}
    matcher = GlobMatcher(chain(*members.values()), workspace.project)
    lists = [(scope, _BY_RULE) for scope in scopes(workspace.settings, catalog)]
    shared = shared_globs(catalog)
    lists += [(Scope(skill, skill.paths), CONSIDER) for skill in catalog.skills if shared.intersection(skill.paths)]
    matches = []
    for scope, most in lists:
        if hits := matcher.hits(scope.globs, in_header=scope.in_header):
            confidence, detail = _coverage(hits, members)
            signal = Signal("rule", f"[route.{scope.rule}] paths: {detail}") if scope.rule else Signal("files", detail)
            matches.append(Match(scope.skill, min(confidence, most), (signal,)))
    return matches


def rule_warnings(settings: Settings) -> Iterator[str]:
    for name, rule in settings.rules.items():
        if rule.paths and all(glob.startswith("!") for glob in rule.paths):
            yield f'[route.{name}] paths: every glob is an exception, so none matches. Put "**" first.'
        for glob in rule.paths:
            if fault := glob_fault(glob):
                yield f"[route.{name}] paths: the glob {glob[:80]!r} {fault}, so it is ignored."


def is_read_only_subagent(settings: Settings, subagent: str) -> bool:
    types = LOOK_UP_SUBAGENTS if settings.read_only_subagents is None else settings.read_only_subagents
    return subagent.strip().casefold() in map(str.casefold, types)


def _coverage(hits: dict[str, str], members: Groups) -> tuple[float, str]:
    """A confidence and its reason. Globs that cover a part of a folder suggest: the task may be about the rest."""
    detail = ""
    for name, files in members.items():
        globs = [hits[file] for file in files if file in hits]
        if 2 * len(globs) > len(files):
            return _BY_RULE, f"most of {name} matches {globs[0]}" if files[1:] else f"{files[0]} matches {globs[0]}"
        if globs:
            detail = f"a part of {name} matches {globs[0]}"
    return DOUBTFUL, detail


def first_phrase(phrases: Sequence[str], text: str) -> str | None:
    for phrase in dict.fromkeys(phrases):
        if phrase.strip() and _tokens(phrase) in _tokens(text):
            return phrase
    return None


@lru_cache(maxsize=8)
def _tokens(text: str) -> str:
    tokens = re.findall(_TOKEN, text.casefold().replace("’", "'"))
    return f" {' '.join(tokens)} "
