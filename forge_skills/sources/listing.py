"""Listing any type of source, and fetching one skill from it. Git's and the web's code are slow to import."""

import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache as once
from typing import Any
from urllib.parse import urlsplit

from forge_skills import cache
from forge_skills.errors import ForgeError
from forge_skills.files import is_inside, read_bytes, real_path
from forge_skills.memo import Memo
from forge_skills.skills.model import Skill
from forge_skills.sources.addresses import Refused, is_local, scheme_of, without_secrets
from forge_skills.sources.folder import SUBMODULE, Plugin, Scanned, scan_folder, scan_source
from forge_skills.sources.parallel import after, parallel_map, run_until
from forge_skills.sources.records import Listing, Offer, Pin, Source
from forge_skills.sources.tree import Tree, read_folder
from forge_skills.sources.trust import outside_place, require_approved

# Skills that share a name within a source: which are copies of one another, and what the others are called.


def tell_apart(found: Sequence[Offer]) -> tuple[list[Offer], list[Offer]]:
    """The offers, each with a name of its own, and the copies that they stand for."""
    by_name: dict[str, list[Offer]] = {}
    for offer in found:
        by_name.setdefault(offer.name, []).append(offer)
    offers, copies = [], []
    for group in by_name.values():
        if len(group) == 1:
            offers += group
            continue
        different: dict[object, Offer] = {}
        for offer in group:
            identity = (offer.skill.digest or offer.pin.digest or offer.pin, offer.contents, offer.skill.internal)
            if identity in different or _is_wrapper(offer, group):
                copies.append(offer)
            else:
                different[identity] = offer
        public = [offer for offer in different.values() if not offer.skill.internal] or list(different.values())
        offers += _qualified(public) if len(public) > 1 else public
    return offers, copies


def place_of(pin: Pin) -> str:
    """Where in its source a skill is, whatever its version, in words that can be shown."""
    if pin.type == "index":
        return without_secrets(pin.url)
    folder = pin.path or "."
    return f"{folder} in {without_secrets(pin.url)}" if pin.url else folder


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


_FOLDER_TIMEOUTS = 6  # a first scan reads every skill
_PLUGINS_TIMEOUTS = 3  # for all of a marketplace's outside plugins together


def list_source(source: Source) -> Listing:
    """What the source offers now."""
    if not source.location:
        raise Refused("it has neither `url` nor `path`")
    require_approved(source)
    if source.page:
        from forge_skills.sources.git import locate

        source = locate(source)
    if source.type in ("index", ""):
        scanned = _list_web(source)
    elif source.type == "git":
        scanned = _list_git(source)
    else:  # a network disk can hang too
        scanned = run_until(lambda: _list_folder(source), after(source.timeout * _FOLDER_TIMEOUTS))
    found, refused, plugins = scanned
    is_late = after(source.timeout * _PLUGINS_TIMEOUTS)
    results = parallel_map(lambda plugin: _list_plugin(source, plugin), plugins, is_late=is_late)
    for plugin, result in zip(plugins, results, strict=True):
        if isinstance(result, ForgeError):
            refused[plugin.name] = str(result)
        else:
            refused.update(result.refused)
            found += [offer._replace(pin=offer.pin._replace(url=plugin.url)) for offer in result.offers]
    offers, copies = tell_apart(found)
    return _indexed(Listing(source, offers, copies, refused, {}))


def _indexed(listing: Listing) -> Listing:
    parts: dict[str, Listing] = defaultdict(lambda: listing._replace(offers=[], copies=[]))
    for offer in listing.offers:
        parts[offer.name.casefold()].offers.append(offer)
    for offer in listing.copies:
        parts[offer.name.casefold()].copies.append(offer)
    return listing._replace(by_name=dict(parts))


def fetch(source: Source, pin: Pin) -> Tree:
    if pin.type == "index":
        from forge_skills.sources.well_known import download

        return download(source, pin)
    if pin.type == "git":
        from forge_skills.sources.git import read_commit

        return read_commit(_plugin_repository(source, pin.url) if pin.url else source, pin.commit, pin.path)
    path = os.path.join(source.location, pin.path)
    if not is_inside(path, source.location):
        raise Refused("a link leads outside the source")
    return {"SKILL.md": read_bytes(path)} if os.path.isfile(path) else read_folder(path, source.location)


def _list_web(source: Source) -> Scanned:
    from forge_skills.sources.well_known import Absent, NotThere, list_index

    try:
        return list_index(source)
    except NotThere as no_index:
        cause = str(no_index)
        if not source.type:
            try:
                return _list_git(source)
            except Refused as no_repository:
                cause = f"{no_index}, and {no_repository}"
        if isinstance(no_index, Absent):  # last, since what the address itself holds is what was asked for
            with suppress(Absent):
                return list_index(source, at_root=True)
        raise Refused(cause) from no_index


def _list_folder(source: Source) -> Scanned:
    if scheme_of(source.location) or not os.path.isdir(source.location):
        raise Refused(f"{source.shown} is not a folder")
    top = real_path(source.location)
    path = os.path.join(cache.source_cache("folders", top), "listing")
    memo = Memo(None if source.folder else path, _code())
    packed = memo.result(top)
    if packed is None:
        packed = _pack(scan_folder(top, memo, source.folder))
        memo.save(top, packed)
    return _unpack(packed, Pin("path"))


def _list_git(source: Source, plugin: Plugin | None = None) -> Scanned:
    from forge_skills.sources.git import cached_commit, folder_ids, latest_commit, submodules

    commit = latest_commit(source)
    copy = cached_commit(source, commit)
    path = os.path.join(copy.folder, f"listing-{cache.digest_of(repr((plugin, source.folder)))}")
    key = _code(), copy.files, repr(plugin), source.folder
    packed = cache.load(path, key)
    if packed is None:
        if os.path.lexists(path):  # damaged, so its neighbours may be too
            cached_commit(source, commit, afresh=True)
        ids = once(lambda: folder_ids(copy.repository, commit))
        scanned = scan_source(copy.files, Memo(), lambda folder: ids().get(folder, ""), plugin, source.folder)
        within = plugin.path if plugin else source.folder
        for folder in submodules(copy.repository, commit):
            if not within or f"{folder}/".startswith(f"{within}/") or within.startswith(f"{folder}/"):
                scanned.refused[folder] = SUBMODULE
        packed = _pack(scanned)
        cache.store(path, key, packed)
    return _unpack(packed, Pin("git", commit=commit))


def _list_plugin(source: Source, plugin: Plugin) -> Scanned:
    repository = _plugin_repository(source, plugin.url)._replace(ref=plugin.ref)
    if not outside_place(source):  # the project's own marketplace may have come with a clone
        require_approved(repository, is_clones_choice=True)
    return _list_git(repository, plugin._replace(url="", ref=""))


def _plugin_repository(marketplace: Source, url: str) -> Source:
    if is_local(url) and not is_local(marketplace.location):
        raise Refused("a marketplace on the network points to a repository on this machine")
    return marketplace._replace(type="git", location=url, ref="", folder="")


def _code() -> str:
    return cache.code_digest(*cache.READING_CODE, "sources")


def _pack(scanned: Scanned) -> dict[str, Any]:
    """The plain data that a cache can hold."""
    return {
        "offers": [(tuple(offer.skill), offer.pin.path, offer.plugin, offer.contents) for offer in scanned.offers],
        "refused": scanned.refused,
        "plugins": [tuple(plugin) for plugin in scanned.outside_plugins],
    }


def _unpack(packed: dict[str, Any], pin: Pin) -> Scanned:
    offers = []
    for skill, path, plugin, contents in packed["offers"]:
        offers.append(Offer(Skill._make(skill), pin._replace(path=path), plugin, contents))
    return Scanned(offers, packed["refused"], [Plugin._make(plugin) for plugin in packed["plugins"]])
