"""Finding the skills in a source's folder, by the catalog's rules and in the places that collections use."""

import os
from pathlib import Path
from typing import NamedTuple

from ..agents.plugins import MarketplaceEntry, marketplace_entries
from ..agents.settings import load, table, tables, text, texts
from ..files import is_inside, is_skill_md, list_names, real_path
from ..skills.collect import Collection
from ..skills.model import Root, Skill
from ..skills.reading import Reader
from ..skills.walk import NOT_SKILLS, entry_point
from ..text import one_line
from .paths import folder_name
from .records import Found, Offer, Pin, Refused

_DEPTH = 6  # plugins/<plugin>/skills/<group>/<skill>, and one to spare
_HIDDEN_GROUPS = (".curated", ".experimental", ".system")
_LEADS_OUT = "a link leads outside the source"


class Plugin(NamedTuple):
    name: str
    entry: MarketplaceEntry  # its folder and the skills that it declares, in its repository
    url: str = ""  # set if that is another repository
    ref: str = ""


def find_skills(top: Path, place: str, plugin: Plugin | None = None) -> tuple[Found, list[Plugin]]:
    if place:
        return _at_place(top, top / place), []
    search = _Search(top)
    plugins = [plugin] if plugin else _read_marketplace(top, search.refused)
    for each in plugins:
        try:
            for folder in [] if each.url else _skill_folders(top, each.entry):
                search.add(folder, plugin=each.name)
        except Refused as error:
            search.refused[each.name] = str(error)
    if not plugin:
        search.add_collection(top / "skills" if plugins else top)
    return search.found(), [each for each in plugins if each.url]


def _read_marketplace(top: Path, refused: dict[str, str]) -> list[Plugin]:
    path = top / ".claude-plugin/marketplace.json"
    manifest = load(str(path)) if is_inside(path, top) else {}
    listed = {text(entry.get("name")): entry for entry in tables(manifest.get("plugins"))}
    plugins = []
    for name, entry in marketplace_entries(manifest).items():
        where = table(listed[name], "source")
        url = text(where.get("url") or where.get("repo"))
        if url.count("/") == 1 and url[0].isalnum() and ":" not in url:
            url = f"https://github.com/{url.removesuffix('.git')}.git"
        if entry.source:
            plugins.append(Plugin(one_line(name), entry))
        elif url and where.get("source") in ("github", "url", "git", "git-subdir"):
            entry = entry._replace(source=text(where.get("path")))
            plugins.append(Plugin(one_line(name), entry, url, text(where.get("sha") or where.get("ref"))))
        else:
            refused[one_line(name)] = "it is not kept in git"
    return plugins


def _skill_folders(top: Path, entry: MarketplaceEntry) -> list[Path]:
    folder = Path(os.path.normpath(top / entry.source))
    if not is_inside(folder, top) or not folder.exists():
        raise Refused("its folder is missing, or leads outside the source")
    paths = list(entry.skills)
    # Plugins that share the marketplace's top folder are told apart only by the skills that they declare.
    if not (paths and entry.is_at_top):
        paths += [*texts(load(str(folder / ".claude-plugin/plugin.json")).get("skills")), "skills"]
        if (folder / "SKILL.md").exists():
            paths.append(".")
    return [Path(os.path.normpath(folder / path.removesuffix("/SKILL.md"))) for path in paths]


def _at_place(top: Path, path: Path) -> Found:
    """The one skill that a folder or a file is, else the skills below it, else the skill that it is part of."""
    search = _Search(top)
    if not path.exists():
        return search.found()
    if path.is_file() or any(map(is_skill_md, list_names(path))):
        search.add(path.parent if path.is_file() else path, depth=0)
    else:
        search.add_collection(path)
    offers, refused = search.found()
    if path.is_file():
        offers = [each for each in offers if each.skill.path == str(path) or (each.pin.path and each.skill.is_skill_md)]
    for folder in path.parents:
        if not offers and not refused and top in folder.parents and (folder / "SKILL.md").exists():
            return _at_place(top, folder)
    return Found(offers, refused)


class _Search:
    def __init__(self, top: Path) -> None:
        self.refused: dict[str, str] = {}
        self._top = top
        self._collection = Collection(Reader())
        self._plugins: dict[str | None, str] = {}  # by root

    def add(self, folder: Path, depth: int = _DEPTH, plugin: str = "") -> None:
        """A file is found once, in the first folder that has it."""
        if folder.is_relative_to(self._top) and is_inside(folder, self._top):
            self._plugins.setdefault(str(folder), plugin)
            self._collection.walk.through([Root(str(folder), "global", depth)])
        else:
            self.refused[folder.name] = _LEADS_OUT

    def add_collection(self, folder: Path) -> None:
        self.add(folder / "skills")  # first, so that a link at the top does not stand for a skill in it
        self.add(folder)
        for path, why in sorted(self._collection.walk.passed_over.items()):
            hidden = Path(path)
            if why == "hidden" and hidden.name != ".git" and is_inside(hidden, folder):
                self.add(hidden if hidden.name in _HIDDEN_GROUPS else hidden / "skills")

    def found(self) -> Found:
        catalog = self._collection.catalog([])
        skills = {skill.path: skill for skill in (*catalog.skills, *catalog.copies)}
        offers = []
        for file in self._collection.walk.files:
            skill = skills.get(file.path)
            if skill and (offer := self._offer(skill)):
                offers.append(offer)
        for problem in catalog.problems:
            if problem.kind == "skipped" and self._is_inside(problem.path):
                self.refused[Path(problem.path.removesuffix("SKILL.md")).name] = problem.message
        return Found(offers, self.refused)

    def _offer(self, skill: Skill) -> Offer | None:
        plugin = self._plugins.get(skill.root) or skill.plugin or ""
        if skill.plugin:  # it is installed without its plugin, and so under its own name
            skill = skill._replace(name=skill.name.removeprefix(f"{skill.plugin}:"), plugin=None)
        place = Path(skill.file)
        folder = place.parent
        if skill.is_skill_md or (folder != self._top and place.name == entry_point(folder.name, list_names(folder))):
            place = folder
        if real_path(skill.file) != skill.file:
            if not self._is_inside(skill.file):
                return None
            place = Path(real_path(place))
        try:
            folder_name(skill.name)
        except Refused as error:
            self.refused[skill.name] = str(error)
            return None
        parts = place.parts[len(self._top.parts) :]
        if not skill.is_skill_md and (not skill.description or NOT_SKILLS.intersection(parts)):
            return None
        return Offer(skill, Pin("path", "/".join(parts)), plugin)

    def _is_inside(self, path: str) -> bool:
        """If not, refuse only the link that leads out of the source, since what lies beyond it may be private."""
        for step in *reversed(Path(path).parents), Path(path):
            if self._top in step.parents and not is_inside(step, self._top):
                self.refused[step.name] = _LEADS_OUT
                return False
        return True
