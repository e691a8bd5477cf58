"""Which rows go in which registry file, and what the user must be told about them."""

import os
from collections.abc import Collection
from typing import NamedTuple

from forge_skills.catalog.checkout import Links
from forge_skills.catalog.locked import locked_skills
from forge_skills.catalog.scan import Scanner
from forge_skills.core.files import is_below
from forge_skills.core.memo import Memo
from forge_skills.core.model import NO_GIT, Catalog, Root
from forge_skills.core.places import portable
from forge_skills.core.settings import Workspace
from forge_skills.core.text import counted, visible
from forge_skills.registry import document
from forge_skills.registry.document import Row

_MAX_PATH = 1024
_RESTORE = "Run `forge skill restore`."
_LINKS_ON = "Clone with `git clone -c core.symlinks=true`."
_NO_GIT = f"{NO_GIT}, so .forge/skill-registry.md may be wrong. Check that `git status` works here."


class Contents(NamedTuple):
    ours: list[Row]  # the project's
    theirs: list[Row]  # the user's own
    notes: tuple[str, ...]
    is_certain: bool = True


def survey(workspace: Workspace, old_text: str, *, force: bool = False) -> Contents:
    """What a refresh would write and say."""
    scanner = Scanner()
    catalog = scanner.scan(workspace.from_top(), fresh=force)
    return contents(workspace, catalog, scanner.project_part.catalog.roots, old_text, Memo())


def contents(workspace: Workspace, catalog: Catalog, roots: tuple[Root, ...], old_text: str, watch: Memo) -> Contents:
    """`catalog` is a scan from the top, and `roots` are the project's own. `watch` stamps what else counts."""
    project = workspace.require_project()
    absent = [folder for folder in locked_skills(project, watch) or () if watch.stamp(folder) is None]
    notes = [f"{_named(absent, project, 'locked skill')} not installed. {_RESTORE}"] if absent else []
    if not workspace.settings.team:
        theirs = [skill for skill in catalog.skills if not skill.in_repository]
        return Contents(document.project_rows(catalog, project), document.personal_rows(theirs, project), tuple(notes))

    from forge_skills.catalog.team import scan_for_team

    team = scan_for_team(workspace, roots, watch)
    rows, links, gaps = document.project_rows(team.catalog, project), Links(), team.gaps

    def gap_at(row: Row) -> str | None:
        return gaps.gap_at(os.path.join(project, row.path), links)

    kept: list[Row] = []
    if any(gaps):
        rows = [row for row in rows if not gap_at(row)]
        known = set(map(Row.line, rows))
        others = document.rows_as_written(line for line in document.table_lines(old_text) if line not in known)
        kept = [row for row in others if not row.is_personal and len(row.path) <= _MAX_PATH and gap_at(row)]
        rows = _first_of_each_name(rows + kept, roots, project)
    if gaps.differing:
        notes.append(
            f"{_named(gaps.differing, project, 'installed folder')} not as .forge/skills.lock says. {_RESTORE}"
        )
    needed = set(map(gap_at, kept))
    needed |= {folder for folder in gaps.submodules for root in roots if _overlap(folder, root.path)}
    if submodules := needed & gaps.submodules:
        notes.append(f"{_named(submodules, project, 'submodule')} not checked out. Run `git submodule update --init`.")
    present = {item.name for item in catalog.skills} | {agent.name for agent in catalog.agents}
    if flattened := gaps.flattened & {gap_at(row) for row in kept if row.name not in present}:
        notes.append(f"{_named(flattened, project, 'link')} checked out as text. {_LINKS_ON}")
    if not team.is_certain:
        notes.append(_NO_GIT)
    return Contents(rows, _personal_rows(catalog, team.catalog, rows, project), tuple(notes), team.is_certain)


def _personal_rows(catalog: Catalog, team: Catalog, rows: list[Row], project: str) -> list[Row]:
    """All that the committed rows do not stand for, under this path or another."""
    shared = {(skill.name, skill.digest) for skill in team.skills}
    shared |= {(agent.name, agent.description) for agent in team.agents}
    skills = [skill for skill in catalog.skills if (skill.name, skill.digest) not in shared]
    agents = [agent for agent in catalog.agents if (agent.name, agent.description) not in shared]
    paths = {row.path for row in rows}
    return [row for row in document.personal_rows([*skills, *agents], project) if row.path not in paths]


def _first_of_each_name(rows: list[Row], roots: tuple[Root, ...], project: str) -> list[Row]:
    """A row that stays hides its namesakes in later roots, as it does for a teammate who has its file."""
    ranks = {portable(root.path, project): rank for rank, root in enumerate(roots)}

    def precedence(row: Row) -> tuple[int, int, str]:
        parts = row.path.split("/")
        folders = ("/".join(parts[:length]) for length in range(min(len(parts), 20)))
        return min(ranks.get(folder, len(ranks)) for folder in folders), len(parts), row.path

    winners: dict[tuple[str, str], Row] = {}
    for row in sorted(rows, key=precedence):
        winners.setdefault((row.name, row.scope), row)
    return sorted(winners.values())


def _overlap(one: str, other: str) -> bool:
    return is_below(one, other) or is_below(other, one)


def _named(folders: Collection[str | None], project: str, noun: str) -> str:
    """The start of a sentence. It reaches a model, so a repository's names are few and short in it."""
    first = visible(portable(min(filter(None, folders)), project))[:100]
    if len(folders) == 1:
        return f"The {noun} {first} is"
    return f"{counted(len(folders), noun)}, such as {first}, are"
