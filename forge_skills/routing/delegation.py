"""Choosing the skills for one task."""

from typing import NamedTuple

from forge_skills.catalog.names import find_skill
from forge_skills.core import cache
from forge_skills.core.model import Catalog
from forge_skills.core.workspace import Workspace
from forge_skills.routing.index import Progress
from forge_skills.routing.ranking import rank
from forge_skills.routing.results import LOAD, Delegation, Match

MAX_TASK_BYTES = 2**20


class Request(NamedTuple):
    task: str
    files: tuple[str, ...] = ()
    command: str | None = None
    skills: tuple[str, ...] = ()  # forced in
    limit: int | None = None
    switched_off: frozenset[str] = frozenset()  # names that the asking agent must not be given


def delegate(
    workspace: Workspace,
    catalog: Catalog,
    request: Request,
    *,
    deadline: float | None = None,
    progress: Progress | None = None,
    index_name: str = "index",
) -> Delegation:
    """`deadline` is a time.monotonic() value after which a first build stops and raises IndexNotReady."""
    without = request.switched_off | {skill.name for skill in catalog.skills if not skill.model_invocable}
    index = cache.project_cache(workspace.project, f"{index_name}.sqlite")
    ranked = rank(catalog.skills, request.task, index, without=without, deadline=deadline, progress=progress)
    forced = [Match(find_skill(catalog, name), 1.0) for name in request.skills]
    chosen = [m for m in ranked if m.confidence >= LOAD and m.skill not in [f.skill for f in forced]]
    return Delegation((*forced, *chosen[: request.limit or workspace.settings.limit]), tuple(ranked))
