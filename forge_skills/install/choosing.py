"""Finding the one skill in a source that a name or a lock entry means. Where several could be meant, none is."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from textwrap import shorten

from forge_skills.install.lockfile import Entry
from forge_skills.sources.listing import list_source, place_of
from forge_skills.sources.records import Listing, Offer, Refused


class Undecided(Refused):
    """The user has to choose."""

    def __init__(self, cause: str, choices: Sequence[Offer]) -> None:
        super().__init__(cause)
        self.choices = choices

    def advice(self, command: str) -> str:
        """`command` lacks only its last word."""
        lines = [f"{self}. Choose one:"]
        for offer in self.choices:
            lines.append(f"  {command} {shlex.quote(offer.skill.name)}")
            lines.append(f"    {place_of(offer.pin)}: {shorten(offer.skill.description, 100)}")
        return "\n".join(lines)


def find_offer(listing: Listing, word: str | None) -> Offer:
    """The offer that a name, a QUALIFIER:NAME or a folder within the source stands for. None is for its only one."""
    if word is None:
        offers = public_offers(listing)
        if len(offers) > 1:
            raise Undecided(f"it has {len(offers):,} skills", offers)
        return offers[0]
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
    yield [offer for offer in listing.named(word).offers if word == offer.name]
    yield [offer for offer in listing.offers if word.casefold() in _spellings(offer)]
    everything = [*listing.offers, *listing.copies]
    qualifier, _, bare = word.partition(":")
    namesakes = [offer for offer in everything if offer.name == bare]
    yield [offer for offer in namesakes if qualifier in (offer.plugin, *offer.pin.path.split("/"))]
    folder = word.removeprefix("./").rstrip("/")
    yield [offer for offer in everything if offer.pin.type != "index" and folder == (offer.pin.path or ".")]


def _spellings(offer: Offer) -> Iterator[str]:
    return map(str.casefold, (offer.skill.name, offer.name, offer.name.replace("/", "-")))


def public_offers(listing: Listing) -> list[Offer]:
    """What the source offers to anyone, by name. There is at least one."""
    offers = [offer for offer in listing.offers if not offer.skill.internal]
    if listing.offers and not offers:
        raise Refused("its author marks it as internal")
    if not offers:
        folder = listing.source.folder
        raise Refused(f"it has no skill at {folder}" if folder else "it has no skills")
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
        raise Undecided(f"{cause}, and a skill of the same name may be another one", named.offers)
    raise Refused(listing.refused.get(name) or f"{cause}, or anywhere else")
