"""Installing skills that are not there yet. Nothing is ever overwritten."""

import os
from collections.abc import Callable, Sequence

from ..agents.hook_files import agents_to_wire
from ..agents.table import PROFILES
from ..errors import ForgeError
from ..places import portable
from ..skills.model import Skill
from ..skills.names import Names
from ..skills.scan import scan
from ..sources import addresses, paths, trust
from ..sources.parallel import Progress
from ..sources.records import Listing, Offer, Source
from ..text import some_of
from . import edits, fetch, review, state
from .lockfile import LINKABLE, Entry
from .scope import Scope
from .transaction import Outcome, Transaction


class Installer(Transaction):
    def __init__(self, scope: Scope, progress: Progress, links: Sequence[str] | None = None, *, hide: bool) -> None:
        """With no `links`, the agents are those that `init` would wire. `hide` allows a namesake under another root."""
        super().__init__(scope, progress)
        self._hide, self._asked_links = hide, links or ()
        self._links = [agent.key for agent in agents_to_wire(scope.workspace.project)] if links is None else links
        self._listed = Names(scan(scope.workspace)).listed  # first, so that a skill within another can follow it
        self._locked_names: dict[str, str] = {}  # by `folder_key`
        self._skills: dict[str, Skill] = {}

    def add(self, words: Sequence[str], find: Callable[[str], tuple[Listing, str | None]]) -> None:
        """`find` gives the source that a word stands for, and the name within it."""
        with self.running():
            self._locked_names = {paths.folder_key(name): name for name in self.entries}
            self.each("install", list(dict.fromkeys(words)), lambda word: self._add(*find(word)))
        names = Names(scan(self.scope.workspace))  # last, since a later skill may be what an earlier one needs
        for position, outcome in enumerate(self.outcomes):
            if outcome.state == "installed":
                self.outcomes[position] = _with_needs(outcome, self._skills[outcome.name], names)

    def _add(self, listing: Listing, word: str | None) -> Outcome:
        source = self._as_locked(listing.source)
        there = [offer for offer in listing.named(word or "").offers if self._is_installed(source, offer)]
        offer = there[0] if there else fetch.find_offer(listing, word)
        name, pin = offer.name, offer.pin
        trust.require_approved(source, pin)
        if self._is_installed(source, offer):
            self.relock(name, _with_links(self.entries[name], self._asked_links))
            outcome = Outcome(name, "unchanged", f"{name} is already installed.")
        else:
            outcome = self._install(name, fetch.fetch_offer(self.scope, source, offer))
            pin = self.entries[name].pin
        if not self.scope.is_user:
            trust.approve(source, pin)
        return outcome

    def _as_locked(self, source: Source) -> Source:
        """The user's lock file must not lean on the project that the command ran in."""
        if self.scope.is_user and not addresses.scheme_of(source.location):
            source = source._replace(shown=portable(source.location))
        if self.scope.is_user and source.named_in:
            source = source._replace(setting="")
        return source

    def _is_installed(self, source: Source, offer: Offer) -> bool:
        entry = self.entries.get(offer.name)
        if entry is None or (entry.url, entry.ref) != (source.shown, source.ref):
            return False
        return fetch.is_locked_offer(offer, entry) and self.scope.folder(offer.name).is_dir()

    def _install(self, name: str, fetched: fetch.Fetched) -> Outcome:
        copy = edits.inspect(self.scope, name, fetched.entry.version)
        self._require_new(name, fetched, copy)
        locked = self.entries.get(name)
        entry = _with_links(fetched.entry, [*self._links, *(locked.links if locked else ())])
        if copy.state == "missing":
            self.swap(copy, fetched.tree)
        self.record(name, entry, fetched.tree)
        self._locked_names[paths.folder_key(name)] = name
        self._skills[name] = fetched.skill
        place = portable(copy.folder, self.scope.workspace.project)
        message = f"Installed {name} in {place} from {entry.url} at {entry.revision}."
        notes = review.file_notes(name, fetched.tree)
        for agent in LINKABLE:
            expected = f"{PROFILES[agent].project_folder}/skills/{copy.folder.name}/"
            if agent not in entry.links and any(expected.encode() in data for data in fetched.tree.values()):
                notes.append(f"{name} expects its files in {expected}. Add it again with `--link {agent}`.")
        details = {"folder": str(copy.folder), "lock": entry.as_json(), "scripts": review.scripts_in(fetched.tree)}
        return Outcome(name, "installed", message, notes, details | {"missing_files": review.links_out(fetched.tree)})

    def _require_new(self, name: str, fetched: fetch.Fetched, copy: edits.LocalCopy) -> None:
        if other := self._locked_names.get(paths.folder_key(name)):
            entry = self.entries[other]
            is_same = (other, entry.url, entry.pin.path) == (name, fetched.entry.url, fetched.entry.pin.path)
            if copy.state != "missing" or not is_same:
                raise ForgeError(f"{other} is already installed from {entry.url}. Update it, or remove it first.")
        elif copy.state == "unchanged" or (copy.edits and state.placed(copy.folder) == fetched.entry.version):
            return  # an earlier run stopped before it wrote the lock file
        if copy.state != "missing":
            raise ForgeError(f"{copy.folder} already exists, and the lock file does not have it. Move it first.")
        for skill in filter(None, map(self._listed.get, (name, fetched.skill.name))):
            if not self._hide or skill.root == str(self.scope.skills_folder):
                advice = "Rename it, or if it is under another root, pass --force to hide it."
                raise ForgeError(f"A skill named {skill.name} already exists at {skill.path or skill.server}. {advice}")


def _with_links(entry: Entry, links: Sequence[str]) -> Entry:
    return entry._replace(links=tuple(sorted({*entry.links, *links})))


def _with_needs(outcome: Outcome, skill: Skill, names: Names) -> Outcome:
    lines, files = [outcome.message], []
    for path in outcome.details["missing_files"]:  # a link works only if it leads into another installed skill
        if path.startswith("../../") or not os.path.exists(os.path.join(outcome.details["folder"], path)):
            files.append(path)
    if files:
        lines.append(f"It links to files outside its folder, which were not installed: {some_of(files)}")
    missing = [need for need in skill.required_sub_skills if names.required(need, skill) is None]
    if needed := [f"{need} (missing)" if need in missing else need for need in skill.required_sub_skills]:
        lines.append(f"It needs other skills, which forge does not install unasked: {', '.join(needed)}")
    if skill.required_mcp:
        lines.append(f"It needs MCP servers: {', '.join(skill.required_mcp)}")
    needs = {"required_sub_skills": skill.required_sub_skills, "missing_sub_skills": missing, "missing_files": files}
    return outcome._replace(message="\n".join(lines), details={**outcome.details, **needs})
