"""The skill roots of installed and enabled plugins.

Plugin caches also keep old versions and disabled plugins, so each agent's own records decide what counts. The readers
given to the Memo keep only the keys they need, because settings files can hold credentials.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from forge_skills.core import places
from forge_skills.core.files import is_below, is_inside
from forge_skills.core.memo import Memo
from forge_skills.core.model import Root, Scope, Skill
from forge_skills.core.settings import Workspace
from forge_skills.core.text import one_line
from forge_skills.hosts.base import agent_for
from forge_skills.hosts.settings import (
    SettingsFile,
    load,
    names_in,
    plugin_switches,
    table,
    tables,
    text,
    texts,
    top_folder,
)
from forge_skills.hosts.table import DEFAULT_HOST, HOST_BY_KEY, absolute_path, folder_in_root, is_claudes_root

_MAX_MANIFEST_BYTES = 64 * 1024
_CLAUDE_FOLDER = ".claude-plugin"
_CODEX_FOLDERS = (".codex-plugin", _CLAUDE_FOLDER)  # where each agent looks for a manifest, in order
_COPILOT_FOLDERS = (".plugin", "", ".github/plugin", _CLAUDE_FOLDER)


class _Plugin(NamedTuple):
    name: str
    scope: Scope
    folder: str
    skills: Sequence[str]  # folders, relative to the plugin's
    absent: str = ""  # a path in its record that is not on this machine, so that the agent cannot load it


class LostPlugin(NamedTuple):
    name: str
    recorded: str  # the path that is not on this machine
    agent_folder: str
    roots: list[str]  # of a copy that is here


class Manifest(NamedTuple):
    name: str = ""
    skills: Sequence[str] = ()
    is_on_by_default: bool = True


class _Entry(NamedTuple):
    """What a marketplace declares about a plugin."""

    source: str = ""  # its folder within the marketplace, or "" if it is kept elsewhere or not recorded
    skills: Sequence[str] = ()
    is_at_top: bool = False  # its folder is the marketplace's own, which other plugins may share


class _Install(NamedTuple):
    project: str  # "" if it is for all of the user's projects
    folder: str
    entry: tuple[Any, ...] | None  # an _Entry, if the record has one


class _Marketplace(NamedTuple):
    folder: str
    is_live: bool  # a folder of the user's, whose plugins are read where they lie


def plugin_roots(workspace: Workspace, memo: Memo, main_checkout: str | None = None) -> list[Root]:
    """In a linked worktree, the plugins of `main_checkout` count too."""
    search = workspace.settings.global_search
    roots: dict[str, Root] = {}
    for plugin in _plugins(workspace, memo, main_checkout):
        if not plugin.absent and (name := one_line(plugin.name)):
            for path in _present(plugin.folder, plugin.skills, memo):
                roots.setdefault(path, Root(path, plugin.scope, search.max_depth, search.exclude, name))
    return list(roots.values())


def lost_plugins(workspace: Workspace) -> Iterator[LostPlugin]:
    """The enabled plugins whose records name a folder that is not here."""
    memo = Memo()
    for key, finder in _FINDERS.items():
        agent_folder = HOST_BY_KEY[key].user_folder.path()
        for plugin in finder(workspace, top_folder(workspace), memo):
            if not plugin.absent and os.path.isdir(plugin.folder):
                continue
            roots = []
            if copy := _same_place_in(agent_folder, plugin.folder):
                declared = _manifest(copy, (*_CODEX_FOLDERS, *_COPILOT_FOLDERS), memo).skills
                roots = _present(copy, _or_itself(copy, ["skills", *declared], memo), memo)
            recorded = plugin.absent or plugin.folder
            yield LostPlugin(one_line(plugin.name), one_line(recorded), agent_folder, list(dict.fromkeys(roots)))


def _same_place_in(agent_folder: str, recorded: str) -> str | None:
    """The folder here that has the longest end of another machine's path, such as plugins/cache/shop/kit/1.0."""
    parts = list(filter(None, re.split(r"[/\\]", recorded)))
    places = (os.path.join(agent_folder, *parts[start:]) for start in range(1, len(parts) - 1))
    return next(filter(os.path.isdir, places), None)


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
    path = os.path.join(folder, _CLAUDE_FOLDER, "plugin.json")
    if memo.stamp(path) is None or not is_inside(path, folder):  # a link must not copy a name from a private file
        return Manifest()
    return memo.read(path, _read_manifest, Manifest)


def awaits_trust(folder: str) -> bool:
    """Whether Claude Code's own record shows that the user has not trusted the project that holds a folder.

    It loads a plugin from a project's skills folder only after that. A linked worktree has no record of its own.
    """
    project = places.repository_top(folder) or places.find_project(folder) or folder
    record = load(os.path.join(places.from_variable(DEFAULT_HOST.user_folder.variable), ".claude.json"))
    if not record or os.path.isfile(os.path.join(project, ".git")):
        return False
    for path, facts in table(record, "projects").items():
        if table(facts).get("hasTrustDialogAccepted") is True and is_inside(path, project):
            return False
    return True


def plugin_folder(skill: Skill, workspace: Workspace) -> str | None:
    """The top folder of the plugin that a skill is part of."""
    if skill.path is None or skill.root is None:
        return None
    memo = Memo()
    if plugin_of(folder := folder_in_root(skill.path, skill.root), memo):
        return folder
    if skill.plugin is None:
        return None
    for plugin in _plugins(workspace, memo):
        if is_below(skill.root, plugin.folder):
            return os.path.normpath(plugin.folder)
    return os.path.dirname(skill.root)


def _plugins(workspace: Workspace, memo: Memo, main_checkout: str | None = None) -> Iterator[_Plugin]:
    projects = [folder for folder in (main_checkout, workspace.project) if folder]
    for finder in _FINDERS.values():
        yield from finder(workspace, projects, memo)


def _claude(workspace: Workspace, projects: list[str], memo: Memo) -> Iterator[_Plugin]:
    store = os.path.join(DEFAULT_HOST.user_folder.path(), "plugins")
    installed = memo.read(os.path.join(store, "installed_plugins.json"), _installs)
    if not installed:
        return
    for key, scope in _enabled(agent_for("claude").settings_files(workspace, memo, projects), memo).items():
        name, _, market = key.partition("@")
        installs = list(map(_Install._make, installed.get(key, ())))
        install = _install_for(projects, installs)
        if install and os.path.isabs(install.folder):
            yield _claude_plugin(name, scope, install, _marketplace(store, market, memo), memo)
        elif install:  # another system's spelling
            yield _Plugin(name, scope, install.folder, (), absent=install.folder)
        elif installs and scope == "project" and not os.path.isdir(installs[0].project):
            yield _Plugin(name, scope, installs[0].folder, (), absent=installs[0].project)


def _marketplace(store: str, name: str, memo: Memo) -> _Marketplace:
    if known := memo.read(os.path.join(store, "known_marketplaces.json"), _marketplaces).get(name):
        return _Marketplace(*known)
    return _Marketplace(os.path.join(store, "marketplaces", name), is_live=False)


def _claude_plugin(name: str, scope: Scope, install: _Install, market: _Marketplace, memo: Memo) -> _Plugin:
    entry = _Entry._make(install.entry) if install.entry else _Entry()
    # Older clients leave the entry, or its source, in the marketplace's copy.
    if (market.is_live or not entry.source) and (listed := _listed(market.folder, name, (_CLAUDE_FOLDER,), memo)):
        entry = _Entry._make(listed)
    folder = install.folder
    if market.is_live and entry.source and (live := _present(market.folder, [entry.source], memo)):
        folder = live[0]
    manifest = _manifest(folder, (_CLAUDE_FOLDER,), memo)
    # Plugins that share the marketplace's top folder are told apart only by the skills that they declare.
    if entry.is_at_top and _present(folder, entry.skills, memo):
        skills = entry.skills
    else:
        skills = _or_itself(folder, ["skills", *entry.skills, *manifest.skills], memo)
    return _Plugin(manifest.name or name, scope, folder, skills)


def _install_for(projects: list[str], installs: list[_Install]) -> _Install | None:
    """The project's own version, else the main checkout's, else the user's."""
    for project in reversed(projects):
        for install in installs:
            if install.project and os.path.normcase(os.path.realpath(install.project)) == os.path.normcase(project):
                return install
    return next((install for install in installs if not install.project), None)


def _codex(workspace: Workspace, projects: list[str], memo: Memo) -> Iterator[_Plugin]:
    store = os.path.join(HOST_BY_KEY["codex"].user_folder.path(), "plugins", "cache")
    markets = memo.read(store, names_in)
    if not markets:
        return
    for key, scope in _enabled(agent_for("codex").settings_files(workspace, memo, projects), memo).items():
        name, _, market = key.partition("@")
        # Only names that are there are joined, so a project's settings cannot spell a path.
        if market in markets and name in memo.read(os.path.join(store, market), names_in):
            versions = os.path.join(store, market, name)
            if newest := max(memo.read(versions, _folder_names), key=_version_order, default=""):
                folder = os.path.join(versions, newest)
                yield _Plugin(name, scope, folder, _manifest(folder, _CODEX_FOLDERS, memo).skills or ["skills"])


def _gemini(workspace: Workspace, projects: list[str], memo: Memo) -> Iterator[_Plugin]:
    store = os.path.join(HOST_BY_KEY["gemini"].user_folder.path(), "extensions")
    for entry in memo.read(store, _folder_names):
        folder = os.path.join(store, entry)
        folder = memo.read(os.path.join(folder, ".gemini-extension-install.json"), _linked_folder) or folder
        manifest = os.path.join(folder, "gemini-extension.json")
        if memo.stamp(manifest) or not memo.stamp(folder):
            name = memo.read(manifest, _read_manifest, Manifest).name or entry
            rules = memo.read(os.path.join(store, "extension-enablement.json"), _overrides).get(name, [])
            if scope := _scope_by_rules(rules, workspace.project):
                yield _Plugin(name, scope, folder, ["skills"])


def _copilot(workspace: Workspace, projects: list[str], memo: Memo) -> Iterator[_Plugin]:
    user_folder = HOST_BY_KEY["copilot"].user_folder.path()
    if memo.stamp(os.path.join(user_folder, "config.json")) is None:
        return
    installed = memo.read(os.path.join(user_folder, "config.json"), _copilot_installs)
    live_markets = memo.read(os.path.join(user_folder, "settings.json"), _copilot_marketplaces)
    if not installed and not live_markets:
        return
    on_unless_named = [key for key, (_, is_on) in installed.items() if is_on]
    for key, scope in _enabled(
        agent_for("copilot").settings_files(workspace, memo, projects), memo, on_unless_named
    ).items():
        name, _, market = key.partition("@")
        folders = [installed[key][0]] if key in installed else []
        if market in live_markets and (listed := _listed(live_markets[market], name, _COPILOT_FOLDERS, memo)):
            source = _Entry(*listed).source
            folders = (_present(live_markets[market], [source], memo) if source else []) or folders
        for folder in folders:
            declared = _manifest(folder, _COPILOT_FOLDERS, memo).skills
            yield _Plugin(name, scope, folder, declared or _or_itself(folder, ["skills"], memo))


_FINDERS = {"claude": _claude, "codex": _codex, "gemini": _gemini, "copilot": _copilot}


def _enabled(files: list[SettingsFile], memo: Memo, by_default: Iterable[str] = ()) -> dict[str, Scope]:
    """The plugins that are switched on, each with the scope of the last file that names it."""
    scopes: dict[str, Scope | None] = dict.fromkeys(by_default, "global")
    for file in files:
        for key, is_on in memo.read(file.path, _switches).items():
            scopes[key] = file.scope if is_on else None
    return {key: scope for key, scope in sorted(scopes.items()) if scope}


def _present(folder: str, relative_paths: Sequence[str], memo: Memo) -> list[str]:
    """Those of the paths that exist and are spelled within the folder."""
    paths = [os.path.normpath(os.path.join(folder, relative)) for relative in relative_paths]
    return [path for path in paths if is_below(path, os.path.normpath(folder)) and memo.stamp(path)]


def _or_itself(folder: str, skills: list[str], memo: Memo) -> list[str]:
    """A plugin with no folder of skills may be a skill itself."""
    if not _present(folder, skills, memo) and memo.stamp(os.path.join(folder, "SKILL.md")):
        return ["."]
    return skills


def _first_file(folder: str, subfolders: tuple[str, ...], name: str, memo: Memo) -> str | None:
    found = _present(folder, [os.path.join(subfolder, name) for subfolder in subfolders], memo)
    return found[0] if found else None


def _manifest(folder: str, subfolders: tuple[str, ...], memo: Memo) -> Manifest:
    path = _first_file(folder, subfolders, "plugin.json", memo)
    return memo.read(path, _read_manifest, Manifest) if path else Manifest()


def _listed(marketplace: str, name: str, subfolders: tuple[str, ...], memo: Memo) -> tuple[Any, ...] | None:
    """A plugin's _Entry in a marketplace."""
    path = _first_file(marketplace, subfolders, "marketplace.json", memo)
    return memo.read(path, _entries).get(name) if path else None


def _version_order(version: str) -> tuple[bool, list[int], bool, str]:
    """A development copy comes before any release, and a release before its previews."""
    release, _, preview = version.partition("-")
    return version == "local", [int(number) for number in re.findall("[0-9]+", release)], not preview, version


def _scope_by_rules(rules: list[str], project: str | None) -> Scope | None:
    """Gemini's rules are folders, with ! to disable and * for all below. The last one that matches decides."""
    here = f"/{(project or places.home()).replace(os.sep, '/').strip('/')}/"
    scope: Scope | None = "global"
    for rule in rules:
        folder = rule.removeprefix("!").removesuffix("*")
        if here == folder or (rule.endswith("*") and here.startswith(folder)):
            scope = "project" if project and here == folder else "global"
            if rule.startswith("!"):
                scope = None
    return scope


def _switches(path: str) -> dict[str, bool]:
    return plugin_switches(load(path))


def _installs(path: str) -> dict[str, list[tuple[Any, ...]]]:
    """Each plugin's installs, as plain tuples for the Memo."""
    installs: dict[str, list[tuple[Any, ...]]] = {}
    for key, records in table(load(path), "plugins").items():
        for record in tables(records):
            project = "" if record.get("scope") == "user" else text(record.get("projectPath"))
            declared = table(record, "entryDeclarations")
            entry = _entry(declared.get("relativeSource"), declared) if declared else None
            if folder := text(record.get("installPath")):
                installs.setdefault(key, []).append(tuple(_Install(project, folder, entry)))
    return installs


def _entry(source: object, entry: dict[str, Any]) -> tuple[Any, ...]:
    is_at_top = isinstance(source, str) and os.path.normpath(source) == "."
    if source is None:  # the best sign that is left
        is_at_top = entry.get("strict") is False
    return tuple(_Entry(text(source), texts(entry.get("skills")), is_at_top))


def _entries(path: str) -> dict[str, tuple[Any, ...]]:
    listing = load(path)
    base = text(table(listing, "metadata").get("pluginRoot"))
    entries = {}
    for entry in tables(listing.get("plugins")):
        source = entry.get("source")
        if isinstance(source, str) and not source.startswith("."):
            source = os.path.join(base, source)
        entries[text(entry.get("name"))] = _entry(source, entry)
    return entries


def _marketplaces(path: str) -> dict[str, tuple[Any, ...]]:
    markets = {}
    for name, record in load(path).items():
        if os.path.isabs(folder := text(table(record).get("installLocation"))):
            is_live = table(record, "source").get("source") in ("directory", "file")
            markets[name] = tuple(_Marketplace(folder, is_live))
    return markets


def _copilot_installs(path: str) -> dict[str, tuple[str, bool]]:
    """Each plugin's folder, and whether it is on."""
    settings = load(path)
    installs = {}
    for record in tables(settings.get("installedPlugins") or settings.get("installed_plugins")):
        name, market = text(record.get("name")), text(record.get("marketplace"))
        usual = os.path.join(os.path.dirname(path), "installed-plugins", market or "_direct", name)
        folder = absolute_path(text(record.get("cache_path"))) or usual
        installs[f"{name}@{market}" if market else name] = folder, record.get("enabled") is not False
    return installs


def _copilot_marketplaces(path: str) -> dict[str, str]:
    """The folders of those that are folders of the user's."""
    markets = {}
    for name, record in table(load(path), "extraKnownMarketplaces").items():
        source = table(record, "source")
        if source.get("source") == "directory" and (folder := absolute_path(text(source.get("path")))):
            markets[name] = folder
    return markets


def _read_manifest(path: str) -> Manifest:
    manifest = load(path, _MAX_MANIFEST_BYTES)
    is_on = manifest.get("defaultEnabled") is not False
    return Manifest(text(manifest.get("name")), texts(manifest.get("skills")), is_on)


def _linked_folder(path: str) -> str:
    record = load(path)
    source = text(record.get("source"))
    return source if record.get("type") == "link" and os.path.isabs(source) else ""


def _overrides(path: str) -> dict[str, list[str]]:
    return {name: texts(table(entry).get("overrides")) for name, entry in load(path).items()}


def _folder_names(folder: str) -> list[str]:
    """The names of a folder's subfolders and links."""
    try:
        with os.scandir(folder) as entries:
            return sorted(e.name for e in entries if not e.name.startswith(".") and (e.is_symlink() or e.is_dir()))
    except OSError:
        return []
