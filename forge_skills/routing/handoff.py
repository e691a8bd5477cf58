"""The one way from a task to its skills, for the command line, hooks, library, servers and evals."""

from functools import partial
from typing import TYPE_CHECKING

from forge_skills.routing.delegation import Request, delegate
from forge_skills.routing.results import Delegation
from forge_skills.routing.words.index import Progress
from forge_skills.settings import Workspace
from forge_skills.skills.model import Catalog
from forge_skills.skills.scan import scan

if TYPE_CHECKING:
    from forge_skills.hooks.history import Origin


def hand_off(
    workspace: Workspace,
    request: Request,
    *,
    catalog: Catalog | None = None,
    suggest: bool = True,
    origin: "Origin | None" = None,
    judge_seconds: float | None = None,
    deadline: float | None = None,
    progress: Progress | None = None,
) -> Delegation:
    """Scan unless there is a `catalog`, route, and log the result if it has an `origin`.

    The user's judge is asked only with `judge_seconds`, which is how long it may take.
    `deadline` is a time.monotonic() value after which reading and indexing stop.
    """
    if catalog is None:
        catalog = scan(workspace, deadline=deadline)
    judge = None
    if judge_seconds is not None:
        from forge_skills.routing.judge import ask_judge

        judge = partial(ask_judge, workspace, judge_seconds)
    result = delegate(workspace, catalog, request, deadline=deadline, progress=progress, judge=judge)
    if not suggest:
        result = result._replace(suggested=())
    if origin:
        from forge_skills.hooks.history import record

        record(workspace, result, origin)
    return result
