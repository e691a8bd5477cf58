"""Installing, restoring, updating and removing skills, without losing anyone's edits.

Each first makes a `Plan`, which may download, so that a slow source never holds the project's lock.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from forge_skills.errors import ForgeError
from forge_skills.files import is_below, read_own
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
from forge_skills.install.lockfile import Entry
from forge_skills.install.merging import merge_lock
from forge_skills.install.transaction import Batch, changing, holding_lock, refresh_registry
from forge_skills.settings import Workspace
from forge_skills.skills.model import Skill
from forge_skills.skills.names import Names, spelling
from forge_skills.skills.scan import scan
from forge_skills.sources.addresses import Refused, folder_key, folder_name
from forge_skills.sources.listing import list_source, place_of
from forge_skills.sources.parallel import parallel_map
from forge_skills.sources.records import TIMEOUT, Listing, Offer, Source
from forge_skills.sources.resolve import configured_sources
from forge_skills.sources.tree import Tree, differences, oddities, script_notes, some_of
from forge_skills.sources.trust import approve
from forge_skills.text import parse_json


class Outcome(NamedTuple):
    name: str
    state: str  # installed, restored, updated, removed, unchanged or failed
    message: str
    notes: tuple[str, ...] = ()


class Plan(NamedTuple):
    """A change to one skill, with all that it needs at hand."""

    apply: Callable[[Batch], Outcome]
    tree: Tree | None = None  # the files that it holds in memory


# Installing a skill that the project does not have yet. Nothing is ever overwritten.


def install(batch: Batch, fetched: Fetched, before: Names, links: Sequence[str], *, hide: bool) -> Entry:
    """With `hide`, a skill of the same name under another root is no obstacle. The caller makes the links."""
    name = fetched.name
    _require_new(batch, before, fetched, hide=hide)
    for agent in links:
        require_linkable(batch.project, name, agent)
    locked = batch.lock.entries.get(name)
    entry = _with_links(fetched.entry, [*links, *(locked.links if locked else ())])
    batch.swap(name, entry, fetched.tree, {})
    state.remember(skill_folder(batch.project, name), entry, fetched.tree)
    return entry


def is_installed(project: str, locked: Mapping[str, Entry], listing: Listing, offer: Offer) -> bool:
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


def add_links(batch: Batch, name: str, links: Sequence[str]) -> list[str]:
    """Link a skill that is installed already. Return why a link is not there."""
    entry = batch.lock.entries.get(name)
    if entry is None:
        raise ForgeError(f"Another command removed {name} meanwhile. Run this one again.")
    for agent in links:
        require_linkable(batch.project, name, agent)
    batch.relock(name, _with_links(entry, links))
    return make_links(batch.project, name, links)


def _with_links(entry: Entry, links: Sequence[str]) -> Entry:
    return entry._replace(links=tuple(sorted({*entry.links, *links})))


def _repository(url: str) -> str:
    return url.rstrip("/").removesuffix(".git")


def _require_new(batch: Batch, before: Names, fetched: Fetched, *, hide: bool) -> None:
    name, parent = fetched.name, skills_folder(batch.project)
    other = batch.lock.holder(name)
    taken = os.path.join(parent, batch.folders.get(folder_key(name), folder_name(other or name)))
    is_taken = os.path.lexists(taken)
    if other is not None:
        entry = batch.lock.entries[other]
        is_same = (other, entry.url, entry.pin.path) == (name, fetched.entry.url, fetched.entry.pin.path)
        if is_taken or not is_same:
            verb = "update" if is_taken else "restore"
            origin = f"{entry.url}#{entry.ref}" if entry.ref else entry.url
            if entry.pin.path:
                origin += f" ({entry.pin.path})"
            raise ForgeError(
                f"{other} is already installed from {origin}. "
                f"Run `forge skill {verb} {other}`, or `forge skill remove {other}` first."
            )
    if is_taken:
        raise ForgeError(f"{taken} already exists, and forge did not install it. Move or rename it first.")
    for skill in map(before.listed.get, (name, fetched.skill.name)):
        if skill and (not hide or skill.root == parent):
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
        known = configured_sources(workspace)
        self._sources: dict[str, list[Source]] = {}
        for name, entry in entries.items():
            possible = [_source_now(workspace, entry, known)] if entry else list(known.values())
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
            for offer in listing.named(name).offers
            if offer.name == name and choice in ("", offer.skill.name, offer.pin.path)
        ]
        if len(found) != 1:
            raise Refused(f"forge did not install it, and the configured sources offer {len(found)} of that name")
        return found[0]


def _source_now(workspace: Workspace, entry: Entry, known: Mapping[str, Source]) -> Source:
    """Follow a source that the project's settings have moved. A user's source of the same name may be unrelated."""
    if entry.source in workspace.settings.project_sources:
        return known[entry.source]
    return source_of(workspace, entry, known)


# Looking after the skills that are installed.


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


def managed_by_another_tool(project: str) -> list[str]:
    """The skills in the lock file of the `skills` command."""
    path = os.path.join(project, "skills-lock.json")
    if not os.path.lexists(path):
        return []
    try:
        return sorted(parse_json(read_own(path, project), comments=True)["skills"].keys())
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise Refused("it is not a JSON file of the project's own with a table of skills") from error


def merge_conflict(workspace: Workspace) -> list[str]:
    """Merge a lock file that git left in conflict. Return what to tell the user."""
    project = workspace.require_project()
    with holding_lock(project):  # what a killed run left can be settled only once the file is sound
        notes = merge_lock(project)
        return [*notes, *refresh_registry(workspace)] if notes else []


def select(workspace: Workspace, names: Sequence[str]) -> dict[str, Entry | None]:
    """The named skills, or all that are locked. None marks a folder in .forge/skills that forge did not install."""
    with changing(workspace) as batch:
        entries = batch.lock.entries
    upgrade_state(workspace, entries)
    chosen: dict[str, Entry | None] = {} if names else dict(entries)
    for word in names:
        name = word if word in entries else _resolve(workspace, word, entries)
        chosen[name] = entries.get(name)
    return chosen


def upgrade_state(workspace: Workspace, entries: Mapping[str, Entry]) -> None:
    """Take over what version 0.1.0 kept. An install that it made counts as the user's word for the source."""
    state.tidy_state()
    for name, entry in entries.items():
        if state.was_installed_earlier(skill_folder(workspace.require_project(), name), entry):
            approve(source_of(workspace, entry, {}))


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
    if skill := Names(scan(workspace)).get(word):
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


class Maintainer:
    """Plans the changes of one command to skills that are installed."""

    def __init__(
        self, workspace: Workspace, names: Sequence[str], *, timeout: float = TIMEOUT, force: bool = False
    ) -> None:
        self._workspace, self._project = workspace, workspace.require_project()
        self._force, self._timeout = force, timeout
        self.chosen = select(workspace, names)
        self._sources = configured_sources(workspace)
        self._list_once = cache(list_source)

    def diff(self, name: str, upstream: Upstream) -> str:
        """What an update would change. If the locked files cannot be had, the local copy stands in for them."""
        entry = self.chosen[name]
        assert entry
        try:
            old = self._locked_tree(name, entry)
        except Refused:
            old = locked_files(skill_folder(self._project, name), entry)
        return "".join(f"{line}\n" for line in differences(folder_name(name), old, upstream.latest(name).tree))

    def _locked_tree(self, name: str, entry: Entry) -> Tree:
        source = source_of(self._workspace, entry, self._sources)._replace(timeout=self._timeout)
        at_hand = locked_files(skill_folder(self._project, name), entry)
        return fetch_locked(source, name, entry, at_hand, self._list_once)

    def restore(self, name: str) -> Plan:
        entry = self.chosen[name]
        if entry is None:
            raise ForgeError(f"forge did not install {name}, so the lock has nothing to restore. Name another skill.")
        if is_exact(skill_folder(self._project, name), entry):
            return _no_change(name, entry, f"{name} already matches the lock file.")
        tree = self._locked_tree(name, entry)

        def apply(batch: Batch) -> Outcome:
            notes = _replace(batch, name, entry, entry, tree, force=self._force, refill=True) + _file_notes(name, tree)
            outcome = Outcome(name, "restored", f"Restored {name} at {entry.revision}.", notes)
            return _with_links_mended(batch, entry, outcome)

        return Plan(apply, tree)

    def update(self, name: str, upstream: Upstream, choice: str = "") -> Plan:
        entry = self.chosen[name]
        if entry is None and not self._force:
            raise _not_ours(name)
        latest = upstream.latest(name, choice)
        new = latest.entry._replace(links=entry.links if entry else ())
        has_moved = entry and entry.pin.type != "index" and place_of(entry.pin) != place_of(new.pin)
        if entry and is_current(entry, new) and (entry.url, entry.ref) == (new.url, new.ref) and not has_moved:
            local = local_state(skill_folder(self._project, name), entry)
            if local == "unchanged":
                return _no_change(name, entry, f"{name} is up to date.")
            if local == "edited" and not self._force:
                return _no_change(name, entry, f"{name} has no newer version. Its local edits were left alone.")
        before = f" from {entry.revision}" if entry and entry.revision != new.revision else ""
        message = f"Updated {name}{before} to {new.revision}."
        if entry and has_moved:
            message += f" It now comes from {place_of(new.pin)}, in place of {place_of(entry.pin)}."
        notes = _file_notes(name, latest.tree)
        if latest.skill.required_sub_skills and (missing := missing_skills(latest.skill, self._names)):
            notes += (f"{name} needs skills that you do not have: {', '.join(missing)}.",)

        def apply(batch: Batch) -> Outcome:
            discarded = _replace(batch, name, entry, new, latest.tree, force=self._force)
            return _with_links_mended(batch, new, Outcome(name, "updated", message, discarded + notes))

        return Plan(apply, latest.tree)

    def remove(self, name: str) -> Plan:
        folder = skill_folder(self._project, name)
        users = {}  # the other skills that need this one, or one within it, by any name that `delegate` takes
        for skill, need, found in self._needs:
            is_ours = is_below(found.path or "", folder) if found else spelling(need) == spelling(name)
            if is_ours and not is_below(skill.path or "", folder):
                users[skill.name] = skill

        def apply(batch: Batch) -> Outcome:
            notes = _replace(batch, name, self.chosen[name], None, None, force=self._force)
            if left := [user for user, skill in users.items() if os.path.exists(skill.file)]:
                notes += (f"{name} is needed by {', '.join(left)}.",)
            return Outcome(name, "removed", f"Removed {name}.", notes)

        return Plan(apply)

    @cached_property
    def _names(self) -> Names:
        return Names(scan(self._workspace))

    @cached_property
    def _needs(self) -> list[tuple[Skill, str, Skill | None]]:
        """Each skill that requires another, the name that it gives, and the skill of that name."""
        needs = []
        for skill in self._names.catalog.skills:
            needs += [(skill, name, self._names.required(name, skill)) for name in skill.required_sub_skills]
        return needs


def missing_skills(skill: Skill, names: Names) -> list[str]:
    """The skills that it needs and that `delegate` would not find."""
    return [name for name in skill.required_sub_skills if names.required(name, skill) is None]


def _no_change(name: str, entry: Entry, message: str) -> Plan:
    return Plan(lambda batch: _with_links_mended(batch, entry, Outcome(name, "unchanged", message)))


def _with_links_mended(batch: Batch, entry: Entry, outcome: Outcome) -> Outcome:
    project, name = batch.project, outcome.name
    missing = [agent for agent in entry.links if not is_linked(project, name, agent)]
    failures = make_links(project, name, missing)
    if made := [agent for agent in missing if is_linked(project, name, agent)]:
        message = f"{outcome.message} Linked it for {', '.join(made)}."
        outcome = outcome._replace(state="restored" if outcome.state == "unchanged" else outcome.state, message=message)
    return outcome._replace(notes=(*outcome.notes, *failures))


def _not_ours(name: str) -> ForgeError:
    return ForgeError(f"forge did not install {name}, so it was left alone. Pass --force to discard it.")


def _replace(
    batch: Batch,
    name: str,
    old: Entry | None,
    new: Entry | None,
    tree: Tree | None,
    *,
    force: bool,
    refill: bool = False,
) -> tuple[str, ...]:
    """Look for work that would be lost, then swap. With `refill`, deleted files are not edits. Return notes."""
    if batch.lock.entries.get(name) not in (old, new):
        raise ForgeError(f"Another command changed {name} meanwhile. Run this one again.")
    folder, locked = skill_folder(batch.project, name), old.files if old else {}
    present = present_hashes(folder, locked)
    lost = edits(present, locked)
    if old and (present == state.last_installed(folder) or (new and present == new.files)):
        lost = []  # a pull has changed the lock file or the folder
    if refill and present.items() <= locked.items():
        lost = []
    if old is None and not force:
        raise _not_ours(name)
    if lost and not force:
        raise ForgeError(
            f"{name} has local edits ({some_of(lost)}), so it was left alone. Pass --force to discard them."
        )
    copy = state.set_aside(folder) if lost and not os.path.islink(folder) else None
    batch.swap(name, new, tree, present)
    if new and tree:
        state.remember(folder, new, tree)
    else:
        state.forget(folder)
    return (f"The discarded copy of {name} is in {copy}.",) if copy else ()


def _file_notes(name: str, tree: Tree) -> tuple[str, ...]:
    return (*script_notes(name, tree), *oddities(name, tree))
