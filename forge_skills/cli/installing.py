"""What `forge skill add` and `forge skill-discover --install` share: choosing skills, and saying what arrived."""

import shlex
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from forge_skills.catalog.scan import scan
from forge_skills.cli.display import ProgressBar, brief, say_table
from forge_skills.cli.output import advise, can_ask, say, say_json
from forge_skills.core.errors import ForgeError
from forge_skills.core.files import reason_with_path
from forge_skills.core.model import Catalog
from forge_skills.core.places import portable
from forge_skills.core.settings import Workspace
from forge_skills.core.text import counted
from forge_skills.install.fetch import Undecided, fetch_offer, find_offer, only_offer, public_offers
from forge_skills.install.lockfile import read_lock
from forge_skills.install.operations import Installed, Outcome, add_links, install, is_installed, select
from forge_skills.install.transaction import refreshing_once
from forge_skills.sources.addresses import Refused, without_secrets
from forge_skills.sources.listing import list_source, place_of
from forge_skills.sources.parallel import run_until
from forge_skills.sources.records import Listing, Offer, Source
from forge_skills.sources.resolve import refuse_skill_id, source_named, split_id
from forge_skills.sources.tree import oddities, script_notes, scripts_in

# Changing several skills in turn, and telling the user what came of each.

NONE_INSTALLED = "No skills are installed from a source. `forge skill add SOURCE` installs some."


def change_each(
    workspace: Workspace, verb: str, names: Sequence[str], act: Callable[[str], Outcome], *, as_json: bool
) -> int:
    """One skill's failure does not stop the others. Return the exit code."""
    outcomes = []
    with refreshing_once(workspace, len(names)) as warnings:
        for name in names:
            outcome = attempt(verb, name, act)
            outcomes.append(outcome)
            if outcome.state != "failed" and not as_json:
                say(outcome.message)
            advise(*outcome.notes)
    advise(*warnings)
    if as_json:
        say_json({"skills": [outcome._asdict() for outcome in outcomes]})
    elif not outcomes:
        say(NONE_INSTALLED)
    return exit_code(outcomes)


def attempt(verb: str, name: str, act: Callable[[str], Outcome]) -> Outcome:
    """Turn a failure into an outcome, and print it."""
    try:
        return act(name)
    except Refused as error:
        advice = f"It was left as it is. Check its source, or drop it with `forge skill remove {name}`."
        if verb == "install":
            advice = "It was not installed. `forge skill-discover --source SOURCE` lists what a source offers."
        message = f"Cannot {verb} {name}: {error}. {advice}"
    except ForgeError as error:
        message = str(error)
    except OSError as error:
        message = f"Cannot {verb} {name}: {reason_with_path(error)}. Check permissions and free space."
    advise(*f"forge: {message}".split("\n"))
    return Outcome(name, "failed", message)


def exit_code(outcomes: Sequence[Outcome]) -> int:
    return 3 if any(outcome.state == "failed" for outcome in outcomes) else 0


def choose(subject: str, doubt: Undecided, command: Sequence[str], *, may_ask: bool) -> Offer:
    """Ask which namesake is meant. Where nobody can be asked, fail with a `forge skill` command for each."""
    if may_ask and can_ask():
        from forge_skills.cli.interactive import pick

        skills = [offer.skill._replace(description=_about(offer)) for offer in doubt.choices]
        (skill,) = pick(f"{subject}: {doubt}. Which one?", skills, "chooses", several=False)
        return doubt.choices[skills.index(skill)]
    lines = [f"{subject}: {doubt}. Choose one:"]
    for offer in doubt.choices:
        lines += [f"  {skill_command(*command, offer.skill.name)}", f"    {_about(offer)}"]
    raise ForgeError("\n".join(lines))


def skill_command(*words: str) -> str:
    return shlex.join(["forge", "skill", *words])


def _about(offer: Offer) -> str:
    return f"{place_of(offer.pin)}: {brief(offer.skill.description)}"


class Installer:
    def __init__(
        self, workspace: Workspace, timeout: float, links: Sequence[str] = (), *, hide: bool, as_json: bool
    ) -> None:
        self._workspace, self._timeout, self._links = workspace, timeout, sorted(set(links))
        self._hide, self._as_json = hide, as_json
        self._project = workspace.require_project()
        select(workspace, ())  # a broken lock file should fail before any download
        self._locked = read_lock(self._project)
        self._catalog = scan(workspace)  # from before, so that a skill within another can be installed beside it
        self._listings: dict[Source, Listing] = {}
        self._installed: dict[str, Installed] = {}

    def add(self, word: str, names: Sequence[str], *, everything: bool) -> int:
        refuse_skill_id(self._workspace, word)
        source = source_named(self._workspace, word)
        try:
            listing = self._list(source)
            offers = [] if names else public_offers(listing)
        except Refused as error:
            is_shorthand = source.type != "path" and source.shown not in source.name
            read_as = f" ({source.shown})" if is_shorthand else ""
            advice = "Check the address, and that you may read it."
            raise ForgeError(f"Cannot install from {source.name}{read_as}: {error}. {advice}") from error
        if everything:
            names = [offer.name for offer in offers]
        elif not names:
            names = [offer.skill.name for offer in self._pick(listing, offers)]
        done = self._each([(name, partial(self._add_one, listing)) for name in dict.fromkeys(names)])
        if self._as_json:
            say_json({"skills": [fields for _, fields in done]})
        return exit_code([outcome for outcome, _ in done])

    def install_ids(self, ids: Sequence[str], sources: Sequence[str]) -> int:
        steps = [(without_secrets(each), partial(self._install_id, each, sources)) for each in dict.fromkeys(ids)]
        done = self._each(steps)
        if self._as_json and len(ids) > 1:
            say_json({"skills": [fields for _, fields in done]})
        elif self._as_json and self._installed:
            say_json(done[0][1])
        return exit_code([outcome for outcome, _ in done])

    def _each(self, steps: Sequence[tuple[str, Callable[[str], Outcome]]]) -> list[tuple[Outcome, dict[str, Any]]]:
        """Each step's outcome, and its JSON. Needs are told last, since a later skill may meet them."""
        outcomes = []
        with refreshing_once(self._workspace, len(steps)) as warnings:
            for name, step in steps:
                outcome = attempt("install", name, step)
                outcomes.append(outcome)
                if outcome.state != "failed" and not self._as_json:
                    say(*outcome.message.split("\n"))
                advise(*(f"warning: {note}" for note in outcome.notes))
        advise(*(f"warning: {warning}" for warning in warnings))
        catalog = scan(self._workspace) if self._installed else self._catalog
        if not self._as_json:
            for done in self._installed.values():
                say(*_needs(done, catalog))
        return [(outcome, self._fields(outcome, catalog)) for outcome in outcomes]

    def _list(self, source: Source) -> Listing:
        if source not in self._listings:
            with ProgressBar("Asking the source") as progress:
                listing = run_until(lambda: list_source(source._replace(timeout=self._timeout)), progress=progress)
            if listing.refused:
                advise(f"warning: source {source.name} {listing.left_out()}")
            self._listings[source] = listing
        return self._listings[source]

    def _pick(self, listing: Listing, offers: list[Offer]) -> list[Offer]:
        if len(offers) == 1:
            return offers
        if can_ask() and not self._as_json:
            from forge_skills.cli.interactive import pick

            picked = pick(f"Which skills from {listing.source.name}?", [offer.skill for offer in offers], "installs")
            return [offer for offer in offers if offer.skill in picked]
        if self._as_json:
            choices = [{"name": offer.skill.name, "description": offer.skill.description} for offer in offers]
            say_json({"skills": [], "choices": choices})
        else:
            rows = [(offer.skill.name, brief(offer.skill.description)) for offer in offers]
            say_table(("Name", "Description"), rows)
        example = skill_command(*self._again(listing), offers[0].skill.name)
        raise ForgeError(f"{listing.source.name} has {len(offers):,} skills. Pass --all, or name some:\n  {example}")

    def _again(self, listing: Listing) -> list[str]:
        """The words of a command that lacks only a name."""
        options = [word for agent in self._links for word in ("--link", agent)]
        return ["add", *options, *(["--force"] if self._hide else []), listing.source.name]

    def _find(self, listing: Listing, name: str | None) -> Offer:
        try:
            return only_offer(listing) if name is None else find_offer(listing, name)
        except Undecided as doubt:
            subject = f"Cannot install {name or listing.source.name}"
            return choose(subject, doubt, self._again(listing), may_ask=not self._as_json)

    def _install_id(self, skill_id: str, sources: Sequence[str], _shown: str) -> Outcome:
        source, name = split_id(self._workspace, skill_id, sources)
        listing = self._list(source)
        return self._install(listing, self._find(listing, name))

    def _add_one(self, listing: Listing, name: str) -> Outcome:
        """Unlike --install, it takes a skill that is there already as done."""
        is_there = partial(is_installed, self._project, self._locked, listing)
        there = [offer for offer in listing.offers if offer.name == name and is_there(offer)]
        offer = there[0] if there else self._find(listing, name)
        if not is_there(offer):
            return self._install(listing, offer)
        message = f"{offer.name} is already installed. `forge skill update` brings its latest version."
        if self._links:
            if unlinked := add_links(self._workspace, offer.name, self._links):
                raise ForgeError("\n".join(unlinked))
            message = f"{offer.name} is already installed, and is now linked for {', '.join(self._links)}."
        return Outcome(offer.name, "unchanged", message)

    def _install(self, listing: Listing, offer: Offer) -> Outcome:
        # The download is outside the lock, so that a slow source holds up nobody else.
        with ProgressBar(f"Fetching {offer.name}") as progress:
            fetched = run_until(lambda: fetch_offer(self._workspace, listing.source, offer), progress=progress)
        done = install(self._workspace, fetched, self._catalog, self._links, hide=self._hide)
        name, entry = fetched.name, done.fetched.entry
        self._installed[name], self._locked[name] = done, entry
        place, files = portable(done.folder, self._project), counted(len(entry.files), "file")
        lines = [f"Installed {name} in {place}: {files} from {entry.url} at {entry.revision}."]
        if entry.links and not done.unlinked:
            lines[0] += f" Linked it for {', '.join(entry.links)}."
        lines += script_notes(name, fetched.tree)
        notes = (*oddities(name, fetched.tree), *done.warnings)
        if done.unlinked:
            raise ForgeError("\n".join([*lines, *notes, *done.unlinked]))
        return Outcome(name, "installed", "\n".join(lines), notes)

    def _fields(self, outcome: Outcome, catalog: Catalog) -> dict[str, Any]:
        if outcome.state != "installed" or not self._as_json:
            return outcome._asdict()
        done = self._installed[outcome.name]
        return outcome._asdict() | {
            "folder": done.folder,
            "lock": done.fetched.entry.as_json(),
            "scripts": scripts_in(done.fetched.tree),
            "required_sub_skills": done.fetched.skill.required_sub_skills,
            "missing_sub_skills": done.fetched.missing_skills(catalog),
        }


def _needs(done: Installed, catalog: Catalog) -> list[str]:
    name, skill, lines = done.fetched.name, done.fetched.skill, []
    if skill.required_sub_skills:
        missing = done.fetched.missing_skills(catalog)
        needed = (f"{need} (missing)" if need in missing else need for need in skill.required_sub_skills)
        lines.append(f"{name} needs other skills, which forge does not install unasked: {', '.join(needed)}")
    if skill.required_mcp:
        lines.append(f"{name} needs MCP servers: {', '.join(skill.required_mcp)}")
    return lines
