"""Which rows go in which registry file, and what the user must be told about them."""

import os
from collections.abc import Collection
from typing import NamedTuple

from forge_skills.files import is_below, read_bytes
from forge_skills.install.locked import Hashes, installed_folder, lock_path, locked_skills
from forge_skills.links import Links
from forge_skills.memo import Memo
from forge_skills.places import portable
from forge_skills.registry.document import Row, personal_rows, project_rows, rows_as_written, table_lines
from forge_skills.settings import Workspace
from forge_skills.skills.checkout import Checkout
from forge_skills.skills.collect import Collector
from forge_skills.skills.model import NO_GIT, Catalog, Root
from forge_skills.skills.scan import Scanner, open_memo, project_cache
from forge_skills.text import counted, visible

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
        return Contents(project_rows(catalog, project), personal_rows(theirs, project), tuple(notes))

    team = scan_for_team(workspace, roots, watch)
    rows, links, gaps = project_rows(team.catalog, project), Links(), team.gaps

    def gap_at(row: Row) -> str | None:
        return gaps.gap_at(os.path.join(project, row.path), links)

    kept: list[Row] = []
    if any(gaps):
        rows = [row for row in rows if not gap_at(row)]
        known = set(map(Row.line, rows))
        others = rows_as_written(line for line in table_lines(old_text) if line not in known)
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
    return [row for row in personal_rows([*skills, *agents], project) if row.path not in paths]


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


# The project's skills and agents as a teammate's clone has them.


class Gaps(NamedTuple):
    """Where this checkout lacks what the repository has, as real paths."""

    unrestored: frozenset[str]  # the folders of locked skills that are absent
    differing: frozenset[str]  # the folders of locked skills that git ignores, and that are edited or out of date
    submodules: frozenset[str]  # unpopulated
    sparse: frozenset[str]  # files that a sparse checkout leaves out
    flattened: frozenset[str]  # links that are checked out as plain files

    def gap_at(self, path: str, links: Links) -> str | None:
        """The file or folder whose lack makes a path unreadable or not to be trusted."""
        real = links.route(path).real
        if real in self.sparse and not os.path.exists(real):
            return real
        while real != os.path.dirname(real):
            if real in self.unrestored or real in self.differing or real in self.submodules or real in self.flattened:
                return real
            real = os.path.dirname(real)
        return None


class TeamScan(NamedTuple):
    catalog: Catalog
    gaps: Gaps
    is_certain: bool  # False if git could not be asked, so that nothing counted as ignored


def scan_for_team(workspace: Workspace, roots: tuple[Root, ...], watch: Memo) -> TeamScan:
    """Walk the project's roots again, after a scan. `watch` stamps what matters here and did not to that scan."""
    checkout = Checkout(workspace.require_project(), watch)
    collector = Collector(open_memo(project_cache(workspace)), checkout)
    catalog = collector.collect([root._replace(only="committed") for root in roots], workspace._replace(personal=False))
    gaps = _gaps(checkout, watch)
    return TeamScan(catalog, gaps, is_certain=not checkout.is_guessing)


def _gaps(checkout: Checkout, watch: Memo) -> Gaps:
    project, repository = checkout.folder, checkout.repository
    unrestored, differing = set(), set()
    for folder, files in (checkout.locked or {}).items():
        if watch.stamp(folder) is None:
            unrestored.add(folder)
        elif not checkout.commits_files_in(folder) and not _is_as_locked(folder, files, watch):
            differing.add(folder)
    if checkout.locked is None and not checkout.commits_files_in(installed_folder(project)):
        differing.add(installed_folder(project))  # nobody can say what the lock file pins
    submodules = repository.unpopulated_submodules() if repository else []
    sparse = repository.sparse_files() if repository else set()
    flattened = repository.flattened_links() if repository else set()
    watch.stamp(lock_path(project))
    return Gaps(*map(frozenset, (unrestored, differing, submodules, sparse, flattened)))


def _is_as_locked(folder: str, files: Hashes, watch: Memo) -> bool:
    for file, digest in files.items():
        path = os.path.normpath(os.path.join(folder, file))
        try:
            if not is_below(path, folder) or watch.read(path, _sha256) != digest:
                return False
        except OSError:
            return False
    return True


def _sha256(path: str) -> str:
    from hashlib import sha256

    return f"sha256:{sha256(read_bytes(path)).hexdigest()}"
