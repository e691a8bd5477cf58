"""Building the catalog from the roots. The modules that read skills are imported only when something has changed.

Each group of roots is scanned and cached apart, so that projects share the scans of the user's skills and plugins.
"""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from forge_skills import cache
from forge_skills.agents.table import root_variables
from forge_skills.files import is_below
from forge_skills.memo import Memo
from forge_skills.settings import Workspace
from forge_skills.skills.model import Catalog, Problem, Root, Skill, Subagent
from forge_skills.skills.roots import (
    PACKAGE_ROOTS,
    Roots,
    find_roots,
    folders_down_to,
    is_package_name,
    main_of,
    package_roots,
)

_RECORDS: dict[str, Any] = {"skills": Skill, "problems": Problem, "roots": Root, "agents": Subagent}
_MAX_SCANS = 32  # that projects share


def scan(workspace: Workspace, *, fresh: bool = False, deadline: float | None = None) -> Catalog:
    """Return the catalog as it is on disk now. With `fresh`, every file is read again. See Memo for `deadline`."""
    return Scanner().scan(workspace, fresh=fresh, deadline=deadline)


class Part(NamedTuple):
    """The scan of one group of roots."""

    catalog: Catalog
    scanned_at: int  # changes whenever any file or folder that the scan looked at does


class Scanner:
    """For a process that scans again and again: while the disk is unchanged, it gets the very same Catalog back."""

    def __init__(self, *, deadline: float | None = None) -> None:
        self._fresh, self._deadline = False, deadline
        self._kept: dict[str, tuple[Memo, Any] | None] = {}  # by cache file; None for what was made just now
        self._kept_before: dict[str, tuple[Memo, Any] | None] = {}
        self._parts: list[Catalog] = []
        self._catalog = Catalog(())
        self.project_part = Part(Catalog(()), 0)  # of the latest scan

    def scan(self, workspace: Workspace, *, fresh: bool = False, deadline: float | None = None) -> Catalog:
        self._fresh, self._deadline = fresh, deadline
        self._kept_before, self._kept = self._kept, {}
        main = main_of(workspace)
        roots = self.roots(workspace, main)
        self.project_part = self._part(project_cache(workspace), roots.project, agents_of=workspace)
        near_start = package_roots(workspace, start_folders(workspace), main)
        parts = [*map(self.scan_roots, near_start), self.project_part.catalog]
        parts += map(self.scan_roots, filter(None, (roots.configured, roots.main_checkout, roots.user, roots.plugins)))
        if workspace.settings.mcp and workspace.personal:  # last, so that no server can take a name from a file
            parts.append(self._prompts(workspace))
        if roots.problems:
            parts.append(Catalog((), tuple(roots.problems)))
        if parts != self._parts:  # quick, since a part that is unchanged is the same object
            self._parts, self._catalog = parts, merged(parts)
        return self._catalog

    @property
    def cache_files(self) -> list[str]:
        """Where all that was found since the latest scan began is kept. One of them changes when that does."""
        return list(self._kept)

    def roots(self, workspace: Workspace, main: str | None) -> Roots:
        def find(memo: Memo) -> list[list[tuple[Any, ...]]]:
            return [list(map(tuple, records)) for records in find_roots(workspace, main, memo)]

        def unpack(packed: list[list[tuple[Any, ...]]]) -> Roots:
            *groups, problems = packed
            return Roots._make([*(list(map(Root._make, group)) for group in groups), [*map(Problem._make, problems)]])

        searches = tuple(workspace.settings.project_search), tuple(workspace.settings.global_search)
        inputs = (workspace.project, workspace.marked, main, searches, cache.digest_of(root_variables()))
        path = cache.project_cache(workspace.project, "roots" if workspace.personal else "committed-roots")
        roots: Roots = self._cached(path, inputs, find, unpack)
        return roots

    def scan_roots(self, roots: list[Root]) -> Catalog:
        """Any project that has the very same roots shares this scan."""
        name = cache.digest_of(list(map(tuple, roots)))
        if roots[0].checkout:
            return self._part(cache.project_cache(roots[0].checkout, f"scan-{name}"), roots).catalog
        path = cache.shared_cache("scans", name, most=2 * _MAX_SCANS - 1)  # Memo puts a second file beside it
        return self._part(path, roots).catalog

    def _part(self, path: str, roots: list[Root], agents_of: Workspace | None = None) -> Part:
        def read(memo: Memo) -> dict[str, Any]:
            from forge_skills.skills.collect import Collector

            return _packed(Collector(memo).collect(roots, agents_of))

        part: Part = self._cached(path, list(map(tuple, roots)), read, _unpacked)
        return part

    def _prompts(self, workspace: Workspace) -> Catalog:
        settings = workspace.settings

        def read(memo: Memo) -> dict[str, Any]:
            from forge_skills.mcp_client.prompts import prompt_catalog

            return _packed(prompt_catalog(settings, memo))

        inputs = (cache.digest(repr(settings.mcp).encode()), settings.global_search.exclude)  # grants may hold keys
        part: Part = self._cached(cache.project_cache(workspace.project, "prompts"), inputs, read, _unpacked)
        return part.catalog

    def _cached(self, path: str, inputs: object, make: Callable[[Memo], Any], unpack: Callable[[Any], Any]) -> Any:
        """What `make` gives, as plain data, for as long as the inputs and all that it read stay the same."""
        if (kept := self._kept_before.get(path)) and not self._fresh:
            memo, value = kept
            if memo.result(inputs) is not None:
                self._kept[path] = memo, value
                return value
        memo = open_memo(path, fresh=self._fresh, deadline=self._deadline)
        packed = memo.result(inputs)
        if packed is None:
            packed = make(memo)
            memo.save(inputs, packed)
            self._kept[path] = None
            return unpack(packed)
        value = unpack(packed)
        self._kept[path] = memo, value
        return value


def open_memo(path: str, *, fresh: bool = False, deadline: float | None = None) -> Memo:
    return Memo(path, cache.code_digest(*cache.READING_CODE), fresh=fresh, deadline=deadline)


def project_cache(workspace: Workspace) -> str:
    return cache.project_cache(workspace.project, "catalog" if workspace.personal else "committed-catalog")


def start_folders(workspace: Workspace) -> list[str]:
    """The folders whose roots count because the start folder is in them."""
    return folders_down_to(workspace.project, [workspace.start]) if workspace.project and workspace.personal else []


def merged(parts: Sequence[Catalog]) -> Catalog:
    """One catalog, in which the first part that has a name wins it."""
    problems = [problem for part in parts for problem in part.problems]
    filled = [part.skills for part in parts if part.skills]
    roots = {root.path: root for part in reversed(parts) for root in part.roots}
    return Catalog(
        skills=filled[0] if len(filled) == 1 else _winners(filled, problems),
        problems=tuple(dict.fromkeys(problems)),
        roots=tuple(roots.pop(root.path) for part in parts for root in part.roots if root.path in roots),
        agents=tuple(agent for part in parts for agent in part.agents),
        fingerprint=cache.digest_of([part.fingerprint for part in parts if part.skills or part.agents]),
    )


def _winners(parts: Iterable[Sequence[Skill]], problems: list[Problem]) -> tuple[Skill, ...]:
    winners: dict[str, Skill] = {}
    for skills in parts:
        earlier = {skill.digest: skill.path for skill in winners.values()}
        for skill in skills:
            if skill.name in winners:
                if winners[skill.name].digest != skill.digest:
                    problems.append(skill.shadowed_by(winners[skill.name]))
            elif skill.digest not in earlier or not _is_same_file(skill.path, earlier[skill.digest]):
                winners[skill.name] = skill
    return tuple(winners.values())


def _is_same_file(one: str | None, other: str | None) -> bool:
    """A link may give a file a second name."""
    try:
        return bool(one and other and os.path.samefile(one, other))
    except OSError:
        return False


def scan_folder(folder: str, *, max_depth: int = 3, memo: Memo | None = None) -> Catalog:
    """Scan one absolute folder by the same rules as a root."""
    from forge_skills.skills.collect import Collector

    found = Collector(memo or Memo()).collect([Root(folder, "project", max_depth)])
    return found._replace(fingerprint=_packed(found)["fingerprint"])


def _packed(catalog: Catalog) -> dict[str, Any]:
    """The catalog as plain data for the cache, with its fingerprint worked out."""
    packed = {part: list(map(tuple, getattr(catalog, part))) for part in _RECORDS}
    fingerprint = cache.digest_of((packed["skills"], packed["agents"]))
    return {**packed, "fingerprint": fingerprint, "scanned_at": time.time_ns()}


def _unpacked(packed: dict[str, Any]) -> Part:
    records = {part: tuple(map(record._make, packed[part])) for part, record in _RECORDS.items()}
    return Part(Catalog(**records, fingerprint=packed["fingerprint"]), packed["scanned_at"])


# The skills of a monorepo's packages, which count for the tasks that are about their files.


def with_packages(
    workspace: Workspace,
    catalog: Catalog,
    files: Iterable[str],
    *,
    deadline: float | None = None,
    scanner: Scanner | None = None,
) -> Catalog:
    """Add the skills of every folder from the project's top down to each absolute path. The nearest wins a name.

    Where that adds no root, or the catalog has had its roots taken away, it is the very same catalog.
    """
    if workspace.project is None or not catalog.roots:
        return catalog
    scanned = start_folders(workspace)
    folders = [folder for folder in folders_down_to(workspace.project, files) if folder not in scanned]
    groups = package_roots(workspace, folders, main_of(workspace)) if folders else []
    if not groups:
        return catalog
    scanner = scanner or Scanner(deadline=deadline)
    return merged([*map(scanner.scan_roots, groups), catalog])


def unnamed_roots(workspace: Workspace) -> list[str]:
    """The packages' committed roots that the registry does not list, from the project's top and with forward slashes.

    Not those that are empty, that link to a listed root, or that are examples within one.
    """
    from forge_skills.git import ask_for_paths
    from forge_skills.skills.walk import Walker  # routing imports this module

    project = workspace.project
    if project is None:
        return []
    endings = [below.replace(os.sep, "/") for below in PACKAGE_ROOTS]
    found = set()
    for path in ask_for_paths(project, "ls-files", "--cached", "--others", "--exclude-standard", "--", "*/.*") or ():
        for ending in endings:
            package, is_root, _ = f"{path}/".partition(f"/{ending}/")
            if is_root and all(map(is_package_name, package.split("/"))):
                found.add(f"{package}/{ending}")
    listed = find_roots(workspace._replace(personal=False), None, Memo()).project
    walker = Walker(Memo(), [])  # which yields no file twice
    for root in listed:
        list(walker.walk(root))
    unnamed = []
    for relative in sorted(found):
        path = os.path.join(project, *relative.split("/"))
        is_example = any(is_below(path, root.path) for root in listed)
        if not is_example and list(walker.walk(listed[0]._replace(path=path))):
            unnamed.append(relative)
    return unnamed
