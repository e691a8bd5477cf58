"""Finding the skills in a source's folder, by the catalog's rules and in the places that collections use."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from forge_skills.files import is_below, is_inside, read_bytes
from forge_skills.memo import Memo
from forge_skills.skills.collect import Collector
from forge_skills.skills.model import Root, Skill
from forge_skills.skills.walk import NOT_SKILLS, entry_point, list_folder
from forge_skills.sources.addresses import Refused, check_path, folder_name, is_git_folder, path_fault
from forge_skills.sources.records import Offer, Pin
from forge_skills.sources.tree import MAX_BYTES, digest_of_hashes, is_litter, sha256, walk
from forge_skills.text import decode, one_line, parse_json

# A Claude plugin marketplace: which plugins it lists, and where each keeps its skills.


class Plugin(NamedTuple):
    name: str
    path: str  # within its repository; "" for the top
    skills: tuple[str, ...]  # the paths that the marketplace declares, within the plugin
    is_whole: bool  # whether `skills` is all that it has
    url: str = ""  # set if it is kept in another repository
    ref: str = ""


def read_marketplace(top: str, memo: Memo, refused: dict[str, str]) -> list[Plugin] | None:
    """The plugins, or None if the folder is no marketplace. Unusable entries are added to `refused`."""
    manifest = _manifest(top, "marketplace.json", top, memo)
    if manifest is None:
        return None
    if not isinstance(manifest.get("plugins"), list):
        raise Refused("its marketplace.json has no list of plugins")
    metadata = manifest.get("metadata")
    base = metadata.get("pluginRoot") if isinstance(metadata, dict) else None
    plugins = []
    for position, entry in enumerate(manifest["plugins"], 1):
        entry = entry if isinstance(entry, dict) else {}
        name = one_line(str(entry.get("name") or f"plugin {position}"))
        try:
            plugins.append(_plugin(name, entry, top, _inner(base) if isinstance(base, str) else "", memo))
        except Refused as error:
            refused[name] = str(error)
    return plugins


def skill_folders(top: str, plugin: Plugin, memo: Memo) -> list[str]:
    folder = os.path.join(top, plugin.path)
    if memo.stamp(folder) is None:
        raise Refused(f"its folder {plugin.path} is missing, or holds no skill")
    paths = plugin.skills
    if not plugin.is_whole:
        own = _manifest(folder, "plugin.json", top, memo) or {}
        is_skill = memo.stamp(os.path.join(folder, "SKILL.md")) is not None
        paths = (*paths, *_paths(own.get("skills")), "skills", *([""] if is_skill else []))
    return [os.path.normpath(os.path.join(folder, path)) for path in paths]


def _plugin(name: str, entry: dict[str, Any], top: str, base: str, memo: Memo) -> Plugin:
    where = entry.get("source")
    plugin = Plugin(name, "", _paths(entry.get("skills")), is_whole=False)
    if isinstance(where, str):
        path = _inner(where)
        # `pluginRoot` is for bare names. Some marketplaces count on it for ./NAME too, where the top has no NAME.
        is_from_top = where.startswith(".") and memo.stamp(os.path.join(top, path))
        if base and not is_from_top and not f"{path}/".startswith(f"{base}/"):
            path = _inner(f"{base}/{path}")
        # Plugins that share the marketplace's top folder are told apart only by the skills that they declare.
        return plugin._replace(path=path, is_whole=bool(plugin.skills) and not path)
    if not isinstance(where, dict) or where.get("source") not in ("github", "url", "git", "git-subdir"):
        raise Refused("it is not kept in git")
    url = str(where.get("url") or where.get("repo") or "")
    if url.count("/") == 1 and url[:1].isalnum() and ":" not in url:
        url = f"https://github.com/{url.removesuffix('.git')}.git"
    if not url:
        raise Refused("it has no address")
    ref = str(where.get("sha") or where.get("ref") or "")
    return plugin._replace(path=_inner(str(where.get("path") or "")), url=url, ref=ref)


def _paths(value: object) -> tuple[str, ...]:
    paths = value if isinstance(value, list) else [value]
    return tuple(_inner(path.removesuffix("/SKILL.md")) for path in paths if isinstance(path, str))


def _inner(path: str) -> str:
    path = posixpath.normpath(path)
    return "" if path == "." else check_path(path)


def _manifest(folder: str, name: str, top: str, memo: Memo) -> dict[str, Any] | None:
    path = os.path.join(folder, ".claude-plugin", name)
    if memo.stamp(path) is None or not is_inside(path, top):
        return None
    try:
        manifest = parse_json(memo.read(path, read_bytes))
    except (OSError, ValueError) as error:
        raise Refused(f"its {name} is not readable JSON") from error
    if not isinstance(manifest, dict):
        raise Refused(f"its {name} is not a JSON object")
    return manifest


_DEPTH = 6  # plugins/<plugin>/skills/<group>/<skill>, and one to spare
_HIDDEN_GROUPS = (".curated", ".experimental", ".system")
_LEADS_OUT = "a link leads outside the source"
SUBMODULE = "a submodule is not read; use its own repository as a source"


class Scanned(NamedTuple):
    offers: list[Offer]  # namesakes and copies included
    refused: dict[str, str]
    outside_plugins: list[Plugin]  # those that a marketplace keeps in other repositories


class _Offers(Collector):
    def __init__(self, top: str, memo: Memo) -> None:
        super().__init__(memo)
        self._top, self._plugin = top, ""
        self.offers: list[Offer] = []
        self.refused: dict[str, str] = {}

    def add_folders(self, folders: Sequence[str], plugin: str = "", depth: int = _DEPTH) -> None:
        self._plugin = plugin
        for folder in folders:
            if not is_inside(folder, self._top):
                raise Refused(_LEADS_OUT)
            self.add_root(Root(folder, "global", depth))

    def add_collection(self, folder: str) -> None:
        # A file is read once, and `skills` goes first so that a link at the top does not stand for a skill in it.
        self.add_folders([*self._existing([os.path.join(folder, "skills")]), folder])
        hidden = [path for path, why in self.walker.passed_over.items() if why == "hidden"]
        hidden = sorted(path for path in hidden if not is_git_folder(os.path.basename(path)))
        roots = [path if os.path.basename(path) in _HIDDEN_GROUPS else os.path.join(path, "skills") for path in hidden]
        self.add_folders(self._existing(roots))

    def add_place(self, place: str) -> None:
        """Add the one skill that a folder or a file is, else the skills below it, else the skill that it is part of."""
        path = os.path.normpath(os.path.join(self._top, place))
        if not self._existing([path]):
            return
        if not os.path.isdir(path):
            self.add_folders([os.path.dirname(path)], depth=0)
            self.offers = [offer for offer in self.offers if offer.skill.path == path or _has_own_folder(offer)]
        elif any(name.lower() == "skill.md" for name in os.listdir(path)):
            self.add_folders([path], depth=0)
        else:
            self.add_collection(path)
        while not (self.offers or self.refused or self.problems) and (place := place.rpartition("/")[0]):
            if self._existing([os.path.join(self._top, place, "SKILL.md")]):
                self.add_folders([os.path.normpath(os.path.join(self._top, place))], depth=0)

    def _existing(self, paths: Sequence[str]) -> list[str]:
        return [path for path in paths if self._memo.stamp(path) and is_inside(path, self._top)]

    def add(self, skill: Skill) -> None:
        plugin = self._plugin or skill.plugin or ""
        if skill.plugin:  # it is installed without its plugin, and so under its own name
            skill = skill._replace(name=skill.name.removeprefix(f"{skill.plugin}:"), plugin=None)
        assert skill.path
        if self.refuse_if_outside(skill.path):
            return
        try:
            folder_name(skill.name)
            path = self._place(skill.path)
        except Refused as error:
            self.refused[skill.name] = str(error)
            return
        if not skill.is_skill_md and (not skill.description or NOT_SKILLS.intersection(path.split("/"))):
            return
        self.offers.append(Offer(skill, Pin("path", path), plugin))

    def refuse_if_outside(self, path: str) -> bool:
        """Name only the link that leads out of the source, since what lies beyond it may be private."""
        link = ""
        while is_below(path, self._top) and not is_below(self._memo.links.real_path(path), self._top):
            link, path = path, os.path.dirname(path)
        if link:
            self.refused[_called(link)] = _LEADS_OUT
        return bool(link)

    def _place(self, file: str) -> str:
        """The skill's folder within the source, or its file if it has no folder of its own."""
        folder, name = os.path.split(file)
        has_folder = name.lower() == "skill.md" or (
            folder != self._top and name == entry_point(os.path.basename(folder), list_folder(folder)[0])
        )
        place = self._memo.links.real_path(folder if has_folder else file)
        if not is_below(place, self._top):
            raise Refused(_LEADS_OUT)
        return place[len(self._top) + 1 :].replace(os.sep, "/")


def scan_source(
    top: str, memo: Memo, checksum: Callable[[str], str], plugin: Plugin | None = None, place: str = ""
) -> Scanned:
    """List the real path `top`, or one plugin or place in it. `checksum` tells whether two folders are the same."""
    found = _Offers(top, memo)
    plugins: list[Plugin] | None = []
    if plugin:
        plugins = [plugin]
    elif place:
        found.add_place(place)
    elif (plugins := read_marketplace(top, memo, found.refused)) is None:
        found.add_collection(top)
    for each in plugins or ():
        try:
            if not each.url:
                found.add_folders(skill_folders(top, each, memo), each.name)
        except Refused as error:
            found.refused[each.name] = str(error)
    for problem in found.problems:
        if problem.kind == "skipped" and not found.refuse_if_outside(problem.path):
            found.refused[_called(problem.path)] = problem.message
    texts = Counter((offer.name, offer.skill.digest) for offer in found.offers)
    offers = []
    for offer in found.offers:
        has_twin = texts[offer.name, offer.skill.digest] > 1 and offer.pin.path
        offers.append(offer._replace(contents=checksum(offer.pin.path)) if has_twin else offer)
    return Scanned(offers, found.refused, [each for each in plugins or () if each.url])


def scan_folder(top: str, memo: Memo, place: str) -> Scanned:
    """List a source that is a folder on this machine."""
    scanned = scan_source(top, memo, lambda path: _checksum(os.path.join(top, path), memo), place=place)
    listed = os.path.join(top, ".gitmodules")
    if not place and memo.stamp(listed) and is_inside(listed, top):
        with suppress(OSError):
            for path in re.findall(r'(?m)^\s*path\s*=\s*"?([^"\n]*[^"\s])', decode(read_bytes(listed))):
                folder = os.path.join(top, path)
                if not path_fault(path) and not (memo.stamp(folder) and os.listdir(folder)):
                    scanned.refused[path] = "the submodule is empty; run `git submodule update --init` in the source"
    return scanned


def _called(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.basename(folder) if name.lower().endswith(".md") else name


def _has_own_folder(offer: Offer) -> bool:
    return bool(offer.pin.path) and offer.skill.is_skill_md


def _checksum(folder: str, memo: Memo) -> str:
    files = {}
    with suppress(OSError):  # a lone file, or a folder that cannot be installed anyway
        memo.stamp(folder)
        for path, entry in walk(folder):
            memo.stamp(os.path.dirname(entry.path))
            if entry.is_symlink():
                files[path] = os.readlink(entry.path)
            elif entry.is_file() and not is_litter(path):
                files[path] = memo.read(entry.path, _hash)
    return digest_of_hashes(files)


def _hash(path: str) -> str:
    return sha256(read_bytes(path, MAX_BYTES))
