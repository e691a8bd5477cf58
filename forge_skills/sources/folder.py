"""Finding the skills in a source's folder, by the catalog's rules and in the places that collections use."""

import os
from collections.abc import Sequence
from pathlib import Path

from forge_skills.files import is_below, is_inside
from forge_skills.memo import Memo
from forge_skills.skills.collect import Collector
from forge_skills.skills.model import Root, Skill
from forge_skills.skills.walk import NOT_SKILLS, entry_point, list_folder
from forge_skills.sources.marketplace import Plugin, read_marketplace, skill_folders
from forge_skills.sources.paths import folder_name, is_git_folder
from forge_skills.sources.records import Found, Offer, Pin, Refused

_DEPTH = 6  # plugins/<plugin>/skills/<group>/<skill>, and one to spare
_HIDDEN_GROUPS = (".curated", ".experimental", ".system")
_LEADS_OUT = "a link leads outside the source"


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


def find_skills(top: str, place: str = "", plugin: Plugin | None = None) -> tuple[Found, list[Plugin]]:
    """List the real path `top`, or one place or plugin in it. Also return the plugins that are kept elsewhere."""
    found = _Offers(top, Memo())
    plugins = []
    if plugin:
        plugins = [plugin]
    elif place:
        found.add_place(place)
    elif not (plugins := read_marketplace(Path(top), found.refused)):
        found.add_collection(top)
    for each in plugins or ():
        try:
            if not each.url:
                found.add_folders(list(map(str, skill_folders(Path(top), each))), each.name)
        except Refused as error:
            found.refused[each.name] = str(error)
    if plugins and not plugin and is_inside(os.path.join(top, "skills"), top):
        found.add_collection(os.path.join(top, "skills"))
    for problem in found.problems:
        if problem.kind == "skipped" and not found.refuse_if_outside(problem.path):
            found.refused[_called(problem.path)] = problem.message
    return Found(found.offers, found.refused), [each for each in plugins or () if each.url]


def _called(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.basename(folder) if name.lower().endswith(".md") else name


def _has_own_folder(offer: Offer) -> bool:
    return bool(offer.pin.path) and offer.skill.is_skill_md
