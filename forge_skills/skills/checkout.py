"""Judging the paths of a checkout: which a clone's links led out of it, which teammates get, and which are personal."""

import os
import re
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple

from forge_skills import places
from forge_skills.files import forge_path, holds, is_below
from forge_skills.install.locked import lock_path, locked_skills
from forge_skills.memo import Memo
from forge_skills.places import repository_top
from forge_skills.skills.model import Selection
from forge_skills.text import composed
from forge_skills.worktrees import common_folder, git_folder

# What git tracks and what it would commit. Each answer stamps the files that it rests on, so warm runs need no git.

_MAX_QUESTIONS = 6  # after that many, listing the whole repository is quicker than asking again
_MAX_ARGUMENT_CHARACTERS = 16_000  # Windows allows 32,767
_TIMEOUT_SECONDS = 20.0


class _Index(NamedTuple):
    """The entries of git's index that are no plain files on disk, from the top and with forward slashes."""

    links: list[str]
    submodules: list[str]
    sparse: list[str]  # Markdown and TOML files that a sparse checkout leaves out


class Repository:
    """One checkout. Paths are absolute, and spelled from their folders' real paths."""

    def __init__(self, top: str, memo: Memo, *, is_nested: bool = False) -> None:
        self.top, self._memo, self._is_nested = top, memo, is_nested
        self._git_folder = git_folder(top)
        self._index_path = os.path.join(self._git_folder or top, "index")
        self._has_failed = False
        self._nested: dict[str, Repository | None] = {}
        self._asked: set[str] = set()
        self._questions = 0
        self._committable: set[str] = set()
        self._folders: set[str] = set()  # those that hold anything committable
        self._watched: set[str] = set()
        self.walked: set[str] = set()  # folders that a scan has stamped, with those in them

    def exists(self) -> bool:
        """False where an empty `.git` folder only marks a project's top."""
        return self._git_folder is None or os.path.exists(os.path.join(self._git_folder, "HEAD"))

    @property
    def has_failed(self) -> bool:
        """Whether git was missing, refused the repository or ran out of time."""
        return self._has_failed or any(nested.has_failed for nested in self._nested.values() if nested)

    def tracks_link(self, link: str) -> bool:
        """Whether a link may have come with a clone, or with a clone inside it. If git cannot say, it may."""
        # A disk that ignores letter case finds the link `.Claude` under the name `.claude`.
        if composed(self._relative(link)).casefold() in self._links or self._has_failed:
            return True
        nested = self._nested_around(link)
        return nested is not None and nested.tracks_link(link)

    @cached_property
    def _links(self) -> set[str]:
        return {composed(link).casefold() for link in self._index.links}

    def unpopulated_submodules(self) -> list[str]:
        found = []
        for folder in map(self._absolute, self._index.submodules):
            if self._memo.stamp(os.path.join(folder, ".git")) is None:
                found.append(folder)
            elif nested := self._nested_at(folder):
                found += nested.unpopulated_submodules()
        return found

    def flattened_links(self) -> set[str]:
        """The links that git has checked out as plain files, as it does by default on Windows."""
        if not self._index.links or self._is_on("core.symlinks", default=True):
            return set()
        paths = map(self._absolute, self._index.links)
        return {path for path in paths if self._memo.stamp(path) and not os.path.islink(path) and os.path.isfile(path)}

    def sparse_files(self) -> set[str]:
        return set(map(self._absolute, self._index.sparse))

    @cached_property
    def _index(self) -> _Index:
        if self._git_folder is None:
            self._fail()
        elif self._memo.stamp(self._index_path):
            return self._memo.read(self._index_path, self._read_index, _Index)
        return _Index([], [], [])

    def _read_index(self, _: str) -> _Index:
        entries = b"\0" + self._ask("ls-files", "-z", "-t", "--stage")

        def paths(kind: bytes, path: bytes = b"[^\0]+") -> list[str]:
            return list(map(os.fsdecode, re.findall(b"\0%b [^\t]*\t(%b)(?=\0)" % (kind, path), entries)))

        return _Index(paths(b". 120000"), paths(b". 160000"), paths(b"S", rb"[^\0]+\.(?i:md|toml)"))

    def ask_about(self, paths: Iterable[str]) -> None:
        """Learn in one question what git would commit at and below some paths."""
        scopes = [path for path in paths if not self._is_within(path, self._asked)]
        if not scopes:
            return
        self._questions += 1
        if self._questions > _MAX_QUESTIONS or sum(map(len, scopes)) > _MAX_ARGUMENT_CHARACTERS:
            scopes = [self.top]
        self._asked.update(scopes)
        self._memo.stamp(self._index_path)
        # Of a submodule, teammates get only what it tracks.
        untracked = () if self._is_nested else ("--others", "--exclude-standard")
        pathspecs = [] if self.top in scopes else [f":(literal){self._relative(scope)}" for scope in scopes]
        listed = self._ask("ls-files", "-z", "--cached", *untracked, "--", *pathspecs)
        for entry in os.fsdecode(listed).split("\0"):
            path = self._spelling(entry.rstrip("/"))
            self._committable.add(path)
            while (path := path.rpartition("/")[0]) and path not in self._folders:
                self._folders.add(path)

    def would_commit(self, path: str, *, is_walked: bool = False) -> bool:
        """Whether `git add -A` would leave a file or a link tracked. If git cannot say, it would.

        `is_walked` says that the path was reached from a folder in `walked` without any link.
        """
        if not self._is_within(path, self._asked):
            self.ask_about([path if os.path.dirname(path) == self.top else os.path.dirname(path)])
        self._watch_ignore_files(os.path.dirname(path), is_walked)
        if self._spelling(self._relative(path)) in self._committable or self._has_failed:
            return True
        nested = self._nested_around(path)
        return nested is not None and self.would_commit(nested.top) and nested.would_commit(path)

    def has_files_in(self, folder: str) -> bool:
        """Whether git would commit anything in a folder. If git cannot say, it would."""
        self.ask_about([folder])
        self._watch_ignore_files(folder, is_walked=False)
        return self._spelling(self._relative(folder)) in self._folders or self._has_failed

    def _is_within(self, path: str, folders: set[str]) -> bool:
        while path not in folders:
            if len(path) <= len(self.top):
                return False
            path = path.rpartition(os.sep)[0]
        return True

    def _watch_ignore_files(self, folder: str, is_walked: bool) -> None:
        while folder not in self._watched and is_below(folder, self.top) and not self._is_nested:
            self._watched.add(folder)
            file = os.path.join(folder, ".gitignore")
            # A walked folder's own stamp shows a new file, which saves the warm run one look for each skill.
            if not (is_walked and self._is_within(folder, self.walked)) or os.access(file, os.F_OK):
                self._memo.stamp(file)
            folder = os.path.dirname(folder)

    def _spelling(self, relative: str) -> str:
        return composed(relative).casefold() if self._ignores_case else composed(relative)

    @cached_property
    def _ignores_case(self) -> bool:
        return self._is_on("core.ignorecase", default=False)

    def _is_on(self, key: str, *, default: bool) -> bool:
        """A flag in any of git's spellings."""
        if key not in self._settings:
            return default
        return not re.fullmatch(r"(?i)false|no|off|[+-]?(0x)?0+[kmg]?|", self._settings[key])

    @cached_property
    def _settings(self) -> dict[str, str]:
        """Git's settings. Their files are stamped, and so are the ignore rules that lie outside the checkout."""
        theirs = os.path.join(places.from_variable("XDG_CONFIG_HOME", ".config"), "git")
        files = [os.path.join(theirs, "config"), os.path.join(theirs, "ignore"), os.path.join("~", ".gitconfig")]
        files.append(os.path.join(common_folder(self._git_folder or self.top), "info", "exclude"))
        fields = os.fsdecode(self._ask("config", "-z", "--show-origin", "--list")).split("\0")
        settings = {}
        for origin, entry in zip(fields[::2], fields[1::2], strict=False):
            key, has_value, value = entry.partition("\n")
            settings[key] = value if has_value else "true"
            if origin.startswith("file:"):
                files.append(origin.removeprefix("file:"))
        for file in filter(None, [*files, settings.get("core.excludesfile")]):
            self._memo.stamp(os.path.join(self.top, os.path.expanduser(file)))
        return settings

    def _nested_around(self, path: str) -> "Repository | None":
        """The outermost submodule or other clone that holds a path."""
        folder = self.top
        for name in self._relative(path).split("/")[:-1]:
            folder = os.path.join(folder, name)
            if nested := self._nested_at(folder):
                return nested
        return None

    def _nested_at(self, folder: str) -> "Repository | None":
        if folder not in self._nested:
            is_checkout = os.path.lexists(os.path.join(folder, ".git")) and not os.path.islink(folder)
            self._nested[folder] = Repository(folder, self._memo, is_nested=True) if is_checkout else None
        return self._nested[folder]

    def _ask(self, *arguments: str) -> bytes:
        from forge_skills.git import ask_git  # slow to import, and most scans ask nothing

        if not self._has_failed:
            done = ask_git(self.top, *arguments, timeout=self._memo.seconds_left(_TIMEOUT_SECONDS))
            if done is not None and done.returncode == 0:
                return done.stdout
            self._fail()
        return b""

    def _fail(self) -> None:
        self._has_failed = True
        self._memo.distrust(self._index_path)

    def _relative(self, path: str) -> str:
        return path[len(self.top) + 1 :].replace(os.sep, "/")

    def _absolute(self, relative: str) -> str:
        return os.path.normpath(os.path.join(self.top, relative))


class Checkout:
    """Git is asked only when an answer depends on it. What git's answers rest on is stamped in `memo`."""

    def __init__(self, folder: str, memo: Memo) -> None:
        self.folder, self._memo = folder, memo
        self.links = memo.links

    @cached_property
    def repository(self) -> Repository | None:
        top = repository_top(self.folder)
        repository = Repository(top, self._memo) if top else None
        if repository and repository.exists():
            return repository
        self._memo.stamp(os.path.join(top or self.folder, ".git"))  # so that `git init` is noticed
        return None

    @cached_property
    def _committer(self) -> Repository | None:
        """The repository, unless the project merely lies in a folder that it ignores."""
        repository = self.repository
        if repository and repository.top != self.folder and not repository.has_files_in(forge_path(self.folder)):
            return None
        return repository

    @property
    def is_guessing(self) -> bool:
        """Whether git failed to answer, so that nothing has counted as ignored."""
        return self.repository is not None and self.repository.has_failed

    def holds(self, real: str) -> bool:
        return holds(self.folder, real)

    def is_foreign(self, path: str) -> bool:
        """Whether a link that came with the clone leads this path out of the checkout."""
        route = self.links.route(path)
        if not route.links or self.holds(route.real) or (repository := self.repository) is None:
            return False
        return any(is_below(link, repository.top) and repository.tracks_link(link) for link in sorted(route.links))

    def expect(self, folders: Collection[str]) -> None:
        """Name the folders that will be walked and judged, so that git is asked once."""
        reals = {self.links.route(folder).real for folder in folders}
        links = {link for folder in folders for link in self.links.route(folder).links}
        if self._committer:
            self._committer.walked |= reals
            self._committer.ask_about(sorted(filter(self.holds, reals | links)))

    def selects(self, path: str, only: Selection) -> bool:
        """Whether a file is among those that a root is limited to."""
        route = self.links.route(path)
        if only == "committed":
            return self.shares_links(path) and self._is_shared(route.real, is_walked=not route.links)
        if only == "ignored":
            ours = filter(self.holds, [route.real] if self.holds(route.real) else sorted(route.links))
            return not all(self.would_commit(each) for each in ours)
        return True

    def shares_links(self, path: str) -> bool:
        """Whether a path leads to the same place in a teammate's clone."""
        route = self.links.route(path)
        if not self.holds(route.real):
            return False
        return all(self._travels(link) and self.would_commit(link) for link in sorted(route.links))

    def _travels(self, link: str) -> bool:
        """Whether a link works wherever the checkout lies, and whatever its folder is called."""
        try:
            target = os.readlink(link)
        except OSError:
            return False
        from_top = os.path.normpath(os.path.join(os.path.dirname(link[len(self.folder) + 1 :]), target))
        return self.holds(link) and not os.path.isabs(from_top) and from_top.split(os.sep)[0] != ".."

    def would_commit(self, path: str, *, is_walked: bool = False) -> bool:
        return self._committer is None or self._committer.would_commit(path, is_walked=is_walked)

    def commits_files_in(self, folder: str) -> bool:
        return self._committer is None or self._committer.has_files_in(folder)

    def _is_shared(self, real: str, *, is_walked: bool) -> bool:
        return self.would_commit(real, is_walked=is_walked) or real in self._locked_files

    @cached_property
    def _locked_files(self) -> set[str]:
        return {os.path.normpath(f"{folder}/{file}") for folder, files in (self.locked or {}).items() for file in files}

    @cached_property
    def locked(self) -> dict[str, dict[str, str]] | None:
        """As `locked_skills` gives them, if teammates get the lock file."""
        skills = locked_skills(self.folder, self._memo)
        return skills if skills == {} or self.would_commit(lock_path(self.folder)) else {}
