"""The two questions to git: which links came with a clone, and which files a commit would hold."""

import os
from collections.abc import Iterable
from functools import cached_property

from forge_skills import places
from forge_skills.files import NOWHERE, is_below, is_own, real_path
from forge_skills.git import ask_for_paths
from forge_skills.text import composed
from forge_skills.worktrees import git_folder

_MAX_LINKS = 64  # on one path, which is more than any system follows


def links_to(path: str) -> list[str]:
    """Each link on the way to an absolute path, under its folder's real path."""
    links: list[str] = []
    real = ""
    ahead = [path]
    while ahead and len(links) < _MAX_LINKS:
        rest = ahead.pop()
        folder, name = os.path.split(rest)
        if folder and folder != rest:
            ahead += [name, folder]
            continue
        step = os.path.normpath(os.path.join(real, rest))
        try:
            ahead.append(os.readlink(step).removeprefix("\\\\?\\"))
            links.append(step)
        except (OSError, ValueError):
            real = step
    return links


def tracked_links(top: str) -> set[str] | None:
    """The links that a repository tracks, spelled as `_folded` does. None if git cannot say."""
    entries = ask_for_paths(top, "ls-files", "--stage")
    if entries is None:
        return None
    links = (entry.partition("\t")[2] for entry in entries if entry.startswith("120000"))
    return {_folded(os.path.join(top, link)) for link in links}


def committed_files(top: str, *, untracked: bool = True) -> set[str] | None:
    """What `git add -A` would leave tracked below a folder, from there and with slashes. None if git cannot say."""
    others = ("--others", "--exclude-standard") if untracked else ()
    paths = ask_for_paths(top, "ls-files", "--cached", *others)
    if paths is None:
        return None
    return {composed(path).rstrip("/") for path in paths}


def _folded(path: str) -> str:
    """A disk that ignores letter case finds the link `.Claude` under the name `.claude`."""
    return composed(os.path.normpath(path)).casefold()


class Checkout:
    """Judges the paths of one project, given by its real path. Git is asked only when an answer depends on it."""

    def __init__(self, project: str) -> None:
        self.project = project
        self.has_failed = False  # git could not answer a question
        self._links: dict[str, set[str] | None] = {}
        self._files: dict[str, set[str] | None] = {}

    @cached_property
    def top(self) -> str | None:
        """The top of the project's repository. An empty `.git` folder only marks a project."""
        top = places.repository_top(self.project)
        folder = git_folder(top) if top else None
        if folder and not os.path.exists(os.path.join(folder, "HEAD")):
            return None
        return top

    @property
    def asked(self) -> list[str]:
        """The repositories that the answers so far rest on."""
        return [*self._links, *self._files]

    def is_foreign(self, path: str) -> bool:
        """Whether a link that may have come with a clone or an archive leads this path out of the project."""
        if is_own(path, self.project):
            return False
        return any(map(self.came_with_clone, links_to(path)))

    def came_with_clone(self, link: str) -> bool:
        """If git cannot say, or there is no repository, any link in the project may have."""
        if self.top is None or not is_below(link, self.top):
            return is_below(link, self.project)
        for top in self._repositories_around(link):
            if top not in self._links:
                self._links[top] = tracked_links(top)
            links = self._links[top]
            if links is None:
                self.has_failed = True
            if links is None or _folded(link) in links:
                return True
        return is_below(link, self.project) and self._is_ignored_project

    def is_committed(self, path: str) -> bool:
        """Whether a teammate's clone has this file, by the same path."""
        links = links_to(path)
        real = real_path(path) if links else path
        return self.shares_links(links) and is_own(real, self.project) and self.would_commit(real)

    def shares_links(self, links: Iterable[str]) -> bool:
        """Whether links are committed, and work wherever the checkout lies and whatever its folder is called."""
        for link in links:
            if not is_below(link, self.project):
                return False
            folder = os.path.dirname(link[len(self.project) + 1 :])
            target = os.path.normpath(os.path.join(folder, os.readlink(link)))
            if os.path.isabs(target) or target.split(os.sep)[0] == ".." or not self.would_commit(link):
                return False
        return True

    def would_commit(self, path: str) -> bool:
        """Whether `git add -A` leaves a file or a link tracked. With no repository, or if git cannot say, it would."""
        if self.top is None or self._is_ignored_project:
            return True
        if self._lists(self.project, path):
            return True
        # Of a submodule, teammates get what it tracks.
        nested = [top for top in self._repositories_around(path) if len(top) > len(self.project)]
        return bool(nested) and all(map(self._lists, [self.project, *nested], [*nested, path]))

    @cached_property
    def _is_ignored_project(self) -> bool:
        """Whether the project merely lies in a folder that a repository ignores, as an unpacked archive may."""
        return self.top != self.project and self._listing(self.project) == set()

    def _lists(self, top: str, path: str) -> bool:
        files = self._listing(top)
        return files is None or composed(path[len(top) + 1 :]).replace(os.sep, "/") in files

    def _listing(self, top: str) -> set[str] | None:
        if top not in self._files:
            self._files[top] = committed_files(top, untracked=top == self.project)
            self.has_failed |= self._files[top] is None
        return self._files[top]

    def _repositories_around(self, path: str) -> list[str]:
        """The project's, and then each submodule or other clone in it that holds the path."""
        assert self.top
        nested = []
        folder = os.path.dirname(path)
        while len(folder) > len(self.top) and path != NOWHERE:
            if os.path.lexists(os.path.join(folder, ".git")):
                nested.append(folder)
            folder = os.path.dirname(folder)
        return [self.top, *reversed(nested)]
