"""The skill roots that agents' own settings name, and those of their plugins."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from forge_skills.agents.base import Agent, Json, all_agents
from forge_skills.agents.plugins import Plugin, PluginFinder, plugin_of
from forge_skills.agents.settings import Owner, load, top_folder
from forge_skills.agents.table import DEFAULT_HOST, absolute_path, folder_in_root
from forge_skills.files import is_below, is_inside
from forge_skills.memo import Memo
from forge_skills.settings import Workspace
from forge_skills.skills.model import Root, Skill
from forge_skills.text import one_line

MAX_NAMED_ROOTS = 64  # in one file
_MAX_PATH_CHARACTERS = 1024


def configured_roots(workspace: Workspace, memo: Memo) -> list[Root]:
    """They come after the fixed roots.

    Only a project's shared settings give project roots, so nobody's own settings change a committed registry.
    A cached scan must count `table.root_variables()` among its inputs.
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


class LostPlugin(NamedTuple):
    name: str
    recorded: str  # the path that is not on this machine
    agent_folder: str
    roots: list[str]  # of a copy that is here


def plugin_roots(workspace: Workspace, memo: Memo, main_checkout: str | None = None) -> list[Root]:
    """In a linked worktree, the plugins of `main_checkout` count too."""
    search = workspace.settings.global_search
    roots: dict[str, Root] = {}
    for _, finder, plugin in _plugins(workspace, memo, main_checkout):
        if plugin.name and not plugin.absent:
            for path in finder.present(plugin.folder, plugin.skills):
                roots.setdefault(path, Root(path, plugin.scope, search.max_depth, search.exclude, plugin.name))
    return list(roots.values())


def lost_plugins(workspace: Workspace) -> Iterator[LostPlugin]:
    """The enabled plugins whose records name a folder that is not here."""
    for agent, finder, plugin in _plugins(workspace, Memo()):
        if not plugin.absent and os.path.isdir(plugin.folder):
            continue
        agent_folder, roots = agent.host.user_folder.path(), []
        if copy := _same_place_in(agent_folder, plugin.folder):
            roots = finder.present(copy, finder.or_itself(copy, ["skills", *finder.manifest(copy).skills]))
        recorded = one_line(plugin.absent or plugin.folder)
        yield LostPlugin(plugin.name, recorded, agent_folder, list(dict.fromkeys(roots)))


def plugin_folder(skill: Skill, workspace: Workspace) -> str | None:
    """The top folder of the plugin that a skill is part of."""
    if skill.path is None or skill.root is None:
        return None
    memo = Memo()
    if plugin_of(folder := folder_in_root(skill.path, skill.root), memo):
        return folder
    if skill.plugin is None:
        return None
    for _, _, plugin in _plugins(workspace, memo):
        if is_below(skill.root, plugin.folder):
            return os.path.normpath(plugin.folder)
    return os.path.dirname(skill.root)


def _plugins(
    workspace: Workspace, memo: Memo, main_checkout: str | None = None
) -> Iterator[tuple[Agent, PluginFinder, Plugin]]:
    projects = [folder for folder in (main_checkout, workspace.project) if folder]
    for agent in all_agents():
        finder = PluginFinder(memo, agent.manifest_folders)
        agent.find_plugins(workspace, projects, finder)
        for plugin in finder.found:
            yield agent, finder, plugin


def _same_place_in(agent_folder: str, recorded: str) -> str | None:
    """The folder here that has the longest end of another machine's path, such as plugins/cache/shop/kit/1.0."""
    parts = list(filter(None, re.split(r"[/\\]", recorded)))
    places = (os.path.join(agent_folder, *parts[start:]) for start in range(1, len(parts) - 1))
    return next(filter(os.path.isdir, places), None)
