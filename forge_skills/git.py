"""Running git, with no way to prompt, and with nothing of an untrusted repository's run along with it."""

import os
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from . import places
from .files import AnyPath, is_below, real_path
from .programs import Finished, Stopped, find_program, run_program, trusted_path

_SETTINGS = (f"core.hooksPath={os.devnull}", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false")
_VARIABLES = {
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
}
# A submodule has a config of its own, so git must not look at its files.
_DIFF_OPTIONS = ("--ignore-submodules=dirty", "--submodule=short", "--no-ext-diff", "--no-textconv", f"-O{os.devnull}")
# The commands that may ask about a project, with the options that keep each from running a configured program.
_QUESTIONS = {
    "cat-file": (),
    "check-ignore": (),
    "config": ("--list",),
    "diff": _DIFF_OPTIONS,
    "ls-files": (),
    "ls-tree": (),
    "rev-list": (),
    "rev-parse": (),
}
# A question with one of these words has git read the checkout's files, which it passes through their filters.
_FILTERED = frozenset({"diff", "--modified", "-m", "--filters"})
# Git sets these for its own hooks, where they would make it answer for another checkout, or read paths otherwise.
_NOT_INHERITED = frozenset(
    {"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}
    | {f"GIT_{kind}_PATHSPECS" for kind in ("LITERAL", "GLOB", "NOGLOB", "ICASE")}
)
_MAX_WALKED_FILES = 200_000
TIMEOUT = 20.0


def ask_git(project: str, *arguments: str, feed: bytes = b"", timeout: float = TIMEOUT) -> Finished | None:
    """Run one of `_QUESTIONS` in a project whose config is not trusted. None if git is missing or does not finish."""
    command, *rest = arguments
    deadline = time.monotonic() + timeout
    environment = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
    environment |= {"GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0"}
    if top := places.repository_top(project):
        environment["GIT_WORK_TREE"] = top  # core.worktree could name any folder
    settings = ["safe.bareRepository=explicit"]  # a clone can hold a folder that passes for a repository

    def run(*words: str) -> Finished:
        return run_git(words, project, environment, timeout=deadline - time.monotonic(), feed=feed, settings=settings)

    with suppress(OSError, Stopped):
        if not _FILTERED.isdisjoint(arguments):
            # No one setting turns off all the filters, so each is emptied by name.
            filters = os.fsdecode(run("config", "-z", "--name-only", "--get-regexp", r"^filter\.").stdout)
            if "=" in filters:  # -c cannot spell such a name
                return None
            settings += [f"{name}=" for name in filters.split("\0") if name]
        return run(command, *_QUESTIONS[command], *rest)
    return None


def ask_for_paths(project: str, command: str, *arguments: str, timeout: float = TIMEOUT) -> list[str] | None:
    """The paths that a question lists, or None if git cannot answer it."""
    done = ask_git(project, command, "-z", *arguments, timeout=timeout)
    if done is None or done.returncode:
        return None
    return os.fsdecode(done.stdout).split("\0")[:-1]


def ignored_paths(project: str, paths: Iterable[AnyPath]) -> list[str]:
    """Those that git would leave out of a commit, from the project's top. None are, if git cannot say."""
    places_on_disk = [os.path.join(real_path(os.path.dirname(path)), os.path.basename(path)) for path in paths]
    asked = [f"./{places.portable(path, project)}" for path in places_on_disk if is_below(path, project)]
    done = ask_git(project, "check-ignore", "-z", "--stdin", feed=os.fsencode("\0".join(asked))) if asked else None
    if done is None:
        return []
    return [path.removeprefix("./") for path in os.fsdecode(done.stdout).split("\0")[:-1]]


def project_files(project: str, *, timeout: float = TIMEOUT) -> list[str]:
    """The files that git tracks or would add, from the project's top. Without git, all but those of dependencies."""
    deadline = time.monotonic() + timeout
    files = ask_for_paths(project, "ls-files", "--cached", "--others", "--exclude-standard", timeout=timeout)
    if files is not None:
        return list(dict.fromkeys(files))  # a file in conflict is listed once for each side
    files = []
    for folder, folders, names in os.walk(project):
        if time.monotonic() > deadline or len(files) > _MAX_WALKED_FILES:
            break
        folders[:] = sorted(set(folders) - {".git", ".venv", *places.DEPENDENCY_FOLDERS})
        for name in sorted(names):
            files.append(places.portable(os.path.join(folder, name), project))
    return files[:_MAX_WALKED_FILES]


def run_git(
    arguments: Sequence[str],
    folder: str,
    environment: Mapping[str, str],
    *,
    timeout: float,
    feed: bytes = b"",
    settings: Sequence[str] = (),
) -> Finished:
    """Raises Stopped."""
    git = find_program("git.exe" if sys.platform == "win32" else "git", trusted_path(folder))
    if git is None:
        raise Stopped("git is not installed, or not on PATH")
    command = [git]
    for setting in *_SETTINGS, *settings:
        command += "-c", setting
    return run_program([*command, *arguments], folder, {**environment, **_VARIABLES}, feed=feed, timeout=timeout)
