"""What agents' plugins have in common: manifests and marketplaces."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from forge_skills.agents.settings import load, table, tables, text, texts
from forge_skills.agents.table import PLUGIN_FOLDER, is_claudes_root
from forge_skills.files import is_below, is_inside
from forge_skills.text import one_line

# Where each agent looks for a plugin's manifest and for a marketplace's, in order.
_MANIFEST_FOLDERS = {
    "claude": (PLUGIN_FOLDER,),
    "codex": (".codex-plugin", PLUGIN_FOLDER),
    "copilot": (".plugin", "", ".github/plugin", PLUGIN_FOLDER),
}


class Manifest(NamedTuple):
    name: str = ""
    skills: Sequence[str] = ()
    is_on_by_default: bool = True


class MarketplaceEntry(NamedTuple):
    source: str = ""  # the plugin's folder within the marketplace, or "" if it is kept elsewhere
    skills: Sequence[str] = ()  # folders, relative to the plugin's

    @property
    def is_at_top(self) -> bool:
        """Whether its folder is the marketplace's own, which other plugins may share."""
        return bool(self.source) and os.path.normpath(self.source) == "."


def marketplace_entries(marketplace: dict[str, Any]) -> dict[str, MarketplaceEntry]:
    """The plugins of a marketplace.json, by name. Their paths are not checked."""
    base = text(table(marketplace, "metadata").get("pluginRoot"))
    entries = {}
    for entry in tables(marketplace.get("plugins")):
        source = text(entry.get("source"))
        if source and not source.startswith("."):
            source = os.path.join(base, source)
        entries[text(entry.get("name"))] = MarketplaceEntry(source, texts(entry.get("skills")))
    return entries


def read_marketplace(agent: str, folder: str) -> dict[str, MarketplaceEntry]:
    return marketplace_entries(_first_file(agent, folder, "marketplace.json"))


def read_manifest(agent: str, folder: str) -> Manifest:
    manifest = _first_file(agent, folder, "plugin.json")
    is_on = manifest.get("defaultEnabled") is not False
    return Manifest(one_line(text(manifest.get("name"))), texts(manifest.get("skills")), is_on)


def _first_file(agent: str, folder: str, name: str) -> dict[str, Any]:
    found = present(folder, [os.path.join(below, name) for below in _MANIFEST_FOLDERS.get(agent, ())])
    return load(found[0]) if found else {}


def present(folder: str, relative_paths: Sequence[str]) -> list[str]:
    """Those of the paths that exist and are spelled within the folder."""
    paths = [os.path.normpath(os.path.join(folder, relative)) for relative in relative_paths]
    return [path for path in paths if is_below(path, os.path.normpath(folder)) and os.path.exists(path)]


def skill_folders(folder: str, usual: list[str]) -> list[str]:
    """A plugin with none of the `usual` folders of skills may be a skill itself."""
    if not present(folder, usual) and present(folder, ["SKILL.md"]):
        return ["."]
    return usual


def plugin_of(folder: str) -> str | None:
    """The name of the plugin that `folder` is, if it lies directly in one of Claude Code's skills folders.

    The skills below the folder are `name:skill`, while a SKILL.md in the folder itself keeps its bare name.
    Unlike an installed plugin, one in a project comes with the clone, so its rows belong in the committed registry.
    """
    return skills_folder_manifest(folder).name or None


def skills_folder_manifest(folder: str) -> Manifest:
    """An empty one, unless `folder` is a plugin in one of Claude Code's skills folders."""
    path = os.path.join(folder, PLUGIN_FOLDER, "plugin.json")
    if not os.path.exists(path) or not is_claudes_root(os.path.dirname(folder)):
        return Manifest()
    if not is_inside(path, folder):  # a link must not copy a name from a private file
        return Manifest()
    return read_manifest("claude", folder)
