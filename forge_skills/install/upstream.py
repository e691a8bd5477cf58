"""Asking the sources of installed skills for their locked and their latest versions."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from forge_skills.errors import ForgeError
from forge_skills.install.choosing import find_offer, locked_offer
from forge_skills.install.fetch import Fetched, fetch_locked, fetch_offer, files_of, source_of
from forge_skills.install.local_copy import LocalCopy, inspect
from forge_skills.install.lockfile import Entry
from forge_skills.install.review import differences
from forge_skills.install.scope import Scope
from forge_skills.install.transaction import Progress
from forge_skills.sources.fetch import look_again
from forge_skills.sources.listing import added_since, list_source
from forge_skills.sources.parallel import parallel_map
from forge_skills.sources.records import Listing, Offer, Pin, Refused, Source
from forge_skills.sources.resolve import configured_sources
from forge_skills.sources.tree import Tree
from forge_skills.sources.trust import approve, require_approved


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
        self._configured = configured_sources(scope.workspace)
        self._listings: dict[Source, Listing | ForgeError] = {}
        self._list_once = cache(list_source)
        look_again()

    def ask(self, names: list[str], progress: Progress) -> None:
        """List the sources of these skills, each once and all at a time."""
        for name in self._entries.keys() & names:
            with suppress(Refused):  # a version that the user installed elsewhere becomes approved here
                require_approved(self._sources(name)[0], self._entries[name].pin)
        sources = list({source for name in names for source in self._sources(name)})
        self._listings = dict(zip(sources, parallel_map(list_source, sources, progress=progress), strict=True))

    def latest(self, name: str, choice: str = "") -> Fetched:
        """`choice` says which of the source's skills of that name to follow, in place of the locked one."""
        return fetch_offer(self._scope, *self._offer(name, choice))

    def approve(self, name: str, entry: Entry) -> None:
        approve(self._sources(name)[0], entry.pin)

    def locked(self, name: str, copy: LocalCopy) -> Tree:
        entry = self._entries[name]
        source = source_of(self._scope, entry, self._configured)._replace(timeout=self._timeout)
        return fetch_locked(source, name, entry, copy.contents.files, self._list_once)

    def base(self, name: str, copy: LocalCopy) -> Tree:
        """As much as can be had of the version that a folder started from."""
        if copy.base.files == self._entries[name].version.files:
            with suppress(Refused):
                return self.locked(name, copy)
        return files_of(copy.base, copy.contents.files)

    def status(self, name: str, *, with_diff: bool) -> Status:
        if name not in self._entries:
            return Status(name, "", "", None, False, "edited", "forge did not install it")
        entry = self._entries[name]
        copy = inspect(self._scope, name, entry.version)
        status = Status(name, entry.source or entry.url, entry.revision, entry.revision, False, copy.state)
        try:
            _, offer = self._offer(name)
            if (offer.pin.commit or offer.pin.digest) == (entry.pin.commit or entry.pin.digest):  # spare the download
                return status
            latest = self.latest(name)
        except Refused as error:
            return status._replace(latest=None, problem=str(error))
        status = status._replace(latest=latest.entry.revision, outdated=not entry.version.is_same(latest.entry.version))
        if not (with_diff and status.outdated):
            return status
        old = copy.contents.files  # it stands in for locked files that cannot be had
        with suppress(Refused):
            old = self.locked(name, copy)
        return status._replace(diff="".join(f"{line}\n" for line in differences(copy.folder.name, old, latest.tree)))

    def new_skills(self) -> dict[str, list[str]]:
        """By source, the names of what it has gained."""
        pins: dict[Source, list[Pin]] = {}
        for name, entry in self._entries.items():
            pins.setdefault(self._sources(name)[0], []).append(entry.pin)
        found: dict[str, list[str]] = {}
        for source, locked in pins.items():
            if isinstance(listing := self._listings.get(source), Listing):
                for offer in added_since(listing, locked):
                    if offer.name not in self._entries:
                        found.setdefault(source.name, []).append(offer.skill.name)
        return found

    def _sources(self, name: str) -> list[Source]:
        """The project's settings may have moved a source. A user's source of the same name may be unrelated."""
        entry = self._entries.get(name)
        if entry is None:
            sources = list(self._configured.values())
        elif entry.source in self._scope.workspace.settings.project_sources:
            sources = [self._configured[entry.source]]
        else:
            sources = [source_of(self._scope, entry, self._configured)]
        return [source._replace(timeout=self._timeout) for source in sources]

    def _offer(self, name: str, choice: str = "") -> tuple[Source, Offer]:
        sources = self._sources(name)
        if entry := self._entries.get(name):
            require_approved(sources[0], entry.pin)
        else:
            sources = [source for source in sources if self._has(source, name)]
            if len(sources) != 1:
                raise Refused(f"forge did not install it, and {len(sources)} of the configured sources offer it")
        listing = self._listings[sources[0]]
        if isinstance(listing, ForgeError):
            raise Refused(f"its source {sources[0].name} cannot be read: {listing}")
        offer = locked_offer(listing, name, entry) if entry and not choice else find_offer(listing, choice or name)
        if offer.name.casefold() != name.casefold():
            raise Refused(f"{choice} is a skill named {offer.name!r}")
        return listing.source, offer

    def _has(self, source: Source, name: str) -> bool:
        listing = self._listings[source]
        return isinstance(listing, Listing) and bool(listing.named(name).offers)
