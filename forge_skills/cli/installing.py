"""What `forge skill add` and `forge skill-discover --install` share: choosing skills, and saying what arrived."""

import os
import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote

from forge_skills.cli.display import ProgressBar, brief, say_table
from forge_skills.cli.output import advise, can_ask, say, say_json
from forge_skills.errors import ForgeError
from forge_skills.files import reason_with_path
from forge_skills.install.fetch import Fetched, Undecided, fetch_offer, find_offer, only_offer, public_offers
from forge_skills.install.installed import make_links, skill_folder
from forge_skills.install.lockfile import Entry
from forge_skills.install.operations import Outcome, Plan, add_links, install, is_installed, missing_skills, select
from forge_skills.install.transaction import Batch, changing
from forge_skills.places import portable
from forge_skills.settings import Workspace
from forge_skills.skills.model import Skill
from forge_skills.skills.names import Names
from forge_skills.skills.scan import scan
from forge_skills.sources.addresses import Refused, without_secrets
from forge_skills.sources.listing import list_source, place_of
from forge_skills.sources.parallel import run_until
from forge_skills.sources.records import Listing, Offer, Source
from forge_skills.sources.resolve import given_apart, refuse_skill_id, source_named, split_id
from forge_skills.sources.tree import Tree, oddities, script_notes, scripts_in, some_of
from forge_skills.text import counted, decode

# Changing several skills in turn, and telling the user what came of each.

T = TypeVar("T")
Step = tuple[str, Callable[[], Plan]]  # what to call a skill, and how to plan its change
NONE_INSTALLED = "No skills are installed from a source. `forge skill add SOURCE` installs some."
_BATCH_BYTES = 2**26  # of files that wait in memory
_PATH_IN_BACKTICKS = re.compile(r"`(\.\./[\w./-]{1,300}\.\w+)`")


def change_each(
    workspace: Workspace, verb: str, names: Iterable[str], plan: Callable[[str], Plan], *, as_json: bool
) -> int:
    """Return the exit code."""
    outcomes = _run(workspace, verb, [(name, partial(plan, name)) for name in names], as_json=as_json)
    if as_json:
        say_json({"skills": [outcome._asdict() for outcome in outcomes]})
    elif not outcomes:
        say(NONE_INSTALLED)
    return _exit_code(outcomes)


def _run(workspace: Workspace, verb: str, steps: Sequence[Step], *, as_json: bool) -> list[Outcome]:
    """Plan many changes, then make them in one batch. One skill's failure does not stop the others."""
    outcomes = []
    label = "warning: " if verb == "install" else ""
    for plans in _planned(verb, steps):
        with changing(workspace) as batch:
            for name, plan in plans:
                outcome = _attempt(verb, name, partial(plan.apply, batch)) if isinstance(plan, Plan) else plan
                outcomes.append(outcome)
                if outcome.state != "failed" and not as_json:
                    say(*outcome.message.split("\n") if verb == "install" else [outcome.message])
                advise(*(label + note for note in outcome.notes))
        advise(*(label + warning for warning in batch.warnings))
    return outcomes


def _planned(verb: str, steps: Sequence[Step]) -> Iterator[list[tuple[str, Plan | Outcome]]]:
    """Each step's plan or failure, as many at a time as fit in memory."""
    plans, size = [], 0
    for name, step in steps:
        plan = _attempt(verb, name, step)
        plans.append((name, plan))
        if isinstance(plan, Plan) and plan.tree:
            size += sum(map(len, plan.tree.values()))
        if size > _BATCH_BYTES:
            yield plans
            plans, size = [], 0
    yield plans


def _attempt(verb: str, name: str, act: Callable[[], T]) -> T | Outcome:
    """Turn a failure into an outcome, and print it."""
    try:
        return act()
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


def _exit_code(outcomes: Sequence[Outcome]) -> int:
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


class _Installed(NamedTuple):
    skill: Skill
    folder: str
    entry: Entry
    scripts: list[str]
    outside: list[str]  # what its Markdown links to beyond its folder, from that folder


class Installer:
    def __init__(
        self, workspace: Workspace, timeout: float, links: Sequence[str] = (), *, hide: bool, as_json: bool
    ) -> None:
        self._workspace, self._timeout, self._links = workspace, timeout, sorted(set(links))
        self._hide, self._as_json = hide, as_json
        self._project = workspace.require_project()
        # A broken lock file should fail before any download.
        self._locked = {name: entry for name, entry in select(workspace, ()).items() if entry}
        self._before = Names(scan(workspace))  # so that a skill within another can be installed beside it
        self._listings: dict[Source, Listing] = {}
        self._installed: dict[str, _Installed] = {}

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
            if not names and (apart := given_apart(word)) and source.page:
                advice += f" {apart}"
            raise ForgeError(f"Cannot install from {source.name}{read_as}: {error}. {advice}") from error
        if everything:
            names = [offer.name for offer in offers]
        elif not names:
            names = [offer.skill.name for offer in self._pick(listing, offers)]
        done = self._each([(name, partial(self._add_one, listing, name)) for name in dict.fromkeys(names)])
        if self._as_json:
            say_json({"skills": [fields for _, fields in done]})
        return _exit_code([outcome for outcome, _ in done])

    def install_ids(self, ids: Sequence[str], sources: Sequence[str]) -> int:
        steps = [(without_secrets(each), partial(self._install_id, each, sources)) for each in dict.fromkeys(ids)]
        done = self._each(steps)
        if self._as_json and len(ids) > 1:
            say_json({"skills": [fields for _, fields in done]})
        elif self._as_json and self._installed:
            say_json(done[0][1])
        return _exit_code([outcome for outcome, _ in done])

    def _each(self, steps: Sequence[Step]) -> list[tuple[Outcome, dict[str, Any]]]:
        """Each step's outcome, and its JSON. Needs are told last, since a later skill may meet them."""
        outcomes = _run(self._workspace, "install", steps, as_json=self._as_json)
        after = Names(scan(self._workspace)) if self._installed else self._before
        if not self._as_json:
            for name, done in self._installed.items():
                say(*_needs(name, done, after))
        return [(outcome, self._fields(outcome, after)) for outcome in outcomes]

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

    def _install_id(self, skill_id: str, sources: Sequence[str]) -> Plan:
        source, name = split_id(self._workspace, skill_id, sources)
        listing = self._list(source)
        fetched = self._fetch(listing, self._find(listing, name))
        return Plan(lambda batch: self._install(batch, fetched), fetched.tree)

    def _add_one(self, listing: Listing, name: str) -> Plan:
        """Unlike --install, it takes a skill that is there already as done."""
        is_there = partial(is_installed, self._project, self._locked, listing)
        there = [offer for offer in listing.named(name).offers if offer.name == name and is_there(offer)]
        offer = there[0] if there else self._find(listing, name)
        if is_there(offer):
            return Plan(lambda batch: self._link(batch, offer.name))
        fetched = self._fetch(listing, offer)

        def apply(batch: Batch) -> Outcome:
            if is_installed(self._project, batch.lock.entries, listing, offer):  # since the plan was made
                return self._link(batch, offer.name)
            return self._install(batch, fetched)

        return Plan(apply, fetched.tree)

    def _fetch(self, listing: Listing, offer: Offer) -> Fetched:
        with ProgressBar(f"Fetching {offer.name}") as progress:
            return run_until(lambda: fetch_offer(self._workspace, listing.source, offer), progress=progress)

    def _link(self, batch: Batch, name: str) -> Outcome:
        message = f"{name} is already installed. `forge skill update` brings its latest version."
        if self._links:
            if unlinked := add_links(batch, name, self._links):
                raise ForgeError("\n".join(unlinked))
            message = f"{name} is already installed, and is now linked for {', '.join(self._links)}."
        return Outcome(name, "unchanged", message)

    def _install(self, batch: Batch, fetched: Fetched) -> Outcome:
        entry = install(batch, fetched, self._before, self._links, hide=self._hide)
        name, folder = fetched.name, skill_folder(self._project, fetched.name)
        scripts, outside = scripts_in(fetched.tree), _links_out(fetched.tree)
        self._installed[name] = _Installed(fetched.skill, folder, entry, scripts, outside)
        unlinked = make_links(self._project, name, entry.links)
        place, files = portable(folder, self._project), counted(len(entry.files), "file")
        lines = [f"Installed {name} in {place}: {files} from {entry.url} at {entry.revision}."]
        if entry.links and not unlinked:
            lines[0] += f" Linked it for {', '.join(entry.links)}."
        lines += script_notes(name, fetched.tree)
        notes = tuple(oddities(name, fetched.tree))
        if unlinked:
            raise ForgeError("\n".join([*lines, *notes, *unlinked]))
        return Outcome(name, "installed", "\n".join(lines), notes)

    def _fields(self, outcome: Outcome, names: Names) -> dict[str, Any]:
        if outcome.state != "installed" or not self._as_json:
            return outcome._asdict()
        done = self._installed[outcome.name]
        return outcome._asdict() | {
            "folder": done.folder,
            "lock": done.entry.as_json(),
            "scripts": done.scripts,
            "required_sub_skills": done.skill.required_sub_skills,
            "missing_sub_skills": missing_skills(done.skill, names),
            "missing_files": _missing_files(done),
        }


def _needs(name: str, done: _Installed, names: Names) -> list[str]:
    skill, lines = done.skill, []
    if files := _missing_files(done):
        lines.append(f"{name} links to files outside its folder, which were not installed: {some_of(files)}")
    if skill.required_sub_skills:
        missing = missing_skills(skill, names)
        needed = (f"{need} (missing)" if need in missing else need for need in skill.required_sub_skills)
        lines.append(f"{name} needs other skills, which forge does not install unasked: {', '.join(needed)}")
    if skill.required_mcp:
        lines.append(f"{name} needs MCP servers: {', '.join(skill.required_mcp)}")
    return lines


def _links_out(tree: Tree) -> list[str]:
    found = set()
    for path, data in tree.items():
        text = decode(data) if path.lower().endswith(".md") else ""
        if "../" not in text:
            continue
        from forge_skills.doctor.skills import is_too_much, relative_links  # slow to import

        targets = _PATH_IN_BACKTICKS.findall(text)
        if not is_too_much(text):
            targets += [unquote(link.target) for link in relative_links(text)]
        found |= {posixpath.normpath(posixpath.join(posixpath.dirname(path), target)) for target in targets}
    return sorted(path for path in found if path.startswith("../"))


def _missing_files(done: _Installed) -> list[str]:
    """A link into another installed skill works. Anything else that one reaches here is not the source's file."""
    missing = []
    for path in done.outside:
        if path.startswith("../../") or not os.path.exists(os.path.join(done.folder, path)):
            missing.append(path)
    return missing
