"""Bringing the registry up to date, at almost no cost when it already is."""

from typing import NamedTuple

from forge_skills.catalog.scan import scan
from forge_skills.core import cache
from forge_skills.core.model import Catalog
from forge_skills.core.templates import template_text
from forge_skills.core.workspace import Workspace
from forge_skills.registry.layout import IGNORE, LOCAL, REGISTRY, TEMPLATE, forge_path, stored


class Refreshed(NamedTuple):
    catalog: Catalog
    path: str | None = None  # None where there is no project to write in
    local_path: str | None = None  # where the global rows are, in team mode
    changed: bool = False
    foreign_rows: int = 0  # global rows that were dropped and that this machine had not written


def refresh(workspace: Workspace, *, force: bool = False, unasked: bool = False) -> Refreshed:
    """`force` rereads every skill. `unasked`, for hooks, leaves alone an unmarked folder with no skills of its own."""
    catalog = scan(workspace, fresh=force)
    project, team = workspace.project, workspace.settings.team
    if project is None or (unasked and not workspace.marked and not any(s.in_repository for s in catalog.skills)):
        return Refreshed(catalog)
    result = Refreshed(catalog, forge_path(project, REGISTRY), forge_path(project, LOCAL) if team else None)

    record = cache.project_cache(project, "registry")
    inputs = (cache.code_digest("core", "registry"), template_text(TEMPLATE), catalog.fingerprint, team)
    last_inputs, last_outputs = cache.load(record, project) or (None, [None])
    outputs = _digests(project)
    if not force and (inputs, outputs) == (last_inputs, last_outputs):
        return result
    from forge_skills.registry.writing import write_registry

    ours = outputs[0] == last_outputs[0]
    written, changed, foreign_rows = write_registry(catalog, project, team=team, force=force, was_ours=ours)
    # What was written, not what is there now: another run may have replaced it already.
    cache.store(record, project, (inputs, [_digest(written.get(name)) for name in (REGISTRY, LOCAL, IGNORE)]))
    return result._replace(changed=changed, foreign_rows=foreign_rows)


def _digests(project: str) -> list[str | None]:
    return [_digest(stored(project, name)) for name in (REGISTRY, LOCAL, IGNORE)]


def _digest(data: bytes | None) -> str | None:
    return None if data is None else cache.digest(data)
