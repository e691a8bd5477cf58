"""Reading what `.git` says of a checkout and its linked worktrees, without running git."""

import os

from .files import is_inside, read_bytes, real_path
from .places import repository_top


def git_folder(top: str) -> str | None:
    """Where git keeps a checkout's index. In a linked worktree or a submodule, the file `.git` names it."""
    marker = os.path.join(top, ".git")
    return marker if os.path.isdir(marker) else _path_in(marker, "gitdir: ")


def common_folder(own: str) -> str:
    """The git folder that a linked worktree shares with the others, given its own."""
    return _path_in(os.path.join(own, "commondir")) or own


def main_checkout(project: str) -> str | None:
    """For a project in a linked worktree, the same folder in the main checkout."""
    top = repository_top(project)
    own = git_folder(top) if top else None
    if top is None or own is None or os.path.normpath(own).split(os.sep)[-3:-1] != [".git", "worktrees"]:
        return None
    # Anyone can write a `.git` file, but only the main checkout's owner can make its record point back here.
    if os.path.normcase(_path_in(os.path.join(own, "gitdir")) or "") != os.path.normcase(os.path.join(top, ".git")):
        return None
    return os.path.normpath(os.path.join(own, "../../..")) + project[len(top) :]


def repository_home(project: str) -> str:
    """One name for a project in all of its worktrees. Unlike `main_checkout`, it is not verified."""
    top = repository_top(project)
    common = _shared_folder(top) if top else None
    if top is None or common is None:
        return project
    # A submodule or a bare repository has no checkout around its git folder, which then stands for it.
    return common.removesuffix(f"{os.sep}.git") + project[len(top) :]


def current_branch(project: str) -> str:
    top = repository_top(project)
    own = git_folder(top) if top else None
    return _line_in(os.path.join(own, "HEAD"), "ref: refs/heads/") if own else ""


def from_own_top(project: str, path: str) -> str:
    """A path from the project's top, with forward slashes, less the worktree inside the project that it lies in."""
    return path.removeprefix(worktree_around(project, path))


def worktree_around(project: str, path: str) -> str:
    """The start of a path, with its last slash, that is this project again in a linked worktree. Mostly it is empty."""
    if path.startswith(("/", "~/")) or ":" in path:
        return ""
    found = start = ""
    for name in path.split("/")[:-1]:
        start += f"{name}/"
        folder = os.path.join(project, start)
        if not os.path.isfile(f"{folder}.git") or not is_inside(folder, project):
            continue
        top = repository_top(project)
        if top and _shared_folder(folder) == _shared_folder(top):  # a submodule has a repository of its own
            twin = start + f"{project}/"[len(top) + 1 :].replace(os.sep, "/")
            found = twin if path.startswith(twin) else start
    return found


def _shared_folder(top: str) -> str | None:
    own = git_folder(top)
    return common_folder(own) if own else None


def _path_in(file: str, prefix: str = "") -> str | None:
    line = _line_in(file, prefix)
    return real_path(os.path.join(os.path.dirname(file), line)) if line else None


def _line_in(file: str, prefix: str) -> str:
    try:
        line = os.fsdecode(read_bytes(file, 8192)).rstrip("\r\n")
    except (OSError, ValueError):
        return ""
    return line.removeprefix(prefix) if line.startswith(prefix) and "\0" not in line else ""
