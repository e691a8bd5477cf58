"""The project's skills and agents as a teammate's clone has them."""

import os
from typing import NamedTuple

from forge_skills.catalog.checkout import Checkout
from forge_skills.catalog.collect import Collector
from forge_skills.catalog.locked import Hashes, installed_folder, lock_path
from forge_skills.catalog.scan import open_memo, project_cache
from forge_skills.core.files import is_below, read_bytes
from forge_skills.core.links import Links
from forge_skills.core.memo import Memo
from forge_skills.core.model import Catalog, Root
from forge_skills.core.settings import Workspace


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
