"""Getting one skill from a source, checked and ready to install."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import SequenceMatcher, get_close_matches
from typing import NamedTuple

from forge_skills.files import MAX_FILE_BYTES, is_inside, read_bytes, reason
from forge_skills.install.installed import skill_folder
from forge_skills.install.locked import lock_path
from forge_skills.install.lockfile import Entry, parse_entry
from forge_skills.install.state import kept_files
from forge_skills.settings import Workspace
from forge_skills.skills.collect import is_plumbing
from forge_skills.skills.model import Skill
from forge_skills.skills.walk import entry_point
from forge_skills.sources.addresses import Refused, check_paths, folder_name, without_secrets
from forge_skills.sources.listing import fetch, list_source, place_of
from forge_skills.sources.records import Listing, Offer, Source
from forge_skills.sources.resolve import make_source
from forge_skills.sources.tree import Executable, Tree, digest_of_hashes, hashes, line_end_forms, sha256
from forge_skills.sources.trust import require_approved

Lister = Callable[[Source], Listing]


class Fetched(NamedTuple):
    name: str  # its folder and its lock entry go by this
    skill: Skill  # as its own file describes it
    tree: Tree
    entry: Entry


def fetch_offer(workspace: Workspace, source: Source, offer: Offer) -> Fetched:
    name, offered, pin = offer.name, offer.skill, offer.pin
    target = skill_folder(workspace.require_project(), name)
    origin = os.path.join(source.location, pin.path)
    if pin.type == "path" and (is_inside(target, origin) or is_inside(origin, target)):
        raise Refused("its folder and the place to install it overlap")
    tree = _with_entry_point(_fetch(source, offer), name, offered)
    skill = _read(tree, name)
    if skill.internal or offered.internal:
        raise Refused("its author marks it as internal")
    files = hashes(tree)
    pin = pin._replace(url=without_secrets(pin.url))
    if not pin.commit and not pin.digest:
        pin = pin._replace(digest=digest_of_hashes(files))
    executable = tuple(path for path in files if isinstance(tree[path], Executable))
    kind = source.type or pin.type
    entry = Entry(source.setting, kind, source.shown, source.ref, offered.name, pin, files, executable)
    return Fetched(name, skill, tree, parse_entry(name, entry.as_json()))  # never write what cannot be read back


def fetch_locked(source: Source, name: str, entry: Entry, at_hand: Tree, lister: Lister = list_source) -> Tree:
    """Exactly the files that `entry` records. Any copy that has the locked hashes will do.

    Whoever wrote those hashes knew the bytes, so the source needs no approval.
    """
    for tree in at_hand, kept_files(entry):
        with suppress(Refused):
            return _as_locked(entry, tree)
    try:
        return _as_locked(entry, _fetch(source, Offer(Skill(entry.name, "global", "", None), entry.pin)))
    except Refused:
        with suppress(Refused):  # the same files outlive a move, a rewritten history or a repacked archive
            listing = lister(source._replace(project="")).named(name)
            for offer in (*listing.offers, *listing.copies):
                with suppress(Refused):
                    return _as_locked(entry, _fetch(source, offer))
        require_approved(source)  # the cause could tell what a private folder holds
        raise


def source_of(workspace: Workspace, entry: Entry, known: Mapping[str, Source]) -> Source:
    """The locked source, with the credentials of a setting that has its address. If the names match, its ref too."""
    project = workspace.require_project()
    locked = make_source(workspace, entry.url, project, entry.source, entry.type, entry.ref)
    if (named := known.get(entry.source)) and named.shown == locked.shown:
        return named._replace(type=entry.type)
    for source in known.values():
        if source.shown == entry.url:
            return locked._replace(location=source.location, named_in=source.named_in)
    return locked._replace(named_in=lock_path(project))


def _fetch(source: Source, offer: Offer) -> Tree:
    try:
        tree = fetch(source, offer.pin)
    except OSError as error:
        raise Refused(f"{error.filename or 'it'} cannot be read: {reason(error)}") from error
    check_paths(tree)
    return tree


def _as_locked(entry: Entry, tree: Tree) -> Tree:
    wanted = set(entry.files.values())
    forms = (form for data in tree.values() for form in line_end_forms(data))
    found = {digest: form for form in forms if (digest := sha256(form)) in wanted}
    locked: Tree = {}
    for path, digest in entry.files.items():
        if digest not in found:
            raise Refused(f"the source's copy of {path} does not have the locked hash")
        data = memoryview(found[digest])  # the entry alone says which files are executable
        locked[path] = Executable(data) if path in entry.executable else bytes(data)
    return locked


def _with_entry_point(tree: Tree, name: str, offered: Skill) -> Tree:
    """A file named after its old folder would not be found in the new one, so it becomes SKILL.md."""
    file = os.path.basename(offered.path or "")
    if file in tree and file != entry_point(folder_name(name), tuple(tree)):
        return {"SKILL.md" if path == file else path: data for path, data in tree.items()}
    return tree


def _read(tree: Tree, name: str) -> Skill:
    from forge_skills.skills import parse

    file = entry_point(folder_name(name), tuple(tree))
    if file is None:
        raise Refused("it has no SKILL.md at its top")
    if len(tree[file]) > MAX_FILE_BYTES:
        raise Refused(f"its {file} is larger than {MAX_FILE_BYTES // 2**20} MiB")
    try:
        read = parse.skill_file(tree[file], parse.parse_document(tree[file]))
    except parse.MalformedSkill as error:
        raise Refused(f"its {file} is not a skill: {error.args[0]}") from error
    folder_name(read.name or name)
    if read.name and _loosely(read.name) != _loosely(name):
        raise Refused(f"its {file} calls it {read.name!r}, not {name!r}")
    if is_plumbing(read.name or name):
        raise Refused("its name is reserved for plumbing, so it would never be listed")
    return Skill(read.name or name, "project", read.description, None, **read.details)


def _loosely(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


# Finding the one skill in a source that a name or a lock entry means. Where several could be meant, none is.

_WORDS_COMPARED = 5000


class Undecided(Refused):
    """The user has to choose."""

    def __init__(self, cause: str, choices: Sequence[Offer]) -> None:
        super().__init__(cause)
        self.choices = choices


def find_offer(listing: Listing, word: str) -> Offer:
    """The offer that a name, a QUALIFIER:NAME or a folder within the source stands for."""
    word = word.replace("%2F", "/")
    for matches in _readings(listing, word):
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise Undecided(f"the source has {len(matches)} skills that {word!r} could mean", matches)
    if word in listing.refused:
        raise Refused(listing.refused[word])
    nearest = get_close_matches(word, [offer.skill.name for offer in listing.offers if not offer.skill.internal])
    hint = f" (the nearest: {', '.join(nearest)})" if nearest else ""
    raise Refused(f"the source has no skill named {word!r}{hint}")


def _readings(listing: Listing, word: str) -> Iterator[list[Offer]]:
    """The offers that each way of reading `word` gives, from the most exact way to the least."""
    offers = listing.offers
    yield [offer for offer in listing.named(word).offers if word == offer.name]
    yield [offer for offer in offers if word == offer.skill.name]
    yield [offer for offer in offers if word.casefold() in (offer.skill.name.casefold(), offer.name.casefold())]
    yield [offer for offer in offers if word == offer.name.replace("/", "-")]
    everything = [*offers, *listing.copies]
    qualifier, _, bare = word.partition(":")
    namesakes = [offer for offer in everything if qualifier and offer.name == bare]
    yield [offer for offer in namesakes if qualifier == offer.plugin]
    yield [offer for offer in namesakes if qualifier in offer.pin.path.split("/")]
    folder = word.removeprefix("./").rstrip("/")
    yield [offer for offer in everything if offer.pin.type != "index" and folder == (offer.pin.path or ".")]


def only_offer(listing: Listing) -> Offer:
    offers = public_offers(listing)
    if len(offers) > 1:
        raise Undecided(f"it has {len(offers):,} skills", offers)
    return offers[0]


def public_offers(listing: Listing) -> list[Offer]:
    """What the source offers to anyone, by name. There is at least one."""
    offers = [offer for offer in listing.offers if not offer.skill.internal]
    if listing.offers and not offers:
        raise Refused("its author marks it as internal")
    if not offers:
        folder = listing.source.folder
        raise Refused(f"it has no skill at {folder}" if folder else "it has no skills")
    return sorted(offers, key=lambda offer: (offer.name, offer.skill.name))


def locked_offer(listing: Listing, name: str, entry: Entry) -> Offer:
    """The latest version of a locked skill: what its folder holds, or once that is gone, the skill where it moved."""
    place, named = place_of(entry.pin), listing.named(name)
    for offer in (*named.offers, *named.copies):
        if place_of(offer.pin) == place:
            return offer
    here = [offer for offer in (*listing.offers, *listing.copies) if place_of(offer.pin) == place]
    for offer in here or _unlisted(listing, entry):
        if offer.name.casefold() == name.casefold():
            return offer
        if entry.pin.type != "index":
            raise Refused(f"its folder {place} now holds a skill named {offer.name!r}")
    namesakes = named.offers
    if not namesakes:
        raise Refused(listing.refused.get(name) or f"the source no longer has it at {place}, or anywhere else")
    if len(namesakes) > 1 or _is_stranger(listing, namesakes[0], entry) or _is_unlike(listing, namesakes[0], entry):
        raise Undecided(f"{place} is gone from its source, and a skill of the same name may be another one", namesakes)
    return namesakes[0]


def _unlisted(listing: Listing, entry: Entry) -> list[Offer]:
    """The skill in the locked folder, which may lie where a listing does not look."""
    source = listing.source
    is_within = not source.folder or f"{entry.pin.path}/".startswith(f"{source.folder}/")
    if entry.pin.url or source.type == "index" or not is_within:
        return []
    found = list_source(source._replace(folder=entry.pin.path or "."))
    if found.refused and not found.offers:
        raise Refused(f"its folder {place_of(entry.pin)} cannot be used: {next(iter(found.refused.values()))}")
    return [offer for offer in found.offers if _is_at(offer, entry)]


def _is_at(offer: Offer, entry: Entry) -> bool:
    """Whether a skill that was found by way of the locked path is at it, or where a link there leads."""
    found, locked = (f"{path}/" if path else "" for path in (offer.pin.path, entry.pin.path))
    return found == locked or not (found.startswith(locked) or locked.startswith(found))


def _is_stranger(listing: Listing, offer: Offer, entry: Entry) -> bool:
    """Whether an offer cannot be the locked skill in a new folder, since the two once stood side by side."""
    if entry.name.casefold() != offer.name.casefold():  # it had to be told from a namesake
        return True
    if entry.pin.type == "index" or listing.source.shown != entry.url:
        return False
    if offer.pin.url or entry.pin.url:
        return place_of(offer.pin._replace(path="")) != place_of(entry.pin._replace(path=""))
    if not entry.pin.commit:
        return False  # a folder has no history
    try:
        before = list_source(listing.source._replace(type="git", ref=entry.pin.commit, folder=""))
    except Refused:
        return True
    folders = {other.pin.path for other in (*before.offers, *before.copies)}
    if offer.pin.path not in folders:
        return False
    namesakes = [other for other in before.offers if other.name == offer.name]
    were_copies = len(namesakes) == 1 and entry.pin.path in folders
    return not were_copies


def _is_unlike(listing: Listing, offer: Offer, entry: Entry) -> bool:
    """Whether less than half of the text is the locked skill's, which is how git tells a new file from a moved one."""
    if not offer.skill.path:  # an index has no folders, and gives each version a new address
        return False
    text = read_bytes(offer.skill.path)
    if sha256(text) in entry.files.values():
        return False
    try:
        tree = fetch_locked(listing.source, offer.name, entry, {})
    except Refused:
        return True
    old = tree.get(entry_point(folder_name(offer.name), tuple(tree)) or "", b"")
    return SequenceMatcher(None, old.split()[:_WORDS_COMPARED], text.split()[:_WORDS_COMPARED]).ratio() < 0.5
