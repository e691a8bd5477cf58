"""The two questions to git: which links came with a clone, and which files a commit would hold."""

import os
from functools import cache, cached_property, partial

from . import places
from .files import is_below, is_own, real_path
from .install.locked import lock_path, locked_skills
from .text import composed
from .worktrees import common_folder, git_folder

_MAX_LINKS = 64  # on one path, which is more than any system follows
_LINK, _SUBMODULE = "120000", "160000"  # modes in git's index


def links_to(path: str) -> list[str]:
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


def _tracked_links(top: str) -> set[str] | None:
    """None if git cannot say."""
    entries = _ask(top, "ls-files", "--stage")
    if entries is None:
        return None
    return {_folded(entry.partition("\t")[2]) for entry in entries if entry.startswith(_LINK)}


def committed_files(top: str, *, untracked: bool = True, below: str = "") -> list[str] | None:
    """What `git add -A` would leave tracked in a folder, from there and with slashes. None if git cannot say."""
    others = ["--others", "--exclude-standard"] if untracked else []
    return _ask(top, "ls-files", "--cached", *others, "--", f":(literal,icase){below}" if below else ".")


def not_checked_out(project: str) -> set[str]:
    """What git tracks and has not put there: by a sparse checkout, as an empty submodule, or as a link's text."""
    missing = set()
    for entry in _ask(project, "ls-files", "-t", "--stage") or ():
        state, mode, _ = entry.split(" ", 2)
        path = os.path.normpath(os.path.join(project, entry.partition("\t")[2]))
        is_sparse = state == "S" and not os.path.lexists(path)
        is_empty = mode == _SUBMODULE and not os.path.exists(os.path.join(path, ".git"))
        is_text = mode == _LINK and os.path.isfile(path) and not os.path.islink(path)
        if is_sparse or is_empty or is_text:
            missing.add(path)
    return missing


def _ask(folder: str, *arguments: str) -> list[str] | None:
    from .git import ask_for_paths  # slow to import, and most scans ask nothing

    return ask_for_paths(folder, *arguments)


def _folded(relative: str) -> str:
    """A disk that ignores letter case finds what git calls `.Claude` under the name `.claude`."""
    return composed(relative).replace(os.sep, "/").rstrip("/").casefold()


class Checkout:
    """Judges the paths of one project, given by its real path. Git is asked only when an answer depends on it."""

    def __init__(self, project: str) -> None:
        self.project = project
        self.has_failed = False  # git could not answer a question
        self._links: dict[str, set[str] | None] = {}  # git's answers, by repository
        self._files: dict[tuple[str, str], set[str] | None] = {}
        self._judged: set[str] = set()  # the folders of the files that were asked about
        self._tracked_in = cache(partial(committed_files, untracked=False))

    @cached_property
    def top(self) -> str | None:
        """The top of the project's repository. An empty `.git` folder only marks a project."""
        top = places.repository_top(self.project)
        folder = git_folder(top) if top else None
        if folder and not os.path.exists(os.path.join(folder, "HEAD")):
            return None
        return top

    def is_foreign(self, path: str) -> bool:
        """Whether a link that may have come with a clone or an archive leads this path out of the project."""
        return not is_own(path, self.project) and any(map(self.came_with_clone, links_to(path)))

    def came_with_clone(self, link: str) -> bool:
        """If git cannot say, or there is no repository, any link in the project may have."""
        if self.top is None or not is_below(link, self.top):
            return is_below(link, self.project)
        for top in self.top, *self._nested_around(link, self.top):
            if top not in self._links:
                self._links[top] = _tracked_links(top)
            links = self._links[top]
            self.has_failed |= links is None
            if links is None or _folded(link[len(top) + 1 :]) in links:
                return True
        if not is_below(link, self.project):
            return False
        # An archive that was unpacked in the repository, as the project or as a package, has no tracked file.
        below, is_in_root, _ = link[len(self.project) :].partition(f"{os.sep}.")
        package = self.project + below if is_in_root else self.project
        return package != self.top and not self._tracked_in(package)

    def is_shared(self, path: str, *, is_plain: bool = False) -> bool:
        """Whether a teammate has this file by the same path, or can restore it. No link leads to a plain path."""
        if not is_plain:
            if not (self.shares_links(path) and is_own(path, self.project)):
                return False
            path = real_path(path)
        return self.would_commit(path) or path in self.locked_files

    def is_ignored(self, path: str) -> bool:
        """Whether git leaves out a file, or if it lies outside the project, one of the project's links to it."""
        if is_own(path, self.project):
            return not self.would_commit(real_path(path))
        return not all(self.would_commit(link) for link in links_to(path) if is_below(link, self.project))

    def shares_links(self, path: str) -> bool:
        """Whether the links on the way are committed, and work wherever the checkout lies."""
        for link in links_to(path):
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
        self._judged.add(path.rpartition(os.sep)[0])
        if self._lists(self.project, path):
            return True
        # Of a submodule, teammates get what it tracks.
        nested = self._nested_around(path, self.project)
        return bool(nested) and all(map(self._lists, [self.project, *nested], [*nested, path]))

    @cached_property
    def locked_files(self) -> dict[str, str]:
        """Each pinned file's hash by its path, if teammates get the lock file."""
        hashes: dict[str, str] = {}
        locked = locked_skills(self.project)
        if locked and self.would_commit(lock_path(self.project)):
            for folder, files in locked.items():
                hashes |= {os.path.normpath(f"{folder}/{file}"): files[file] for file in files}
        return hashes

    def depends_on(self) -> set[str]:
        """The files and folders that the answers so far rest on, so that a warm run needs no git."""
        if self.top is None:
            return {os.path.join(self.project, ".git", "HEAD")}
        paths = set()
        for folder in {*self._links, *(top for top, _ in self._files)}:
            own = git_folder(places.repository_top(folder) or folder) or folder
            shared = common_folder(own)
            paths |= {os.path.join(own, "index"), os.path.join(shared, "config"), os.path.join(shared, "info/exclude")}
        if not self._files:
            return paths
        theirs = os.path.join(places.from_variable("XDG_CONFIG_HOME", ".config"), "git")
        paths |= {os.path.join(theirs, "config"), os.path.join(theirs, "ignore"), os.path.expanduser("~/.gitconfig")}
        paths |= {lock_path(self.project), os.path.join(self.top, ".gitignore")}
        listed = _ask(self.top, "config", "--show-origin") or []
        for origin, entry in zip(listed[::2], listed[1::2], strict=False):
            file, (key, _, value) = os.path.join(self.top, origin.removeprefix("file:")), entry.partition("\n")
            paths.add(file)
            if key.startswith(("include", "core.excludesfile")):
                base = os.path.dirname(file) if key.startswith("include") else self.top
                paths.add(os.path.join(base, os.path.expanduser(value)))
        for folder in self._judged:
            while len(folder) > len(self.top) and folder not in paths:
                paths.add(folder)  # which shows a new ignore file
                if os.access(rules := f"{folder}{os.sep}.gitignore", os.F_OK):
                    paths.add(rules)
                folder = folder.rpartition(os.sep)[0]
        return paths

    @cached_property
    def _is_ignored_project(self) -> bool:
        """Whether the project merely lies in a folder that a repository ignores."""
        return self.top != self.project and self._listing(self.project, "") == set()

    def _lists(self, top: str, path: str) -> bool:
        """Git is asked by top folder, since a large repository takes it seconds to list."""
        relative = path[len(top) + 1 :]
        files = self._listing(top, relative.partition(os.sep)[0])
        return files is None or _folded(relative) in files

    def _listing(self, top: str, below: str) -> set[str] | None:
        if (top, below) not in self._files:
            paths = None if self.has_failed else committed_files(top, untracked=top == self.project, below=below)
            self.has_failed = paths is None
            self._files[top, below] = None if paths is None else set(map(_folded, paths))
        return self._files[top, below]

    @staticmethod
    def _nested_around(path: str, top: str) -> list[str]:
        """Each submodule or other clone below `top` that holds the path, the outermost first."""
        nested: list[str] = []
        while len(path := os.path.dirname(path)) > len(top):
            if os.path.lexists(os.path.join(path, ".git")):
                nested.insert(0, path)
        return nested
