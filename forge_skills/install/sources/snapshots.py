"""Fetching commits into the cache. Each gets a folder that is renamed into place whole, so runs need no lock."""

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from forge_skills.core.files import remove_quietly
from forge_skills.install.paths import Refused
from forge_skills.install.sources.addresses import check_git, is_commit, without_secrets
from forge_skills.install.sources.caches import cache_path, prune
from forge_skills.install.sources.model import SLOWEST_RATE, Source
from forge_skills.install.sources.objects import export, read_skill
from forge_skills.install.sources.running import GitFailed, git
from forge_skills.install.sources.waiting import after
from forge_skills.install.staging import delete
from forge_skills.install.tree import Tree

_MAX_FETCH_BYTES = 2**30
_PATIENCE = 3  # a server may think for longer before a fetch than before a list of refs
_SPARE_SECONDS = 3600


class Snapshot(NamedTuple):
    folder: str
    name: str  # the repository's, which a skill at its top may have to go by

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
    output = git(
        os.path.join(cache_path("git"), "none"),
        *("ls-remote", "--", source.location, *names),
        is_late=after(source.timeout),
        address=source.location,
    )
    commits = {name: commit for commit, _, name in (line.partition("\t") for line in os.fsdecode(output).split("\n"))}
    for name in names:
        if is_commit(commits.get(name, "")):
            return commits[name]
    advice = "; a commit must be given in full" if re.fullmatch("[0-9a-f]{6,}", ref) else ""
    raise Refused(f"it has no branch or tag {ref}{advice}" if source.ref else "it has no default branch; set `ref`")


def snapshot(source: Source, commit: str, *, afresh: bool = False) -> Snapshot:
    check_git(source.location, source.ref)
    address = without_secrets(source.location)
    name = re.sub(r"[^\w-]+", "-", re.split(r"[/\\:]", address.removesuffix(".git").rstrip("/\\"))[-1])[:64] or "skill"
    parent = cache_path("git", address)
    final = Snapshot(os.path.join(parent, commit), name)
    if not afresh and os.path.isdir(final.files):
        with suppress(OSError):
            os.utime(final.folder)
        return final
    draft = Snapshot(os.path.join(parent, f"draft-{os.urandom(6).hex()}"), name)
    try:
        os.makedirs(draft.folder)
        _fetch(source, commit, draft.repository)
        export(draft.repository, commit, draft.files)
        if afresh or (os.path.isdir(final.folder) and not os.path.isdir(final.files)):
            delete(final.folder)
        try:
            os.rename(draft.folder, final.folder)
        except OSError:
            if not os.path.isdir(final.files):  # else another run got there first
                raise
    finally:
        delete(draft.folder)
    prune(parent, _SPARE_SECONDS)
    return final


def read_commit(source: Source, commit: str, path: str) -> Tree:
    repository = snapshot(source, commit).repository
    try:
        return read_skill(repository, commit, path)
    except GitFailed:  # the cached copy is damaged
        return read_skill(snapshot(source, commit, afresh=True).repository, commit, path)


def _fetch(source: Source, commit: str, repository: str) -> None:
    hash_option = ["--object-format=sha256"] if len(commit) == 64 else []
    git(repository, "init", "--quiet", "--bare", "--template=", *hash_option, is_late=after(60))
    # Old servers hand out only the tips of refs, and plain file servers only whole histories.
    attempts = (
        ("--depth=1", "--", source.location, commit),
        ("--", source.location, "HEAD", "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"),
    )
    try:
        for attempt in attempts:
            try:
                watch = _watch(repository, source.timeout * _PATIENCE)
                git(repository, "fetch", "--quiet", "--no-tags", *attempt, is_late=watch, address=source.location)
                break
            except GitFailed:
                if attempt is attempts[-1]:
                    raise
    finally:
        remove_quietly(os.path.join(repository, "FETCH_HEAD"))  # it holds the address
    try:
        git(repository, "cat-file", "-e", f"{commit}^{{commit}}", is_late=after(60))
    except GitFailed as error:
        raise Refused(f"the repository no longer has commit {commit[:12]}") from error


def _watch(repository: str, seconds: float) -> Callable[[], bool]:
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
