"""Installing skills that are not there yet. Nothing is ever overwritten."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from forge_skills.agents.hook_files import agents_to_wire
from forge_skills.agents.table import PROFILES
from forge_skills.errors import ForgeError
from forge_skills.install import review, state
from forge_skills.install.choosing import Undecided, find_offer, is_locked_offer
from forge_skills.install.fetch import Fetched, fetch_offer
from forge_skills.install.links import free_place
from forge_skills.install.local_copy import LocalCopy, inspect
from forge_skills.install.lockfile import LINKABLE, Entry
from forge_skills.install.scope import Scope
from forge_skills.install.transaction import Outcome, Progress, Transaction, changing
from forge_skills.places import portable
from forge_skills.skills.model import Skill
from forge_skills.skills.names import Names
from forge_skills.skills.scan import scan
from forge_skills.sources.addresses import scheme_of
from forge_skills.sources.listing import place_of
from forge_skills.sources.paths import folder_key
from forge_skills.sources.records import Listing, Offer, Source
from forge_skills.sources.trust import approve
from forge_skills.text import counted

Finder = Callable[[str], tuple[Listing, str | None]]  # for a word that the user gave: a source, and a name in it


class AddOptions(NamedTuple):
    links: Sequence[str] | None = None  # None for the agents that `init` would wire
    hide: bool = False  # whether to install in spite of a namesake under another root

    def command(self, scope: Scope, source: Source) -> str:
        """The command again, less the skills' names."""
        words = ["--no-link"] if self.links == () else []
        for agent in self.links or ():
            words += "--link", agent
        if self.hide:
            words.append("--force")
        return scope.command("add", *words, source.name)


def add(scope: Scope, words: Sequence[str], find: Finder, options: AddOptions, progress: Progress) -> Transaction:
    with changing(scope) as transaction:
        installer = _Installer(transaction, find, options)
        transaction.each("install", list(dict.fromkeys(words)), installer.add, progress)
    names = Names(scan(scope.workspace))  # last, since a later skill may be what an earlier one needs
    for position, outcome in enumerate(transaction.outcomes):
        if outcome.state == "installed":
            transaction.outcomes[position] = _with_needs(outcome, installer.skills[outcome.name], names)
    return transaction


def missing_skills(skill: Skill, names: Names) -> list[str]:
    """The skills that it needs and that `delegate` would not find."""
    return [name for name in skill.required_sub_skills if names.required(name, skill) is None]


class _Installer:
    def __init__(self, transaction: Transaction, find: Finder, options: AddOptions) -> None:
        self._transaction, self._scope = transaction, transaction.scope
        self._find, self._options = find, options
        self._listed = Names(scan(self._scope.workspace)).listed  # first, so that a skill within another can follow it
        self._locked_names = {folder_key(name): name for name in transaction.entries}
        self._links = options.links
        if options.links is None:
            self._links = [agent.key for agent in agents_to_wire(self._scope.workspace.project)]
        self.skills: dict[str, Skill] = {}

    def add(self, word: str) -> Outcome:
        listing, name = self._find(word)
        source = self._as_locked(listing.source)
        there = [offer for offer in listing.named(name or "").offers if self._is_installed(source, offer)]
        try:
            offer = there[0] if there else find_offer(listing, name)
        except Undecided as doubt:
            advice = doubt.advice(self._options.command(self._scope, source))
            raise ForgeError(f"Cannot install {word}: {advice}") from doubt
        for agent in self._options.links or ():  # one that was asked for by name must be possible
            free_place(self._scope, self._scope.folder(offer.name), agent)
        if self._is_installed(source, offer):
            outcome, pin = self._keep(offer.name), offer.pin
        else:
            fetched = fetch_offer(self._scope, source, offer)
            outcome, pin = self._install(offer.name, fetched), fetched.entry.pin
        if not self._scope.is_user:
            approve(source, pin)
        return self._transaction.with_links(outcome)

    def _as_locked(self, source: Source) -> Source:
        """The user's lock file must not lean on the project that the command ran in."""
        if self._scope.is_user and not scheme_of(source.location):
            source = source._replace(shown=portable(source.location))
        if self._scope.is_user and source.named_in:
            source = source._replace(setting="")
        return source

    def _is_installed(self, source: Source, offer: Offer) -> bool:
        """Whether this very skill is there, at whatever version."""
        entry = self._transaction.entries.get(offer.name)
        if entry is None or not self._scope.folder(offer.name).is_dir():
            return False
        is_same_ref = entry.ref == source.ref or entry.pin.commit == offer.pin.commit  # a browser names the branch
        return _repository(entry.url) == _repository(source.shown) and is_same_ref and is_locked_offer(offer, entry)

    def _keep(self, name: str) -> Outcome:
        self._transaction.relock(name, _with_links(self._transaction.entries[name], self._options.links or ()))
        update = self._scope.command("update")
        return Outcome(name, "unchanged", f"{name} is already installed. `{update}` brings its latest version.")

    def _install(self, name: str, fetched: Fetched) -> Outcome:
        copy = inspect(self._scope, name, fetched.entry.version)
        self._require_new(name, fetched, copy)
        locked = self._transaction.entries.get(name)
        entry = _with_links(fetched.entry, [*(self._links or ()), *(locked.links if locked else ())])
        if copy.state == "missing":
            self._transaction.swap(copy, fetched.tree)
        self._transaction.record(name, entry, fetched.tree)
        self._locked_names[folder_key(name)] = name
        self.skills[name] = fetched.skill
        place, files = portable(copy.folder, self._scope.workspace.project), counted(len(fetched.tree), "file")
        message = f"Installed {name} in {place}: {files} from {entry.url} at {entry.revision}."
        notes = review.file_notes(name, fetched.tree)
        for agent in LINKABLE:
            expected = f"{PROFILES[agent].project_folder}/skills/{copy.folder.name}/"
            if agent not in entry.links and any(expected.encode() in data for data in fetched.tree.values()):
                notes.append(f"{name} expects its files in {expected}. Add it again with `--link {agent}`.")
        details = {"folder": str(copy.folder), "lock": entry.as_json(), "scripts": review.scripts_in(fetched.tree)}
        return Outcome(name, "installed", message, notes, details | {"missing_files": review.links_out(fetched.tree)})

    def _require_new(self, name: str, fetched: Fetched, copy: LocalCopy) -> None:
        if other := self._locked_names.get(folder_key(name)):
            entry = self._transaction.entries[other]
            is_same = (other, entry.url, entry.pin.path) == (name, fetched.entry.url, fetched.entry.pin.path)
            if copy.state != "missing" or not is_same:
                origin = f"{entry.url}#{entry.ref}" if entry.ref else entry.url
                advice = f"Update it, or run `{self._scope.command('remove', other)}` first."
                raise ForgeError(f"{other} is already installed from {origin} ({place_of(entry.pin)}). {advice}")
        elif copy.state == "unchanged" or (copy.edits and state.placed(copy.folder) == fetched.entry.version):
            return  # an earlier run stopped before it wrote the lock file
        if copy.state != "missing":
            raise ForgeError(f"{copy.folder} already exists, and the lock file does not have it. Move it first.")
        for skill in filter(None, map(self._listed.get, (name, fetched.skill.name))):
            is_beside = skill.root == str(self._scope.skills_folder)
            if is_beside or not self._options.hide:
                advice = "Rename it first" if is_beside else "Pass --force to use the new one in its place"
                where = skill.path or skill.server
                raise ForgeError(f"A skill named {skill.name} already exists at {where}. {advice}.")


def _with_links(entry: Entry, links: Sequence[str]) -> Entry:
    return entry._replace(links=tuple(sorted({*entry.links, *links})))


def _repository(url: str) -> str:
    return url.rstrip("/").removesuffix(".git")


def _with_needs(outcome: Outcome, skill: Skill, names: Names) -> Outcome:
    lines, files = [outcome.message], []
    for path in outcome.details["missing_files"]:  # a link works only if it leads into another installed skill
        if path.startswith("../../") or not os.path.exists(os.path.join(outcome.details["folder"], path)):
            files.append(path)
    if files:
        lines.append(f"It links to files outside its folder, which were not installed: {review.some_of(files)}")
    missing = missing_skills(skill, names)
    if needed := [f"{need} (missing)" if need in missing else need for need in skill.required_sub_skills]:
        lines.append(f"It needs other skills, which forge does not install unasked: {', '.join(needed)}")
    if skill.required_mcp:
        lines.append(f"It needs MCP servers: {', '.join(skill.required_mcp)}")
    needs = {"required_sub_skills": skill.required_sub_skills, "missing_sub_skills": missing, "missing_files": files}
    return outcome._replace(message="\n".join(lines), details={**outcome.details, **needs})
