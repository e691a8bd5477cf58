"""The plugins that each agent has installed and enabled.

Plugin caches also keep old versions and disabled plugins, so each agent's own records decide what counts.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .. import places
from ..files import is_below, is_inside, list_names, real_path
from ..settings import Workspace
from ..skills.model import Scope
from ..text import one_line
from .base import Agent, Json, agent_for
from .settings import load, plugin_switches, table, tables, text, texts
from .table import CLAUDE, PLUGIN_FOLDER, absolute_path

# Where each agent looks for a plugin's manifest and for a marketplace's, in order.
_MANIFEST_FOLDERS = {
    "claude": (PLUGIN_FOLDER,),
    "codex": (".codex-plugin", PLUGIN_FOLDER),
    "copilot": (".plugin", "", ".github/plugin", PLUGIN_FOLDER),
}


class MarketplaceEntry(NamedTuple):
    source: str  # the plugin's folder within the marketplace, or "" if it is kept elsewhere
    skills: Sequence[str]  # folders, relative to the plugin's

    @property
    def is_at_top(self) -> bool:
        """Whether its folder is the marketplace's own, which other plugins may share."""
        return bool(self.source) and os.path.normpath(self.source) == "."


def marketplace_entries(marketplace: Json) -> dict[str, MarketplaceEntry]:
    """The plugins of a marketplace.json, by name. Their paths are not checked."""
    base = text(table(marketplace, "metadata").get("pluginRoot"))
    entries = {}
    for entry in tables(marketplace.get("plugins")):
        source = text(entry.get("source"))
        if source and not source.startswith("."):
            source = os.path.join(base, source)
        entries[text(entry.get("name"))] = MarketplaceEntry(source, texts(entry.get("skills")))
    return entries


def _manifest(agent: str, folder: str, name: str = "plugin.json") -> Json:
    found = present(folder, [os.path.join(below, name) for below in _MANIFEST_FOLDERS[agent]])
    return load(found[0]) if found else {}


def present(folder: str, relative_paths: Sequence[str]) -> list[str]:
    paths = [os.path.normpath(os.path.join(folder, relative)) for relative in relative_paths]
    return [path for path in paths if is_below(path, os.path.normpath(folder)) and os.path.exists(path)]


def _or_itself(folder: str, usual: list[str]) -> list[str]:
    if not present(folder, usual) and present(folder, ["SKILL.md"]):
        return ["."]
    return usual


def plugin_of(folder: str) -> str | None:
    """The name of the plugin that `folder` is, if it lies directly in one of Claude Code's skills folders.

    The skills below the folder are `name:skill`, while a SKILL.md in the folder itself keeps its bare name.
    Unlike an installed plugin, one in a project comes with the clone, so its rows belong in the committed registry.
    """
    path = os.path.join(folder, PLUGIN_FOLDER, "plugin.json")
    root = os.path.dirname(folder)
    # A link must not copy a name from a private file.
    if not os.path.exists(path) or not is_inside(path, folder):
        return None
    if root.endswith(CLAUDE.project_skills(os.sep)) or root == CLAUDE.user_skills():
        return one_line(text(load(path).get("name"))) or None
    return None


class Plugin(NamedTuple):
    name: str
    scope: Scope
    folder: str
    skills: Sequence[str]  # folders, relative to the plugin's


def enabled_plugins(workspace: Workspace, main_checkout: str | None = None) -> Iterator[tuple[Agent, Plugin]]:
    projects = [folder for folder in (main_checkout, workspace.project) if folder]
    for key, find in ("claude", _claude), ("codex", _codex), ("gemini", _gemini), ("copilot", _copilot):
        agent = agent_for(key)
        for plugin in find(agent, workspace, projects):
            yield agent, plugin._replace(name=one_line(plugin.name))


def _switched_on(agent: Agent, workspace: Workspace, projects: list[str], by_default: Iterable[str] = ()) -> Json:
    """The scope of each plugin that is on, by `name@marketplace`. It is that of the last file that names it."""
    scopes: Json = dict.fromkeys(by_default, "global")
    for file, settings in agent.read_settings(workspace, projects).items():
        for key, is_on in plugin_switches(settings).items():
            scopes.pop(key, None)
            if is_on:
                scopes[key] = "project" if file.owner in ("shared", "local") else "global"
    return dict(sorted(scopes.items()))


def _claude(agent: Agent, workspace: Workspace, projects: list[str]) -> Iterator[Plugin]:
    store = absolute_path(os.environ.get("CLAUDE_CODE_PLUGIN_CACHE_DIR", "")) or agent.path(None, "plugins")
    installed = table(load(os.path.join(store, "installed_plugins.json")), "plugins")
    if not installed:
        return
    markets = load(os.path.join(store, "known_marketplaces.json"))
    for key, scope in _switched_on(agent, workspace, projects).items():
        name, _, market = key.partition("@")
        records = [record for record in tables(installed.get(key)) if text(record.get("installPath"))]
        if record := _record_for(projects, records):
            known = {"installLocation": os.path.join(store, "marketplaces", market)} | table(markets, market)
            yield _claude_plugin(name, scope, record, known)


def _record_for(projects: list[str], records: list[Json]) -> Json | None:
    """That of the project's own version, else of the main checkout's, else of the user's."""
    for project in *reversed(projects), "":
        for record in records:
            theirs = "" if record.get("scope") == "user" else text(record.get("projectPath"))
            if os.path.normcase(theirs and real_path(theirs)) == os.path.normcase(project):
                return record
    return None


def _claude_plugin(name: str, scope: Scope, record: Json, market: Json) -> Plugin:
    folder, market_folder = record["installPath"], text(market["installLocation"])
    declared = table(record, "entryDeclarations")
    entry = MarketplaceEntry(text(declared.get("relativeSource")), texts(declared.get("skills")))
    is_live = table(market, "source").get("source") in ("directory", "file")  # its plugins are read where they lie
    if os.path.isabs(market_folder) and (is_live or not entry.source):
        entry = marketplace_entries(_manifest("claude", market_folder, "marketplace.json")).get(name, entry)
        if is_live and entry.source and (live := present(market_folder, [entry.source])):
            folder = live[0]
    manifest = _manifest("claude", folder)
    # Plugins that share the marketplace's top folder are told apart only by the skills that they declare.
    if entry.is_at_top and present(folder, entry.skills):
        skills = entry.skills
    else:
        skills = _or_itself(folder, ["skills", *entry.skills, *texts(manifest.get("skills"))])
    return Plugin(one_line(text(manifest.get("name"))) or name, scope, folder, skills)


def _codex(agent: Agent, workspace: Workspace, projects: list[str]) -> Iterator[Plugin]:
    store = agent.path(None, "plugins/cache")
    markets = list_names(store)
    if not markets:
        return
    for key, scope in _switched_on(agent, workspace, projects).items():
        name, _, market = key.partition("@")
        # Only names that are there are joined, so a project's settings cannot spell a path.
        if market not in markets or name not in list_names(os.path.join(store, market)):
            continue
        if folder := max(_subfolders(os.path.join(store, market, name)), key=_version_order, default=""):
            yield Plugin(name, scope, folder, texts(_manifest("codex", folder).get("skills")) or ["skills"])


def _version_order(folder: str) -> tuple[bool, list[int], bool, str]:
    """A development copy comes before any release, and a release before its previews."""
    version = os.path.basename(folder)
    release, _, preview = version.partition("-")
    return version == "local", list(map(int, re.findall("[0-9]+", release))), not preview, version


def _subfolders(folder: str) -> list[str]:
    paths = [os.path.join(folder, name) for name in list_names(folder) if not name.startswith(".")]
    return [path for path in paths if not os.path.isfile(path)]


def _gemini(agent: Agent, workspace: Workspace, projects: list[str]) -> Iterator[Plugin]:
    """It calls them extensions."""
    for copy in _subfolders(agent.path(None, "extensions")):
        record = load(os.path.join(copy, ".gemini-extension-install.json"))
        source = text(record.get("source"))
        folder = source if record.get("type") == "link" and os.path.isabs(source) else copy
        manifest = os.path.join(folder, "gemini-extension.json")
        if os.path.exists(manifest) or not os.path.exists(folder):
            name = text(load(manifest).get("name")) or os.path.basename(copy)
            rules = table(load(agent.path(None, "extensions/extension-enablement.json")), name).get("overrides")
            if scope := _scope_by_rules(texts(rules), workspace.project):
                yield Plugin(name, scope, folder, ["skills"])


def _scope_by_rules(rules: list[str], project: str | None) -> Scope | None:
    """The rules are folders, with ! to disable and * for all below. The last one that matches decides."""
    here = f"/{(project or places.home()).replace(os.sep, '/').strip('/')}/"
    for rule in reversed(rules):
        folder = rule.removeprefix("!").removesuffix("*")
        if here == folder or (rule.endswith("*") and here.startswith(folder)):
            if rule.startswith("!"):
                return None
            return "project" if project and here == folder else "global"
    return "global"


def _copilot(agent: Agent, workspace: Workspace, projects: list[str]) -> Iterator[Plugin]:
    folders, on_unless_named = {}, []
    for record in tables(load(agent.path(None, "config.json")).get("installedPlugins")):
        name, market = text(record.get("name")), text(record.get("marketplace"))
        key = f"{name}@{market}" if market else name
        usual = agent.path(None, f"installed-plugins/{market or '_direct'}/{name}")
        folders[key] = absolute_path(text(record.get("cache_path"))) or usual
        if record.get("enabled") is not False:
            on_unless_named.append(key)
    markets = table(load(agent.path(None, "settings.json")), "extraKnownMarketplaces")
    if not folders and not markets:
        return
    for key, scope in _switched_on(agent, workspace, projects, on_unless_named).items():
        name, _, market = key.partition("@")
        folder, source = folders.get(key), table(markets, market, "source")
        if source.get("source") == "directory" and (market_folder := absolute_path(text(source.get("path")))):
            entry = marketplace_entries(_manifest("copilot", market_folder, "marketplace.json")).get(name)
            if entry and entry.source and (live := present(market_folder, [entry.source])):
                folder = live[0]
        if folder:
            skills = texts(_manifest("copilot", folder).get("skills")) or _or_itself(folder, ["skills"])
            yield Plugin(name, scope, folder, skills)
