"""What the rules cover and cost, by the same globs as the tool hook."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..files import content
from ..routing.globs import GlobMatcher
from ..routing.rules import Scope, always_skills, scopes
from ..settings import Workspace
from ..skills.model import Catalog, Skill
from ..skills.scan import unnamed_roots, with_packages
from ..watchdog import TimeLimit

_BYTES_PER_TOKEN = 4
_COSTLIEST_FOLDERS = 3


class Rule(NamedTuple):
    scopes: list[Scope]
    always: bool
    package: str  # for a package's skill, the start of the paths that can bring it
    hidden_in: tuple[str, ...]  # the packages in which it does not count

    def reaches(self, file: str) -> bool:
        return file.startswith(self.package) and not file.startswith(self.hidden_in)

    @property
    def globs(self) -> list[str]:
        return [glob for scope in self.scopes for glob in scope.globs]


def tokens(skill: Skill) -> int:
    return len(content(skill.file)) // _BYTES_PER_TOKEN


def catalogs_by_package(workspace: Workspace, catalog: Catalog) -> dict[str, Catalog]:
    """The skills that count in each package, by the start of its paths. The top's come first."""
    catalogs = {"": catalog}
    for root in unnamed_roots(workspace):
        package = root.rpartition("/.")[0]
        inside = Path(workspace.require_project(), package, "any file")
        catalogs[f"{package}/"] = with_packages(workspace, catalog, [str(inside)])
    return dict(sorted(catalogs.items()))


def project_rules(workspace: Workspace, catalog: Catalog) -> dict[Skill, Rule]:
    rules: dict[Skill, Rule] = {}
    catalogs = catalogs_by_package(workspace, catalog)
    for package, skills in catalogs.items():
        below = [inner for inner in catalogs if inner.startswith(package)]
        always = always_skills(workspace.settings, skills)
        found: dict[Skill, list[Scope]] = {skill: [] for skill in always}
        for scope in scopes(workspace.settings, skills):
            found.setdefault(scope.skill, []).append(scope)
        for skill, its_scopes in found.items():
            if skill not in rules:
                hidden_in = tuple(inner for inner in below if skill not in catalogs[inner].skills)
                rules[skill] = Rule(its_scopes, skill in always, package, hidden_in)
    return rules


def governed_files(rules: dict[Skill, Rule], files: Sequence[str], project: str) -> dict[Skill, dict[str, str]]:
    """By skill, those of the files that it governs, each with its glob or with "always"."""
    matcher = GlobMatcher(files, project)
    governed = {}
    with TimeLimit("Matching the rules") as limit:
        for skill, rule in rules.items():
            hits = dict.fromkeys(files if rule.always else (), "always")
            for scope in rule.scopes:
                hits |= matcher.hits(scope.globs, in_header=scope.in_header)
            governed[skill] = {file: glob for file, glob in hits.items() if rule.reaches(file)}
            limit.next_item(len(files) // 200)
    return governed


def dead_globs(rule: Rule, matcher: GlobMatcher, covered: dict[str, str]) -> Iterator[str]:
    deciding = set(covered.values())  # these need no second search
    for scope in rule.scopes:
        for glob in scope.globs:
            if not (glob in deciding or glob.startswith("!") or matcher.hits([glob], in_header=scope.in_header)):
                yield glob


def costliest_folders(governed: dict[Skill, dict[str, str]]) -> dict[str, int]:
    """The folders with the most tokens to read for one file. A folder stands for those below it."""
    by_file: Counter[str] = Counter()
    for skill, files in governed.items():
        by_file.update(dict.fromkeys(files, tokens(skill)))
    folders: dict[str, int] = {}
    for file, cost in sorted(by_file.items(), key=lambda item: (-item[1], item[0].count("/"), item[0])):
        folder = f"{posixpath.dirname(file) or '.'}/"
        is_known = any(folder.startswith(listed) for listed in folders)
        if not is_known and len(folders) < _COSTLIEST_FOLDERS:
            folders[folder] = cost
    return folders
