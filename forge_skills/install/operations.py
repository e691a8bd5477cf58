"""Restoring, updating and removing skills, without losing anyone's edits."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from forge_skills.catalog.names import Requirements, look_up, spelling
from forge_skills.catalog.scan import scan
from forge_skills.core.errors import ForgeError
from forge_skills.core.files import is_below
from forge_skills.core.model import Catalog
from forge_skills.core.settings import Workspace
from forge_skills.install import state
from forge_skills.install.fetch import Fetched, fetch_locked, fetch_offer, find_offer, locked_offer, source_of
from forge_skills.install.installed import (
    edits,
    is_exact,
    is_linked,
    local_state,
    locked_files,
    make_links,
    present_hashes,
    require_linkable,
    skill_folder,
    skills_folder,
)
from forge_skills.install.lockfile import Entry, read_lock
from forge_skills.install.merging import merge_lock
from forge_skills.install.transaction import changing, refresh_registry, relock, swap
from forge_skills.sources.addresses import Refused, folded, folder_key, folder_name
from forge_skills.sources.listing import list_source, place_of
from forge_skills.sources.parallel import parallel_map
from forge_skills.sources.records import Listing, Offer, Source
from forge_skills.sources.resolve import configured_sources
from forge_skills.sources.tree import Tree, oddities, script_notes

# Installing a skill that the project does not have yet. Nothing is ever overwritten.


class Installed(NamedTuple):
    fetched: Fetched
    folder: str
    warnings: list[str]
    unlinked: list[str]  # why a link that was asked for is not there


def install(workspace: Workspace, fetched: Fetched, catalog: Catalog, links: Sequence[str], *, hide: bool) -> Installed:
    """With `hide`, a skill of the same name under another root of the `catalog` is no obstacle."""
    project, name = workspace.require_project(), fetched.name
    with changing(workspace):
        locked = read_lock(project)
        _require_new(project, locked, catalog, fetched, hide=hide)
        for agent in links:
            require_linkable(project, name, agent)
        entry = _with_links(fetched.entry, [*links, *(locked[name].links if name in locked else ())])
        warnings = swap(workspace, name, entry, fetched.tree, {})
        folder = skill_folder(project, name)
        state.remember(folder, entry, fetched.tree)
        return Installed(fetched._replace(entry=entry), folder, warnings, make_links(project, name, entry.links))


def is_installed(project: str, locked: dict[str, Entry], listing: Listing, offer: Offer) -> bool:
    """Whether this very skill is in the project, at whatever version."""
    entry, source = locked.get(offer.name), listing.source
    if entry is None or not os.path.isdir(skill_folder(project, offer.name)):
        return False
    is_same_ref = entry.ref == source.ref or entry.pin.commit == offer.pin.commit  # a browser names the default branch
    if _repository(entry.url) != _repository(source.shown) or not is_same_ref:
        return False
    if entry.pin.type == "index" and entry.name == offer.skill.name:  # its address changes with each version
        return True
    return place_of(entry.pin) == place_of(offer.pin)


def add_links(workspace: Workspace, name: str, links: Sequence[str]) -> list[str]:
    """Link a skill that is installed already. Return why a link is not there."""
    project = workspace.require_project()
    with changing(workspace):
        entry = read_lock(project).get(name)
        if entry is None:
            raise ForgeError(f"Another command removed {name} meanwhile. Run this one again.")
        for agent in links:
            require_linkable(project, name, agent)
        relock(project, name, _with_links(entry, links))
        return make_links(project, name, links)


def _with_links(entry: Entry, links: Sequence[str]) -> Entry:
    return entry._replace(links=tuple(sorted({*entry.links, *links})))


def _repository(url: str) -> str:
    return url.rstrip("/").removesuffix(".git")


def _require_new(project: str, locked: dict[str, Entry], catalog: Catalog, fetched: Fetched, *, hide: bool) -> None:
    name, folder = fetched.name, skill_folder(project, fetched.name)
    parent, wanted = os.path.dirname(folder), folder_key(name)
    neighbours = os.listdir(parent) if os.path.isdir(parent) else []
    taken = next((os.path.join(parent, other) for other in neighbours if folded(other) == wanted), None)
    for other, entry in locked.items():
        if folder_key(other) != wanted:
            continue
        is_same = (other, entry.url, entry.pin.path) == (name, fetched.entry.url, fetched.entry.pin.path)
        if taken or not is_same:
            verb = "update" if taken else "restore"
            origin = f"{entry.url}#{entry.ref}" if entry.ref else entry.url
            if entry.pin.path:
                origin += f" ({entry.pin.path})"
            raise ForgeError(
                f"{other} is already installed from {origin}. "
                f"Run `forge skill {verb} {other}`, or `forge skill remove {other}` first."
            )
    if taken:
        raise ForgeError(f"{taken} already exists, and forge did not install it. Move or rename it first.")
    for skill in catalog.skills:
        if skill.name in (name, fetched.skill.name) and (not hide or skill.root == parent):
            advice = "Rename it first" if skill.root == parent else "Pass --force to have this project use the new one"
            raise ForgeError(f"A skill named {skill.name} already exists at {skill.path or skill.server}. {advice}.")


# Asking the sources of installed skills for their latest versions.


class Status(NamedTuple):
    name: str
    source: str
    locked: str
    latest: str | None
    outdated: bool
    local: str  # unchanged, edited, stale or missing
    problem: str | None  # why the latest version is not known


def is_current(locked: Entry, latest: Entry) -> bool:
    """A new commit or a repacked archive is no update unless it changes this skill's files."""
    return locked.files == latest.files and (locked.executable == latest.executable or os.name == "nt")


class Upstream:
    """Lists each source once, in parallel."""

    def __init__(
        self,
        workspace: Workspace,
        entries: Mapping[str, Entry | None],
        timeout: float,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        self._workspace, self._entries = workspace, entries
        known = list(configured_sources(workspace).values())
        self._sources: dict[str, list[Source]] = {}
        for name, entry in entries.items():
            possible = [_source_now(workspace, entry)] if entry else known
            self._sources[name] = [source._replace(timeout=timeout) for source in possible]
        sources = list({source for some in self._sources.values() for source in some})
        self._listings = dict(zip(sources, parallel_map(list_source, sources, progress=progress), strict=True))

    def latest(self, name: str, choice: str = "") -> Fetched:
        """`choice` says which of the source's skills of that name to follow, in place of the locked one."""
        return fetch_offer(self._workspace, *self._offer(name, choice))

    def status(self, name: str) -> Status:
        entry = self._entries[name]
        if entry is None:
            return Status(name, "", "", None, False, "edited", "forge did not install it")
        local = local_state(skill_folder(self._workspace.require_project(), name), entry)
        known = Status(name, entry.source or entry.url, entry.revision, entry.revision, False, local, None)
        try:
            _, offer = self._offer(name)
            pin = offer.pin
            if (pin.commit or pin.digest) == (entry.pin.commit or entry.pin.digest):  # no need to download it
                return known
            latest = self.latest(name).entry
        except Refused as error:
            return known._replace(latest=None, problem=str(error))
        return known._replace(latest=latest.revision, outdated=not is_current(entry, latest))

    def _offer(self, name: str, choice: str = "") -> tuple[Source, Offer]:
        if entry := self._entries[name]:
            (source,) = self._sources[name]
            listing = self._listings[source]
            if isinstance(listing, ForgeError):
                raise Refused(f"its source {source.name} cannot be read: {listing}")
            offer = find_offer(listing, choice) if choice else locked_offer(listing, name, entry)
            if offer.name.casefold() != name.casefold():
                raise Refused(f"{choice} is a skill named {offer.name!r}")
            return listing.source, offer
        found = [
            (listing.source, offer)
            for source in self._sources[name]
            if isinstance(listing := self._listings[source], Listing)
            for offer in listing.offers
            if offer.name == name and choice in ("", offer.skill.name, offer.pin.path)
        ]
        if len(found) != 1:
            raise Refused(f"forge did not install it, and the configured sources offer {len(found)} of that name")
        return found[0]


def _source_now(workspace: Workspace, entry: Entry) -> Source:
    """Follow a source that the project's settings have moved. A user's source of the same name may be unrelated."""
    if entry.source in workspace.settings.project_sources:
        return configured_sources(workspace)[entry.source]
    return source_of(workspace, entry)


_EDITS_SHOWN = 5


class Outcome(NamedTuple):
    name: str
    state: str  # installed, restored, updated, removed, unchanged or failed
    message: str
    notes: tuple[str, ...] = ()


class Listed(NamedTuple):
    name: str
    source: str  # its name in the settings, else its address
    url: str
    ref: str
    path: str  # within the source
    locked: str
    local: str
    folder: str
    links: tuple[str, ...]


def inventory(workspace: Workspace) -> list[Listed]:
    rows = []
    for name, entry in select(workspace, ()).items():
        assert entry
        folder = skill_folder(workspace.require_project(), name)
        source, local = entry.source or entry.url, local_state(folder, entry)
        rows.append(
            Listed(name, source, entry.url, entry.ref, entry.pin.path, entry.revision, local, folder, entry.links)
        )
    return rows


def merge_conflict(workspace: Workspace) -> list[str]:
    """Merge a lock file that git left in conflict. Return what to tell the user."""
    with changing(workspace):
        notes = merge_lock(workspace.require_project())
        return [*notes, *refresh_registry(workspace)] if notes else []


def select(workspace: Workspace, names: Sequence[str]) -> dict[str, Entry | None]:
    """The named skills, or all that are locked. None marks a folder in .forge/skills that forge did not install."""
    project = workspace.require_project()
    state.tidy_state()
    with changing(workspace):
        entries = read_lock(project)
    chosen: dict[str, Entry | None] = {} if names else dict(entries)
    for word in names:
        name = word if word in entries else _resolve(workspace, word, entries)
        chosen[name] = entries.get(name)
    return chosen


def _resolve(workspace: Workspace, word: str, entries: dict[str, Entry]) -> str:
    project = workspace.require_project()
    parent = skills_folder(project)
    if os.path.isdir(parent) and word in set(os.listdir(parent)) - set(map(folder_name, entries)):
        entries = {}  # a folder's exact name wins over a locked skill with a similar one
    for name, entry in entries.items():
        if spelling(word) in map(spelling, (name, folder_name(name), entry.name, f"{entry.source}/{name}")):
            return name
    bare = word.removeprefix("/")
    try:
        if os.path.lexists(skill_folder(project, bare)) and "/" not in bare:
            return bare
    except Refused as error:
        raise ForgeError(f"Nothing was changed: {error}. Give a name from .forge/skills.lock.") from error
    if skill := look_up(scan(workspace), word):
        if skill.folder and os.path.dirname(skill.folder) == parent:
            return _resolve(workspace, os.path.basename(skill.folder), entries)
        for name in entries:
            if skill.path and is_below(skill.path, skill_folder(project, name)):
                raise ForgeError(f"{skill.name} is a part of {name}, which forge manages whole. Name {name} instead.")
        raise ForgeError(
            f"forge did not install {word}, and manages only the folders in .forge/skills. "
            f"Change {skill.path or skill.server} yourself."
        )
    known = f"The installed skills are {', '.join(entries)}." if entries else "forge has installed none here."
    raise ForgeError(f"No installed skill named {word!r}. {known}")


def restore(workspace: Workspace, name: str, entry: Entry | None, timeout: float, *, force: bool) -> Outcome:
    if entry is None:
        raise ForgeError(f"forge did not install {name}, so the lock file has nothing to restore. Name another skill.")
    folder = skill_folder(workspace.require_project(), name)
    if is_exact(folder, entry):
        outcome = Outcome(name, "unchanged", f"{name} already matches the lock file.")
    else:
        source = source_of(workspace, entry)._replace(timeout=timeout)
        tree = fetch_locked(source, name, entry, locked_files(folder, entry))
        notes = _replace(workspace, name, entry, entry, tree, force=force, refill=True)
        outcome = Outcome(name, "restored", f"Restored {name} at {entry.revision}.", notes + _file_notes(name, tree))
    return _with_links_mended(workspace, entry, outcome)


def update(
    workspace: Workspace, name: str, entry: Entry | None, upstream: Upstream, *, force: bool, choice: str = ""
) -> Outcome:
    if entry is None and not force:
        raise _not_ours(name)
    folder, latest = skill_folder(workspace.require_project(), name), upstream.latest(name, choice)
    new = latest.entry._replace(links=entry.links if entry else ())
    has_moved = entry and entry.pin.type != "index" and place_of(entry.pin) != place_of(new.pin)
    if entry and is_current(entry, new) and (entry.url, entry.ref) == (new.url, new.ref) and not has_moved:
        local = local_state(folder, entry)
        if local == "unchanged":
            return _with_links_mended(workspace, entry, Outcome(name, "unchanged", f"{name} is up to date."))
        if local == "edited" and not force:
            message = f"{name} has no newer version. Its local edits were left alone."
            return _with_links_mended(workspace, entry, Outcome(name, "unchanged", message))
    notes = _replace(workspace, name, entry, new, latest.tree, force=force) + _file_notes(name, latest.tree)
    if latest.skill.required_sub_skills and (missing := latest.missing_skills(scan(workspace))):
        notes += (f"{name} needs skills that you do not have: {', '.join(missing)}.",)
    before = f" from {entry.revision}" if entry and entry.revision != new.revision else ""
    message = f"Updated {name}{before} to {new.revision}."
    if entry and has_moved:
        message += f" It now comes from {place_of(new.pin)}, in place of {place_of(entry.pin)}."
    return _with_links_mended(workspace, new, Outcome(name, "updated", message, notes))


def remove(workspace: Workspace, name: str, entry: Entry | None, *, force: bool) -> Outcome:
    users = _users(workspace, name)
    notes = _replace(workspace, name, entry, None, None, force=force)
    if users:
        notes += (f"{name} is needed by {', '.join(users)}.",)
    return Outcome(name, "removed", f"Removed {name}.", notes)


def _users(workspace: Workspace, name: str) -> list[str]:
    """The other skills that need this one, or one within it, by any name that `delegate` takes."""
    catalog, folder = scan(workspace), skill_folder(workspace.require_project(), name)
    requirements, users = Requirements(catalog), []
    for skill in catalog.skills:
        for need in skill.required_sub_skills:
            found = requirements.find(need, skill)
            is_ours = is_below(found.path or "", folder) if found else spelling(need) == spelling(name)
            if is_ours and not is_below(skill.path or "", folder):
                users.append(skill.name)
                break
    return users


def _with_links_mended(workspace: Workspace, entry: Entry, outcome: Outcome) -> Outcome:
    project, name = workspace.require_project(), outcome.name
    missing = [agent for agent in entry.links if not is_linked(project, name, agent)]
    if not missing:
        return outcome
    with changing(workspace):
        failures = make_links(project, name, missing)
    if made := [agent for agent in missing if is_linked(project, name, agent)]:
        message = f"{outcome.message} Linked it for {', '.join(made)}."
        outcome = outcome._replace(state="restored" if outcome.state == "unchanged" else outcome.state, message=message)
    return outcome._replace(notes=(*outcome.notes, *failures))


def _not_ours(name: str) -> ForgeError:
    return ForgeError(f"forge did not install {name}, so it was left alone. Pass --force to discard it.")


def _replace(
    workspace: Workspace,
    name: str,
    old: Entry | None,
    new: Entry | None,
    tree: Tree | None,
    *,
    force: bool,
    refill: bool = False,
) -> tuple[str, ...]:
    """Look for work that would be lost, then swap. With `refill`, deleted files are not edits. Return notes."""
    project = workspace.require_project()
    with changing(workspace):
        if read_lock(project).get(name) not in (old, new):
            raise ForgeError(f"Another command changed {name} meanwhile. Run this one again.")
        folder, locked = skill_folder(project, name), old.files if old else {}
        present = present_hashes(folder, locked)
        lost = edits(present, locked)
        if old and (present == state.last_installed(folder) or (new and present == new.files)):
            lost = []  # a pull has changed the lock file or the folder
        if refill and present.items() <= locked.items():
            lost = []
        if old is None and not force:
            raise _not_ours(name)
        if lost and not force:
            shown = ", ".join(lost[:_EDITS_SHOWN]) + (", ..." if len(lost) > _EDITS_SHOWN else "")
            raise ForgeError(f"{name} has local edits ({shown}), so it was left alone. Pass --force to discard them.")
        copy = state.set_aside(folder) if lost and not os.path.islink(folder) else None
        notes = swap(workspace, name, new, tree, present)
    if new and tree:
        state.remember(folder, new, tree)
    else:
        state.forget(folder)
    return (*notes, f"The discarded copy of {name} is in {copy}.") if copy else tuple(notes)


def _file_notes(name: str, tree: Tree) -> tuple[str, ...]:
    return (*script_notes(name, tree), *oddities(name, tree))
