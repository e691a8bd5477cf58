"""The skill roots that agents' own settings name."""

import os
from collections.abc import Iterator

from forge_skills.core.files import is_below, is_inside
from forge_skills.core.memo import Memo
from forge_skills.core.model import Root
from forge_skills.core.settings import Workspace
from forge_skills.hosts.base import Agent, Json, all_agents
from forge_skills.hosts.settings import Owner, load, top_folder
from forge_skills.hosts.table import DEFAULT_HOST, absolute_path

MAX_NAMED_ROOTS = 64  # in one file
_MAX_PATH_CHARACTERS = 1024


def configured_roots(workspace: Workspace, memo: Memo) -> list[Root]:
    """They come after the fixed roots.

    Only a project's shared settings give project roots, so nobody's own settings change a committed registry.
    A cached scan must count `table.settings_variables()` among its inputs.
    """
    named: list[tuple[str, Owner]] = []
    for agent in all_agents():
        if agent.names_roots:
            named += _named_by(agent, workspace, memo)

    roots: dict[str, Root] = {}
    for entry, owner in sorted(named, key=lambda item: item[1] != "shared"):
        if path := _folder(entry, owner, workspace.project, memo):
            search = workspace.settings.project_search if owner == "shared" else workspace.settings.global_search
            root = Root(path, "project" if owner == "shared" else "global", search.max_depth, search.exclude)
            roots.setdefault(path, root)
    return list(roots.values())


def _named_by(agent: Agent, workspace: Workspace, memo: Memo) -> Iterator[tuple[str, Owner]]:
    def entries(settings: Json) -> list[str]:
        named = agent.named_roots(settings)[:MAX_NAMED_ROOTS]
        return [entry for entry in named if len(entry) <= _MAX_PATH_CHARACTERS]

    def read_named_roots(path: str) -> list[str]:
        return entries(load(path))

    for file in agent.settings_files(workspace, memo, top_folder(workspace)):
        for entry in memo.read(file.path, read_named_roots):
            yield entry, file.owner
    if workspace.personal:
        for entry in entries(agent.inline_settings()):
            yield entry, "user"


def _folder(entry: str, owner: Owner, project: str | None, memo: Memo) -> str | None:
    """The folder that a setting names, unless a clone could use it to reach outside the project."""
    if owner in ("user", "administrator") and (path := absolute_path(entry)):
        return path
    if project is None or entry.startswith("~"):
        return None
    path = os.path.normpath(os.path.join(project, entry))
    # The spelling is checked first, because on Windows a look at a network path already contacts its server.
    if is_below(path, project) and memo.stamp(path) and is_inside(path, project):
        return path
    return None


def is_synced(folder: str) -> bool:
    """Whether a skill's folder is `~/.claude/skills/synced/<id>/NAME`, which Claude Code fills and loads itself."""
    synced = os.path.join(DEFAULT_HOST.user_folder.path(), "skills", "synced")
    return os.path.normcase(os.path.dirname(os.path.dirname(folder))) == os.path.normcase(synced)
