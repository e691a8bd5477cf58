"""Skills that share a name within a source: which are copies of one another, and what the others are called."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from urllib.parse import urlsplit

from forge_skills.sources.fetch import fetch_files
from forge_skills.sources.records import Offer, Refused, Source


def tell_apart(source: Source, found: Sequence[Offer]) -> tuple[list[Offer], list[Offer]]:
    """The offers, each with a name of its own, and the copies that they stand for."""
    by_name: dict[str, list[Offer]] = {}
    for offer in found:
        by_name.setdefault(offer.name, []).append(offer)
    offers, copies = [], []
    for group in by_name.values():
        texts = Counter(offer.skill.digest for offer in group)
        different: dict[object, Offer] = {}
        for offer in group:
            identity = _contents(source, offer) if texts[offer.skill.digest] > 1 else offer.pin
            if identity in different or _is_wrapper(offer, group):
                copies.append(offer)
            else:
                different[identity] = offer
        public = [offer for offer in different.values() if not offer.skill.internal] or list(different.values())
        offers += _qualified(public) if len(public) > 1 else public
    return offers, copies


def _contents(source: Source, offer: Offer) -> object:
    """Equal for the skills that have the same files."""
    if offer.pin.type == "index":
        return offer.pin.digest or offer.pin, offer.skill.internal
    if not offer.pin.path:  # all of the source
        return offer.pin
    try:
        return hash(frozenset(fetch_files(source, offer.pin).items()))
    except Refused:
        return offer.pin


def _is_wrapper(offer: Offer, group: Sequence[Offer]) -> bool:
    """A repository or a plugin often repeats its skill's SKILL.md at its top, where it stands for far more files."""
    below = f"{offer.pin.path}/" if offer.pin.path else ""
    for other in group:
        is_below = other.pin.path.startswith(below) and other.pin.path != offer.pin.path
        is_repeated = other.skill.digest == offer.skill.digest or posixpath.dirname(other.pin.path) == f"{below}skills"
        if is_below and is_repeated and other.pin.url == offer.pin.url and not other.skill.internal:
            return True
    return False


def _qualified(group: Sequence[Offer]) -> list[Offer]:
    """Put before each name its plugin, else the first part of its path that the others lack, else its parent folder."""
    words = [[offer.plugin, *(offer.pin.path or urlsplit(offer.pin.url).path).split("/")] for offer in group]
    holders = Counter(word for some in words for word in set(some))
    offers = []
    taken: set[str] = set()
    for offer, some in zip(group, words, strict=True):
        parent = posixpath.basename(posixpath.dirname(offer.pin.path)) or "top"
        qualifier = next((word for word in some if word and holders[word] == 1), parent)
        while qualifier in taken:
            qualifier += f"-{len(taken) + 1}"
        taken.add(qualifier)
        skill = offer.skill._replace(name=f"{qualifier}:{offer.name}", plugin=qualifier)
        offers.append(offer._replace(skill=skill))
    return offers
