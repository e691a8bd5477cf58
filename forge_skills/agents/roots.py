"""The skill roots that agents' own settings name, and those of their plugins."""

import os

from ..files import is_below, is_inside
from ..settings import Workspace
from ..skills.model import Root, Skill
from .base import all_agents
from .plugins import enabled_plugins, plugin_of, present
from .settings import Owner, setting, texts
from .table import absolute_path, folder_in_root


def configured_roots(workspace: Workspace) -> list[Root]:
    """Only a project's shared settings give project roots, so nobody's own settings change a committed registry."""
    folders = [workspace.project] if workspace.project else []
    named: list[tuple[str, Owner]] = []
    for agent in all_agents():
        for file, settings in agent.read_settings(workspace, folders).items() if agent.root_settings else ():
            for dotted in agent.root_settings:
                named += [(entry, file.owner) for entry in texts(setting(settings, dotted))]

    roots: dict[str, Root] = {}
    for entry, owner in sorted(named, key=lambda item: item[1] != "shared"):
        if path := _folder(entry, owner, workspace.project):
            search = workspace.settings.project_search if owner == "shared" else workspace.settings.global_search
            root = Root(path, "project" if owner == "shared" else "global", search.max_depth, search.exclude)
            roots.setdefault(path, root)
    return list(roots.values())


def _folder(entry: str, owner: Owner, project: str | None) -> str | None:
    """The folder that a setting names, unless a clone could use it to reach outside the project."""
    if owner in ("user", "administrator") and (path := absolute_path(entry)):
        return path
    if project is None or entry.startswith("~"):
        return None
    path = os.path.normpath(os.path.join(project, entry))
    # The spelling is checked first, because on Windows a look at a network path already contacts its server.
    if is_below(path, project) and os.path.exists(path) and is_inside(path, project):
        return path
    return None


def plugin_roots(workspace: Workspace, main_checkout: str | None = None) -> list[Root]:
    """In a linked worktree, the plugins of `main_checkout` count too."""
    search = workspace.settings.global_search
    roots: dict[str, Root] = {}
    for _, plugin in enabled_plugins(workspace, main_checkout):
        if plugin.name and os.path.isabs(plugin.folder):  # another system's spelling is not
            for path in present(plugin.folder, plugin.skills):
                roots.setdefault(path, Root(path, plugin.scope, search.max_depth, search.exclude, plugin.name))
    return list(roots.values())


def plugin_folder(skill: Skill, workspace: Workspace) -> str | None:
    """The top folder of the plugin that a skill is part of."""
    if skill.path is None or skill.root is None:
        return None
    if plugin_of(folder := folder_in_root(skill.path, skill.root)):
        return folder
    if skill.plugin is None:
        return None
    for _, plugin in enabled_plugins(workspace):
        if is_below(skill.root, plugin.folder):
            return os.path.normpath(plugin.folder)
    return os.path.dirname(skill.root)
