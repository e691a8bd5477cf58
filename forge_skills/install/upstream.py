"""Asking the sources of installed skills for their locked and their latest versions."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from ..errors import ForgeError
from ..sources import resolve, trust
from ..sources.fetch import fetch_skill
from ..sources.listing import added_since, list_source
from ..sources.parallel import Progress, parallel_map
from ..sources.records import Listing, Offer, Refused, Source
from ..sources.tree import Tree
from . import edits, review
from .fetch import Fetched, fetch_offer, find_offer, locked_offer
from .locked import lock_path
from .lockfile import Entry
from .scope import Scope


class Status(NamedTuple):
    name: str
    source: str
    locked: str
    latest: str | None
    outdated: bool
    local: str  # unchanged, edited, stale or missing
    problem: str | None = None  # why the latest version is not known
    diff: str | None = None


class Upstream:
    def __init__(self, scope: Scope, entries: Mapping[str, Entry], timeout: float) -> None:
        self._scope, self._entries, self._timeout = scope, entries, timeout
        self._configured = resolve.configured_sources(scope.workspace)
        self._listings: dict[Source, Listing | ForgeError] = {}

    def source(self, name: str) -> Source:
        """The project's settings may have moved a source. A user's source of the same name may be unrelated."""
        entry = self._entries[name]
        if entry.source in self._scope.workspace.settings.project_sources:
            return self._configured[entry.source]._replace(timeout=self._timeout)
        return source_of(self._scope, entry, self._configured)._replace(timeout=self._timeout)

    def ask(self, names: list[str], progress: Progress) -> None:
        for name in names:
            with suppress(Refused):  # a version that the user installed elsewhere becomes approved here
                trust.require_approved(self.source(name), self._entries[name].pin)
        sources = list(set(map(self.source, names)))
        self._listings = dict(zip(sources, parallel_map(list_source, sources, progress=progress), strict=True))

    def latest(self, name: str, choice: str = "") -> Fetched:
        """`choice` says which of the source's skills of that name to follow, in place of the locked one."""
        return fetch_offer(self._scope, *self._offer(name, choice))

    def locked(self, name: str, copy: edits.LocalCopy) -> Tree:
        """Exactly the locked files. Whoever wrote their hashes knew the bytes, so the source needs no approval."""
        entry = self._entries[name]
        source = source_of(self._scope, entry, self._configured)._replace(timeout=self._timeout)
        tree = edits.files_of(entry.version, copy.contents.files)
        try:
            if len(tree) < len(entry.version.files):
                tree |= edits.files_of(entry.version, fetch_skill(source, entry.pin, entry.version.files))
            if lacking := entry.version.files.keys() - tree.keys():
                raise Refused(f"the source's copy of {min(lacking)} does not have the locked hash")
        except Refused as error:
            trust.require_approved(source, entry.pin)  # the cause could tell what a private folder holds
            raise Refused(f"{error}. `update` takes the latest version") from error
        return tree

    def base(self, name: str, copy: edits.LocalCopy) -> Tree:
        if copy.edits and copy.base.files == self._entries[name].version.files:
            with suppress(Refused):
                return self.locked(name, copy)
        return edits.files_of(copy.base, copy.contents.files)

    def status(self, name: str, *, with_diff: bool) -> Status:
        entry = self._entries[name]
        copy = edits.inspect(self._scope, name, entry.version)
        status = Status(name, entry.source or entry.url, entry.revision, entry.revision, False, copy.state)
        try:
            _, offer = self._offer(name)
            if (offer.pin.commit or offer.pin.digest) == (entry.pin.commit or entry.pin.digest):  # spare the download
                return status
            latest = self.latest(name)
        except Refused as error:
            return status._replace(latest=None, problem=str(error))
        status = status._replace(latest=latest.entry.revision, outdated=not entry.version.is_same(latest.entry.version))
        if with_diff and status.outdated:
            old = copy.contents.files  # it stands in for locked files that cannot be had
            with suppress(Refused):
                old = self.locked(name, copy)
            status = status._replace(diff="\n".join([*review.differences(copy.folder.name, old, latest.tree), ""]))
        return status

    def new_skills(self) -> dict[str, list[str]]:
        sources = {name: self.source(name) for name in self._entries}
        found: dict[str, list[str]] = {}
        for source, listing in self._listings.items():
            pins = [entry.pin for name, entry in self._entries.items() if sources[name] == source]
            for offer in added_since(listing, pins) if isinstance(listing, Listing) else ():
                if offer.name not in self._entries:
                    found.setdefault(source.name, []).append(offer.skill.name)
        return found

    def _offer(self, name: str, choice: str = "") -> tuple[Source, Offer]:
        source, entry = self.source(name), self._entries[name]
        trust.require_approved(source, entry.pin)
        listing = self._listings[source]
        if isinstance(listing, ForgeError):
            raise Refused(f"its source {source.name} cannot be read: {listing}")
        offer = find_offer(listing, choice) if choice else locked_offer(listing, name, entry)
        if offer.name.casefold() != name.casefold():
            raise Refused(f"{choice} is a skill named {offer.name!r}")
        return listing.source, offer


def source_of(scope: Scope, entry: Entry, known: Mapping[str, Source]) -> Source:
    """The locked source, with the credentials of a setting that has its address. If the names match, its ref too."""
    locked = resolve.make_source(scope.workspace, entry.url, scope.top, entry.source, entry.type, entry.ref)
    if (named := known.get(entry.source)) and named.shown == locked.shown:
        return named._replace(type=entry.type)
    for source in known.values():
        if source.shown == entry.url:
            return locked._replace(location=source.location, named_in=source.named_in)
    return locked._replace(named_in=lock_path(scope.top))
