"""Getting from a source the one skill that a name or a lock entry means. Where several could be meant, none is."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ..files import MAX_FILE_BYTES, is_inside
from ..skills import collect, parse, walk
from ..skills.model import Skill
from ..sources import addresses, paths, trust
from ..sources.fetch import fetch_skill
from ..sources.listing import list_source, place_of
from ..sources.records import Listing, Offer, Refused, Source
from ..sources.tree import Tree
from ..text import some_of
from .lockfile import Entry, parse_entry, version_of
from .scope import Scope


class Fetched(NamedTuple):
    skill: Skill  # as its own file describes it
    tree: Tree
    entry: Entry


def find_offer(listing: Listing, word: str | None) -> Offer:
    """The offer that a name, a QUALIFIER:NAME or a folder within the source stands for. None is for its only one."""
    readings = _readings(listing, word.replace("%2F", "/")) if word else [public_offers(listing)]
    matches = next(filter(None, readings), [])
    if len(matches) > 1:
        raise Refused(f"it could mean {len(matches)} skills. Name one of these:{_choices(matches)}")
    if matches:
        return matches[0]
    offered = some_of([offer.skill.name for offer in listing.offers if not offer.skill.internal])
    raise Refused(listing.refused.get(str(word), f"the source has no skill named {word!r}. It has: {offered}"))


def _readings(listing: Listing, word: str) -> Iterator[list[Offer]]:
    """The offers that each way of reading `word` gives, from the most exact way to the least."""
    yield [offer for offer in listing.named(word).offers if word == offer.name]
    yield [offer for offer in listing.offers if word.casefold() == offer.skill.name.casefold()]
    folder = word.removeprefix("./").rstrip("/")
    yield [offer for offer in (*listing.offers, *listing.copies) if folder == (offer.pin.path or ".")]


def _choices(offers: list[Offer]) -> str:
    return "".join(f"\n  {offer.skill.name} (at {place_of(offer.pin)})" for offer in offers)


def public_offers(listing: Listing) -> list[Offer]:
    offers = [offer for offer in listing.offers if not offer.skill.internal]
    if not offers:
        raise Refused(f"it has no skill at {listing.source.folder or '.'}, or only ones marked as internal")
    return sorted(offers, key=lambda offer: (offer.name, offer.skill.name))


def is_locked_offer(offer: Offer, entry: Entry) -> bool:
    """Whether an offer is some version of a locked skill. An index gives each version a new address."""
    return place_of(offer.pin) == place_of(entry.pin) or (entry.pin.type == "index" and offer.skill.name == entry.name)


def locked_offer(listing: Listing, name: str, entry: Entry) -> Offer:
    """The latest version of a locked skill. One in another folder may be another skill, so the user decides."""
    named = listing.named(name)
    for offer in (*named.offers, *named.copies):
        if is_locked_offer(offer, entry):
            return offer
    if entry.pin.type != "index" and not entry.pin.url:  # it may lie where a listing does not look
        with suppress(Refused):
            for offer in list_source(listing.source._replace(folder=entry.pin.path or ".")).named(name).offers:
                if is_locked_offer(offer, entry):
                    return offer
    cause = f"its source no longer has it at {place_of(entry.pin)}"
    if named.offers:
        raise Refused(f"{cause}. If it is one of these, name that with --from:{_choices(named.offers)}")
    raise Refused(listing.refused.get(name) or f"{cause}, or anywhere else")


def fetch_offer(scope: Scope, source: Source, offer: Offer) -> Fetched:
    name, pin = offer.name, offer.pin
    target, origin = scope.folder(name), os.path.join(source.location, pin.path)
    if pin.type == "path" and (is_inside(target, origin) or is_inside(origin, target)):
        raise Refused("its folder and the place to install it overlap")
    trust.require_approved(source, pin)
    tree = fetch_skill(source, pin)
    file = os.path.basename(offer.skill.path or "")
    if file in tree and file != walk.entry_point(target.name, tuple(tree)):  # it is named after its old folder
        tree["SKILL.md"] = tree.pop(file)
    skill = _read(tree, name)
    if skill.internal or offer.skill.internal:
        raise Refused("its author marks it as internal")
    version = version_of(tree)
    pin = pin._replace(url=addresses.without_secrets(pin.url))
    if not pin.commit and not pin.digest:
        pin = pin._replace(digest=version.digest)
    entry = Entry(source.setting, source.type or pin.type, source.shown, source.ref, offer.skill.name, pin, version)
    return Fetched(skill, tree, parse_entry(name, entry.as_json()))  # never write what cannot be read back


def _read(tree: Tree, name: str) -> Skill:
    file = walk.entry_point(paths.folder_name(name), tuple(tree))
    if file is None:
        raise Refused("it has no SKILL.md at its top")
    if len(tree[file]) > MAX_FILE_BYTES:
        raise Refused(f"its {file} is larger than {MAX_FILE_BYTES // 2**20} MiB")
    read = parse.read_skill_file(tree[file])
    if read.fault:
        raise Refused(f"its {file} is not a skill: {read.fault}")
    paths.folder_name(read.name or name)
    if read.name and _loosely(read.name) != _loosely(name):
        raise Refused(f"its {file} calls it {read.name!r}, not {name!r}")
    if collect.is_plumbing(read.name or name):
        raise Refused("its name is reserved for plumbing, so it would never be listed")
    return Skill(read.name or name, "project", read.description, None, **read.details)


def _loosely(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()
