"""Building the catalog. The modules that read skills are imported only when something has changed.

Each group of roots is scanned and cached apart, so that projects share the scans of the user's skills and plugins.
"""

import os
from collections.abc import Iterable
from typing import Any

from .. import store
from ..files import AnyPath, is_below
from ..places import portable
from ..settings import Workspace
from .copies import merged
from .model import Catalog, Problem, Root, Skill, Subagent
from .roots import (
    PACKAGE_ROOTS,
    folders_down_to,
    is_package_name,
    other_roots,
    package_roots,
    project_roots,
)

_RECORDS: dict[str, Any] = {"skills": Skill, "copies": Skill, "problems": Problem, "agents": Subagent}


def scan(workspace: Workspace, *, fresh: bool = False) -> Catalog:
    """The catalog as it is on disk now. With `fresh`, every file is read again."""
    ours = project_roots(workspace)
    parts = [scan_roots(roots, fresh=fresh) for roots in package_roots(workspace, _start_folders(workspace))]
    parts.append(scan_roots(ours, fresh=fresh, with_subagents=True))
    parts += [scan_roots(roots, fresh=fresh) for roots in other_roots(workspace, ours)]
    if workspace.settings.mcp and workspace.personal:  # last, so that no server can take a name from a file
        from ..mcp_client.prompts import prompt_catalog

        parts.append(prompt_catalog(workspace.settings))
    return merged(parts)


def scan_roots(roots: list[Root], *, fresh: bool = False, with_subagents: bool = False) -> Catalog:
    if not roots:
        return Catalog(())

    def read() -> tuple[dict[str, Any], store.Stamps]:
        from .collect import Collection
        from .reading import Reader

        collection = Collection(Reader(fresh=fresh))
        catalog = collection.catalog(roots, with_subagents=with_subagents)
        plain = {field: list(map(tuple, getattr(catalog, field))) for field in _RECORDS}
        return {**plain, "fingerprint": catalog.fingerprint}, collection.walk.stamps | collection.git_stamps()

    key = list(map(tuple, roots)), with_subagents, Skill._fields
    plain = store.remember(store.SCANS, key, read, fresh=fresh)
    records = {field: tuple(map(record._make, plain[field])) for field, record in _RECORDS.items()}
    return Catalog(**records, roots=tuple(roots), fingerprint=plain["fingerprint"])


def scan_folder(folder: AnyPath, *, max_depth: int = 3) -> Catalog:
    """Return the skills in one folder, up to `max_depth` folders below it. No settings or caches are used."""
    from .collect import collect

    return collect([Root(os.path.abspath(folder), "project", max_depth)])


def with_packages(workspace: Workspace, catalog: Catalog, files: Iterable[str]) -> Catalog:
    """Add the skills of every folder from the project's top down to each absolute path. The nearest wins a name."""
    if workspace.project is None or not catalog.roots:
        return catalog
    scanned = _start_folders(workspace)
    folders = [folder for folder in folders_down_to(workspace.project, files) if folder not in scanned]
    groups = package_roots(workspace, folders)
    return merged([*map(scan_roots, groups), catalog]) if groups else catalog


def with_all_packages(workspace: Workspace, catalog: Catalog) -> Catalog:
    return with_packages(workspace, catalog, [f"{workspace.project}/{root}" for root in unnamed_roots(workspace)])


def _start_folders(workspace: Workspace) -> list[str]:
    return folders_down_to(workspace.project, [workspace.start]) if workspace.project and workspace.personal else []


def unnamed_roots(workspace: Workspace) -> list[str]:
    """The packages' shared roots with skills that the registry lacks, from the project's top and with slashes."""
    from ..git import project_files
    from .walk import walk

    project = workspace.project
    if project is None:
        return []
    listed = project_roots(workspace._replace(personal=False))
    others = set()
    for path in project_files(project):
        for below in PACKAGE_ROOTS if "/." in path else ():
            package, is_root, _ = os.path.normpath(f"{path}/_").partition(os.sep + below + os.sep)
            folder = os.path.join(project, package, below)
            is_package = is_root and all(map(is_package_name, package.split(os.sep)))
            if is_package and not any(is_below(folder, root.path) for root in listed):
                others.add(listed[0]._replace(path=folder))
    found = walk([*listed, *sorted(others)]).files if others else []
    return sorted({portable(file.root.path, project) for file in found if file.root in others})
