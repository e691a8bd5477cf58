"""Listing what any type of source offers."""

import posixpath
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ..errors import ForgeError
from ..files import real_path
from . import git, trust
from .addresses import is_index, without_secrets
from .fetch import fetch_skill, plugin_repository
from .folder import Plugin, find_skills
from .parallel import parallel_map
from .records import Found, Listing, Offer, Pin, Refused, Source

_PLUGINS_TIMEOUTS = 3  # for all of a marketplace's outside plugins together


def list_source(source: Source) -> Listing:
    try:
        trust.require_approved(source)
    except Refused:
        if not trust.has_any_approval(source):  # with one skill approved, the others may be named, though not copied
            raise
    if source.type == "path":
        found, refused = _list_folder(source)
    else:
        source, (found, refused) = _list_git(source) if source.type == "git" else _list_web(source)
    if source.skill:
        found = [offer for offer in found if offer.name.casefold() == source.skill.casefold()]
        if not found:
            raise Refused(refused.get(source.skill, f"it has no skill named {source.skill!r}"))
    groups: dict[str, list[Offer]] = {}
    for offer in found:
        groups.setdefault(offer.name.casefold(), []).append(offer)
    listing = Listing(source, [], [], refused, {})
    for name, group in groups.items():
        offers, copies = _tell_apart(source, group)
        listing.by_name[name] = Listing(source, offers, copies, refused, {})
        listing.offers.extend(offers)
        listing.copies.extend(copies)
    return listing


def added_since(listing: Listing, pins: Collection[Pin]) -> list[Offer]:
    """The skills that came after the locked ones. Without a history to compare with, they all count."""
    offers = [offer for offer in listing.offers if not offer.skill.internal]
    for commit in {pin.commit for pin in pins if pin.commit and not pin.url}:
        with suppress(Refused):  # the history was rewritten
            if offers:
                names = {offer.name for offer in _list_git(listing.source._replace(ref=commit))[1].offers}
                offers = [offer for offer in offers if offer.name not in names]
    return offers


def place_of(pin: Pin) -> str:
    """Where in its source a skill is, whatever its version, in words that can be shown."""
    if pin.type == "index":
        return without_secrets(pin.url)
    folder = pin.path or "."
    return f"{folder} in {without_secrets(pin.url)}" if pin.url else folder


def _list_web(source: Source) -> tuple[Source, Found]:
    from .well_known import Absent, NotThere, list_index  # slow to import

    try:
        return source, list_index(source)
    except NotThere as no_index:
        cause = str(no_index)
        if not source.type:
            try:
                return _list_git(source)
            except Refused as no_repository:
                cause = f"{no_index}, and {no_repository}"
        if isinstance(no_index, Absent) and not is_index(source.location):  # last: the address itself was asked for
            with suppress(Absent):
                return source, list_index(source, at_root=True)
        raise Refused(cause) from no_index


def _list_folder(source: Source) -> Found:
    top = Path(real_path(source.location))
    if not Path(source.location).is_absolute() or not top.is_dir():
        raise Refused(f"{source.shown or 'an empty address'} is not a folder")
    return _with_plugins(source, *find_skills(top, source.folder))


def _list_git(source: Source, plugin: Plugin | None = None) -> tuple[Source, Found]:
    source, commit = git.resolve(source)
    top, unusable = git.check_out(source.location, commit, source.timeout)
    (offers, refused), plugins = find_skills(top, source.folder, plugin)
    within = Path(plugin.entry.source if plugin else source.folder)
    for path, cause in unusable.items():
        if Path(path).is_relative_to(within) or within.is_relative_to(path):
            refused[path] = cause
    url = source.location if plugin else ""
    offers = [offer._replace(pin=Pin("git", offer.pin.path, commit, url=url)) for offer in offers]
    return source, _with_plugins(source, Found(offers, refused), plugins)


def _with_plugins(source: Source, found: Found, plugins: list[Plugin]) -> Found:

    def list_plugin(plugin: Plugin) -> Found:
        repository = plugin_repository(source, plugin.url)._replace(ref=plugin.ref, named_in="marketplace.json")
        if not trust.outside_place(source):  # the project's own marketplace may have come with a clone
            trust.require_approved(repository)
        return _list_git(repository, plugin._replace(url=""))[1]

    results = parallel_map(list_plugin, plugins, timeout=source.timeout * _PLUGINS_TIMEOUTS)
    for plugin, result in zip(plugins, results, strict=True):
        if isinstance(result, ForgeError):
            found.refused[plugin.name] = str(result)
        else:
            found.offers.extend(result.offers)
            found.refused.update(result.refused)
    return found


def _tell_apart(source: Source, namesakes: list[Offer]) -> tuple[list[Offer], list[Offer]]:
    """The offers, each with a name of its own, and the copies that they stand for."""
    texts = Counter(offer.skill.digest for offer in namesakes)
    different: dict[object, Offer] = {}
    copies = []
    for offer in namesakes:
        identity: object = offer.pin.digest or offer.pin
        if offer.pin.path and texts[offer.skill.digest] > 1:
            with suppress(Refused):
                identity = hash(frozenset(fetch_skill(source, offer.pin).items()))
        if identity in different or _is_wrapper(offer, namesakes):
            copies.append(offer)
        else:
            different[identity] = offer
    public = [offer for offer in different.values() if not offer.skill.internal] or list(different.values())
    return _qualified(public) if len(public) > 1 else public, copies


def _is_wrapper(offer: Offer, group: list[Offer]) -> bool:
    """A repository or a plugin often repeats its skill's SKILL.md at its top, where it stands for far more files."""
    below = f"{offer.pin.path}/" if offer.pin.path else ""
    for other in group:
        is_below = other.pin.path.startswith(below) and other.pin.path != offer.pin.path
        is_repeated = other.skill.digest == offer.skill.digest or posixpath.dirname(other.pin.path) == f"{below}skills"
        if is_below and is_repeated and other.pin.url == offer.pin.url and not other.skill.internal:
            return True
    return False


def _qualified(group: list[Offer]) -> list[Offer]:
    """Put before each name its plugin, else the first part of its path that the others lack, else its number."""
    words = [[offer.plugin, *(offer.pin.path or without_secrets(offer.pin.url)).split("/")] for offer in group]
    holders = Counter(word for some in words for word in set(some))
    offers = []
    for number, (offer, some) in enumerate(zip(group, words, strict=True), 1):
        qualifier = next((word for word in some if word and holders[word] == 1), str(number))
        offers.append(offer._replace(skill=offer.skill._replace(name=f"{qualifier}:{offer.name}", plugin=qualifier)))
    return offers
