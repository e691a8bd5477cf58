"""The skill roots that agents' own settings name."""

import os
from typing import Any

from forge_skills.core.files import is_below, is_inside
from forge_skills.core.memo import Memo
from forge_skills.core.model import Root
from forge_skills.core.settings import Workspace
from forge_skills.hosts.settings import Owner, load, parse_json, settings_files, table, texts, top_folder
from forge_skills.hosts.table import DEFAULT_HOST, absolute_path

MAX_NAMED_ROOTS = 64  # in one file
_MAX_PATH_CHARACTERS = 1024


def configured_roots(workspace: Workspace, memo: Memo) -> list[Root]:
    """OpenCode's `skills.paths` and Copilot's `skillDirectories`. They come after the fixed roots.

    Only a project's shared settings give project roots, so nobody's own settings change a committed registry.
    A cached scan must count `table.settings_variables()` among its inputs.
    """
    named: list[tuple[str, Owner]] = []
    for host, reader in ("opencode", _opencode_paths), ("copilot", _copilot_paths):
        for file in settings_files(host, workspace, memo, top_folder(workspace)):
            named += [(entry, file.owner) for entry in memo.read(file.path, reader)]
    if workspace.personal and (inline := os.environ.get("OPENCODE_CONFIG_CONTENT")):
        named += [(entry, "user") for entry in _paths_in(parse_json(inline))]

    roots: dict[str, Root] = {}
    for entry, owner in sorted(named, key=lambda item: item[1] != "shared"):
        if path := _folder(entry, owner, workspace.project, memo):
            search = workspace.settings.project_search if owner == "shared" else workspace.settings.global_search
            root = Root(path, "project" if owner == "shared" else "global", search.max_depth, search.exclude)
            roots.setdefault(path, root)
    return list(roots.values())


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


def _opencode_paths(path: str) -> list[str]:
    return _paths_in(load(path))


def _paths_in(settings: dict[str, Any]) -> list[str]:
    skills = settings.get("skills")
    if isinstance(skills, list):  # the newer form, which mixes folders and addresses
        return _bounded([entry for entry in texts(skills) if "://" not in entry])
    return _bounded(texts(table(skills).get("paths")))


def _copilot_paths(path: str) -> list[str]:
    return _bounded(texts(load(path).get("skillDirectories")))


def _bounded(entries: list[str]) -> list[str]:
    return [entry for entry in entries[:MAX_NAMED_ROOTS] if len(entry) <= _MAX_PATH_CHARACTERS]
