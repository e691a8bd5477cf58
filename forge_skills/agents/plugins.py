"""What agents' plugins have in common: manifests, marketplaces and switches.

Plugin caches also keep old versions and disabled plugins, so each agent's own records decide what counts. The readers
given to the Memo keep only the keys they need, because settings files can hold credentials.
"""

import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from forge_skills.agents.settings import SettingsFile, load, plugin_switches, table, tables, text, texts
from forge_skills.agents.table import PLUGIN_FOLDER, is_claudes_root
from forge_skills.files import is_below, is_inside
from forge_skills.memo import Memo
from forge_skills.skills.model import Scope
from forge_skills.text import one_line

_MAX_MANIFEST_BYTES = 64 * 1024


class Plugin(NamedTuple):
    name: str
    scope: Scope
    folder: str
    skills: Sequence[str]  # folders, relative to the plugin's
    absent: str = ""  # a path in its record that is not on this machine, so that the agent cannot load it


class Manifest(NamedTuple):
    name: str = ""
    skills: Sequence[str] = ()
    is_on_by_default: bool = True


class Listing(NamedTuple):
    """What a marketplace declares about a plugin."""

    source: str = ""  # its folder within the marketplace, or "" if it is kept elsewhere or not recorded
    skills: Sequence[str] = ()
    is_at_top: bool = False  # its folder is the marketplace's own, which other plugins may share


class PluginFinder:
    """What an agent uses to read its records, and where it adds the plugins that it finds enabled."""

    def __init__(self, memo: Memo, manifest_folders: Sequence[str]) -> None:
        self.memo = memo
        self.found: list[Plugin] = []
        self._manifest_folders = manifest_folders

    def add(self, name: str, scope: Scope, folder: str, skills: Sequence[str] = (), *, absent: str = "") -> None:
        self.found.append(Plugin(one_line(name), scope, folder, skills, absent))

    def enabled(self, files: list[SettingsFile], by_default: Iterable[str] = ()) -> dict[str, Scope]:
        """The plugins that are switched on, each with the scope of the last file that names it."""
        scopes: dict[str, Scope | None] = dict.fromkeys(by_default, "global")
        for file in files:
            for key, is_on in self.memo.read(file.path, _switches).items():
                scopes[key] = file.scope if is_on else None
        return {key: scope for key, scope in sorted(scopes.items()) if scope}

    def present(self, folder: str, relative_paths: Sequence[str]) -> list[str]:
        """Those of the paths that exist and are spelled within the folder."""
        paths = [os.path.normpath(os.path.join(folder, relative)) for relative in relative_paths]
        return [path for path in paths if is_below(path, os.path.normpath(folder)) and self.memo.stamp(path)]

    def or_itself(self, folder: str, skills: list[str]) -> list[str]:
        """A plugin with no folder of skills may be a skill itself."""
        if not self.present(folder, skills) and self.memo.stamp(os.path.join(folder, "SKILL.md")):
            return ["."]
        return skills

    def subfolders(self, folder: str) -> list[str]:
        return self.memo.read(folder, _folder_names)

    def manifest(self, folder: str, name: str = "plugin.json") -> Manifest:
        path = self._first_file(folder, name)
        return self.memo.read(path, _read_manifest, Manifest) if path else Manifest()

    def listing(self, marketplace: str, name: str) -> Listing | None:
        path = self._first_file(marketplace, "marketplace.json")
        listed = self.memo.read(path, _listings).get(name) if path else None
        return Listing._make(listed) if listed else None

    def declared(self, source: object, entry: dict[str, Any]) -> Listing:
        """The listing that an agent has copied into its own record."""
        return _listing(source, entry)

    def _first_file(self, folder: str, name: str) -> str | None:
        found = self.present(folder, [os.path.join(subfolder, name) for subfolder in self._manifest_folders])
        return found[0] if found else None


def plugin_of(folder: str, memo: Memo) -> str | None:
    """The name of the plugin that `folder` is, if it lies directly in one of Claude Code's skills folders.

    The skills below the folder are `name:skill`, while a SKILL.md in the folder itself keeps its bare name.
    Unlike an installed plugin, one in a project comes with the clone, so its rows belong in the committed registry.
    """
    return one_line(skills_folder_manifest(folder, memo).name) or None


def skills_folder_manifest(folder: str, memo: Memo) -> Manifest:
    """An empty one, unless `folder` is a plugin in one of Claude Code's skills folders."""
    if not is_claudes_root(os.path.dirname(folder)):
        return Manifest()
    path = os.path.join(folder, PLUGIN_FOLDER, "plugin.json")
    if memo.stamp(path) is None or not is_inside(path, folder):  # a link must not copy a name from a private file
        return Manifest()
    return memo.read(path, _read_manifest, Manifest)


def _switches(path: str) -> dict[str, bool]:
    return plugin_switches(load(path))


def _listing(source: object, entry: dict[str, Any]) -> Listing:
    is_at_top = isinstance(source, str) and os.path.normpath(source) == "."
    if source is None:  # the best sign that is left
        is_at_top = entry.get("strict") is False
    return Listing(text(source), texts(entry.get("skills")), is_at_top)


def _listings(path: str) -> dict[str, tuple[Any, ...]]:
    marketplace = load(path)
    base = text(table(marketplace, "metadata").get("pluginRoot"))
    listings = {}
    for entry in tables(marketplace.get("plugins")):
        source = entry.get("source")
        if isinstance(source, str) and not source.startswith("."):
            source = os.path.join(base, source)
        listings[text(entry.get("name"))] = tuple(_listing(source, entry))
    return listings


def _read_manifest(path: str) -> Manifest:
    manifest = load(path, _MAX_MANIFEST_BYTES)
    is_on = manifest.get("defaultEnabled") is not False
    return Manifest(text(manifest.get("name")), texts(manifest.get("skills")), is_on)


def _folder_names(folder: str) -> list[str]:
    """The names of a folder's subfolders and links."""
    try:
        with os.scandir(folder) as entries:
            return sorted(e.name for e in entries if not e.name.startswith(".") and (e.is_symlink() or e.is_dir()))
    except OSError:
        return []
