"""A Claude plugin marketplace as a source: where each of its plugins is kept, and which folders hold its skills."""

import posixpath
from pathlib import Path
from typing import Any, NamedTuple

from forge_skills.agents.plugins import MarketplaceEntry, marketplace_entries
from forge_skills.agents.settings import tables, text, texts
from forge_skills.files import is_inside, read_json
from forge_skills.sources.paths import check_path
from forge_skills.sources.records import Refused
from forge_skills.text import one_line


class Plugin(NamedTuple):
    name: str
    path: str  # within its repository; "" for the top
    skills: tuple[str, ...]  # the paths that the marketplace declares, within the plugin
    is_whole: bool = False  # whether `skills` is all that it has
    url: str = ""  # set if it is kept in another repository
    ref: str = ""


def read_marketplace(top: Path, refused: dict[str, str]) -> list[Plugin]:
    """The plugins, if the folder is a marketplace. What cannot be used is added to `refused`."""
    try:
        manifest = _manifest(top / ".claude-plugin/marketplace.json", top)
    except Refused as error:
        refused["marketplace.json"] = str(error)
        return []
    sources = {text(entry.get("name")): entry.get("source") for entry in tables(manifest.get("plugins"))}
    # Some marketplaces count on `pluginRoot` for ./NAME too, and some spell it out in a bare name as well.
    base = manifest["metadata"].get("pluginRoot") if isinstance(manifest.get("metadata"), dict) else None
    plugins = []
    for name, entry in marketplace_entries(manifest).items():
        try:
            if entry.source:
                plugins.append(_kept_here(name, entry, top, sources[name], text(base)))
            else:
                plugins.append(_kept_elsewhere(name, entry, sources[name]))
        except Refused as error:
            refused[one_line(name)] = str(error)
    return plugins


def skill_folders(top: Path, plugin: Plugin) -> list[Path]:
    folder = top / plugin.path
    if not is_inside(folder, top) or not folder.exists():
        raise Refused(f"its folder {plugin.path} is missing, or a link leads outside the source")
    paths = list(plugin.skills)
    if not plugin.is_whole:
        own = _manifest(folder / ".claude-plugin/plugin.json", top)
        paths += [*map(_inner, texts(own.get("skills"))), "skills"]
        if (folder / "SKILL.md").exists():
            paths.append("")
    return [folder / path for path in paths]


def _kept_here(name: str, entry: MarketplaceEntry, top: Path, written: Any, base: str) -> Plugin:
    readings = [_inner(path) for path in (entry.source, posixpath.join(base, written), written)]
    path = next((path for path in readings if (top / path).exists()), readings[0])
    # Plugins that share the marketplace's top folder are told apart only by the skills that they declare.
    return Plugin(one_line(name), path, tuple(map(_inner, entry.skills)), is_whole=bool(entry.skills) and not path)


def _kept_elsewhere(name: str, entry: MarketplaceEntry, where: Any) -> Plugin:
    if not isinstance(where, dict) or where.get("source") not in ("github", "url", "git", "git-subdir"):
        raise Refused("it is not kept in git")
    url = text(where.get("url") or where.get("repo"))
    if not url:
        raise Refused("it has no address")
    if url.count("/") == 1 and url[0].isalnum() and ":" not in url:
        url = f"https://github.com/{url.removesuffix('.git')}.git"
    ref = text(where.get("sha") or where.get("ref"))
    return Plugin(one_line(name), _inner(text(where.get("path"))), tuple(map(_inner, entry.skills)), url=url, ref=ref)


def _inner(path: str) -> str:
    path = posixpath.normpath(path.removesuffix("/SKILL.md"))
    return "" if path == "." else check_path(path)


def _manifest(path: Path, top: Path) -> dict[str, Any]:
    if not is_inside(path, top) or not path.exists():
        return {}
    try:
        return dict(read_json(path).items())
    except (OSError, ValueError, AttributeError) as error:
        raise Refused(f"its {path.name} is not a JSON object") from error
