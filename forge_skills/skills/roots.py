"""Which folders are searched for skills, and in what order."""

import os
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from ..agents.table import project_skill_folders, user_skill_folders
from ..files import is_below, is_inside, is_skill_md, list_names
from ..places import DEPENDENCY_FOLDERS, home
from ..settings import Workspace
from ..watchdog import TimeLimit
from ..worktrees import main_checkout
from .model import Root

# Below the top, a plain `skills` folder is more likely the application's code, and no agent loads it.
PACKAGE_ROOTS = tuple(path for path in project_skill_folders("") if path.startswith("."))
_AGENT_FOLDERS = frozenset(path.partition(os.sep)[0] for path in PACKAGE_ROOTS)
_MAX_LEVELS = 8  # that ** stands for


def main_of(workspace: Workspace) -> str | None:
    return main_checkout(workspace.project) if workspace.project and workspace.personal else None


def project_roots(workspace: Workspace) -> list[Root]:
    """Those that the committed registry lists. The usual ones are there whether or not they exist."""
    if workspace.project is None:
        return []
    paths = project_skill_folders(workspace.project)
    if not workspace.marked:  # standing in ~/.claude does not make its skills a project's
        theirs = user_skill_folders()
        paths = [path for path in paths if path not in theirs]
    paths += _expand(workspace.settings.project_search.extra_roots, workspace.project)
    return [_project_root(workspace, path) for path in dict.fromkeys(paths)]


def other_roots(workspace: Workspace, ours: list[Root]) -> list[list[Root]]:
    """The groups that follow `ours`: what agents' settings name, a worktree's main checkout, the user's, plugins."""
    from ..agents.roots import configured_roots, plugin_roots

    project, main = workspace.project, main_of(workspace)
    named = configured_roots(workspace)
    configured = [_project_root(workspace, root.path) for root in named if root.scope == "project"]
    configured = [root for root in configured if root not in ours]
    if not workspace.personal:
        return [configured]
    twins = [_in_main_checkout(root, main) for root in (*ours, *configured)] if main else []
    search = workspace.settings.global_search
    paths = dict.fromkeys(user_skill_folders() + _expand(search.extra_roots, None))
    user = [Root(path, "global", search.max_depth, search.exclude) for path in paths]
    user += [_guarded(root, project, main) for root in named if root.scope == "global" and root.path not in paths]
    plugins = [_guarded(root, project, main) for root in plugin_roots(workspace, main)]
    return [configured, [twin for twin in twins if os.path.exists(twin.path)], user, plugins]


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
    for checkout in checkouts:
        if checkout and is_below(root.path, checkout):
            return root._replace(checkout=checkout)
    return root


def package_roots(workspace: Workspace, folders: list[str]) -> list[list[Root]]:
    """The roots that exist in each of some folders, and among the main checkout's ignored files in the same place."""
    main = main_of(workspace) if folders else None
    groups = []
    for folder in folders:
        groups.append([_project_root(workspace, folder + below) for below in _roots_in(folder)])
        if main and workspace.project:
            twin = main + folder[len(workspace.project) :]
            ours = [_project_root(workspace, folder + below) for below in _roots_in(twin)]
            groups.append([_in_main_checkout(root, main) for root in ours])
    return list(filter(None, groups))


def _roots_in(folder: str) -> list[str]:
    """The ends of their paths. A hook asks this of every folder that a prompt mentions, and nearly none has a root."""
    if _AGENT_FOLDERS.isdisjoint(list_names(folder)):
        return []
    return [os.sep + below for below in PACKAGE_ROOTS if os.path.exists(os.path.join(folder, below))]


def folders_down_to(project: str, paths: Iterable[str]) -> list[str]:
    found: dict[str, int] = {}
    for path in map(os.path.normpath, paths):
        folder = project
        for name in path[len(project) + 1 :].split(os.sep) if is_below(path, project) else ():
            folder += os.sep + name
            if folder not in found and not (name and is_package_name(name) and os.path.isdir(folder)):
                break
            found[folder] = -folder.count(os.sep)
    return sorted(found, key=found.__getitem__)


def is_package_name(name: str) -> bool:
    """What lies in a dependency, or in an agent's own folder such as a worktree, is no package of the project."""
    return name.lower() not in DEPENDENCY_FOLDERS and name not in _AGENT_FOLDERS


def _expand(patterns: Sequence[str], project: str | None) -> list[str]:
    """A project's globs stay inside it, and its own path is never read as one. A plain path need not exist."""
    with TimeLimit("Searching for extra-roots", "Name the folders more closely, with * in place of **.") as limit:
        return [folder for pattern in patterns for folder in _folders(pattern, project, limit)]


def _folders(pattern: str, project: str | None, limit: TimeLimit) -> list[str]:
    if is_skill_md(pattern):  # it names the folders that have one
        folders = _folders(os.path.dirname(pattern), project, limit)
        return [folder for folder in folders if any(map(is_skill_md, list_names(folder)))]
    base = project or home()
    wildcard = re.compile(r"[*?[]").search(pattern, len(base) if is_below(pattern, base) else 0)
    if wildcard is None:
        return [pattern]
    top = os.path.dirname(pattern[: wildcard.end()])
    folders = [top]
    for part in filter(None, pattern[len(top) :].split(os.sep)):
        limit.check()
        if part != "**":
            folders = _matching(folders, part)
            continue
        level = folders
        for _ in range(_MAX_LEVELS):
            level = [path for path in _matching(level, "*") if not os.path.islink(path)]
            folders = list(dict.fromkeys(folders + level))
    inside = [folder for folder in folders if project is None or is_inside(folder, project)]
    return sorted(inside, key=lambda path: path.split(os.sep))


def _matching(folders: list[str], part: str) -> list[str]:
    """As in a shell, only a part that starts with a dot matches a hidden folder. A folder may really be named [id]."""
    found = []
    for folder in folders:
        _, names, _ = next(os.walk(folder), ("", [], []))
        for name in names:
            is_open = name.lower() not in (*DEPENDENCY_FOLDERS, ".git") and (part[0] == "." or name[0] != ".")
            if name == part or (is_open and fnmatchcase(name, part)):
                found.append(os.path.join(folder, name))
    return found
