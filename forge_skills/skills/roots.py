"""Which folders are searched for skills, and in what order."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from forge_skills import places
from forge_skills.agents.table import project_skill_folders, user_skill_folders
from forge_skills.files import is_below
from forge_skills.memo import Memo
from forge_skills.places import DEPENDENCY_FOLDERS
from forge_skills.settings import Search, Workspace, project_settings_path, user_settings_path
from forge_skills.skills.model import Problem, Root
from forge_skills.worktrees import main_checkout

# Below the top, a plain `skills` folder is more likely the application's code, and no agent loads it.
PACKAGE_ROOTS = tuple(path for path in project_skill_folders("") if path.startswith("."))
_AGENT_FOLDERS = frozenset(path.partition(os.sep)[0] for path in PACKAGE_ROOTS)
_MAX_NAMES_LISTED = 50_000  # a folder's size in bytes, beyond which asking for each name is quicker than listing it


class Roots(NamedTuple):
    """The roots that do not depend on the start folder or the task, in order of precedence."""

    project: list[Root]  # those that the committed registry lists
    configured: list[Root]  # the project's, that agents' settings name
    main_checkout: list[Root]
    user: list[Root]
    plugins: list[Root]
    problems: list[Problem]


def main_of(workspace: Workspace) -> str | None:
    """The main checkout whose personal skills count, if the project is in a linked worktree."""
    return main_checkout(workspace.project) if workspace.project and workspace.personal else None


def find_roots(workspace: Workspace, main: str | None, memo: Memo) -> Roots:
    """The usual roots are there whether or not they exist. `main` is a linked worktree's main checkout."""
    from forge_skills.agents.roots import configured_roots, plugin_roots

    project, settings = workspace.project, workspace.settings
    roots = Roots([], [], [], [], [], [])
    theirs = user_skill_folders()
    named = [_guarded(root, project, main) for root in configured_roots(workspace, memo)]
    if project:
        ours = project_skill_folders(project)
        if not workspace.marked:  # standing in ~/.claude does not make its skills a project's
            ours = [path for path in ours if path not in theirs]
        ours += _extra_roots(settings.project_search, project, memo, roots.problems)
        roots.project.extend(_project_root(workspace, path) for path in dict.fromkeys(ours))
        more = [root.path for root in named if root.scope == "project" and root.path not in ours]
        roots.configured.extend(_project_root(workspace, path) for path in more)
    if project and main:
        twins = (_in_main_checkout(root, main) for root in (*roots.project, *roots.configured))
        roots.main_checkout.extend(twin for twin in twins if memo.stamp(twin.path))
    if workspace.personal:
        search = settings.global_search
        theirs += _extra_roots(search, None, memo, roots.problems)
        roots.user.extend(Root(path, "global", search.max_depth, search.exclude) for path in dict.fromkeys(theirs))
        roots.user.extend(root for root in named if root.scope == "global" and root.path not in theirs)
        roots.plugins.extend(_guarded(root, project, main) for root in plugin_roots(workspace, memo, main))
    return roots


def _project_root(workspace: Workspace, path: str) -> Root:
    search = workspace.settings.project_search
    root = Root(path, "project", search.max_depth, search.exclude, checkout=workspace.project)
    return root if workspace.personal else root._replace(only="committed")


def _in_main_checkout(root: Root, main: str) -> Root:
    """The worktree has its own copy of all but the ignored files, and those are this user's alone."""
    path = main + root.path[len(root.checkout or "") :]
    return root._replace(path=path, scope="global", checkout=main, only="ignored")


def _guarded(root: Root, *checkouts: str | None) -> Root:
    """Whoever names a folder of a clone, its links are still the clone's."""
    return root._replace(checkout=next((top for top in checkouts if top and is_below(root.path, top)), None))


def _extra_roots(search: Search, project: str | None, memo: Memo, problems: list[Problem]) -> list[str]:
    """A project's, or without one the user's."""
    if not search.extra_roots:
        return []
    from forge_skills.skills.globs import MAX_FOLDERS, Globs

    globs = Globs(project or places.home(), memo, stays_inside=project is not None)
    paths = [path for pattern in search.extra_roots for path in globs.expand(pattern)]
    if globs.is_spent:
        file = project_settings_path(project) if project else user_settings_path()
        message = f"the globs in extra-roots search over {MAX_FOLDERS:,} folders, so some roots may be missed"
        problems.append(Problem(file, "skipped", message, "Name the folders more closely, with * in place of **."))
    return paths


def package_roots(workspace: Workspace, folders: Iterable[str], main: str | None) -> list[list[Root]]:
    """The roots that exist in each of some folders, and among the main checkout's ignored files in the same place."""
    groups = []
    for folder in folders:
        groups.append([_project_root(workspace, path) for path in roots_in(folder)])
        if main and workspace.project:
            twin = main + folder[len(workspace.project) :]
            ours = (_project_root(workspace, folder + path[len(twin) :]) for path in roots_in(twin))
            groups.append([_in_main_checkout(root, main) for root in ours])
    return list(filter(None, groups))


def roots_in(folder: str) -> list[str]:
    """A hook asks this of every folder that a prompt mentions, and nearly none has a root."""
    try:
        if os.stat(folder).st_size < _MAX_NAMES_LISTED and _AGENT_FOLDERS.isdisjoint(os.listdir(folder)):
            return []
    except OSError:
        return []
    paths = (folder + os.sep + below for below in PACKAGE_ROOTS)
    return [path for path in paths if os.access(path, os.F_OK)]


def folders_down_to(project: str, paths: Iterable[str]) -> list[str]:
    """The folders that exist below the project's top and down to each path, the deepest first."""
    is_open: dict[str, bool] = {}
    for path in map(os.path.normpath, paths):
        if len(path) <= len(project) or not is_below(path, project):
            continue
        folder = project
        for name in path[len(project) + 1 :].split(os.sep):
            folder += os.sep + name
            if folder not in is_open:
                is_open[folder] = is_package_name(name) and os.path.isdir(folder)
            if not is_open[folder]:
                break
    return sorted(filter(is_open.get, is_open), key=lambda folder: -folder.count(os.sep))


def is_package_name(name: str) -> bool:
    """What lies in a dependency, or in an agent's own folder such as a worktree, is no package of the project."""
    return name.lower() not in DEPENDENCY_FOLDERS and name not in _AGENT_FOLDERS
