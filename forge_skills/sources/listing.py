"""Listing what any type of source offers."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from forge_skills.errors import ForgeError
from forge_skills.files import content, is_inside, list_names, real_path
from forge_skills.sources import git, trust
from forge_skills.sources.addresses import scheme_of, without_secrets
from forge_skills.sources.fetch import look_again, plugin_repository
from forge_skills.sources.folder import find_skills
from forge_skills.sources.marketplace import Plugin
from forge_skills.sources.namesakes import tell_apart
from forge_skills.sources.parallel import parallel_map, run_until
from forge_skills.sources.paths import path_fault
from forge_skills.sources.records import Found, Listing, Offer, Pin, Refused, Source
from forge_skills.text import decode

_FOLDER_TIMEOUTS = 6  # a first scan reads every skill
_PLUGINS_TIMEOUTS = 3  # for all of a marketplace's outside plugins together


def list_source(source: Source) -> Listing:
    """What the source offers now."""
    if not source.location:
        raise Refused("it has neither `url` nor `path`")
    try:
        trust.require_approved(source)
    except Refused:
        if not trust.has_any_approval(source):  # with one skill approved, the others may be named, though not copied
            raise
    look_again()
    if source.type == "path":
        found, refused = _list_folder(source)
    else:
        source, (found, refused) = _list_git(source) if source.type == "git" else _list_web(source)
    if source.skill:
        found = [offer for offer in found if offer.name.casefold() == source.skill.casefold()]
        if not found:
            raise Refused(refused.get(source.skill, f"it has no skill named {source.skill!r}"))
    offers, copies = tell_apart(source, found)
    by_name = {offer.name.casefold(): Listing(source, [], [], refused, {}) for offer in found}
    for offer in offers:
        by_name[offer.name.casefold()].offers.append(offer)
    for offer in copies:
        by_name[offer.name.casefold()].copies.append(offer)
    return Listing(source, offers, copies, refused, by_name)


def added_since(listing: Listing, pins: Collection[Pin]) -> list[Offer]:
    """The skills that came after the locked ones. Without a history to compare with, all the others count."""
    places = set(map(place_of, pins))
    offers = [offer for offer in listing.offers if not offer.skill.internal and place_of(offer.pin) not in places]
    for commit in {pin.commit for pin in pins if pin.commit and not pin.url}:
        with suppress(Refused):  # the history was rewritten
            if offers:
                _, earlier = _list_git(listing.source._replace(ref=commit))
                names = {offer.name for offer in earlier.offers}
                offers = [offer for offer in offers if offer.name not in names]
    return offers


def place_of(pin: Pin) -> str:
    """Where in its source a skill is, whatever its version, in words that can be shown."""
    if pin.type == "index":
        return without_secrets(pin.url)
    folder = pin.path or "."
    return f"{folder} in {without_secrets(pin.url)}" if pin.url else folder


def _list_web(source: Source) -> tuple[Source, Found]:
    from forge_skills.sources.web import Absent, NotThere  # slow to import
    from forge_skills.sources.well_known import list_index

    try:
        return source, list_index(source)
    except NotThere as no_index:
        cause = str(no_index)
        if not source.type:
            try:
                return _list_git(source)
            except Refused as no_repository:
                cause = f"{no_index}, and {no_repository}"
        if isinstance(no_index, Absent):  # last, since what the address itself holds is what was asked for
            with suppress(Absent):
                return source, list_index(source, at_root=True)
        raise Refused(cause) from no_index


def _list_folder(source: Source) -> Found:
    top = Path(real_path(source.location))
    if scheme_of(source.location) or not top.is_dir():
        raise Refused(f"{source.shown} is not a folder")
    # A network disk can hang too.
    found, plugins = run_until(lambda: find_skills(top, source.folder), source.timeout * _FOLDER_TIMEOUTS)
    if not source.folder and is_inside(top / ".gitmodules", top):
        for path in re.findall(r'(?m)^\s*path\s*=\s*"?([^"\n]*[^"\s])', decode(content(top / ".gitmodules"))):
            if not path_fault(path) and not list_names(top / path):
                found.refused[path] = "the submodule is empty; run `git submodule update --init` in the source"
    return _with_plugins(source, found, plugins)


def _list_git(source: Source, plugin: Plugin | None = None) -> tuple[Source, Found]:
    source, commit = git.resolve(source)
    top, unusable = git.check_out(source.location, commit, source.timeout)
    (offers, refused), plugins = find_skills(top, source.folder, plugin)
    within = Path(plugin.path if plugin else source.folder)
    for path, cause in unusable.items():
        if Path(path).is_relative_to(within) or within.is_relative_to(path):
            refused[path] = cause
    url = source.location if plugin else ""
    offers = [offer._replace(pin=Pin("git", offer.pin.path, commit, url=url)) for offer in offers]
    return source, _with_plugins(source, Found(offers, refused), plugins)


def _with_plugins(source: Source, found: Found, plugins: list[Plugin]) -> Found:
    """Add the skills of a marketplace's plugins that are kept in other repositories."""

    def list_plugin(plugin: Plugin) -> Found:
        repository = plugin_repository(source, plugin.url)._replace(ref=plugin.ref, named_in="marketplace.json")
        if not trust.outside_place(source):  # the project's own marketplace may have come with a clone
            trust.require_approved(repository)
        return _list_git(repository, plugin._replace(url="", ref=""))[1]

    results = parallel_map(list_plugin, plugins, timeout=source.timeout * _PLUGINS_TIMEOUTS)
    for plugin, result in zip(plugins, results, strict=True):
        if isinstance(result, ForgeError):
            found.refused[plugin.name] = str(result)
        else:
            found.offers.extend(result.offers)
            found.refused.update(result.refused)
    return found
