"""A git source: finding its latest commit, keeping a copy of that commit in the cache, and reading files from it."""

import os
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from forge_skills.cache import source_cache
from forge_skills.files import MAX_FILE_BYTES, real_path, remove_quietly, remove_tree
from forge_skills.git import run_git
from forge_skills.programs import Stopped
from forge_skills.sources.addresses import (
    GIT_SCHEMES,
    Refused,
    check_git,
    check_path,
    is_commit,
    path_fault,
    scrub,
    without_secrets,
)
from forge_skills.sources.parallel import after
from forge_skills.sources.records import FIRST_PAUSE, SLOWEST_RATE, TOO_MANY, Source
from forge_skills.sources.tree import Budget, Tree, follow, originals, with_mode, within
from forge_skills.storage import evict
from forge_skills.text import decode, one_line

# What a surrounding git hook exports would aim these commands at the user's own repository.
_DROPPED = """GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_COMMON_DIR
    GIT_NAMESPACE GIT_SHALLOW_FILE GIT_GRAFT_FILE GIT_QUARANTINE_PATH GIT_DEFAULT_HASH SSH_ASKPASS""".split()  # noqa: SIM905
_LINK, _SUBMODULE = 0o120000, 0o160000
_LOCAL_TIMEOUT = 120  # seconds, for a command that needs no network
_FETCH_TIMEOUTS = 3  # a server may think for longer before a fetch than before a list of refs
_OLD_COPY_SECONDS = 3600  # another run may still be reading an earlier commit
_MAX_FETCH_BYTES = 2**30
_MAX_EXPORT_FILES = 200_000
_MAX_LINK_BYTES = 4096
_COMMITS_KEPT = 64  # in memory: installing many skills reads the same few again and again


class GitFailed(Refused):
    """Git ran to its end, and reported an error."""


class _Entry(NamedTuple):
    path: str
    mode: int
    id: str
    size: int


class CachedCommit(NamedTuple):
    folder: str
    name: str  # the repository's: a skill at its top that declares no name takes this one

    @property
    def repository(self) -> str:
        return os.path.join(self.folder, "objects.git")

    @property
    def files(self) -> str:
        return os.path.join(self.folder, "files", self.name)


def latest_commit(source: Source) -> str:
    """Ask the repository which commit the source's ref stands for now."""
    check_git(source.location, source.ref)
    if is_commit(source.ref):
        return source.ref
    ref = source.ref or "HEAD"
    names = [ref, f"refs/heads/{ref}", f"refs/tags/{ref}"] if source.ref else [ref]
    names = [spelling for name in names for spelling in (f"{name}^{{}}", name)]  # an annotated tag's commit first
    commits = _refs(source, *names)
    for name in names:
        if is_commit(commits.get(name, "")):
            return commits[name]
    advice = "; a commit must be given in full" if re.fullmatch("[0-9a-f]{6,}", ref) else ""
    raise Refused(f"it has no branch or tag {ref}{advice}" if source.ref else "it has no default branch; set `ref`")


def locate(source: Source) -> Source:
    """Split a browser's REF/PATH. A ref may have slashes too, so only the repository knows where it ends."""
    check_git(source.location)
    parts = source.page.split("/")
    length = 1
    if parts[0] != "HEAD" and not is_commit(parts[0]):
        refs = _refs(source, "refs/heads/*", "refs/tags/*")
        for count in range(2, len(parts) + 1):
            ref = "/".join(parts[:count])
            if refs.keys() & {ref, f"refs/heads/{ref}", f"refs/tags/{ref}"}:
                length = count
    ref, path = "/".join(parts[:length]), parts[length:]
    folder = path and check_path("/".join(path))
    if path and path[-1].lower() == "skill.md":
        folder = "/".join(path[:-1]) or "."
    return source._replace(ref="" if ref == "HEAD" else ref, folder=folder or "", page="")


def _refs(source: Source, *patterns: str) -> dict[str, str]:
    """The commit of each matching ref."""
    nowhere = os.path.join(source_cache("git", ""), "none")  # listing refs needs no repository
    command = ("ls-remote", "--", source.location, *patterns)
    output = _git(nowhere, *command, is_late=after(source.timeout), address=source.location)
    commits = {}
    for line in os.fsdecode(output).split("\n"):
        commit, _, name = line.partition("\t")
        commits[name] = commit
    return commits


def cached_commit(source: Source, commit: str, *, afresh: bool = False) -> CachedCommit:
    check_git(source.location, source.ref)
    address = without_secrets(source.location)
    last_part = re.split(r"[/\\:]", address.removesuffix(".git").rstrip("/\\"))[-1]
    name = re.sub(r"[^\w-]+", "-", last_part)[:64] or "skill"
    parent = source_cache("git", address)
    final = CachedCommit(os.path.join(parent, commit), name)
    if not afresh and os.path.isdir(final.files):
        with suppress(OSError):
            os.utime(final.folder)
        return final
    draft = CachedCommit(os.path.join(parent, f"draft-{os.urandom(6).hex()}"), name)
    try:
        os.makedirs(draft.folder)
        _fetch(source, commit, draft.repository)
        _export(draft.repository, commit, draft.files)
        if afresh or (os.path.isdir(final.folder) and not os.path.isdir(final.files)):
            remove_tree(final.folder)
        try:
            os.rename(draft.folder, final.folder)
        except OSError:
            if not os.path.isdir(final.files):  # else another run got there first
                raise
    finally:
        remove_tree(draft.folder)
    evict(parent, max_seconds=_OLD_COPY_SECONDS)
    return final


def read_commit(source: Source, commit: str, path: str) -> Tree:
    repository = cached_commit(source, commit).repository
    try:
        return _read_skill(repository, commit, path)
    except GitFailed:  # the cached copy is damaged
        return _read_skill(cached_commit(source, commit, afresh=True).repository, commit, path)


def submodules(repository: str, commit: str) -> list[str]:
    return [entry.path for entry in _entries(repository, commit) if entry.mode == _SUBMODULE]


def folder_ids(repository: str, commit: str) -> dict[str, str]:
    """Git's checksum of each folder."""
    return {entry.path: entry.id for entry in _entries(repository, commit, "-d")}


def _fetch(source: Source, commit: str, repository: str) -> None:
    hash_option = ["--object-format=sha256"] if len(commit) == 64 else []
    _git(repository, "init", "--quiet", "--bare", "--template=", *hash_option)

    def fetch(*arguments: str) -> None:
        command = ("-c", "fetch.unpackLimit=1", "fetch", "--quiet", "--no-tags", *arguments)
        is_late = _watch(repository, source.timeout * _FETCH_TIMEOUTS)
        _git(repository, *command, is_late=is_late, address=source.location)

    try:
        fetch("--depth=1", "--", source.location, commit)
    except GitFailed:  # old servers hand out only the tips of refs, and plain file servers only whole histories
        fetch("--", source.location, "HEAD", "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
    finally:
        remove_quietly(os.path.join(repository, "FETCH_HEAD"))  # it holds the address
    try:
        _git(repository, "cat-file", "-e", f"{commit}^{{commit}}")
    except GitFailed as error:
        raise Refused(f"the repository no longer has commit {commit[:12]}") from error


def _watch(repository: str, seconds: float) -> Callable[[], bool]:
    """A timeout that grows as objects arrive."""
    started = time.monotonic()

    def is_late() -> bool:
        size = 0
        for folder, _, files in os.walk(os.path.join(repository, "objects")):
            with suppress(OSError):
                size += sum(os.path.getsize(os.path.join(folder, file)) for file in files)
        if size > _MAX_FETCH_BYTES:
            raise Refused(f"the repository is larger than {_MAX_FETCH_BYTES // 2**30} GiB")
        return time.monotonic() - started > seconds + size / SLOWEST_RATE

    return is_late


def _read_skill(repository: str, commit: str, path: str) -> Tree:
    """The files of the folder at `path`, or a lone file there as SKILL.md."""
    entries, paths = _index(repository, commit)
    own = within(paths, path)
    if not own:
        raise Refused(f"commit {commit[:12]} has nothing at {path!r}")
    links = _links(repository, commit) if any(entries[name].mode == _LINK for name in own) else {}
    wanted = {place: entries[name] for place, name in originals(path, paths, links).items()}
    budget = Budget()
    for entry in wanted.values():
        budget.spend(entry.size)
        if entry.mode == _SUBMODULE:
            raise Refused(f"{entry.path!r} is a submodule, whose files are not in the repository")
    contents = _contents(repository, list(wanted.values()))
    return {place: with_mode(data, wanted[place].mode) for place, data in zip(wanted, contents, strict=True)}


@lru_cache(maxsize=_COMMITS_KEPT)
def _index(repository: str, commit: str) -> tuple[dict[str, _Entry], list[str]]:
    """A commit's entries by path, and those paths sorted."""
    entries = {entry.path: entry for entry in _entries(repository, commit)}
    return entries, sorted(entries)


@lru_cache(maxsize=_COMMITS_KEPT)
def _links(repository: str, commit: str) -> dict[str, str]:
    """Every link's target, since one may lead anywhere in the repository, and through others."""
    found = [entry for entry in _entries(repository, commit) if entry.mode == _LINK]
    if any(entry.size > _MAX_LINK_BYTES for entry in found):
        raise Refused("the repository has a link that is too long")
    return {entry.path: os.fsdecode(data) for entry, data in zip(found, _contents(repository, found), strict=True)}


def _export(repository: str, commit: str, folder: str) -> None:
    """Write out what a listing reads: Markdown, plugin manifests, and the links that stay in the repository."""
    entries = [entry for entry in _entries(repository, commit) if _is_listed(entry)]
    if len(entries) > _MAX_EXPORT_FILES:
        raise Refused("the repository holds too much Markdown to search")
    os.makedirs(folder)
    folder, links = real_path(folder), {}
    for entry, data in zip(entries, _contents(repository, entries), strict=True):
        if entry.mode == _LINK:
            links[entry.path] = os.fsdecode(data)
            continue
        path = os.path.join(folder, *entry.path.split("/"))
        with suppress(FileExistsError, NotADirectoryError, IsADirectoryError):  # names that differ in case alone
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "xb") as file:
                file.write(data)
    for link in links:  # last, so that nothing is written through one
        path, target = os.path.join(folder, *link.split("/")), follow(link, links)
        parent = os.path.dirname(path)
        if target is not None and not (target and path_fault(target)) and real_path(parent) == parent:
            with suppress(OSError):
                os.makedirs(parent, exist_ok=True)
                os.symlink(os.path.relpath(os.path.join(folder, target), parent), path)


def _is_listed(entry: _Entry) -> bool:
    if entry.mode == _LINK:
        return entry.size <= _MAX_LINK_BYTES and not path_fault(entry.path)
    is_read = entry.path.lower().endswith(".md") or ".claude-plugin/" in entry.path
    return is_read and entry.mode != _SUBMODULE and entry.size <= MAX_FILE_BYTES and not path_fault(entry.path)


@lru_cache(maxsize=_COMMITS_KEPT)
def _entries(repository: str, commit: str, *options: str) -> list[_Entry]:
    entries = []
    for line in _git(repository, "ls-tree", "-r", "-l", "-z", *options, commit).split(b"\0")[:-1]:
        details, _, path = line.partition(b"\t")
        mode, _, name, size = details.decode().split()
        entries.append(_Entry(os.fsdecode(path), int(mode, 8), name, int(size) if size.isdigit() else 0))
    return entries


def _contents(repository: str, entries: Sequence[_Entry]) -> list[bytes]:
    names = "".join(f"{entry.id}\n" for entry in entries).encode()
    output = _git(repository, "cat-file", "--batch", feed=names)
    contents, position = [], 0
    for entry in entries:
        header = f"{entry.id} blob {entry.size}\n".encode()
        if not output.startswith(header, position):
            raise GitFailed(f"git cannot read {entry.path!r}")
        position += len(header) + entry.size + 1
        contents.append(output[position - entry.size - 1 : position - 1])
    return contents


def _git(
    repository: str, *arguments: str, is_late: Callable[[], bool] | None = None, feed: bytes = b"", address: str = ""
) -> bytes:
    """Run a command on a bare `repository`, which need not exist but whose parent must. Return its output."""
    environment = {name: value for name, value in os.environ.items() if name not in _DROPPED}
    environment["GIT_DIR"] = repository  # so that no configuration is read from the project, which is not trusted
    allowed = os.environ.get("GIT_ALLOW_PROTOCOL", ":".join(GIT_SCHEMES)).split(":")
    environment["GIT_ALLOW_PROTOCOL"] = ":".join(scheme for scheme in GIT_SCHEMES if scheme in allowed)
    is_late = is_late or after(_LOCAL_TIMEOUT)
    pause = FIRST_PAUSE
    while True:
        try:
            done = run_git(arguments, os.path.dirname(repository), environment, is_late=is_late, feed=feed)
        except Stopped as error:
            raise Refused(str(error)) from error
        if done.returncode == 0 or not re.search(rb"(?:error:|HTTP) 429", done.stderr):
            break
        is_over = after(pause)  # git does not pass on the server's Retry-After
        while not is_over():
            if is_late():
                raise Refused(TOO_MANY)
            time.sleep(0.05)
        pause *= 2
    if done.returncode == 0:
        return done.stdout
    for line in decode(done.stderr).split("\n"):
        if line.strip() and not line.lower().startswith(("warning", "hint")):
            cause = one_line(scrub(line, address)).removeprefix("fatal: ")[:300]
            raise GitFailed(f"git failed: {cause.rstrip('.')}")
    raise GitFailed("git failed: no reason given")
